"""Writes frames as an H.264 file that any player opens."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

import av
from av.video.frame import PictureType

from kinetrace.runtime.arrays import Bytes
from kinetrace.runtime.files import atomic_write
from kinetrace.video.colour import Still, Upright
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


@contextmanager
def video_writer(
    path: Path, frame_rate: float, box: tuple[int, int] | None = None, hasty: bool = False
) -> Iterator[Callable[[Picture], None]]:
    """Gives a function that takes pictures and writes them upright, at their own times from the first one.

    They are shrunk to fit any `box`. A `hasty` copy is for looking through: larger, and quick to make and to seek in.
    """
    with atomic_write(path) as file, av.open(file, "w", format="mp4") as container:
        rate = Fraction(frame_rate).limit_denominator(1001)
        stream = container.add_stream("h264", rate, options=HASTY if hasty else CAREFUL)
        stream.thread_count = 1  # The bytes then do not depend on the number of cores.
        stream.codec_context.time_base = CLOCK
        origin, convert = 0.0, None

        def write(picture: Picture) -> None:
            nonlocal origin, convert
            if convert is None:
                origin, convert = picture.time, Upright(picture, "yuv420p", box)
                stream.width, stream.height = convert.width, convert.height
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
