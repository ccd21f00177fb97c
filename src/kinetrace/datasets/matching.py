"""Finds the video that a label file means, whichever computer it was written on."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from kinetrace.datasets.folders import VIDEO_ENDINGS
from kinetrace.datasets.labels.rows import Playlist, Row
from kinetrace.errors import VideoError, attempted
from kinetrace.runtime.names import readable
from kinetrace.runtime.workers import Workers
from kinetrace.video.sources import Stored

log = logging.getLogger("kinetrace")

SLIGHT_OVERRUN_SECONDS = 1.0


def _parts(name: str) -> list[str]:
    """From the file name upwards."""
    return [part for part in re.split(r"[\\/]", readable(name).strip().casefold()) if part not in ("", ".")][::-1] or [
        ""
    ]


def _stem(name: str) -> str:
    stem, _, ending = name.rpartition(".")
    return stem if f".{ending}" in VIDEO_ENDINGS else name


class VideoIndex:
    def __init__(self, paths: Sequence[Path]) -> None:
        self._by_stem: defaultdict[str, list[tuple[Path, list[str]]]] = defaultdict(list)
        for path in paths:
            parts = _parts(str(path.absolute()))
            self._by_stem[_stem(parts[0])].append((path, parts))
        self._found: dict[str, list[Path]] = {}

    def find(self, names: Sequence[str]) -> list[Path]:
        """The best matches of the first name that has any: the most folders in common, then the same ending."""
        for name in names:
            if name not in self._found:
                self._found[name] = self._best(name)
            if self._found[name]:
                return self._found[name]
        return []

    def _best(self, name: str) -> list[Path]:
        wanted = _parts(name)

        def likeness(path: Path, parts: list[str]) -> tuple[int, bool, bool]:
            same = [ours == theirs for ours, theirs in zip(parts[1:], wanted[1:], strict=False)]
            return [*same, False].index(False), parts[0] == wanted[0], name.endswith(path.name)

        scored = [(likeness(path, parts), path) for path, parts in self._by_stem.get(_stem(wanted[0]), [])]
        best = max((score for score, _ in scored), default=None)
        return [path for score, path in scored if score == best]


def _places(rows: Sequence[Row]) -> str:
    return f"{rows[0].file}, {', '.join(dict.fromkeys(row.place for row in rows))}"


class Joiner:
    """Sorts rows by video, and logs as errors those that fit none."""

    def __init__(self, data: Path, videos: dict[Path, Stored]) -> None:
        self._data, self._index, self.videos = data, VideoIndex(list(videos)), videos
        self.durations: dict[Stored, float] = {}
        self._measured: set[Stored] = set()

    def measure(self, videos: Sequence[Stored], workers: Workers) -> None:
        duration = partial(attempted, lambda video: video.duration())
        new = [video for video in dict.fromkeys(videos) if video not in self._measured]
        self._measured |= set(new)
        for video, result in zip(new, workers.spread(duration, new, "Measuring the videos"), strict=True):
            if isinstance(result, VideoError):
                log.error("%s", result)
            else:
                self.durations[video] = result

    def join(self, rows: list[Row], workers: Workers) -> dict[Stored, list[Row]]:
        alike: defaultdict[tuple[str, tuple[str, ...] | Playlist], list[Row]] = defaultdict(list)
        for row in rows:
            alike[row.file, row.playlist or row.videos].append(row)
        by_video: defaultdict[Stored, list[Row]] = defaultdict(list)
        for (_, names), some in alike.items():
            for video, placed in (
                self._across(names, some, workers) if isinstance(names, Playlist) else [(self._find(names, some), some)]
            ):
                if video is not None and placed:
                    by_video[video] += placed
        return {video: by_video[video] for video in self.videos.values() if video in by_video}

    def _find(self, names: Sequence[str], rows: list[Row]) -> Stored | None:
        found = self._index.find(names) or (list(self.videos) if rows[0].guessed and len(self.videos) == 1 else [])
        if len(found) == 1:
            return self.videos[found[0]]
        if found:
            log.error("%s: '%s' could be %s or %s. Add its folder or ending.", _places(rows), names[0], *found[:2])
        else:
            remedy = "Name the label file after its video" if rows[0].guessed else "Check the name"
            log.error("%s: no video '%s' in %s. %s.", _places(rows), names[0], self._data, remedy)
        return None

    def _across(
        self, playlist: Playlist, rows: list[Row], workers: Workers
    ) -> Iterator[tuple[Stored | None, list[Row]]]:
        """Cut events at the joins of a playlist, and count their times from each video's own start."""
        found = [self._index.find([name]) for name in playlist.videos]
        videos = [self.videos[paths[0]] if len(paths) == 1 else None for paths in found]
        self.measure([video for video in videos if video is not None], workers)
        lengths = playlist.durations or [self.durations[video] for video in videos if video in self.durations]
        complete = playlist.total is None or abs(sum(lengths) - playlist.total) <= SLIGHT_OVERRUN_SECONDS * len(videos)
        if len(videos) == 1:
            if lengths and not complete:
                log.warning(
                    "%s: the observation lasts %g s but %s lasts %.1f s. If other media came first, its times are off.",
                    rows[0].file,
                    playlist.total,
                    playlist.videos[0],
                    lengths[0],
                )
            yield self._find(playlist.videos, rows), rows
        elif len(lengths) < len(videos) or not complete:
            log.error(
                "%s: times run on across %s, but the videos here do not make up the whole observation. "
                "Add all its media, or export it from BORIS 8.",
                _places(rows),
                ", ".join(playlist.videos),
            )
        else:
            offset = 0.0
            for number, (name, length) in enumerate(zip(playlist.videos, lengths, strict=True)):
                stop = offset + length if number + 1 < len(lengths) else float("inf")
                if inside := list(filter(None, map(partial(_cut, offset, stop), rows))):
                    yield self._find([name], inside), inside
                offset = stop


def _cut(offset: float, stop: float, row: Row) -> Row | None:
    start, end = row.start or 0.0, row.end or 0.0
    if start >= stop or (end <= offset and start < offset and offset > 0):
        return None
    return replace(row, start=max(start, offset) - offset, end=min(end, stop) - offset)
