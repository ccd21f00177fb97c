"""Short names for the array types that the stages exchange, and the arithmetic that they share."""

import math

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]

# One encoded clip or window a row. Large sets are kept in float16 and widened a block at a time.
Vectors = NDArray[np.float16] | Floats

LINE_FLOATS = 16


def log_softmax(scores: Doubles) -> Doubles:
    """Each row as log probabilities."""
    scores = scores - scores.max(axis=-1, keepdims=True)
    return np.asarray(scores - np.log(np.exp(scores).sum(axis=-1, keepdims=True)))


def sigmoid(logits: Floats | Doubles) -> Doubles:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), float)


def is_peak(values: Floats | Doubles) -> Mask:
    """Along the first axis, where a value is above the one before and not below the one after. Ends count."""
    rises = np.diff(values, axis=0, prepend=-np.inf, append=-np.inf) > 0
    return np.asarray(rises[:-1] & ~rises[1:])


def aligned(*shape: int) -> Floats:
    """Zeros that start on a cache line. NumPy's own do not, and every wide vector load then reads two lines."""
    room = np.zeros(math.prod(shape) + LINE_FLOATS, np.float32)
    return room[-room.ctypes.data // 4 % LINE_FLOATS :][: math.prod(shape)].reshape(shape)
