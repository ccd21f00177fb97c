"""Joins the rows of label files to videos, and reports every row that does not fit."""

import logging
import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kinetrace.datasets.examples import Clip, Event, Recording
from kinetrace.datasets.folders import videos_in
from kinetrace.datasets.labels import label_files, read_labels
from kinetrace.datasets.labels.rows import IGNORED, WATCHED, Row
from kinetrace.datasets.matching import SLIGHT_OVERRUN_SECONDS, Joiner
from kinetrace.datasets.watching import inferred_watching, usual_pause
from kinetrace.errors import DataError, UsageError
from kinetrace.runtime.names import counted, readable
from kinetrace.runtime.spans import Span, union, without
from kinetrace.runtime.workers import Workers
from kinetrace.video.sources import Stored, stored_at

log = logging.getLogger("kinetrace")

# Subtitles and ELAN cannot hold an event of no length, so an instant lasts a millisecond there.
INSTANT_SECONDS = 0.0015
SEEN_AROUND_INSTANT = 0.3


@dataclass(frozen=True)
class Labels:
    """Label files and how to read them. `only` picks subjects or tiers; `rate` is for files that count frames.

    With `all_watched`, every labelled video counts as looked through from start to end.
    """

    files: str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
    only: str | Sequence[str] = ()
    rate: float | None = None
    all_watched: bool = False

    def __post_init__(self) -> None:
        if self.rate is not None and not 0 < self.rate < 1e6:
            raise UsageError(f"The labels' frame rate must be above zero, not {self.rate}.")

    @property
    def paths(self) -> list[Path]:
        return [
            Path(file).expanduser()
            for file in ([self.files] if isinstance(self.files, str | os.PathLike) else self.files)
        ]

    @property
    def inputs(self) -> list[Path]:
        """Every file that will be read."""
        return [file for path in self.paths for file in (label_files(path) if path.is_dir() else [path])]

    @property
    def picks(self) -> Sequence[str]:
        return [self.only] if isinstance(self.only, str) else self.only


def annotated(
    data: Path, labels: Labels, frame_rate: float | None, workers: Workers
) -> tuple[list[Clip], list[Recording]]:
    """Clips, if every video has one label and no times; otherwise recordings."""
    if not data.exists():
        raise DataError(f"{data}: no such folder. Check the path.")
    paths = list(videos_in(data)) if data.is_dir() else [data]
    if not paths:
        raise DataError(f"{data}: it holds no videos. Check the path.")
    rows = _with_one_spelling(read_labels(labels.paths, labels.rate or frame_rate))
    _check_picks(rows, labels.picks)
    joiner = Joiner(data, {path: stored_at(path, frame_rate) for path in paths})
    timed = any(row.start is not None or row.label in (WATCHED, IGNORED) for row in rows)
    by_video = joiner.join(rows, workers)
    picked = {video: [row for row in rows if _is_picked(row, labels.picks)] for video, rows in by_video.items()}
    if unlabelled := [path for path in paths if joiner.videos[path] not in by_video]:
        log.warning("No labels, and so no use, for %s, such as %s.", counted(len(unlabelled), "video"), unlabelled[0])
    if not any(picked.values()):
        raise DataError(f"{data}: none of the labels belongs to a readable video here. See the messages above.")
    if not timed and all(len({row.label for row in rows}) <= 1 for rows in picked.values()):
        return [Clip(video, rows[0].label, _group_of(rows)) for video, rows in picked.items() if rows], []
    joiner.measure(list(by_video), workers)
    placed = {
        video: list(_within(rows, video, joiner.durations[video]))
        for video, rows in by_video.items()
        if video in joiner.durations
    }
    if not (recordings := _recordings(placed, joiner.durations, labels)):
        raise DataError(f"{data}: none of the labels lies within a readable video. See the messages above.")
    return [], recordings


