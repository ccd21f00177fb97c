"""Turns frames into motion: flow for following points, and the subject's velocity for describing them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kinetrace.features.camera import fit_camera, subject_velocity
from kinetrace.features.flow import FlowStream
from kinetrace.runtime.arrays import Bytes, Floats
from kinetrace.runtime.kernels import kernel
from kinetrace.video.framing import Frame

NOTICEABLE_CHANGE = 8  # grey levels
REPEAT_RATIO = 8
LONGEST_HOLD_SECONDS = 0.11
FIXED_CAMERA = np.zeros((2, 3), np.float32)


@dataclass(frozen=True)
class Motion:
    """What happened between two frames. The arrays are at half size, and valid until the next `Motion`.

    `flow` is the displacement with its texture plane; `velocity` is without the camera's part, per tick.
    """

    first: Frame
    second: Frame
    flow: Floats
    velocity: Floats


@kernel
def changed_pixels(first: Bytes, second: Bytes) -> int:
    count = np.int32(0)
    for row in range(first.shape[0]):
        for column in range(first.shape[1]):
            one, other = first[row, column], second[row, column]
            count = np.int32(count + (np.uint8(max(one, other) - min(one, other)) > NOTICEABLE_CHANGE))
    return int(count)


class Repeats:
    """A change of frame rate leaves copies in a file, which would read as standing still.

    A copy is a frame in which far less changed than just before, so a still scene keeps all its frames.
    """

    def __init__(self, first: Frame) -> None:
        self._previous = first
        self._changes: list[tuple[float, int]] = []

    def __call__(self, frame: Frame) -> bool:
        change = changed_pixels(self._previous.pixels, frame.pixels)
        recent = [(time, count) for time, count in self._changes if frame.time - time < LONGEST_HOLD_SECONDS]
        self._previous, self._changes = frame, [*recent, (frame.time, change)]
        return any(change * REPEAT_RATIO < count for _, count in recent)


def between(first: Frame, second: Frame) -> Iterator[Bytes]:
    """A picture for every tick after `first`, up to `second`. Those that a slower source skips are blended."""
    for tick in range(first.tick + 1, second.tick):
        share = np.float32((tick - first.tick) / (second.tick - first.tick))
        yield np.rint(first.pixels * (1 - share) + second.pixels * share).astype(np.uint8)
    yield second.pixels


class MotionStream:
    """Takes frames one at a time, and gives the motion since the last different one."""

    def __init__(self, first: Frame, frame_rate: float, compensate_camera: bool) -> None:
        self._frame_rate, self._compensate_camera = frame_rate, compensate_camera
        self._first, self._is_repeat = first, Repeats(first)
        self._flows = FlowStream(first.pixels)
        height, width = first.pixels.shape
        self._velocity = np.empty((2, height // 2, width // 2), np.float32)

    def push(self, frame: Frame) -> Motion | None:
        if self._is_repeat(frame):
            return None
        first, self._first = self._first, frame
        flow = self._flows.to(frame.pixels)
        camera = fit_camera(flow) if self._compensate_camera else FIXED_CAMERA
        subject_velocity(flow, camera, (frame.time - first.time) * self._frame_rate, self._velocity)
        return Motion(first, frame, flow, self._velocity)
