"""Widens the grey levels of faint video: dark footage, 12 bits stored in 16, or a thermal camera's narrow band.

The levels come from samples of the whole video, so they are the same wherever a reading starts. The samples are taken
only once a faint frame is met, and only faint frames are changed.
"""

from collections.abc import Generator, Iterable
from contextlib import closing
from functools import lru_cache
from itertools import islice, takewhile
from typing import Any, NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from kinetrace.runtime.arrays import Bytes
from kinetrace.runtime.subprocesses import heartbeat
from kinetrace.video.files import VideoFile
from kinetrace.video.filters import Filters, filter_chain, frame_layout
from kinetrace.video.joined import JoinedFiles
from kinetrace.video.pictures import Picture
from kinetrace.video.single_files import version_of
from kinetrace.video.sources import ByFrame, Cropped, Excerpt, Source, paths_of

LEVEL = 257  # one of 255 grey levels, in 16 bits
# In grey levels. At a quarter of their usual contrast, about 50 levels, actions are still found as they are.
FAINT_VIDEO, FAINT_FRAME, DARK = 48, 64, 64
BLANK_STEPS, FEWEST_STEPS = 4, 16  # of the source's own; widening fewer in full would only show their rounding
WIDENED = (10, 220)  # the range of well-exposed footage, which leaves room for what the samples missed
STRAY_SHARE = 0.001  # dead and hot pixels
NIGHT_SECONDS = 10.0  # In a video that is otherwise bright, less darkness is a fade.
DENSE_SECONDS, DENSE_STEP, SPREAD_SAMPLES = 30.0, 0.2, 40


class Levels(NamedTuple):
    """The darkest and the brightest stored grey, and the `step` between the source's greys, in 16 bits."""

    low: int
    high: int
    step: int

    @property
    def blank(self) -> bool:
        return self.high - self.low < BLANK_STEPS * self.step

    @property
    def _width(self) -> int:
        return max(self.high - self.low, FEWEST_STEPS * self.step)

    @property
    def gain(self) -> float:
        return (WIDENED[1] - WIDENED[0]) / self._width

    def widened(self, deep: NDArray[Any]) -> Bytes:
        levels = (deep - np.float32(self.low)) * np.float32(self.gain) + np.float32(WIDENED[0] + 0.5)
        return np.asarray(levels.clip(0, 255), np.uint8)

    def hold(self, deep: NDArray[Any]) -> bool:
        """Whether they suit a frame. A night's levels do not suit a blank wall by day."""
        margin = self._width / 2
        return bool(self.low - margin <= deep[::8, ::8].mean() <= self.high + margin)

    def joined(self, other: "Levels") -> "Levels":
        return Levels(min(self.low, other.low), max(self.high, other.high), self.step)

    def filters(self) -> Filters:
        """For pictures that people or a network will see. They come out grey."""
        curve = f"clip(((val-{self.low:f})*{self.gain:f}+{WIDENED[0]})*{LEVEL},0,65535)"
        return [*stored_grey("iw:ih"), ("lut", f"c0='{curve}'")]


def stored_grey(size: str, method: str = "bilinear") -> Filters:
    """Filters for the grey in 16 bits. Video's black is not applied, as a dark picture can lie below it."""
    return [("scale", f"{size}:flags={method}:in_range=full:out_range=full"), ("format", "gray16le")]


def _extremes(pixels: NDArray[Any]) -> tuple[int, int]:
    ordered = np.sort(pixels[::2, ::2], axis=None, kind="stable")
    strays = int(STRAY_SHARE * len(ordered))
    return int(ordered[strays]), int(ordered[-1 - strays])


def _own_levels(deep: NDArray[Any], frame: av.VideoFrame) -> Levels:
    bits = min(16, max(8, frame.format.components[0].bits))
    return Levels(*_extremes(deep), step=2 ** (16 - bits))


def _levels_of(source: Source, cropping: Filters, night: bool) -> Levels | None:
    while isinstance(source, Excerpt | ByFrame | Cropped):
        source = source.whole
    if isinstance(source, VideoFile | JoinedFiles):
        return _remembered(source, tuple(cropping), night, tuple(map(version_of, paths_of(source))))
    return _measured(source, cropping, night)


@lru_cache(maxsize=64)
def _remembered(source: Source, cropping: tuple[tuple[str, str], ...], night: bool, version: object) -> Levels | None:
    return _measured(source, list(cropping), night)


