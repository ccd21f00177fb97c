"""Gives a whole clip its probabilities: from one vector, or from the sequence of its windows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Self

import numpy as np

from kinetrace.classifiers.calibration import fit_softmax
from kinetrace.classifiers.folds import learnable_when_held_out
from kinetrace.classifiers.sequence import WindowVote
from kinetrace.classifiers.svm import Svm, one_against_rest
from kinetrace.encoding.encoder import Encoder, encoded
from kinetrace.features.steps import Chunk
from kinetrace.recognizer.corpus import Corpus
from kinetrace.recognizer.evidence import Evidence
from kinetrace.recognizer.methods import Method
from kinetrace.runtime.arrays import Doubles, Floats, Integers, Vectors
from kinetrace.runtime.channels import Descriptors
from kinetrace.runtime.workers import Workers
from kinetrace.video.sources import Source

MOST_WINDOWS = 8000
WINDOW_COST = 2.0


@dataclass(frozen=True)
class Totals:
    """What a classifier keeps of a stretch of video: the encoder's statistics, or else rows of scores."""

    evidence: Evidence
    statistics: Doubles | None = None
    scores: tuple[Floats, ...] = ()


def joined(encoder: Encoder, pieces: Iterable[Totals]) -> Totals:
    evidence, statistics, scores = Evidence(), None, list[Floats]()
    for piece in pieces:
        evidence += piece.evidence
        scores += piece.scores
        if piece.statistics is not None:
            statistics = piece.statistics if statistics is None else encoder.joined(statistics, piece.statistics)
    return Totals(evidence, statistics, tuple(scores))


def _windows(chunk: Chunk, window_steps: int) -> Iterator[Descriptors]:
    for _, run in groupby(range(len(chunk.indices)), key=lambda at: chunk.indices[at] // window_steps):
        steps = list(run)
        if chunk.informed[steps].any():
            yield chunk.rows(steps[0], steps[-1] + 1)


@dataclass(frozen=True)
class ClipClassifier:
    """With a `vote`, the SVM scores windows of `window_steps` steps, and its calibration is for the vote's result."""

    svm: Svm
    vote: WindowVote | None = None
    window_steps: int = 1

    def __post_init__(self) -> None:
        if self.window_steps < 1:
            raise ValueError("a window needs a step")

    def totals(self, encoder: Encoder, video: Iterable[Chunk]) -> Totals:
        def of(chunk: Chunk) -> Totals:
            if self.vote is None:
                return Totals(Evidence.of(chunk), encoder.statistics(chunk.descriptors))
            vectors = np.array([encoded(encoder, [rows]) for rows in _windows(chunk, self.window_steps)], np.float32)
            return Totals(Evidence.of(chunk), scores=(self.svm.machines.scores(vectors),))

        return joined(encoder, map(of, video))

    def scored(self, encoder: Encoder, totals: Totals) -> Totals:
        """Those of a whole clip, as scores alone: far less to store or to send."""
        if totals.statistics is None:
            return totals
        return Totals(totals.evidence, scores=(self.svm.machines.scores(encoder.vector(totals.statistics)[None]),))

    def probabilities(self, encoder: Encoder, totals: Totals) -> Doubles:
        scores = np.concatenate(self.scored(encoder, totals).scores)
        return self.svm.calibration((scores if self.vote is None else self.vote.scores([scores]))[0])

    @classmethod
    def learn(
        cls,
        videos: Sequence[Source],
        labels: Integers,
        folds: Integers,
        method: Method,
        encoder: Encoder,
        corpus: Corpus,
        seed: int,
        workers: Workers,
    ) -> Self:
        kernel = method.kernel_for(encoder)
        if not method.windowed:
            return cls(Svm.learn(corpus.vectors(encoder, videos, "Encoding"), labels, folds, workers, kernel=kernel))

        window_steps = max(1, round(corpus.analysis.reach_seconds / corpus.analysis.step_seconds))
        kept = max(1, MOST_WINDOWS // len(videos))

        def windows(video: Iterator[Chunk]) -> Vectors:
            """If there are too many, those of the clip's middle. A clip with none counts as one window."""
            found, anything = list[Vectors](), {}
            for chunk in video:
                found += [encoded(encoder, [rows]).astype(np.float16) for rows in _windows(chunk, window_steps)]
                anything = chunk.descriptors
            return np.array(
                found[max(0, len(found) - kept) // 2 :][:kept] or [encoded(encoder, [anything])], np.float16
            )

        each = list(corpus.per_video(windows, videos, "Encoding"))
        counts = list(map(len, each))
        machines, held_out = one_against_rest(
            np.concatenate(each, dtype=np.float16),
            labels.repeat(counts),
            folds.repeat(counts),
            workers,
            WINDOW_COST,
            kernel,
        )
        fair = learnable_when_held_out(labels, folds)
        fair |= not fair.any()
        clips = [
            scores for scores, usable in zip(np.split(held_out, np.cumsum(counts)[:-1]), fair, strict=True) if usable
        ]
        vote = WindowVote.learn(clips, labels[fair], method.hcrf, seed)
        return cls(
            Svm(machines, fit_softmax(vote.scores(clips), labels[fair], np.bincount(labels))), vote, window_steps
        )
