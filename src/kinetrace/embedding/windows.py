"""The window around each step, from the statistics of the steps in it."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from kinetrace.encoding.encoder import Encoder
from kinetrace.features.steps import Step
from kinetrace.runtime.arrays import Doubles


@dataclass(frozen=True)
class Window:
    """A `step`, with the number of motion rows and the encoder's statistics of it and its neighbours."""

    step: Step
    motion_rows: int
    statistics: Doubles


class WindowStream:
    """Takes steps one at a time, and gives each one's window once `margin` more have come. See `Embedder`."""

    def __init__(self, encoder: Encoder, margin: int, max_rows: int | None) -> None:
        self._encoder, self._margin, self._max_rows = encoder, margin, max_rows
        self._recent: deque[tuple[int, int, Doubles]] = deque(maxlen=2 * margin + 1)
        self._waiting: deque[Step] = deque()

    def push(self, step: Step) -> list[Window]:
        thinned, windows = step.thinned(self._max_rows), self._windows_before(step.index - self._margin)
        self._recent.append(
            (step.index, len(step.descriptors["motion"]), self._encoder.statistics(thinned.descriptors))
        )
        self._waiting.append(thinned)
        return windows + self._windows_before(step.index - self._margin + 1)

    def finish(self) -> list[Window]:
        return self._windows_before(np.inf)

    def _windows_before(self, stop: float) -> list[Window]:
        windows = []
        while self._waiting and self._waiting[0].index < stop:
            centre = self._waiting.popleft()
            _, rows, sums = zip(
                *(each for each in self._recent if abs(each[0] - centre.index) <= self._margin), strict=True
            )
            windows.append(Window(centre, sum(rows), reduce(self._encoder.joined, sums)))
        return windows


def windows_of(steps: Iterable[Step], encoder: Encoder, margin: int, max_rows: int | None) -> Iterator[Window]:
    stream = WindowStream(encoder, margin, max_rows)
    for step in steps:
        yield from stream.push(step)
    yield from stream.finish()
