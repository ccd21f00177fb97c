"""A Gaussian mixture with diagonal covariances. One kernel serves both its training and Fisher vectors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kinetrace.encoding.kmeans import kmeans_plus_plus
from kinetrace.runtime.arrays import Doubles, Floats
from kinetrace.runtime.kernels import kernel

BLOCK_ROWS = 1024
# Posteriors below exp(-NEGLIGIBLE) of a point's largest are dropped. Most are, and that saves the time.
NEGLIGIBLE = np.float32(6)
SEEDING_POINTS = 4000
VARIANCE_FLOOR = 0.01
ITERATIONS = 10


@kernel
def _powers(points: Floats) -> Floats:
    """Rows of (1, x, x²)."""
    count, dimensions = points.shape
    powers = np.empty((count, 1 + 2 * dimensions), np.float32)
    for point in range(count):
        powers[point, 0] = 1
        for axis in range(dimensions):
            powers[point, np.uintp(1 + axis)] = points[point, axis]
            powers[point, np.uintp(1 + dimensions + axis)] = points[point, axis] * points[point, axis]
    return powers


@kernel
def _add_posterior_sums(powers: Floats, log_densities: Floats, total: Doubles) -> None:
    """total[k] += posterior(k | point) * powers[point], over all points."""
    gaussians = log_densities.shape[1]
    near, shares = np.empty(gaussians, np.uint32), np.empty(gaussians, np.float32)
    sums = np.zeros(total.shape, np.float32)
    for point in range(len(powers)):
        largest = log_densities[point, 0]
        for gaussian in range(gaussians):
            largest = max(largest, log_densities[point, gaussian])
        count = 0
        for gaussian in range(gaussians):
            near[np.uintp(count)] = gaussian
            count += log_densities[point, gaussian] >= largest - NEGLIGIBLE
        all_shares = np.float32(0)
        for rank in range(count):
            shares[rank] = np.exp(log_densities[point, near[rank]] - largest)
            all_shares += shares[rank]
        for rank in range(count):
            posterior = shares[rank] / all_shares
            for column in range(powers.shape[1]):
                sums[near[rank], column] += posterior * powers[point, column]
    for gaussian in range(gaussians):
        for column in range(powers.shape[1]):
            total[gaussian, column] += sums[gaussian, column]


@dataclass(frozen=True)
class Mixture:
    """`weights` (gaussians,), `means` and `variances` (gaussians, dimensions)."""

    weights: Floats
    means: Floats
    variances: Floats

    def __post_init__(self) -> None:
        if (
            self.means.ndim != 2
            or self.variances.shape != self.means.shape
            or self.weights.shape != self.means.shape[:1]
        ):
            raise ValueError("the mixture's arrays do not fit together")
        if not min(self.weights.min(), self.variances.min()) > 0:
            raise ValueError("the mixture's weights and variances must be positive")

    @cached_property
    def _coefficients(self) -> Floats:
        """Log densities are linear in (1, x, x²), so one matrix product gives them all."""
        precisions = 1 / self.variances
        constant = np.log(self.weights) + 0.5 * (np.log(precisions) - self.means**2 * precisions).sum(axis=1)
        return np.vstack([constant, (self.means * precisions).T, -0.5 * precisions.T], dtype=np.float32)

    def statistics(self, points: Floats) -> Doubles:
        """Posterior-weighted sums of (1, x, x²), shaped (gaussians, 1 + 2 * dimensions). They add up."""
        gaussians, dimensions = self.means.shape
        total = np.zeros((gaussians, 1 + 2 * dimensions))
        for start in range(0, len(points), BLOCK_ROWS):
            powers = _powers(points[start : start + BLOCK_ROWS])
            _add_posterior_sums(powers, powers @ self._coefficients, total)
        return total

    def weighed(self, points: Floats, coefficients: Doubles) -> Doubles:
        """For each point, the sum of `coefficients` times its own statistics."""
        powers = _powers(points)
        logs = powers @ self._coefficients
        logs -= logs.max(axis=1, keepdims=True)
        shares = np.exp(logs) * (logs >= -NEGLIGIBLE)
        return np.asarray((shares * (powers @ coefficients.T.astype(np.float32))).sum(axis=1) / shares.sum(axis=1))


def fit_mixture(points: Floats, gaussians: int, seed: int, parity: Floats | None = None) -> Mixture:
    """Expectation-maximisation from k-means++ seeds. `points` should have variances near one.

    With `parity`, the signs that mirror a point, the second half of the Gaussians mirrors the first.
    """
    free = gaussians if parity is None else gaussians // 2
    seeding = points[:: max(1, len(points) // SEEDING_POINTS)]
    means = kmeans_plus_plus(seeding, free, seed)
    if parity is not None:
        means = np.vstack([means, means * parity])
    mixture = Mixture(np.full(gaussians, 1 / gaussians, np.float32), means, np.ones_like(means))
    for _ in range(ITERATIONS):
        sums = mixture.statistics(points)
        if parity is not None:
            sums += np.roll(sums, free, axis=0) * np.r_[1, parity, np.abs(parity)]
        first, second = np.hsplit(sums[:, 1:], 2)
        # One imaginary point with unit variance keeps an empty Gaussian where it is.
        counts, first, second = sums[:, :1] + 1, first + mixture.means, second + mixture.means**2 + 1
        variances = np.maximum(second / counts - (first / counts) ** 2, VARIANCE_FLOOR)
        mixture = Mixture(
            *(part.astype(np.float32) for part in (counts[:, 0] / counts.sum(), first / counts, variances))
        )
    return mixture
