"""A hidden conditional random field: one label for a sequence of any length, through a chain of hidden states.

The score of a class y and hidden states h for the steps x is the sum over the steps t of

    state_features[h_t] . x_t + class_features[y] . x_t + class_states[y, h_t] + transitions[y, h_(t-1), h_t]

and P(y | x) is in proportion to the sum of exp(score) over all h.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kinetrace.runtime.arrays import Doubles, Floats, Integers, log_softmax
from kinetrace.runtime.kernels import kernel

STATES, PENALTY, ITERATIONS = 6, 1.0, 100
TINY = 1e-300


@kernel
def _exp_from_largest(logs: Doubles, shares: Doubles) -> float:
    """Fill `shares` with exp(logs - largest), and return that largest."""
    largest = logs[0]
    for state in range(len(logs)):
        largest = max(largest, logs[state])
    for state in range(len(logs)):
        shares[state] = np.exp(logs[state] - largest)
    return float(largest)


@kernel
def _forward(emissions: Doubles, biases: Doubles, moves: Doubles, shares: Doubles, logs: Doubles) -> float:
    """log alpha[t, h] = emissions[t, h] + biases[h] + log sum over g of exp(log alpha[t - 1, g]) * moves[g, h].

    Each step's largest log is taken out first, so one exponential a state is enough, and it is kept in `shares`.
    Returns the log of the sum over all paths.
    """
    states, taken_out = len(biases), 0.0
    for step in range(len(emissions)):
        for state in range(states):
            logs[state] = TINY if step else 1.0
        for before in range(states if step else 0):
            for state in range(states):
                logs[state] += shares[step - 1, before] * moves[before, state]
        for state in range(states):
            logs[state] = np.log(logs[state]) + emissions[step, state] + biases[state]
        taken_out += _exp_from_largest(logs, shares[step])
    total = 0.0
    for state in range(states):
        total += shares[len(emissions) - 1, state]
    return taken_out + float(np.log(total))


@kernel
def _backward(
    emissions: Doubles,
    biases: Doubles,
    moves: Doubles,
    shares: Doubles,
    weight: float,
    by_emission: Doubles,
    by_bias: Doubles,
    by_move: Doubles,
) -> None:
    """Add `weight` times the marginals of each state and of each pair of states to the gradients."""
    states = len(biases)
    beta, logs, ahead = np.ones(states), np.empty(states), np.zeros(states)
    for step in range(len(emissions) - 1, -1, -1):
        total = TINY
        for state in range(states):
            total += shares[step, state] * beta[state]
        for state in range(states):
            reached = weight * shares[step, state] / total
            by_emission[step, state] += reached * beta[state]
            by_bias[state] += reached * beta[state]
            for after in range(states):
                by_move[state, after] += reached * moves[state, after] * ahead[after]
        for state in range(states):
            logs[state] = np.log(beta[state]) + emissions[step, state] + biases[state]
        _exp_from_largest(logs, ahead)
        for state in range(states):
            beta[state] = TINY
            for after in range(states):
                beta[state] += moves[state, after] * ahead[after]


@kernel
def _all_sequences(
    emissions: Doubles,
    bounds: Integers,
    labels: Integers,
    class_states: Doubles,
    moves: Doubles,
    scores: Doubles,
    by_state: Doubles,
    by_move: Doubles,
) -> tuple[Doubles, Doubles]:
    """Add each class's log sum over paths to `scores`. Given `labels`, also find the gradients of -log P(label)."""
    (classes, states), longest = class_states.shape, 1
    for sequence in range(len(scores)):
        longest = max(longest, bounds[sequence + 1] - bounds[sequence])
    shares, logs = np.empty((classes, longest, states)), np.empty(states)
    by_emission, by_score = np.zeros(emissions.shape), np.zeros(scores.shape)
    for sequence in range(len(scores)):
        first, stop = bounds[sequence], bounds[sequence + 1]
        for label in range(classes if stop > first else 0):
            scores[sequence, label] += _forward(
                emissions[first:stop], class_states[label], moves[label], shares[label], logs
            )
        if len(labels) == 0:
            continue
        _exp_from_largest(scores[sequence], by_score[sequence])
        total = by_score[sequence].sum()
        for label in range(classes):
            weight = by_score[sequence, label] = by_score[sequence, label] / total - (label == labels[sequence])
            _backward(
                emissions[first:stop], class_states[label], moves[label], shares[label], weight,
                by_emission[first:stop], by_state[label], by_move[label],
            )  # fmt: skip
    return by_emission, by_score


