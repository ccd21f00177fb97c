"""The default head for timelines: linear filters over seconds of context, in one or two stages.

The first stage reads means of the streams over windows around a step, and scores the beginning, middle and end of each
action. The second reads the first one's probabilities over much longer windows. It thereby learns what tends to come
before and after each action, as the later stages of MS-TCN do (Abu Farha and Gall 2019, "MS-TCN: Multi-Stage Temporal
Convolutional Network for Action Segmentation"), but both stages are ridge regressions.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kinetrace.data.scores import PHASES, Beliefs
from kinetrace.heads.head import Head
from kinetrace.heads.pooling import Block, running_sums
from kinetrace.heads.readout import Readout
from kinetrace.heads.training_set import MAX_REACH
from kinetrace.runtime.arrays import Floats

# The first stage's first inputs: a constant, and a flag for a video's opening.
CONSTANT, OPENING = 1.0, 0.5
N_FIXED_INPUTS = 2
PHASE_SHARPNESS = 10.0

# The first and the last step of a window, counted from the step that it serves.
Window = tuple[int, int]


@dataclass(frozen=True)
class Term:
    """Inputs of the first stage: the means of a stream's leading `n_values` from `first` to `last` steps away."""

    stream: str
    n_values: int
    first: int
    last: int


def first_inputs(block: Block, terms: Sequence[Term]) -> Floats:
    inputs = np.empty((len(block), N_FIXED_INPUTS + sum(term.n_values for term in terms)), np.float32)
    inputs[:, 0], inputs[:, 1], column = CONSTANT, OPENING * block.opening, N_FIXED_INPUTS
    for term in terms:
        inputs[:, column : column + term.n_values] = block.pooled(term.stream, term.n_values, term.first, term.last)
        column += term.n_values
    return inputs


def second_inputs(block: Block, outputs: Floats, windows: Sequence[Window]) -> Floats:
    """A constant, the first stage's `outputs`, and the means of their softmax over each window."""
    odds = np.exp(np.float32(PHASE_SHARPNESS) * (outputs - outputs.max(axis=1, keepdims=True)))
    running = running_sums(odds / odds.sum(axis=1, keepdims=True))
    constant = np.full((len(block), 1), 3 * CONSTANT, np.float32)
    return np.hstack([constant, outputs, *(block.means_seen(running, *window) for window in windows)])


def by_action(outputs: Floats) -> Floats:
    """From the first stage's outputs, each action's phases summed, and lastly the background."""
    phases = outputs[:, :-1].reshape(len(outputs), (outputs.shape[1] - 1) // PHASES, PHASES)
    return np.column_stack([phases @ np.ones(PHASES, np.float32), outputs[:, -1]])


def raw_scores(first: Floats, second: Floats | None, instants: list[int], repeating: list[int]) -> Floats:
    """What a readout takes. Instants and phases need the first stage's sharper timing."""
    actions = by_action(first)[:, :-1]
    if second is not None:
        actions, sharp = second[:, :-1].copy(), actions
        actions[:, instants] = sharp[:, instants]
    phases = (first[:, PHASES * action : PHASES * (action + 1)] for action in repeating)
    return np.asarray(2 * np.hstack([actions, *phases]) - 1, np.float32)


@dataclass(frozen=True)
class TemporalHead(Head):
    """`coef` is (inputs, PHASES * actions + 1), and `second_coef`, if there is a second stage, (inputs, actions + 1).

    The last output of each is the background. See `fit_temporal_heads`.
    """

    terms: list[Term]
    coef: Floats
    second_windows: list[Window]
    second_coef: Floats | None
    readout: Readout

    def __post_init__(self) -> None:
        actions = len(self.readout.still)
        outputs, windows = PHASES * actions + 1, [(term.first, term.last) for term in self.terms] + self.second_windows
        if self.coef.shape != (N_FIXED_INPUTS + sum(term.n_values for term in self.terms), outputs):
            raise ValueError("the first stage's coefficients do not fit its inputs")
        if self.second_coef is not None and self.second_coef.shape != (
            1 + outputs * (1 + len(self.second_windows)),
            actions + 1,
        ):
            raise ValueError("the second stage's coefficients do not fit its inputs")
        if not all(-MAX_REACH <= first <= last <= MAX_REACH for first, last in windows):
            raise ValueError("a window is out of range")

    @property
    def reach(self) -> tuple[int, int]:
        stages = [[(term.first, term.last) for term in self.terms], self.second_windows]
        before, after = (
            sum(max([0, *(sign * window[side] for window in each)]) for each in stages)
            for side, sign in enumerate((-1, 1))
        )
        return before, after

    @property
    def streams(self) -> list[str]:
        return list(dict.fromkeys(term.stream for term in self.terms))

    def fits(self, streams: Mapping[str, slice]) -> bool:
        return all(
            term.stream in streams and 0 < term.n_values <= streams[term.stream].stop - streams[term.stream].start
            for term in self.terms
        )

    def stream_weights(self, stream: str, streams: Mapping[str, slice]) -> Floats:
        """Those of the first stage, summed over the windows in which a step lies."""
        weights, row = (
            np.zeros((len(self.readout.still), streams[stream].stop - streams[stream].start), np.float32),
            N_FIXED_INPUTS,
        )
        for term in self.terms:
            if term.stream == stream:
                weights[:, : term.n_values] += by_action(self.coef[row : row + term.n_values])[:, :-1].T
            row += term.n_values
        return weights

    def predict_block(self, block: Block) -> Beliefs:
        first = first_inputs(block, self.terms) @ self.coef
        second = (
            None if self.second_coef is None else second_inputs(block, first, self.second_windows) @ self.second_coef
        )
        scores = raw_scores(first, second, self.readout.instants, self.readout.repeating)
        return self.readout.beliefs(scores, block.motion_rows(1))
