"""Summed-area tables of oriented gradients and flow, and the histogram of any region from them.

The tables have one entry per cell of 4x4 frame pixels (2x2 flow pixels), with all bins side by side,
so a region costs four short vector reads whatever its size. Entries are fixed-point and wrap around:
differences are then exact however large the frame, where float32 would lose the small sums.
"""

import numpy as np
from numpy.typing import NDArray

from kinetrace.runtime.arrays import Bytes, Floats, Integers
from kinetrace.runtime.kernels import kernel, template

Table = NDArray[np.uint32]

CELL = 4
FLOW_CELL = CELL // 2
ORIENTATIONS = 8
# The first bin of each descriptor. HOF has a ninth, for still pixels.
HOG, HOF, STILL, MBHX, MBHY, BINS = 0, 8, 16, 17, 25, 33
FIXED_POINT = 256
LARGEST_REGION = 128  # cells a side; beyond it a sum of the strongest gradients could wrap around

STILL_SPEED = 0.2  # flow pixels a tick
STILL_VOTE = 0.5
LEVEL_STILL_SPEED = 0.4
DESCRIPTOR_BINS = np.array([HOG, HOF, MBHX, MBHY, BINS])

# The knees of `vote` for grey, flow and flow gradients, by voting rule.
KNEES = {"magnitude": np.zeros(3, np.float32), "unit": np.array([1, 0.01, 0.01], np.float32)}


@kernel
def vote(xs: Floats, ys: Floats, knee: float, votes: Floats) -> None:
    """Fill `votes` (8, cells) from the vectors (pixels of a cell, cells). Bin k points at k * 45 degrees.

    A vector is written as a sum of the two nearest bin directions, and its weight is shared in that
    proportion: within 0.01 of sharing by angle, with no arctangent and no scattered writes.
    The weight is the length or, given a `knee`, length / (length + knee): nearly one, except for noise.
    """
    zero, one, root2 = np.float32(0), np.float32(1), np.float32(np.sqrt(2))
    base, growth = (np.float32(knee), one) if knee else (one, zero)
    for plane in range(ORIENTATIONS):
        for cell in range(xs.shape[1]):
            votes[plane, cell] = 0
    for pixel in range(0, len(xs), 4):
        for cell in range(xs.shape[1]):
            east = south_east = south = south_west = west = north_west = north = north_east = zero
            for offset in range(4):
                x, y = xs[pixel + offset, cell], ys[pixel + offset, cell]
                length = np.sqrt(x * x + y * y)
                both_parts = max(abs(x), abs(y)) + (root2 - one) * min(abs(x), abs(y))
                weight = length / (both_parts * (base + growth * length) + np.float32(1e-20))
                x, y = x * weight, y * weight
                east += max(x - abs(y), zero)
                south_east += max(min(x, y), zero)
                south += max(y - abs(x), zero)
                south_west += max(min(-x, y), zero)
                west += max(-x - abs(y), zero)
                north_west += max(min(-x, -y), zero)
                north += max(-y - abs(x), zero)
                north_east += max(min(x, -y), zero)
            votes[0, cell] += east
            votes[1, cell] += south_east * root2
            votes[2, cell] += south
            votes[3, cell] += south_west * root2
            votes[4, cell] += west
            votes[5, cell] += north_west * root2
            votes[6, cell] += north
            votes[7, cell] += north_east * root2


@kernel
def _gradient_row(image: Bytes | Floats, row: int, gradient: Floats) -> None:
    """[-1, 0, 1] differences; with a mirrored border they are zero across the edge."""
    height, width = image.shape
    above, below = (row - 1, row + 1) if 0 < row < height - 1 else (row, row)
    for column in range(width):
        gradient[1, column] = np.float32(image[below, column]) - np.float32(image[above, column])
    gradient[0, 0] = gradient[0, width - 1] = 0
    for column in range(width - 2):
        right = np.float32(image[row, np.uintp(column + 2)])
        gradient[0, np.uintp(column + 1)] = right - np.float32(image[row, column])


@template
def _cell_gradients(image: Bytes | Floats, side: int, cell_row: int, line: Floats, vectors: Floats) -> None:
    """Fill `vectors` (2, pixels of a cell, cells) for a row of cells of `side` pixels."""
    for row in range(side):
        _gradient_row(image, side * cell_row + row, line)
        for axis in range(2):
            for cell in range(vectors.shape[2]):
                for column in range(side):
                    vectors[axis, side * row + column, cell] = line[axis, np.uintp(side * cell + column)]


