"""Writes frames as an H.264 file that any player opens."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

import av
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import ColorRange

from kinetrace.runtime.arrays import Bytes
from kinetrace.runtime.files import atomic_write
from kinetrace.video.colour import Still, Upright
from kinetrace.video.colour_tags import ColourTags
from kinetrace.video.pictures import Picture, picture_of
from kinetrace.video.view import DEFAULT_FRAME_RATE

Timed = TypeVar("Timed", Picture, Still)

CLOCK = Fraction(1, 90_000)
CAREFUL, HASTY = {"crf": "20", "preset": "veryfast"}, {"crf": "25", "preset": "ultrafast", "g": "50"}


def with_rate(items: Iterator[Timed]) -> tuple[Iterator[Timed], float]:
    """The same items, and the rate of the first few. It is only a hint to players: every frame has its own time."""
    opening = list(islice(items, 4))
    rate = (len(opening) - 1) / (opening[-1].time - opening[0].time) if len(opening) > 1 else DEFAULT_FRAME_RATE
    return chain(opening, items), min(max(rate, 1), 240)


class _Encodable:
    """Converts pictures like the first to upright YUV of ordinary dynamic range."""

    def __init__(self, first: Picture, box: tuple[int, int] | None) -> None:
        self.tags = ColourTags.of(first)
        self._to_rgb = Upright(first, "rgb24", box) if self.tags.is_hdr else None
        self._to_yuv = Upright(self._ordinary(first), "yuv420p", box)
        self.width, self.height = self._to_yuv.width, self._to_yuv.height

    def _ordinary(self, picture: Picture) -> Picture:
        if self._to_rgb is None:
            return picture
        pixels = self.tags.in_ordinary_range(np.asarray(self._to_rgb(picture).to_ndarray(), np.uint8))
        return Picture(picture.time, av.VideoFrame.from_ndarray(pixels, "rgb24"))

    def __call__(self, picture: Picture) -> av.VideoFrame:
        return self._to_yuv(self._ordinary(picture))


@contextmanager
def video_writer(
    path: Path,
    frame_rate: float,
    box: tuple[int, int] | None = None,
    hasty: bool = False,
    tags: ColourTags | None = None,
    comment: str = "",
) -> Iterator[Callable[[Picture], None]]:
    """Gives a function that takes pictures and writes them upright, at their own times from the first one.

    They are shrunk to fit any `box`. A `hasty` copy is for looking through: larger, and quick to make and to seek in.
    `tags` are for pictures that were drawn from a video, and so have lost their own.
    """
    with atomic_write(path) as file, av.open(file, "w", format="mp4") as container:
        if comment:
            container.metadata["comment"] = comment
        rate = Fraction(frame_rate).limit_denominator(1001)
        stream = container.add_stream("h264", rate, options=HASTY if hasty else CAREFUL)
        stream.thread_count = 1  # The bytes then do not depend on the number of cores.
        stream.codec_context.time_base = CLOCK
        origin, convert = 0.0, None

        def write(picture: Picture) -> None:
            nonlocal origin, convert
            if convert is None:
                origin, convert = picture.time, _Encodable(picture, box)
                stream.width, stream.height = convert.width, convert.height
                codec = stream.codec_context
                codec.colorspace, codec.color_primaries, codec.color_trc = (tags or convert.tags).ordinary
                codec.color_range = ColorRange.MPEG
            frame = convert(picture)
            frame.pts, frame.time_base = round((picture.time - origin) / CLOCK), CLOCK
            frame.pict_type, frame.duration = PictureType.NONE, round(1 / rate / CLOCK)
            container.mux(stream.encode(frame))

        yield write
        container.mux(stream.encode())


def write_video(path: Path, frames: Iterable[Bytes], frame_rate: float) -> None:
    """`frames` are grey or RGB."""
    with video_writer(path, frame_rate) as write:
        for index, pixels in enumerate(frames):
            write(picture_of(pixels, index / frame_rate))
