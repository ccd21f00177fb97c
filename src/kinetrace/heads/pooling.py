"""Means of a sequence's values over windows of steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from kinetrace.data.sequences import FeatureSequence, Steps
from kinetrace.runtime.arrays import Floats, Integers, Mask


@dataclass(frozen=True)
class Block:
    """Unbroken pieces of sequences, laid end to end in memory. No window reaches from one into another.

    For each step, the valid steps of its piece are the rows `first:stop`.
    """

    steps: Steps
    values: Floats
    streams: dict[str, slice]
    first: Integers
    stop: Integers

    @classmethod
    def of(cls, pieces: Sequence[FeatureSequence]) -> Self:
        bounds, start = [], 0
        for piece in pieces:
            valid = np.flatnonzero(piece.steps.valid)
            bounds.append((start + valid[0], start + valid[-1] + 1) if len(valid) else (start, start + len(piece)))
            start += len(piece)
        first, stop = np.repeat(bounds, list(map(len, pieces)), axis=0).T
        values = np.concatenate([np.asarray(piece.values) for piece in pieces], dtype=np.float32)
        return cls(Steps.concatenate([piece.steps for piece in pieces]), values, pieces[0].streams, first, stop)

    def __len__(self) -> int:
        return len(self.steps)

    @property
    def opening(self) -> Mask:
        """The steps before the first valid one of their piece."""
        return np.arange(len(self)) < self.first

    @cached_property
    def _running(self) -> Floats:
        return running_sums(self.values)

    def _window(self, first: int, last: int) -> tuple[Integers, Integers]:
        """At a piece's edge the window slides inside, so that an edge looks like any other moment."""
        width = np.minimum(last - first + 1, self.stop - self.first)
        start = np.clip(np.arange(len(self)) + first, self.first, self.stop - width)
        return start, width

    def pooled(self, stream: str, n_values: int, first: int, last: int) -> Floats:
        """For each step, the mean of a stream's leading values from `first` to `last` steps after it."""
        columns, (start, width) = (
            slice(self.streams[stream].start, self.streams[stream].start + n_values),
            self._window(first, last),
        )
        if first == last:
            return self.values[start, columns]
        sums = self._running[start + width, columns]
        sums -= self._running[start, columns]
        sums /= width[:, None].astype(np.float32)
        return sums

    def motion_rows(self, reach: int) -> Integers:
        """The descriptors of motion within `reach` steps of each step."""
        running, (start, width) = np.r_[0, self.steps.motion_rows.cumsum()], self._window(-reach, reach)
        return np.asarray(running[start + width] - running[start])

    def means_seen(self, running: Floats, first: int, last: int) -> Floats:
        """From `running_sums` of any values, their mean over what was seen of each window; zero if none of it was."""
        start, stop = (np.clip(np.arange(len(self)) + offset, self.first, self.stop) for offset in (first, last + 1))
        return np.asarray((running[stop] - running[start]) / np.maximum(stop - start, 1)[:, None].astype(np.float32))


def running_sums(values: Floats) -> Floats:
    """Row i is the sum of the rows before it, up to one past the last."""
    sums = np.zeros((len(values) + 1, values.shape[1]), np.float32)
    np.cumsum(values, axis=0, out=sums[1:])
    return sums
