"""Space-time interest points: Harris3D corners, each with HOG and HOF over 3x3x2 cells."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from kinetrace.features.harris import BATCH, DELAY, Harris, Point
from kinetrace.features.histograms import BINS, CELL, FIXED_POINT, HOF, HOG, KNEES, STILL, Table, integral_histograms
from kinetrace.features.motion import MotionStream, between
from kinetrace.features.steps import Step, ticks_per_step
from kinetrace.runtime.arrays import Bytes, Floats
from kinetrace.runtime.channels import SHARES, Channel, Mirror
from kinetrace.runtime.kernels import kernel
from kinetrace.video.framing import Frame

SPACE_CELLS, TIME_CELLS, HOG_BINS, HOF_BINS = 3, 2, 4, 5
CELLS = TIME_CELLS * SPACE_CELLS**2
HOG_WIDTH, WIDTH = CELLS * HOG_BINS, CELLS * (HOG_BINS + HOF_BINS)
# As in stip-2.0, a patch reaches this many deviations to each side.
SPACE_REACH, TIME_REACH = 9, 4
LONGEST_REACH = 8  # frames
RING = DELAY + BATCH + LONGEST_REACH + 1
FLOOR_VOTE = 0.01  # for each cell of the tables, so that nothing is not normalised into something
SMALLEST_SIDE = 16


@dataclass(frozen=True)
class InterestPoints:
    name = "stip"
    reach = DELAY

    compensate_camera: bool = False

    @property
    def geometry(self) -> dict[str, tuple[int, ...]]:
        return {"time": (), "point": (2,), "sigma2": (), "tau2": (), "response": ()}

    @property
    def channels(self) -> list[Channel]:
        def channel(name: str, start: int, flipped_bins: list[int]) -> Channel:
            columns = np.arange(CELLS * len(flipped_bins)).reshape(TIME_CELLS, SPACE_CELLS, SPACE_CELLS, -1)
            mirror = Mirror(columns[:, :, ::-1, flipped_bins].ravel(), np.ones(columns.size, np.int64))
            return Channel(name, "motion", start, start + columns.size, 0, mirror, values=np.square(SHARES))

        return [channel("hog", 0, [0, 3, 2, 1]), channel("hof", HOG_WIDTH, [2, 1, 0, 3, 4])]

    def stream(self, first: Frame, frame_rate: float) -> "_Describer":
        return _Describer(self, first, frame_rate)


@kernel
def _add_frame(table: Table, before: Table, after: Table) -> None:
    """Fold a frame's table into four orientations, four directions and the still bin, and sum it over time."""
    for row in range(table.shape[0]):
        for column in range(table.shape[1]):
            for at in range(4):
                edges = table[row, column, HOG + at] + table[row, column, HOG + at + 4]
                diagonals = table[row, column, HOF + 2 * at + 1] + table[row, column, HOF + (2 * at + 7) % 8]
                after[row, column, at] = before[row, column, at] + edges
                after[row, column, 4 + at] = (
                    before[row, column, 4 + at] + 2 * table[row, column, HOF + 2 * at] + diagonals
                )
            after[row, column, 8] = before[row, column, 8] + 2 * table[row, column, STILL]


@kernel
def describe(sums: Table, points: Floats, frames: int, rows: Bytes) -> None:
    """The roots of each cell's shares. `sums[t % RING]` covers the frames before t; what lies outside is left out."""
    _, height, width, bins = sums.shape
    votes, xs, ys = np.empty(bins), np.empty(SPACE_CELLS + 1, np.int64), np.empty(SPACE_CELLS + 1, np.int64)
    for point in range(len(points)):
        t, side = int(points[point, 0]), 2 * SPACE_REACH * np.sqrt(points[point, 3])
        reach = int(TIME_REACH * np.sqrt(points[point, 4]) + 0.5)
        for edge in range(SPACE_CELLS + 1):
            offset = 0.5 + side * (edge / SPACE_CELLS - 0.5)
            ys[edge] = min(max(int((points[point, 1] + offset) / CELL + 0.5), 0), height - 1)
            xs[edge] = min(max(int((points[point, 2] + offset) / CELL + 0.5), 0), width - 1)
        for cell in range(CELLS):
            half, down, across = cell // SPACE_CELLS**2, cell // SPACE_CELLS % SPACE_CELLS, cell % SPACE_CELLS
            first, stop = min(max(t + (half - 1) * reach, 0), frames), min(t + half * reach, frames)
            top, bottom, left, right = ys[down], ys[down + 1], xs[across], xs[across + 1]
            floor = 1 + FLOOR_VOTE * FIXED_POINT * (stop - first) * (bottom - top) * (right - left)
            for at in range(bins):
                late, early = sums[stop % RING], sums[first % RING]
                total = late[bottom, right, at] - late[top, right, at] - late[bottom, left, at] + late[top, left, at]
                total -= (
                    early[bottom, right, at] - early[top, right, at] - early[bottom, left, at] + early[top, left, at]
                )
                votes[at] = np.uint32(total) + floor
            for start, count, column in ((0, HOG_BINS, 0), (HOG_BINS, HOF_BINS, HOG_WIDTH)):
                whole = votes[start : start + count].sum()
                for at in range(count):
                    rows[point, column + cell * count + at] = int(255 * np.sqrt(votes[start + at] / whole) + 0.5)


