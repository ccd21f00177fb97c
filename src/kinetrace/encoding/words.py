"""Vocabularies by k-means, and an approximate search for the nearest word."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kinetrace.encoding.kmeans import kmeans_plus_plus
from kinetrace.runtime.arrays import Floats, Integers
from kinetrace.runtime.kernels import kernel

ITERATIONS = 6
SEEDING_POINTS_PER_WORD = 8
BLOCK_ROWS = 512
PROBED_SHARE = 0.07


def closeness(points: Floats, words: Floats) -> Floats:
    """(points, words): the larger, the nearer. It is half the squared distance negated, less a constant a point."""
    products: Floats = points @ words.T
    products -= np.float32(0.5) * np.square(words).sum(axis=1)
    return products


def nearest_exactly(points: Floats, words: Floats) -> Integers:
    blocks = [closeness(points[at : at + BLOCK_ROWS], words).argmax(axis=1) for at in range(0, len(points), BLOCK_ROWS)]
    return np.concatenate([np.empty(0, np.int64), *blocks])


@kernel
def _add_to_words(points: Floats, nearest: Integers, sums: Floats) -> None:
    for point in range(len(points)):
        for axis in range(points.shape[1]):
            sums[nearest[point], axis] += points[point, axis]


def fit_words(points: Floats, count: int, seed: int, parity: Floats | None = None) -> Floats:
    """Lloyd's algorithm from k-means++ seeds. With `parity`, the second half of the words mirrors the first."""
    free = count if parity is None else count // 2
    words = kmeans_plus_plus(points[: SEEDING_POINTS_PER_WORD * max(free, 500)], free, seed)
    words = words if parity is None else np.vstack([words, words * parity])
    for _ in range(ITERATIONS):
        nearest, sums = nearest_exactly(points, words), np.zeros_like(words)
        _add_to_words(points, nearest, sums)
        sizes = np.bincount(nearest, minlength=count).astype(np.float32)[:, None]
        if parity is not None:
            sums, sizes = sums + np.roll(sums, free, axis=0) * parity, sizes + np.roll(sizes, free, axis=0)
        words = np.divide(sums, sizes, out=words, where=sizes > 0)
    return words


@kernel
def _search_cells(
    points: Floats, to_cells: Floats, probes: int, bounds: Integers, words: Floats, halves: Floats
) -> Integers:
    """The nearest of the words in each point's `probes` nearest cells. Cell c begins at `words[bounds[c]]`."""
    nearest, lowest = np.zeros(len(points), np.int64), np.float32(-1e30)
    for point in range(len(points)):
        best = lowest
        for _ in range(probes):
            cell = 0
            for other in range(to_cells.shape[1]):
                cell = other if to_cells[point, other] > to_cells[point, cell] else cell
            to_cells[point, cell] = lowest
            for word in range(bounds[cell], bounds[cell + 1]):
                score = -halves[np.uintp(word)]
                for axis in range(points.shape[1]):
                    score += points[point, axis] * words[np.uintp(word), axis]
                if score > best:
                    best, nearest[point] = score, word
    return nearest


@dataclass(frozen=True)
class Vocabulary:
    """`words`, sorted into the cells of their nearest `centres`: an inverted file."""

    words: Floats
    centres: Floats

    def __post_init__(self) -> None:
        if (
            self.words.ndim != 2
            or self.words.shape[1:] != self.centres.shape[1:]
            or not (self.centres.size and self.words.size)
        ):
            raise ValueError("the words and their cells do not fit together")

    @classmethod
    def of(cls, words: Floats, seed: int) -> "Vocabulary":
        return cls(words, fit_words(words, min(len(words), round(2 * len(words) ** 0.5)), seed))

    @cached_property
    def _cells(self) -> tuple[Integers, Integers, Floats, Floats]:
        cells = nearest_exactly(self.words, self.centres)
        order = np.argsort(cells, kind="stable")
        bounds = np.searchsorted(cells[order], np.arange(len(self.centres) + 1))
        return order, bounds, self.words[order], np.float32(0.5) * np.square(self.words[order]).sum(axis=1)

    def nearest(self, points: Floats) -> Integers:
        order, bounds, words, halves = self._cells
        probes = min(len(self.centres), max(4, round(PROBED_SHARE * len(self.centres))))
        return order[_search_cells(points, closeness(points, self.centres), probes, bounds, words, halves)]
