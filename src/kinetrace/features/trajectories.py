"""Scalable trajectory features: gradients and flow once a frame, and every scale from the same tables."""

from dataclasses import dataclass

import numpy as np

from kinetrace.features import layout, scene, steering, tracks
from kinetrace.features.histograms import (
    BINS,
    CELL,
    KNEES,
    LARGEST_REGION,
    integral_histograms,
    read_patches,
    root_histograms,
    rows_needed,
)
from kinetrace.features.motion import Motion, MotionStream
from kinetrace.features.noise import Denoiser
from kinetrace.features.steps import Step, ticks_per_step
from kinetrace.features.track_settings import TRACK_DESCRIPTORS, TrackSettings, geometry_of
from kinetrace.runtime.arrays import Bytes, Floats
from kinetrace.runtime.channels import Channel
from kinetrace.video.framing import Frame

# At a stride of 5, the share of moving cells that start a track on each tick, and the most that do.
DENSITY, MAX_TRACKS_PER_TICK = 0.3, 96
# All scales are followed in one image, so they share Wang's limits. No spread is too large: the subject may be.
LIMITS = np.array([1.7, 1e9, 1.0])
# Keeps a histogram of next to nothing from being normalised into a strong one.
FLOOR_VOTE = 0.01


@dataclass(frozen=True)
class Trajectories(TrackSettings):
    """Tracks with shape, HOG, HOF, MBHx and MBHy, and scene patches and a layout from the same tables.

    Seen from `overhead`, each descriptor is turned to a heading of its own, and there is no layout.
    """

    name = "trajectories"

    scales: int = 6
    descriptors: tuple[str, ...] = (*TRACK_DESCRIPTORS, "scene")
    compensate_camera: bool = True
    overhead: bool = False

    @property
    def all_channels(self) -> list[Channel]:
        return [*super().all_channels, scene.scene_channel()]

    def stream(self, first: Frame, frame_rate: float) -> "_Tracker":
        return _Tracker(self, first, frame_rate)


@dataclass
class _OpenStep:
    """Room for a step's tracks, of which `count` are filled."""

    rows: Bytes
    places: Floats
    scene: Bytes
    layout: Bytes
    count: int = 0
    ticks: int = 0
    valid: bool = False


