"""Turns the rows that belong to a video into its events and its watched time."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import permutations

from kinetrace.data.corrections import corrected, merged, missing_from
from kinetrace.data.dataset import Recording
from kinetrace.data.events import Event
from kinetrace.data.watching import inferred_watching, seen_with, usual_pause
from kinetrace.errors import DataError
from kinetrace.io.label_files import Labels
from kinetrace.io.labels.rows import IGNORED, WATCHED, Row
from kinetrace.runtime.spans import Span, union, without
from kinetrace.video.sources import Stored

# A row, and the seconds of its video that it covers.
PlacedRow = tuple[Row, Span]


def recordings_from(
    placed: dict[Stored, list[PlacedRow]], durations: dict[Stored, float], labels: Labels
) -> list[Recording]:
    """Ordinary files add up. Each review then replaces what they say, within the spans that it covers."""
    ordinary = {video: [(row, span) for row, span in rows if not row.review] for video, rows in placed.items()}
    pause = usual_pause([[span for row, span in rows if row.label != WATCHED] for rows in ordinary.values()])
    vocabularies: defaultdict[str, set[str]] = defaultdict(set)
    for row, _ in (pair for rows in ordinary.values() for pair in rows if pair[0].label not in (WATCHED, IGNORED)):
        vocabularies[row.file].add(row.label)

    recordings = []
    for video, rows in placed.items():
        duration, picked = durations[video], [(row, span) for row, span in rows if labels.is_picked(row)]
        if not picked:
            continue
        base = [(row, span) for row, span in picked if not row.review]
        if not labels.add_up:
            _check_agreement(video, _by_file(base), vocabularies)
        # Other subjects' and tiers' labels show where the annotator looked, too.
        stating = {row.file for row, _ in base if row.label == WATCHED}
        labelled = [span for row, span in ordinary[video] if row.file not in stating and row.label != WATCHED]
        assumed = [Span(0, duration)] if labels.all_watched else inferred_watching(labelled, duration, pause)
        recording = _recording(video, duration, base, assumed)
        for review in _by_file((row, span) for row, span in picked if row.review).values():
            by_subject = all(row.subject for row, _ in review)
            for subject in dict.fromkeys(row.subject if by_subject else None for row, _ in review):
                own = [(row, span) for row, span in review if subject in (None, row.subject)]
                recording = corrected(recording, _recording(video, duration, own, []), _spans(own, IGNORED), subject)
        recordings.append(recording)
    return recordings


def as_clip(video: Stored, rows: Sequence[Row], labels: Labels) -> Recording | None:
    """If the video has a single label and no times."""
    picked = list(filter(labels.is_picked, rows))
    names = {row.label for row in picked}
    if len(names) == 1 and names.isdisjoint((WATCHED, IGNORED)) and all(row.start is None for row in rows):
        return Recording.clip(video, picked[0].label, group_of(picked))
    return None


def group_of(rows: Sequence[Row]) -> str | None:
    named = [row for row in rows if row.group is not None]
    for row in named:
        if row.group != named[0].group:
            raise DataError(
                f"{row.file}, {row.place}: this video is in the group '{named[0].group}' already. Give it one group."
            )
    return named[0].group if named else None


def _by_file(rows: Iterable[PlacedRow]) -> dict[str, list[PlacedRow]]:
    files: dict[str, list[PlacedRow]] = {}
    for row, span in rows:
        files.setdefault(row.file, []).append((row, span))
    return files


def _spans(rows: list[PlacedRow], label: str) -> list[Span]:
    return union(span for row, span in rows if row.label == label)


def _events(rows: list[PlacedRow]) -> list[Event]:
    return merged(
        Event(row.label, *span, subject=row.subject) for row, span in rows if row.label not in (WATCHED, IGNORED)
    )


def _recording(video: Stored, duration: float, rows: list[PlacedRow], assumed: list[Span]) -> Recording:
    """Watched time is what the rows state, the time of their events, and what is `assumed`; less what is ignored."""
    events = _events(rows)
    around = [seen_with(event.start, event.end, duration) for event in events]
    watched = without(union([*assumed, *_spans(rows, WATCHED), *around]), _spans(rows, IGNORED))
    return Recording(video, duration, events, watched, group_of([row for row, _ in rows]))


def _check_agreement(video: Stored, files: dict[str, list[PlacedRow]], vocabularies: dict[str, set[str]]) -> None:
    """Stop where a file could be a correction of another, or an addition to it.

    It is an addition if it names other subjects or tiers, or if it watched the whole video for other actions.
    """
    for (file, rows), (other, theirs) in permutations(files.items(), 2):
        stated = [row for row, _ in rows if row.label == WATCHED]
        if not stated or (
            all(row.start is None for row in stated) and vocabularies[file].isdisjoint(vocabularies[other])
        ):
            continue
        tags = {row.tags for row, _ in rows if row.tags}
        rivals = _events([(row, span) for row, span in theirs if not tags or row.tags in tags])
        for event in missing_from(_events(rows), without(_spans(rows, WATCHED), _spans(rows, IGNORED)), rivals):
            raise DataError(
                f"{file} says that it watched {video.name} at {event.start:g} s, but lacks the '{event.label}' that "
                f"{other} has there. If it corrects the other labels, give it as --corrections {file}. "
                "If the files are to add up, as those of different scorers do, add --add-up."
            )
