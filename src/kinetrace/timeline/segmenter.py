"""Picks events from scores: steady runs by the best path through sets of actions, repetitions, and instants."""

from bisect import bisect_left, insort
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from kinetrace.data.events import Event
from kinetrace.data.scores import Beliefs, Scores, members_of
from kinetrace.errors import UsageError, check_choice
from kinetrace.runtime.arrays import Doubles, Floats, Integers, Mask, is_peak, sigmoid
from kinetrace.timeline.repetitions import Cycle
from kinetrace.timeline.viterbi import best_path, runs_of

# Neighbouring windows overlap, so none may be as sure as its own probabilities say.
MAX_EVIDENCE = 4.0
FORBIDDEN = 1e3
REPAIRS = 6
MIN_THRESHOLD = 1e-3
# Motion this near to an event's edge may be its own, or its neighbour's.
EDGE_SECONDS = 0.6

# One probability for all actions, or some actions' by name. In a mapping, the key None stands for all the others.
Threshold = float | Mapping[str, float] | Mapping[str | None, float] | None
# An action's number, its start and end in steps from the first of an unbroken stretch, and its confidence.
_Found = tuple[int, float, float, float]


def thresholds_by_action(classes: list[str], threshold: Threshold) -> dict[str, float]:
    """Of those `classes` that are given one."""
    given: dict[str | None, float] = {}
    if threshold is not None:
        given.update(threshold.items() if isinstance(threshold, Mapping) else [(None, threshold)])
    for name, value in given.items():
        if name is not None:
            check_choice("action", name, classes)
        if not 0 <= value <= 1:
            raise UsageError(f"A threshold is a probability from 0 to 1, not {value}.")
    return {name: given[name if name in given else None] for name in classes if name in given or None in given}


@dataclass(frozen=True)
class Timing:
    """How an action behaves in time. The shortest event and gap are in seconds.

    Attributes:
        switch_cost: The evidence, in log odds, that it takes to start or stop the action.
        cycle: How long its repetitions are, if its events may touch.
        min_motion: The descriptors of motion that some step of an event must have. It keeps an action that ends in
            stillness, such as a fall, from being found where nothing moved.
        threshold: The least confidence of an event, if a user has set one.
    """

    instant: bool
    shortest_event: float
    shortest_gap: float
    switch_cost: float
    cycle: Cycle | None = None
    min_motion: int = 0
    threshold: float | None = None

    def accepts(self, event: Event, scores: Scores) -> bool:
        if event.confidence < (self.threshold or 0):
            return False
        start, end = event.start - EDGE_SECONDS, event.end + EDGE_SECONDS
        return not self.min_motion or scores.steps.most_motion(start, end, scores.step_seconds) >= self.min_motion

    @property
    def boost(self) -> float:
        """A threshold under a half adds this to the action's log odds, so that weaker events appear."""
        threshold = 0.5 if self.threshold is None else min(max(self.threshold, MIN_THRESHOLD), 0.5)
        return float(np.log((1 - threshold) / threshold))


