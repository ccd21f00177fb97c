"""Finds the events that look most like one example, in feature sequences and with no model.

The example is described by the means of four successive parts of it, and of what comes just before and after. A linear
scan of every step gives a shortlist of separate events. Each one's edges are then fitted, and they are ranked by their
cosine to the example and to the best matches (query expansion: Chum et al. 2007, "Total Recall").
"""

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from kinetrace.data.sequences import FeatureSequence
from kinetrace.errors import UsageError
from kinetrace.heads.pooling import running_sums
from kinetrace.inference.whitening import Whitening, unit
from kinetrace.runtime.arrays import Floats, Integers, is_peak
from kinetrace.runtime.halves import as_float32
from kinetrace.runtime.spans import Span
from kinetrace.runtime.threads import check_cancelled, one_blas_thread
from kinetrace.runtime.workers import Workers
from kinetrace.video.sources import Source, VideoArray

DEFAULT_TOP = 10
# A window has at least a step for each part. Its context is as long as the example, within these limits in steps.
N_PARTS, CONTEXT_STEPS = 4, (3, 10)
# The lengths that are scanned, as multiples of the example's. Short windows are noisier, and would win too often.
SCALES, LENGTH_POWER = (0.55, 0.75, 1.0, 1.35), 0.15
# The shares of its length by which each edge of a shortlisted window may move.
EDGE_MOVES = (-0.25, -0.125, 0.0, 0.125, 0.25)
SHORTLIST = 150
# A window is no new event if more than this share of it lies in better ones.
MAX_OVERLAP = 0.25
# An event goes on for as long as the likeness stays above this share of its peak.
BOUT_LEVEL = 0.6
EXPANSION_MATCHES, EXPANSION_POWER, EXPANSION_WEIGHT = 10, 2, 0.5
SCAN_STEPS = 512  # A block of so many stays in the processor's cache.

# A video and its sequence.
Searched = tuple[Source, FeatureSequence]


@dataclass(frozen=True)
class Match:
    """An event that looks like the example, from `start` to `end` seconds of `video`.

    `score` is a likeness from 0 to 1. It orders the matches of one search, and is no probability.
    """

    video: str
    subject: str | None
    start: float
    end: float
    score: float


@dataclass(frozen=True)
class _Stretch:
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
class _Window:
    """The steps `first:stop` of a stretch. `bout` is those of the whole event, if it goes on for much longer."""

    stretch: _Stretch
    first: int
    stop: int
    bout: tuple[int, int] | None = None


def _edges(firsts: Integers | int, lengths: Integers | int, context: int) -> Integers:
    """(..., N_PARTS + 3): where the context before each window, its parts and the context after it begin and end."""
    shares, margins = np.r_[0, np.arange(N_PARTS + 1), N_PARTS] / N_PARTS, np.r_[-1, [0] * (N_PARTS + 1), 1] * context
    return np.asarray(np.expand_dims(firsts, -1) + np.rint(np.multiply.outer(lengths, shares)) + margins, np.int64)


def _described(stretch: _Stretch, edges: Integers, whitening: Whitening) -> Floats:
    """(windows, N_PARTS + 2, columns): the direction of each part of some nearby windows; zeros where none was seen."""
    edges = edges.clip(0, stretch.length)
    first, stop = int(edges.min()), int(edges.max())
    # Only the sums at the edges are whitened, so a long example costs little more than a short one.
    places, which = np.unique(edges - first, return_inverse=True)
    sums = running_sums(stretch.values(first, stop) - whitening.means[stretch.number])[places] @ whitening.matrix
    return unit(np.diff(sums[which.reshape(edges.shape)], axis=1))


