"""What an embedder asks of every encoding."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Protocol, Self

import numpy as np

from kinetrace.runtime.arrays import Doubles, Floats
from kinetrace.runtime.channels import Channel, Descriptors, Sample
from kinetrace.runtime.workers import Workers

# A set of this many descriptors is half trusted: fewer are mostly noise, which normalising would blow up.
HALF_TRUST = 20.0

# How much of its mirror image a vector takes in. An action filmed from the other side then looks much
# the same, while what tells left from right is weakened (to 0.3 of its energy) and not lost.
MIRROR_SHARE = np.float32(0.29)


@dataclass(frozen=True)
class Choices:
    """What the user can set. None leaves it to the encoding."""

    seed: int = 0
    words: int | None = None
    neighbours: int | None = None


class Encoder(Protocol):
    """Descriptors give statistics of bounded size, which can be joined over any stretch of time into one vector."""

    @classmethod
    def fit(cls, sample: Sample, channels: list[Channel], choices: Choices, workers: Workers) -> Self: ...

    @property
    def length(self) -> int: ...

    @property
    def streams(self) -> dict[str, slice]:
        """The parts of a vector that come from different sources, by name."""

    def statistics(self, descriptors: Descriptors) -> Doubles: ...

    def joined(self, earlier: Doubles, later: Doubles) -> Doubles: ...

    def vector(self, statistics: Doubles) -> Floats: ...


class Additive:
    """For encoders whose statistics are sums."""

    def joined(self, earlier: Doubles, later: Doubles) -> Doubles:
        return earlier + later


def encoded(encoder: Encoder, pieces: Iterable[Descriptors]) -> Floats:
    """The vector of one or more pieces of video together."""
    return encoder.vector(reduce(encoder.joined, map(encoder.statistics, pieces)))
