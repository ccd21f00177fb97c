"""Who is looked at: a fixed region of the picture, or a box that moves with an animal or a person."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Self

import numpy as np

from kinetrace.errors import UsageError, VideoError
from kinetrace.runtime.arrays import Bytes, Doubles, Mask
from kinetrace.runtime.cache import key_of
from kinetrace.runtime.spans import Span, union
from kinetrace.video.view import Crop, in_pixels

MIN_REGION_PIXELS = 8
# A box that was drawn by hand may pass the picture's edge by this share of it.
OVERHANG = 0.01
# The side of the box around a followed subject, in body lengths.
DEFAULT_BOX_LENGTHS = 1.6
TOUCHING, UNSOLVED = 1, 2


@dataclass(frozen=True)
class Region:
    """A named box in the upright picture, such as one arena of several.

    `x`, `y`, `width` and `height` are pixels or, if none is above 1, shares of the picture. What it shows is mirrored
    left to right if `flip` is set, and then turned clockwise by `turn` degrees, a multiple of 90.
    With a `video`, it holds only for the video of that name.

    Example:
        kinetrace.Region("left", 0, 0, 640, 720, turn=90)
    """

    name: str
    x: float
    y: float
    width: float
    height: float
    _: KW_ONLY
    turn: int = 0
    flip: bool = False
    video: str | None = None

    def __post_init__(self) -> None:
        box = (self.x, self.y, self.width, self.height)
        numbers = all(isinstance(value, Real) and math.isfinite(value) for value in box)
        if not (numbers and min(box[:2]) >= 0 and min(box[2:]) > 0):
            raise UsageError(f"The region '{self.name}' must be left, top, width and height, with an area; not {box}.")
        if not isinstance(self.turn, Real) or self.turn % 90:
            raise UsageError(f"The region '{self.name}' can be turned by a multiple of 90 degrees, not by {self.turn}.")

    @property
    def box(self) -> Crop:
        return float(self.x), float(self.y), float(self.width), float(self.height)

    @property
    def quarter_turns(self) -> int:
        """Clockwise."""
        return int(self.turn // 90 % 4)

    def in_picture(self, size: tuple[int, int], video: str) -> Self:
        """The same in whole pixels of a picture of this upright width and height."""
        sizes = np.tile(size, 2)
        box = np.array(self.box) * (1 if in_pixels(self.box) else sizes)
        corners = np.r_[box[:2], box[:2] + box[2:]]
        if (corners > sizes * (1 + OVERHANG) + 1).any():
            raise VideoError(
                f"{video}: the region '{self.name}' reaches to {corners[2]:g},{corners[3]:g}, outside its "
                f"{size[0]}x{size[1]} picture. A region is left, top, width and height."
            )
        left, top, right, bottom = np.minimum(np.rint(corners), sizes).astype(int).tolist()
        if min(right - left, bottom - top) < MIN_REGION_PIXELS:
            raise VideoError(f"{video}: the region '{self.name}' is under {MIN_REGION_PIXELS} pixels across. Widen it.")
        return replace(self, x=left, y=top, width=right - left, height=bottom - top, video=None)

    @cached_property
    def axes(self) -> Doubles:
        """(2, 2): takes a direction in the flipped and turned region to the same direction in the picture."""
        turned = np.linalg.matrix_power(np.array([[0.0, 1.0], [-1.0, 0.0]]), self.quarter_turns)
        return np.asarray(np.diag([-1.0 if self.flip else 1.0, 1.0]) @ turned)

    @property
    def shown_size(self) -> tuple[float, float]:
        """Its width and height after turning."""
        return (self.height, self.width) if self.quarter_turns % 2 else (self.width, self.height)

    @property
    def centre(self) -> Doubles:
        return np.array([self.x + self.width / 2, self.y + self.height / 2])

    def to_picture(self, shares: Doubles) -> Doubles:
        """Points (..., 2) in shares of the flipped and turned region, as pixels of the picture."""
        return np.asarray(self.centre + ((shares - 0.5) * self.shown_size) @ self.axes.T)

    def to_shares(self, points: Doubles) -> Doubles:
        """The reverse of `to_picture`."""
        return np.asarray((points - self.centre) @ self.axes / self.shown_size + 0.5)


@dataclass(frozen=True, eq=False, repr=False)
class Track:
    """Where a subject is over time. Lengths are pixels of the upright picture, and there is a row for each time.

    Attributes:
        times: Seconds. A row holds until the next, and the last until `end`.
        centres: (x, y) of the middle of the body, steadied; NaN while the subject is out of view.
        lengths: The body's length, which changes only slowly.
        doubt: `TOUCHING` while it touches another subject or has just done so, and may be taken for it; `UNSOLVED`
            after a meeting in which neither looks nor paths could tell who is who; and otherwise 0.
        neighbours: The distance to the nearest other subject of its region; NaN if there is none.
        motion: The area around the subject that changes in 0.2 s; NaN if that was not measured.
    """

    times: Doubles
    centres: Doubles
    lengths: Doubles
    doubt: Bytes
    neighbours: Doubles
    motion: Doubles
    end: float

    def __repr__(self) -> str:
        return f"<kinetrace track: {len(self.times)} places>"

    def __getitem__(self, rows: slice) -> "Track":
        stop = rows.indices(len(self.times))[1]
        arrays = (self.times, self.centres, self.lengths, self.neighbours, self.motion)
        times, centres, lengths, neighbours, motion = (each[rows] for each in arrays)
        end = float(self.times[stop]) if stop < len(self.times) else self.end
        return Track(times, centres, lengths, self.doubt[rows], neighbours, motion, end)

    @cached_property
    def doubtful(self) -> Mask:
        return np.asarray(self.doubt > 0)

    @cached_property
    def present(self) -> Mask:
        return np.asarray(~np.isnan(self.centres[:, 0]))

    @cached_property
    def ends(self) -> Doubles:
        """Until when each row holds."""
        return np.append(self.times[1:], self.end)

    def spans(self, rows: Mask) -> list[Span]:
        """The time of some rows."""
        edges = np.flatnonzero(np.diff(rows, prepend=False, append=False)).reshape(-1, 2)
        return union(zip(self.times[edges[:, 0]].tolist(), self.ends[edges[:, 1] - 1].tolist(), strict=True))

    def around(self, start: float, end: float) -> "Track":
        """The rows that are needed between two times."""
        first, stop = np.searchsorted(self.times, [start, end])
        return self[max(0, first - 2) : stop + 2]

    def row_at(self, time: float) -> int | None:
        """None while the subject is out of view."""
        row = int(np.searchsorted(self.times, time + 1e-6)) - 1
        return row if row >= 0 and self.present[row] and time <= self.ends[row] + 1e-3 else None

    def at(self, time: float) -> tuple[Doubles, float] | None:
        """The centre and the body's length, between the two nearest rows; None while it is out of view."""
        if (row := self.row_at(time)) is None:
            return None
        after = row + 1 if row + 1 < len(self.times) and self.present[row + 1] else row
        share = 0 if after == row else (time - self.times[row]) / (self.times[after] - self.times[row])
        centre, length = (
            values[row] + share * (values[after] - values[row]) for values in (self.centres, self.lengths)
        )
        return centre, float(length)


