"""Finds videos in folders, and clips in a folder per class."""

import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from kinetrace.data.dataset import Recording
from kinetrace.errors import DataError
from kinetrace.problems import ReportProblem, label_problem, log_problem
from kinetrace.runtime.names import counted, natural_key, readable
from kinetrace.video.sources import is_numbered_image, stored_at

log = logging.getLogger("kinetrace")

VIDEO_ENDINGS = frozenset((
    ".3g2", ".3gp", ".asf", ".avi", ".divx", ".dv", ".flv", ".gif", ".h264", ".h265", ".hevc", ".m2t", ".m2ts",
    ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mod", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".nut",
    ".ogv", ".qt", ".rm", ".rmvb", ".seq", ".tod", ".ts", ".vob", ".webm", ".wmv", ".y4m",
))  # fmt: skip
MIN_FRAMES = 8
# Archive tools and network drives leave these, with files inside that are named like the videos.
LITTER = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})


def entries_in(folder: Path) -> list[Path]:
    try:
        entries = [entry for entry in folder.iterdir() if not entry.name.startswith(".") and entry.name not in LITTER]
    except OSError as error:
        raise DataError(f"{folder}: cannot read this folder ({error.strerror}). Check the path.") from error
    return sorted(entries, key=lambda entry: natural_key(entry.name))


def videos_in(folder: Path, ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """The videos and folders of frames at any depth, in natural order. Links are followed, but not in circles."""
    ancestors |= {folder.resolve()}
    entries = entries_in(folder)
    if sum(map(is_numbered_image, entries)) >= MIN_FRAMES and VIDEO_ENDINGS.isdisjoint(
        entry.suffix.lower() for entry in entries
    ):
        yield folder
        return
    for entry in entries:
        if entry.is_dir():
            if entry.resolve() not in ancestors:
                yield from videos_in(entry, ancestors)
        elif entry.suffix.lower() in VIDEO_ENDINGS:
            yield entry


def class_folders(root: Path) -> dict[Path, list[Path]]:
    """The folders directly in `root`, each with the videos at any depth below it."""
    return {entry: list(videos_in(entry, frozenset({root.resolve()}))) for entry in entries_in(root) if entry.is_dir()}


def clips_by_folder(
    root: Path, frame_rate: float | None = None, report: ReportProblem = log_problem
) -> list[Recording]:
    """The clips under `root`, labelled by the name of their top folder."""
    folders = class_folders(root)
    loose = [entry for entry in entries_in(root) if entry not in folders and entry.suffix.lower() in VIDEO_ENDINGS]
    clips = [
        Recording.clip(stored_at(path, frame_rate), readable(folder.name))
        for folder, paths in folders.items()
        for path in paths
    ]
    if not clips:
        problem = "its videos are not in sub-folders" if loose else "it holds no videos"
        raise DataError(
            f"{root}: {problem}. Put the clips of each action in a sub-folder named after it, or give --labels."
        )
    if loose:
        amount = counted(len(loose), "video")
        report(label_problem(f"{root}: left out {amount} outside the class folders, such as {loose[0].name}."))
    for folder in (folder for folder, paths in folders.items() if not paths):
        report(label_problem(f"{folder}: no videos here, so it is not a class."))
    return clips


def videos_named(paths: Iterable[Path]) -> dict[Path, Path]:
    """The files in `paths` and the videos in its folders, each with its path below the folder that was given.

    A folder with none is logged as an error.
    """
    found: dict[Path, Path] = {}
    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises for a name that is too long
            found.setdefault(path, Path(path.name))
            continue
        try:
            inside = {
                video: Path(path.resolve().name) if video == path else video.relative_to(path)
                for video in videos_in(path)
            }
            if not inside:
                raise DataError(f"{path}: this folder holds no videos. Check the path.")
            found |= inside
        except DataError as error:
            log.error("%s", error)
    return found
