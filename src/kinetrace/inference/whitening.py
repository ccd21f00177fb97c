"""Makes the steps of different videos comparable, with no labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kinetrace.data.sequences import FeatureSequence
from kinetrace.runtime.arrays import Floats, Integers
from kinetrace.runtime.halves import as_float32

# Sequences are sampled in blocks of successive steps, so that little of one on disk is read.
BLOCK_STEPS, MAX_BLOCKS, MAX_BLOCKS_IN_ALL, COVARIANCE_STEPS = 8, 64, 6400, 6000
# A video's own mean counts as much as that of all the videos once it has this many steps. A short clip's mean is its
# action, and must stay in.
PRIOR_STEPS = 100
# Added to each variance, as a multiple of the mean one, so that the faintest directions are not blown up.
SHRINKAGE = 2.0


def unit(vectors: Floats) -> Floats:
    """Scaled to length 1 along the last axis. Zeros stay zeros."""
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return np.asarray(vectors / (lengths[..., None] + np.float32(1e-12)), np.float32)


def _sampled_steps(sequence: FeatureSequence, n_blocks: int) -> Floats:
    """Valid steps from all over a sequence."""
    rows = [slice(0, len(sequence))]
    if len(sequence) > n_blocks * BLOCK_STEPS:
        firsts = ((np.arange(n_blocks) + 0.5) * (len(sequence) - BLOCK_STEPS) / n_blocks).astype(int).tolist()
        rows = [slice(first, first + BLOCK_STEPS) for first in firsts]
    valid = np.concatenate([sequence.steps.valid[each] for each in rows])
    return as_float32(np.asarray(np.concatenate([sequence.values[each] for each in rows]))[valid])


@dataclass(frozen=True)
class Whitening:
    """`(values - means[sequence]) @ matrix` takes out what sets a video apart, and evens out what varies within one.

    `means` is (sequences, columns), and `matrix` (columns, columns).
    """

    means: Floats
    matrix: Floats

    @classmethod
    def fit(cls, sequences: Sequence[FeatureSequence]) -> Self:
        """From a bounded sample of at least one sequence."""
        from scipy.linalg import cholesky, solve_triangular

        n_blocks = int(np.clip(MAX_BLOCKS_IN_ALL // len(sequences), 1, MAX_BLOCKS))
        stride = 1 + sum(min(len(each), n_blocks * BLOCK_STEPS) for each in sequences) // COVARIANCE_STEPS
        sums, counts, kept = [], [], []
        for sequence in sequences:
            sample = _sampled_steps(sequence, n_blocks)
            sums.append(sample.sum(axis=0))
            counts.append(len(sample))
            kept.append(sample[::stride].copy())
        overall = np.sum(sums, axis=0) / max(1, sum(counts))
        means = ((sums + PRIOR_STEPS * overall) / (np.array(counts)[:, None] + PRIOR_STEPS)).astype(np.float32)
        centred = np.concatenate([sample - mean for sample, mean in zip(kept, means, strict=True)])
        covariance = centred.T @ centred / np.float32(max(1, len(centred)))
        identity = np.eye(len(covariance), dtype=np.float32)
        covariance += identity * np.float32(SHRINKAGE * np.trace(covariance) / len(covariance) + 1e-12)
        return cls(means, solve_triangular(cholesky(covariance), identity))

    def transform(self, values: Floats, numbers: Integers) -> Floats:
        """`values` (rows, columns) are of the sequences with these `numbers`, one for each row."""
        return np.asarray((values - self.means[numbers]) @ self.matrix)
