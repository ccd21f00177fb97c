"""Divides clips into folds, and says how."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kinetrace.data.dataset import Dataset
from kinetrace.errors import DataError, UsageError
from kinetrace.heads.folds import folds_by_class, folds_by_group, learnable_when_held_out
from kinetrace.runtime.arrays import Integers
from kinetrace.video.sources import Stored, whole_of

log = logging.getLogger("kinetrace")

Folds = int | Literal["all"] | None
DEFAULT_FOLDS = 5
# Data sets of a few actors are by custom tested one actor at a time.
FEW_ACTORS = 12


@dataclass(frozen=True)
class Split:
    """The fold in which each clip is tested."""

    folds: Integers
    protocol: str


def split(dataset: Dataset, folds: Folds, seed: int, duplicates: Sequence[list[Stored]] = ()) -> Split:
    """Where no groups are known, `duplicates` are tested together."""
    if folds is not None and folds != "all" and not (isinstance(folds, int) and folds >= 2):
        raise UsageError(f"The number of folds must be 2 or more, or 'all'; not {folds}.")
    clips, trimmed = dataset.recordings, dataset.only_clips
    unit = dataset.group_unit or ("clip" if trimmed else "video")
    names, labels = np.unique([clip.label for clip in clips], return_inverse=True)
    original = {video: copies[0] for copies in duplicates for video in copies}
    groups = [
        str(original.get(whole_of(clip.video), clip.video).path) if clip.group is None else clip.group for clip in clips
    ]
    count = len(set(groups))
    if count < 2:
        raise DataError(
            f"{clips[0].path} and all the other videos are of one {unit}, so none can be held out. "
            "Add another, or change the groups."
        )
    if folds is None:
        folds = "all" if unit == "actor" and count <= FEW_ACTORS else DEFAULT_FOLDS
    number = count if folds == "all" else min(folds, count)
    protocol = f"one {unit} out ({count} folds)" if number == count else f"{number} folds by {unit}"
    if dataset.group_unit is None:
        log.warning(
            "No groups are known. If a person or recording is in several videos, the score is too high: give --groups."
        )
        places: dict[str, int] = {}
        firsts, which = np.unique(
            [places.setdefault(group, at) for at, group in enumerate(groups)], return_inverse=True
        )
        assigned = folds_by_class(labels[firsts], number, seed)[which]
        protocol = f"{protocol}, stratified by class, with no groups"
    else:
        assigned = folds_by_group(groups, number)
        protocol = f"{protocol}; {count} groups from {dataset.group_origin}"
    for name in names[np.unique(labels[~learnable_when_held_out(labels, assigned)])] if trimmed else []:
        log.warning(
            "All clips of '%s' are in one fold, so it cannot be learned for its own test. Add another %s.",
            name,
            unit,
        )
    return Split(assigned, protocol)
