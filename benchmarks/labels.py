"""The time to read label files, which must grow no faster than they do."""

import tempfile
import time
from pathlib import Path

from common import report

import kinetrace

# A header, and the line for row number i.
TABLES = {
    "events": ("video,start,end,label", lambda i: f"a.mp4,{2 * i},{2 * i + 1},action {i % 9}"),
    "starts and stops": (
        "video,time,label,status",
        lambda i: f"a.mp4,{i},action {i // 2 % 9},{['start', 'stop'][i % 2]}",
    ),
    "a label a frame": ("time,behaviour", lambda i: f"{i / 25},action {i // 30 % 9}"),
    "flags": ("frame,dig,hop", lambda i: f"{i},{i // 30 % 2},{i // 70 % 2}"),
    "BORIS": (
        "Observation id,Media file,Behavior,Behavior type,Start (s),Stop (s)",
        lambda i: f"o,a.mp4,dig,STATE,{2 * i},{2 * i + 1}",
    ),
    "Datavyu": ("file,column,ordinal,onset,offset,code", lambda i: f"a,act,{i},{2000 * i},{2000 * i + 900},dig"),
    "Audacity": ("", lambda i: f"{2 * i}.0\t{2 * i + 1}.0\tdig"),
}


def main():
    with tempfile.TemporaryDirectory() as folder:
        for name, (header, line) in TABLES.items():
            seconds = []
            for count in (10, 10_000, 100_000):
                (path := Path(folder, "a.txt")).write_text("\n".join([header, *map(line, range(count))]))
                start = time.process_time()
                kinetrace.read_labels(kinetrace.Labels(path, rate=25))
                seconds.append(time.process_time() - start)
            report(f"{name}, 100,000 rows", f"{seconds[2]:.1f} s, {seconds[2] / seconds[1]:.1f} times that of 10,000")


if __name__ == "__main__":
    main()
