"""The best path through states, and the runs in it."""

import numpy as np

from kinetrace.runtime.arrays import Doubles, Integers, Mask
from kinetrace.runtime.kernels import kernel


@kernel
def best_path(evidence: Doubles, costs: Doubles) -> Integers:
    """Viterbi: best[t, s] = evidence[t, s] + max over r of (best[t - 1, r] - costs[r, s])."""
    steps, states = evidence.shape
    came_from = np.empty((steps, states), np.int32)
    best = np.zeros((2, states))
    for step in range(steps):
        before, now = best[step % 2], best[1 - step % 2]
        for state in range(states):
            source, score = state, before[state]
            for other in range(states):
                if before[other] - costs[other, state] > score:
                    source, score = other, before[other] - costs[other, state]
            came_from[step, state], now[state] = source, score + evidence[step, state]
    path, state = np.empty(steps, np.int64), 0
    for other in range(states):
        if best[steps % 2, other] > best[steps % 2, state]:
            state = other
    for step in range(steps - 1, -1, -1):
        path[step] = state
        state = came_from[step, state]
    return path


def runs_of(active: Mask) -> Integers:
    """(runs, 2): the first and the stop index of each stretch of true values."""
    return np.flatnonzero(np.diff(active, prepend=False, append=False)).reshape(-1, 2)
