"""Finds videos in folders, and clips in a folder per class."""

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from kinetrace.data.dataset import Recording
from kinetrace.errors import DataError, VideoError
from kinetrace.problems import ReportProblem, label_problem, log_problem
from kinetrace.runtime.names import counted, natural_key, readable
from kinetrace.video.frame_folders import is_numbered_image
from kinetrace.video.joined import PARTS_ENDING, listed_in
from kinetrace.video.raw_streams import RAW_ENDINGS
from kinetrace.video.sources import stored_at
from kinetrace.video.tiff import TIFF_ENDINGS, is_stack

log = logging.getLogger("kinetrace")

VIDEO_ENDINGS = frozenset((
    ".3g2", ".3gp", ".apng", ".asf", ".avi", ".dav", ".divx", ".dv", ".f4v", ".flv", ".gif", ".ivf", ".m1v", ".m2t",
    ".m2ts", ".m2v", ".m4v", ".mj2", ".mkv", ".mod", ".mov", ".mp4", ".mpe", ".mpeg", ".mpg", ".mts", ".mxf", ".nut",
    ".ogm", ".ogv", ".qt", ".rm", ".rmvb", ".seq", ".tod", ".ts", ".vob", ".vro", ".webm", ".wmv", ".y4m",
    PARTS_ENDING, *RAW_ENDINGS, *TIFF_ENDINGS,
))  # fmt: skip
# Cameras and microscopes write these, and only their makers' programs read them.
FOREIGN_ENDINGS = frozenset((
    ".braw", ".cine", ".csq", ".czi", ".dcimg", ".fmf", ".isxd", ".lif", ".mraw", ".nd2", ".r3d", ".ravi", ".sbfmf",
    ".ser", ".ufmf", ".wtv", ".yuv",
))  # fmt: skip
MIN_FRAMES, MOST_TIFFS_OPENED = 8, 200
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
    files, found = set(_video_files(entries)), list[Path]()
    for entry in entries:
        if entry.is_dir():
            if entry.resolve() not in ancestors:
                found += videos_in(entry, ancestors)
        elif entry in files:
            found.append(entry)
        elif entry.suffix.lower() in FOREIGN_ENDINGS:
            log.warning("%s: left out, as this kind of video cannot be read. Export it as H.264.", entry)
    # Images beside videos are snapshots. Sub-folders with no more frames than this one hold its thumbnails or masks.
    frames = sum(map(is_numbered_image, entries))
    if frames >= MIN_FRAMES and all(
        path.is_dir() and sum(map(is_numbered_image, entries_in(path))) <= frames for path in found
    ):
        found = [folder]
    yield from found


def _video_files(entries: list[Path]) -> list[Path]:
    """Those of a folder's entries that are videos of their own, and not parts of a recording or single images."""
    named = [entry for entry in entries if entry.suffix.lower() in VIDEO_ENDINGS]
    passed_over = {entry for entry in named if entry.suffix.lower() in TIFF_ENDINGS}
    # Thousands of frames are not all opened here. Reading them would find a stack among them.
    if len(passed_over) <= MOST_TIFFS_OPENED or is_stack(min(passed_over)):
        passed_over = {entry for entry in passed_over if not is_stack(entry)}
    for entry in named:
        if entry.suffix.lower() == PARTS_ENDING:
            with suppress(VideoError):  # Reading it will name the cause.
                passed_over.update(listed_in(entry))
    return [entry for entry in named if entry not in passed_over]


def class_folders(root: Path) -> dict[Path, list[Path]]:
    """The folders directly in `root`, each with the videos at any depth below it."""
    return {entry: list(videos_in(entry, frozenset({root.resolve()}))) for entry in entries_in(root) if entry.is_dir()}


def clips_by_folder(
    root: Path, frame_rate: float | None = None, report: ReportProblem = log_problem
) -> list[Recording]:
    """The clips under `root`, labelled by the name of their top folder."""
    folders = class_folders(root)
    loose = [entry for entry in _video_files(entries_in(root)) if entry not in folders]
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
