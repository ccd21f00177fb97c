"""Trajectories on an image pyramid, as in Dense Trajectories v1.2: the baseline that the first paper compares with.

Every level has its own flow, tables and tracks. The video is taken at its own size and frame rate.
The tracks are Wang's. Their patches lie on even pixels, which makes the tables a quarter of the size.
"""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from kinetrace.features import tracks
from kinetrace.features.flow import expand_wide, refine_wide
from kinetrace.features.histograms import BINS, FLOW_CELL, KNEES, Table, add_rooted_patches, level_histograms
from kinetrace.features.steps import Step, ticks_per_step
from kinetrace.features.track_settings import TrackSettings, geometry_of
from kinetrace.runtime.arrays import Bytes, Floats, Integers, Mask
from kinetrace.video.framing import Frame

MIN_QUALITY = 0.001
FLOW_ITERATIONS = 2
FLOOR_VOTE = 0.05
LIMITS = np.array([np.sqrt(3), 50.0, 0.0])
STRONGEST_VOTE = 400


@dataclass(frozen=True)
class Pyramid(TrackSettings):
    """With `most_per_frame`, an even sample of the tracks that end on a frame is kept."""

    name = "pyramid"

    most_per_frame: int | None = None

    def stream(self, first: Frame, frame_rate: float) -> "_Tracker":
        return _Tracker(self, first, ticks_per_step(frame_rate) / frame_rate)


@dataclass(frozen=True)
class _Cohort:
    """The tracks that started on one frame of one level. `sums` is (time cells, tracks, values)."""

    sides: Integers
    positions: Floats
    paths: Floats
    sums: Floats


