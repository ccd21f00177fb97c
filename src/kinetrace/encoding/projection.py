"""Principal components of one channel, with its context columns appended."""

from dataclasses import dataclass

import numpy as np

from kinetrace.errors import ModelError
from kinetrace.runtime.arrays import Bytes, Doubles, Floats
from kinetrace.runtime.channels import SIGNED_ZERO, Channel
from kinetrace.runtime.kernels import kernel

MAX_COMPONENTS = 64


@dataclass(frozen=True)
class Projection:
    """`columns @ axes + offset`, for the columns `start:stop` and the last `context` ones.

    Where the channel can be mirrored, mirroring multiplies each output by its `parity`, which is 1 or -1.
    """

    start: int
    stop: int
    context: int
    axes: Floats
    offset: Floats
    parity: Floats | None

    def __post_init__(self) -> None:
        outputs = {
            self.axes.shape[1:],
            self.offset.shape,
            (self.offset if self.parity is None else self.parity).shape,
        }
        if (
            len(outputs) > 1
            or min(self.start, self.context) < 0
            or len(self.axes) != self.stop - self.start + self.context
        ):
            raise ValueError("the projection's arrays do not fit together")

    def __call__(self, rows: Bytes | Floats) -> Floats:
        if max(self.stop, self.context) > rows.shape[1]:
            raise ModelError("The model's vocabulary does not fit its features. Train it again.")
        points: Floats = _columns(rows, self.start, self.stop, self.context) @ self.axes
        points += self.offset
        return points


@kernel
def _columns(rows: Bytes | Floats, start: int, stop: int, context: int) -> Floats:
    columns = np.empty((len(rows), stop - start + context), np.float32)
    for row in range(len(rows)):
        for column in range(stop - start):
            columns[row, column] = rows[row, np.uintp(start + column)]
        for column in range(context):
            columns[row, np.uintp(stop - start + column)] = rows[row, np.uintp(rows.shape[1] - context + column)]
    return columns


def fit_projection(rows: Bytes | Floats, channel: Channel) -> Projection:
    """Keep half of the dimensions, half whitened, with a mean variance of one."""
    columns = _columns(rows, channel.start, channel.stop, channel.context)
    width, total = channel.stop - channel.start, columns.shape[1]
    flip = np.eye(total)
    if channel.mirror is not None:
        flip = flip[channel.mirror.sources] * channel.mirror.signs[:, None]
    mean = columns.mean(axis=0, dtype=np.float64) - SIGNED_ZERO
    mean = (mean + flip @ mean) / 2 + SIGNED_ZERO
    columns -= mean.astype(np.float32)
    covariance = (columns.T @ columns).astype(np.float64) / len(columns)
    covariance += np.eye(total) * (1e-4 * np.trace(covariance) / total + 1e-12)

    variances, axes, parity = _even_and_odd_axes(covariance[:width, :width], flip[:width, :width])
    kept = np.argsort(-variances, kind="stable")[: min(max(width // 2, min(width, 4)), MAX_COMPONENTS)]
    deviations = np.sqrt(variances[kept])
    matrix = np.zeros((total, len(kept) + channel.context))
    matrix[:width, : len(kept)] = axes[:, kept] / np.sqrt(deviations * deviations.mean())
    matrix[width:, len(kept) :] = np.diag(np.diag(covariance)[width:] ** -0.5)
    signs = None if channel.mirror is None else np.r_[parity[kept], np.diag(flip)[width:]].astype(np.float32)
    offset = (-mean @ matrix).astype(np.float32)
    return Projection(channel.start, channel.stop, channel.context, matrix.astype(np.float32), offset, signs)


def _even_and_odd_axes(covariance: Doubles, flip: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """The principal axes of the data together with its mirror image. A flip keeps each one or negates it."""
    parity, basis = np.linalg.eigh(flip)
    parity = np.sign(parity)
    variances, axes = np.empty(len(flip)), np.empty_like(flip)
    for sign in np.unique(parity):
        part = basis[:, parity == sign]
        variances[parity == sign], turned = np.linalg.eigh(part.T @ covariance @ part)
        axes[:, parity == sign] = part @ turned
    return variances, axes, parity


def projected_sample(
    rows: Bytes | Floats, channel: Channel, words: int, points_per_word: int
) -> tuple[Projection, Floats, int]:
    """A channel's projection, the sample under it, and as many of the `words` as the sample can bear."""
    if len(rows) < 2:  # Nothing moved in any clip. Any vocabulary will do.
        rows = np.eye(2, rows.shape[1], dtype=np.uint8)
    projection, words = fit_projection(rows, channel), min(words, max(2, len(rows) // points_per_word))
    return projection, projection(rows), words + words % 2 * (projection.parity is not None)