@kernel
def _moving_vectors(
    velocity: Floats, cell_row: int, still_speed: float, still_vote: float, vectors: Floats, cells: Floats
) -> None:
    """The velocities of a row of cells, except that the slow ones vote for the still bin instead."""
    zero = np.float32(0)
    for cell in range(vectors.shape[2]):
        still_votes = zero
        for row in range(FLOW_CELL):
            for column in range(FLOW_CELL):
                at = np.uintp(FLOW_CELL * cell + column)
                x = velocity[0, FLOW_CELL * cell_row + row, at]
                y = velocity[1, FLOW_CELL * cell_row + row, at]
                still = x * x + y * y <= np.float32(still_speed * still_speed)
                vectors[0, FLOW_CELL * row + column, cell] = zero if still else x
                vectors[1, FLOW_CELL * row + column, cell] = zero if still else y
                still_votes += np.float32(still_vote) if still else zero
        cells[STILL, cell] = still_votes


@kernel
def _motion_votes(
    velocity: Floats,
    cell_row: int,
    still_speed: float,
    still_vote: float,
    knees: Floats,
    line: Floats,
    vectors: Floats,
    cells: Floats,
) -> None:
    """HOF, MBHx and MBHy of a row of cells."""
    _moving_vectors(velocity, cell_row, still_speed, still_vote, vectors, cells)
    vote(vectors[0], vectors[1], knees[1], cells[HOF:STILL])
    for axis in range(2):
        _cell_gradients(velocity[axis], FLOW_CELL, cell_row, line, vectors)
        vote(vectors[0], vectors[1], knees[2], cells[MBHX + axis * ORIENTATIONS :])


@kernel
def _accumulate_row(cells: Floats, cell_row: int, table: Table, unit: float) -> None:
    """table[r + 1, c + 1] = table[r, c + 1] + the sum of this row's cells up to c."""
    columns = cells.shape[1]
    above, below = table[cell_row].ravel(), table[cell_row + 1].ravel()
    fixed = cells.view(np.uint32)
    for plane in range(BINS):
        for column in range(columns):
            fixed[plane, column] = np.int32(cells[plane, column] * np.float32(unit) + np.float32(0.5))
    # Columns go in blocks, so that the scattered writes stay in the fastest cache on a wide table.
    for first in range(0, columns, 80):
        count = min(80, columns - first)
        for plane in range(BINS):
            running = np.uint32(below[np.uintp(first * BINS + plane)] - above[np.uintp(first * BINS + plane)])
            for column in range(count):
                running = np.uint32(running + fixed[plane, np.uintp(first + column)])
                below[np.uintp((first + column + 1) * BINS + plane)] = running
        for at in range(count * BINS):
            below[np.uintp((first + 1) * BINS + at)] += above[np.uintp((first + 1) * BINS + at)]


@kernel
def integral_histograms(
    frame: Bytes, velocity: Floats, table: Table, first_row: int, stop_row: int, knees: Floats
) -> None:
    """Fill `table` (cell rows + 1, cell columns + 1, BINS) for regions within the given rows of cells.

    Its first column must be zero. `knees` are those of `vote`, for grey, flow and flow gradients.
    """
    columns = table.shape[1] - 1
    grey_line = np.empty((2, CELL * columns), np.float32)
    flow_line = np.empty((2, FLOW_CELL * columns), np.float32)
    grey, flow = np.empty((2, CELL**2, columns), np.float32), np.empty((2, FLOW_CELL**2, columns), np.float32)
    cells = np.empty((BINS, columns), np.float32)
    for cell_row in range(first_row, stop_row):
        _cell_gradients(frame, CELL, cell_row, grey_line, grey)
        vote(grey[0], grey[1], knees[0], cells[HOG:HOF])
        _motion_votes(velocity, cell_row, STILL_SPEED, STILL_VOTE, knees, flow_line, flow, cells)
        _accumulate_row(cells, cell_row, table, float(FIXED_POINT))


@kernel
def _patch_start(centre: float, extent: int, available: int) -> int:
    """A patch that sticks out of the frame is slid back in."""
    return min(max(int(centre / CELL - extent / 2 + 0.5), 0), available - extent)


@kernel
def rows_needed(centres: Floats, sides: Integers, regions: int, rows: int) -> tuple[int, int]:
    """The first and the stop row of cells that `read_patches` will touch."""
    first, stop = rows, 0
    for patch in range(len(sides)):
        if sides[patch]:
            top = _patch_start(centres[patch, 1], regions * sides[patch], rows)
            first, stop = min(first, top), max(stop, top + regions * sides[patch])
    return first, stop


@kernel
def read_patches(table: Table, centres: Floats, sides: Integers, histograms: Floats) -> None:
    """Fill `histograms` (patches, regions down, regions across, BINS) with the mean votes of a cell.

    `centres` are (x, y) in frame pixels and `sides` each patch's region side in cells; a side of zero skips it.
    """
    patches, regions, _, _ = histograms.shape
    rows, columns = table.shape[0] - 1, table.shape[1] - 1
    for patch in range(patches):
        side = sides[patch]
        if side == 0:
            continue
        left = _patch_start(centres[patch, 0], regions * side, columns)
        top = _patch_start(centres[patch, 1], regions * side, rows)
        per_cell = np.float32(1 / (FIXED_POINT * side * side))
        _read_regions(table, left, top, side, per_cell, histograms, patch)


