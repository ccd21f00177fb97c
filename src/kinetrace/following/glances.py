"""Small colour pictures of a video's regions, about ten a second: all that following looks at."""

import math
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kinetrace.runtime.arrays import Bytes
from kinetrace.runtime.subprocesses import heartbeat
from kinetrace.video.colour import Upright
from kinetrace.video.cropping import Cropper
from kinetrace.video.exposure import Exposure
from kinetrace.video.files import VideoFile
from kinetrace.video.pictures import Picture
from kinetrace.video.shortcuts import Needs
from kinetrace.video.sources import Source
from kinetrace.video.subjects import Subject

# Several subjects must be seen more often than one, to be kept apart.
SECONDS_APART, CROWDED_SECONDS_APART = 0.12, 0.06
# Of a region with one subject. Where there are more, they tend to be smaller.
PIXELS, MAX_PIXELS = 60_000, 320_000


class Glance(NamedTuple):
    """For each region in turn, its Y, U and V planes (3, height, width), flipped and turned as it says."""

    time: float
    planes: list[Bytes]

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in self.planes)


class Glancer:
    """Takes pictures one at a time. `regions` are subjects without tracks, in each of which `count` are followed."""

    def __init__(self, regions: Sequence[Subject], count: int, source: Source | None = None) -> None:
        self._regions, self._source, self._crop = regions, source, Cropper()
        pixels = min(MAX_PIXELS, PIXELS * count**0.65)
        self._zooms = [math.sqrt(pixels / math.prod(each.region.shown_size)) for each in regions]
        self.needs = Needs(SECONDS_APART if count == 1 else CROWDED_SECONDS_APART, 1 / max(self._zooms))
        self._converters: dict[int, Upright] = {}
        self._last = -1

    def push(self, picture: Picture) -> Glance | None:
        if (slot := self.needs.slot(picture.time)) <= self._last:
            return None
        self._last = slot
        return Glance(picture.time, [self._planes(picture, number) for number in range(len(self._regions))])

    def _planes(self, picture: Picture, number: int) -> Bytes:
        own = self._crop(picture, self._regions[number])
        assert own is not None
        if number not in self._converters:
            width, height = (round(self._zooms[number] * side) for side in own.upright_size)
            self._converters[number] = Upright(own, "yuv444p", (width, height), Exposure(self._source), "area")
        return np.array(self._converters[number](own).to_ndarray(), np.uint8)


def glances(source: Source, regions: Sequence[Subject], count: int) -> Generator[Glance, None, None]:
    glancer = Glancer(regions, count, source)
    lean = replace(source, needs=glancer.needs) if isinstance(source, VideoFile) else source
    with closing(lean.pictures()) as pictures:
        for picture in pictures:
            heartbeat()
            if (glance := glancer.push(picture)) is not None:
                yield glance
