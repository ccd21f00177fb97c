"""Where frames come from: a file, a folder of frames or an array. All yield pictures with their times."""

import logging
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, cast

import av
import numpy as np
from numpy.typing import NDArray

from kinetrace.errors import UsageError, VideoError
from kinetrace.problems import Damage, ReportDamage, ignore_damage
from kinetrace.runtime.arrays import Doubles
from kinetrace.runtime.files import fingerprint
from kinetrace.runtime.names import natural_key
from kinetrace.video import norpix
from kinetrace.video.files import DECODER_OPTIONS, VideoFile
from kinetrace.video.pictures import Picture, picture_of
from kinetrace.video.view import DEFAULT_FRAME_RATE

log = logging.getLogger("kinetrace")

IMAGE_CODECS = {
    ".bmp": "bmp",
    ".jpeg": "mjpeg",
    ".jpg": "mjpeg",
    ".pgm": "pgm",
    ".png": "png",
    ".ppm": "ppm",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".webp": "webp",
}


def is_numbered_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_CODECS and path.stem[-1:].isdigit() and not path.name.startswith(".")


@dataclass(frozen=True)
class _EvenlySpaced(ABC):
    frame_rate: float

    def __post_init__(self) -> None:
        if not 0 < self.frame_rate < math.inf:
            raise UsageError(f"The frame rate must be above zero, not {self.frame_rate}.")

    @abstractmethod
    def duration(self) -> float: ...

    def entry_points(self, plan: Callable[[float], list[float]]) -> list[float]:
        return plan(self.duration())

    def frame_times(self) -> Doubles:
        return np.arange(round(self.duration() * self.frame_rate)) / self.frame_rate

    def picture_delay(self) -> float:
        return 0.0


@dataclass(frozen=True)
class FrameFolder(_EvenlySpaced):
    """Numbered images, in natural order."""

    path: Path

    @property
    def name(self) -> str:
        return str(self.path)

    def _images(self) -> list[Path]:
        try:
            return sorted(filter(is_numbered_image, self.path.iterdir()), key=lambda image: natural_key(image.name))
        except OSError as error:
            raise VideoError(f"{self.name}: cannot read this folder ({error.strerror}). Check the path.") from error

    def duration(self) -> float:
        return len(self._images()) / self.frame_rate

    def fingerprint(self) -> str:
        return fingerprint(self._images())

    def pictures(self, start: float = 0.0, report: ReportDamage = ignore_damage) -> Generator[Picture, None, None]:
        first = int(start * self.frame_rate)
        for index, image in enumerate(self._images()[first:], first):
            yield from _decoded(IMAGE_CODECS[image.suffix.lower()], image.read_bytes, index / self.frame_rate, report)


@dataclass(frozen=True)
class NorpixFile(_EvenlySpaced):
    path: Path

    @property
    def name(self) -> str:
        return str(self.path)

    def duration(self) -> float:
        return len(list(norpix.frame_places(self.path))) / self.frame_rate

    def fingerprint(self) -> str:
        return fingerprint([self.path])

    def pictures(self, start: float = 0.0, report: ReportDamage = ignore_damage) -> Generator[Picture, None, None]:
        places, first = list(norpix.frame_places(self.path)), int(start * self.frame_rate)
        with self.path.open("rb") as file:
            for index, (offset, length) in enumerate(places[first:], first):
                file.seek(offset)
                yield from _decoded("mjpeg", partial(file.read, length), index / self.frame_rate, report)


def _decoded(codec: str, content: Callable[[], bytes], time: float, report: ReportDamage) -> list[Picture]:
    """An image as a picture, or nothing if it is damaged."""
    try:
        decoder = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
        decoder.thread_count, decoder.options = 1, dict(DECODER_OPTIONS)
        [frame] = decoder.decode(av.Packet(content()))
    except (av.FFmpegError, OSError, ValueError):
        report(Damage("image", time, time))
        return []
    return [Picture(time, frame)]


@dataclass(frozen=True)
class VideoArray(_EvenlySpaced):
    """Frames in memory: uint8, grey (frames, height, width) or RGB (frames, height, width, 3)."""

    frames: NDArray[np.uint8]
    name = "<array>"

    def duration(self) -> float:
        return len(self.frames) / self.frame_rate

    def pictures(self, start: float = 0.0, report: ReportDamage = ignore_damage) -> Generator[Picture, None, None]:
        for index in range(int(start * self.frame_rate), len(self.frames)):
            yield picture_of(self.frames[index], index / self.frame_rate)