def _with_one_spelling(rows: list[Row]) -> list[Row]:
    """Labels that differ only in case or spacing are one. Single letters are key codes, in which case matters."""

    def tidy(label: str) -> str:
        return " ".join(readable(label).replace("\0", "").split())

    def key(label: str) -> str:
        folded = unicodedata.normalize("NFKC", tidy(label))
        return folded.casefold() if len(folded) > 1 else folded

    spellings = {WATCHED: WATCHED, IGNORED: IGNORED}
    for label, _ in Counter(row.label for row in rows).most_common():
        usual = spellings.setdefault(key(label), tidy(label))
        if usual != label and usual not in (WATCHED, IGNORED):
            log.warning("The label '%s' is read as '%s'.", label, usual)
    for row in rows:
        if not row.label:
            log.warning("%s, %s: it has no label, so it is left out.", row.file, row.place)
    return [
        replace(row, label=spellings[key(row.label)] if row.label else IGNORED)
        for row in rows
        if row.label or row.start is not None
    ]


def _check_picks(rows: list[Row], only: Sequence[str]) -> None:
    tags = sorted({tag for row in rows for tag in row.tags if tag})
    for name in only:
        if name.casefold() not in map(str.casefold, tags):
            raise UsageError(f"The labels have no subject or tier '{name}'. They have: {', '.join(tags) or 'none'}.")


def _is_picked(row: Row, only: Sequence[str]) -> bool:
    common_to_all = row.label in (WATCHED, IGNORED) and (not row.tags or row.start is not None)
    return not only or common_to_all or not set(map(str.casefold, only)).isdisjoint(map(str.casefold, row.tags))


def _group_of(rows: Sequence[Row]) -> str | None:
    named = [row for row in rows if row.group is not None]
    for row in named:
        if row.group != named[0].group:
            raise DataError(
                f"{row.file}, {row.place}: this video is in the group '{named[0].group}' already. Give it one group."
            )
    return named[0].group if named else None


def _within(rows: list[Row], video: Stored, duration: float) -> Iterator[tuple[Row, Span]]:
    for row in rows:
        start, end = (0.0, duration) if row.start is None or row.end is None else (row.start, row.end)
        if end < start or start < 0:
            raise DataError(
                f"{row.file}, {row.place}: it runs from {start:g} s to {end:g} s, which cannot be. Mend the times."
            )
        if start >= duration:
            log.error(
                "%s, %s: it starts at %g s, past the end of %s (%.2f s). Check the times.",
                row.file,
                row.place,
                start,
                video.name,
                duration,
            )
            continue
        if end > duration + SLIGHT_OVERRUN_SECONDS:
            log.warning(
                "%s, %s: it ends at %g s, past the end of %s; clipped to %.2f s.",
                row.file,
                row.place,
                end,
                video.name,
                duration,
            )
        yield row, Span(start, start if end - start < INSTANT_SECONDS else min(end, duration))


def _recordings(
    placed: dict[Stored, list[tuple[Row, Span]]], durations: dict[Stored, float], labels: Labels
) -> list[Recording]:
    # Other subjects' and tiers' labels show where the annotator looked, too.
    labelled = {video: [span for row, span in rows if row.label != WATCHED] for video, rows in placed.items()}
    pause, recordings = usual_pause(list(labelled.values())), []
    for video, everyones in placed.items():
        rows = [(row, span) for row, span in everyones if _is_picked(row, labels.picks)]
        if not rows:
            continue
        duration = durations[video]
        events = _events([Event(row.label, *span) for row, span in rows if row.label not in (WATCHED, IGNORED)])
        watched = [Span(0, duration)] if labels.all_watched else [span for row, span in rows if row.label == WATCHED]
        watched = watched or inferred_watching(labelled[video], duration, pause)
        around = [
            (event.start, event.end)
            if event.end > event.start
            else (max(0, event.start - SEEN_AROUND_INSTANT), min(duration, event.start + SEEN_AROUND_INSTANT))
            for event in events
        ]
        watched = without(union([*watched, *around]), union(span for row, span in rows if row.label == IGNORED))
        recordings.append(Recording(video, duration, events, watched, _group_of([row for row, _ in rows])))
    return recordings


def _events(events: list[Event]) -> list[Event]:
    """In order of time. Where an action overlaps itself, as with two subjects, that is one event."""
    joined: list[Event] = []
    for event in sorted(set(events), key=lambda event: (event.label, event.start, event.end)):
        if joined and joined[-1].label == event.label and event.start < joined[-1].end - INSTANT_SECONDS:
            joined[-1] = replace(joined[-1], end=max(joined[-1].end, event.end))
        else:
            joined.append(event)
    return sorted(joined, key=lambda event: event.start)
