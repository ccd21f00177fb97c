"""Where frames come from: a file, a folder of frames or an array. All yield pictures with their times."""

import logging
import os
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import numpy as np
from numpy.typing import NDArray

from kinetrace.errors import UsageError, VideoError
from kinetrace.problems import ReportDamage, ignore_damage
from kinetrace.runtime.arrays import Doubles
from kinetrace.runtime.subprocesses import heartbeat, stream_from_subprocess
from kinetrace.runtime.threads import check_cancelled
from kinetrace.video.cropping import Cropper
from kinetrace.video.files import VideoFile, no_rate_error
from kinetrace.video.frame_folders import FrameFolder
from kinetrace.video.frame_folders import is_numbered_image as is_numbered_image
from kinetrace.video.joined import PARTS_ENDING, JoinedFiles, listed_in
from kinetrace.video.norpix import NorpixFile
from kinetrace.video.pictures import Picture, picture_of
from kinetrace.video.single_files import file_at
from kinetrace.video.spaced import EvenlySpaced, check_rate
from kinetrace.video.subjects import Subject
from kinetrace.video.tiff import TiffStack
from kinetrace.video.view import DEFAULT_FRAME_RATE

log = logging.getLogger("kinetrace")

Item = TypeVar("Item")


@dataclass(frozen=True)
class VideoArray(EvenlySpaced):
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


@dataclass(frozen=True)
class Cropped:
    """One subject of a video, as a video of its own. It has no pictures while the subject is out of view."""

    whole: "Source"
    subject: Subject

    @property
    def _stored(self) -> "Stored":
        return cast("Stored", self.whole)

    @property
    def path(self) -> Path:
        return self._stored.path

    @property
    def name(self) -> str:
        return self.whole.name

    def duration(self) -> float:
        return self._stored.duration()

    def frame_times(self) -> Doubles:
        return self._stored.frame_times()

    def picture_delay(self) -> float:
        return self._stored.picture_delay()

    def fingerprint(self) -> str:
        return self._stored.fingerprint()

    def entry_points(self, plan: Callable[[float], list[float]]) -> list[float]:
        return self.whole.entry_points(plan)

    def pictures(self, start: float = 0.0, report: ReportDamage = ignore_damage) -> Generator[Picture, None, None]:
        crop = Cropper()
        with closing(self.whole.pictures(start, report)) as pictures:
            for picture in pictures:
                heartbeat()
                if (own := crop(picture, self.subject)) is not None:
                    yield own


Stored = VideoFile | FrameFolder | NorpixFile | TiffStack | JoinedFiles | Excerpt | Cropped
Source = Stored | VideoArray | ByFrame
Video = str | os.PathLike[str] | NDArray[Any]


@overload
def whole_of(source: Stored) -> Stored: ...
@overload
def whole_of(source: Source) -> Source: ...
def whole_of(source: Source) -> Source:
    """The video that a subject was cut from; any other is its own."""
    return source.whole if isinstance(source, Cropped) else source


def excerpt_of(video: Stored, start: float, end: float) -> Stored:
    """A subject stays one."""
    if not isinstance(video, Cropped):
        return Excerpt(video, start, end)
    subject = video.subject.around(start, end)
    if subject.track is not None:
        subject = replace(
            subject, track=replace(subject.track, times=subject.track.times - start, end=subject.track.end - start)
        )
    return Cropped(Excerpt(whole_of(video), start, end), subject)


def subject_of(source: Source) -> Subject | None:
    return source.subject if isinstance(source, Cropped) else None


def subject_name(source: Source) -> str | None:
    """None for the whole picture."""
    return source.subject.name if isinstance(source, Cropped) else None


def title_of(source: Source) -> str:
    """For messages: the video's name, with any subject's."""
    return source.name if (name := subject_name(source)) is None else f"{source.name}, subject {name}"


def decoded_apart(
    source: Source, work: Callable[..., Generator[Item, None, None]], *arguments: object
) -> Generator[Item, None, None]:
    """The items of `work(source, *arguments)`, which runs in a decoding process unless the frames are in memory."""
    in_memory, task = isinstance(whole_of(source), VideoArray), (source, *arguments)
    with closing(work(*task) if in_memory else stream_from_subprocess(source.name, work, *task)) as items:
        for item in items:
            check_cancelled()
            yield item


def stored_at(path: Path, frame_rate: float | None = None) -> Stored:
    """A file, a list of parts or a folder of frames. `frame_rate` is for those without timestamps."""
    if frame_rate is not None:
        check_rate(frame_rate)
    source: Stored
    if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises for a name that is too long
        source = FrameFolder(frame_rate or DEFAULT_FRAME_RATE, path, guessed=frame_rate is None)
    else:
        source = JoinedFiles(path, frame_rate) if path.suffix.lower() == PARTS_ENDING else file_at(path, frame_rate)
    if isinstance(source, FrameFolder | TiffStack) and source.guessed:
        log.warning(
            "Folders and stacks of frames are read at %g frames a second. Give the frame rate if it differs.",
            DEFAULT_FRAME_RATE,
        )
    return source


def check_clock(source: Source) -> None:
    """Raises `VideoError` if the video's times would be a guess."""
    if isinstance(source, JoinedFiles):
        for part in source.parts():
            check_clock(part)
    elif isinstance(source, Excerpt | Cropped):
        check_clock(source.whole)
    elif isinstance(source, EvenlySpaced) and source.guessed:
        raise no_rate_error(source.name)


def paths_of(source: Stored) -> list[Path]:
    """What no output may replace."""
    source = whole_of(source)
    with suppress(VideoError):  # Reading it will name the cause.
        if isinstance(source, JoinedFiles):
            return [source.path, *listed_in(source.path)]
    return [source.path]


def as_source(video: Video, frame_rate: float | None = None) -> Source:
    """What users pass as a video, as a source. Most files have their own times; an array needs a `frame_rate`."""
    if isinstance(video, str | os.PathLike):
        source = stored_at(Path(video).expanduser(), frame_rate)
        if isinstance(source, VideoFile) and source.frame_rate != frame_rate:
            raise UsageError(
                "A file's own timestamps are used. "
                "Give frame_rate only with an array, a folder of frames, a TIFF stack or a raw stream."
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
    if isinstance(source, Cropped):
        return (whole := identity(source.whole)) and f"{whole} {source.subject.key}"
    if isinstance(source, Excerpt | ByFrame):
        limits = (source.start, source.end) if isinstance(source, Excerpt) else (source.first, source.last)
        return (whole := identity(source.whole)) and f"{whole} {type(source).__name__} {limits}"
    try:
        return source.fingerprint() + ("" if source.frame_rate is None else f" at {source.frame_rate:g}")
    except (OSError, ValueError, VideoError):
        return None  # Reading it will name the cause.