class _Query:
    """The example as a `window` of steps, its `parts` as `_described`, and their linear `filters` for raw values."""

    def __init__(self, stretch: _Stretch, span: Span, whitening: Whitening) -> None:
        self.span, self.whitening = span, whitening
        start, end = (float(np.clip(stretch.step_at(time), 0, stretch.length)) for time in span)
        self.length = min(max(N_PARTS, round(end - start)), stretch.length)
        first = int(np.clip(round((start + end - self.length) / 2), 0, stretch.length - self.length))
        self.window = _Window(stretch, first, first + self.length)
        # An example shorter than its window keeps its length, and its place in the window.
        self.inside = (start - first, end - first) if stretch.step_at(span.end) - start < N_PARTS - 0.5 else None
        self.context = int(np.clip(self.length, *CONTEXT_STEPS))
        self.parts = _described(stretch, _edges(np.array([first]), self.length, self.context), whitening)[0]
        self.filters = np.ascontiguousarray(whitening.matrix @ self.parts.T)

    def lengths_in(self, stretch: _Stretch) -> list[int]:
        scales = SCALES if self.inside is None else (1.0,)
        return sorted({min(max(N_PARTS, round(scale * self.length)), stretch.length) for scale in scales})

    def fitted(self, window: _Window) -> tuple[_Window, Floats]:
        """The window with the edges that fit the example best, and its description as a unit vector."""
        stretch, moves = window.stretch, np.zeros(1, np.int64)
        if self.inside is None:
            moves = np.unique(np.rint(np.multiply(EDGE_MOVES, window.stop - window.first)).astype(np.int64))
        firsts, stops = (
            each.ravel().clip(0, stretch.length) for each in np.meshgrid(window.first + moves, window.stop + moves)
        )
        possible = stops - firsts >= min(N_PARTS, window.stop - window.first)
        firsts, stops = firsts[possible], stops[possible]
        parts = _described(stretch, _edges(firsts, stops - firsts, self.context), self.whitening)
        vectors = parts.reshape(len(parts), -1)
        best = int((vectors @ self.parts.ravel()).argmax())
        return replace(window, first=int(firsts[best]), stop=int(stops[best])), unit(vectors[best])

    def span_of(self, window: _Window) -> Span:
        """In seconds. An event that reaches the first or the last valid step goes on to the edge of what was seen."""
        stretch = window.stretch
        if self.inside is not None and (window.bout is None or self.span.start == self.span.end):
            start, end = (min(stretch.time_at(window.first + step), stretch.seen.end) for step in self.inside)
            return Span(start, end)
        first, stop = window.bout or (window.first, window.stop)
        return Span(
            stretch.time_at(first) if first else stretch.seen.start,
            stretch.time_at(stop) if stop < stretch.length else stretch.seen.end,
        )


