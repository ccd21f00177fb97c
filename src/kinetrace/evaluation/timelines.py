"""How well timelines match the labels, within the spans that were watched."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from kinetrace.datasets.examples import Event, Recording
from kinetrace.runtime.arrays import Doubles
from kinetrace.runtime.names import natural_key
from kinetrace.runtime.spans import Span, intersection, seconds_in, union, without
from kinetrace.timeline.segments import Segment

OVERLAPS = (0.1, 0.25, 0.5)
INSTANT_TOLERANCE = 0.5


@dataclass(frozen=True)
class ActionScores:
    """Precision, recall and kappa are over time; for instants, over events and over spans of twice the tolerance.

    `found` and `false_alarms` count events, at the loosest overlap. The errors are means over the videos of
    the absolute error in the number of events and in their total seconds. None means undefined.
    """

    precision: float | None
    recall: float | None
    kappa: float | None
    average_precision: float | None
    events: int
    found: int
    false_alarms: int
    count_error: float
    duration_error: float


@dataclass(frozen=True)
class TimelineScores:
    """`segment_f1` and `mean_average_precision` are at an overlap (IoU) of 0.5.

    `confusion[i][j]` is the seconds of `classes[i]` that were given `classes[j]`; the last of each is no label.
    """

    protocol: str
    frame_accuracy: float
    segment_f1: float
    segment_f1_at: dict[str, float]
    mean_average_precision: float
    per_class: dict[str, ActionScores]
    classes: list[str]
    confusion: list[list[float]]
    scored_seconds: float
    unwatched_seconds: float
    segments: list[Segment]

    @classmethod
    def of(
        cls, protocol: str, results: Sequence[tuple[Recording, list[Segment]]], tolerance: float = INSTANT_TOLERANCE
    ) -> Self:
        videos = [Comparison.of(recording, found) for recording, found in results]
        classes = sorted(
            {each.label for video in videos for side in (video.truth, video.found) for each in side}, key=natural_key
        )
        scored = sum(seconds_in(video.watched) for video in videos)
        events = sum(len(video.truth) + len(video.found) for video in videos)
        f1 = {
            f"{overlap:g}": 2 * sum(sum(_hits(videos, name, overlap, tolerance)) for name in classes) / events
            if events
            else 1.0
            for overlap in OVERLAPS
        }
        per_class = {name: _action_scores(videos, name, scored, tolerance) for name in classes}
        precisions = [scores.average_precision for scores in per_class.values() if scores.average_precision is not None]
        wrong = sum(
            seconds_in(union(span for name in classes for span in video.disagreement(name))) for video in videos
        )
        return cls(
            protocol,
            1 - wrong / max(scored, 1e-9),
            f1["0.5"],
            f1,
            float(np.mean(precisions)) if precisions else 0.0,
            per_class,
            classes,
            np.round(sum(video.confusion(classes) for video in videos), 2).tolist(),
            scored,
            max(0.0, sum(recording.duration for recording, _ in results) - scored),
            [segment for _, found in results for segment in found],
        )


Labelled = TypeVar("Labelled", Event, Segment)


def _watched_only(events: Sequence[Labelled], recording: Recording) -> list[Labelled]:
    kept = []
    for event in events:
        if inside := intersection([Span(event.start, max(event.end, event.start + 1e-6))], recording.watched):
            kept.append(replace(event, start=inside[0].start, end=min(event.end, inside[-1].end)))
    return kept


@dataclass(frozen=True)
class Comparison:
    """A recording's true and found events, within what was watched."""

    truth: list[Event]
    found: list[Segment]
    watched: list[Span]

    @classmethod
    def of(cls, recording: Recording, found: Sequence[Segment]) -> Self:
        return cls(_watched_only(recording.events, recording), _watched_only(found, recording), recording.watched)

    def spans(self, name: str | None) -> tuple[list[Span], list[Span]]:
        """Where the action really is and where it was found; for None, where no action is."""
        covered = (
            union((each.start, each.end) for each in side if name in (None, each.label))
            for side in (self.truth, self.found)
        )
        truth, found = (
            without(self.watched, spans) if name is None else intersection(spans, self.watched) for spans in covered
        )
        return truth, found

    def disagreement(self, name: str) -> list[Span]:
        truth, found = self.spans(name)
        return without(truth, found) + without(found, truth)

    def confusion(self, classes: list[str]) -> Doubles:
        spans = [self.spans(name) for name in [*classes, None]]
        return np.array([[seconds_in(intersection(truth, found)) for _, found in spans] for truth, _ in spans])


def _closeness(truth: Event, found: Segment, tolerance: float) -> float:
    """The overlap (IoU). An instant within the tolerance passes any threshold, the nearer the better."""
    if truth.start == truth.end or found.start == found.end:
        distance = abs(truth.start + truth.end - found.start - found.end) / 2
        return 1 + 1 / (1 + distance) if distance <= tolerance + 1e-9 else 0.0
    return (min(truth.end, found.end) - max(truth.start, found.start)) / (
        max(truth.end, found.end) - min(truth.start, found.start)
    )


def _hits(videos: list[Comparison], name: str, overlap: float, tolerance: float) -> list[bool]:
    """For each found segment, the most confident first: whether it claims an event that none before it did."""
    ranked = []
    for video in videos:
        unclaimed = [event for event in video.truth if event.label == name]
        for segment in sorted((each for each in video.found if each.label == name), key=lambda each: -each.confidence):
            closeness = [_closeness(event, segment, tolerance) for event in unclaimed]
            ranked.append((segment.confidence, max(closeness, default=0) >= overlap - 1e-9))
            if ranked[-1][1]:
                del unclaimed[int(np.argmax(closeness))]
    return [hit for _, hit in sorted(ranked, key=lambda pair: -pair[0])]


def _action_scores(videos: list[Comparison], name: str, scored: float, tolerance: float) -> ActionScores:
    counts = np.array(
        [[sum(each.label == name for each in side) for side in (video.truth, video.found)] for video in videos]
    )
    spans = [video.spans(name) for video in videos]
    seconds = np.array(
        [[seconds_in(truth), seconds_in(found), seconds_in(intersection(truth, found))] for truth, found in spans]
    )
    (events, claims), matched = counts.sum(axis=0).tolist(), sum(_hits(videos, name, OVERLAPS[0], tolerance))
    real, claimed, shared = seconds.sum(axis=0).tolist()
    if real + claimed == 0:
        real, claimed, shared, scored = events, claims, matched, scored / (2 * tolerance)
    by_chance = real + claimed - 2 * real * claimed / scored  # the disagreement to be expected
    hits = np.array(_hits(videos, name, OVERLAPS[-1], tolerance), bool)
    best_from_here = np.maximum.accumulate((hits.cumsum() / np.arange(1, len(hits) + 1))[::-1])[::-1]
    return ActionScores(
        shared / claimed if claimed else None,
        shared / real if real else None,
        1 - (real + claimed - 2 * shared) / by_chance if by_chance > 1e-9 else None,
        float(best_from_here[hits].sum() / events) if events else None,
        events,
        matched,
        claims - matched,
        float(np.abs(counts[:, 0] - counts[:, 1]).mean()),
        float(np.abs(seconds[:, 0] - seconds[:, 1]).mean()),
    )