@template
def _read_regions(
    table: Table, left: int, top: int, side: int, scale: np.float32, histograms: Floats, patch: int
) -> None:
    for region_row in range(histograms.shape[1]):
        y0, y1 = np.uintp(top + region_row * side), np.uintp(top + (region_row + 1) * side)
        for region_column in range(histograms.shape[2]):
            x0, x1 = np.uintp(left + region_column * side), np.uintp(left + (region_column + 1) * side)
            for plane in range(table.shape[2]):
                total = table[y1, x1, plane] - table[y0, x1, plane] - table[y1, x0, plane] + table[y0, x0, plane]
                histograms[patch, region_row, region_column, plane] = np.float32(np.uint32(total)) * scale


@template
def _root(votes: Floats, floor: float, inverses: Floats) -> None:
    """Add `floor` to one patch's (regions * BINS) votes, divide each descriptor by its sum, and take roots."""
    regions = len(votes) // BINS
    for descriptor in range(len(DESCRIPTOR_BINS) - 1):
        first, stop = DESCRIPTOR_BINS[descriptor], DESCRIPTOR_BINS[descriptor + 1]
        total = np.float32(floor * regions * (stop - first))
        for region in range(regions):
            for plane in range(ORIENTATIONS):
                total += votes[np.uintp(region * BINS + first + plane)]
            total += votes[np.uintp(region * BINS + STILL)] if first == HOF else np.float32(0)
        for plane in range(first, stop):
            inverses[plane] = np.float32(1) / total
    for region in range(regions):
        for plane in range(BINS):
            votes[np.uintp(region * BINS + plane)] = (
                votes[np.uintp(region * BINS + plane)] + np.float32(floor)
            ) * inverses[plane]
    for at in range(len(votes)):
        votes[at] = np.sqrt(votes[at])


@kernel
def root_histograms(sums: Floats, sides: Integers, floor: float) -> None:
    """Normalise each time cell of the patches whose side is not zero. `sums` is (patches, time cells, values)."""
    inverses = np.empty(BINS, np.float32)
    for patch in range(len(sides)):
        for time_cell in range(sums.shape[1] if sides[patch] else 0):
            _root(sums[patch, time_cell], floor, inverses)


@kernel
def level_histograms(grey: Bytes, flow: Floats, table: Table, unit: float, knees: Floats) -> None:
    """The table of a pyramid level, whose picture and flow are of one size: cells of 2x2 pixels, `unit`s to a vote."""
    columns = table.shape[1] - 1
    line, vectors = np.empty((2, grey.shape[1]), np.float32), np.empty((2, FLOW_CELL**2, columns), np.float32)
    cells = np.empty((BINS, columns), np.float32)
    for cell_row in range(table.shape[0] - 1):
        _cell_gradients(grey, FLOW_CELL, cell_row, line, vectors)
        vote(vectors[0], vectors[1], knees[0], cells[HOG:HOF])
        _motion_votes(flow, cell_row, LEVEL_STILL_SPEED, 1.0, knees, line, vectors, cells)
        _accumulate_row(cells, cell_row, table, unit)


@kernel
def add_rooted_patches(
    table: Table,
    unit: float,
    centres: Floats,
    alive: Integers,
    patch: int,
    regions: int,
    floor: float,
    weight: float,
    sums: Floats,
) -> None:
    """Add `weight` times the normalised histograms of patches of a level's table to `sums` (patches, values)."""
    histograms, inverses = np.empty((1, regions, regions, BINS), np.float32), np.empty(BINS, np.float32)
    votes = histograms.reshape(-1)
    side = max(1, patch // regions // FLOW_CELL)
    for track in range(len(alive)):
        if alive[track]:
            left = min(
                max(int((centres[track, 0] - patch // 2) / FLOW_CELL + 0.5), 0), table.shape[1] - 1 - regions * side
            )
            top = min(
                max(int((centres[track, 1] - patch // 2) / FLOW_CELL + 0.5), 0), table.shape[0] - 1 - regions * side
            )
            _read_regions(table, left, top, side, np.float32(1 / unit), histograms, 0)
            _root(votes, floor, inverses)
            for at in range(len(votes)):
                sums[track, at] += np.float32(weight) * votes[at]


def mirrored_bins(across: bool) -> Integers:
    """The bin that each orientation takes its votes from when x (`across`) or y changes sign."""
    return ((ORIENTATIONS // 2 if across else 0) - np.arange(ORIENTATIONS)) % ORIENTATIONS
