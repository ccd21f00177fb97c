"""Finds the video that a label file means, whichever computer it was written on."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from kinetrace.data.folders import VIDEO_ENDINGS
from kinetrace.errors import VideoError, attempted
from kinetrace.io.labels.rows import Playlist, Row
from kinetrace.problems import Problem, ReportProblem, label_problem
from kinetrace.runtime.cache import Cache, code_stamp, key_of
from kinetrace.runtime.names import readable
from kinetrace.runtime.workers import Workers
from kinetrace.video.sources import Stored, identity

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


def _duration(cache: Cache, video: Stored) -> float:
    content = identity(video) if cache.place else None
    return cache.memo(content and key_of("duration", code_stamp("video"), content), float, video.duration)


class Joiner:
    """Sorts rows by video, and reports those that fit none."""

    def __init__(self, data: Path, videos: dict[Path, Stored], report: ReportProblem) -> None:
        self._report = report
        self._data, self._index, self.videos = data, VideoIndex(list(videos)), videos
        self.durations: dict[Stored, float] = {}
        self._measured: set[Stored] = set()

    def measure(self, videos: Sequence[Stored], workers: Workers) -> None:
        duration = partial(attempted, partial(_duration, workers.cache))
        new = [video for video in dict.fromkeys(videos) if video not in self._measured]
        self._measured |= set(new)
        for video, result in zip(new, workers.map_distributed(duration, new, "Measuring the videos"), strict=True):
            if isinstance(result, VideoError):
                self._report(Problem("unreadable", True, [video.name], str(result)))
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
            message = f"'{names[0]}' could be {found[0]} or {found[1]}. Add its folder or ending."
        else:
            remedy = "Name the label file after its video" if rows[0].guessed else "Check the name"
            message = f"no video '{names[0]}' in {self._data}. {remedy}."
        self._report(label_problem(f"{_places(rows)}: {message}", serious=True))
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
                message = (
                    f"{rows[0].file}: the observation lasts {playlist.total:g} s but {playlist.videos[0]} lasts "
                    f"{lengths[0]:.1f} s. If other media came first, its times are off."
                )
                self._report(label_problem(message))
            yield self._find(playlist.videos, rows), rows
        elif len(lengths) < len(videos) or not complete:
            message = (
                f"{_places(rows)}: times run on across {', '.join(playlist.videos)}, but the videos here do not make "
                "up the whole observation. Add all its media, or export it from BORIS 8."
            )
            self._report(label_problem(message, serious=True))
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