@dataclass(frozen=True)
class Sequences:
    """Sequences laid end to end: number i is `steps[bounds[i] : bounds[i + 1]]`. `totals` are their sums."""

    steps: Doubles
    bounds: Integers
    totals: Doubles

    @classmethod
    def of(cls, sequences: Sequence[NDArray[Any]]) -> Self:
        steps, bounds = np.concatenate(sequences, dtype=float), np.cumsum([0, *map(len, sequences)])
        running = np.vstack([np.zeros(steps.shape[1]), steps.cumsum(axis=0)])
        return cls(steps, bounds, np.diff(running[bounds], axis=0))


@dataclass(frozen=True)
class Hcrf:
    state_features: Floats
    class_features: Floats
    class_states: Floats
    transitions: Floats

    def __post_init__(self) -> None:
        (classes, features), states = self.class_features.shape, len(self.state_features)
        shapes = self.state_features.shape, self.class_states.shape, self.transitions.shape
        if shapes != ((states, features), (classes, states), (classes, states, states)) or not states:
            raise ValueError("the HCRF's arrays do not fit together")

    def _passes(self, sequences: Sequences, labels: Integers) -> tuple[Doubles, list[Doubles]]:
        """The classes' unnormalised log probabilities and, given labels, the gradients of the loss."""
        transitions = self.transitions.astype(float)
        largest = transitions.max(axis=(1, 2), keepdims=True)
        scores = (
            sequences.totals @ self.class_features.T
            + np.maximum(np.diff(sequences.bounds) - 1, 0)[:, None] * largest.ravel()
        )
        by_state, by_move = np.zeros(self.class_states.shape), np.zeros(transitions.shape)
        by_emission, by_score = _all_sequences(
            sequences.steps @ self.state_features.T, sequences.bounds, labels, self.class_states.astype(float),
            np.exp(transitions - largest), scores, by_state, by_move,
        )  # fmt: skip
        return scores, [by_emission.T @ sequences.steps, by_score.T @ sequences.totals, by_state, by_move]

    def log_probabilities(self, sequences: Sequences) -> Doubles:
        """(sequences, classes)"""
        return log_softmax(self._passes(sequences, np.empty(0, np.int64))[0])

    def loss_and_gradient(self, sequences: Sequences, labels: Integers) -> tuple[float, Doubles]:
        """The negative log likelihood, and its gradient by all the arrays, flattened in order."""
        scores, gradients = self._passes(sequences, labels)
        return -float(log_softmax(scores)[np.arange(len(labels)), labels].sum()), np.concatenate(gradients, axis=None)

    def with_values(self, flat: NDArray[Any]) -> Self:
        arrays = list(vars(self).values())
        parts = np.split(flat, np.cumsum([array.size for array in arrays])[:-1])
        return type(self)(*(part.reshape(array.shape) for part, array in zip(parts, arrays, strict=True)))

    @classmethod
    def fit(
        cls,
        sequences: Sequences,
        labels: Integers,
        prior: Floats,
        seed: int,
        states: int = STATES,
        penalty: float = PENALTY,
        iterations: int = ITERATIONS,
    ) -> Self:
        """L-BFGS, with every weight drawn towards zero except `class_features`, which are drawn towards `prior`."""
        from scipy.optimize import minimize

        (classes, features), random = prior.shape, np.random.default_rng(seed)
        zeros = (
            np.zeros(shape, np.float32) for shape in [(states, features), (classes, states), (classes, states, states)]
        )
        template = cls(next(zeros), prior, *zeros)
        centre = np.concatenate(list(vars(template).values()), axis=None, dtype=float)

        def objective(flat: Doubles) -> tuple[float, Doubles]:
            loss, gradient = template.with_values(flat).loss_and_gradient(sequences, labels)
            return loss + penalty / 2 * float(np.square(flat - centre).sum()), gradient + penalty * (flat - centre)

        start = centre + random.normal(0, 0.3, len(centre))  # Alike states would never part.
        fitted = minimize(
            objective, start, jac=True, method="L-BFGS-B", options={"maxiter": iterations, "ftol": 1e-6}
        ).x
        return template.with_values(fitted.astype(np.float32))