class _Tracker:
    """The live tracks of one unbroken run of frames, and the steps that they may still add to."""

    def __init__(self, settings: Trajectories, first: Frame, frame_rate: float) -> None:
        self._settings = settings
        self._length, self._frame_rate, placement = settings.length, frame_rate, first.placement
        self._units = np.array(
            [*placement.origin, *placement.scale, settings.space_cells * CELL * placement.scale[1]], float
        )
        self._regions, self._knees, self._order = settings.space_cells, KNEES[settings.voting], settings.order
        self._with_scene, crowding = "scene" in settings.descriptors, (5 / settings.stride) ** 2
        self._density, self._room = min(1.0, DENSITY * crowding), max(1, round(MAX_TRACKS_PER_TICK * crowding))
        self._motions = MotionStream(first, frame_rate, settings.compensate_camera)
        self._denoised = Denoiser(first)
        self._ticks_per_step = ticks_per_step(frame_rate)
        # Points are followed on every tick, but a long time cell is described as well by every other one.
        self._stride = 2 if self._length // settings.time_cells >= 4 else 1
        self._width = settings.width
        rows, columns = (side // CELL for side in first.pixels.shape)
        self._table = np.zeros((rows + 1, columns + 1, BINS), np.uint32)

        zooms = np.sqrt(2) ** np.arange(settings.scales)
        sides = np.rint(settings.patch / self._regions / CELL * zooms).astype(np.int64)
        largest = min(min(rows, columns) // self._regions, LARGEST_REGION)
        self._scale_sides = np.unique(np.r_[min(sides[0], largest), sides[sides <= largest]].clip(1))
        # As on an image pyramid, a scale has fewer tracks in proportion to its patches' area.
        self._scale_shares = np.cumsum(1.0 / self._scale_sides**2) / np.sum(1.0 / self._scale_sides**2)

        slots = (self._length, self._room)
        self._sides = np.zeros(slots, np.int64)
        self._positions = np.zeros((*slots, 2), np.float32)
        self._paths = np.empty((*slots, self._length + 1, 2), np.float32)
        self._steps = np.empty((*slots, self._length, 2), np.float32)
        self._histograms = np.empty((*slots, self._regions**2 * BINS), np.float32)
        self._sums = np.empty((*slots, settings.time_cells, self._regions**2 * BINS), np.float32)
        self._open: dict[int, _OpenStep] = {}
        self._first_tick = self._next_tick = first.tick
        self._kept = np.empty(self._room, np.int64)

    def push(self, frame: Frame) -> list[Step]:
        if (motion := self._motions.push(self._denoised(frame))) is not None:
            self._follow(motion)
        first_open = self._step_of_cohort(self._next_tick + 1 - self._length)
        return [self._closed(index) for index in [*self._open] if index < first_open]

    def finish(self) -> list[Step]:
        return [self._closed(index) for index in [*self._open]]

    def _follow(self, motion: Motion) -> None:
        flow, velocity, first, second = motion.flow, motion.velocity, motion.first.tick, motion.second.tick
        centres, sides = self._positions.reshape(-1, 2), self._sides.reshape(-1)
        histograms = self._histograms.reshape(-1, self._regions, self._regions, BINS)
        rows = len(self._table) - 1
        for tick in range(first, second):
            cohort = tick % self._length
            tracks.start_tracks(
                flow, velocity, tick, self._density, self._scale_sides, self._scale_shares,
                self._positions[cohort], self._sides[cohort],
            )  # fmt: skip
            index, within = divmod(tick, self._ticks_per_step)
            if index not in self._open:
                self._open[index] = self._opened_step()
            self._open[index].ticks += 1
            weight = 0 if tick % self._stride else self._stride
            if weight:
                scene_due = self._with_scene and within < self._stride
                if tick < first + self._stride:
                    # A table that serves only the tracks alive now needs only the rows under them.
                    everywhere = scene_due or second > tick + self._stride
                    span = (0, rows) if everywhere else rows_needed(centres, sides, self._regions, rows)
                    integral_histograms(motion.first.pixels, velocity, self._table, *span, self._knees)
                if scene_due:
                    self._open[index].scene = scene.scene_rows(self._table, index)
                    self._open[index].layout = layout.layout_row(self._table)
                read_patches(self._table, centres, sides, histograms)
            tracks.advance(
                flow, velocity, tick, first, second, weight,
                self._positions, self._sides, self._histograms, self._paths, self._steps, self._sums,
            )  # fmt: skip
            self._finish_cohort(tick + 1 - self._length)
        self._next_tick = second

    def _step_of_cohort(self, start_tick: int) -> int:
        return (start_tick + self._length // 2) // self._ticks_per_step

    def _opened_step(self) -> _OpenStep:
        room = self._ticks_per_step * self._room
        places = np.empty((room, 3 + 2 * (self._length + 1)), np.float32)
        return _OpenStep(np.empty((room, self._width), np.uint8), places, scene.NO_ROWS, layout.NO_ROWS)

    def _finish_cohort(self, start_tick: int) -> None:
        if start_tick < self._first_tick:
            return
        cohort, step = start_tick % self._length, self._open[self._step_of_cohort(start_tick)]
        step.valid = True
        sides, paths = self._sides[cohort], self._paths[cohort]
        root_histograms(self._sums[cohort], sides, FLOOR_VOTE)
        roots, rows = self._sums[cohort].reshape(self._room, -1), step.rows[step.count :]
        count = tracks.finish(sides, paths, self._steps[cohort], roots, self._order, LIMITS, rows, self._kept)
        if count:
            start, end = start_tick / self._frame_rate, (start_tick + self._length) / self._frame_rate
            tracks.place(sides, paths, self._kept[:count], start, end, self._units, step.places[step.count :])
            step.count += count

    def _closed(self, index: int) -> Step:
        step = self._open.pop(index)
        descriptors = {"motion": step.rows[: step.count], "scene": step.scene, "layout": step.layout}
        if self._settings.overhead:
            motion = steering.steered_tracks(descriptors["motion"], self._settings)
            descriptors = {"motion": motion, "scene": steering.steered_scene(step.scene), "layout": layout.NO_ROWS}
        return Step(
            index, step.ticks / self._frame_rate, step.valid, descriptors, geometry_of(step.places[: step.count])
        )
