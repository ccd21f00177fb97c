"""The cost of detect, of watch, and of training on long recordings."""

import json
import subprocess
import time
from fractions import Fraction
from itertools import cycle

import av
import cv2
import numpy as np
import psutil
from common import KINETRACE, Yardstick, cpu_seconds, frame_count, frames_of, parser_for, per_frame, report, run

import kinetrace
from kinetrace.video.writer import write_video


def reel(clips, path, seconds):
    """Join H.264 clips of one size without encoding them again, round and round. Returns (start, end, clip)."""
    spans, now = [], Fraction(0)
    with av.open(path, "w") as output:
        for clip in cycle(clips):
            with av.open(clip) as container:
                source = container.streams.video[0]
                stream = output.streams.video[0] if spans else output.add_stream_from_template(source)
                packets = [packet for packet in container.demux(source) if packet.size]
                first, unit = min(packet.pts for packet in packets), source.time_base
                length = (max(packet.pts for packet in packets) - first) * unit + 1 / source.guessed_rate
                for packet in packets:
                    shift = round(now / unit) - first
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    output.mux(packet)
            spans.append((float(now), float(now := now + length), clip))
            if now >= seconds:
                break
    return spans


def recoded(paths, folder, size, rate=25):
    """The clips at one size and rate, in one encoder's settings."""
    targets = [folder / path.parent.name / f"{path.stem}.mp4" for path in paths]
    for path, target in zip(paths, targets, strict=True):
        if not target.exists():
            frames = frames_of(path, "rgb24")
            picked = (frames[index * 25 // rate] for index in range(len(frames) * rate // 25))
            write_video(target, (cv2.resize(frame, size) for frame in picked), rate)
    return targets


def detecting(data, work, model, yardstick):
    clips = recoded(sorted(data.glob("ucf10/*/*_g1[23]_c01.*")), work / "320x240", (320, 240))
    short, hour = work / "six-minutes.mp4", work / "hour.mp4"
    reel(clips, short, 360)
    one = run(*KINETRACE, "detect", model, short, "--json", "--jobs", 1, yardstick=yardstick)
    report("detect, six minutes of 320x240, one core", per_frame(one.cpu, frame_count([short]), yardstick.take()))
    start = cpu_seconds()
    kinetrace.load(model).detect(short, jobs=1, cache=False)
    seconds = cpu_seconds() - start
    yardstick.sample(40)
    report("  Model.detect", per_frame(seconds, frame_count([short]), yardstick.take()))
    two = run(*KINETRACE, "detect", model, short, "--json", "--jobs", 2)
    same = "the same" if one.output == two.output else "a DIFFERENT"
    report("  two cores", f"{one.wall / two.wall:.2f} times as fast, {same} timeline, {two.peak_megabytes:.0f} MB")
    reel(clips, hour, 3600)
    long = run(*KINETRACE, "detect", model, hour, "--jobs", 2)
    report("detect, one hour, two cores", f"{long.wall:.0f} s, {long.peak_megabytes:.0f} MB")


def large(data, work, model, yardstick):
    path, loaded = work / "1080p.mp4", kinetrace.load(model)
    reel(recoded(sorted(data.glob("ucf10/Ba*/*_g12_c01.*")), work / "1080p", (1920, 1080)), path, 30)
    loaded.detect(next(data.glob("ucf10/*/*")), cache=False)
    marks = [cpu_seconds()]
    with av.open(path) as container:
        container.streams.video[0].thread_count = 1
        frames = sum(1 for _ in container.decode(video=0))
    marks.append(cpu_seconds())
    loaded.detect(path, jobs=1, cache=False)
    marks.append(cpu_seconds())
    yardstick.sample(40)
    unit = yardstick.take()
    for name, seconds in zip(["Decoding 1080p", "Model.detect on it"], np.diff(marks), strict=True):
        report(name, per_frame(seconds, frames, unit))


def watching(data, work, model, yardstick):
    """A new actor at 720p and 30 fps, played in real time to a process on one core."""
    model, source = work / "weizmann.kt", data / "weizmann-joined"
    header, *rows = (source / "labels.csv").read_text().splitlines()
    (work / "eight.csv").write_text("\n".join([header, *(row for row in rows if not row.startswith("moshe"))]))
    run(*KINETRACE, "train", source, "--labels", work / "eight.csv", "-o", model)
    [path] = recoded([source / "moshe.mp4"], work / "720p", (1280, 720), 30)
    truth = {label: float(start) for video, start, _, label in (row.split(",") for row in rows) if video == "moshe.mp4"}
    with psutil.Popen(
        [*KINETRACE, "watch", model, path, "--json"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.cpu_affinity(process.cpu_affinity()[:1])
        next(line for line in process.stderr if line.startswith(b"Watching"))
        began, idle, delays = time.monotonic(), sum(process.cpu_times()[:2]), {}
        for event in map(json.loads, process.stdout):
            late = time.monotonic() - began - truth[event["label"]]
            if event["event"] == "start" and abs(event["time"] - truth[event["label"]]) < 1:
                delays.setdefault(event["label"], late)
            load = (sum(process.cpu_times()[:2]) - idle) / (time.monotonic() - began)
    late = list(delays.values())
    report("watch, 720p at 30 fps, one core", f"{load:.0%} of the core; {len(late)} of {len(truth)} events reported")
    report("  seconds after their true start", f"median {np.median(late):.2f}, longest {max(late):.2f}")


def ten_hours(data, work, model, yardstick):
    """Ten reels of KTH, in which hand clapping and hand waving are labelled."""
    clips = recoded(sorted(data.glob("kth/*/*"))[::2], work / "160x120", (160, 120))
    folder, lines = work / "ten-hours", ["video,start,end,label"]
    folder.mkdir(exist_ok=True)
    for hour in range(10):
        spans = reel(np.random.default_rng(hour).permutation(clips).tolist(), folder / f"{hour}.mp4", 3600)
        lines += [
            f"{hour}.mp4,{start},{end},{clip.parent.name}" for start, end, clip in spans if "hand" in clip.parent.name
        ]
    (folder / "labels.csv").write_text("\n".join(lines))
    result = run(
        *KINETRACE,
        "train",
        folder,
        "--labels",
        folder / "labels.csv",
        "--all-watched",
        "-o",
        work / "long.kt",
        "--jobs",
        2,
    )
    report("train on ten annotated hours, two cores", f"{result.wall:.0f} s, {result.peak_megabytes:.0f} MB")


TRIALS = {trial.__name__: trial for trial in (detecting, large, watching, ten_hours)}


def main():
    parser = parser_for(__doc__, TRIALS)
    parser.add_argument("--model", help="a model of ucf10; by default one is trained")
    arguments = parser.parse_args()
    model = arguments.model or arguments.work / "ucf10.kt"
    if not arguments.model:
        kinetrace.train(arguments.data / "ucf10").save(model)
    for name in arguments.sets:
        TRIALS[name](arguments.data, arguments.work, model, Yardstick(arguments.data))


if __name__ == "__main__":
    main()