class _Describer:
    """One unbroken run of frames."""

    def __init__(self, settings: InterestPoints, first: Frame, frame_rate: float) -> None:
        self._frame_rate, self._first_tick, self._placement = frame_rate, first.tick, first.placement
        first = _in_whole_cells(first)
        self._motions = MotionStream(first, frame_rate, settings.compensate_camera)
        rows, columns = (side // CELL + 1 for side in first.pixels.shape)
        self._table = np.zeros((rows, columns, BINS), np.uint32)
        self._sums = np.zeros((RING, rows, columns, HOG_BINS + HOF_BINS), np.uint32)
        self._harris, self._waiting = Harris(*first.pixels.shape), [first.pixels]
        self._ticks, self._ticks_per_step = 0, ticks_per_step(frame_rate)
        self._next_step = first.tick // self._ticks_per_step
        self._found: defaultdict[int, list[tuple[Floats, Bytes]]] = defaultdict(list)

    def push(self, frame: Frame) -> list[Step]:
        if (motion := self._motions.push(_in_whole_cells(frame))) is not None:
            pixels, rows = motion.first.pixels, len(self._table) - 1
            integral_histograms(pixels, motion.velocity, self._table, 0, rows, KNEES["magnitude"])
            for pixels in between(motion.first, motion.second):
                _add_frame(self._table, self._sums[self._ticks % RING], self._sums[(self._ticks + 1) % RING])
                self._ticks += 1
                self._waiting.append(pixels)
                if len(self._waiting) >= BATCH or self._settled_ticks % self._ticks_per_step == 0:
                    self._detect()
        return self._steps_before(self._settled_ticks // self._ticks_per_step)

    @property
    def _settled_ticks(self) -> int:
        """The frames so far can give no more points before this tick. They wait only until it ends a step."""
        return self._first_tick + self._ticks + 1 - DELAY

    def _detect(self) -> None:
        self._keep(self._harris.push(self._waiting))
        self._waiting = []

    def finish(self) -> list[Step]:
        self._detect()
        self._keep(self._harris.finish())
        return self._steps_before(-(-(self._first_tick + self._ticks) // self._ticks_per_step) if self._ticks else 0)

    def _keep(self, found: list[Point]) -> None:
        for t in sorted({point.t for point in found}):
            points = np.array([point for point in found if point.t == t], float)
            rows = np.empty((len(points), WIDTH), np.uint8)
            describe(self._sums, points, self._ticks, rows)
            self._found[(self._first_tick + t) // self._ticks_per_step].append((points, rows))

    def _steps_before(self, stop: int) -> list[Step]:
        steps = list(map(self._closed, range(self._next_step, stop)))
        self._next_step += len(steps)
        return steps

    def _closed(self, index: int) -> Step:
        nothing = (np.empty((0, len(Point._fields)), np.float32), np.empty((0, WIDTH), np.uint8))
        points, rows = map(np.concatenate, zip(nothing, *self._found.pop(index, []), strict=True))
        order = np.lexsort(points.T[::-1])
        t, y, x, sigma2, tau2, response = points[order].T
        origin, scale = self._placement.origin, self._placement.scale
        geometry = {
            "time": (self._first_tick + t) / self._frame_rate,
            "point": origin + (np.c_[x, y] + 0.5) * scale - 0.5,
            "sigma2": sigma2 * scale[1] ** 2,
            "tau2": tau2,
            "response": response,
        }
        first = index * self._ticks_per_step - self._first_tick
        first, stop = max(first, 0), min(first + self._ticks_per_step, self._ticks)
        return Step(
            index,
            (stop - first) / self._frame_rate,
            stop > LONGEST_REACH and first <= self._ticks - LONGEST_REACH,
            {"motion": rows[order]},
            {name: values.astype(np.float32) for name, values in geometry.items()},
        )


def _in_whole_cells(frame: Frame) -> Frame:
    """A video's own size can be any, and the tables need whole cells."""
    padding = [(0, max(-side % CELL, SMALLEST_SIDE - side)) for side in frame.pixels.shape]
    return frame._replace(pixels=np.pad(frame.pixels, padding, "edge")) if np.any(padding) else frame
