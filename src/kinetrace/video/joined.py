"""A recording that the camera split into several files. A `.parts` file beside them lists their names."""

import math
import os
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from kinetrace.errors import VideoError
from kinetrace.problems import Damage, ReportDamage, ignore_damage
from kinetrace.runtime.arrays import Doubles
from kinetrace.runtime.files import fingerprint
from kinetrace.runtime.names import readable
from kinetrace.runtime.subprocesses import run_in_subprocess
from kinetrace.video.files import VideoFile
from kinetrace.video.pictures import Picture
from kinetrace.video.single_files import SingleFile, file_at, version_of

PARTS_ENDING = ".parts"
LONGEST_LIST_BYTES = 2**20


def listed_in(path: Path) -> list[Path]:
    """The files that a list names. Each is looked up among its neighbours, so no name can lead anywhere else."""
    try:
        if not path.is_file():
            raise VideoError(f"{path}: no such file. Check the path.")
        if path.stat().st_size > LONGEST_LIST_BYTES:
            raise VideoError(f"{path}: too large for a list of parts. Write one file name on each line.")
        content = path.read_bytes()
        neighbours = {readable(entry.name): entry for entry in path.parent.iterdir()}
    except OSError as error:
        raise VideoError(f"{path}: cannot read it ({error.strerror}). Check the path.") from error
    text = content.decode("utf-16" if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig", "replace")
    parts: dict[Path, None] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if not (name := readable(line.strip())):
            continue
        part = neighbours.get(name)
        if part is None or not os.path.isfile(part) or part.suffix.lower() == PARTS_ENDING:  # noqa: PTH113
            raise VideoError(
                f"{path}, line {number}: {name[:80]!r} is not a video file in the same folder. "
                "Write one file name on each line, in UTF-8, without a folder."
            )
        if part in parts:
            raise VideoError(f"{path}, line {number}: {name} is listed twice. Remove one.")
        parts[part] = None
    if not parts:
        raise VideoError(f"{path}: it lists no files. Write one file name on each line.")
    return list(parts)


@dataclass(frozen=True)
class JoinedFiles:
    """Each part starts where the one before ends. `frame_rate` is for parts without timestamps."""

    path: Path
    frame_rate: float | None = None

    @property
    def name(self) -> str:
        return str(self.path)

    def parts(self) -> list[SingleFile]:
        return [file_at(path, self.frame_rate) for path in listed_in(self.path)]

    def _placed(self, seconds_of: Callable[[SingleFile], float]) -> Iterator[tuple[SingleFile, float, float]]:
        """Each part with its start and end."""
        start = 0.0
        for part in self.parts():
            end = start + seconds_of(part)
            yield part, start, end
            start = end

    def duration(self) -> float:
        return list(self._placed(_seconds))[-1][2]

    def frame_times(self) -> Doubles:
        return np.concatenate([start + part.frame_times() for part, start, _ in self._placed(_seconds)])

    def picture_delay(self) -> float:
        return self.parts()[0].picture_delay()

    def fingerprint(self) -> str:
        return fingerprint(listed_in(self.path))

    def entry_points(self, plan: Callable[[float], list[float]]) -> list[float]:
        placed, points = list(self._placed(_seconds)), [0.0]
        if wanted := plan(placed[-1][2]):
            for part, start, _ in placed:
                for point in (0.0, *part.entry_points(plan)):
                    points += [start + point] if start + point > points[-1] + 0.75 * wanted[0] else []
        return points[1:]

    def pictures(self, start: float = 0.0, report: ReportDamage = ignore_damage) -> Generator[Picture, None, None]:
        latest, stance = -math.inf, None
        for part, offset, end in self._placed(_seconds_here):
            if end <= start:
                continue
            shown = 0
            with closing(part.pictures(max(0.0, start - offset), partial(_report_later, report, offset))) as pictures:
                for shown, picture in enumerate(pictures, 1):
                    if shown == 1:
                        before, stance = stance, (picture.upright_size, picture.turning)
                        if before not in (None, stance):
                            raise VideoError(
                                f"{self.name}: {part.path.name} differs in size or rotation from the part before. "
                                "List only the files of one recording."
                            )
                    if offset + picture.time > latest:
                        latest = offset + picture.time
                        yield replace(picture, time=latest)
            if not shown and start <= offset:
                raise VideoError(f"{part.name}: no frame could be decoded. Copy or export it again.")


def _report_later(report: ReportDamage, seconds: float, damage: Damage) -> None:
    report(replace(damage, start=damage.start + seconds, end=damage.end + seconds))


def _seconds(part: SingleFile) -> float:
    return run_in_subprocess(part.name, _seconds_here, part)


def _seconds_here(part: SingleFile) -> float:
    return _remembered_seconds(part, version_of(part.path))


@lru_cache(maxsize=4096)
def _remembered_seconds(part: SingleFile, version: object) -> float:
    """Every reading needs the length of all the parts before its start."""
    return part.read_duration() if isinstance(part, VideoFile) else part.duration()