@dataclass(frozen=True)
class Excerpt:
    """A span of a video, as a video of its own."""

    whole: "Stored"
    start: float
    end: float

    @property
    def path(self) -> Path:
        return self.whole.path

    @property
    def name(self) -> str:
        return f"{self.whole.name} [{self.start:g}-{self.end:g} s]"

    def duration(self) -> float:
        return self.end - self.start

    def frame_times(self) -> Doubles:
        times = self.whole.frame_times()
        return np.maximum(0.0, times[(times > self.start - 1e-4) & (times < self.end - 1e-4)] - self.start)

    def picture_delay(self) -> float:
        return 0.0

    def fingerprint(self) -> str:
        return self.whole.fingerprint()

    def entry_points(self, plan: Callable[[float], list[float]]) -> list[float]:
        return []

    def pictures(self, start: float = 0.0, report: ReportDamage = ignore_damage) -> Generator[Picture, None, None]:
        with closing(self.whole.pictures(self.start + start, report)) as pictures:
            for picture in takewhile(lambda picture: picture.time < self.end - 1e-4, pictures):
                if picture.time > self.start - 1e-4:
                    yield replace(picture, time=max(0.0, picture.time - self.start))


@dataclass(frozen=True)
class ByFrame:
    """The frames `first` to `last` of a video, retimed so that each is one tick at the default frame rate."""

    whole: "Stored"
    first: int = 0
    last: int | None = None

    @property
    def name(self) -> str:
        return self.whole.name

    def entry_points(self, plan: Callable[[float], list[float]]) -> list[float]:
        return []

    def pictures(self, start: float = 0.0, report: ReportDamage = ignore_damage) -> Generator[Picture, None, None]:
        with closing(self.whole.pictures(0.0, report)) as pictures:
            for number, picture in islice(
                enumerate(pictures), self.first, None if self.last is None else self.last + 1
            ):
                yield replace(picture, time=number / DEFAULT_FRAME_RATE)


Stored = VideoFile | FrameFolder | NorpixFile | Excerpt
Source = Stored | VideoArray | ByFrame
Video = str | os.PathLike[str] | NDArray[Any]


def stored_at(path: Path, frame_rate: float | None = None) -> Stored:
    """A file, or a folder of frames that were taken at `frame_rate`."""
    if path.suffix.lower() == ".seq":
        return NorpixFile(frame_rate or norpix.frame_rate_of(path) or DEFAULT_FRAME_RATE, path)
    if not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises for a name that is too long
        return VideoFile(path)
    if frame_rate is None:
        log.warning(
            "Folders of frames are read at %g frames a second. Give the frame rate if it differs.", DEFAULT_FRAME_RATE
        )
    return FrameFolder(DEFAULT_FRAME_RATE if frame_rate is None else frame_rate, path)


def as_source(video: Video, frame_rate: float | None = None) -> Source:
    """What users pass as a video, as a source. A file has its own times; an array needs a `frame_rate`."""
    if isinstance(video, str | os.PathLike):
        source = stored_at(Path(video).expanduser(), frame_rate)
        if isinstance(source, VideoFile) and frame_rate is not None:
            raise UsageError(
                "A file's own timestamps are used. Give frame_rate only with an array or a folder of frames."
            )
        return source
    frames = np.asarray(video)
    if frame_rate is None or frames.ndim < 3 or len(frames) == 0:
        raise UsageError("A video is a path, or an array of frames with frame_rate=...")
    picture_of(frames[0], 0.0)
    return VideoArray(float(frame_rate), frames)


def identity(source: Source) -> str | None:
    """Equal for sources with equal pictures at equal times, wherever they lie. An array has none."""
    if isinstance(source, VideoArray):
        return None
    if isinstance(source, Excerpt | ByFrame):
        limits = (source.start, source.end) if isinstance(source, Excerpt) else (source.first, source.last)
        return (whole := identity(source.whole)) and f"{whole} {type(source).__name__} {limits}"
    try:
        return source.fingerprint() + ("" if isinstance(source, VideoFile) else f" at {source.frame_rate:g}")
    except (OSError, ValueError, VideoError):
        return None  # Reading it will name the cause.
