"""The spectral bag of words: each word's nearest points in a clip, and the directed graph on them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kinetrace.encoding import graphs
from kinetrace.encoding.encoder import HALF_TRUST, MIRROR_SHARE, Choices
from kinetrace.encoding.projection import Projection, projected_sample
from kinetrace.encoding.words import fit_words
from kinetrace.errors import UsageError
from kinetrace.runtime.arrays import Doubles, Floats, Integers
from kinetrace.runtime.channels import Channel, Descriptors, Mirror, Sample
from kinetrace.runtime.workers import Workers

WORDS, NEIGHBOURS, MAX_NEIGHBOURS = 35, 160, 400
MAX_VALUES = 2**23
POINTS_PER_WORD = 8
LINKS = 40
SOFT_ITERATIONS = 4
# Equation 1's width, in root mean square distances to the nearest word; and equation 6's.
SOFTNESS, WIDTH = 0.3, 2.0


@dataclass(frozen=True)
class Neighbourhoods(ABC):
    """The statistics of a stretch of video are its points, less those that are among no word's `neighbours`."""

    projection: Projection
    words: Floats
    spread: float
    neighbours: int
    links: int = LINKS
    width: float = WIDTH

    def __post_init__(self) -> None:
        if self.words.shape[1:] != self.projection.offset.shape or not len(self.words):
            raise ValueError("the projection and the words do not fit together")
        if not (1 <= self.neighbours <= MAX_NEIGHBOURS and self.links >= 1 and min(self.spread, self.width) > 0):
            raise ValueError("the graphs' settings are out of range")
        if len(self.words) * (self.neighbours + 1) ** 2 > MAX_VALUES:
            raise UsageError(f"The graphs would have over {MAX_VALUES:,} edges. Use fewer words or neighbours.")

    @property
    @abstractmethod
    def length(self) -> int: ...

    @property
    def streams(self) -> dict[str, slice]:
        return {"motion": slice(0, self.length)}

    def _nearest(self, points: Floats) -> tuple[Floats, Integers]:
        """The squared distances (words, points), and each word's neighbours from the nearest on."""
        distances = graphs.squared_distances(self.words, points)
        return distances, np.argsort(distances, axis=1, kind="stable")[:, : self.neighbours]

    def _pruned(self, points: Doubles) -> Doubles:
        if len(points) <= self.neighbours:
            return points
        return points[np.unique(self._nearest(points.astype(np.float32))[1])]

    def statistics(self, descriptors: Descriptors) -> Doubles:
        return self._pruned(self.projection(descriptors["motion"]).astype(float))

    def joined(self, earlier: Doubles, later: Doubles) -> Doubles:
        return self._pruned(np.concatenate([earlier, later]))

    def sets(self, statistics: Doubles) -> tuple[Floats, Floats]:
        """Equation 2, as offsets from each centre (words, 1 + points, dimensions); and the points' assignments."""
        points = statistics.astype(np.float32)
        distances, nearest = self._nearest(points)
        offsets = np.zeros((len(self.words), 1 + nearest.shape[1], points.shape[1]), np.float32)
        offsets[:, 1:] = points[nearest] - self.words[:, None]
        return offsets, np.take_along_axis(graphs.soft_assignments(distances, self.spread), nearest, axis=1)


def _as_one(channels: list[Channel]) -> Channel:
    """HOG and HOF lie side by side, and the paper has one vocabulary for both."""
    sources = np.concatenate([channel.start + channel.mirror.sources for channel in channels if channel.mirror])
    return Channel("hog/hof", "motion", 0, len(sources), 0, Mirror(sources, np.ones_like(sources)))


def _quantisation(points: Floats, words: Floats) -> float:
    return float(np.sqrt(graphs.squared_distances(words, points).min(axis=0).mean())) + 1e-3


