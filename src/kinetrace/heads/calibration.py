"""Turns SVM scores into probabilities, learned from scores that the machines gave to unseen examples."""

from dataclasses import dataclass

import numpy as np

from kinetrace.runtime.arrays import Doubles, Floats, Integers, Mask, log_softmax

# Scores lie near -1 and 1. The first is used when nothing could be held out.
CAUTIOUS_SHARPNESS, MIN_SHARPNESS, MAX_SHARPNESS = 1.0, 0.1, 30.0
OWN_OFFSET_STIFFNESS = 0.3


@dataclass(frozen=True)
class Softmax:
    """softmax(sharpness * (scores + offsets))"""

    sharpness: float
    offsets: Floats

    def __call__(self, scores: Floats) -> Doubles:
        return np.exp(log_softmax(self.sharpness * (scores.astype(np.float64) + self.offsets)))


def fit_softmax(scores: Floats, labels: Integers, class_sizes: Integers) -> Softmax:
    """Fit two numbers, which even three examples a class can bear: the sharpness, and a lift for small classes.

    A nearly hard margin scores a rare class too low, however it is weighted. The lift undoes that,
    and is nothing when the classes are of one size. Classes count equally in the fit.
    """
    from scipy.optimize import minimize

    rarity = np.log(class_sizes).mean() - np.log(class_sizes)
    count, classes = scores.shape
    if count == 0:
        return Softmax(CAUTIOUS_SHARPNESS, np.zeros(classes, np.float32))
    # As in Platt's method, a perfect record on n examples is worth only (n + 1) / (n + 2).
    doubt = 1 / (count + 2)
    targets = np.where(labels[:, None] == np.arange(classes), 1 - doubt, doubt / (classes - 1))
    weights = 1 / np.bincount(labels)[labels]

    def softmax_of(parameters: Doubles) -> Softmax:
        return Softmax(float(parameters[0]), (parameters[1] / parameters[0] * rarity).astype(np.float32))

    def loss(parameters: Doubles) -> tuple[float, Doubles]:
        probabilities = softmax_of(parameters)(scores)
        excess = weights[:, None] * (probabilities - targets)
        entropy = -weights @ (targets * np.log(probabilities + 1e-300)).sum(axis=1)
        return float(entropy), np.array([(excess * scores).sum(), (excess * rarity).sum()])

    bounds = [(MIN_SHARPNESS, MAX_SHARPNESS), (0, None)]
    return softmax_of(minimize(loss, [CAUTIOUS_SHARPNESS, 0], jac=True, method="L-BFGS-B", bounds=bounds).x)


def fit_log_odds(scores: Floats, actions: Mask, weights: Doubles, members: Mask) -> tuple[float, Floats]:
    """A sharpness and an offset for each action, such that a set's odds are the product of its actions' odds.

    `members` (sets, actions) lists the sets that can occur. `weights` undo any sampling, so that a rare
    action needs the evidence that its rarity calls for. An action with no example here gets the offset that all
    share: its own would be fitted to its absence, and it could never be found.
    """
    from scipy.optimize import minimize

    count, width = scores.shape
    possible = (actions @ (2.0 * members - 1).T == members.sum(axis=1)).any(axis=1)
    scores, actions, weights = scores[possible], actions[possible], weights[possible] / max(weights.sum(), 1e-9) * count
    sets = members.astype(float)
    start = np.r_[2 * CAUTIOUS_SHARPNESS, np.zeros(1 + width)]
    # Weak priors: on the sharpness, on the offset that all actions share, and on each one's own part.
    stiffness = np.r_[0.05, 0.01, np.full(width, 1 + OWN_OFFSET_STIFFNESS * count)]

    def loss(parameters: Doubles) -> tuple[float, Doubles]:
        logits = parameters[0] * scores + parameters[1] + parameters[2:]
        sums = logits @ sets.T
        logs = log_softmax(sums)
        normaliser = sums[:, 0] - logs[:, 0]
        excess = weights[:, None] * (np.exp(logs) @ sets - actions)
        value = weights @ (normaliser - (logits * actions).sum(axis=1)) + stiffness @ (parameters - start) ** 2 / 2
        slopes = np.r_[(excess * scores).sum(), excess.sum(), excess.sum(axis=0)]
        return float(value), slopes + stiffness * (parameters - start)

    bounds = [(CAUTIOUS_SHARPNESS, MAX_SHARPNESS), (None, None)] + [
        (None, None) if seen else (0, 0) for seen in actions.any(axis=0)
    ]
    fitted = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return float(fitted[0]), (fitted[1] + fitted[2:]).astype(np.float32)
