"""A bag of words for each descriptor."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kinetrace.encoding.channelwise import ChannelwiseEncoder
from kinetrace.encoding.encoder import HALF_TRUST, MIRROR_SHARE
from kinetrace.encoding.projection import Projection, projected_sample
from kinetrace.encoding.words import Vocabulary, fit_words
from kinetrace.runtime.arrays import Bytes, Doubles, Floats
from kinetrace.runtime.channels import Channel

WORDS = 1024
POINTS_PER_WORD = 8


@dataclass(frozen=True)
class BagChannel:
    """The vocabulary of one channel. `share` is its part of the whole vector's squared length."""

    name: str
    kind: str
    share: float
    projection: Projection
    vocabulary: Vocabulary

    def __post_init__(self) -> None:
        if self.vocabulary.words.shape[1:] != self.projection.offset.shape or not 0 <= self.share <= 1:
            raise ValueError("the projection and the vocabulary do not fit together")

    @classmethod
    def fit(
        cls, rows: Bytes | Floats, examples: int, channel: Channel, share: float, words: int | None, seed: int
    ) -> Self:
        projection, points, words = projected_sample(rows, channel, words or WORDS, POINTS_PER_WORD)
        return cls(
            channel.name,
            channel.kind,
            share,
            projection,
            Vocabulary.of(fit_words(points, words, seed, projection.parity), seed),
        )

    @property
    def statistics_length(self) -> int:
        return len(self.vocabulary.words)

    def statistics(self, rows: Bytes | Floats) -> Doubles:
        nearest = self.vocabulary.nearest(self.projection(rows))
        return np.bincount(nearest, minlength=self.statistics_length).astype(float)

    def fill(self, statistics: Doubles, vector: Floats) -> None:
        """Write the roots of the counts over their sum, and a last value for the lack of descriptors.

        Distances between roots are Hellinger's, which suit histograms far better than Euclid's.
        """
        count, roots = statistics.sum(), np.sqrt(statistics)
        if self.projection.parity is not None:
            roots += MIRROR_SHARE * np.roll(roots, len(roots) // 2)
        trust = count / (count + HALF_TRUST)
        vector[:-1] = roots * np.sqrt(self.share * trust / (roots @ roots + 1e-12))
        vector[-1] = np.sqrt(self.share * (1 - trust))


@dataclass(frozen=True)
class BagEncoder(ChannelwiseEncoder):
    channel_type = BagChannel

    channels: list[BagChannel]
