"""The settings and the row layout that scalable and pyramid trajectories share."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from kinetrace.errors import UsageError, check_choice
from kinetrace.features.histograms import BINS, DESCRIPTOR_BINS, KNEES, ORIENTATIONS, mirrored_bins
from kinetrace.features.tracks import CONTEXT
from kinetrace.runtime.arrays import Floats, Integers
from kinetrace.runtime.channels import SHARES, SIGNED_ZERO, Channel, Mirror

TRACK_DESCRIPTORS = ("shape", "hog", "hof", "mbhx", "mbhy")
Voting = Literal["magnitude", "unit"]

# Shape is stored as a signed root, which spends the 8 bits where its values lie.
_SHAPE_ROOTS = (np.arange(256, dtype=np.float32) - SIGNED_ZERO) / 127
SHAPE_VALUES = (_SHAPE_ROOTS * np.abs(_SHAPE_ROOTS)).astype(np.float32)


@dataclass(frozen=True)
class TrackSettings:
    """Tracks of `length` ticks, one every `stride` pixels, each in a tube that is `patch` pixels wide."""

    length: int = 15
    stride: int = 5
    patch: int = 32
    space_cells: int = 2
    time_cells: int = 3
    scales: int = 8
    voting: Voting = "magnitude"
    descriptors: tuple[str, ...] = TRACK_DESCRIPTORS

    def __post_init__(self) -> None:
        ranges = {
            "length": (2, 60),
            "stride": (1, 64),
            "patch": (8, 256),
            "space_cells": (1, min(8, self.patch // 4)),
            "time_cells": (1, self.length),
            "scales": (1, 16),
        }
        for name, (least, most) in ranges.items():
            if not isinstance(value := getattr(self, name), int) or not least <= value <= most:
                raise UsageError(f"The tracks' {name.replace('_', ' ')} must be from {least} to {most}, not {value}.")
        check_choice("voting rule", self.voting, KNEES)
        known = [channel.name for channel in self.all_channels]
        if not self.descriptors or not set(self.descriptors) <= set(known):
            raise UsageError(f"The descriptors must be some of {', '.join(known)}; not {', '.join(self.descriptors)}.")

    @property
    def reach(self) -> int:
        return self.length

    @property
    def width(self) -> int:
        return 2 * self.length + self.time_cells * self.space_cells**2 * BINS + CONTEXT

    @property
    def order(self) -> Integers:
        """Takes histograms from [time cell][region][all bins] to [descriptor][time cell][region][its bins]."""
        places = np.arange(self.time_cells * self.space_cells**2 * BINS).reshape(-1, BINS)
        return np.concatenate([places[:, first:stop].ravel() for first, stop in pairwise(DESCRIPTOR_BINS)])

    @property
    def geometry(self) -> dict[str, tuple[int, ...]]:
        return {"start": (), "end": (), "points": (self.length + 1, 2), "patch": ()}

    @property
    def channels(self) -> list[Channel]:
        return [channel for channel in self.all_channels if channel.name in self.descriptors]

    @property
    def all_channels(self) -> list[Channel]:
        across, down = mirrored_bins(across=True), mirrored_bins(across=False)
        # A flip negates u as well as x, so the gradient of u changes sign in y instead of in x.
        flipped_bins = {"hog": across, "hof": np.r_[across, ORIENTATIONS], "mbhx": down, "mbhy": across}
        sources, cells = {"shape": np.arange(2 * self.length)}, (self.time_cells, self.space_cells, self.space_cells)
        for name, bins in flipped_bins.items():
            sources[name] = np.arange(np.prod(cells) * len(bins)).reshape(*cells, -1)[:, :, ::-1, bins].ravel()
        channels, start = [], 0
        for name, columns in sources.items():
            width = len(columns)
            signs = np.ones(width + CONTEXT, np.int64)
            signs[width] = -1
            signs[:width:2] = -1 if name == "shape" else 1
            mirror = Mirror(np.r_[columns, width : width + CONTEXT], signs)
            weight, values = (0.5, SHAPE_VALUES) if name == "shape" else (1.0, SHARES)
            channels.append(Channel(name, "motion", start, start + width, CONTEXT, mirror, weight, values))
            start += width
        return channels


def geometry_of(places: Floats) -> dict[str, Floats]:
    """Names the columns that `tracks.place` writes."""
    points = places[:, 3:].reshape(len(places), (places.shape[1] - 3) // 2, 2)
    return {"start": places[:, 0], "end": places[:, 1], "patch": places[:, 2], "points": points}
