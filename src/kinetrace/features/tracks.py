"""Kernels that start, follow and describe trajectories.

The tracks that start on one tick form a cohort, which owns the slot `tick % length` until it ends.
A track is alive while its region side is not zero. Positions are (x, y) in frame pixels, from the corner.
"""

import numpy as np

from kinetrace.features.flow import TEXTURE
from kinetrace.features.histograms import FLOW_CELL
from kinetrace.runtime.arrays import Bytes, Doubles, Floats, Integers, Mask
from kinetrace.runtime.channels import SIGNED_ZERO
from kinetrace.runtime.kernels import kernel

MIN_TEXTURE = 0.1
MIN_START_SPEED = 0.15  # flow pixels a tick

JUMP, JUMP_SHARE = 20.0, 0.7  # frame pixels, and a share of the track's length
CONTEXT = 4

# Multiples of irrational numbers fill the unit interval evenly, and need no generator state.
GOLDEN, SILVER, PLASTIC = 0.6180339887498949, 0.4142135623730951, 0.7548776662466927


@kernel
def start_tracks(
    flow: Floats,
    velocity: Floats,
    tick: int,
    density: float,
    scale_sides: Integers,
    scale_shares: Doubles,
    positions: Floats,
    sides: Integers,
) -> None:
    """Fill one cohort with an even sample of the textured, moving cells: `density` of them, if they fit.

    The choice depends on the tick alone and not on which tracks are alive, so a run that starts in the
    middle of a video finds exactly the tracks of one that started at its beginning.
    """
    _, height, width = flow.shape
    candidates = np.empty(height * width // FLOW_CELL**2 + 1, np.int32)
    count = 0
    for cell_row in range(height // FLOW_CELL):
        row = np.uintp(FLOW_CELL * cell_row + (tick & 1))
        for cell_column in range(width // FLOW_CELL):
            column = np.uintp(FLOW_CELL * cell_column + (tick >> 1 & 1))
            moving = velocity[0, row, column] ** 2 + velocity[1, row, column] ** 2 > MIN_START_SPEED**2
            candidates[np.uintp(count)] = row * np.uintp(width) + column
            count += moving & (flow[TEXTURE, row, column] > MIN_TEXTURE)
    phase = tick * GOLDEN % 1
    wanted = min(len(sides), int(count * density + phase))
    for track in range(len(sides)):
        sides[track] = 0
    for track in range(wanted):
        pixel = candidates[min(int((track + (phase + track * PLASTIC) % 1) * count / wanted), count - 1)]
        positions[track, 0], positions[track, 1] = 2 * (pixel % width) + 1, 2 * (pixel // width) + 1
        draw, scale = (tick * SILVER + track * GOLDEN) % 1, 0
        while scale + 1 < len(scale_sides) and draw > scale_shares[scale]:
            scale += 1
        sides[track] = scale_sides[scale]


@kernel
def _sample(field: Floats, x: float, y: float) -> tuple[float, float]:
    """The bilinear value of a half-size field at a frame position, in frame pixels."""
    _, height, width = field.shape
    x, y = min(max(x / 2 - 0.5, 0.0), width - 1.001), min(max(y / 2 - 0.5, 0.0), height - 1.001)
    left, top = np.uintp(x), np.uintp(y)
    right, bottom = np.uintp(x + 1), np.uintp(y + 1)
    across, down = x - float(left), y - float(top)
    dx = (1 - down) * ((1 - across) * field[0, top, left] + across * field[0, top, right])
    dx += down * ((1 - across) * field[0, bottom, left] + across * field[0, bottom, right])
    dy = (1 - down) * ((1 - across) * field[1, top, left] + across * field[1, top, right])
    dy += down * ((1 - across) * field[1, bottom, left] + across * field[1, bottom, right])
    return 2 * dx, 2 * dy


@kernel
def advance(
    flow: Floats,
    velocity: Floats,
    tick: int,
    first_tick: int,
    second_tick: int,
    weight: int,
    positions: Floats,
    sides: Integers,
    histograms: Floats,
    paths: Floats,
    steps: Floats,
    sums: Floats,
) -> None:
    """Record one of the ticks between two frames for every live track, adding its `histograms` `weight` times.

    `positions` stay in the first frame, where the flow is defined, until the last of those ticks.
    """
    cohorts, tracks = sides.shape
    time_cells, values = sums.shape[2], sums.shape[3]
    before = (tick - first_tick) / (second_tick - first_tick)
    after = (tick + 1 - first_tick) / (second_tick - first_tick)
    for cohort in range(cohorts):
        age = (tick - cohort) % cohorts
        time_cell = age * time_cells // cohorts
        opens_cell = age == 0 or (age - 1) * time_cells // cohorts != time_cell
        for track in range(tracks):
            if sides[cohort, track] == 0:
                continue
            x, y = float(positions[cohort, track, 0]), float(positions[cohort, track, 1])
            steps[cohort, track, age, 0], steps[cohort, track, age, 1] = _sample(velocity, x, y)
            dx, dy = _sample(flow, x, y)
            paths[cohort, track, age, 0], paths[cohort, track, age, 1] = x + before * dx, y + before * dy
            x, y = x + after * dx, y + after * dy
            paths[cohort, track, age + 1, 0], paths[cohort, track, age + 1, 1] = x, y
            if tick + 1 == second_tick:
                positions[cohort, track, 0], positions[cohort, track, 1] = x, y
            if not (0 <= x < 2 * flow.shape[2] and 0 <= y < 2 * flow.shape[1]):
                sides[cohort, track] = 0
            for value in range(values if opens_cell else 0):
                sums[cohort, track, time_cell, value] = 0
            for value in range(values if weight else 0):
                sums[cohort, track, time_cell, value] += np.float32(weight) * histograms[cohort, track, value]


@kernel
def _travelled(steps: Floats, limits: Doubles) -> float:
    """The length of a track, or zero if it stands still, only follows the camera, or jumps.

    These are Wang's tests. `limits` are the least and the most spread, and the least longest step.
    """
    x = y = sum_x = sum_y = sum_xx = sum_yy = total = longest = 0.0
    for age in range(len(steps)):
        length = np.sqrt(steps[age, 0] ** 2 + steps[age, 1] ** 2)
        total, longest = total + length, max(longest, length)
        x, y = x + steps[age, 0], y + steps[age, 1]
        sum_x, sum_y, sum_xx, sum_yy = sum_x + x, sum_y + y, sum_xx + x * x, sum_yy + y * y
    points = len(steps) + 1
    variance = max(sum_xx - sum_x**2 / points, sum_yy - sum_y**2 / points) / points
    if (
        not limits[0] ** 2 <= variance <= limits[1] ** 2
        or longest < limits[2]
        or longest > max(JUMP, JUMP_SHARE * total)
    ):
        return 0.0
    return total


@kernel
def _byte(value: float) -> int:
    return min(max(int(value + 0.5), 1), 255)


@kernel
def finish(
    sides: Integers,
    paths: Floats,
    steps: Floats,
    roots: Floats,
    order: Integers,
    limits: Doubles,
    rows: Bytes,
    kept: Integers,
) -> int:
    """Describe a cohort's tracks that really move into `rows`, list them in `kept`, and return their number.

    A row is the shape, a track's normalised histograms (`roots`) in `order`, and the context: the track's place
    among its cohort (so that it is the same wherever in the picture the subject stands),
    its scale and its length.
    """
    length = steps.shape[1]
    middle = length // 2
    count, sum_x, sum_y, sum_squares = 0, 0.0, 0.0, 0.0
    for track in range(len(sides)):
        travelled = _travelled(steps[track], limits) if sides[track] else 0.0
        if travelled == 0:
            continue
        for age in range(length):
            for axis in range(2):
                share = steps[track, age, axis] / travelled
                rows[count, 2 * age + axis] = _byte(SIGNED_ZERO + 127 * np.copysign(np.sqrt(abs(share)), share))
        for at in range(len(order)):
            level = np.float32(255) * roots[track, np.uintp(order[at])] + np.float32(0.5)
            rows[count, np.uintp(2 * length + at)] = np.int32(level)
        rows[count, -2], rows[count, -1] = _byte(48 * np.log(sides[track])), _byte(32 * np.log(travelled))
        x, y = float(paths[track, middle, 0]), float(paths[track, middle, 1])
        sum_x, sum_y, sum_squares = sum_x + x, sum_y + y, sum_squares + x * x + y * y
        kept[count] = track
        count += 1
    for row in range(count):
        centre_x, centre_y = sum_x / count, sum_y / count
        spread = np.sqrt(sum_squares / count - centre_x**2 - centre_y**2 + 64)
        rows[row, -4] = _byte(SIGNED_ZERO + 40 * (paths[kept[row], middle, 0] - centre_x) / spread)
        rows[row, -3] = _byte(SIGNED_ZERO + 40 * (paths[kept[row], middle, 1] - centre_y) / spread)
    return count


@kernel
def place(
    sides: Integers, paths: Floats, kept: Integers, start: float, end: float, units: Doubles, places: Floats
) -> None:
    """Write each kept track's start, end, patch side and points, in seconds and source pixels.

    `units` are the origin (x, y), the scale (x, y), and the patch side for a region side of one cell.
    """
    for row in range(len(kept)):
        places[row, 0], places[row, 1], places[row, 2] = start, end, sides[kept[row]] * units[4]
        for point in range(paths.shape[1]):
            for axis in range(2):
                places[row, 3 + 2 * point + axis] = units[axis] + units[2 + axis] * paths[kept[row], point, axis]


@kernel
def follow_nearest(
    flow: Floats, age: int, sides: Integers, paths: Floats, positions: Floats, stride: int, taken: Mask
) -> None:
    """Move a pyramid level's tracks by the flow at their nearest pixel, and mark the grid cells that they take."""
    _, height, width = flow.shape
    for track in range(len(sides)):
        if sides[track] == 0:
            continue
        column = min(max(int(np.rint(positions[track, 0])), 0), width - 1)
        row = min(max(int(np.rint(positions[track, 1])), 0), height - 1)
        x, y = positions[track, 0] + flow[0, row, column], positions[track, 1] + flow[1, row, column]
        positions[track, 0], positions[track, 1] = paths[track, age + 1, 0], paths[track, age + 1, 1] = x, y
        if not (0 < x < width and 0 < y < height):
            sides[track] = 0
        elif age + 2 < paths.shape[1] and int(y) // stride < taken.shape[0] and int(x) // stride < taken.shape[1]:
            taken[int(y) // stride, int(x) // stride] = True
