"""What the benchmarks share: the yardstick, timing a whole command, and printing results."""

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
import psutil

KINETRACE = [sys.executable, "-m", "kinetrace"]


def parser_for(description: str, sets: Collection[str] = ()) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets; see docs/benchmarks.md")
    default = Path(tempfile.gettempdir()) / "kinetrace-benchmarks"
    parser.add_argument("--work", type=Path, default=default, help="where generated videos are kept")
    if sets:
        parser.add_argument("--sets", nargs="+", default=list(sets), choices=list(sets))
    return parser


def frames_of(path: Path, layout: str = "gray") -> list[np.ndarray]:
    with av.open(path, metadata_errors="ignore") as container:
        return [frame.to_ndarray(format=layout) for frame in container.decode(video=0)]


def divided(paths, tested, folder):
    """Copies the clips that are not `tested` into a folder per class."""
    for path in set(paths) - set(tested):
        (folder / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / path.parent.name / path.name)
    return folder


def frame_count(paths: list[Path]) -> int:
    total = 0
    for path in paths:
        with av.open(path, metadata_errors="ignore") as container:
            total += sum(packet.size > 0 for packet in container.demux(video=0))
    return total


class Yardstick:
    """OpenCV's Farneback flow on one 320x240 pair, on one thread. Sample it often: machines drift."""

    def __init__(self, data: Path) -> None:
        cv2.setNumThreads(1)
        self._pairs = [frames_of(path)[10:12] for path in sorted(data.glob("ucf10/*/*_g1[01]_c01.*"))]
        self._seconds: list[float] = []

    def sample(self, pairs: int = 1) -> None:
        for _ in range(pairs):
            first, second = self._pairs[len(self._seconds) % len(self._pairs)]
            start = time.thread_time()
            cv2.calcOpticalFlowFarneback(first, second, None, 0.5, 2, 10, 2, 7, 1.5, 0)
            self._seconds.append(time.thread_time() - start)

    def take(self) -> float:
        """The mean seconds since the last call."""
        seconds, self._seconds = self._seconds, []
        return float(np.mean(seconds))


@dataclass(frozen=True)
class Run:
    wall: float
    cpu: float
    peak_megabytes: float
    output: str


def run(*command: object, yardstick: Yardstick | None = None, **environment: str) -> Run:
    """Time a command and sample its whole process tree's memory, and the yardstick twice a second.

    It starts with an empty cache, unless it is given one.
    """
    before, start, peak, polls = os.times(), time.perf_counter(), 0, 0
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors, tempfile.TemporaryDirectory() as cache:
        environment.setdefault("KINETRACE_CACHE", cache)
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=errors, env=os.environ | environment)
        tree = [process]
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                if polls % 100 == 50:  # Listing children is slow enough to cost the command time.
                    tree = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in tree))
            if yardstick is not None and polls % 25 == 0:
                yardstick.sample()
            polls += 1
            time.sleep(0.02)
        wall, after = time.perf_counter() - start, os.times()
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.stderr.buffer.write(errors.read())
            raise subprocess.CalledProcessError(process.returncode, process.args)
        cpu = after.children_user + after.children_system - before.children_user - before.children_system
        return Run(wall, cpu, peak / 1e6, output.read(1 << 26).decode(errors="replace"))


def cpu_seconds() -> float:
    """Of this process and of those that decode for it."""
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


def report(what: str, result: str) -> None:
    print(f"{what:<58} {result}", flush=True)


def per_frame(seconds: float, frames: int, yardstick: float) -> str:
    return (
        f"{seconds / frames / yardstick:.3f} yardsticks ({1e3 * seconds / frames:.2f} ms against {1e3 * yardstick:.1f})"
    )
