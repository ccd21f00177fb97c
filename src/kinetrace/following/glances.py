"""Small colour pictures of a video's regions, some fifteen a second: all that following looks at."""

import math
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from kinetrace.runtime.arrays import Bytes
from kinetrace.runtime.subprocesses import heartbeat
from kinetrace.video.colour import Upright
from kinetrace.video.cropping import Cropper
from kinetrace.video.exposure import Exposure
from kinetrace.video.pictures import Picture
from kinetrace.video.sources import Source
from kinetrace.video.subjects import Subject

MIN_SECONDS_APART = 1 / 16
# Of a region with one subject. Where there are more, they tend to be smaller.
PIXELS, MAX_PIXELS = 80_000, 320_000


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
        self._pixels, self._last = min(MAX_PIXELS, PIXELS * math.sqrt(count)), -math.inf
        self._converters: dict[int, Upright] = {}

    def push(self, picture: Picture) -> Glance | None:
        if picture.time - self._last < MIN_SECONDS_APART:
            return None
        self._last = picture.time
        return Glance(picture.time, [self._planes(picture, number) for number in range(len(self._regions))])

    def _planes(self, picture: Picture, number: int) -> Bytes:
        own = self._crop(picture, self._regions[number])
        assert own is not None
        if number not in self._converters:
            width, height = own.upright_size
            zoom = math.sqrt(self._pixels / (width * height))
            box = (round(zoom * width), round(zoom * height))
            self._converters[number] = Upright(own, "yuv444p", box, Exposure(self._source))
        return np.array(self._converters[number](own).to_ndarray(), np.uint8)


def glances(source: Source, regions: Sequence[Subject], count: int) -> Generator[Glance, None, None]:
    glancer = Glancer(regions, count, source)
    with closing(source.pictures()) as pictures:
        for picture in pictures:
            heartbeat()
            if (glance := glancer.push(picture)) is not None:
                yield glance
