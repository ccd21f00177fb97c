"""What a model believes at each step of a video, before any events are picked from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from kinetrace.data.sequences import Steps
from kinetrace.errors import check_choice
from kinetrace.runtime.arrays import Doubles, Mask, sigmoid
from kinetrace.video.subjects import Subject

PHASES = 3  # the beginning, the middle and the end of an event


def members_of(states: Sequence[Sequence[int]], n_actions: int) -> Mask:
    """(states, actions): which actions each state holds. A state is a set of actions that happen at once."""
    return np.array([[action in state for action in range(n_actions)] for state in states], bool)


@dataclass(frozen=True)
class Beliefs:
    """A head's output, with a row for each step.

    Attributes:
        states: Log probabilities (steps, states).
        instants: By action, the log odds (steps,) that one of its instants lies in the step.
        phases: By action, the evidence (steps, PHASES) for each part of a repetition.
    """

    states: Doubles
    instants: dict[int, Doubles]
    phases: dict[int, Doubles]

    def __getitem__(self, rows: slice) -> "Beliefs":
        return Beliefs(
            self.states[rows],
            {action: values[rows] for action, values in self.instants.items()},
            {action: values[rows] for action, values in self.phases.items()},
        )

    @classmethod
    def concatenate(cls, pieces: Sequence["Beliefs"]) -> Self:
        return cls(
            np.concatenate([piece.states for piece in pieces]),
            {action: np.concatenate([piece.instants[action] for piece in pieces]) for action in pieces[0].instants},
            {action: np.concatenate([piece.phases[action] for piece in pieces]) for action in pieces[0].phases},
        )


@dataclass(frozen=True, repr=False, eq=False)
class Scores:
    """Each action's probability over time, from `Model.scores`.

    `probabilities` is (steps, actions), with the steps' middles in `times` and the actions' names in `classes`.
    `scores["walk"]` is one column. Time that the video lacks has no steps, and a stretch too short to judge is NaN.
    """

    video: str
    classes: list[str]
    step_seconds: float
    steps: Steps
    members: Mask
    beliefs: Beliefs
    who: Subject | None = None

    @property
    def subject(self) -> str | None:
        """Whose actions these are; None for the whole picture."""
        return None if self.who is None else self.who.name

    @property
    def doubtful(self) -> Mask:
        """For each step, whether the subject may be taken for another."""
        edges = np.ravel([] if self.who is None else self.who.doubtful)
        return np.asarray(np.searchsorted(edges, self.times, "right") % 2 == 1)

    def __repr__(self) -> str:
        return f"<kinetrace scores: {len(self.steps)} steps of {', '.join(self.classes)}>"

    def __getitem__(self, action: str) -> Doubles:
        check_choice("action", action, self.classes)
        return self.probabilities[:, self.classes.index(action)]

    @property
    def times(self) -> Doubles:
        """In seconds."""
        return np.asarray(self.steps.index * self.step_seconds + self.steps.seconds / 2, np.float64).round(3)

    @cached_property
    def probabilities(self) -> Doubles:
        probabilities: Doubles = np.minimum(np.exp(self.beliefs.states) @ self.members, 1)
        for run in self.steps.runs():  # The first and last steps follow their neighbours, as events do.
            valid, own = np.flatnonzero(self.steps.valid[run]), probabilities[run]
            own[:] = own[np.arange(len(own)).clip(valid[0], valid[-1])] if len(valid) else np.nan
        unjudged = np.isnan(probabilities[:, 0])
        for action, log_odds in self.beliefs.instants.items():
            probabilities[~unjudged, action] = sigmoid(log_odds[~unjudged])
        return probabilities
