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
from kinetrace.video.sources import Stored, check_clock, identity

SLIGHT_OVERRUN_SECONDS = 1.0
MAX_RIVALS = 8


def _parts(name: str) -> list[str]:
    """From the file name upwards."""
    return [part for part in re.split(r"[\\/]", readable(name).strip().casefold()) if part not in ("", ".")][::-1] or [
        ""
    ]


def _stem(name: str) -> str:
    stem, _, ending = name.rpartition(".")
    return stem if f".{ending}" in VIDEO_ENDINGS else name


class VideoIndex:
    """The videos at `paths`, which lie under `root` or were named exactly."""

    def __init__(self, paths: Sequence[Path], root: Path) -> None:
        self._by_stem: defaultdict[str, list[tuple[Path, list[str], int]]] = defaultdict(list)
        self._folders: set[str] = set()
        for path in paths:
            parts = _parts(str(path.absolute()))
            depth = len(path.relative_to(root).parts) if path.is_relative_to(root) else 0
            self._by_stem[_stem(parts[0])].append((path, parts, depth))
            self._folders.update(parts[1:depth])
        self._found: dict[str, tuple[int, list[Path]]] = {}

    def find(self, names: Sequence[str]) -> list[Path]:
        """The best matches of the first name that has any: the most folders in common, then the same ending."""
        return self.match(names)[1]

    def match(self, names: Sequence[str]) -> tuple[int, list[Path], str]:
        """The number of folders in common, the best matches, and the name that has them."""
        for name in names:
            if name not in self._found:
                self._found[name] = self._best(name)
            if self._found[name][1]:
                return *self._found[name], name
            if self._by_stem.get(_stem(_parts(name)[0])):  # It is another folder's video, under any of its names.
                break
        return 0, [], ""

    def _best(self, name: str) -> tuple[int, list[Path]]:
        wanted, scored = _parts(name), []
        relative = not re.match(r"[\\/~]|\w+:|\.\.", name.strip())
        for path, parts, depth in self._by_stem.get(_stem(wanted[0]), []):
            same = [ours == theirs for ours, theirs in zip(parts[1:], wanted[1:], strict=False)]
            shared = [*same, False].index(False)
            if shared == len(same) or not self._contradicts(wanted, parts, 1 + shared, depth, relative):
                scored.append(((shared, parts[0] == wanted[0], name.endswith(path.name)), path))
        best = max((score for score, _ in scored), default=(0, False, False))
        return best[0], [path for score, path in scored if score == best]

    def _contradicts(self, wanted: list[str], parts: list[str], level: int, depth: int, relative: bool) -> bool:
        """Whether the first folders that differ are siblings, and not just places on two computers.

        `depth` is the number of `parts` that lie under the root.
        """
        numbered_alike = re.sub(r"\d+", "0", wanted[level]) == re.sub(r"\d+", "0", parts[level])
        if level >= depth:
            return relative and numbered_alike
        same_parent = len(wanted) > level + 1 and wanted[level + 1 : level + 2] == parts[level + 1 : level + 2]
        only_folder = relative and len(wanted) == depth
        return numbered_alike or same_parent or only_folder or wanted[level] in self._folders


def _places(rows: Sequence[Row]) -> str:
    places = list(dict.fromkeys(row.place for row in rows))
    return f"{rows[0].file}, {', '.join(places[:20])}" + f" and {len(places) - 20:,} more" * (len(places) > 20)


def _duration(cache: Cache, video: Stored) -> float:
    check_clock(video)
    content = identity(video) if cache.place else None
    return cache.memo(content and key_of("duration", code_stamp("video"), content), float, video.duration)


class Joiner:
    """Sorts rows by video, and reports those that fit none."""

    def __init__(self, data: Path, videos: dict[Path, Stored], report: ReportProblem) -> None:
        self._report = report
        self._data, self._index, self.videos = data, VideoIndex(list(videos), data), videos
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
        rivals = self._rivals([(file, names) for file, names in alike if not isinstance(names, Playlist)])
        for (file, names), some in alike.items():
            if (file, names) in rivals:
                self._report(label_problem(f"{_places(some)}: {rivals[file, names]}", serious=True))
                continue
            for video, placed in (
                self._across(names, some, workers) if isinstance(names, Playlist) else [(self._find(names, some), some)]
            ):
                if video is not None and placed:
                    by_video[video] += placed
        return {video: by_video[video] for video in self.videos.values() if video in by_video}

    def _rivals(self, wanted: list[tuple[str, tuple[str, ...]]]) -> dict[tuple[str, object], str]:
        """Where one file names a video in several folders, only the one that fits best can be meant."""
        claims: defaultdict[tuple[str, Path], list[tuple[int, tuple[str, ...], str]]] = defaultdict(list)
        for file, names in wanted:
            shared, paths, name = self._index.match(names)
            if len(paths) == 1 and len(_parts(name)) > 1:
                claims[file, paths[0]].append((shared, names, name))
        lost: dict[tuple[str, object], str] = {}
        for (file, path), own in claims.items():
            best = max(shared for shared, _, _ in own)
            for shared, names, name in own:
                parts = _parts(name)
                # Rivals lie side by side. Paths that differ throughout are of two computers, and numbers are uploads.
                if len(parts) > shared + 1 and any(
                    _parts(other)[shared + 1 : shared + 2] not in ([], parts[shared + 1 : shared + 2])
                    and _parts(other)[shared + 2 :] == parts[shared + 2 :]
                    and (count > shared or (count == best and not parts[shared + 1].isdecimal()))
                    for count, _, other in own[:MAX_RIVALS]
                ):
                    lost[file, names] = (
                        f"no video '{name}' in {self._data}; {path} is another folder's. Check the path."
                    )
        return lost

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
