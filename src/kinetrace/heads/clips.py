"""Gives a whole clip its probabilities: from one vector, or from the sequence of its windows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kinetrace.heads.blend import Blend
from kinetrace.heads.calibration import Softmax, fit_softmax
from kinetrace.heads.folds import learnable_when_held_out
from kinetrace.heads.machines import KernelSVM, LinearSVM
from kinetrace.heads.svm import Kernel, SoftmaxSVM, one_against_rest
from kinetrace.heads.window_vote import WindowVote
from kinetrace.runtime.arrays import Doubles, Floats, Integers, Vectors
from kinetrace.runtime.workers import Workers

WINDOW_COST = 2.0


@dataclass(frozen=True)
class ClipHead:
    """With a `vote`, the SVM scores windows of `window_steps` steps, and the calibration is for the vote's result."""

    svm: LinearSVM | KernelSVM
    calibration: Softmax
    vote: WindowVote | None = None
    window_steps: int = 1

    def __post_init__(self) -> None:
        if self.window_steps < 1 or self.calibration.offsets.shape != self.svm.intercept.shape:
            raise ValueError("the clip head's parts do not fit together")

    @classmethod
    def fit(cls, vectors: Vectors, labels: Integers, folds: Integers, kernel: Kernel | Blend, workers: Workers) -> Self:
        """From one vector for each clip. `labels` count from zero, and `folds` are held out for the calibration."""
        fitted = SoftmaxSVM.fit(vectors, labels, folds, workers, kernel=kernel)
        return cls(fitted.svm, fitted.calibration)

    @classmethod
    def fit_windows(
        cls,
        clips: Sequence[Vectors],
        labels: Integers,
        folds: Integers,
        kernel: Kernel | Blend,
        window_steps: int,
        with_hcrf: bool,
        seed: int,
        workers: Workers,
    ) -> Self:
        """From each clip's vectors (windows, values)."""
        counts = list(map(len, clips))
        svm, held_out = one_against_rest(
            np.concatenate(clips, dtype=np.float16),
            labels.repeat(counts),
            folds.repeat(counts),
            workers,
            WINDOW_COST,
            kernel,
        )
        fair = learnable_when_held_out(labels, folds)
        fair |= not fair.any()
        scores = [own for own, usable in zip(np.split(held_out, np.cumsum(counts)[:-1]), fair, strict=True) if usable]
        vote = WindowVote.fit(scores, labels[fair], with_hcrf, seed)
        return cls(svm, fit_softmax(vote.scores(scores), labels[fair], np.bincount(labels)), vote, window_steps)

    def predict_proba(self, scores: Floats) -> Doubles:
        """(classes,) from the SVM's scores of one clip: a single row, or one for each window."""
        return self.calibration((scores if self.vote is None else self.vote.scores([scores]))[0])
