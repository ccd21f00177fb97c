"""Turns the stamps that files carry into seconds from the first frame."""

import heapq
from collections import deque
from collections.abc import Iterator, Sequence

import av
import numpy as np

from kinetrace.runtime.arrays import Doubles

REORDER_DEPTH = 3
RESTART_SECONDS = 1.0

Stamped = Iterator[tuple[float, av.VideoFrame]]
Packets = Iterator["av.Packet[av.VideoStream]"]


def timed(frames: Iterator[av.VideoFrame], usual_step: float, origin: float | None) -> Stamped:
    """Strictly rising times. Where a stamp is missing or the clock restarts, time goes on at the usual step.

    `origin` is the stamp of time zero; by default the first one.
    """
    previous, offset = -usual_step, None if origin is None else -origin
    for stamp, frame in _in_stamp_order(frames, usual_step):
        if offset is None or stamp + offset < previous - RESTART_SECONDS:
            offset = previous + usual_step - stamp
        if stamp + offset > previous:
            previous = stamp + offset
            yield previous, frame


def packet_times(stamps: Sequence[tuple[float | None, float | None]], usual_step: float) -> Doubles:
    """The times that `timed` gives, from each packet's stamps for showing and for decoding."""
    runs: list[list[float]] = [[]]
    shown, clock = 0.0, -np.inf
    for showing, decoding in stamps:
        shown = shown + usual_step if showing is None else showing
        previous, clock = clock, shown if decoding is None else decoding
        if clock < previous - RESTART_SECONDS and shown < runs[-1][-1]:
            runs.append([])
        runs[-1].append(shown)
    times, start = [np.empty(0)], 0.0
    for run in filter(None, runs):
        times.append(np.unique(run) - min(run) + start)
        start = times[-1][-1] + usual_step
    return np.concatenate(times)


def without_first_jump(packets: Packets, usual_step: float) -> Packets:
    """Dahua's clock has whole seconds, and FFmpeg puts the first frame at the start of its second, however late."""
    previous, jump = None, None
    for packet in packets:
        if packet.pts is not None:
            second = round(1 / packet.time_base)
            if jump is None and previous is not None and packet.pts // second != previous // second:
                jump = min(second, max(0, packet.pts - previous - round(usual_step * second)))
            previous = packet.pts
            packet.pts = packet.dts = packet.pts - (jump or 0)
        yield packet


def _in_stamp_order(frames: Iterator[av.VideoFrame], usual_step: float) -> Stamped:
    """AVI files with B-frames decode in the right order, but with neighbours' stamps swapped."""
    stamps: list[float] = []
    waiting: deque[av.VideoFrame] = deque()
    stamp = 0.0
    for frame in frames:
        stamp = stamp + usual_step if frame.pts is None else frame.time
        clock_restarted = bool(stamps) and stamp < stamps[0] - RESTART_SECONDS
        while len(waiting) > (0 if clock_restarted else REORDER_DEPTH):
            yield heapq.heappop(stamps), waiting.popleft()
        heapq.heappush(stamps, stamp)
        waiting.append(frame)
    yield from zip(sorted(stamps), waiting, strict=True)
