"""The frame ranges of KTH's `00sequences.txt`."""

import re
from collections.abc import Iterator
from pathlib import Path

from kinetrace.io.labels.rows import WATCHED, Lines, Row

KTH_LINE = re.compile(r"(person\d+_([a-z]+)_d\d)\s+frames\s+(.*)")
KTH_FRAME_RATE = 25


def kth_rows(path: Path, lines: Lines) -> Iterator[Row]:
    for number, line in lines:
        if match := KTH_LINE.match(line):
            names = (f"{match[1]}_uncomp", match[1])
            yield Row(str(path), f"line {number}", names, WATCHED)
            for first, last in re.findall(r"(\d{1,9})-(\d{1,9})", match[3]):
                yield Row(
                    str(path),
                    f"line {number}",
                    names,
                    match[2],
                    (int(first) - 1) / KTH_FRAME_RATE,
                    int(last) / KTH_FRAME_RATE,
                )