@dataclass(frozen=True)
class LaplacianEncoder(Neighbourhoods):
    """As published: the Laplacians, flattened. A set with too few points is filled with isolated ones."""

    @classmethod
    def fit(cls, sample: Sample, channels: list[Channel], choices: Choices, workers: Workers) -> Self:
        """The words are those of k-means until they are `softened`."""
        channel = _as_one(channels)
        axes = np.diag(np.full(channel.stop, 1 / 255, np.float32))
        projection = Projection(0, channel.stop, 0, axes, np.zeros(channel.stop, np.float32), None)
        points = projection(sample.rows["motion"]) if len(sample.rows["motion"]) else axes[:1]
        words = fit_words(points, min(choices.words or WORDS, len(points)), choices.seed)
        return cls(projection, words, _quantisation(points, words), choices.neighbours or NEIGHBOURS)

    def softened(self, sample: Sample, softness: float) -> Self:
        """Each word moves to the mean of the points, weighted by equation 1."""
        points, words, spread = self.projection(sample.rows["motion"]), self.words, softness * self.spread
        for _ in range(SOFT_ITERATIONS if len(points) else 0):
            shares = graphs.soft_assignments(graphs.squared_distances(words, points), spread)
            words = (shares @ points) / shares.sum(axis=1, keepdims=True)
        return replace(self, words=words, spread=spread)

    @property
    def length(self) -> int:
        return len(self.words) * (self.neighbours + 1) * (self.neighbours + 2) // 2

    def vector(self, statistics: Doubles) -> Floats:
        """The matrices are symmetric, so their lower triangles, weighted, give the distances of the whole."""
        vector = np.zeros((len(self.words), self.length // len(self.words)), np.float32)
        if len(statistics):
            matrices = graphs.laplacian(graphs.walk_on(self.sets(statistics)[0], self.links, self.width))
            rows, columns = np.tril_indices(matrices.shape[-1])
            values = matrices.reshape(len(vector), -1).take(rows * matrices.shape[-1] + columns, axis=1)
            vector[:, : len(rows)] = values * np.where(rows == columns, np.float32(1), np.float32(2**0.5))
        return vector.ravel()


@dataclass(frozen=True)
class OffsetEncoder(Neighbourhoods):
    """Keeps where each set lies from its word, which a contribution's length throws away.

    A point counts by its soft assignment, and less where the walk dwells, so that a burst of alike points is one vote.
    """

    @classmethod
    def fit(cls, sample: Sample, channels: list[Channel], choices: Choices, workers: Workers) -> Self:
        rows, wanted = sample.rows["motion"], choices.words or WORDS
        projection, points, count = projected_sample(rows, _as_one(channels), wanted, POINTS_PER_WORD)
        words = fit_words(points, count, choices.seed, projection.parity)
        return cls(projection, words, SOFTNESS * _quantisation(points, words), choices.neighbours or NEIGHBOURS)

    @property
    def length(self) -> int:
        return self.words.size + 1

    def vector(self, statistics: Doubles) -> Floats:
        offsets, weights = self.sets(statistics)
        if len(statistics):
            visits = graphs.stationary(graphs.walk_on(offsets, self.links, self.width))[:, 1:]
            weights = weights * (visits / visits.mean(axis=1, keepdims=True) + 1) ** -0.5
        return self.pooled(offsets, weights, len(statistics))

    def pooled(self, offsets: Floats, weights: Floats, points: int) -> Floats:
        """Signed roots of the weighted sums, of length 1 with a last value for the lack of points."""
        sums = (weights[:, None] @ offsets[:, 1:])[:, 0]
        roots = np.copysign(np.sqrt(np.abs(sums)), sums)
        if self.projection.parity is not None:
            roots += MIRROR_SHARE * self.projection.parity * np.roll(roots, len(roots) // 2, axis=0)
        trust = points / (points + HALF_TRUST)
        roots *= np.sqrt(trust / (np.square(roots).sum() + 1e-12))
        return np.append(roots, np.float32(np.sqrt(1 - trust)))