class _Scan:
    """How much each place of a stretch looks like the example. The peaks are given out as windows, the best first."""

    def __init__(self, stretch: _Stretch, query: _Query) -> None:
        self.stretch, size = stretch, stretch.length
        responses = np.empty((size, query.filters.shape[1]), np.float32)
        for first in range(0, size, SCAN_STEPS):
            check_cancelled()
            np.matmul(stretch.values(first, first + SCAN_STEPS), query.filters, out=responses[first:][:SCAN_STEPS])
        responses -= query.whitening.means[stretch.number] @ query.filters
        running = np.pad(running_sums(responses).T, ((0, 0), (query.context, query.context)), "edge")
        running = np.ascontiguousarray(running)

        def part_scores(length: int) -> list[Floats]:
            """For each part, its response in the window that starts at each step."""
            count, edges = size - length + 1, _edges(query.context, length, query.context).tolist()
            return [
                (own[stop : stop + count] - own[first : first + count]) / np.float32(max(1, stop - first))
                for own, (first, stop) in zip(running, pairwise(edges), strict=True)
            ]

        # Windows of all lengths compete by their middles.
        best, lengths = np.full(size, -np.inf, np.float32), np.zeros(size, np.int64)
        self._length = min(query.length, size)
        for length in query.lengths_in(stretch):
            scores = sum(part_scores(length)) * np.float32((length / query.length) ** LENGTH_POWER)
            middles = slice(length // 2, length // 2 + size - length + 1)
            lengths[middles][scores > best[middles]] = length
            np.maximum(best[middles], scores, out=best[middles])
        self._likeness = np.sum(part_scores(self._length)[1:-1], axis=0)
        peaks = np.flatnonzero(is_peak(best.clip(0)) & (best > 0))
        self._scores, self._firsts = best[peaks], peaks - lengths[peaks] // 2
        self._stops = self._firsts + lengths[peaks]

    @property
    def best_score(self) -> float:
        """Zero once no peak is left."""
        return float(self._scores.max(initial=0))

    def pop(self) -> _Window:
        at = int(self._scores.argmax())
        return self.take(_Window(self.stretch, int(self._firsts[at]), int(self._stops[at])))

    def take(self, window: _Window) -> _Window:
        """The window with its bout. No peak in either is given out any more."""
        window = replace(window, bout=self._bout(window))
        self.rule_out(*(window.bout or (window.first, window.stop)))
        return window

    def rule_out(self, first: float, stop: float) -> None:
        shared = np.minimum(self._stops, stop) - np.maximum(self._firsts, first)
        self._scores[shared > MAX_OVERLAP * np.minimum(self._stops - self._firsts, stop - first) - 1e-9] = 0

    def _bout(self, window: _Window) -> tuple[int, int] | None:
        """A steady action fits wherever the window is put. Repetitions fit only in phase, and so stay apart."""
        likeness, length = self._likeness, self._length
        at = int(np.clip((window.first + window.stop - length) // 2, 0, len(likeness) - 1))
        low = likeness < BOUT_LEVEL * likeness[at]
        low[0] = low[-1] = True
        before, after = at - int(low[: at + 1][::-1].argmax()), at + int(low[at:].argmax())
        if after - before < 2 * length:
            return None
        # Where the likeness has fallen to the level, that share of the window is still within the event.
        outside = round((1 - BOUT_LEVEL) * length)
        first, stop = before + outside * (before > 0), after + length - outside * (after < len(likeness) - 1)
        return min(first, window.first), max(stop, window.stop)


def _shortlist(scans: Sequence[_Scan], count: int) -> list[_Window]:
    queue, windows = sorted((-scan.best_score, at) for at, scan in enumerate(scans)), list[_Window]()
    while queue and queue[0][0] < 0 and len(windows) < count:
        at = queue[0][1]
        windows.append(scans[at].pop())
        heapq.heapreplace(queue, (-scans[at].best_score, at))
    return windows


def _expanded_scores(vectors: Floats, example: Floats) -> Floats:
    """Each candidate's cosine to the example, blended with that to the best of the other candidates."""
    direct = vectors @ example
    best = np.argsort(-direct, kind="stable")[:EXPANSION_MATCHES]
    weights = direct[best].clip(0) ** EXPANSION_POWER * (np.arange(len(vectors))[:, None] != best)
    expanded = (weights * (vectors @ vectors[best].T)).sum(axis=1) + EXPANSION_WEIGHT * direct
    return np.asarray(expanded / (weights.sum(axis=1) + EXPANSION_WEIGHT), np.float32)


def _free_part(span: Span, taken: Sequence[Span]) -> Span | None:
    """The span without what its ends share with those that are `taken`, or None if it is mostly one of those."""
    start, end = span
    for other in taken:
        if other.start <= end and start <= other.end:
            start, end = (start, other.start) if other.start - start > end - other.end else (other.end, end)
    return (
        Span(start, end)
        if end - start >= (span.end - span.start) / 2 and (end > start or span == (start, end))
        else None
    )


def check_search(start: float, end: float, top: int) -> None:
    """Raises `UsageError` for arguments that make no sense, whatever the videos hold."""
    if not 0 <= start <= end < np.inf:
        raise UsageError(f"The example must start at 0 s or later and end no earlier, not last from {start} to {end}.")
    if top < 1:
        raise UsageError(f"Ask for 1 match or more, not {top}.")


def _same(one: Source, other: Source) -> bool:
    """Frames in memory are not compared."""
    return one is other or (not isinstance(one, VideoArray) and one == other)


def _example_stretch(video: Source, stretches: Sequence[_Stretch], span: Span) -> _Stretch:
    """The one that holds most of the example."""
    shared = [min(each.seen.end, span.end) - max(each.seen.start, span.start) for each in stretches]
    if max(shared, default=-1) < (span.end - span.start) / 4:
        raise UsageError(
            f"{video.name}: too little of it could be analysed from {span.start:g} s to {span.end:g} s. "
            "Choose an example in which the video has unbroken frames."
        )
    return stretches[int(np.argmax(shared))]


def find_similar(
    example: Searched,
    start: float,
    end: float,
    searched: Sequence[Searched],
    top: int = DEFAULT_TOP,
    workers: Workers | None = None,
    skip: Mapping[Source, Sequence[Span]] | None = None,
) -> list[Match]:
    """At most `top` events in `searched` that look like `start` to `end` seconds of the `example`, the best first.

    All the sequences must be of one embedder. Matches overlap neither each other, nor the example, nor missing time.
    Those of an instant, where `start` equals `end`, are instants.

    Args:
        example: It need not be among the `searched`. If it is, it is known by its source.
        skip: By video, seconds in which to find nothing, such as events that have a label already.
    """
    check_search(start, end, top)
    workers, span, items = workers or Workers(), Span(start, end), list(searched)
    own = next((at for at, (video, _) in enumerate(items) if _same(video, example[0])), None)
    if own is None:
        own, items = len(items), [*items, example]
    stretches = [_Stretch.all_in(number, sequence) for number, (_, sequence) in enumerate(items)]
    home = _example_stretch(example[0], stretches[own], span)
    taken = [list(skip.get(video, ())) if skip else [] for video, _ in items]
    taken[own].append(span)

    def scanned(stretch: _Stretch) -> _Scan:
        scan = _Scan(stretch, query)
        for each in taken[stretch.number]:
            scan.rule_out(*map(stretch.step_at, each))
        if stretch is home:
            scan.take(query.window)
        return scan

    with one_blas_thread:
        query = _Query(home, span, Whitening.fit([sequence for _, sequence in items]))
        scans = list(workers.map(scanned, [each for some in stretches[: len(searched)] for each in some]))
        if not (fitted := list(workers.map(query.fitted, _shortlist(scans, max(SHORTLIST, 2 * top))))):
            return []
        scores = _expanded_scores(np.array([vector for _, vector in fitted]), unit(query.parts.ravel()))

    matches = list[Match]()
    for at in np.argsort(-scores, kind="stable").tolist():
        window = fitted[at][0]
        number = window.stretch.number
        if len(matches) < top and scores[at] > 0 and (free := _free_part(query.span_of(window), taken[number])):
            taken[number].append(free)
            since, until, score = (round(float(value), 3) for value in (*free, scores[at]))
            matches.append(Match(items[number][0].name, None, since, until, score))
    return matches
