"""What the labels say at each step."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from itertools import pairwise
from typing import Self

import numpy as np

from kinetrace.data.dataset import Recording
from kinetrace.data.events import Event
from kinetrace.data.scores import PHASES
from kinetrace.runtime.arrays import Doubles, Floats, Integers, Mask
from kinetrace.runtime.spans import seconds_in

# An instant is taught as a Gaussian bump with this deviation, and is present where that is above the level.
# Where instants follow each other quickly the bump is narrower, so that they stay separate peaks.
BUMP_SECONDS, MIN_BUMP_SECONDS, BUMP_SHARE_OF_GAP, BUMP_LEVEL = 0.24, 0.1, 0.25, 0.34
# An action repeats if this share of its events is followed by another within the gap.
REPEATING_SHARE, TOUCHING_GAP_SECONDS = 0.1, 0.2
# Labels are scattered if the watched spans last less than this on average, and are several or cover little.
SCATTERED_SECONDS, SCATTERED_SPANS, SCATTERED_SHARE = 15.0, 3, 0.25
# There, an event that ends this near to the edge of a watched span is taken to go on beyond it: to the action's mean
# length, and to at least so many times what was seen of it.
CUT_SECONDS, MIN_CUT_STRETCH = 0.05, 1.25


def is_scattered(recording: Recording) -> bool:
    """Whether it was labelled in short pieces here and there, as from suggestions."""
    count, seconds = len(recording.watched), seconds_in(recording.watched)
    patchy = count >= SCATTERED_SPANS or seconds < SCATTERED_SHARE * recording.duration
    return patchy and seconds < SCATTERED_SECONDS * count


def _cut_edges(recording: Recording, events: Sequence[Event]) -> list[tuple[bool, bool]]:
    """For each of some events, whether its start and its end are only where somebody started and stopped watching."""
    starts, ends = ([span[side] for span in recording.watched] if is_scattered(recording) else [] for side in (0, 1))

    def near(edges: list[float], time: float) -> bool:
        return bisect_left(edges, time - CUT_SECONDS) < bisect_left(edges, time + CUT_SECONDS)

    return [(near(starts, each.start), near(ends, each.end)) for each in events]


def _mean_duration(recordings: Sequence[Recording], label: str) -> float:
    """From an action's seconds and the starts and ends that were seen, which holds however its events were cut."""
    seconds, edges = 0.0, 0
    for recording in (each for each in recordings if not each.is_clip):
        events = [event for event in recording.events if event.label == label]
        seconds += sum(event.duration for event in events)
        edges += sum(2 - sum(cuts) for cuts in _cut_edges(recording, events))
    return 2 * seconds / max(edges, 2)


def durations_and_gaps(recordings: Sequence[Recording], label: str) -> tuple[list[float], list[float]]:
    """The seconds that an action's events last, and those from each to the next. A clip says nothing of either."""
    own = [[event for event in each.events if event.label == label] for each in recordings if not each.is_clip]
    gaps = [after.start - before.end for events in own for before, after in pairwise(events)]
    return [event.duration for events in own for event in events], gaps


@dataclass(frozen=True)
class StepLabels:
    """The labels of some steps.

    Attributes:
        watched: bool (steps,), whether anything is known.
        active: bool (steps, actions), whether the action is under way, or one of its instants is near.
        phases: float32 (steps, actions, PHASES). An event's steps each share 1 among its beginning, middle and end.
            An instant's bump is shared equally.
    """

    watched: Mask
    active: Mask
    phases: Floats

    def __getitem__(self, rows: slice | Mask | Integers) -> "StepLabels":
        return StepLabels(self.watched[rows], self.active[rows], self.phases[rows])

    @classmethod
    def concatenate(cls, pieces: Sequence["StepLabels"]) -> Self:
        return cls(*(np.concatenate([getattr(piece, each.name) for piece in pieces]) for each in fields(cls)))

    @property
    def with_background(self) -> Mask:
        """`active`, with a last column for the steps in which no action is."""
        return np.column_stack([self.active, ~self.active.any(axis=1)])


@dataclass(frozen=True)
class Ethogram:
    """The actions to learn, and by their numbers those that are `instants` and those `repeating` back to back."""

    classes: list[str]
    instants: list[int]
    repeating: list[int]
    bump_seconds: float = BUMP_SECONDS
    mean_durations: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, recordings: Sequence[Recording], classes: list[str]) -> Self:
        instants, repeating, clipped = [], [], {each.label for each in recordings if each.is_clip}
        bump = BUMP_SECONDS
        for action, label in enumerate(classes):
            durations, gaps = durations_and_gaps(recordings, label)
            if durations and np.median(durations) == 0 and label not in clipped:
                instants.append(action)
                bump = min(bump, BUMP_SHARE_OF_GAP * float(np.quantile(gaps or [1e9], 0.2)))
            elif sum(gap < TOUCHING_GAP_SECONDS for gap in gaps) > REPEATING_SHARE * len(durations):
                repeating.append(action)
        means = {label: _mean_duration(recordings, label) for label in classes}
        return cls(classes, instants, repeating, max(bump, MIN_BUMP_SECONDS), means)

    def labels_at(self, recording: Recording, index: Integers, step_seconds: float) -> StepLabels:
        """For the steps with these numbers, which rise."""
        times, numbers = (index + 0.5) * step_seconds, {label: action for action, label in enumerate(self.classes)}
        watched = np.searchsorted(np.ravel(recording.watched), times, "right") % 2 == 1
        phases = np.zeros((len(index), len(self.classes), PHASES), np.float32)
        earliest, latest = (times[0] - 1, times[-1] + 1) if len(index) else (np.inf, -np.inf)
        events = [
            each for each in recording.events if each.label in numbers and each.end >= earliest and each.start <= latest
        ]
        for event, (cut_start, cut_end) in zip(events, _cut_edges(recording, events), strict=True):
            action, middle = numbers[event.label], (event.start + event.end) / 2
            if recording.is_clip:  # It may have been cut anywhere in its action.
                phases[:, action] = 1 / PHASES
            elif action in self.instants:
                rows = slice(*np.searchsorted(times, [middle - 1, middle + 1]))
                bump = np.exp(-0.5 * np.square((times[rows] - middle) / self.bump_seconds))
                phases[rows, action] = np.maximum(phases[rows, action], bump[:, None] / PHASES)
            else:
                length = whole = max(event.duration, step_seconds)
                if cut_start or cut_end:  # A sliver at the edge must not be widened into its neighbour.
                    length = event.duration
                    whole = max(MIN_CUT_STRETCH * whole, self.mean_durations.get(event.label, 0.0))
                rows = slice(*np.searchsorted(times, [middle - length / 2 - 1e-9, middle + length / 2 - 1e-9]))
                # The part that was seen lies at the edge that was seen, or else in the middle.
                progress = (times[rows] - middle + (cut_start - cut_end) * (whole - length) / 2) / whole + 0.5
                phases[rows, action] = _phase_shares(progress, cyclic=action in self.repeating)
        return StepLabels(watched, phases.sum(axis=2) > BUMP_LEVEL, phases)


def _phase_shares(progress: Doubles, cyclic: bool) -> Floats:
    """Interpolates between the phases' middles. In a cycle, the end fades into the beginning."""
    place = progress * PHASES - 0.5
    distance = np.abs((place if cyclic else place.clip(0, PHASES - 1))[:, None] - np.arange(PHASES))
    return np.asarray(np.maximum(1 - (np.minimum(distance, PHASES - distance) if cyclic else distance), 0), np.float32)
