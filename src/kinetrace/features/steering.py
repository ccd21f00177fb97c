"""Turns each descriptor to a heading of its own, so that it is the same however the subject or the camera is turned.

A trajectory is turned until its main movement points down, and a patch of the scene until its main edges stand upright,
as SIFT does (Lowe 2004, "Distinctive Image Features from Scale-Invariant Keypoints"). Nothing is measured again: cells
and bins are samples of smooth functions, and those are turned.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from kinetrace.features import scene
from kinetrace.features.histograms import ORIENTATIONS
from kinetrace.features.track_settings import SHAPE_VALUES, TrackSettings
from kinetrace.runtime.arrays import Bytes, Doubles, Floats, Integers
from kinetrace.runtime.channels import SIGNED_ZERO
from kinetrace.runtime.kernels import kernel

HEADINGS = 32
_ANGLES = 2 * np.pi * np.arange(HEADINGS) / HEADINGS


def _turning_bins(count: int, angle: float) -> Doubles:
    """(count, count): turns samples around a circle, keeping the harmonics that can be turned by any angle."""
    apart = 2 * np.pi * (np.arange(count)[:, None] - np.arange(count)) / count - angle
    return np.asarray((1 + 2 * sum(np.cos(harmonic * apart) for harmonic in range(1, count // 2))) / count)


def _turning_cells(side: int, angle: float) -> Doubles:
    """(side², side²): turns a square of cells, by way of the polynomial of low degree that fits them best."""
    y, x = (np.mgrid[:side, :side].reshape(2, -1) - (side - 1) / 2) / side
    degree, places = min(side - 1, 2), x + 1j * y

    def terms(points: Doubles) -> Doubles:
        return np.array([points.real**a * points.imag**b for a in range(degree + 1) for b in range(degree + 1 - a)]).T

    return np.asarray(terms(places * np.exp(-1j * angle)) @ np.linalg.pinv(terms(places)))


def _turning_boundaries(cells: Doubles, bins: Doubles, angle: float) -> Doubles:
    """For MBHx and then MBHy. They are two of four directions of flow; the opposite ones have opposite gradients."""
    opposite, parts = np.roll(np.eye(ORIENTATIONS), ORIENTATIONS // 2, axis=0), _turning_bins(4, angle)
    return np.block(
        [
            [
                np.kron(cells, bins @ (parts[to, of] * np.eye(ORIENTATIONS) + parts[to, of + 2] * opposite))
                for of in (0, 1)
            ]
            for to in (0, 1)
        ]
    )


@cache
def _matrices(side: int) -> dict[str, Floats]:
    """By descriptor, (HEADINGS, inputs, outputs) for the cells of one stretch of time."""

    def with_still(bins: Doubles) -> Doubles:
        return np.asarray(np.pad(bins, (0, 1)) + np.diag([0] * ORIENTATIONS + [1]))

    makers: dict[str, Callable[[Doubles, Doubles, float], Doubles]] = {
        "hog": lambda cells, bins, _: np.asarray(np.kron(cells, bins), float),
        "hof": lambda cells, bins, _: np.asarray(np.kron(cells, with_still(bins)), float),
        "mbh": _turning_boundaries,
    }
    turnings = [(_turning_cells(side, angle), _turning_bins(ORIENTATIONS, angle), angle) for angle in _ANGLES]
    return {
        name: np.array([make(*each).T for each in turnings], np.float32, order="C") for name, make in makers.items()
    }


@kernel
def _turn(rows: Bytes, columns: Integers, matrices: Floats, headings: Integers, turned: Bytes) -> None:
    """Each row of `columns` lists some columns that are turned together."""
    sums = np.empty(columns.shape[1], np.float32)
    for row in range(len(rows)):
        matrix = matrices[headings[row]]
        for block in range(len(columns)):
            sums[:] = 0.5
            for source in range(len(sums)):
                value = np.float32(rows[row, columns[block, source]])
                for target in range(len(sums)):
                    sums[target] += value * matrix[source, target]
            for target in range(len(sums)):
                turned[row, columns[block, target]] = np.int32(min(max(sums[target], np.float32(0)), np.float32(255)))


def _nearest_heading(angles: Doubles) -> Integers:
    return np.asarray(np.rint(angles * HEADINGS / (2 * np.pi)) % HEADINGS, np.int64)


def _signed_bytes(vectors: Doubles, scale: float) -> Bytes:
    parts = np.stack([vectors.real, vectors.imag], axis=-1).reshape(len(vectors), -1)
    return np.asarray(np.rint(SIGNED_ZERO + scale * parts).clip(1, 255), np.uint8)


def steered_tracks(rows: Bytes, settings: TrackSettings) -> Bytes:
    if not len(rows):
        return rows
    shape, hog, hof, across, down = settings.all_channels[:5]
    moves = SHAPE_VALUES[rows[:, : shape.stop]].view(np.complex64)
    # The axis along which it moves most, in the direction in which it goes first. It may well come back.
    axes = np.exp(0.5j * np.angle(np.square(moves).sum(axis=1)))
    early = moves @ np.linspace(1, 0, moves.shape[1])
    headings = _nearest_heading(np.pi / 2 - np.angle(np.where((early * axes.conj()).real < 0, -axes, axes)))
    turned, turn = rows.copy(), np.exp(1j * _ANGLES[headings])[:, None]
    parts = (moves * turn).astype(np.complex128).view(float)
    turned[:, : shape.stop] = _signed_bytes(np.copysign(np.sqrt(np.abs(parts)), parts).view(complex), 127)
    turned[:, -4:-2] = _signed_bytes((rows[:, -4:-2] - np.float64(SIGNED_ZERO)).view(complex) * turn, 1)
    for name, channels in {"hog": [hog], "hof": [hof], "mbh": [across, down]}.items():
        columns = np.hstack([np.arange(each.start, each.stop).reshape(settings.time_cells, -1) for each in channels])
        _turn(rows, columns, _matrices(settings.space_cells)[name], headings, turned)
    return turned


def steered_scene(rows: Bytes) -> Bytes:
    votes = (
        np.square(rows[:, : scene.WIDTH], dtype=float).reshape(len(rows), scene.REGIONS**2, ORIENTATIONS).sum(axis=1)
    )
    directions = np.exp(2j * np.pi * np.arange(ORIENTATIONS) / ORIENTATIONS)
    axes = np.exp(0.5j * np.angle(votes @ directions**2))
    headings = _nearest_heading(
        np.pi / 2 - np.angle(np.where((votes @ directions * axes.conj()).real < 0, -axes, axes))
    )
    turned = rows.copy()
    _turn(rows, np.arange(scene.WIDTH)[None], _matrices(scene.REGIONS)["hog"], headings, turned)
    return turned
