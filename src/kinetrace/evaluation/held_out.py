"""Answers "is it good enough yet?" while labelling goes on: cross-validation on sequences, with a fixed embedder."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from kinetrace.data.dataset import Dataset, Recording
from kinetrace.data.sequences import FeatureSequence
from kinetrace.embedding.embedder import Embedder
from kinetrace.errors import DataError
from kinetrace.evaluation.cross_validation import detected
from kinetrace.evaluation.label_folds import (
    MIN_EVENTS,
    Unit,
    choose_division,
    events_in,
    growing_shares,
    labelled_within,
)
from kinetrace.evaluation.timelines import INSTANT_TOLERANCE, ActionScores, Detected, TimelineScores
from kinetrace.heads.targets import is_scattered
from kinetrace.model import Model
from kinetrace.options import Options
from kinetrace.runtime.names import counted
from kinetrace.runtime.spans import ALWAYS, intersection, seconds_in, without
from kinetrace.runtime.workers import Workers
from kinetrace.training.unlabelled import fit_model, near_watched

# The curve's points, as shares of the labels that each fold can learn from.
SHARES = (0.125, 0.25, 0.5, 1.0)
FEW_EVENTS = 20
EMBEDDER_NOTE = (
    "The embedder has seen these videos, but none of their labels. 'kinetrace evaluate' fits one in each fold."
)
SCATTERED_NOTE = (
    "Most labels lie in short pieces, so parts of events were scored, and the pieces may not be typical. "
    "Label one video throughout for surer counts of misses and false alarms."
)
NOTHING_TO_LEARN = (
    "Too few labels to test on: with a part held out, the rest has nothing to tell apart. "
    "Label more, and mark as watched some time in which no action happens."
)

PLACES: dict[Unit, str] = {"group": "group's video", "video": "video", "piece": "part of the video"}
UNIT_NOTES: dict[Unit, list[str]] = {
    "group": [],
    "video": [
        "Videos were held out, not groups. If a person or animal is in several of them, expect less on a new one."
    ],
    "piece": [
        "Too few videos have labels to hold one out, so pieces of the same videos were tested. "
        "Expect less on a new video, and label another to find out."
    ],
}


@dataclass(frozen=True)
class ThresholdResult:
    """The held-out events that a threshold finds and misses, and its false alarms."""

    threshold: float
    found: int
    misses: int
    false_alarms: int
    false_alarms_per_hour: float


@dataclass(frozen=True)
class ActionEstimate:
    """One action with its labelled `events`. If it could not be tested, `note` says why, and it has no scores.

    `f1` is over events, at the loosest overlap. `best_threshold` is that of the `thresholds` with the fewest misses and
    false alarms together. It is chosen on the tested events, so its own figures are a little too good.
    """

    name: str
    events: int
    note: str | None
    f1: float | None
    scores: ActionScores | None
    thresholds: list[ThresholdResult]
    best_threshold: float | None


@dataclass(frozen=True)
class CurvePoint:
    """What models score that learned from `seconds` of watched video on average. All points test the same events.

    `f1` is that of `ActionEstimate`, by action, and `mean_f1` its mean.
    """

    seconds: float
    frame_accuracy: float | None
    mean_f1: float
    f1: dict[str, float]


@dataclass(frozen=True)
class HeldOutEstimate:
    """`unit` is what was held out, and `protocol` the same in words. Show the `notes` beside any of the figures.

    If nothing could be tested, `unit` and `scores` are None, `curve` is empty and `protocol` says what to do.
    """

    unit: Unit | None
    protocol: str
    notes: list[str]
    actions: list[ActionEstimate]
    curve: list[CurvePoint]
    scores: TimelineScores | None


def _tested(model: Model | None, recording: Recording, sequence: FeatureSequence, sweep: bool) -> Detected:
    """With no model, as when a small share of the labels has no event, nothing is found."""
    if model is None:
        return Detected(recording, [])
    scores = model.score_sequence(recording.video, near_watched(recording, sequence))
    return detected(model, recording, scores) if sweep else Detected(recording, model.timeline(scores).events)


def _f1_of(scores: ActionScores) -> float:
    return 2 * scores.found / (scores.found + scores.events + scores.false_alarms)


def _action_estimate(name: str, events: int, unit: Unit, scores: TimelineScores | None) -> ActionEstimate:
    """`scores` is None if the action could not be tested."""
    if scores is None:
        remedy = "Label more" if events < MIN_EVENTS else f"Label it in another {PLACES[unit]} too"
        return ActionEstimate(
            name, events, f"Not tested, with {counted(events, 'event')}. {remedy}.", None, None, [], None
        )
    own, thresholds = scores.per_class[name], []
    for point in own.operating_points:
        found, hourly = round((point.recall or 0) * own.events), point.false_alarms_per_hour
        false_alarms = round(hourly * scores.scored_seconds / 3600)
        thresholds.append(ThresholdResult(point.threshold, found, own.events - found, false_alarms, hourly))
    best = min(thresholds, key=lambda each: (each.misses + each.false_alarms, abs(each.threshold - 0.5)))
    note = f"Rough: it rests on only {counted(own.events, 'event')}." if own.events < FEW_EVENTS else None
    return ActionEstimate(name, events, note, _f1_of(own), own, thresholds, best.threshold)


def estimate_held_out(
    embedder: Embedder,
    recordings: Sequence[Recording],
    sequences: Sequence[FeatureSequence],
    workers: Workers,
    *,
    background: Sequence[str] = (),
    tolerance: float = INSTANT_TOLERANCE,
    curve: bool = True,
    options: Options | None = None,
) -> HeldOutEstimate:
    """Tests every watched second with a model that learned from none of its group, video or piece. It reads no video.

    The arguments are those of `fit_model`. An instant is found if it is within `tolerance` seconds. It fits up to 4
    models, and 16 with the `curve`, and reports its progress to `workers`. Too few labels raise nothing: see
    `HeldOutEstimate`.
    """
    pairs = [(each, near_watched(each, own)) for each, own in zip(recordings, sequences, strict=True) if each.watched]
    pairs = [(each, own) for each, own in pairs if own.steps.valid.any()]
    dataset, sequences = Dataset([each for each, _ in pairs]), [own for _, own in pairs]
    background = dataset.with_background([name for name in background if name in dataset.classes]).background
    recordings = dataset.recordings
    # As they are scored: clips have a length, and the background has no events.
    scored = [each.without(background).ending_at(own.steps.last_time(own.step_seconds)) for each, own in pairs]
    events = events_in(scored, [[ALWAYS]] * len(scored))
    classes = [name for name in dataset.classes if events[name]]

    def untested(unit: Unit, protocol: str) -> HeldOutEstimate:
        actions = [_action_estimate(name, events[name], unit, None) for name in classes]
        return HeldOutEstimate(None, protocol, [], actions, [], None)

    too_few = f"Too few labels to test on. Label at least {MIN_EVENTS} events of an action, best in several videos."
    if not events:
        return untested("video", too_few)
    unit, division, testable = choose_division([each.without(background) for each in recordings])
    if not testable:
        return untested(unit, too_few)

    shares, stage = SHARES if curve else SHARES[-1:], "Testing on held-out labels"
    quiet, total = replace(workers, progress=None), len(division) * len(shares)
    results, learned_seconds = [list[Detected]() for _ in shares], np.zeros(len(shares))
    for fold, tested in enumerate(division):
        training = [
            labelled_within(each, without([ALWAYS], spans)) for each, spans in zip(recordings, tested, strict=True)
        ]
        testing = [
            (labelled_within(each, spans), own) for each, spans, own in zip(scored, tested, sequences, strict=True)
        ]
        for at, part in enumerate(growing_shares(training, shares)):
            workers.report(stage, fold * len(shares) + at, total)
            workers.check_cancelled()
            model = None
            with suppress(DataError):
                model = fit_model(embedder, part, sequences, quiet, background=background, options=options)
            if model is None and shares[at] == 1:
                workers.report(stage, total, total)
                return untested(unit, NOTHING_TO_LEARN)
            results[at] += [_tested(model, *pair, sweep=shares[at] == 1) for pair in testing if pair[0].watched]
            learned_seconds[at] += sum(
                seconds_in(intersection(each.watched, whole.watched)) for each, whole in zip(part, scored, strict=True)
            )
    workers.report(stage, total, total)

    protocol = f"{len(division)} folds by {unit}, on {counted(len({each.path for each in recordings}), 'video')}"
    scores, points = [TimelineScores.of(protocol, each, tolerance) for each in results], []
    for seconds, each in zip(learned_seconds / len(division), scores, strict=True):
        f1 = {name: _f1_of(each.per_class[name]) for name in classes if name in testable}
        points.append(CurvePoint(round(float(seconds), 1), each.frame_accuracy, float(np.mean([*f1.values()])), f1))
    actions = [_action_estimate(name, events[name], unit, scores[-1] if name in testable else None) for name in classes]
    scattered = 2 * sum(len(each.events) for each in scored if is_scattered(each)) > events.total()
    notes = [*UNIT_NOTES[unit], *[SCATTERED_NOTE] * scattered, EMBEDDER_NOTE]
    return HeldOutEstimate(unit, protocol, notes, actions, points, scores[-1])