def _measured(source: Source, cropping: Filters, night: bool) -> Levels | None:
    """The levels of a video that is faint throughout or, if asked for, those of its `night`."""
    whole: Levels | None = None
    dark: Levels | None = None
    layout, bright, dark_seconds, dark_since = None, False, 0.0, None
    with closing(_samples(source)) as samples:
        for picture in samples:
            heartbeat()
            if layout != frame_layout(picture.frame):
                layout = frame_layout(picture.frame)
                graph = filter_chain(picture.frame, [*cropping, *stored_grey("320:240")])
            graph.vpush(picture.frame)
            own = _own_levels(graph.vpull().to_ndarray(), picture.frame)
            faint = own.high - own.low < FAINT_VIDEO * LEVEL
            whole, bright = own.joined(whole or own), bright or not faint
            if bright and not night:
                return None
            if faint and own.high < DARK * LEVEL:
                dark = own.joined(dark or own)
                dark_seconds += 0.0 if dark_since is None else max(0.0, picture.time - dark_since)
                dark_since = picture.time
            else:
                dark_since = None
    if not bright:
        return whole
    return dark if dark_seconds >= NIGHT_SECONDS else None


def _samples(source: Source) -> Generator[Picture, None, None]:
    if isinstance(source, JoinedFiles):
        for part in source.parts():
            yield from _samples(part)
    elif isinstance(source, VideoFile):
        with closing(source.pictures()) as pictures:
            opening = takewhile(lambda picture: picture.time < DENSE_SECONDS, pictures)
            yield from _thinned(opening)
            longer = next(pictures, None) is not None
        if longer:
            yield from source.key_pictures(DENSE_SECONDS)
    else:
        assert not isinstance(source, ByFrame)
        for time in np.linspace(0, source.duration(), SPREAD_SAMPLES, endpoint=False).tolist():
            with closing(source.pictures(time)) as pictures:
                yield from islice(pictures, 1)


def _thinned(pictures: Iterable[Picture]) -> Generator[Picture, None, None]:
    due = 0.0
    for picture in pictures:
        if picture.time >= due:
            due = picture.time + DENSE_STEP
            yield picture


class Exposure:
    """Finds the levels for one reading. With no `source` it is live, and knows only the faint frames so far."""

    def __init__(self, source: Source | None = None) -> None:
        self._source = source
        self._found: dict[tuple[object, ...], Levels | None] = {}
        self._so_far: Levels | None = None
        self._telling: list[int] = []
        self._bright = False  # known not to be faint throughout

    def suspects(self, pixels: Bytes) -> bool:
        """Whether a frame is faint, and may have to be widened. A few pixels settle it for nearly every one."""
        few = pixels[8::16, 8::16]
        if few.size > 8:
            if self._telling and self._is_ordinary(few):
                return False
            order = np.argsort(few, axis=None, kind="stable")
            self._telling = order[:3].tolist() + order[-3:].tolist()
            if self._is_ordinary(few):
                return False
        low, high = _extremes(pixels)
        return high - low < FAINT_FRAME

    def _is_ordinary(self, few: Bytes) -> bool:
        """By the three darkest and the three brightest places of an earlier frame, which usually still are."""
        levels = [few.item(at) for at in self._telling]
        return min(levels[3:]) - max(levels[:3]) >= FAINT_FRAME or (self._bright and min(levels[3:]) > DARK)

    def levels_for(self, frame: av.VideoFrame, deep: NDArray[Any], cropping: Filters) -> Levels | None:
        """If a faint frame is to be widened. `deep` is its `stored_grey` after the `cropping`."""
        levels = self._levels(_own_levels(deep, frame), cropping)
        return levels if levels is not None and not levels.blank and levels.hold(deep) else None

    def _levels(self, met: Levels, cropping: Filters) -> Levels | None:
        night = met.high < DARK * LEVEL
        if self._source is None:
            # A plain, empty scene is faint too, so only darkness and 16 bits are widened.
            if met.high - met.low >= FAINT_VIDEO * LEVEL or not (night or met.step == 1):
                return None
            self._so_far = met.joined(self._so_far or met)
            return self._so_far
        if (key := (night, *cropping)) not in self._found:
            self._found[key] = _levels_of(self._source, cropping, night)
            self._bright |= self._found[key] is None
        return self._found[key]
