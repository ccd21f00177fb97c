"""The example of a search, and windows of steps that are described as it is."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kinetrace.data.sequences import FeatureSequence
from kinetrace.heads.pooling import running_sums
from kinetrace.inference.whitening import Whitening, unit
from kinetrace.runtime.arrays import Floats, Integers
from kinetrace.runtime.halves import as_float32
from kinetrace.runtime.spans import Span

# A window has at least a step for each part. Its context is as long as the example, within these limits in steps.
N_PARTS, CONTEXT_STEPS = 4, (3, 10)
# The lengths that are scanned, as multiples of the example's. Short windows are noisier, and would win too often.
SCALES, LENGTH_POWER = (0.55, 0.75, 1.0, 1.35), 0.15
# The shares of its length by which each edge of a shortlisted window may move.
EDGE_MOVES = (-0.25, -0.125, 0.0, 0.125, 0.25)


@dataclass(frozen=True)
class Stretch:
    """The valid steps of an unbroken run of the sequence with this `number`: `length` rows from `row` on.

    They begin at the second `origin`. `seen` is the time of the whole run.
    """

    number: int
    sequence: FeatureSequence
    row: int
    length: int
    origin: float
    seen: Span

    @classmethod
    def all_in(cls, number: int, sequence: FeatureSequence) -> list[Self]:
        stretches, step = [], sequence.step_seconds
        for run in sequence.steps.runs():
            steps = sequence.steps[run]
            if len(valid := np.flatnonzero(steps.valid)):
                first, last, seen = int(valid[0]), int(valid[-1]), Span(steps.index[0] * step, steps.last_time(step))
                stretches.append(
                    cls(number, sequence, run.start + first, last + 1 - first, steps.index[first] * step, seen)
                )
        return stretches

    def values(self, first: int, stop: int) -> Floats:
        return as_float32(self.sequence.values[self.row + first : self.row + min(stop, self.length)])

    def step_at(self, time: float) -> float:
        return (time - self.origin) / self.sequence.step_seconds

    def time_at(self, step: float) -> float:
        return self.origin + step * self.sequence.step_seconds


@dataclass(frozen=True)
class Window:
    """The steps `first:stop` of a stretch. `bout` is those of the whole event, if it goes on for much longer."""

    stretch: Stretch
    first: int
    stop: int
    bout: tuple[int, int] | None = None


def part_edges(firsts: Integers | int, lengths: Integers | int, context: int) -> Integers:
    """(..., N_PARTS + 3): where the context before each window, its parts and the context after it begin and end."""
    shares, margins = np.r_[0, np.arange(N_PARTS + 1), N_PARTS] / N_PARTS, np.r_[-1, [0] * (N_PARTS + 1), 1] * context
    return np.asarray(np.expand_dims(firsts, -1) + np.rint(np.multiply.outer(lengths, shares)) + margins, np.int64)


def _described(stretch: Stretch, edges: Integers, whitening: Whitening) -> Floats:
    """(windows, N_PARTS + 2, columns): the whitened mean of each part of some nearby windows; zeros if unseen."""
    edges = edges.clip(0, stretch.length)
    first, stop = int(edges.min()), int(edges.max())
    # Only the sums at the edges are whitened, so a long example costs little more than a short one.
    places, which = np.unique(edges - first, return_inverse=True)
    sums = running_sums(stretch.values(first, stop) - whitening.means[stretch.number])[places] @ whitening.matrix
    sizes = np.maximum(np.diff(edges), 1).astype(np.float32)
    return np.asarray(np.diff(sums[which.reshape(edges.shape)], axis=1) / sizes[..., None])


class Query:
    """The example as a `window` of steps, with `context` steps to each side.

    `parts` (N_PARTS + 2, columns) describes it in whitened values. `filters` (columns, N_PARTS + 2) gives the products
    with those from raw values, so that the scan need not whiten every step.
    """

    def __init__(self, stretch: Stretch, span: Span, whitening: Whitening) -> None:
        self.span, self.whitening = span, whitening
        start, end = (float(np.clip(stretch.step_at(time), 0, stretch.length)) for time in span)
        self.length = min(max(N_PARTS, round(end - start)), stretch.length)
        first = int(np.clip(round((start + end - self.length) / 2), 0, stretch.length - self.length))
        self.window = Window(stretch, first, first + self.length)
        # An example shorter than its window keeps its length, and its place in the window.
        since, until = (stretch.step_at(time) - first for time in span)
        self.inside = (since, until) if until - since < N_PARTS - 0.5 else None
        self.context = int(np.clip(self.length, *CONTEXT_STEPS))
        self.parts = _described(stretch, part_edges(np.array([first]), self.length, self.context), whitening)[0]
        self.filters = np.ascontiguousarray(whitening.matrix @ self.parts.T)

    def lengths_in(self, stretch: Stretch) -> list[int]:
        scales = SCALES if self.inside is None else (1.0,)
        return sorted({min(max(N_PARTS, round(scale * self.length)), stretch.length) for scale in scales})

    def fitted(self, window: Window) -> tuple[Window, Floats]:
        """The window with the edges that fit the example best, and its description as a unit vector."""
        stretch, moves = window.stretch, np.zeros(1, np.int64)
        if self.inside is None:
            moves = np.unique(np.rint(np.multiply(EDGE_MOVES, window.stop - window.first)).astype(np.int64))
        firsts, stops = (
            each.ravel().clip(0, stretch.length) for each in np.meshgrid(window.first + moves, window.stop + moves)
        )
        possible = stops - firsts >= min(N_PARTS, window.stop - window.first)
        firsts, stops = firsts[possible], stops[possible]
        parts = _described(stretch, part_edges(firsts, stops - firsts, self.context), self.whitening)
        vectors = unit(parts.reshape(len(parts), -1))
        best = int((vectors @ self.parts.ravel()).argmax())
        return replace(window, first=int(firsts[best]), stop=int(stops[best])), vectors[best]

    def span_of(self, window: Window) -> Span:
        """In seconds. An event that reaches the first or the last valid step goes on to the edge of what was seen."""
        stretch = window.stretch
        if self.inside is not None and (window.bout is None or self.span.start == self.span.end):
            return Span(*np.clip([stretch.time_at(window.first + step) for step in self.inside], *stretch.seen))
        first, stop = window.bout or (window.first, window.stop)
        return Span(
            stretch.time_at(first) if first else stretch.seen.start,
            stretch.time_at(stop) if stop < stretch.length else stretch.seen.end,
        )
