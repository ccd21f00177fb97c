"""One label for a whole clip: from the clip head, or else from its scores over time."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kinetrace.data.actions import Action
from kinetrace.data.evidence import NO_MOTION, Evidence
from kinetrace.data.scores import Scores
from kinetrace.embedding.analysis import Part
from kinetrace.embedding.clip_vectors import window_vectors, with_travel
from kinetrace.embedding.descriptor_store import own_chunks
from kinetrace.embedding.embedder import Embedder
from kinetrace.embedding.mapping import map_parts
from kinetrace.errors import VideoError
from kinetrace.features.steps import Chunk
from kinetrace.heads.clips import ClipHead
from kinetrace.heads.machines import LinearSVM
from kinetrace.inference.detector import Detector
from kinetrace.problems import ReportDamage, ReportProblem, log_problem
from kinetrace.runtime.arrays import Doubles, Floats
from kinetrace.runtime.cache import Cache, Storage, code_stamp, key_of
from kinetrace.runtime.spans import ALWAYS
from kinetrace.runtime.threads import one_blas_thread
from kinetrace.runtime.workers import Workers
from kinetrace.video.sources import Source
from kinetrace.video.subjects import Subject

# Where a pretrained network has earned this much of the weight, a clip's look is evidence even if nothing moves.
TELLING_SHARE = 0.5


@dataclass(frozen=True)
class Prediction:
    """A clip's label. Where the clip gives no evidence, `label` is None and `reason` says why.

    `subject` and `doubtful` are as for an `Event`.
    """

    video: str
    label: str | None
    confidence: float
    probabilities: dict[str, float]
    reason: str | None = None
    subject: str | None = None
    doubtful: bool = False

    def about(self, subject: Subject | None) -> "Prediction":
        return self if subject is None else replace(self, subject=subject.name, doubtful=bool(subject.doubtful))


def labelled(video: str, actions: Sequence[Action], probabilities: Doubles) -> Prediction:
    by_class = {action.name: value for action, value in zip(actions, probabilities.tolist(), strict=True)}
    return Prediction(video, actions[int(probabilities.argmax())].name, float(probabilities.max()), by_class)


def unlabelled(video: str, actions: Sequence[Action], reason: str) -> Prediction:
    return Prediction(video, None, 0.0, {action.name: 1 / len(actions) for action in actions}, reason)


def from_scores(scores: Scores, detector: Detector, actions: Sequence[Action], shortest_seconds: float) -> Prediction:
    """The actions' shares of the clip. If none is found in it, any background class has its share too."""
    evidence = Evidence(float(scores.steps.seconds.sum()), int(scores.steps.motion_rows.sum()))
    if reason := evidence.shortness(shortest_seconds):
        return unlabelled(scores.video, actions, reason)
    background, valid = np.array([action.background for action in actions]), scores.steps.valid
    shares = np.zeros(len(actions))
    names = [action.name for action in actions]
    shares[list(map(names.index, scores.classes))] = scores.probabilities[valid].sum(axis=0)
    if not detector.segmenter.segment(scores):
        if not (background.any() and valid.any()):
            reason = NO_MOTION if evidence.still else "none of the learned actions is found in the clip"
            return unlabelled(scores.video, actions, reason)
        shares[background] = np.exp(scores.beliefs.states[valid, 0]).sum() / background.sum()
    return labelled(scores.video, actions, shares / shares.sum())


@dataclass(frozen=True)
class _Totals:
    """What is kept of a stretch of video: the encoder's statistics, or else rows of the SVM's scores."""

    evidence: Evidence
    statistics: Doubles | None = None
    scores: tuple[Floats, ...] = ()


@dataclass(frozen=True)
class ClipClassifier:
    """Runs a clip head on videos, a long one in parts."""

    embedder: Embedder
    head: ClipHead
    actions: Sequence[Action]

    def classify(
        self,
        plans: Sequence[Sequence[Part]],
        workers: Workers,
        descriptors: Storage = "none",
        homes: Mapping[Part, str | None] | None = None,
        report: ReportProblem = log_problem,
    ) -> Iterator[Prediction | VideoError]:
        """For each video's parts in turn. `descriptors` says what becomes of any that are extracted."""
        key = (
            key_of(code_stamp("heads", "inference"), self.embedder.encoder_key, self.head)
            if workers.cache.place
            else ""
        )
        # Workers need no projections, which are most of a model.
        light = ClipClassifier(Embedder(self.embedder.analysis, self.embedder.encoder), self.head, self.actions)
        digest = partial(light._digest, key, workers.cache, descriptors)
        results = map_parts(digest, plans, workers, "Recognising", self._joined, homes, report, refuse_slow=True)
        for plan, totals in zip(plans, results, strict=True):
            yield totals if isinstance(totals, VideoError) else self._prediction(plan[0].source, totals)

    def _digest(self, key: str, cache: Cache, descriptors: Storage, part: Part, report: ReportDamage) -> _Totals:
        def produce(_: int, report: ReportDamage) -> Iterator[tuple[_Totals, int]]:
            totals = self._joined(
                map(
                    partial(self._totals, part.source),
                    own_chunks(self.embedder.analysis, cache, part, report, descriptors),
                )
            )
            yield self._scored(part.source, totals) if part.ranges == (ALWAYS,) else totals, 1

        [totals] = cache.series(part.key(key), _Totals, produce, report)
        return totals

    def _totals(self, source: Source, chunk: Chunk) -> _Totals:
        if self.head.vote is None:
            return _Totals(chunk.evidence, self.embedder.encoder.statistics(chunk.descriptors))
        vectors = np.array(window_vectors(self.embedder.encoder, chunk, self.head.window_steps), np.float32)
        return _Totals(chunk.evidence, scores=(self._svm_scores(source, vectors),))

    def _joined(self, pieces: Iterable[_Totals]) -> _Totals:
        evidence, statistics, scores = Evidence(), None, list[Floats]()
        for piece in pieces:
            evidence += piece.evidence
            scores += piece.scores
            if (own := piece.statistics) is not None:
                statistics = own if statistics is None else self.embedder.encoder.joined(statistics, own)
        return _Totals(evidence, statistics, tuple(scores))

    def _scored(self, source: Source, totals: _Totals) -> _Totals:
        """Those of a whole clip as scores alone, which are far less to store or to send."""
        if totals.statistics is None:
            return totals
        return _Totals(
            totals.evidence, scores=(self._svm_scores(source, self.embedder.encoder.vector(totals.statistics)[None]),)
        )

    def _svm_scores(self, source: Source, vectors: Floats) -> Floats:
        return self.head.svm.transform(
            with_travel(vectors, self.embedder.analysis.clip_travel(source)) if len(vectors) else vectors
        )

    def _prediction(self, source: Source, totals: _Totals) -> Prediction:
        video = source.name
        if reason := totals.evidence.shortness(self.embedder.analysis.reach_seconds):
            return unlabelled(video, self.actions, reason)
        with one_blas_thread:
            probabilities = self.head.predict_proba(np.concatenate(self._scored(source, totals).scores))
        best = self.actions[int(probabilities.argmax())]
        if totals.evidence.still and not best.still:
            if not isinstance(self.head.svm, LinearSVM) or (self.head.svm.network_share or 0) < TELLING_SHARE:
                return unlabelled(video, self.actions, NO_MOTION)
            probabilities = (probabilities + 1 / len(probabilities)) / 2  # They were calibrated on moving clips.
        return labelled(video, self.actions, probabilities)