class Level:
    """One size of the frame, with its flow to the next frame and its tracks."""

    def __init__(self, settings: TrackSettings, scale: float, shape: tuple[int, ...]) -> None:
        self._settings, self.scale, self._order = settings, scale, settings.order
        self.height, self.width = (round(side / scale) for side in shape)
        self._fit, self._earlier_fit = np.empty((2, 5, self.height, self.width), np.float32)
        self.flow = np.zeros((3, self.height, self.width), np.float32)
        self.grey = self.earlier_grey = np.empty((0, 0), np.uint8)
        self.table: Table = np.zeros((self.height // FLOW_CELL + 1, self.width // FLOW_CELL + 1, BINS), np.uint32)
        self.unit = 2.0**32 / (STRONGEST_VOTE * max(16, settings.patch // settings.space_cells) ** 2)
        rows, columns = np.indices(self.empty_grid().shape, np.float32).reshape(2, -1)
        self._grid = np.c_[columns, rows] * settings.stride + settings.stride // 2
        self._cohorts: deque[_Cohort] = deque()

    def load(self, finer_grey: Bytes, full_size: Floats) -> None:
        """The picture for HOG is a resize of the finer level's; that for flow is blurred from the full size."""
        import cv2

        self.earlier_grey, self._earlier_fit, self._fit = self.grey, self._fit, self._earlier_fit
        self.grey = np.asarray(cv2.resize(finer_grey, (self.width, self.height)), np.uint8)
        sigma = (self.scale - 1) / 2
        taps = max(round(5 * sigma) | 1, 3)
        blurred = cv2.resize(cv2.GaussianBlur(full_size, (taps, taps), sigma), (self.width, self.height))
        expand_wide(np.asarray(blurred, np.float32), self._fit)

    def match(self, coarser: "Level | None") -> None:
        import cv2

        for axis in range(2):
            if coarser is None:
                self.flow[axis] = 0
            else:
                cv2.resize(coarser.flow[axis] * np.float32(np.sqrt(2)), (self.width, self.height), self.flow[axis])
        for _ in range(FLOW_ITERATIONS):
            refine_wide(self._earlier_fit, self._fit, self.flow)
        for axis in range(2):
            self.flow[axis] = cv2.medianBlur(self.flow[axis], 5, self._earlier_fit[0])  # which is now spare

    def follow(self) -> tuple[_Cohort | None, Mask]:
        """Describe and move every track. Returns the cohort that is complete, and the grid cells that are taken."""
        settings, taken = self._settings, self.empty_grid()
        level_histograms(self.earlier_grey, self.flow, self.table, self.unit, KNEES[settings.voting])
        frames_a_cell = settings.length // settings.time_cells
        for age, cohort in enumerate(self._cohorts):
            if age // frames_a_cell < settings.time_cells:
                add_rooted_patches(
                    self.table, self.unit, cohort.positions, cohort.sides, settings.patch, settings.space_cells,
                    FLOOR_VOTE, 1 / frames_a_cell, cohort.sums[age // frames_a_cell],
                )  # fmt: skip
            tracks.follow_nearest(self.flow, age, cohort.sides, cohort.paths, cohort.positions, settings.stride, taken)
        return self._cohorts.pop() if len(self._cohorts) == settings.length else None, taken

    def empty_grid(self) -> Mask:
        return np.zeros((self.height // self._settings.stride, self.width // self._settings.stride), bool)

    def start_tracks(self, taken: Mask) -> None:
        import cv2

        settings, stride = self._settings, self._settings.stride
        quality = cv2.cornerMinEigenVal(self.grey, 3)
        on_grid = quality[stride // 2 :: stride, stride // 2 :: stride][: taken.shape[0], : taken.shape[1]]
        cells = np.flatnonzero((on_grid > MIN_QUALITY * quality.max()) & ~taken)
        positions = self._grid[cells]
        paths = np.zeros((len(cells), settings.length + 1, 2), np.float32)
        paths[:, 0] = positions
        sums = np.zeros((settings.time_cells, len(cells), settings.space_cells**2 * BINS), np.float32)
        self._cohorts.appendleft(_Cohort(np.full(len(cells), round(4 * self.scale)), positions, paths, sums))

    def described(self, cohort: _Cohort, start: float, last: Frame) -> tuple[Bytes, Floats]:
        """The rows and places of the tracks that pass Wang's tests."""
        count, paths = len(cohort.sides), cohort.paths * np.float32(self.scale)
        roots = np.ascontiguousarray(cohort.sums.transpose(1, 0, 2)).reshape(count, len(self._order))
        rows, kept = np.empty((count, self._settings.width), np.uint8), np.empty(count, np.int64)
        count = tracks.finish(cohort.sides, paths, np.diff(paths, axis=1), roots, self._order, LIMITS, rows, kept)
        places = np.empty((count, 3 + 2 * paths.shape[1]), np.float32)
        patch_unit = self._settings.patch * self.scale / round(4 * self.scale)
        units = np.array([*last.placement.origin, *last.placement.scale, patch_unit], float)
        tracks.place(cohort.sides, paths, kept[:count], start, last.time, units, places)
        return rows[:count], places


def levels_for(settings: TrackSettings, shape: tuple[int, ...]) -> list[Level]:
    scales = (2 ** (level / 2) for level in range(settings.scales))
    return [Level(settings, scale, shape) for scale in scales if min(shape) / scale >= settings.patch]


def load_levels(levels: list[Level], pixels: Bytes) -> None:
    finer, full_size = pixels, pixels.astype(np.float32)
    for level in levels:
        level.load(finer, full_size)
        finer = level.grey


def match_levels(levels: list[Level]) -> None:
    for at in reversed(range(len(levels))):
        levels[at].match(levels[at + 1] if at + 1 < len(levels) else None)


@dataclass
class _OpenStep:
    seconds: float = 0.0
    found: list[tuple[Bytes, Floats]] = field(default_factory=list)


class _Tracker:
    def __init__(self, settings: Pyramid, first: Frame, step_seconds: float) -> None:
        import cv2

        cv2.setNumThreads(1)  # Videos run side by side instead, and `jobs` stays the limit.
        self._settings, self._step_seconds = settings, step_seconds
        self._levels = levels_for(settings, first.pixels.shape)
        self._times = deque([first.time], maxlen=settings.length + 1)
        self._open: dict[int, _OpenStep] = {}
        self._nothing = np.empty((0, settings.width), np.uint8), np.empty((0, 5 + 2 * settings.length), np.float32)
        load_levels(self._levels, first.pixels)
        for level in self._levels:
            level.start_tracks(level.empty_grid())

    def _index(self, time: float) -> int:
        return int(time / self._step_seconds + 1e-6)

    def push(self, frame: Frame) -> list[Step]:
        # Where frames are slower than steps, the steps between them exist too.
        for index in range(self._index(self._times[-1]), self._index(frame.time - 1e-4) + 1):
            start, end = index * self._step_seconds, (index + 1) * self._step_seconds
            self._open.setdefault(index, _OpenStep()).seconds += min(end, frame.time) - max(start, self._times[-1])
        self._times.append(frame.time)
        load_levels(self._levels, frame.pixels)
        match_levels(self._levels)
        found = [self._nothing]
        for level in self._levels:
            complete, taken = level.follow()
            level.start_tracks(taken)
            found += [] if complete is None else [level.described(complete, self._times[0], frame)]
        if len(self._times) <= self._settings.length:
            return []
        rows, places = (np.concatenate(column) for column in zip(*found, strict=True))
        kept = np.linspace(
            0, len(rows), min(len(rows), self._settings.most_per_frame or len(rows)), endpoint=False
        ).astype(int)
        middle = self._index(self._times[self._settings.length // 2])
        self._open.setdefault(middle, _OpenStep()).found.append((rows[kept], places[kept]))
        return [self._closed(index) for index in sorted(self._open) if index < middle]

    def finish(self) -> list[Step]:
        return [self._closed(index) for index in sorted(self._open)]

    def _closed(self, index: int) -> Step:
        step = self._open.pop(index)
        rows, places = (np.concatenate(column) for column in zip(self._nothing, *step.found, strict=True))
        return Step(index, step.seconds, bool(step.found), {"motion": rows}, geometry_of(places))
