"""Cross-validates a method, or scores a saved model, on clips or on recordings."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from kinetrace.datasets.duplicates import duplicates_among
from kinetrace.datasets.examples import Clip, Recording
from kinetrace.datasets.groups import Example, Grouping
from kinetrace.datasets.protocols import Round
from kinetrace.errors import DataError, VideoError
from kinetrace.evaluation.scores import ClipScores, Outcome
from kinetrace.evaluation.splits import Folds, Split, split
from kinetrace.evaluation.timelines import TimelineScores
from kinetrace.recognizer.analysis import Part
from kinetrace.recognizer.corpus import Corpus
from kinetrace.recognizer.model import Model
from kinetrace.recognizer.options import Options
from kinetrace.recognizer.training import Trainer, classes_of
from kinetrace.runtime.names import counted
from kinetrace.runtime.workers import Workers
from kinetrace.timeline.segments import Segment
from kinetrace.video.sources import Stored

log = logging.getLogger("kinetrace")

Result = TypeVar("Result")


def _sides(examples: list[Example], plan: Split) -> Iterator[tuple[list[Example], list[Example]]]:
    """Each fold's training and test examples."""
    for fold in range(plan.folds.max() + 1):
        sides = list(zip(examples, plan.folds == fold, strict=True))
        yield [each for each, tested in sides if not tested], [each for each, tested in sides if tested]


def _reported(rounds: list[Result], workers: Workers) -> Iterator[Result]:
    for done, each in enumerate(rounds):
        workers.report("Testing folds", done, len(rounds))
        yield each
    workers.report("Testing folds", len(rounds), len(rounds))


def _apart(training: list[Example], testing: list[Example], duplicates: Sequence[list[Stored]]) -> list[Example]:
    """The training examples without the copies of any that is tested."""
    tested = {example.video for example in testing}
    leaking = {video for copies in duplicates if not tested.isdisjoint(copies) for video in copies}
    if not (kept := [example for example in training if example.video not in leaking]):
        raise DataError(f"{training[0].path} and all the other training videos are copies of tested ones. Add others.")
    return kept


def _with_duplicates(protocol: str, duplicates: Sequence[list[Stored]]) -> str:
    if not duplicates:
        return protocol
    count = counted(sum(len(copies) - 1 for copies in duplicates), "duplicate")
    first, second = (video.name for video in duplicates[0][:2])
    log.warning("Found %s, such as %s and %s. No copy of a tested video is learned from.", count, first, second)
    return f"{protocol}; {count} kept apart"


def cross_validate_clips(grouping: Grouping[Clip], folds: Folds, options: Options, workers: Workers) -> ClipScores:
    classes_of(grouping.examples)
    duplicates = duplicates_among([clip.video for clip in grouping.examples], workers)
    plan = split(grouping, folds, options.seed, duplicates)
    rounds = [Round("", *sides) for sides in _sides(grouping.examples, plan)]
    return run_rounds(plan.protocol, rounds, options, workers, duplicates)


def run_rounds(
    protocol: str, rounds: list[Round], options: Options, workers: Workers, duplicates: list[list[Stored]] | None = None
) -> ClipScores:
    if duplicates is None:
        duplicates = duplicates_among([clip.video for each in rounds for clip in each.training + each.testing], workers)
    protocol, outcomes = _with_duplicates(protocol, duplicates), []
    rounds = [replace(each, training=_apart(each.training, each.testing, duplicates)) for each in rounds]
    for each in rounds:
        if len({clip.label for clip in each.training}) < 2:
            raise DataError(
                f"With {each.testing[0].path} and its fold held out, only one class is left to learn. "
                "Each class needs clips in at least two groups."
            )
    with Trainer(options, workers) as trainer:
        for each in _reported(rounds, workers):
            model = trainer.on_clips(each.training, detecting=False)
            corpus = trainer.corpus(model.analysis, [Part(clip.video) for clip in each.testing])
            outcomes += [replace(outcome, section=each.section) for outcome in _labelled(model, each.testing, corpus)]
    if not outcomes:
        raise DataError("None of the test clips can be read. See the messages above.")
    return ClipScores.of(protocol, outcomes)


