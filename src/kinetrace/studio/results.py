"""The table and the ethogram of a project, in which a person's labels override the predictions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kinetrace.data.events import Event, Timeline
from kinetrace.io.labels.project import portable_names, seen_spans
from kinetrace.io.project_file import Contents, Video
from kinetrace.io.project_items import Zone
from kinetrace.io.project_subjects import zone_of
from kinetrace.runtime.names import readable
from kinetrace.runtime.spans import Span, intersection, seconds_in, touches, union, without
from kinetrace.studio.messages import Outcome, Snapshot, job_key
from kinetrace.studio.recordings import labels_in, undecided_in
from kinetrace.studio.status import listed_videos
from kinetrace.studio.subject_files import load_subjects, subjects_file
from kinetrace.timeline.movement import Movement, Scale
from kinetrace.timeline.overriding import overridden
from kinetrace.timeline.summary import Tally, summarize

# An onset is a latency only if no more than this was unobserved before it.
MAX_UNOBSERVED_SECONDS = 0.5


@dataclass(frozen=True)
class ResultRow:
    """One action or zone of one subject in one video, in seconds. If nothing was observed, the measures are None.

    Attributes:
        total, mean: Of the events' durations.
        latency: The first onset, if the time before it was observed.
        duration: The video's.
        observed: The time that a person checked or that the model scored for this action.
        checked: The time that a person checked, and `checked_share` its share of the observed time.
        labelled: How many of the events are a person's.
        doubtful, distance, speed, motion, unit: Of a followed subject; see `Tally`.
    """

    video: str
    subject: str | None
    group: str | None
    label: str
    count: int | None
    total: float | None
    mean: float | None
    latency: float | None
    duration: float | None
    observed: float
    checked: float
    checked_share: float | None
    labelled: int
    doubtful: float | None
    distance: float | None
    speed: float | None
    motion: float | None
    unit: str | None


@dataclass(frozen=True)
class Result:
    """Of one subject in the video with this `id`. `checked` and `scored` are the time of the person and the model."""

    id: str
    video: str
    subject: str | None
    duration: float | None
    checked: list[Span]
    scored: list[Span]
    events: list[Event]
    rows: list[ResultRow]


def results_of(snapshot: Snapshot, outcome: Outcome, work: Path) -> Iterator[Result]:
    """`work` is the project's folder of that name. Labels of a subject that is no longer there keep their rows."""
    contents, names = snapshot.contents, portable_names(snapshot.contents)
    for video in listed_videos(snapshot):
        subjects: list[str | None] = [*contents.subjects_of(video.id)] or [None]
        shown = {mark.id for subject in subjects for mark in contents.marks_of(video.id, subject)}
        subjects += dict.fromkeys(mark.subject for mark in contents.marks.get(video.id, []) if mark.id not in shown)
        file, movements = subjects_file(work, job_key(contents, video)), {}
        if contents.settings.follow and file.exists():
            zones, scale = list(map(zone_of, contents.of_video(Zone, video.id))), Scale.parse(contents.settings.scale)
            movements = {each.name: Movement.of("", each, zones, scale) for each in load_subjects(file)}
        for subject in subjects:
            yield _result(contents, outcome, video, readable(names[video.id]), subject, movements.get(subject))


def _result(
    contents: Contents, outcome: Outcome, video: Video, name: str, subject: str | None, movement: Movement | None
) -> Result:
    marks, answer = contents.marks_of(video.id, subject), outcome.answers.get((video.id, subject))
    duration, labels = video.duration or 0.0, labels_in(contents, marks)
    seen, scored = seen_spans(marks, duration), intersection(answer.seen, [Span(0, duration)]) if answer else []
    doubtful = movement.track.spans(movement.track.doubtful) if movement else []
    empty = Timeline(name, duration, [], subject, None, doubtful)
    about = {"group": contents.groups.get(video.id), "duration": video.duration}
    events, rows = list[Event](), list[ResultRow]()
    for action in contents.actions.values():
        own, undecided = [label for label in labels if label.label == action.name], undecided_in(marks, action.id)
        checked = union([*without(seen, undecided), *((each.start, each.end) for each in own)])
        predicted = [
            Event(action.name, *each[1:]) for each in (answer.events if answer else []) if each[0] == action.id
        ]
        found = overridden(own, checked, undecided, predicted)
        observed = union([*checked, *(scored if action.id in outcome.actions else [])])
        tally = summarize(replace(empty, events=found, observed=observed), [action.name], None, movement)[0]
        rows.append(_row(tally, observed, checked, len(own), about))
        events += [
            replace(each, video=name, subject=subject, doubtful=touches(doubtful, each.start, each.end))
            for each in found
        ]
    if movement is not None:
        in_view = movement.track.spans(movement.track.present)
        rows += [_row(tally, in_view, [], 0, about) for tally in summarize(empty, [], None, movement)]
    events.sort(key=lambda event: event.start)
    return Result(video.id, name, subject, video.duration, without(seen, undecided_in(marks)), scored, events, rows)


def _row(tally: Tally, observed: list[Span], checked: list[Span], labelled: int, about: dict[str, Any]) -> ResultRow:
    unobserved_before = seconds_in(without([Span(0, tally.first_onset or 0)], observed))
    return ResultRow(
        **{name: value for name, value in vars(tally).items() if name not in ("start", "end", "first_onset")},
        **about,
        latency=tally.first_onset if unobserved_before <= MAX_UNOBSERVED_SECONDS else None,
        checked=round(seconds_in(checked), 3),
        checked_share=round(seconds_in(checked) / seconds_in(observed), 4) if tally.observed else None,
        labelled=labelled,
    )
