"""Learns a segmenter: how long actions last, how much they must move, and in which order they come."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, pairwise

import numpy as np

from kinetrace.data.dataset import Recording
from kinetrace.data.events import Event
from kinetrace.data.sequences import FeatureSequence
from kinetrace.heads.readout import Readout
from kinetrace.heads.targets import TOUCHING_GAP_SECONDS, Ethogram, durations_and_gaps
from kinetrace.runtime.arrays import Doubles, Floats
from kinetrace.timeline.repetitions import Cycle
from kinetrace.timeline.segmenter import EDGE_SECONDS, Segmenter, Timing

MAX_SWITCH_COST, SWITCH_COST_PER_STEP = 14.0, 0.4
SHORTEST_SHARE, GAP_SHARE_OF_EVENT = 0.5, 0.25
MOTION_SHARE, MIN_MOVING_EVENTS = 0.5, 8
# A clip's length says how it was cut, not how long the action can be.
CLIP_TIMING = Timing(instant=False, shortest_event=0.6, shortest_gap=0.4, switch_cost=4.0)
# An order counts if it was seen this often, and predicts the changes of other groups this much better, in nats.
MIN_CHANGES, MIN_ORDER_GAIN = 40, 0.3
ORDER_WEIGHT, ORDER_PRIOR, CHANGE_GAP_SECONDS = 1.5, 0.3, 1.0


def fit_segmenter(
    recordings: Sequence[Recording], sequences: Sequence[FeatureSequence], ethogram: Ethogram, readout: Readout
) -> Segmenter:
    step_seconds, states = sequences[0].step_seconds, readout.states
    timings = [_timing(recordings, ethogram, action, step_seconds) for action in range(len(ethogram.classes))]
    for action in compress(range(len(timings)), readout.still):
        timings[action] = replace(
            timings[action], min_motion=_min_motion(recordings, sequences, ethogram.classes[action])
        )
    names = {ethogram.classes[action] for action in ethogram.instants}
    times = ([event.start for event in recording.events if event.label in names] for recording in recordings)
    gaps = [after - before for own in times for before, after in pairwise(own)]
    instant_gap = min(_shortest(gaps), 2 * step_seconds) if gaps else 0.0
    return Segmenter(states, timings, _order_costs(recordings, ethogram, states, timings), round(instant_gap, 3))


def _min_motion(recordings: Sequence[Recording], sequences: Sequence[FeatureSequence], label: str) -> int:
    """A share of the motion that nearly every one of an action's events had well inside it."""
    peaks = [
        sequence.steps.most_motion(event.start + EDGE_SECONDS, event.end - EDGE_SECONDS, sequence.step_seconds)
        for recording, sequence in zip(recordings, sequences, strict=True)
        for event in recording.events
        if event.label == label and event.duration > 3 * EDGE_SECONDS
    ]
    return int(MOTION_SHARE * np.quantile(peaks, 0.1)) if len(peaks) >= MIN_MOVING_EVENTS else 0


def _shortest(values: list[float]) -> float:
    """Half of the short ones, and less while there are few."""
    return max(0.0, SHORTEST_SHARE * float(np.quantile(values, 0.05)) * len(values) / (len(values) + 2))


def _timing(recordings: Sequence[Recording], ethogram: Ethogram, action: int, step_seconds: float) -> Timing:
    label = ethogram.classes[action]
    durations, gaps = durations_and_gaps(recordings, label)
    if not durations:
        return CLIP_TIMING
    usual = float(np.median(durations))
    quick = min(
        np.quantile(durations, 0.25) or 3 * step_seconds,
        np.quantile([gap for gap in gaps if gap > step_seconds] or [1e9], 0.25),
    )
    gap = min(_shortest(gaps) if gaps else np.inf, max(GAP_SHARE_OF_EVENT * usual, 2 * step_seconds))
    limits = [_shortest(durations), gap, min(MAX_SWITCH_COST, SWITCH_COST_PER_STEP * float(quick) / step_seconds)]
    if any(recording.is_clip and recording.label == label for recording in recordings):
        limits = list(map(min, limits, [CLIP_TIMING.shortest_event, CLIP_TIMING.shortest_gap, CLIP_TIMING.switch_cost]))
    shortest_event, shortest_gap, switch_cost = (round(float(value), 3) for value in limits)
    timing = Timing(action in ethogram.instants, shortest_event, shortest_gap, switch_cost)
    if action not in ethogram.repeating:
        return timing
    touching_share = sum(gap < TOUCHING_GAP_SECONDS for gap in gaps) / len(durations)
    return replace(timing, cycle=Cycle.fit(durations, touching_share))


def _changes(events: list[Event], numbers: dict[str, int]) -> Doubles:
    """(actions, actions): how often one lasting action is followed at once by another."""
    counts = np.zeros((len(numbers),) * 2)
    for before, after in pairwise(event for event in events if event.label in numbers):
        if before.label != after.label and abs(after.start - before.end) < CHANGE_GAP_SECONDS:
            counts[numbers[before.label], numbers[after.label]] += 1
    return counts


def _log_chances(counts: Doubles) -> Doubles:
    smoothed = (counts + ORDER_PRIOR) * (1 - np.eye(len(counts)))
    return np.asarray(np.log(smoothed / smoothed.sum(axis=1, keepdims=True) + np.eye(len(counts))))


def _order_costs(
    recordings: Sequence[Recording], ethogram: Ethogram, states: list[list[int]], timings: list[Timing]
) -> Floats | None:
    """Makes unusual changes of action dearer, if the order of some groups predicts that of the others."""
    actions = [state[0] for state in states if len(state) == 1]
    numbers, by_group = {ethogram.classes[action]: at for at, action in enumerate(actions)}, dict[object, Doubles]()
    for recording in (recording for recording in recordings if len(recording.events) > 1):
        key = recording.group or recording.video
        by_group[key] = by_group.get(key, 0) + _changes(recording.events, numbers)
    total = sum(by_group.values(), np.zeros((len(actions),) * 2))
    if len(actions) < 3 or total.sum() < MIN_CHANGES:
        return None
    gain = sum(
        float(
            (own * (_log_chances(total - own) - _log_chances(np.tile((total - own).sum(axis=0), (len(own), 1))))).sum()
        )
        for own in by_group.values()
    )
    if gain < MIN_ORDER_GAIN * total.sum():
        return None
    # The limit keeps a path from slipping a step of a likely action in between, or one of none.
    limit = min(float(np.median([timings[action].switch_cost for action in actions])), MAX_SWITCH_COST)
    costs = np.full((len(states),) * 2, limit / 2, np.float32) * (1 - np.eye(len(states), dtype=np.float32))
    costs[1 : 1 + len(actions), 1 : 1 + len(actions)] = np.minimum(-ORDER_WEIGHT * _log_chances(total), limit)
    return costs