def _labelled(model: Model, clips: Sequence[Clip], corpus: Corpus) -> list[Outcome]:
    clips = [clip for clip in clips if clip.video in corpus]
    totals = corpus.per_video(model.totals, [clip.video for clip in clips])
    return [Outcome.of(clip, model.judge(clip.video.name, each)) for clip, each in zip(clips, totals, strict=True)]


def cross_validate_recordings(
    grouping: Grouping[Recording], folds: Folds, tolerance: float, options: Options, workers: Workers
) -> TimelineScores:
    duplicates = duplicates_among([recording.video for recording in grouping.examples], workers)
    plan, results = split(grouping, folds, options.seed, duplicates), []
    protocol = _with_duplicates(plan.protocol, duplicates)
    with Trainer(options, workers) as trainer:
        for training, testing in _reported(list(_sides(grouping.examples, plan)), workers):
            model = trainer.on_recordings(_apart(training, testing, duplicates), extracting=grouping.examples)
            results += _detected(model, testing, trainer.corpus(model.analysis, []))
    return TimelineScores.of(protocol, results, tolerance)


def _detected(model: Model, recordings: Sequence[Recording], corpus: Corpus) -> list[tuple[Recording, list[Segment]]]:
    recordings = [recording for recording in recordings if recording.video in corpus]
    parts = corpus.per_part(
        lambda part, steps: model.together(model.read(part, steps)), [each.video for each in recordings]
    )
    return [
        (recording, model.timeline(recording.video.name, model.together(readings)).segments)
        for recording, readings in zip(recordings, parts, strict=True)
    ]


def score_on_clips(model: Model, clips: list[Clip], workers: Workers) -> ClipScores:
    _check_classes(model, {clip.label for clip in clips}, clips[0])
    protocol, results = _readable(model, clips, model.predictions([clip.video for clip in clips], workers), workers)
    return ClipScores.of(protocol, [Outcome.of(clip, prediction) for clip, prediction in results])


def score_on_recordings(
    model: Model, recordings: list[Recording], tolerance: float, workers: Workers
) -> TimelineScores:
    _check_classes(model, {event.label for recording in recordings for event in recording.events}, recordings[0])
    wanted = [model.analysis.covering(recording.video, recording.watched) for recording in recordings]
    protocol, results = _readable(model, recordings, model.timelines(wanted, workers), workers)
    return TimelineScores.of(protocol, [(recording, timeline.segments) for recording, timeline in results], tolerance)


def _check_classes(model: Model, labels: set[str], first: Clip | Recording) -> None:
    if labels and labels.isdisjoint(model.classes):
        raise DataError(
            f"{first.path} and the others have none of the model's classes. Use its names: {model.classes}."
        )
    for name in sorted(labels - set(model.classes)):
        log.warning("The model does not know the class '%s', so its examples count as misses.", name)


def _readable(
    model: Model, examples: list[Example], results: Iterator[Result | VideoError], workers: Workers
) -> tuple[str, list[tuple[Example, Result]]]:
    """The protocol, and the examples that could be read with their results."""
    kept = []
    for example, result in zip(examples, results, strict=True):
        if isinstance(result, VideoError):
            log.error("%s", result)
        else:
            kept.append((example, result))
    if not kept:
        raise DataError("None of the videos can be read. See the messages above.")
    protocol, learned = f"a saved model on {counted(len(kept), 'video')}", set(model.fingerprints)
    if seen := sum(
        mark in learned
        for mark in workers.spread(lambda video: video.fingerprint(), [example.video for example, _ in kept])
    ):
        log.warning("The model was trained on %s of these, so the score is too high.", counted(seen, "video"))
        protocol += f", {seen} of which it was trained on"
    return protocol, kept
