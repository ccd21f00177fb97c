"""Camera motion: an affine model, fitted robustly to the flow and subtracted from it."""

import numpy as np

from kinetrace.features.flow import TEXTURE
from kinetrace.runtime.arrays import Floats
from kinetrace.runtime.kernels import kernel

SAMPLES_PER_SIDE = 24
BLOCK_SIDE = 3
MIN_TEXTURE = 0.15
TOLERANCE = np.float32(0.2)  # flow pixels
GUESSES = 16
REFINEMENTS = 4

# On a plain background the subject is all that can be tracked, and would pass for the camera.
MIN_COVERED_SHARE = 0.35


@kernel
def _textured_samples(flow: Floats) -> Floats:
    """Rows x, y (from -1 to 1), dx, dy and block number, of the grid points whose flow can be trusted."""
    _, height, width = flow.shape
    samples = np.empty((5, SAMPLES_PER_SIDE**2), np.float32)
    count = 0
    for grid_row in range(SAMPLES_PER_SIDE):
        row = (2 * grid_row + 1) * height // (2 * SAMPLES_PER_SIDE)
        for grid_column in range(SAMPLES_PER_SIDE):
            column = (2 * grid_column + 1) * width // (2 * SAMPLES_PER_SIDE)
            samples[0, count], samples[1, count] = 2 * column / width - 1, 2 * row / height - 1
            samples[2, count], samples[3, count] = flow[0, row, column], flow[1, row, column]
            samples[4, count] = grid_row // BLOCK_SIDE * SAMPLES_PER_SIDE + grid_column // BLOCK_SIDE
            count += flow[TEXTURE, row, column] > MIN_TEXTURE
    return samples[:, :count].copy()


@kernel
def _agreement(samples: Floats, model: Floats, weights: Floats) -> float:
    """Weigh each sample from 1 (the model explains it) to 0, by Geman-McClure. Returns their sum."""
    total = np.float32(0)
    for at in range(samples.shape[1]):
        x, y = samples[0, at], samples[1, at]
        miss_x = samples[2, at] - (model[0, 0] + model[0, 1] * x + model[0, 2] * y)
        miss_y = samples[3, at] - (model[1, 0] + model[1, 1] * x + model[1, 2] * y)
        closeness = TOLERANCE**2 / (TOLERANCE**2 + miss_x * miss_x + miss_y * miss_y)
        weights[at] = closeness * closeness
        total += weights[at]
    return float(total)


@kernel
def _refit(samples: Floats, weights: Floats, model: Floats) -> None:
    """Weighted least squares, with a little ridge on the slopes in case the samples lie on a line."""
    total = x = y = xx = xy = yy = np.float32(1e-6)
    for at in range(samples.shape[1]):
        weight, sample_x, sample_y = weights[at], samples[0, at], samples[1, at]
        total += weight
        x += weight * sample_x
        y += weight * sample_y
        xx += weight * sample_x * sample_x
        xy += weight * sample_x * sample_y
        yy += weight * sample_y * sample_y
    x, y = x / total, y / total
    ridge = np.float32(1e-3)
    xx, xy, yy = xx / total - x * x + ridge, xy / total - x * y, yy / total - y * y + ridge
    for axis in range(2):
        mean = along_x = along_y = np.float32(0)
        for at in range(samples.shape[1]):
            motion = weights[at] * samples[2 + axis, at]
            mean += motion
            along_x += motion * (samples[0, at] - x)
            along_y += motion * (samples[1, at] - y)
        determinant = (xx * yy - xy * xy) * total
        model[axis, 1] = (yy * along_x - xy * along_y) / determinant
        model[axis, 2] = (xx * along_y - xy * along_x) / determinant
        model[axis, 0] = mean / total - model[axis, 1] * x - model[axis, 2] * y


@kernel
def fit_camera(flow: Floats) -> Floats:
    """The background's motion as (dx, dy) = model @ (1, x, y), with x and y from -1 to 1 across the frame.

    It is zero unless the points that agree with it are spread over much of the frame.
    """
    samples = _textured_samples(flow)
    count = samples.shape[1]
    weights = np.empty(count, np.float32)
    model, guess = np.zeros((2, 3), np.float32), np.zeros((2, 3), np.float32)
    best = _agreement(samples, model, weights)
    for attempt in range(min(GUESSES, count)):
        at = (2 * attempt + 1) * count // (2 * GUESSES)
        guess[0, 0], guess[1, 0] = samples[2, at], samples[3, at]
        support = _agreement(samples, guess, weights)
        if support > best:
            best, model[0, 0], model[1, 0] = support, guess[0, 0], guess[1, 0]
    for _ in range(REFINEMENTS):
        _agreement(samples, model, weights)
        _refit(samples, weights, model)

    covered = np.zeros(SAMPLES_PER_SIDE**2, np.float32)
    blocks = 0
    for at in range(count):
        if weights[at] > 0.1 and covered[int(samples[4, at])] == 0:
            covered[int(samples[4, at])] = 1
            blocks += 1
    if blocks < MIN_COVERED_SHARE * (SAMPLES_PER_SIDE // BLOCK_SIDE) ** 2:
        return np.zeros((2, 3), np.float32)
    return model


@kernel
def subject_velocity(flow: Floats, camera: Floats, elapsed: float, velocity: Floats) -> None:
    """Fill `velocity` with the flow less the camera's part, divided by the time that it took."""
    _, height, width = flow.shape
    inverse = np.float32(1 / elapsed)
    for axis in range(2):
        slope = np.float32(2 * camera[axis, 1] / width)
        for row in range(height):
            at_left = np.float32(camera[axis, 0] - camera[axis, 1] + camera[axis, 2] * (2 * row / height - 1))
            for column in range(width):
                background = at_left + slope * np.float32(np.int32(column))
                velocity[axis, row, column] = (flow[axis, row, column] - background) * inverse
