"""Ridge regression from sums that are gathered a batch at a time, with a solution for each held-out fold."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Self

import numpy as np

from kinetrace.heads.folds import NEVER_HELD_OUT
from kinetrace.runtime.arrays import Floats, Integers, Mask
from kinetrace.runtime.workers import Workers

# Of the inputs' summed squares. A smaller penalty would drown in the rounding of float32.
MIN_PENALTY_SHARE = 2e-7

# By fold, X'X and X'Y. Under `NEVER_HELD_OUT` in solutions stands the one that learned from all the folds.
Sums = dict[int, tuple[Floats, Floats]]
Solutions = dict[int, Floats]


def sums_by_fold(inputs: Floats, targets: Floats, sample_weight: Floats, folds: Integers, used: Mask) -> Sums:
    sums = {}
    for fold in np.unique(folds[used]).tolist():
        rows = np.flatnonzero(used & (folds == fold))
        roots, weighted = np.sqrt(sample_weight[rows])[:, None], inputs[rows]
        weighted *= roots
        sums[fold] = weighted.T @ weighted, weighted.T @ (targets[rows] * roots)
    return sums


@dataclass(frozen=True)
class NormalEquations:
    """By fold, the sums over all the other folds."""

    without: Sums

    @classmethod
    def of(cls, batches: Iterable[Sums]) -> Self:
        sums: Sums = {}
        for batch in batches:
            for fold, pair in batch.items():
                for total, part in zip(sums[fold], pair, strict=True) if fold in sums else ():
                    total += part
                sums.setdefault(fold, pair)
        gram, moments = (reduce(np.add, side) for side in zip(*sums.values(), strict=True))
        return cls(
            {fold: (gram - own[0], moments - own[1]) for fold, own in sums.items()} | {NEVER_HELD_OUT: (gram, moments)}
        )

    @property
    def held_out(self) -> list[int]:
        return sorted(set(self.without) - {NEVER_HELD_OUT})

    def solve_nested(self, fold: int, columns: Integers, sizes: Sequence[int], penalty: float) -> list[Floats]:
        """The coefficients (inputs, targets) for each of some leading parts of `columns`, from one factorisation.

        The inputs that a solution does not use have zeros.
        """
        from scipy.linalg import cholesky, solve_triangular

        gram, moments = self.without[fold]
        system = gram[columns].take(columns, axis=1)
        system[np.diag_indices_from(system)] += max(
            penalty, MIN_PENALTY_SHARE * float(np.trace(self.without[NEVER_HELD_OUT][0]))
        )
        factor = cholesky(system.T, lower=True, overwrite_a=True, check_finite=False)  # NumPy's works in float64.
        forward = solve_triangular(factor, moments[columns], lower=True, check_finite=False)
        cut = np.hstack([forward * (np.arange(len(columns)) < size)[:, None] for size in sizes])
        coef = np.zeros((len(gram), cut.shape[1]), np.float32)
        coef[columns] = solve_triangular(factor, cut, lower=True, trans="T", check_finite=False)
        return np.hsplit(coef, len(sizes))

    def solve(self, columns: Integers, penalty: float, workers: Workers) -> Solutions:
        def solved(fold: int) -> Floats:
            return self.solve_nested(fold, columns, [len(columns)], penalty)[0]

        return dict(zip(self.without, workers.map(solved, list(self.without)), strict=True))


def held_out_outputs(inputs: Floats, folds: Integers, solutions: Solutions) -> Floats:
    """Each row's outputs from the solution that never saw its fold."""
    outputs = np.empty((len(inputs), next(iter(solutions.values())).shape[1]), np.float32)
    edges = [*np.flatnonzero(np.diff(folds, prepend=NEVER_HELD_OUT - 1)).tolist(), len(folds)]
    for first, stop in pairwise(edges):
        outputs[first:stop] = inputs[first:stop] @ solutions.get(int(folds[first]), solutions[NEVER_HELD_OUT])
    return outputs
