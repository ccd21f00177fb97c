"""Principal components of long vectors, which shorten them to a few hundred values."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kinetrace.runtime.arrays import Floats

LEVELS = 127
# Components with less than this share of the first one's variance are rounding noise.
MIN_VARIANCE_SHARE = 1e-5


@dataclass(frozen=True)
class PCA:
    """`(vectors @ components.T) * scales + intercept`.

    `components`: int8 (outputs, inputs); at 8 bits a model file is a quarter of the size, and its results are as good.
    """

    components: NDArray[np.int8]
    scales: Floats
    intercept: Floats

    def __post_init__(self) -> None:
        if self.components.ndim != 2 or not self.components.shape[:1] == self.scales.shape == self.intercept.shape:
            raise ValueError("the components and their scales do not fit together")

    def __getstate__(self) -> dict[str, object]:
        return {"components": self.components, "scales": self.scales, "intercept": self.intercept}

    @classmethod
    def fit(cls, vectors: Floats, n_components: int, weight: float = 1.0) -> Self:
        """At most `n_components` of `vectors` (samples, inputs), which are centred in place.

        `weight` scales the outputs.
        """
        mean = vectors.mean(axis=0)
        vectors -= mean
        wide = vectors.shape[1] > len(vectors)
        variances, axes = np.linalg.eigh(vectors @ vectors.T if wide else vectors.T @ vectors)
        count = int(np.clip(np.count_nonzero(variances > MIN_VARIANCE_SHARE * variances[-1]), 1, n_components))
        axes = np.ascontiguousarray(axes.T[::-1][:count])
        axes = axes @ vectors if wide else axes
        axes /= np.linalg.norm(axes, axis=1, keepdims=True) + 1e-12
        steps = np.abs(axes).max(axis=1) / LEVELS + 1e-12
        components, scales = np.rint(axes / steps[:, None]).astype(np.int8), (weight * steps).astype(np.float32)
        return cls(components, scales, -(components @ mean) * scales)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of outputs and of inputs."""
        return len(self.components), self.components.shape[1]

    @cached_property
    def coef(self) -> Floats:
        """(outputs, inputs)"""
        return np.asarray(self.components * self.scales[:, None], np.float32)

    def transform(self, vectors: Floats) -> NDArray[np.float16]:
        """(vectors, outputs)"""
        return np.asarray((self.coef @ vectors.T).T + self.intercept, np.float16)
