"""Widens float16 values several times faster than NumPy does, for work that reads hours of sequences at once."""

import numpy as np
from numpy.typing import NDArray

from kinetrace.runtime.arrays import Floats, Vectors
from kinetrace.runtime.kernels import kernel


def as_float32(values: Vectors) -> Floats:
    """A copy with exactly the same values, if they are finite."""
    if values.dtype != np.float16:
        return np.array(values, np.float32)
    wide = np.empty(values.shape, np.float32)
    _widen(np.ascontiguousarray(values).view(np.int16).reshape(-1), wide.reshape(-1))
    return wide


@kernel
def _widen(halves: NDArray[np.int16], wide: Floats) -> None:
    """The bits move to their places in a float32, and a factor makes up for the exponents' different biases."""
    for at in range(len(halves)):
        bits = np.int32((np.int32(halves[at]) << 13) & ~0x70000000)
        wide[at] = bits.view(np.float32) * np.float32(2.0**112)
