"""An HCRF that infers the present set of actions from the present window and those just before it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kinetrace.heads.hcrf import Hcrf, Sequences
from kinetrace.runtime.arrays import Doubles, Integers, Mask, sigmoid

WINDOWS = 4
PRIOR_WEIGHT, PENALTY, ITERATIONS, STATES = 4.0, 10.0, 40, 4


def _histories(logits: Doubles, follows: Mask) -> Sequences:
    """Each window with those before it; the first of a run stands in for any that are missing.

    A chain cannot tell where in it a step lies, so the present window's probabilities are given a second time.
    """
    rows = np.arange(len(logits))
    run_starts = np.maximum.accumulate(np.where(follows, 0, rows))
    chances = sigmoid(logits)[np.maximum(rows[:, None] + np.arange(1 - WINDOWS, 1), run_starts[:, None])]
    steps = np.concatenate([chances, chances * (np.arange(WINDOWS) == WINDOWS - 1)[:, None]], axis=2)
    return Sequences(steps.reshape(-1, steps.shape[2]), np.arange(len(rows) + 1) * WINDOWS, steps.sum(axis=1))


@dataclass(frozen=True)
class WindowHCRF:
    """`knows_background` is false where no window without an action was shown."""

    hcrf: Hcrf
    knows_background: bool

    @classmethod
    def fit(cls, logits: Doubles, follows: Mask, states: Integers, members: Mask, seed: int) -> Self:
        """From held-out `logits`. `follows` says which windows come straight after the one above."""
        prior = np.hstack([np.zeros(members.shape), PRIOR_WEIGHT * members], dtype=np.float32)
        hcrf = Hcrf.fit(_histories(logits, follows), states, prior, seed, STATES, PENALTY, ITERATIONS)
        return cls(hcrf, bool((states == 0).any()))

    def log_probabilities(self, logits: Doubles, by_window: Doubles) -> Doubles:
        """(steps, states). No action stays at least as likely as the window alone says, for it may be unfamiliar."""
        logs = self.hcrf.log_probabilities(_histories(logits, np.arange(len(logits)) > 0))
        nothing = np.maximum(by_window[:, :1], logs[:, :1]) if self.knows_background else by_window[:, :1]
        something = logs[:, 1:] - np.logaddexp.reduce(logs[:, 1:], axis=1, keepdims=True)
        return np.hstack([nothing, something + np.log1p(-np.exp(nothing) * (1 - 1e-12))])
