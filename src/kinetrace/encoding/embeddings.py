"""The mean of a network's outputs: alone, or beside Fisher vectors of motion."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kinetrace.encoding.encoder import Additive, Choices
from kinetrace.encoding.fisher import FisherEncoder
from kinetrace.errors import ModelError
from kinetrace.runtime.arrays import Doubles, Floats
from kinetrace.runtime.channels import Channel, Descriptors, Sample
from kinetrace.runtime.workers import Workers


@dataclass(frozen=True)
class MeanEncoder(Additive):
    """The direction from the training set's `centre`. The "network" rows are the bytes of float16 values."""

    centre: Floats

    def __post_init__(self) -> None:
        if self.centre.ndim != 1:
            raise ValueError("the centre is no vector")

    @classmethod
    def fit(cls, sample: Sample, channels: list[Channel], choices: Choices, workers: Workers) -> Self:
        rows = sample.rows["network"].view(np.float16)
        return cls((rows.sum(axis=0, dtype=float) / max(1, len(rows))).astype(np.float32))

    @property
    def length(self) -> int:
        return len(self.centre)

    @property
    def streams(self) -> dict[str, slice]:
        return {"network": slice(0, self.length)}

    def statistics(self, descriptors: Descriptors) -> Doubles:
        rows = descriptors["network"].view(np.float16)
        if rows.shape[1] != self.length:
            raise ModelError("The model does not fit its network's outputs. Train it again.")
        return np.asarray(rows.sum(axis=0, dtype=float) - len(rows) * self.centre)

    def vector(self, statistics: Doubles) -> Floats:
        return np.asarray(statistics / (np.linalg.norm(statistics) + 1e-9), np.float32)


@dataclass(frozen=True)
class FusedEncoder(Additive):
    """Two vectors of length 1, end to end. The classifier weighs them."""

    motion: FisherEncoder
    network: MeanEncoder

    @classmethod
    def fit(cls, sample: Sample, channels: list[Channel], choices: Choices, workers: Workers) -> Self:
        arguments = (sample, channels, choices, workers)
        return cls(FisherEncoder.fit(*arguments), MeanEncoder.fit(*arguments))

    @property
    def length(self) -> int:
        return self.motion.length + self.network.length

    @property
    def streams(self) -> dict[str, slice]:
        return {"motion": slice(0, self.motion.length), "network": slice(self.motion.length, self.length)}

    def statistics(self, descriptors: Descriptors) -> Doubles:
        return np.concatenate([self.motion.statistics(descriptors), self.network.statistics(descriptors)])

    def vector(self, statistics: Doubles) -> Floats:
        motion, network = np.split(statistics, [-self.network.length])
        return np.concatenate([self.motion.vector(motion), self.network.vector(network)])
