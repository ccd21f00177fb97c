"""Weighs the two parts of a joined vector by how well each mixture does on held-out folds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kinetrace.runtime.arrays import Floats, Mask, Vectors, sigmoid

# Of the second part, from the most even on: that one wins a tie.
SHARES = (0.3, 0.5, 0.15, 0.75, 0.04, 1.0, 0.0)
MAX_TRIAL_ROWS = 1500
SOFTNESS = 0.25


@dataclass(frozen=True)
class Blend:
    """A linear kernel for the columns before `split` plus one for the rest, with weights that sum to one."""

    split: int

    def scales(self, share: float, length: int) -> Floats:
        return np.sqrt(np.where(np.arange(length) < self.split, 1 - share, share)).astype(np.float32)

    def best_share(self, vectors: Vectors, error_of: Callable[[Floats], float]) -> float:
        """`error_of` gets the vectors turned into as many dimensions as there are vectors, for speed."""
        wide = vectors.astype(np.float32)
        parts = [_compact(part) for part in np.hsplit(wide, [self.split])]
        return min(
            SHARES, key=lambda share: error_of(np.hstack([parts[0] * (1 - share) ** 0.5, parts[1] * share**0.5]))
        )


def _compact(vectors: Floats) -> Floats:
    """Other vectors with the same inner products."""
    if vectors.shape[1] <= len(vectors):
        return vectors
    return np.linalg.cholesky((vectors @ vectors.T).astype(float) + 1e-4 * np.eye(len(vectors))).astype(np.float32)


def soft_error(scores: Floats, truth: Mask, sample_weight: Floats | None = None) -> float:
    """The share of rows in which a wrong class outscores a right one, smoothed so that few rows can tell models apart.

    A row with no right or no wrong class is measured against zero.
    """
    right = np.where(truth.any(axis=1), np.where(truth, scores, np.inf).min(axis=1), 0)
    wrong = np.where(truth.all(axis=1), 0, np.where(truth, -np.inf, scores).max(axis=1))
    return float(np.average(sigmoid((wrong - right) / (SOFTNESS * scores.std() + 1e-9)), weights=sample_weight))
