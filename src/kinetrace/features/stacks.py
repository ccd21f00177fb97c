"""Stacks of successive grey frames, as the first paper's network takes them."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from kinetrace.features.motion import Repeats, between, changed_pixels
from kinetrace.features.steps import Step, ticks_per_step
from kinetrace.runtime.arrays import Bytes
from kinetrace.runtime.channels import Channel
from kinetrace.video.framing import Frame

DEPTH = 15
PIXELS_PER_ROW = 3000  # so many pixels make room for one "motion" row, whatever the size


@dataclass(frozen=True)
class Stacks:
    """One stack centred on each step, squeezed to 4:3. Training asks for `spare` frames at each end, to shift in time.

    The "motion" rows are empty. Their number says how much changes, by which a still clip is told.
    """

    name = "stacks"

    spare: int = 0

    @property
    def reach(self) -> int:
        return DEPTH + 2 * self.spare

    @property
    def geometry(self) -> dict[str, tuple[int, ...]]:
        return {}

    @property
    def channels(self) -> list[Channel]:
        return []

    def stream(self, first: Frame, frame_rate: float) -> "_Stacker":
        return _Stacker(self.reach, first, frame_rate)


def _squeezed(frame: Frame) -> Frame:
    import cv2

    height = min(frame.pixels.shape)
    pixels = cv2.resize(frame.pixels, (height * 4 // 3, height), interpolation=cv2.INTER_AREA)
    return frame._replace(pixels=np.asarray(pixels, np.uint8))


class _Stacker:
    def __init__(self, depth: int, first: Frame, frame_rate: float) -> None:
        self._depth, self._frame_rate, self._ticks_per_step = depth, frame_rate, ticks_per_step(frame_rate)
        self._first_tick, self._last = first.tick, _squeezed(first)
        self._repeats, self._next_step = Repeats(self._last), first.tick // self._ticks_per_step
        self._recent: deque[Bytes] = deque([self._last.pixels], maxlen=2 * (depth + self._ticks_per_step))

    def push(self, frame: Frame) -> list[Step]:
        if not self._repeats(frame := _squeezed(frame)):
            self._recent.extend(between(self._last, frame))
            self._last = frame
        return self._steps_before((self._last.tick - self._depth // 2) // self._ticks_per_step)

    def finish(self) -> list[Step]:
        return self._steps_before(-(-self._last.tick // self._ticks_per_step) if len(self._recent) > 1 else 0)

    def _steps_before(self, stop: int) -> list[Step]:
        steps = list(map(self._closed, range(self._next_step, stop)))
        self._next_step += len(steps)
        return steps

    def _closed(self, index: int) -> Step:
        """In a run too short to centre a stack, the frames at the ends are held."""
        first, last, start = self._first_tick, self._last.tick, index * self._ticks_per_step
        stop, centre = start + self._ticks_per_step, start + self._ticks_per_step // 2
        ticks = np.clip(centre + np.arange(self._depth) - self._depth // 2, first, last)
        stack = np.array([self._recent[tick - last - 1] for tick in ticks])
        valid = stop > first + DEPTH // 2 and start <= last - DEPTH // 2
        changes = min(changed_pixels(stack[self._depth // 2], other) for other in stack[[0, -1]]) * valid
        rows = {
            "pictures": stack[None][: int(valid)],
            "motion": np.empty((changes * PIXELS_PER_ROW // stack[0].size, 0), np.uint8),
        }
        return Step(index, (min(stop, last) - max(start, first)) / self._frame_rate, valid, rows)
