"""Writes frames as an H.264 file that any player opens."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
from av.video.frame import PictureType

from kinetrace.runtime.arrays import Bytes
from kinetrace.runtime.files import atomic_write
from kinetrace.video.colour import Upright
from kinetrace.video.pictures import Picture, picture_of
from kinetrace.video.view import DEFAULT_FRAME_RATE

CLOCK = Fraction(1, 90_000)
CAREFUL, HASTY = {"crf": "20", "preset": "veryfast"}, {"crf": "25", "preset": "ultrafast", "g": "50"}


def rate_of(times: Sequence[float]) -> float:
    """From the first few frames. It is only a hint to players, since every frame has its own time."""
    return min(max((len(times) - 1) / (times[-1] - times[0]), 1), 240) if len(times) > 1 else DEFAULT_FRAME_RATE


@contextmanager
def video_writer(
    path: Path, frame_rate: float, box: tuple[int, int] | None = None
) -> Iterator[Callable[[Picture], None]]:
    """Gives a function that takes pictures and writes them upright, at their own times from the first one.

    A copy that must fit a `box` is for looking through, so it is made in haste and is quick to seek in.
    """
    with atomic_write(path) as file, av.open(file, "w", format="mp4") as container:
        rate = Fraction(frame_rate).limit_denominator(1001)
        stream = container.add_stream("h264", rate, options=CAREFUL if box is None else HASTY)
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
