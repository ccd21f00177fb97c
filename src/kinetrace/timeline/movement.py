"""What a track says without any model: the path, the distance, the speed, the amount of motion, and zones."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from kinetrace.errors import UsageError
from kinetrace.runtime.arrays import Doubles, Mask
from kinetrace.video.subjects import Region, Subject, Track

# In body lengths. A subject has not gone anywhere until it is this far from where it was, so rest adds no distance.
MIN_MOVE = 0.04
CIRCLE_CORNERS = 96


@dataclass(frozen=True)
class Zone:
    """A named polygon, in which a subject is when the middle of its body is.

    `points` are (x, y) in pixels of the picture. If none is above 1 they are shares of each subject's own region,
    so that one zone serves every arena. Zones of one name count as one. With a `video`, it holds only for that.

    Example:
        kinetrace.Zone.box("centre", 0.25, 0.25, 0.5, 0.5)
    """

    name: str
    points: Sequence[tuple[float, float]]
    video: str | None = None

    def __post_init__(self) -> None:
        corners = np.array(self.points, float)
        if corners.ndim != 2 or corners.shape[1] != 2 or len(corners) < 3 or not np.isfinite(corners).all():
            raise UsageError(f"The zone '{self.name}' needs three or more corners, each an x and a y.")
        if np.linalg.matrix_rank(corners - corners[0]) < 2:
            raise UsageError(f"The zone '{self.name}' has no area. Check its numbers.")

    @classmethod
    def box(cls, name: str, x: float, y: float, width: float, height: float, video: str | None = None) -> Self:
        if min(width, height) <= 0:
            raise UsageError(f"The zone '{name}' must be left, top, width and height, with an area.")
        return cls(name, [(x, y), (x + width, y), (x + width, y + height), (x, y + height)], video)

    @classmethod
    def circle(cls, name: str, x: float, y: float, radius: float, video: str | None = None) -> Self:
        angles = np.linspace(0, 2 * np.pi, CIRCLE_CORNERS, endpoint=False).tolist()
        return cls(name, [(x + radius * math.cos(each), y + radius * math.sin(each)) for each in angles], video)

    @classmethod
    def of_numbers(cls, name: str, numbers: Sequence[float], video: str | None = None) -> Self:
        """Three are a circle, four a box, and six or more the corners of a polygon."""
        if len(numbers) == 3:
            return cls.circle(name, numbers[0], numbers[1], numbers[2], video)
        if len(numbers) == 4:
            return cls.box(name, numbers[0], numbers[1], numbers[2], numbers[3], video)
        if len(numbers) % 2:
            raise UsageError(f"The zone '{name}' must be X,Y,W,H, a circle's X,Y,R, or the X,Y of each corner.")
        return cls(name, list(zip(numbers[::2], numbers[1::2], strict=True)), video)

    def corners(self, region: Region) -> Doubles:
        """In pixels of the picture."""
        corners = np.array(self.points, float)
        return corners if corners.max() > 1 + 1e-6 else region.to_picture(corners)

    def holds(self, places: Doubles, region: Region) -> Mask:
        """By the number of sides that a ray from each place crosses."""
        corners, (x, y), inside = self.corners(region), places.T, np.zeros(len(places), bool)
        for (left, top), (right, bottom) in zip(corners, np.roll(corners, 1, axis=0), strict=True):
            if top != bottom:
                inside ^= ((top > y) != (bottom > y)) & (x < left + (y - top) * (right - left) / (bottom - top))
        return inside


@dataclass(frozen=True)
class Scale:
    """A pixel is `length` of the `unit` long."""

    length: float = 1.0
    unit: str = "px"

    @classmethod
    def parse(cls, text: str | None) -> Self:
        """From text such as "400=50cm", which says that 400 pixels are 50 cm. None leaves lengths in pixels."""
        if text is None:
            return cls()
        number = r"\s*(\d+(?:[.,]\d+)?|\.\d+)\s*"
        found = re.fullmatch(rf"{number}(?:px|pixels?)?\s*={number}([^\W\d]{{1,12}})\s*", str(text))
        pixels, length = (float(found[at].replace(",", ".")) if found else 0 for at in (1, 2))
        if not (found and pixels and length):
            raise UsageError(f"Give the scale as pixels=length with a unit, such as 400=50cm; not '{text}'.")
        return cls(length / pixels, found[3])


@dataclass(frozen=True, eq=False, repr=False)
class Movement:
    """One subject's path through one video, from `kinetrace.track`. Each array has a value for each of `times`.

    Lengths are in the `unit`, from the picture's top left corner. Values are NaN while the subject is out of view.

    Attributes:
        x, y: The middle of the body.
        speed: Units a second.
        motion: The area around the subject that changes in 0.2 s, in square units. It is near zero during freezing.
        doubtful: Whether it may be taken for another subject.
        zones: By name, whether it is in the zone.
        distance: The length of the whole path.
    """

    video: str
    subject: str | None
    track: Track
    scale: Scale
    zones: dict[str, Mask]

    @classmethod
    def of(cls, video: str, subject: Subject, zones: Sequence[Zone], scale: Scale) -> Self:
        assert subject.track is not None
        inside = {zone.name: np.zeros(len(subject.track.times), bool) for zone in zones}
        for zone in zones:
            inside[zone.name] |= zone.holds(subject.track.centres, subject.region)
        return cls(video, subject.name, subject.track, scale, inside)

    def __repr__(self) -> str:
        return f"<kinetrace movement: subject {self.subject} of {self.video}, {self.distance:.1f} {self.unit}>"

    @property
    def unit(self) -> str:
        return self.scale.unit

    @property
    def times(self) -> Doubles:
        return self.track.times

    @property
    def x(self) -> Doubles:
        return self.track.centres[:, 0] * self.scale.length

    @property
    def y(self) -> Doubles:
        return self.track.centres[:, 1] * self.scale.length

    @property
    def doubtful(self) -> Mask:
        return self.track.doubtful

    @property
    def motion(self) -> Doubles:
        return self.track.motion * self.scale.length**2

    @property
    def speed(self) -> Doubles:
        steps = np.hypot(np.diff(self.x), np.diff(self.y)) / np.diff(self.times)
        sides = np.array([np.r_[np.nan, steps], np.r_[steps, np.nan]])
        mean = np.nansum(sides, axis=0) / np.maximum(1, np.isfinite(sides).sum(axis=0))
        return np.where(self.track.present, mean, np.nan)

    @cached_property
    def moves(self) -> Doubles:
        """The distance that it covers from each time to the next. Nothing is added while it is out of view."""
        moves, anchor = np.zeros(len(self.times)), None
        for row, (place, length) in enumerate(
            zip(self.track.centres.tolist(), self.track.lengths.tolist(), strict=True)
        ):
            if anchor is None or math.isnan(length):
                anchor = None if math.isnan(length) else place
            elif (apart := math.dist(anchor, place)) >= MIN_MOVE * length:
                moves[row - 1], anchor = apart * self.scale.length, place
        return moves

    @property
    def distance(self) -> float:
        return float(self.moves.sum())

    def time_in(self, zone: str) -> float:
        """In seconds."""
        return float((self.track.ends - self.times)[self.zones[zone]].sum())