@dataclass(frozen=True)
class Segmenter:
    """`states` are the sets of actions that can happen at once, the empty one first.

    `order_costs` (states, states), if the labels showed an order, are added to the cost of going from one to another.
    Of two instants within `instant_gap` seconds only the surer is kept, whichever their actions.
    """

    states: list[list[int]]
    timings: list[Timing]
    order_costs: Floats | None = None
    instant_gap: float = 0.0

    def __post_init__(self) -> None:
        if self.order_costs is not None and self.order_costs.shape != (len(self.states),) * 2:
            raise ValueError("the order does not fit the states")

    def adjusted(
        self,
        classes: list[str],
        min_event: float | None = None,
        min_gap: float | None = None,
        threshold: Threshold = None,
    ) -> Self:
        """The same with a user's shortest event and gap, in seconds, and thresholds. None keeps what was learned."""
        if not all(0 <= value < np.inf for value in (min_event, min_gap) if value is not None):
            raise UsageError("The shortest event and gap are seconds, from zero up.")
        thresholds = thresholds_by_action(classes, threshold)
        timings = [
            replace(
                each,
                shortest_event=each.shortest_event if min_event is None else min_event,
                shortest_gap=each.shortest_gap if min_gap is None else min_gap,
                cycle=None if min_gap else each.cycle,
                threshold=thresholds.get(name, each.threshold),
            )
            for name, each in zip(classes, self.timings, strict=True)
        ]
        return replace(self, timings=timings)

    @cached_property
    def members(self) -> Mask:
        return members_of(self.states, len(self.timings))

    @cached_property
    def _costs(self) -> Doubles:
        """Going from one action straight to another costs no more than the dearer of the two."""
        each = np.array([timing.switch_cost for timing in self.timings])
        costs = np.array([((self.members != state) * each).max(axis=1) for state in self.members])
        return costs if self.order_costs is None else costs + self.order_costs

    def segment(self, scores: Scores) -> list[Event]:
        """The events in order of their starts. Where steps are missing, nothing is claimed."""
        events, step = [], scores.step_seconds
        for rows in scores.steps.runs():
            steps, beliefs = scores.steps[rows], scores.beliefs[rows]
            if not steps.valid.any():
                continue
            origin, limit = steps.index[0] * step, steps.last_time(step)
            found = [*self._runs(beliefs, steps.valid, step), *self._instants(beliefs, step)]
            for action, start, end, confidence in sorted(found, key=lambda each: each[1]):
                times = [float(min(origin + edge * step, limit)) for edge in (start, end)]
                event = Event(scores.classes[action], times[0], times[1], confidence, video=scores.video)
                if self.timings[action].accepts(event, scores):
                    events.append(event)
        return events

    def _runs(self, beliefs: Beliefs, valid: Mask, step_seconds: float) -> Iterator[_Found]:
        """Steps that are not valid follow their neighbours."""
        logs = (beliefs.states + self.members @ [timing.boost for timing in self.timings]) * valid[:, None]
        evidence = np.maximum(logs, logs.max(axis=1, keepdims=True) - MAX_EVIDENCE)
        path = best_path(evidence, self._costs)
        for _ in range(REPAIRS):
            if not self._forbid_short_runs(path, evidence, step_seconds):
                break
            path = best_path(evidence, self._costs)
        chances, edges = np.exp(beliefs.states) @ self.members * valid[:, None], _edges(path, logs, valid)
        for action, timing in enumerate(self.timings):
            for first, stop in runs_of(self.members[path, action]):
                if timing.instant:
                    middle = float(np.average(np.arange(first, stop) + 0.5, weights=chances[first:stop, action] + 1e-9))
                    yield action, middle, middle, float(chances[first:stop, action].max())
                elif (stop - first) * step_seconds >= timing.shortest_event - 1e-9:
                    cuts = [(first, float(edges[first])), (stop, float(edges[stop]))]
                    if timing.cycle is not None:
                        phases = beliefs.phases[action][first:stop] * valid[first:stop, None]
                        within = _cuts(phases, timing.cycle, timing.shortest_event, step_seconds)
                        cuts[1:1] = [(first + row, first + edge) for row, edge in within]
                    for (row, start), (next_row, end) in pairwise(cuts):
                        yield (
                            action,
                            start,
                            end,
                            float(chances[row:next_row, action].sum() / max(1, valid[row:next_row].sum())),
                        )

    def _forbid_short_runs(self, path: Integers, evidence: Doubles, step_seconds: float) -> bool:
        """Rule out too short gaps or, if an action has none, too short events. The path then finds what fits there."""
        changed = False
        for action, timing in enumerate(self.timings):
            has = self.members[:, action]
            events = runs_of(has[path])
            gaps = events.ravel()[1:-1].reshape(-1, 2)
            short_gaps = gaps[np.diff(gaps)[:, 0] * step_seconds < timing.shortest_gap - 1e-9]
            short_events = events[np.diff(events)[:, 0] * step_seconds < timing.shortest_event - 1e-9]
            spans, states = (short_gaps, ~has) if len(short_gaps) or timing.instant else (short_events, has)
            for first, stop in spans:
                evidence[first:stop, states] -= FORBIDDEN
                changed = True
        return changed

    def _instants(self, beliefs: Beliefs, step_seconds: float) -> Iterator[_Found]:
        """The peaks of each instant's log odds, the surest first, less those that lie too near a surer one."""
        peaks = [
            (float(log_odds[row]), action, _summit(log_odds, row))
            for action, log_odds in beliefs.instants.items()
            for row in np.flatnonzero(is_peak(log_odds) & (log_odds + self.timings[action].boost > 0)).tolist()
        ]
        taken: dict[int | None, list[float]] = {action: [] for action in [*beliefs.instants, None]}
        for log_odds, action, place in sorted(peaks, reverse=True):
            gaps = {action: self.timings[action].shortest_gap / step_seconds, None: self.instant_gap / step_seconds}
            if all(
                bisect_left(taken[key], place - gap) == bisect_left(taken[key], place + gap)
                for key, gap in gaps.items()
            ):
                for key in gaps:
                    insort(taken[key], place)
                yield action, place, place, float(sigmoid(np.array(log_odds)))


def _summit(values: Doubles, row: int) -> float:
    """The top of the parabola through a peak and its neighbours, in steps from the first one's start."""
    if not 0 < row < len(values) - 1:
        return row + 0.5
    before, top, after = values[row - 1 : row + 2]
    return float(row + 0.5 + 0.5 * (before - after) / (before - 2 * top + after))


def _cuts(phases: Doubles, cycle: Cycle, shortest: float, step_seconds: float) -> list[tuple[int, float]]:
    """Where one repetition follows another, as the first row of each new one and its exact edge."""
    path, starts = cycle.phases(phases, step_seconds)
    edges, cuts = _edges(path, phases, np.ones(len(path), bool)), [(0, 0.0)]
    for row in starts.tolist():
        if min(row - cuts[-1][0], len(path) - row) * step_seconds >= shortest - 1e-9:
            cuts.append((row, float(edges[row])))
    return cuts[1:]


def _edges(path: Integers, logs: Doubles, valid: Mask) -> Doubles:
    """Where each step begins. At a change, that is where the two states' evidence crosses."""
    edges = np.arange(len(path) + 1.0)
    at = 1 + np.flatnonzero((path[1:] != path[:-1]) & valid[1:] & valid[:-1])
    before, after = (logs[row, path[at]] - logs[row, path[at - 1]] for row in (at - 1, at))
    crossing = np.divide(-before, after - before, out=np.full(len(at), 0.5), where=after > before)
    edges[at] += np.clip(crossing - 0.5, -0.45, 0.45)
    return edges
