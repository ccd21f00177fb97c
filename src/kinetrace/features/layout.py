"""Gradients and flow on a fixed grid over the picture. Unlike local descriptors, they say where things are."""

import numpy as np

from kinetrace.features.histograms import FIXED_POINT, HOF, HOG, MBHX, ORIENTATIONS, Table
from kinetrace.runtime.arrays import Bytes, Floats
from kinetrace.runtime.kernels import kernel

ROWS, COLUMNS = 6, 8
# Each histogram's first bin in the tables, its number of bins, and the votes that a picture of nothing would have.
_HISTOGRAMS = np.array([(HOG, ORIENTATIONS, 1), (HOF, ORIENTATIONS, 5), (MBHX, 2 * ORIENTATIONS, 1)])
_EDGES = ROWS * COLUMNS * np.cumsum([0, *_HISTOGRAMS[:, 1]])
WIDTH = int(_EDGES[-1])
# The columns of a layout that hold HOG, HOF and MBH.
POSTURE, FLOW, BOUNDARIES = (slice(int(_EDGES[at]), int(_EDGES[at + 1])) for at in range(3))
NO_ROWS = np.empty((0, 2 * WIDTH), np.uint8)


def layout_row(table: Table) -> Bytes:
    """One row: the bytes of `WIDTH` float16 values. Each histogram is divided by its sum and square-rooted."""
    return _rooted_grid(table, _HISTOGRAMS).astype(np.float16).view(np.uint8)[None]


@kernel
def _rooted_grid(table: Table, histograms: np.ndarray) -> Floats:
    height, width, at = table.shape[0] - 1, table.shape[1] - 1, 0
    values = np.empty(WIDTH, np.float32)
    for histogram in range(len(histograms)):
        first_bin, start, total = histograms[histogram, 0], at, float(histograms[histogram, 2])
        for cell in range(ROWS * COLUMNS):
            top, bottom = cell // COLUMNS * height // ROWS, (cell // COLUMNS + 1) * height // ROWS
            left, right = cell % COLUMNS * width // COLUMNS, (cell % COLUMNS + 1) * width // COLUMNS
            scale = 1 / (FIXED_POINT * max(1, (bottom - top) * (right - left)))
            for plane in range(first_bin, first_bin + histograms[histogram, 1]):
                votes = table[bottom, right, plane] - table[top, right, plane] - table[bottom, left, plane]
                values[at] = np.uint32(votes + table[top, left, plane]) * scale
                total += values[at]
                at += 1
        for place in range(start, at):
            values[place] = np.sqrt(values[place] / total)
    return values
