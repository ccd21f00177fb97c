"""What the labels say at each step."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Self

import numpy as np

from kinetrace.data.dataset import Recording
from kinetrace.data.scores import PHASES
from kinetrace.runtime.arrays import Doubles, Floats, Integers, Mask

# An instant is taught as a Gaussian bump with this deviation, and is present where that is above the level.
# Where instants follow each other quickly the bump is narrower, so that they stay separate peaks.
BUMP_SECONDS, MIN_BUMP_SECONDS, BUMP_SHARE_OF_GAP, BUMP_LEVEL = 0.24, 0.1, 0.25, 0.34
# An action repeats if this share of its events is followed by another within the gap.
REPEATING_SHARE, TOUCHING_GAP_SECONDS = 0.1, 0.2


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
        return cls(classes, instants, repeating, max(bump, MIN_BUMP_SECONDS))

    def labels_at(self, recording: Recording, index: Integers, step_seconds: float) -> StepLabels:
        """For the steps with these numbers, which rise."""
        times, numbers = (index + 0.5) * step_seconds, {label: action for action, label in enumerate(self.classes)}
        watched = np.searchsorted(np.ravel(recording.watched), times, "right") % 2 == 1
        phases = np.zeros((len(index), len(self.classes), PHASES), np.float32)
        earliest, latest = (times[0] - 1, times[-1] + 1) if len(index) else (np.inf, -np.inf)
        for event in recording.events:
            if event.label not in numbers or event.end < earliest or event.start > latest:
                continue
            action, middle = numbers[event.label], (event.start + event.end) / 2
            if recording.is_clip:  # It may have been cut anywhere in its action.
                phases[:, action] = 1 / PHASES
            elif action in self.instants:
                rows = slice(*np.searchsorted(times, [middle - 1, middle + 1]))
                bump = np.exp(-0.5 * np.square((times[rows] - middle) / self.bump_seconds))
                phases[rows, action] = np.maximum(phases[rows, action], bump[:, None] / PHASES)
            else:
                length = max(event.duration, step_seconds)
                rows = slice(*np.searchsorted(times, [middle - length / 2 - 1e-9, middle + length / 2 - 1e-9]))
                progress = (times[rows] - middle) / length + 0.5
                phases[rows, action] = _phase_shares(progress, cyclic=action in self.repeating)
        return StepLabels(watched, phases.sum(axis=2) > BUMP_LEVEL, phases)


def _phase_shares(progress: Doubles, cyclic: bool) -> Floats:
    """Interpolates between the phases' middles. In a cycle, the end fades into the beginning."""
    place = progress * PHASES - 0.5
    distance = np.abs((place if cyclic else place.clip(0, PHASES - 1))[:, None] - np.arange(PHASES))
    return np.asarray(np.maximum(1 - (np.minimum(distance, PHASES - distance) if cyclic else distance), 0), np.float32)
