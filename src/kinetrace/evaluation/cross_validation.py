"""Cross-validates a method, or scores a saved model, on clips or on recordings."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from kinetrace.data.dataset import Dataset, Recording, classes_of
from kinetrace.data.duplicates import duplicates_among
from kinetrace.data.scores import Scores
from kinetrace.errors import DataError, paired
from kinetrace.evaluation.protocols import Round
from kinetrace.evaluation.scores import ClipScores, Outcome
from kinetrace.evaluation.splits import Folds, split
from kinetrace.evaluation.timelines import THRESHOLDS, Detected, TimelineScores
from kinetrace.heads.training_set import MAX_REACH
from kinetrace.model import Model
from kinetrace.options import Options
from kinetrace.runtime.names import counted
from kinetrace.runtime.workers import Workers
from kinetrace.timeline.segmenter import Threshold, thresholds_by_action
from kinetrace.training.trainer import Trainer
from kinetrace.video.sources import Stored, whole_of

log = logging.getLogger("kinetrace")

Result = TypeVar("Result")
Duplicates = Sequence[list[Stored]]


def cross_validate(
    dataset: Dataset, folds: Folds, tolerance: float, threshold: Threshold, options: Options, workers: Workers
) -> ClipScores | TimelineScores:
    """Each fold fits its own embedder and heads. Clips alone are scored as clips, and anything else as timelines."""
    thresholds = thresholds_by_action([name for name in dataset.classes if name not in dataset.background], threshold)
    duplicates = duplicates_among([each.video for each in dataset.recordings], workers)
    plan, rounds = split(dataset, folds, options.seed, duplicates), []
    for fold in range(plan.folds.max() + 1):
        sides = list(zip(dataset.recordings, plan.folds == fold, strict=True))
        rounds.append(
            Round("", [each for each, tested in sides if not tested], [each for each, tested in sides if tested])
        )
    if dataset.only_clips:
        return run_rounds(plan.protocol, rounds, options, workers, duplicates)
    protocol, results = _with_duplicates(plan.protocol, duplicates), []
    with Trainer(options, workers, reusing=True) as trainer:
        for each in _reported(rounds, workers):
            model = trainer.fit(dataset.with_recordings(_apart(each, duplicates)))
            model = model.adjusted(
                threshold={name: value for name, value in thresholds.items() if name in model.timings}
            )
            results += [
                detected(
                    model,
                    recording.without(dataset.background),
                    model.score_sequence(recording.video, sequence),
                )
                for recording, sequence in trainer.sequences(model.embedder, each.testing)
            ]
    return TimelineScores.of(protocol, _any(results), tolerance)


def run_rounds(
    protocol: str, rounds: list[Round], options: Options, workers: Workers, duplicates: Duplicates | None = None
) -> ClipScores:
    if duplicates is None:
        duplicates = duplicates_among([clip.video for each in rounds for clip in each.training + each.testing], workers)
    protocol, outcomes = _with_duplicates(protocol, duplicates), []
    rounds = [replace(each, training=_apart(each, duplicates)) for each in rounds]
    for each in rounds:
        if len(classes_of(each.training)) < 2:
            raise DataError(
                f"With {each.testing[0].path} and its fold held out, only one class is left to learn. "
                "Each class needs clips in at least two groups."
            )
    with Trainer(options, workers, reusing=True) as trainer:
        for each in _reported(rounds, workers):
            model = trainer.fit(Dataset(each.training), detecting=False)
            outcomes += [
                replace(Outcome.of(*pair), section=each.section) for pair in trainer.predictions(model, each.testing)
            ]
    return ClipScores.of(protocol, _any(outcomes))


def score_model(
    model: Model, dataset: Dataset, tolerance: float, threshold: Threshold, workers: Workers
) -> ClipScores | TimelineScores:
    recordings = dataset.recordings
    if dataset.only_clips:
        _check_classes(model, recordings)
        pairs = _any(paired(recordings, model.predictions([clip.video for clip in recordings], workers)))
        return ClipScores.of(
            _saved_protocol(model, [clip for clip, _ in pairs], workers), [Outcome.of(*pair) for pair in pairs]
        )
    model = model.adjusted(threshold=threshold)
    background = [name for name in model.classes if name not in model.timings]
    recordings = [
        each.without([*background, *(name for name in dataset.background if name not in model.timings)])
        for each in recordings
    ]
    _check_classes(model, recordings)
    wanted = [model.embedder.analysis.covering(each.video, each.watched, MAX_REACH) for each in recordings]
    results = _any(detected(model, *pair) for pair in paired(recordings, model.score_videos(wanted, workers)))
    return TimelineScores.of(_saved_protocol(model, [each.recording for each in results], workers), results, tolerance)


def detected(model: Model, recording: Recording, scores: Scores) -> Detected:
    timeline = model.timeline(scores)
    sweep = {value: model.adjusted(threshold=value).timeline(scores).events for value in THRESHOLDS}
    return Detected(recording.ending_at(timeline.duration), timeline.events, sweep)


def _any(results: Iterable[Result]) -> list[Result]:
    if not (results := list(results)):
        raise DataError("None of the test videos can be read. See the messages above.")
    return results


def _reported(rounds: list[Round], workers: Workers) -> Iterator[Round]:
    for done, each in enumerate(rounds):
        workers.report("Testing folds", done, len(rounds))
        yield each
    workers.report("Testing folds", len(rounds), len(rounds))


def _apart(sides: Round, duplicates: Duplicates) -> list[Recording]:
    """The training videos without the copies of any that is tested."""
    tested = {whole_of(each.video) for each in sides.testing}
    leaking = {video for copies in duplicates if not tested.isdisjoint(copies) for video in copies}
    if not (kept := [each for each in sides.training if whole_of(each.video) not in leaking]):
        raise DataError(
            f"{sides.training[0].path} and all the other training videos are copies of tested ones. Add others."
        )
    return kept


def _with_duplicates(protocol: str, duplicates: Duplicates) -> str:
    if not duplicates:
        return protocol
    count = counted(sum(len(copies) - 1 for copies in duplicates), "duplicate")
    first, second = (video.name for video in duplicates[0][:2])
    log.warning("Found %s, such as %s and %s. No copy of a tested video is learned from.", count, first, second)
    return f"{protocol}; {count} kept apart"


def _check_classes(model: Model, recordings: list[Recording]) -> None:
    labels = set(classes_of(recordings))
    if labels and labels.isdisjoint(model.classes):
        raise DataError(
            f"{recordings[0].path} and the others have none of the model's classes. Use its names: {model.classes}."
        )
    for name in sorted(labels - set(model.classes)):
        log.warning("The model does not know the class '%s', so its examples count as misses.", name)


def _saved_protocol(model: Model, tested: list[Recording], workers: Workers) -> str:
    videos = list(dict.fromkeys(whole_of(each.video) for each in tested))
    protocol, learned = f"a saved model on {counted(len(videos), 'video')}", set(model.fingerprints)
    marks = workers.map_distributed(lambda video: video.fingerprint(), videos)
    if seen := sum(mark in learned for mark in marks):
        log.warning("The model was trained on %s of these, so the score is too high.", counted(seen, "video"))
        protocol += f", {seen} of which it was trained on"
    return protocol
