"""Fisher vectors: how a set of descriptors pulls on the means and variances of a mixture."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kinetrace.encoding.channelwise import ChannelwiseEncoder
from kinetrace.encoding.encoder import HALF_TRUST, MIRROR_SHARE
from kinetrace.encoding.mixture import Mixture, fit_mixture
from kinetrace.encoding.projection import Projection, projected_sample
from kinetrace.runtime.arrays import Bytes, Doubles, Floats
from kinetrace.runtime.channels import Channel, Descriptors
from kinetrace.runtime.kernels import kernel

GAUSSIANS = 64
POINTS_PER_GAUSSIAN = 20

# With few clips each Gaussian belongs to one class, whose gradients then sum to nothing. Which Gaussians
# a clip occupies says the most in that case, and less and less as clips are added.
MAX_OCCUPANCY, FEW_EXAMPLES = 0.4, 15


@kernel
def gradients(sums: Doubles, weights: Floats, means: Floats, variances: Floats, vector: Floats) -> None:
    """Fill `vector` (gaussians, 2, dimensions) with the gradients by mean and by deviation, normalised.

    Each value is replaced by its signed root, and each Gaussian's values are divided by the root of their
    norm; both keep a burst of alike descriptors from drowning the rest.
    """
    gaussians, dimensions = means.shape
    for gaussian in range(gaussians):
        count, scale = sums[gaussian, 0], np.float32(1) / np.sqrt(weights[gaussian])
        energy = np.float32(1e-12)
        for axis in range(dimensions):
            mean, variance = means[gaussian, axis], variances[gaussian, axis]
            first = sums[gaussian, np.uintp(1 + axis)]
            second = sums[gaussian, np.uintp(1 + dimensions + axis)]
            by_mean = np.float32(first - count * mean) * scale / np.sqrt(variance)
            spread = np.float32(second - 2 * mean * first + count * (mean * mean - variance))
            by_deviation = spread * scale / (variance * np.float32(np.sqrt(2)))
            vector[gaussian, 0, axis] = np.copysign(np.sqrt(abs(by_mean)), by_mean)
            vector[gaussian, 1, axis] = np.copysign(np.sqrt(abs(by_deviation)), by_deviation)
            energy += abs(by_mean) + abs(by_deviation)
        damping = np.float32(1) / np.sqrt(np.sqrt(energy))
        for axis in range(dimensions):
            vector[gaussian, 0, axis] *= damping
            vector[gaussian, 1, axis] *= damping


@kernel
def _blend_with_mirror(vector: Floats, parity: Floats) -> None:
    half = len(vector) // 2
    for gaussian in range(half):
        for order in range(2):
            for axis in range(len(parity)):
                share = MIRROR_SHARE * (parity[axis] if order == 0 else np.float32(1))
                one, twin = vector[gaussian, order, axis], vector[np.uintp(half + gaussian), order, axis]
                vector[gaussian, order, axis] = one + share * twin
                vector[np.uintp(half + gaussian), order, axis] = twin + share * one


@kernel
def _weigh(sums: Doubles, share: float, occupancy_share: float, vector: Floats) -> None:
    """Fill in what follows the gradients, and bring the three parts to their shares of the squared length."""
    slopes, count, energy = len(vector) - len(sums) - 1, 1e-12, np.float32(1e-12)
    for gaussian in range(len(sums)):
        count += sums[gaussian, 0]
    for at in range(slopes):
        energy += vector[at] * vector[at]
    trust = count / (count + HALF_TRUST)
    scale = np.float32(np.sqrt(share * trust * (1 - occupancy_share) / energy))
    for at in range(slopes):
        vector[at] *= scale
    for gaussian in range(len(sums)):
        vector[slopes + gaussian] = np.sqrt(share * trust * occupancy_share * sums[gaussian, 0] / count)
    vector[-1] = np.sqrt(share * (1 - trust))


@dataclass(frozen=True)
class FisherChannel:
    """The vocabulary of one channel. `share` is its part of the whole vector's squared length."""

    name: str
    kind: str
    share: float
    occupancy_share: float
    projection: Projection
    mixture: Mixture

    def __post_init__(self) -> None:
        if self.mixture.means.shape[1:] != self.projection.offset.shape:
            raise ValueError("the projection and the mixture do not fit together")
        if not (0 <= self.share <= 1 and 0 <= self.occupancy_share <= 1):
            raise ValueError("a share is out of range")

    @classmethod
    def fit(
        cls, rows: Bytes | Floats, examples: int, channel: Channel, share: float, words: int | None, seed: int
    ) -> Self:
        """`rows` were sampled from so many `examples`."""
        projection, points, gaussians = projected_sample(rows, channel, words or GAUSSIANS, POINTS_PER_GAUSSIAN)
        mixture = fit_mixture(points, gaussians, seed, projection.parity)
        occupancy_share = MAX_OCCUPANCY * FEW_EXAMPLES / (FEW_EXAMPLES + examples)
        return cls(channel.name, channel.kind, share, occupancy_share, projection, mixture)

    @property
    def statistics_length(self) -> int:
        return 2 * self.mixture.means.size + len(self.mixture.weights)

    def statistics(self, rows: Bytes | Floats) -> Doubles:
        return self.mixture.statistics(self.projection(rows)).ravel()

    def fill(self, statistics: Doubles, vector: Floats) -> None:
        """Write the gradients, the Gaussians' occupancy, and a last value for the lack of descriptors.

        The last makes a still clip a point like any other.
        """
        mixture, gaussians = self.mixture, len(self.mixture.weights)
        sums, shaped = statistics.reshape(gaussians, -1), vector[: -gaussians - 1].reshape(gaussians, 2, -1)
        gradients(sums, mixture.weights, mixture.means, mixture.variances, shaped)
        if self.projection.parity is not None:
            _blend_with_mirror(shaped, self.projection.parity)
        _weigh(sums, self.share, self.occupancy_share, vector)

    def credits(self, statistics: Doubles, weights: Floats, rows: Bytes) -> Doubles:
        """What each of `rows` adds to `weights @ vector`, where the vector is that of `statistics`.

        Each value of the vector is divided among the descriptors as they made up its sum before it was normalised.
        The credits of all the descriptors therefore add up to the product, less that of the last value.
        """
        mixture, gaussians = self.mixture, len(self.mixture.weights)
        sums, means, cut = statistics.reshape(gaussians, -1), mixture.means, len(weights) - gaussians - 1
        vector, unblended = np.empty_like(weights), np.empty((gaussians, 2, means.shape[1]), np.float32)
        self.fill(statistics, vector)
        gradients(sums, mixture.weights, means, mixture.variances, unblended)
        pulls, blended = weights[:cut].reshape(unblended.shape).copy(), unblended.copy()
        if self.projection.parity is not None:  # The blend is its own transpose.
            _blend_with_mirror(pulls, self.projection.parity)
            _blend_with_mirror(blended, self.projection.parity)
        gains = pulls * unblended * (np.linalg.norm(vector[:cut]) / (np.linalg.norm(blended) + 1e-12))
        counts, (first, second), offsets = sums[:, :1], np.hsplit(sums[:, 1:], 2), means * means - mixture.variances
        by_mean = _ratio(gains[:, 0], first - counts * means)
        by_spread = _ratio(gains[:, 1], second - 2 * means * first + counts * offsets)
        by_count = _ratio((weights * vector)[cut:-1], counts[:, 0])
        by_count += (by_spread * offsets - by_mean * means).sum(axis=1)
        return mixture.weighed(self.projection(rows), np.c_[by_count, by_mean - 2 * by_spread * means, by_spread])


def _ratio(gains: Floats, sums: Doubles) -> Doubles:
    return np.asarray(np.divide(gains, sums, out=np.zeros_like(sums), where=sums != 0))


@dataclass(frozen=True)
class FisherEncoder(ChannelwiseEncoder):
    channel_type = FisherChannel

    channels: list[FisherChannel]

    def credits(self, statistics: Doubles, weights: Floats, descriptors: Descriptors) -> dict[str, Doubles]:
        """By kind of row, summed over the channels."""
        credits = {kind: np.zeros(len(rows)) for kind, rows in descriptors.items()}
        for channel, (sums, values) in zip(self.channels, self.slices, strict=True):
            credits[channel.kind] += channel.credits(statistics[sums], weights[values], descriptors[channel.kind])
        return credits
