"""Reads the tracks that other tools have made, and finds those of each video."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from kinetrace.data.folders import entries_in
from kinetrace.errors import DataError, VideoError
from kinetrace.io.labels.rows import names_after
from kinetrace.io.matching import VideoIndex
from kinetrace.io.tracks import deeplabcut, mot, sleap
from kinetrace.io.tracks.boxes import INSTALL, Boxes

TEXT_ENDINGS, BINARY_ENDINGS = (".csv", ".txt"), (".slp", ".h5", ".hdf5")
LARGEST_TEXT_BYTES = 2**31


def _first_lines(path: Path) -> list[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(2**16).strip().splitlines()[:5]


def _holds_tracks(path: Path) -> bool:
    if path.suffix.lower() not in TEXT_ENDINGS:
        return path.suffix.lower() in BINARY_ENDINGS
    return mot.is_mot(lines := _first_lines(path)) or "".join(lines).startswith(("scorer", sleap.CSV_START))


def track_files(paths: Sequence[Path]) -> Iterator[Path]:
    """A folder stands for the files of tracks in it, at any depth."""
    for path in paths:
        if path.is_dir():
            yield from track_files([each for each in entries_in(path) if each.is_dir() or _holds_tracks(each)])
        elif path.is_file():
            yield path
        else:
            raise DataError(f"{path}: no such file of tracks. Check the path.")


def read_tracks(path: Path) -> list[Boxes]:
    """One for each video that the file has. Subjects that are never seen are left out."""
    try:
        if path.suffix.lower() in BINARY_ENDINGS:
            of_sleap = path.suffix.lower() == ".slp" or sleap.is_analysis(path)
            found = sleap.sleap_boxes(path) if of_sleap else deeplabcut.deeplabcut_boxes(path, [])
        elif path.stat().st_size > LARGEST_TEXT_BYTES:
            raise DataError(f"{path}: above the limit of {LARGEST_TEXT_BYTES // 2**30} GB for tracks as text.")
        elif "".join(lines := _first_lines(path)).startswith("scorer"):
            found = deeplabcut.deeplabcut_boxes(path, lines)
        elif "".join(lines).startswith(sleap.CSV_START):
            found = sleap.sleap_boxes(path)
        elif mot.is_mot(lines):
            found = mot.mot_boxes(path)
        else:
            raise DataError(f"{path}: not tracks as MOT text, DeepLabCut's .csv or .h5, or SLEAP's .slp, .h5 or .csv.")
    except ImportError as error:
        raise DataError(
            f"{path}: reading DeepLabCut's and SLEAP's files needs more packages. Run: {INSTALL}"
        ) from error
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError) as error:
        raise DataError(f"{path}: its tracks cannot be read ({str(error)[:100]}). Export them again.") from error
    seen = [np.isfinite(each.places).all(axis=2).any(axis=0) for each in found]
    return [
        replace(each, names=np.compress(own, each.names).tolist(), places=each.places[:, own])
        for each, own in zip(found, seen, strict=True)
    ]


def _names_of(path: Path) -> list[str]:
    """The videos that a file may be named after: SLEAP and DeepLabCut add words, and MOTChallenge has folders."""
    exported = re.sub(r"^.*\.\d{3}_(.*)\.analysis$", r"\1", path.stem)
    names = [re.split(r"DLC_?|DeepCut_", exported)[0], *names_after(path.stem)]
    sequence = path.absolute().parents[1].name if path.stem == path.absolute().parent.name == "gt" else None
    return [f"{sequence}/img1", sequence] if sequence else [f"/{path.absolute().parent.name}/{name}" for name in names]


class TrackFiles:
    """Some files or folders of tracks, and the videos that they may belong to."""

    def __init__(self, paths: Sequence[Path], videos: Sequence[Path], index: VideoIndex) -> None:
        # DeepLabCut writes each result in two formats.
        self._files = list({file.with_suffix(""): file for file in reversed(list(track_files(paths)))}.values())
        self._index, self._only_pair = index, len(self._files) == len(videos) == 1
        self._read = lru_cache(maxsize=4)(read_tracks)
        self._by_video: dict[Path, list[Path]] = {}
        for file in self._files:
            for video in index.find(_names_of(file)):
                self._by_video.setdefault(video, []).append(file)

    def of(self, video: Path) -> tuple[Path, Boxes]:
        """The file and the tracks of a video: by the file's name, or by the video that it names."""
        named = self._files if self._only_pair else self._by_video.get(video, [])
        found = [
            (file, boxes)
            for file in named or [each for each in self._files if each.suffix.lower() in BINARY_ENDINGS]
            for boxes in self._read(file)
            if (named and len(self._read(file)) == 1) or video in self._index.find([boxes.video or ""])
        ]
        if len(found) > 1:
            raise VideoError(f"{video}: both {found[0][0]} and {found[1][0]} have its tracks. Give only one.")
        if not found:
            raise VideoError(f"{video}: no file has its tracks. Name the file of tracks after the video.")
        return found[0]
