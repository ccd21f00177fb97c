"""What the encodings share: a vocabulary for each channel, and their vectors joined into one of length 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import ClassVar, Protocol, Self

import numpy as np

from kinetrace.encoding.encoder import Additive, Choices
from kinetrace.errors import ModelError
from kinetrace.runtime.arrays import Bytes, Doubles, Floats
from kinetrace.runtime.channels import Channel, Descriptors, Sample
from kinetrace.runtime.workers import Workers


class ChannelEncoder(Protocol):
    """Its vector has one value more than its statistics."""

    @classmethod
    def fit(
        cls, rows: Bytes | Floats, examples: int, channel: Channel, share: float, words: int | None, seed: int
    ) -> Self: ...

    @property
    def kind(self) -> str: ...

    @property
    def statistics_length(self) -> int: ...

    def statistics(self, rows: Bytes | Floats) -> Doubles: ...

    def fill(self, statistics: Doubles, vector: Floats) -> None: ...


@dataclass(frozen=True)
class ChannelwiseEncoder(Additive):
    channel_type: ClassVar[type[ChannelEncoder]]

    channels: Sequence[ChannelEncoder]

    @classmethod
    def fit(cls, sample: Sample, channels: list[Channel], choices: Choices, workers: Workers) -> Self:
        total = sum(channel.weight for channel in channels)

        def fit_one(channel: Channel) -> ChannelEncoder:
            return cls.channel_type.fit(
                sample.rows[channel.kind], sample.examples, channel, channel.weight / total, choices.words, choices.seed
            )

        return cls(list(workers.map(fit_one, channels, "Learning the vocabulary")))

    @property
    def length(self) -> int:
        return sum(channel.statistics_length + 1 for channel in self.channels)

    @property
    def streams(self) -> dict[str, slice]:
        return {"motion": slice(0, self.length)}

    def statistics(self, descriptors: Descriptors) -> Doubles:
        """Sums that can be added over any stretch of time."""
        if any(channel.kind not in descriptors for channel in self.channels):
            raise ModelError("The model's vocabulary does not fit its features. Train it again.")
        return np.concatenate([channel.statistics(descriptors[channel.kind]) for channel in self.channels])

    @cached_property
    def slices(self) -> list[tuple[slice, slice]]:
        """Each channel's place in the statistics and in the vector."""
        edges = pairwise(accumulate((channel.statistics_length for channel in self.channels), initial=0))
        return [(slice(start, stop), slice(start + at, stop + at + 1)) for at, (start, stop) in enumerate(edges)]

    def vector(self, statistics: Doubles) -> Floats:
        vector = np.empty(self.length, np.float32)
        for channel, (sums, values) in zip(self.channels, self.slices, strict=True):
            channel.fill(statistics[sums], vector[values])
        return vector
