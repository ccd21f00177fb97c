"""The first pass of a search: one linear scan of every step, which gives a shortlist of separate events."""

import heapq
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from kinetrace.heads.pooling import running_sums
from kinetrace.inference.query import LENGTH_POWER, Query, Stretch, Window, part_edges
from kinetrace.runtime.arrays import Floats, is_peak
from kinetrace.runtime.threads import check_cancelled

# A window is no new event if more than this share of it lies in better ones.
MAX_OVERLAP = 0.25
# An event goes on for as long as the likeness stays above this share of its peak.
BOUT_LEVEL, MIN_DIP_STEPS = 0.6, 3
# It is a bout only if that lasts for so many times the example. Otherwise fitting the edges does better.
MIN_BOUT_LENGTHS = 1.4
SCAN_STEPS = 512  # A block of so many stays in the processor's cache.


class Scan:
    """How much each place of a stretch looks like the example. The peaks are given out as windows, the best first."""

    def __init__(self, stretch: Stretch, query: Query) -> None:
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
            count, edges = size - length + 1, part_edges(query.context, length, query.context).tolist()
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

    def pop(self) -> Window:
        at = int(self._scores.argmax())
        return self.take(Window(self.stretch, int(self._firsts[at]), int(self._stops[at])))

    def take(self, window: Window) -> Window:
        """The window with its bout. No peak in either is given out any more."""
        window = replace(window, bout=self._bout(window))
        self.rule_out(*(window.bout or (window.first, window.stop)))
        return window

    def rule_out(self, first: float, stop: float) -> None:
        shared = np.minimum(self._stops, stop) - np.maximum(self._firsts, first)
        self._scores[shared > MAX_OVERLAP * np.minimum(self._stops - self._firsts, stop - first) - 1e-9] = 0

    def _bout(self, window: Window) -> tuple[int, int] | None:
        """A steady action fits wherever the window is put. Repetitions fit only in phase, and so stay apart."""
        from scipy.ndimage import binary_opening

        likeness, length = self._likeness, self._length
        at = int(np.clip((window.first + window.stop - length) // 2, 0, len(likeness) - 1))
        # Noise raises the peak, so the level is set again from all that was found. A dip of a step or two is noise too.
        before, after = max(0, at - 1), at + 2
        for _ in range(2):
            usual = max(np.median(likeness[before:after]), BOUT_LEVEL * likeness[at])
            low = np.flatnonzero(binary_opening(likeness < BOUT_LEVEL * usual, np.ones(MIN_DIP_STEPS, bool)))
            before, after = int(low[low < at].max(initial=-1)) + 1, int(low[low > at].min(initial=len(likeness)))
        # Where the likeness has fallen to the level, that share of the window is still within the event.
        outside = round((1 - BOUT_LEVEL) * length)
        first, stop = before + outside * (before > 0), after - 1 + length - outside * (after < len(likeness))
        if stop - first < MIN_BOUT_LENGTHS * length + 1:
            return None
        return min(first, window.first), max(stop, window.stop)


def shortlist(scans: Sequence[Scan], count: int) -> list[Window]:
    queue, windows = sorted((-scan.best_score, at) for at, scan in enumerate(scans)), list[Window]()
    while queue and queue[0][0] < 0 and len(windows) < count:
        at = queue[0][1]
        windows.append(scans[at].pop())
        heapq.heapreplace(queue, (-scans[at].best_score, at))
    return windows
