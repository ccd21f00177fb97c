"""Answers "is it good enough yet?" while labelling goes on: cross-validation on sequences, with a fixed embedder."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from kinetrace.data.corrections import span_of
from kinetrace.data.dataset import Dataset, Recording
from kinetrace.data.sequences import FeatureSequence
from kinetrace.embedding.embedder import Embedder
from kinetrace.errors import DataError
from kinetrace.evaluation.cross_validation import _detected
from kinetrace.evaluation.timelines import INSTANT_TOLERANCE, ActionScores, Detected, TimelineScores
from kinetrace.heads.folds import folds_by_group
from kinetrace.model import Model
from kinetrace.options import Options
from kinetrace.runtime.names import counted, in_turns
from kinetrace.runtime.spans import ALWAYS, Span, intersection, seconds_in, union, without
from kinetrace.runtime.workers import Workers
from kinetrace.training.unlabelled import fit_model, near_watched

MAX_FOLDS = 4
# The curve's points, as shares of the labels that each fold can learn from. Smaller shares are made of whole pieces.
SHARES, PIECE_SECONDS = (0.125, 0.25, 0.5, 1.0), 20.0
# An action is scored only if so many of its events were tested by a model that had learned it.
MIN_EVENTS, FEW_EVENTS = 3, 20
# A coarser unit is held out if it can test this share of the events that the finest can.
MIN_TESTABLE_SHARE = 0.5
EMBEDDER_NOTE = (
    "The embedder has seen these videos, but none of their labels. 'kinetrace evaluate' fits one in each fold."
)
NOTHING_TO_LEARN = (
    "Too few labels to test on: with a part held out, the rest has nothing to tell apart. "
    "Label more, and mark as watched some time in which no action happens."
)

Unit = Literal["group", "video", "piece"]
# By fold, the seconds of each recording that it tests.
Division = list[list[list[Span]]]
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


def labelled_within(recording: Recording, spans: list[Span]) -> Recording:
    """As if only these spans had been looked at."""
    watched = intersection(recording.watched, spans)
    if watched == recording.watched:
        return recording
    events = [
        replace(event, start=part.start, end=min(part.end, event.end))
        for event in recording.events
        for part in intersection([span_of(event)], watched)
    ]
    return replace(recording, events=events, watched=watched)


def _pieces(recording: Recording, seconds: float) -> list[Span]:
    """The watched time in pieces of about `seconds`. No cut goes through an event."""
    if recording.is_clip:
        return [ALWAYS]
    starts, ends = np.reshape([span_of(event) for event in recording.events], (-1, 2)).T
    pieces = list[Span]()
    for start, end in recording.watched:
        cuts = np.linspace(start, end, max(1, round((end - start) / seconds)) + 1).tolist()
        for at in range(1, len(cuts) - 1):
            while (inside := (starts < cuts[at]) & (cuts[at] < ends)).any():
                cuts[at] = float(ends[inside].max())
        pieces += map(Span._make, pairwise(sorted({min(cut, end) for cut in cuts})))
    return pieces


def _by_names(names: Sequence[str], recordings: Sequence[Recording]) -> Division:
    """Recordings of one name are in one fold. Names with no events are dealt last, so that each fold gets some."""
    eventful = {name for name, each in zip(names, recordings, strict=True) if each.events}
    folds = folds_by_group([f"{int(name not in eventful)} {name}" for name in names], MAX_FOLDS)
    return [[[ALWAYS] if own == fold else [] for own in folds] for fold in np.unique(folds)]


def _by_pieces(recordings: Sequence[Recording]) -> Division:
    """Each fold has one unbroken share of the events, so that few of its steps lie next to what is learned from."""
    seconds = min(PIECE_SECONDS, sum(seconds_in(each.watched) for each in recordings) / (4 * MAX_FOLDS))
    pieces = [(at, piece) for at, each in enumerate(recordings) for piece in _pieces(each, seconds)]
    sizes = np.array([len(labelled_within(recordings[at], [piece]).events) for at, piece in pieces]) + 1e-3
    folds = ((sizes.cumsum() - sizes / 2) * MAX_FOLDS / sizes.sum()).astype(int)
    return [
        _by_recording([piece for piece, own in zip(pieces, folds, strict=True) if own == fold], len(recordings))
        for fold in np.unique(folds)
    ]


def _by_recording(pieces: Sequence[tuple[int, Span]], count: int) -> list[list[Span]]:
    spans: list[list[Span]] = [[] for _ in range(count)]
    for at, piece in pieces:
        spans[at].append(piece)
    return list(map(union, spans))


def _events_in(recordings: Sequence[Recording], spans: Sequence[list[Span]]) -> Counter[str]:
    return Counter(event.label for each in map(labelled_within, recordings, spans) for event in each.events)


def _testable(recordings: Sequence[Recording], division: Division) -> Counter[str]:
    """The number of events of each action that has enough of them, in more than one fold."""
    folds = [_events_in(recordings, spans) for spans in division]
    total = sum(folds, Counter[str]())
    return Counter({name: n for name, n in total.items() if n >= MIN_EVENTS and all(own[name] < n for own in folds)})


def _chosen_division(recordings: Sequence[Recording]) -> tuple[Unit, Division, Counter[str]]:
    """The coarsest that can test most of the events, with those that it can."""
    videos = [str(each.path) for each in recordings]
    divisions: dict[Unit, Division] = {"video": _by_names(videos, recordings), "piece": _by_pieces(recordings)}
    if any(each.group for each in recordings):
        groups = [each.group or video for each, video in zip(recordings, videos, strict=True)]
        divisions = {"group": _by_names(groups, recordings), **divisions}
    testable = {unit: _testable(recordings, division) for unit, division in divisions.items()}
    enough = MIN_TESTABLE_SHARE * max(each.total() for each in testable.values())
    unit = next(unit for unit in divisions if testable[unit].total() >= enough)
    return unit, divisions[unit], testable[unit]


def _shares_of(recordings: Sequence[Recording], shares: Sequence[float]) -> list[list[Recording]]:
    """Growing parts of the labels, each within the next, and from all the videos in turn."""
    seconds = min(PIECE_SECONDS, shares[0] * sum(seconds_in(each.watched) for each in recordings))
    pieces = [(at, piece) for at, each in enumerate(recordings) for piece in _pieces(each, seconds)]
    shuffled = [pieces[at] for at in np.random.default_rng(0).permutation(len(pieces))]
    ordered = in_turns(shuffled, lambda piece: piece[0])
    parts = (_by_recording(ordered[: max(1, round(share * len(ordered)))], len(recordings)) for share in shares)
    return [list(map(labelled_within, recordings, spans)) for spans in parts]


def _tested(model: Model | None, recording: Recording, sequence: FeatureSequence, sweep: bool) -> Detected:
    """With no model, as when a small share of the labels has no event, nothing is found."""
    if model is None:
        return Detected(recording, [])
    scores = model.required_detector.scores(recording.video.name, near_watched(recording, sequence))
    return _detected(model, recording, scores) if sweep else Detected(recording, model.timeline(scores).events)


def _f1_of(scores: ActionScores) -> float:
    return 2 * scores.found / (scores.found + scores.events + scores.false_alarms)


def _action_estimate(name: str, events: int, unit: Unit, scores: TimelineScores | None) -> ActionEstimate:
    """`scores` is None if the action could not be tested."""
    if scores is None:
        remedy = "Label more" if events < MIN_EVENTS else f"All are in one held-out part. Label it in another {unit}"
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
    events = _events_in(scored, [[ALWAYS]] * len(scored))
    classes = [name for name in dataset.classes if events[name]]

    def untested(unit: Unit, protocol: str) -> HeldOutEstimate:
        actions = [_action_estimate(name, events[name], unit, None) for name in classes]
        return HeldOutEstimate(None, protocol, [], actions, [], None)

    too_few = f"Too few labels to test on. Label at least {MIN_EVENTS} events of an action, best in several videos."
    if not events:
        return untested("video", too_few)
    unit, division, testable = _chosen_division([each.without(background) for each in recordings])
    if not testable:
        return untested(unit, too_few)

    shares, stage = SHARES if curve else SHARES[-1:], "Testing on held-out labels"
    results, learned_seconds = [list[Detected]() for _ in shares], np.zeros(len(shares))
    for fold, tested in enumerate(division):
        training = [
            labelled_within(each, without([ALWAYS], spans)) for each, spans in zip(recordings, tested, strict=True)
        ]
        testing = [
            (labelled_within(each, spans), own) for each, spans, own in zip(scored, tested, sequences, strict=True)
        ]
        for at, part in enumerate(_shares_of(training, shares)):
            workers.report(stage, fold * len(shares) + at, len(division) * len(shares))
            workers.check_cancelled()
            model = None
            with suppress(DataError):
                model = fit_model(embedder, part, sequences, workers, background=background, options=options)
            if model is None and shares[at] == 1:
                workers.report(stage, len(division) * len(shares), len(division) * len(shares))
                return untested(unit, NOTHING_TO_LEARN)
            results[at] += [_tested(model, *pair, sweep=shares[at] == 1) for pair in testing if pair[0].watched]
            learned_seconds[at] += sum(
                seconds_in(intersection(each.watched, whole.watched)) for each, whole in zip(part, scored, strict=True)
            )
    workers.report(stage, len(division) * len(shares), len(division) * len(shares))

    protocol = f"{len(division)} folds by {unit}, on {counted(len({each.path for each in recordings}), 'video')}"
    scores, points = [TimelineScores.of(protocol, each, tolerance) for each in results], []
    for seconds, each in zip(learned_seconds / len(division), scores, strict=True):
        f1 = {name: _f1_of(each.per_class[name]) for name in classes if name in testable}
        points.append(CurvePoint(round(float(seconds), 1), each.frame_accuracy, float(np.mean([*f1.values()])), f1))
    actions = [_action_estimate(name, events[name], unit, scores[-1] if name in testable else None) for name in classes]
    return HeldOutEstimate(unit, protocol, [*UNIT_NOTES[unit], EMBEDDER_NOTE], actions, points, scores[-1])
