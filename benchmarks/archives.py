"""Odd copies of clips, the cache, large sets, Dask, and kills."""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import psutil
from common import KINETRACE, divided, frames_of, parser_for, report, run

import kinetrace


def encode(path, frames, times, rate=25, pixels="yuv420p", rotation=0, aspect=None, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as container:
        stream = container.add_stream("h264", rate, options={"crf": "20", "preset": "ultrafast"} | options)
        (stream.height, stream.width), stream.pix_fmt, stream.thread_count = frames[0].shape[:2], pixels, 1
        stream.codec_context.time_base = Fraction(1, 3000)
        if rotation:
            stream.set_display_rotation(rotation)
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        for picture, seconds in zip(frames, times, strict=False):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24" if picture.ndim == 3 else "gray")
            frame.pts = round(3000 * seconds)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def at_rate(path, frames, rate):
    times = np.arange(len(frames) * rate // 25) / rate
    return encode(path, [frames[min(round(25 * time), len(frames) - 1)] for time in times], times, rate)


def interlaced(path, frames, times):
    """At 576 lines, with each frame's second field taken from halfway to the next."""
    large = np.array([cv2.resize(frame, (720, 576)) for frame in frames])
    large[:-1, 1::2] = large[:-1, 1::2] // 2 + large[1:, 1::2] // 2
    return encode(path.with_suffix(".mts"), large, times, flags="+ildct+ilme")


def variable(path, frames, times):
    kept = np.random.default_rng(0).random(len(frames)) > 0.25
    return encode(path, frames[kept], 3 + times[kept])


COPIES = {
    "rotated": lambda path, frames, times: encode(path, np.rot90(frames, -1, (1, 2)), times, rotation=90),
    "interlaced": interlaced,
    "10-bit": lambda path, frames, times: encode(path, frames, times, pixels="yuv420p10le"),
    "variable rate": variable,
    "60 fps": lambda path, frames, times: at_rate(path, frames, 60),
    "1080p": lambda path, frames, times: encode(path, [cv2.resize(frame, (1350, 1080)) for frame in frames], times),
    "anamorphic": lambda path, frames, times: encode(
        path, [cv2.resize(frame, (120, 144)) for frame in frames], times, aspect=Fraction(3, 2)
    ),
    "12 fps": lambda path, frames, times: at_rate(path, frames, 12),
}


def copies(data, work):
    """Every Weizmann clip, under a model that has not seen its actor."""
    paths, same = sorted(data.glob("weizmann/*/*")), []
    actors = sorted({path.name.split("_")[0] for path in paths})
    for fold in range(3):
        tested = [path for path in paths if path.name.split("_")[0] in actors[fold::3]]
        with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
            model = kinetrace.train(divided(paths, tested, Path(folder, "clips")))

            def agreement(path, model=model, folder=folder):
                frames, label = np.array(frames_of(path, "rgb24")), model.predict(path).label
                made = (
                    make(Path(folder, f"{path.stem}.mp4"), frames, np.arange(len(frames)) / 25)
                    for make in COPIES.values()
                )
                return [model.predict(copy).label == label for copy in made]

            same += pool.map(agreement, tested)
    for name, count in zip(COPIES, np.sum(same, axis=0), strict=True):
        report(f"The clean clip's label, {name}", f"{count} of {len(paths)}")


def cache(data, work):
    with tempfile.TemporaryDirectory() as folder:
        first, second = (
            run(*KINETRACE, "train", data / "ucf10", "-o", work / name, "-j", 2, KINETRACE_CACHE=folder)
            for name in ("ucf10.kt", "again.kt")
        )
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
    same = "the same" if (work / "ucf10.kt").read_bytes() == (work / "again.kt").read_bytes() else "a DIFFERENT"
    report(
        "train on ucf10, first and second",
        f"{first.wall:.1f} s, {second.wall:.1f} s: {first.wall / second.wall:.2f} times, {same} model",
    )
    report("  the cache; the first run's memory", f"{size / 1e6:.0f} MB; {first.peak_megabytes:.0f} MB")


def generated(folder, each):
    """One-second clips, all different: a patch that swings at one of 10 angles and one of 10 tempos."""

    def clip(number):
        label, take = number % 100, number // 100
        if (path := folder / f"class{label:02}" / f"{take}.mp4").exists():
            return
        chance, times = np.random.default_rng(number), np.arange(25) / 25
        backdrop, patch = (
            cv2.resize(chance.integers(0, 255, (side, side), np.uint8), size)
            for side, size in ((12, (160, 120)), (8, (22, 22)))
        )
        swing = (
            12
            * np.exp(1j * np.pi * (label % 10) / 10)
            * np.sin((3 + 1.3 * (label // 10)) * times + chance.uniform(0, 7))
        )
        frames = np.array([backdrop] * 25)
        for frame, place in zip(frames, swing + complex(chance.uniform(20, 115), chance.uniform(20, 75)), strict=True):
            frame[round(place.imag) :, round(place.real) :][:22, :22] = patch
        encode(path, frames, times)

    list(ThreadPoolExecutor(2).map(clip, range(100 * each)))
    return folder


def scale(data, work):
    runs = {
        100 * each: run(
            *KINETRACE, "train", generated(work / f"hundred-classes-{each}", each), "-o", work / "large.kt", "-j", 2
        )
        for each in (13, 130)
    }
    for count, result in runs.items():
        report(
            f"train on {count:,} clips of 100 classes",
            f"{result.wall:.0f} s, {1e3 * result.wall / count:.0f} ms a clip, {result.peak_megabytes:.0f} MB",
        )


@contextmanager
def two_workers():
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        local = [
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            f"{folder}/address",
        ]
        started, log = [], stack.enter_context(Path(folder, "log").open("a"))
        for number, words in enumerate(
            [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * 2]
        ):
            environment = os.environ | {"KINETRACE_CACHE": f"{folder}/cache{number}"}
            started.append(psutil.Popen([sys.executable, "-m", "dask", *words, *local], stderr=log, env=environment))
            stack.callback(started[-1].wait)
            stack.callback(started[-1].kill)
        while Path(folder, "log").read_text().count("Starting worker compute stream") < 2:
            time.sleep(0.1)
        yield json.loads(Path(folder, "address").read_text())["address"], started


def loopback_bytes():
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def dask(data, work):
    """Each worker has a cache of its own, as on separate machines."""
    words = [*KINETRACE, "train", data / "ucf10", "-j", 2, "-o"]
    local = run(*words, work / "local.kt")
    with two_workers() as (address, processes):

        def busy():
            return np.array(
                [sum(sum(each.cpu_times()[:2]) for each in [process, *process.children()]) for process in processes]
            )

        idle, before = busy(), loopback_bytes()
        remote = run(*words, work / "remote.kt", "--scheduler", address)
        (scheduler, *workers), sent = busy() - idle, loopback_bytes() - before
    same = "the same" if (work / "local.kt").read_bytes() == (work / "remote.kt").read_bytes() else "a DIFFERENT"
    report(
        "train on ucf10, --jobs 2 and two Dask workers",
        f"{local.wall:.1f} s, {remote.wall:.1f} s: {remote.wall / local.wall - 1:+.0%}, {same} model",
    )
    report("  CPU seconds of workers, scheduler and client", f"{sum(workers):.1f}, {scheduler:.1f}, {remote.cpu:.1f}")
    report("  sent, counting each hop", f"{sent / 1e6:.0f} MB")


def kills(data, work):
    """SIGKILL at a random moment, or just as the output is begun. The rerun finds what it had cached."""
    chance, faults, landed = random.Random(0), 0, 0
    with tempfile.TemporaryDirectory() as name:
        folder, paths = Path(name), sorted(data.glob("weizmann/[bjw]*/[dem]*"))[::2]
        clips, joined = divided(paths, [], folder / "clips"), data / "weizmann-joined" / "moshe.mp4"
        run(*KINETRACE, "train", clips, "-o", folder / "fixed.kt")
        for words, output in (
            (["train", clips], folder / "model.kt"),
            (["detect", folder / "fixed.kt", joined], folder / "events.csv"),
        ):
            command, cache = [*KINETRACE, *words, "-o", output], folder / "cache"
            seconds, expected, kills = run(*command).wall, output.read_bytes(), 0
            while kills < 25:
                shutil.rmtree(cache, ignore_errors=True)
                output.write_bytes(b"the previous one")
                with subprocess.Popen(
                    [*command, "--cache", cache], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
                ) as process:
                    deadline = time.monotonic() + (chance.uniform(0.3, seconds) if kills % 5 else 2 * seconds)
                    while time.monotonic() < deadline and not any(folder.glob(".kinetrace*")):
                        time.sleep(0.0002 if kills % 5 == 0 else 0.01)
                    process.kill()
                kills += process.returncode != 0
                faults += output.read_bytes() not in (b"the previous one", expected)
                run(*command, "--cache", cache)
                faults += output.read_bytes() != expected
                for partial in folder.glob(".kinetrace*"):
                    landed += 1
                    partial.unlink()
    report(
        "50 kills of train and detect", f"{faults} damaged files or different reruns; {landed} landed during the write"
    )


TRIALS = {trial.__name__: trial for trial in (copies, cache, scale, dask, kills)}


def main():
    arguments = parser_for(__doc__, TRIALS).parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    for name in arguments.sets:
        TRIALS[name](arguments.data, arguments.work)


if __name__ == "__main__":
    main()
