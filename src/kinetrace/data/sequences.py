"""A video as a few hundred values for each step of about 0.2 seconds. It knows no labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from kinetrace.runtime.arrays import Doubles, Integers, Mask, Vectors
from kinetrace.runtime.files import Spooled
from kinetrace.runtime.spans import Span, union

PIECE_STEPS = 2048


@dataclass(frozen=True)
class Steps:
    """The steps of a video that were seen, one value each. Where `index` jumps, time is missing.

    `seconds` of a step were seen. Just after a start and before an end no descriptor can be centred, and a step is not
    `valid`. `motion_rows` counts the descriptors of motion in its window.
    """

    index: Integers
    seconds: Doubles
    valid: Mask
    motion_rows: Integers

    @classmethod
    def concatenate(cls, pieces: Sequence["Steps"]) -> Self:
        return cls(
            np.concatenate([np.empty(0, np.int64), *(piece.index for piece in pieces)]),
            np.concatenate([np.empty(0), *(piece.seconds for piece in pieces)]),
            np.concatenate([np.empty(0, bool), *(piece.valid for piece in pieces)]),
            np.concatenate([np.empty(0, np.int64), *(piece.motion_rows for piece in pieces)]),
        )

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: slice) -> "Steps":
        return Steps(self.index[rows], self.seconds[rows], self.valid[rows], self.motion_rows[rows])

    def runs(self) -> list[slice]:
        """The rows of each unbroken stretch."""
        edges = [0, *(1 + np.flatnonzero(np.diff(self.index) != 1)).tolist(), len(self)]
        return [slice(first, stop) for first, stop in pairwise(edges) if stop > first]

    def most_motion(self, start: float, end: float, step_seconds: float) -> int:
        """The largest of `motion_rows` between two times."""
        first, stop = np.searchsorted(self.index, [start / step_seconds - 0.5, end / step_seconds - 0.5])
        return int(self.motion_rows[first:stop].max(initial=0))

    def spans(self, step_seconds: float, frame_seconds: float) -> list[Span]:
        """The time of the stretches that are long enough to judge."""
        runs = [self[rows] for rows in self.runs()]
        return union(
            (
                round(float((run.index[0] + 1) * step_seconds - run.seconds[0]), 3),
                round(run.last_time(step_seconds) + frame_seconds, 3),
            )
            for run in runs
            if run.valid.any()
        )

    def last_time(self, step_seconds: float) -> float:
        """The time of the last frame that was seen."""
        return float(self.index[-1] * step_seconds + self.seconds[-1]) if len(self) else 0.0


@dataclass(frozen=True)
class FeatureSequence:
    """`values` is (steps, columns), in memory or on disk. `streams` names its columns by what they describe.

    A row describes its own step and `margin` steps to each side.
    """

    steps: Steps
    values: Vectors | Spooled
    streams: dict[str, slice]
    step_seconds: float
    margin: int

    def __len__(self) -> int:
        return len(self.steps)

    def __getitem__(self, rows: slice) -> "FeatureSequence":
        """Some successive steps, in memory."""
        return replace(self, steps=self.steps[rows], values=self.values[rows])

    def pieces(self, before: int, after: int) -> Iterator[tuple[slice, slice]]:
        """Divides the steps into unbroken pieces of bounded length.

        Gives each piece's rows with up to `before` and `after` steps of context, and its place within those.
        """
        for run in self.steps.runs():
            for start in range(run.start, run.stop, PIECE_STEPS):
                stop = min(start + PIECE_STEPS, run.stop)
                first = max(run.start, start - before)
                yield slice(first, min(run.stop, stop + after)), slice(start - first, stop - first)
