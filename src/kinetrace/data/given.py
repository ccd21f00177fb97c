"""What a Python caller passes as a video or as many: a path, a folder, an array of frames, or a list of those."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, cast

from kinetrace.data.folders import entries_in, videos_in
from kinetrace.errors import DataError, UsageError, VideoError
from kinetrace.video.sources import Source, Video, as_source, is_numbered_image, stored_at

Videos = Video | Iterable[Video]


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _items(videos: object) -> list[Any]:
    if _is_path(videos):
        return [videos]
    if not isinstance(videos, Iterable) or isinstance(videos, Mapping | bytes) or hasattr(videos, "columns"):
        raise UsageError(f"Give the videos as a path or a list of paths, not as {type(videos).__name__}.")
    return list(videos)


def as_paths(videos: object) -> list[Path]:
    """Of one path or many."""
    items = _items(videos)
    for item in items:
        if not _is_path(item):
            raise UsageError(f"Each video must be a path here, not {type(item).__name__}. Save frames to a file first.")
    return [Path(item).expanduser() for item in items]


def videos_at(path: Path) -> list[Path]:
    """The videos in a folder, at any depth. A file, or a folder of frames, is itself the only one."""
    if not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises for a name that is too long
        return [path]
    try:
        return list(videos_in(path)) or [path]  # It may have few frames.
    except DataError:
        if os.access(path, os.R_OK):
            raise
        return [path]  # Reading it will name the cause, and the other videos go on.


def is_several(video: object) -> bool:
    """Whether it is a folder of videos or a list of paths. A list of arrays is the frames of one video."""
    if isinstance(video, str | os.PathLike):
        return videos_at(path := Path(video).expanduser()) != [path]
    return isinstance(video, Iterable) and getattr(video, "ndim", 1) == 1 and _is_path(next(iter(video), None))


def one_source(video: Videos, frame_rate: float | None, remedy: str = "") -> Source:
    """The `remedy` is for a caller who gave several videos."""
    if is_several(video):
        what = f"{video}: this is a folder of videos" if _is_path(video) else "This is a list of videos"
        raise UsageError(f"{what}, where one is needed. {remedy}")
    _refuse_empty_folder(video)
    return as_source(cast(Video, video), frame_rate)


def one_or_several(videos: Videos, frame_rate: float | None) -> tuple[list[Source], bool]:
    """With whether several were given, so that one which fails need not stop the rest."""
    videos = list(videos) if isinstance(videos, Iterator) else videos
    several = is_several(videos)
    return sources_of(videos, frame_rate) if several else [one_source(videos, frame_rate)], several


def sources_of(videos: Videos, frame_rate: float | None) -> list[Source]:
    """One for each video in turn, with a folder of videos standing for all that it holds."""
    _refuse_empty_folder(videos)
    sources: list[Source] = []
    for video in _items(videos):
        if _is_path(video) and (inside := videos_at(path := Path(video).expanduser())) != [path]:
            sources += [stored_at(each, frame_rate) for each in inside]
        else:
            sources.append(as_source(video, frame_rate))
    return sources


def _refuse_empty_folder(video: object) -> None:
    if isinstance(video, str | os.PathLike) and os.path.isdir(path := Path(video).expanduser()):  # noqa: PTH112
        has_images = any(map(is_numbered_image, entries_in(path)))
        if not has_images and next(videos_in(path), None) is None:
            raise VideoError(f"{path}: this folder holds no videos. Check the path.")