@dataclass(frozen=True, eq=False)
class Subject:
    """A name and a box over time: the `region`, in pixels, or with a `track` a square of `box_lengths` body lengths.

    Pixels are those of the video's first picture, of `video_size`. The name is None for the whole picture.
    With `fixed`, the region is analysed, and the track is only measured.

    A group has `members`. Its box holds them all, but what is analysed is their own boxes, side by side.
    """

    name: str | None
    video_size: tuple[int, int]
    region: Region
    track: Track | None = None
    box_lengths: float = DEFAULT_BOX_LENGTHS
    members: tuple["Subject", ...] = ()
    fixed: bool = False

    @property
    def is_group(self) -> bool:
        return bool(self.members)

    @cached_property
    def key(self) -> str:
        """Equal for subjects that show the same, whatever their names."""
        track = self.followed and (self.followed.times, self.followed.centres, self.followed.lengths)
        nearest = self.followed and self.followed.neighbours
        return key_of(
            replace(self.region, name=""), track, nearest, self.box_lengths, [each.key for each in self.members]
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Subject) and (self.name, self.key) == (other.name, other.key)

    def __hash__(self) -> int:
        return hash((self.name, self.key))

    @property
    def followed(self) -> Track | None:
        """The track, if the box moves along it."""
        return None if self.fixed else self.track

    @property
    def doubtful(self) -> list[Span]:
        """When it may be taken for another."""
        return [] if self.track is None else self.track.spans(self.track.doubtful)

    @property
    def meetings(self) -> list[Span]:
        """When it touches another, without the doubt that can remain afterwards."""
        return [] if self.track is None else self.track.spans(self.track.doubt == TOUCHING)

    def around(self, start: float, end: float) -> "Subject":
        """With only as much of its track as is needed between two times."""
        members = tuple(each.around(start, end) for each in self.members)
        return self if self.track is None else replace(self, track=self.track.around(start, end), members=members)

    @cached_property
    def _own_side(self) -> int:
        assert self.track is not None
        return max(16, 2 * round(self.box_lengths * float(np.median(self.track.lengths[self.track.present])) / 2))

    def picture_size(self, side: int | None = None) -> tuple[float, float]:
        """The width and height of what is cut out. A moving box is brought to `side`, or else to its usual size."""
        return self.region.shown_size if self.followed is None else (side or self._own_side,) * 2

    def box_at(self, time: float) -> Crop | None:
        """Left, top, width and height in pixels; None while it is out of view."""
        if self.followed is None:
            return self.region.box
        if (place := self.followed.at(time)) is None:
            return None
        side = self.box_lengths * place[1]
        return float(place[0][0] - side / 2), float(place[0][1] - side / 2), side, side

    def zoom_at(self, times: Doubles, side: float) -> Doubles:
        """The picture's pixels for each pixel of a box that is brought to this `side`."""
        if (track := self.followed) is None:
            return np.ones(len(times))
        return np.asarray(
            self.box_lengths * np.interp(times, track.times[track.present], track.lengths[track.present]) / side
        )

    def to_picture(self, shares: Doubles, times: Doubles) -> Doubles:
        """Points (..., 2) in shares of the box at `times` (...), as pixels of the picture."""
        if (track := self.followed) is None:
            return self.region.to_picture(shares)
        seen = track.present
        x, y, length = (np.interp(times, track.times[seen], each[seen]) for each in (*track.centres.T, track.lengths))
        offsets = (shares - 0.5) @ self.region.axes.T * (self.box_lengths * length)[..., None]
        return np.asarray(np.stack([x, y], axis=-1) + offsets)
