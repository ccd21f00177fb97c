"""Learns from a project's labels and answers questions about its sequences. It runs in a helper process."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from kinetrace.data.dataset import Recording
from kinetrace.data.scores import Scores
from kinetrace.data.sequences import FeatureSequence
from kinetrace.errors import DataError
from kinetrace.evaluation.held_out import estimate_held_out
from kinetrace.inference.search import find_similar
from kinetrace.model import Model
from kinetrace.options import Options
from kinetrace.runtime.cache import key_of
from kinetrace.runtime.spans import Span
from kinetrace.runtime.threads import one_blas_thread
from kinetrace.runtime.workers import Progress, Workers
from kinetrace.studio.analysis_files import SequenceFiles, load_embedder
from kinetrace.studio.messages import Answer, Outcome, Snapshot, StoredSequence, Stretch, Whose
from kinetrace.studio.recordings import recording_of, stand_in
from kinetrace.training.suggestions import suggest
from kinetrace.training.unlabelled import fit_model
from kinetrace.video.files import VideoFile
from kinetrace.video.sources import Cropped

SURE, UNSEEN = 254, 255
MAX_SUGGESTIONS, MAX_MATCHES = 12, 20
# Only an exported model is ever run live.
QUICK = Options(live=False)


@dataclass(frozen=True)
class _Example:
    whose: Whose
    stored: StoredSequence
    recording: Recording
    sequence: FeatureSequence


class Learner:
    """Keeps its model for as long as the labels are the same, and its scores for as long as the model is."""

    def __init__(self, jobs: int | None, progress: Progress) -> None:
        self._workers = Workers(jobs, progress)
        self._folder: Path | None = None
        self._sequences: dict[str, FeatureSequence] = {}
        self._fitted: tuple[str, Model] | None = None
        self._scores: dict[str, Scores] = {}
        self._answers: dict[str, Answer] = {}
        self._answered_by = ""

    def _examples(self, snapshot: Snapshot) -> list[_Example]:
        if snapshot.folder != self._folder:
            if (embedder := load_embedder(snapshot.folder)) is None:
                raise DataError("No video has been analysed yet. Wait for the first, or resume the analysis.")
            self._folder, self._files, self._sequences = snapshot.folder, SequenceFiles(snapshot.folder, embedder), {}
        contents, examples = snapshot.contents, []
        for video in sorted((contents.videos[id_] for id_ in snapshot.analysed), key=lambda video: video.path):
            for stored in snapshot.analysed[video.id].sequences:
                if stored.name not in self._sequences:
                    self._sequences[stored.name] = self._files.load(stored.name)
                # No picture is read here, so the video's id can stand for its path.
                source = Cropped(VideoFile(Path(video.id)), stand_in(stored.subject))
                recording = recording_of(contents, video.id, stored.subject, source)
                examples.append(_Example((video.id, stored.subject), stored, recording, self._sequences[stored.name]))
        return examples

    def _model(self, snapshot: Snapshot, examples: list[_Example], options: Options = QUICK) -> tuple[str, Model]:
        """With the person's thresholds, and a key that changes with either."""
        taught = [each for each in examples if each.recording.watched]
        recordings = [each.recording for each in taught]
        lessons = [(each.events, each.watched, each.group) for each in recordings]
        key = key_of(self._files.embedder.key, [each.stored.name for each in taught], lessons)
        if self._fitted is None or self._fitted[0] != key or options.live:
            self._scores = self._scores if self._fitted and self._fitted[0] == key else {}
            self._fitted = None
            if not any(each.events for each in recordings):
                raise DataError("It learns once an analysed video has labels.")
            try:
                model = fit_model(
                    self._files.embedder, recordings, [each.sequence for each in taught], self._workers, options=options
                )
            except DataError as error:
                raise DataError(
                    "To learn, it needs something to tell the labels from: mark as watched some time in which "
                    "nothing happens, or label another action."
                ) from error
            self._fitted = key, model
        model = self._fitted[1]
        thresholds = {
            action.name: action.threshold
            for action in snapshot.contents.actions.values()
            if action.threshold is not None and action.name in model.timings
        }
        return key_of(key, thresholds), model.adjusted(threshold=thresholds)

    def learn(self, snapshot: Snapshot) -> Outcome:
        try:
            examples = self._examples(snapshot)
            key, model = self._model(snapshot, examples)
        except DataError as error:
            return Outcome(problem=str(error))
        ids = {action.name: action.id for action in snapshot.contents.actions.values()}
        if self._answered_by != (key := key_of(key, [ids[name] for name in model.timings])):
            self._answered_by, self._answers = key, {}

        def answered(example: _Example) -> Answer:
            if (name := example.stored.name) not in self._scores:
                self._scores[name] = model.required_detector.scores(name, example.sequence)
            scores, events = self._scores[name], model.timeline(self._scores[name]).events
            duration = snapshot.contents.videos[example.whose[0]].duration or 0.0
            found = [
                (ids[each.label], each.start, min(each.end, duration), each.confidence)
                for each in events
                if each.start < duration
            ]
            curves = {ids[name]: _curve(scores, name) for name in scores.classes}
            return Answer(found, scores.step_seconds, curves, example.stored.seen)

        new = [each for each in examples if each.stored.name not in self._answers]
        self._answers |= zip(
            (each.stored.name for each in new), self._workers.map(answered, new, "Predicting"), strict=True
        )
        answers = {each.whose: self._answers[each.stored.name] for each in examples}
        return Outcome(
            key_of(key, [(each.whose, each.stored.name) for each in examples]),
            [ids[name] for name in model.timings],
            answers,
        )

    def suggest(self, snapshot: Snapshot) -> list[Stretch]:
        """By the scores of the last `learn`."""
        examples = [each for each in self._examples(snapshot) if not snapshot.contents.videos[each.whose[0]].missing]
        recordings, sequences = [each.recording for each in examples], [each.sequence for each in examples]
        scores = [self._scores.get(each.stored.name) for each in examples]
        found = suggest(recordings, sequences, scores, MAX_SUGGESTIONS) if examples else []
        return [Stretch(*examples[each.index].whose, each.start, each.end, each.reason) for each in found]

    def search(self, snapshot: Snapshot, whose: Whose, span: Span) -> list[Stretch]:
        """Events like one example, in time that nobody has checked."""
        examples = [each for each in self._examples(snapshot) if not snapshot.contents.videos[each.whose[0]].missing]
        # A match names its video, so here each subject is a video of its own.
        sources = [VideoFile(Path(str(at))) for at in range(len(examples))]
        searched = [(source, each.sequence) for source, each in zip(sources, examples, strict=True)]
        own = next((pair for pair, each in zip(searched, examples, strict=True) if each.whose == whose), None)
        if own is None:
            raise DataError("This video has not been analysed yet, so nothing can be compared with it.")
        skip: dict[Any, list[Span]] = {
            source: each.recording.watched for source, each in zip(sources, examples, strict=True)
        }
        return [
            Stretch(*examples[int(match.video)].whose, match.start, match.end, f"{match.score:.0%} alike")
            for match in find_similar(own, *span, searched, MAX_MATCHES, self._workers, skip)
        ]

    def estimate(self, snapshot: Snapshot) -> dict[str, Any]:
        examples = self._examples(snapshot)
        recordings, sequences = [each.recording for each in examples], [each.sequence for each in examples]
        with one_blas_thread:
            estimate = estimate_held_out(self._files.embedder, recordings, sequences, self._workers, options=QUICK)
        described: dict[str, Any] = msgspec.to_builtins(replace(estimate, scores=None), enc_hook=float)
        return described

    def export(self, snapshot: Snapshot, path: Path) -> None:
        contents, examples = snapshot.contents, self._examples(snapshot)
        videos = [contents.videos[each.whose[0]] for each in examples if each.recording.watched]
        marks = {contents.source_of(video).fingerprint() for video in videos if not video.missing}
        followed = [str(number + 1) for number in range(contents.settings.follow)]
        replace(
            self._model(snapshot, examples, Options())[1], fingerprints=sorted(marks), followed_names=followed
        ).save(path)


def _curve(scores: Scores, action: str) -> bytes:
    curve = np.full(int(scores.steps.index[-1]) + 1, UNSEEN, np.uint8)
    curve[scores.steps.index] = np.nan_to_num(np.rint(SURE * scores[action]), nan=UNSEEN)
    return curve.tobytes()
