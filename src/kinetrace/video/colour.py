"""Pictures as people see them: upright, in colour, with square pixels."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from typing import NamedTuple

import av
import numpy as np
from av.filter import Graph

from kinetrace.runtime.arrays import Bytes
from kinetrace.video.exposure import Exposure, stored_grey
from kinetrace.video.filters import Filters, filter_chain, frame_layout
from kinetrace.video.pictures import Picture
from kinetrace.video.sources import Source

NEAR_SECONDS = 4.0  # Reading on is quicker than seeking that far.


class Upright:
    """Converts pictures to the size of the first, which is shrunk to fit `box` and made even, as H.264 needs.

    With an `exposure`, faint pictures are widened as they are for analysis. `method` is FFmpeg's way of scaling.
    """

    def __init__(
        self,
        first: Picture,
        pixel_format: str,
        box: tuple[int, int] | None = None,
        exposure: Exposure | None = None,
        method: str = "bilinear",
    ) -> None:
        own = first.upright_size
        zoom = 1 if box is None else min(1, box[0] / own[0], box[1] / own[1])
        self.width, self.height = (max(2, side + side % 2) for side in (round(zoom * side) for side in own))
        self._format, self._exposure, self._method = pixel_format, exposure, method
        self._graphs: dict[object, Graph] = {}
        self._glances: dict[object, Graph] = {}

    def __call__(self, picture: Picture) -> av.VideoFrame:
        widening = self._widening(picture.frame)
        if (layout := (frame_layout(picture.frame), *widening)) not in self._graphs:
            levels = "" if self._format == "rgb24" else ":out_range=limited"
            scale = f"{self.width}:{self.height}:flags={self._method}{levels}"
            steps = [("sidedata", "delete"), ("scale", scale), ("setsar", "1"), ("format", self._format)]
            self._graphs = {layout: filter_chain(picture.frame, [*widening, *picture.turning, *steps])}
        self._graphs[layout].vpush(picture.frame)
        return self._graphs[layout].vpull()

    def _widening(self, frame: av.VideoFrame) -> Filters:
        if self._exposure is None:
            return []
        if (layout := frame_layout(frame)) not in self._glances:
            self._glances = {layout: filter_chain(frame, stored_grey("320:240", "neighbor"))}
        self._glances[layout].vpush(frame)
        deep = self._glances[layout].vpull().to_ndarray()
        faint = self._exposure.suspects((deep // 256).astype(np.uint8))
        levels = self._exposure.levels_for(frame, deep, []) if faint else None
        return [] if levels is None else levels.filters()


class Still(NamedTuple):
    """RGB `pixels` at `time` seconds, of a source that is `source_size` when upright."""

    time: float
    pixels: Bytes
    source_size: tuple[int, int]

    @property
    def nbytes(self) -> int:
        return self.pixels.nbytes


def stills(source: Source, box: tuple[int, int]) -> Generator[Still, None, None]:
    convert = None
    for picture in source.pictures():
        convert = convert or Upright(picture, "rgb24", box, Exposure(source))
        yield Still(picture.time, np.array(convert(picture).to_ndarray(), np.uint8), picture.upright_size)


def pictures_at(source: Source, times: Sequence[float], box: tuple[int, int]) -> list[Bytes]:
    """The RGB picture at each of some rising `times`. The last one stands in for any after the end."""
    found: list[Bytes] = []
    picture, convert, seeks = None, None, True
    pictures: Iterator[Picture] = iter([])
    with ExitStack() as reading:
        for time in times:
            if picture is None or (seeks and time > picture.time + NEAR_SECONDS):
                reading.close()
                pictures = reading.enter_context(closing(source.pictures(time)))
                if (picture := next(pictures, picture)) is None:
                    return []
                seeks = picture.time > 0 or time < 10 * NEAR_SECONDS
            for picture in chain([picture], pictures):  # noqa: B020
                if picture.time >= time - 0.01:
                    break
            convert = convert or Upright(picture, "rgb24", box, Exposure(source))
            found.append(np.array(convert(picture).to_ndarray(), np.uint8))
    return found
