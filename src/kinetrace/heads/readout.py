"""Turns any head's raw scores into calibrated beliefs about states, instants and repetitions."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from kinetrace.data.evidence import MIN_MOTION_ROWS
from kinetrace.data.scores import PHASES, Beliefs, members_of
from kinetrace.heads.calibration import fit_log_odds
from kinetrace.heads.targets import StepLabels
from kinetrace.heads.training_set import TrainingSet
from kinetrace.runtime.arrays import Doubles, Floats, Integers, Mask, is_peak, log_softmax

# The most that a step with no motion can say for an action that moves.
STILL_LOG_ODDS = -2.0
STILL_SHARE, MIN_PAUSE_STEPS = 0.2, 25
# An unknown activity is neither an action nor the background that was shown, so nothing teaches it.
# It is told by scoring lower than all but a share of an action's own held-out steps, and than a limit:
# where every example was easy, a slightly different one is still no stranger.
UNFAMILIAR, UNFAMILIAR_OF_CLIPS = (0.02, -0.1), (0.2, 0.4)
# By this much, in log odds, a model must at least prefer each action in the middle of the steps that taught it.
MIN_MARGIN = 1.5
# To that end it may take so many steps of other actions, for each of its own.
MAX_TAKEN = 0.1
DEFAULT_SHARPNESS, DEFAULT_INSTANT_OFFSET = 4.0, 1.0
PHASE_EVIDENCE, MAX_PHASE_SLOPE = 6.0, 4.0
MAX_CALIBRATION_STEPS = 8000


@dataclass(frozen=True)
class Trial:
    """A head's raw scores on labelled steps: of models that never saw them where `held_out`, and of the `final` one.

    Raw scores have a column for each action, and then `PHASES` for each repeating one. They lie near -1 and 1.
    `sample_weight` is the inverse of the rate at which each step was sampled.
    """

    scores: Floats
    final: Floats
    held_out: Mask
    labels: StepLabels
    motion_rows: Integers
    sample_weight: Doubles


@dataclass(frozen=True)
class Readout:
    """An action's log odds are `sharpness * score + offsets`, and those of a state the sum of its actions'.

    Attributes:
        states: The sets of actions that can happen at once, the empty one first.
        still: Which actions can be under way while nothing moves.
        instants: The actions that are in no state, and are found as peaks. They have an `instant_sharpness`.
        repeating: The actions whose events may touch. `phase_gain` turns their phases' scores into evidence.
        by_lead: An action's score is its lead over the others. That is for clips, which show no other activity.
    """

    states: list[list[int]]
    sharpness: float
    offsets: Floats
    still: list[bool]
    instants: list[int]
    instant_sharpness: float
    repeating: list[int]
    phase_gain: float
    by_lead: bool = False

    def __post_init__(self) -> None:
        actions, lasting = set(range(len(self.still))), {action for state in self.states for action in state}
        if self.states[:1] != [[]] or lasting ^ set(self.instants) != actions or not lasting >= set(self.repeating):
            raise ValueError("the states do not fit the actions")
        if self.offsets.shape != (len(actions),) or not lasting <= actions:
            raise ValueError("the offsets do not fit the actions")

    @property
    def n_scores(self) -> int:
        return len(self.still) + PHASES * len(self.repeating)

    @cached_property
    def members(self) -> Mask:
        return members_of(self.states, len(self.still))

    def log_odds(self, scores: Floats, motion_rows: Integers) -> Doubles:
        """(steps, actions)"""
        sharpness = np.full(len(self.still), self.sharpness)
        sharpness[self.instants] = self.instant_sharpness
        scores = scores[:, : len(self.still)]
        log_odds: Doubles = sharpness * (_less_rivals(scores) if self.by_lead else scores) + self.offsets
        vetoed = (motion_rows < MIN_MOTION_ROWS)[:, None] & ~np.array(self.still)
        return np.asarray(np.minimum(log_odds, STILL_LOG_ODDS, out=log_odds, where=vetoed))

    def beliefs(self, scores: Floats, motion_rows: Integers) -> Beliefs:
        log_odds = self.log_odds(scores, motion_rows)
        phases = self.phase_gain * scores[:, len(self.still) :].astype(float).reshape(
            len(scores), len(self.repeating), PHASES
        )
        return Beliefs(
            log_softmax(log_odds @ self.members.T),
            {action: log_odds[:, action] for action in self.instants},
            {action: phases[:, at] for at, action in enumerate(self.repeating)},
        )

    @classmethod
    def fit(cls, trial: Trial, data: TrainingSet) -> Self:
        active, moving, instants = trial.labels.active, trial.motion_rows >= MIN_MOTION_ROWS, data.ethogram.instants
        still = _can_be_still(active, moving, data)
        offsets, sharpness, instant_sharpness = np.zeros(len(still), np.float32), DEFAULT_SHARPNESS, DEFAULT_SHARPNESS
        telling = active & (moving[:, None] | still)
        by_lead = data.mostly_clips and len(data.states) - 1 == len(data.lasting) == len(still) > 1
        if data.lasting:
            scores, final = (each[:, data.lasting] for each in (trial.scores, trial.final))
            if by_lead:
                scores, final = _less_rivals(scores), _less_rivals(final)
            own = replace(trial, scores=scores, final=final)
            sharpness, offsets[data.lasting] = _fit_states(own, data, telling[:, data.lasting])
        if instants:
            instant_sharpness, offsets[instants] = _fit_instants(trial, instants)
        gain = PHASE_EVIDENCE * _phase_slope(trial, data.ethogram.repeating)
        return cls(
            data.states,
            sharpness,
            offsets,
            still.tolist(),
            instants,
            instant_sharpness,
            data.ethogram.repeating,
            gain,
            by_lead,
        )


def _can_be_still(active: Mask, moving: Mask, data: TrainingSet) -> Mask:
    """The actions that often are; and those with pauses, where stillness is seldom the background."""
    pauses = active[~moving].sum(axis=0)
    seldom_background = not data.mostly_clips and 2 * active[~moving].any(axis=1).sum() > (~moving).sum()
    return np.asarray((pauses > STILL_SHARE * active.sum(axis=0)) | (seldom_background & (pauses >= MIN_PAUSE_STEPS)))


def _fit_states(trial: Trial, data: TrainingSet, telling: Mask) -> tuple[float, Floats]:
    """`trial` has the scores of the lasting actions alone."""
    scores, active = trial.scores, trial.labels.active[:, data.lasting]
    sharpness, offsets, rows = (
        DEFAULT_SHARPNESS,
        np.zeros(len(data.lasting), np.float32),
        np.flatnonzero(trial.held_out),
    )
    if active[rows].any():
        # Common states are thinned, and weighted to make up for it.
        _, state, sizes = np.unique(
            active[rows] @ np.random.default_rng(0).random(len(offsets)), return_inverse=True, return_counts=True
        )
        strides = 1 + sizes[state] * len(sizes) // MAX_CALIBRATION_STEPS
        kept = np.arange(len(rows)) % strides == 0
        kept[np.unique(state, return_index=True)[1]] = True
        members = members_of(data.states, len(data.ethogram.classes))[:, data.lasting]
        weights = (trial.sample_weight[rows] * strides)[kept]
        sharpness, offsets = fit_log_odds(scores[rows[kept]], active[rows[kept]], weights, members)
        offsets -= _unfamiliar(scores, telling & trial.held_out[:, None], sharpness, offsets, data.mostly_clips)
    final = sharpness * trial.final + offsets
    return sharpness, offsets + _lifts(final, sharpness * scores + offsets, active, telling)


def _unfamiliar(scores: Floats, own: Mask, sharpness: float, offsets: Floats, of_clips: bool) -> Floats:
    """The log odds that each action loses, so that it is not found below the scores of its `own` held-out steps."""
    share, limit = UNFAMILIAR_OF_CLIPS if of_clips else UNFAMILIAR
    losses = np.zeros(len(offsets), np.float32)
    if own.any():
        losses[:] = min(np.quantile((sharpness * scores + offsets)[own], share), sharpness * limit + offsets.mean())
    # Clips have no other guard, so each action gets its own floor. That would upset the contest within recordings.
    for action in np.flatnonzero(own.any(axis=0) & of_clips):
        losses[action] = (
            sharpness * min(float(np.quantile(scores[own[:, action], action], share)), limit) + offsets[action]
        )
    return losses.clip(0)


def _less_rivals(scores: Floats) -> Floats:
    """Each action's score less that of its best rival, or of the background.

    An unknown activity tends to look like two actions at once.
    """
    background = 1 - (scores + 1).sum(axis=1)
    ranked = np.sort(np.column_stack([scores, background]), axis=1)
    return np.asarray(scores - 1 - np.where(scores == ranked[:, -1:], ranked[:, -2:-1], ranked[:, -1:]), np.float32)


def _lifts(final: Floats, held_out: Floats, active: Mask, telling: Mask) -> Floats:
    """What each action's log odds need, so that it is found in the steps that taught it, whatever the folds said.

    It gets no more than the other actions can bear: a class that the head cannot tell must not swallow them.
    """
    margins = final - np.where(active, 0, final).max(axis=1, keepdims=True).clip(0)
    shortfalls, lifts = held_out.max(axis=1, keepdims=True).clip(0) - held_out, np.zeros(active.shape[1], np.float32)
    for action in np.flatnonzero(telling.any(axis=0)):
        others, allowed = np.sort(shortfalls[~active[:, action], action]), int(MAX_TAKEN * active[:, action].sum())
        room = others[allowed] if allowed < len(others) else np.inf
        lifts[action] = np.clip(MIN_MARGIN - np.median(margins[telling[:, action], action]), 0, room)
    return lifts


def _fit_instants(trial: Trial, instants: list[int]) -> tuple[float, Floats]:
    """The log odds that a peak of the scores is a true instant."""
    scores, final, near = trial.scores[:, instants], trial.final[:, instants], trial.labels.active[:, instants]
    sharpness, offsets = DEFAULT_SHARPNESS, np.full(len(instants), DEFAULT_INSTANT_OFFSET, np.float32)
    peaks = is_peak(scores) & trial.held_out[:, None]
    if near[peaks].any():
        weights = np.broadcast_to(trial.sample_weight[:, None], peaks.shape)[peaks]
        sharpness, offsets[:] = fit_log_odds(
            scores[peaks][:, None], near[peaks][:, None], weights, np.array([[False], [True]])
        )
    taught = is_peak(trial.labels.phases[:, instants].sum(axis=2)) & near
    for action in np.flatnonzero(taught.any(axis=0)):
        usual = sharpness * float(np.median(final[taught[:, action], action])) + offsets[action]
        offsets[action] += max(0.0, MIN_MARGIN - usual)
    return sharpness, offsets


def _phase_slope(trial: Trial, repeating: list[int]) -> float:
    """How much the penalty has shrunk the differences between the phases of a repetition."""
    rows, n_actions = trial.labels.active[:, repeating], trial.labels.active.shape[1]
    said = trial.scores[:, n_actions:].reshape(*rows.shape, PHASES)[rows] / 2
    said, true = (each - each.mean(axis=1, keepdims=True) for each in (said, trial.labels.phases[:, repeating][rows]))
    return float(np.clip(np.vdot(said, true) / (np.vdot(said, said) + 1e-9), 1, MAX_PHASE_SLOPE))
