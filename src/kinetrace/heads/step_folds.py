"""Divides the steps of recordings into folds, so that a head is tuned and calibrated on steps that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from kinetrace.data.dataset import Recording
from kinetrace.heads.folds import CALIBRATION_FOLDS, NEVER_HELD_OUT
from kinetrace.heads.targets import Ethogram, StepLabels
from kinetrace.runtime.arrays import Doubles, Integers, Mask
from kinetrace.runtime.names import natural_key
from kinetrace.runtime.spans import seconds_in
from kinetrace.video.sources import Stored

NOMINAL_CLIP_SECONDS = 3.0
# A coarser division is used as long as no more than this share of the actions' time can never be held out.
MAX_PINNED_SHARE = 0.3
PIECE_SECONDS = (1.0, 30.0)  # the shortest and the longest


@dataclass(frozen=True)
class FoldPlan:
    """Each video's fold. If the videos are too few, it moves on by one every `piece_seconds` of a recording.

    `pinned` are the actions that lie in a single fold; None is the background. Held out, they would be unknown to the
    model that is tested on them, and calibration would learn never to believe in them. So their steps are never held
    out. With `only`, nor are those of any other fold.
    """

    folds: dict[Stored, int]
    piece_seconds: float = np.inf
    pinned: frozenset[str | None] = frozenset()
    only: int | None = None

    def at(self, recording: Recording, times: Doubles, labels: StepLabels, classes: Sequence[str]) -> Integers:
        """The fold of each of some steps of a recording."""
        pieces = (times // (np.inf if recording.is_clip else self.piece_seconds)).astype(np.int64)
        folds = (self.folds[recording.video] + pieces) % CALIBRATION_FOLDS
        pinned = (
            labels.with_background[:, [name in self.pinned for name in [*classes, None]]].any(axis=1) & labels.watched
        )
        return np.where(pinned | (self.only is not None and folds != self.only), NEVER_HELD_OUT, folds)

    def of_clips(self, clips: Sequence[Recording]) -> Integers:
        """The fold of each clip. Those of a background class must have lost their events."""
        held_out = [
            (clip.label or None) not in self.pinned and self.only in (None, self.folds[clip.video]) for clip in clips
        ]
        return np.where(held_out, [self.folds[clip.video] for clip in clips], NEVER_HELD_OUT)


def plan_folds(
    recordings: Sequence[Recording], ethogram: Ethogram, step_seconds: float, single: bool = False
) -> FoldPlan:
    """Neighbouring steps are alike, so they are held out together: by group, or else by video, or else in pieces.

    With `single`, one fold is held out, and no other.
    """
    videos, one_hot = [each.video for each in recordings], np.eye(CALIBRATION_FOLDS)

    def steps_by_fold(plan: FoldPlan, recording: Recording) -> Doubles:
        """(folds, actions + 1)"""
        index = np.arange(int((NOMINAL_CLIP_SECONDS if recording.is_clip else recording.duration) / step_seconds) + 1)
        labels = ethogram.labels_at(recording, index, step_seconds)
        folds = plan.at(recording, (index + 0.5) * step_seconds, labels, ethogram.classes)
        return np.asarray(one_hot[folds[labels.watched]].T @ labels.with_background[labels.watched])

    undivided = FoldPlan(dict.fromkeys(videos, 0))
    amounts = np.array([steps_by_fold(undivided, each)[0] for each in recordings])
    watched = sum(seconds_in(each.watched) for each in recordings if not each.is_clip)
    piece = float(np.clip(watched / (2 * CALIBRATION_FOLDS), *PIECE_SECONDS))
    alone = [str(number) for number in range(len(recordings))]
    groups = [f"group {each.group}" if each.group else name for each, name in zip(recordings, alone, strict=True)]
    for units, seconds in ((groups, np.inf), (alone, np.inf), (alone, piece)):
        folds = _dealt(units, amounts > 0)
        plan, by_fold = FoldPlan(dict(zip(videos, folds, strict=True)), seconds), one_hot[folds].T @ amounts
        if seconds == piece:
            by_fold = np.sum([steps_by_fold(plan, each) for each in recordings], axis=0)
        pinned = np.count_nonzero(by_fold, axis=0) == 1
        if amounts[:, :-1][:, pinned[:-1]].sum() <= MAX_PINNED_SHARE * amounts[:, :-1].sum():
            break
    only = int(np.count_nonzero(by_fold[:, ~pinned], axis=1).argmax()) if single else None
    return replace(plan, pinned=frozenset(compress([*ethogram.classes, None], pinned)), only=only)


def _dealt(units: Sequence[str], shown: Mask) -> list[int]:
    """Deals units to the folds in turn, those with the same rarest class one after another, so that it is spread."""
    names = sorted(set(units), key=natural_key)
    numbers = {name: number for number, name in enumerate(names)}
    members = np.array([numbers[unit] for unit in units])
    has = np.zeros((len(names), shown.shape[1]), bool)
    np.logical_or.at(has, members, shown)
    rarity = np.argsort(np.argsort(has.sum(axis=0), kind="stable"))
    order = np.argsort(np.where(has, rarity, len(rarity)).min(axis=1), kind="stable")
    return [int(fold) for fold in (np.argsort(order) % CALIBRATION_FOLDS)[members]]
