"""Assigns examples to folds, for calibration and for evaluation alike."""

from collections.abc import Sequence

import numpy as np

from kinetrace.runtime.arrays import Integers, Mask
from kinetrace.runtime.names import natural_key

CALIBRATION_FOLDS = 5
# The fold of examples that every model learns from, and that therefore calibrate nothing.
NEVER_HELD_OUT = -1


def folds_by_group(groups: Sequence[str], folds: int) -> Integers:
    """Groups are sorted naturally, and group i goes to fold i mod `folds`."""
    order = {group: rank for rank, group in enumerate(sorted(set(groups), key=natural_key))}
    return np.array([order[group] % folds for group in groups], np.int64)


def folds_by_class(labels: Integers, folds: int, seed: int) -> Integers:
    """Deal each class's examples out in turn, in a seeded order."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    assigned = np.empty(len(labels), np.int64)
    assigned[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % folds
    return assigned


def learnable_when_held_out(labels: Integers | Mask, folds: Integers) -> Mask:
    """Which examples are held out, and show only classes that also occur outside their own fold.

    `labels` are a class for each example, or a row that marks any number of them.
    """
    shown = labels[:, None] == np.arange(labels.max() + 1) if labels.ndim == 1 else labels.astype(bool)
    names, own = np.unique(folds, return_inverse=True)
    elsewhere = np.array([shown[folds != name].any(axis=0) for name in names])
    return np.asarray(~(shown & ~elsewhere[own]).any(axis=1) & (folds != NEVER_HELD_OUT))


def calibration_folds(labels: Integers, groups: Sequence[str] | None, seed: int) -> Integers:
    """Folds that keep groups apart, unless that would leave most examples without a class to learn from."""
    if groups is not None:
        folds = folds_by_group(groups, CALIBRATION_FOLDS)
        if learnable_when_held_out(labels, folds).mean() > 0.5:
            return folds
    return folds_by_class(labels, CALIBRATION_FOLDS, seed)
