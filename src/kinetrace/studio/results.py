"""The table and the ethogram of a project, in which a person's labels override the predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kinetrace.data.events import Event, Timeline
from kinetrace.io.labels.project import portable_names, seen_spans
from kinetrace.io.project_file import Video
from kinetrace.runtime.names import readable
from kinetrace.runtime.spans import Span, intersection, seconds_in, union, without
from kinetrace.studio.messages import Outcome, Snapshot
from kinetrace.studio.recordings import labels_in, marks_of, undecided_in
from kinetrace.studio.status import listed_videos, subjects_in
from kinetrace.timeline.overriding import overridden
from kinetrace.timeline.summary import summarize

# An onset is a latency only if no more than this was unobserved before it.
MAX_UNOBSERVED_SECONDS = 0.5


@dataclass(frozen=True)
class ResultRow:
    """One action of one subject in one video. Times are seconds. If nothing was observed, the measures are None.

    Attributes:
        total, mean: Of the events' durations.
        latency: The first onset, if the time before it was observed.
        duration: The video's.
        observed: The time that a person checked or that the model scored for this action.
        checked: The time that a person checked, and `checked_share` its share of the observed time.
        labelled: How many of the events are a person's.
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


def results_of(snapshot: Snapshot, outcome: Outcome) -> Iterator[Result]:
    names = portable_names(snapshot.contents)
    for video in listed_videos(snapshot):
        subjects: Sequence[str | None] = subjects_in(snapshot, video)
        for subject in subjects or [None]:
            yield _result(snapshot, outcome, video, readable(names[video.id]), subject)


def _result(snapshot: Snapshot, outcome: Outcome, video: Video, name: str, subject: str | None) -> Result:
    contents, duration = snapshot.contents, video.duration or 0.0
    marks, answer = marks_of(contents, video.id, subject), outcome.answers.get((video.id, subject))
    labels, seen = labels_in(contents, marks), seen_spans(marks, duration)
    scored = intersection(union(answer.seen), [Span(0, duration)]) if answer else []
    events, rows = list[Event](), []
    for action in contents.actions.values():
        own = [label for label in labels if label.label == action.name]
        undecided = undecided_in(marks, action.id)
        checked = union([*without(seen, undecided), *((each.start, each.end) for each in own)])
        predicted = [
            Event(action.name, *each[1:]) for each in (answer.events if answer else []) if each[0] == action.id
        ]
        found = overridden(own, checked, undecided, predicted)
        observed = union([*checked, *(scored if action.id in outcome.actions else [])])
        seconds, by_person = round(seconds_in(observed), 3), round(seconds_in(checked), 3)
        count = total = mean = latency = share = None
        if seconds or found:
            [tally] = summarize(Timeline(name, duration, found), [action.name])
            count, total, mean, share = (
                tally.count,
                tally.total,
                tally.mean,
                round(by_person / seconds, 4) if seconds else 1,
            )
            if seconds_in(without([Span(0, tally.first_onset or 0)], observed)) <= MAX_UNOBSERVED_SECONDS:
                latency = tally.first_onset
        whose = (name, subject, contents.groups.get(video.id), action.name)
        rows.append(ResultRow(*whose, count, total, mean, latency, video.duration, seconds, by_person, share, len(own)))
        events += [replace(event, video=name, subject=subject) for event in found]
    events.sort(key=lambda event: event.start)
    return Result(video.id, name, subject, video.duration, without(seen, undecided_in(marks)), scored, events, rows)
