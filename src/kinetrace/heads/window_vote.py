"""Labels a clip from the SVM scores of its windows: a sigmoid, and then an HCRF or the mean."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kinetrace.heads.calibration import fit_log_odds
from kinetrace.heads.hcrf import Hcrf, Sequences
from kinetrace.runtime.arrays import Floats, Integers, sigmoid

# Before it has learned anything, the HCRF adds the windows' probabilities up with this weight.
PRIOR_WEIGHT = 1.0
PENALTY = 30.0


@dataclass(frozen=True)
class WindowVote:
    sharpness: float
    offset: float
    hcrf: Hcrf | None

    @classmethod
    def fit(cls, clips: list[Floats], labels: Integers, with_hcrf: bool, seed: int) -> Self:
        """`clips` hold held-out scores: on its own windows the SVM shows none of its mistakes."""
        scores, classes = np.concatenate(clips), clips[0].shape[1]
        truth = np.repeat(labels, list(map(len, clips)))[:, None] == np.arange(classes)
        sharpness, [offset] = fit_log_odds(
            scores.reshape(-1, 1), truth.reshape(-1, 1), np.ones(truth.size), np.array([[False], [True]])
        )
        mean = cls(sharpness, float(offset), None)
        if not with_hcrf:
            return mean
        prior = np.eye(classes, dtype=np.float32) * np.float32(PRIOR_WEIGHT)
        return cls(sharpness, float(offset), Hcrf.fit(mean._sequences(clips), labels, prior, seed, penalty=PENALTY))

    def _sequences(self, clips: list[Floats]) -> Sequences:
        return Sequences.of([sigmoid(self.sharpness * scores + self.offset) for scores in clips])

    def scores(self, clips: list[Floats]) -> Floats:
        """(clips, classes). Divided by the number of windows, so that length alone makes no clip surer."""
        sequences = self._sequences(clips)
        totals = sequences.totals if self.hcrf is None else self.hcrf.log_probabilities(sequences)
        return np.asarray(totals / np.maximum(np.diff(sequences.bounds), 1)[:, None], np.float32)
