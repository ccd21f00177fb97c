"""How well timelines match the labels, within the spans that were watched."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from kinetrace.data.dataset import Recording
from kinetrace.data.events import Event
from kinetrace.evaluation.matching import Comparison
from kinetrace.runtime.names import natural_key
from kinetrace.runtime.spans import intersection, seconds_in, union

OVERLAPS = (0.1, 0.25, 0.5)
THRESHOLDS = (0.05, 0.1, 0.25, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
INSTANT_TOLERANCE = 0.5


@dataclass(frozen=True)
class Detected:
    """A recording with the events that were found in it, and those that each of some thresholds would give."""

    recording: Recording
    events: list[Event]
    by_threshold: dict[float, list[Event]] = field(default_factory=dict)


@dataclass(frozen=True)
class OperatingPoint:
    """What a threshold gives: the share of the true events that are found, and the false alarms in a watched hour."""

    threshold: float
    recall: float | None
    false_alarms_per_hour: float


@dataclass(frozen=True)
class ActionScores:
    """Precision, recall and kappa are over time; for instants, over events and over spans of twice the tolerance.

    `found` and `false_alarms` count events, at the loosest overlap. The errors are means over the videos of the
    absolute error in the number of events and in their total seconds. The biases are the same with their signs, and are
    above zero where too much is found. None means undefined.
    """

    precision: float | None
    recall: float | None
    kappa: float | None
    average_precision: float | None
    events: int
    found: int
    false_alarms: int
    false_alarms_per_hour: float
    count_error: float
    duration_error: float
    count_bias: float
    duration_bias: float
    operating_points: list[OperatingPoint]


@dataclass(frozen=True)
class TimelineScores:
    """`segment_f1` and `mean_average_precision` are at an overlap (IoU) of 0.5. `edit_score` is from 0 to 100.

    Instants fill no frames, so where there is nothing else, `frame_accuracy` is None.
    `confusion[i][j]` is the seconds of `classes[i]` that were given `classes[j]`; the last of each is no label.
    """

    protocol: str
    frame_accuracy: float | None
    segment_f1: float
    segment_f1_at: dict[str, float]
    edit_score: float
    mean_average_precision: float
    false_alarms_per_hour: float
    operating_points: list[OperatingPoint]
    per_class: dict[str, ActionScores]
    classes: list[str]
    confusion: list[list[float]]
    scored_seconds: float
    unwatched_seconds: float
    segments: list[Event]
    # What was tested, with its labels as they were scored. It is no score, and is left out of JSON.
    recordings: list[Recording] = field(repr=False, compare=False)

    @classmethod
    def of(cls, protocol: str, results: Sequence[Detected], tolerance: float = INSTANT_TOLERANCE) -> Self:
        videos = [Comparison.of(each.recording, each.events) for each in results]
        sweep = {
            threshold: [Comparison.of(each.recording, each.by_threshold[threshold]) for each in results]
            for threshold in results[0].by_threshold
        }
        events = [event for video in videos for side in (video.truth, video.found) for event in side]
        classes = sorted({event.label for event in events}, key=natural_key)
        scored = sum(seconds_in(video.watched) for video in videos)
        n_events = sum(len(video.truth) + len(video.counted) for video in videos)
        f1 = {
            f"{overlap:g}": 2 * sum(sum(_hits(videos, name, overlap, tolerance)) for name in classes) / n_events
            if n_events
            else 1.0
            for overlap in OVERLAPS
        }
        per_class = {name: _action_scores(videos, sweep, name, scored, tolerance) for name in classes}
        precisions = [scores.average_precision for scores in per_class.values() if scores.average_precision is not None]
        wrong = sum(
            seconds_in(union(span for name in classes for span in video.disagreement(name))) for video in videos
        )
        only_instants = bool(events) and not any(event.duration for event in events)
        return cls(
            protocol,
            None if only_instants else 1 - wrong / max(scored, 1e-9),
            f1["0.5"],
            f1,
            float(np.mean([video.edit_score() for video in videos if video.truth or video.counted] or [100])),
            float(np.mean(precisions)) if precisions else 0.0,
            sum(each.false_alarms_per_hour for each in per_class.values()),
            _operating_points(sweep, None, scored, tolerance),
            per_class,
            classes,
            np.round(sum(video.confusion(classes) for video in videos), 2).tolist(),
            scored,
            max(0.0, sum(each.recording.duration for each in results) - scored),
            [event for each in results for event in each.events],
            [each.recording for each in results],
        )


def _hits(videos: list[Comparison], name: str, overlap: float, tolerance: float) -> list[bool]:
    """For each found event of all the videos, the most confident first: whether it is a true one."""
    ranked = [pair for video in videos for pair in video.hits(name, overlap, tolerance)]
    return [hit for _, hit in sorted(ranked, key=lambda pair: -pair[0])]


def _per_hour(count: int, seconds: float) -> float:
    return 3600 * count / max(seconds, 1e-9)


def _operating_points(
    sweep: dict[float, list[Comparison]], name: str | None, scored: float, tolerance: float
) -> list[OperatingPoint]:
    """For one action, or with None for all together."""
    points = []
    for threshold, videos in sweep.items():
        names = {event.label for video in videos for event in video.counted if name in (None, event.label)}
        hits = [hit for each in names for hit in _hits(videos, each, OVERLAPS[0], tolerance)]
        events = sum(name in (None, event.label) for video in videos for event in video.truth)
        points.append(
            OperatingPoint(threshold, sum(hits) / events if events else None, _per_hour(len(hits) - sum(hits), scored))
        )
    return points


def _action_scores(
    videos: list[Comparison], sweep: dict[float, list[Comparison]], name: str, scored: float, tolerance: float
) -> ActionScores:
    counts = np.array(
        [[sum(each.label == name for each in side) for side in (video.truth, video.counted)] for video in videos]
    )
    spans = [video.spans(name) for video in videos]
    seconds = np.array(
        [[seconds_in(truth), seconds_in(found), seconds_in(intersection(truth, found))] for truth, found in spans]
    )
    (events, claims), matched = counts.sum(axis=0).tolist(), sum(_hits(videos, name, OVERLAPS[0], tolerance))
    (real, claimed, shared), chances = seconds.sum(axis=0).tolist(), scored
    if real + claimed == 0:
        real, claimed, shared, chances = events, claims, matched, scored / (2 * tolerance)
    by_chance = real + claimed - 2 * real * claimed / chances  # the disagreement to be expected
    hits = np.array(_hits(videos, name, OVERLAPS[-1], tolerance), bool)
    best_from_here = np.maximum.accumulate((hits.cumsum() / np.arange(1, len(hits) + 1))[::-1])[::-1]
    extra_events, extra_seconds = counts[:, 1] - counts[:, 0], seconds[:, 1] - seconds[:, 0]
    return ActionScores(
        shared / claimed if claimed else None,
        shared / real if real else None,
        1 - (real + claimed - 2 * shared) / by_chance if by_chance > 1e-9 else None,
        float(best_from_here[hits].sum() / events) if events else None,
        events,
        matched,
        claims - matched,
        _per_hour(claims - matched, scored),
        float(np.abs(extra_events).mean()),
        float(np.abs(extra_seconds).mean()),
        float(extra_events.mean()),
        float(extra_seconds.mean()),
        _operating_points(sweep, name, scored, tolerance),
    )
