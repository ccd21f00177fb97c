"""Divides an unbroken run of an action into its repetitions."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kinetrace.data.scores import PHASES
from kinetrace.runtime.arrays import Doubles, Integers
from kinetrace.runtime.kernels import kernel

MIN_STEPS, MAX_STEPS = 2, 600
MIN_SPREAD = 0.25
# What it costs to leave a stretch of any length undivided.
UNDIVIDED_COST = 6.0


@dataclass(frozen=True)
class Cycle:
    """The lengths of an action's repetitions: their median in `seconds`, and the `spread` of their logarithms.

    `cost` is the evidence, in log odds, that it takes for one to follow another.
    """

    seconds: float
    spread: float
    cost: float

    def __post_init__(self) -> None:
        if not min(self.seconds, self.spread) > 0:
            raise ValueError("a cycle needs a length and a spread")

    @classmethod
    def fit(cls, durations: list[float], touching_share: float) -> Self:
        logs = np.log([each for each in durations if each > 0])
        values = np.exp(np.median(logs)), np.sqrt(logs.var() + MIN_SPREAD**2 + 1 / len(logs)), -np.log(touching_share)
        return cls(*(round(float(value), 3) for value in values))

    def phases(self, evidence: Doubles, step_seconds: float) -> tuple[Integers, Integers]:
        """From the `evidence` (steps, PHASES): the phase of each step, and the rows at which a repetition begins.

        It is the best path of a semi-Markov model, so the usual length decides where the phases are unclear.
        The first and the last repetition may be incomplete.
        """
        deviations = np.log(np.arange(1, MAX_STEPS + 1) * step_seconds / self.seconds) / self.spread
        costs = np.r_[np.inf, deviations**2 / 2]
        longest = max(MIN_STEPS, int(np.flatnonzero(costs <= UNDIVIDED_COST).max(initial=0)))
        centred = np.pad(evidence - evidence.mean(axis=1, keepdims=True), ((longest + 1, longest), (0, 0)))
        edges = _best_edges(centred.cumsum(axis=0), costs[: longest + 1], self.cost) - longest
        rows = np.arange(len(evidence))
        own = np.searchsorted(edges, rows, "right") - 1
        return (PHASES * (2 * (rows - edges[own]) + 1)) // (2 * np.diff(edges)[own]), edges[1:-1]


@kernel
def _best_edges(sums: Doubles, length_costs: Doubles, cost: float) -> Integers:
    """`sums` are running sums of the evidence, which has a margin of the longest length on each side."""
    margin, count = len(length_costs) - 1, len(sums)
    best, came_from, leader = np.zeros(count), np.full(count, -1), margin
    for stop in range(margin + 1, count):
        best[stop], came_from[stop] = best[leader] - UNDIVIDED_COST - cost, leader
        for length in range(max(MIN_STEPS, stop - (count - margin - 2)), margin + 1):
            start = stop - length
            score = best[start] - length_costs[length] - cost
            for phase in range(PHASES):
                first, after = (2 * length * phase + 2) // (2 * PHASES), (2 * length * (phase + 1) + 2) // (2 * PHASES)
                score += sums[start + after, phase] - sums[start + first, phase]
            if score > best[stop]:
                best[stop], came_from[stop] = score, start
        if stop < count - margin - 1 and best[stop] > best[leader]:
            leader = stop
    edges, found, at = np.empty(count, np.int64), 0, count - margin - 1
    for stop in range(at, count):
        if best[stop] > best[at]:
            at = stop
    while at >= 0:
        found += 1
        edges[count - found], at = at, came_from[at]
    return edges[count - found :]
