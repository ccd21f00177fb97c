"""A one-against-the-rest SVM with calibrated probabilities."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from kinetrace.heads.blend import MAX_TRIAL_ROWS, Blend, soft_error
from kinetrace.heads.calibration import Softmax, fit_softmax
from kinetrace.heads.folds import NEVER_HELD_OUT, learnable_when_held_out
from kinetrace.heads.machines import SVM, LinearSVM
from kinetrace.heads.solver import solve, solve_rbf
from kinetrace.runtime.arrays import Doubles, Floats, Integers, Vectors
from kinetrace.runtime.workers import Workers

COST = 20.0  # for vectors of length 1

Kernel = Literal["linear", "rbf"]


def solve_with_folds(
    vectors: Vectors, signs: Floats, costs: Floats, folds: Integers, workers: Workers, kernel: Kernel | Blend = "linear"
) -> tuple[SVM, Floats]:
    """The machines of all the vectors, and each vector's scores from machines that never saw its fold."""
    if isinstance(kernel, Blend):
        return _solve_blended(vectors, signs, costs, folds, workers, kernel)
    machines, names = len(signs), np.unique(folds[folds != NEVER_HELD_OUT])
    signs, costs = np.tile(signs, (len(names) + 1, 1)), np.vstack([costs, *(costs * (folds != name) for name in names)])
    solved: SVM
    if kernel == "rbf":
        solved, scores = solve_rbf(vectors, signs, costs, workers)
    else:
        solved = solve(vectors, signs, costs, workers)
        scores = solved.transform(vectors)
    own = np.searchsorted(names, folds, "right")
    return solved.first(machines), scores.reshape(len(vectors), -1, machines)[np.arange(len(vectors)), own]


def _solve_blended(
    vectors: Vectors, signs: Floats, costs: Floats, folds: Integers, workers: Workers, blend: Blend
) -> tuple[SVM, Floats]:
    """The weights of the parts go into those of the machines. `vectors` are scaled in place."""
    rows = np.unique(np.linspace(0, len(vectors) - 1, MAX_TRIAL_ROWS).astype(int))
    trial = (signs.take(rows, axis=1), costs.take(rows, axis=1), folds[rows], replace(workers, progress=None))
    share = blend.best_share(
        vectors[rows], lambda mixed: soft_error(solve_with_folds(mixed, *trial)[1], trial[0].T > 0)
    )
    vectors *= (scales := blend.scales(share, vectors.shape[1]))
    machines, held_out = solve_with_folds(vectors, signs, costs, folds, workers)
    return LinearSVM(machines.coef * scales, machines.intercept, share), held_out


def one_against_rest(
    vectors: Vectors, labels: Integers, folds: Integers, workers: Workers, cost: float, kernel: Kernel | Blend
) -> tuple[SVM, Floats]:
    """`labels` count from zero with none missing. Every class weighs the same."""
    sizes = np.bincount(labels)
    signs = np.where(labels == np.arange(len(sizes))[:, None], np.float32(1), np.float32(-1))
    costs = np.tile(cost * sizes.mean() / sizes[labels], (len(sizes), 1)).astype(np.float32)
    return solve_with_folds(vectors, signs, costs, folds, workers, kernel)


@dataclass(frozen=True)
class SoftmaxSVM:
    """One SVM for each class, and the softmax that turns their scores into probabilities."""

    svm: SVM
    calibration: Softmax

    def __post_init__(self) -> None:
        if self.calibration.offsets.shape != self.svm.intercept.shape:
            raise ValueError("the machines and their calibration do not fit together")

    @classmethod
    def fit(
        cls,
        vectors: Vectors,
        labels: Integers,
        folds: Integers,
        workers: Workers,
        cost: float = COST,
        kernel: Kernel | Blend = "linear",
    ) -> Self:
        """`folds` are held out in turn for the calibration."""
        svm, held_out = one_against_rest(vectors, labels, folds, workers, cost, kernel)
        fair = learnable_when_held_out(labels, folds)
        return cls(svm, fit_softmax(held_out[fair], labels[fair], np.bincount(labels)))

    def predict_proba(self, vectors: Vectors) -> Doubles:
        """(vectors, classes)"""
        return self.calibration(self.svm.transform(vectors))
