"""Trained support vector machines, several at once on the same inputs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kinetrace.errors import ModelError
from kinetrace.runtime.arrays import Floats, Vectors

BLOCK_ROWS = 256


def _scores(svm: "LinearSVM | KernelSVM", vectors: Vectors) -> Floats:
    scores = np.empty((len(vectors), len(svm.intercept)), np.float32)
    for start in range(0, len(vectors), BLOCK_ROWS):
        inputs = vectors[start : start + BLOCK_ROWS].astype(np.float32, copy=False)
        inputs = svm.kernel(inputs) if isinstance(svm, KernelSVM) else inputs
        scores[start : start + BLOCK_ROWS] = inputs @ svm.coef.T + svm.intercept
    if not np.isfinite(scores).all():
        raise ModelError("The model gives scores that are not numbers. Train it again.")
    return scores


@dataclass(frozen=True)
class LinearSVM:
    """`coef` (machines, inputs) and `intercept` (machines,).

    `network_share` is the weight that the network's part of a fused vector was given, if there is one.
    """

    coef: Floats
    intercept: Floats
    network_share: float | None = None

    def __post_init__(self) -> None:
        if self.coef.ndim != 2 or self.coef.shape[:1] != self.intercept.shape:
            raise ValueError("the coefficients and intercepts do not fit together")

    @property
    def shape(self) -> tuple[int, int]:
        """The number of machines and of inputs."""
        return len(self.coef), self.coef.shape[1]

    def transform(self, vectors: Vectors) -> Floats:
        """The scores (vectors, machines)."""
        return _scores(self, vectors)

    def first(self, count: int) -> "LinearSVM":
        return LinearSVM(self.coef[:count].copy(), self.intercept[:count].copy())


@dataclass(frozen=True)
class KernelSVM:
    """`coef` (machines, support vectors) weighs exp(-gamma * squared distance) to each of the `support_vectors`."""

    coef: Floats
    intercept: Floats
    support_vectors: NDArray[np.float16]
    gamma: float

    def __post_init__(self) -> None:
        if self.support_vectors.ndim != 2 or self.coef.shape != (*self.intercept.shape, len(self.support_vectors)):
            raise ValueError("the coefficients, intercepts and support vectors do not fit together")

    @property
    def shape(self) -> tuple[int, int]:
        """The number of machines and of inputs."""
        return len(self.coef), self.support_vectors.shape[1]

    @cached_property
    def _wide_support(self) -> tuple[Floats, Floats]:
        support = np.asarray(self.support_vectors, np.float32)
        return support, np.einsum("ij,ij->i", support, support)

    def kernel(self, vectors: Floats) -> Floats:
        support, squares = self._wide_support
        distances = np.square(vectors).sum(axis=1)[:, None] + squares - 2 * (vectors @ support.T)
        return np.asarray(np.exp(-self.gamma * distances))

    def transform(self, vectors: Vectors) -> Floats:
        """The scores (vectors, machines)."""
        return _scores(self, vectors)

    def first(self, count: int) -> "KernelSVM":
        """The first machines, without the support vectors that only the others need."""
        needed = self.coef[:count].any(axis=0)
        coef = np.ascontiguousarray(self.coef[:count, needed])
        return KernelSVM(coef, self.intercept[:count].copy(), self.support_vectors[needed], self.gamma)


SVM = LinearSVM | KernelSVM
