"""What every tool's tracks are read into."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kinetrace.errors import DataError
from kinetrace.following.sightings import DOUBT, LENGTH, X
from kinetrace.runtime.arrays import Doubles

MAX_PLACES = 30_000_000  # frames times subjects
# A subject that is missing for no longer than this has only been overlooked.
BRIDGED_SECONDS = 0.6
# In body lengths. Another tool can confuse subjects that come this near, too.
TOUCHING = 0.4
INSTALL = "pip install 'kinetrace[tracks]'"


def check_amount(path: Path, n_frames: int, n_subjects: int) -> None:
    if n_frames * n_subjects > MAX_PLACES:
        raise DataError(
            f"{path}: {n_subjects:,} tracks over {n_frames:,} frames are above the limit of {MAX_PLACES:,} places. "
            "Join the pieces of each subject's track, or leave some out."
        )


@dataclass(frozen=True)
class Boxes:
    """`places` is (frames from 0, subjects, 3): x and y of the middle, and the length; NaN where one is not seen.

    `video` is named by the file, if at all. A file that is `complete` has a row for every frame of it.
    """

    names: list[str]
    places: Doubles
    video: str | None = None
    complete: bool = False

    @classmethod
    def around(cls, names: list[str], points: NDArray[Any], video: str | None = None, complete: bool = False) -> Self:
        """From keypoints (frames, subjects, points, 2). Their tools count from the middle of the first pixel."""
        with warnings.catch_warnings(action="ignore"):  # of frames without any
            low, high = np.nanmin(points, axis=2), np.nanmax(points, axis=2)
        lengths = np.linalg.norm(high - low, axis=2, keepdims=True)
        return cls(names, np.concatenate([(low + high) / 2 + 0.5, lengths], axis=2).astype(float), video, complete)

    def sightings(self, times: Doubles) -> Doubles:
        """(times, subjects, 5), given the time of each frame."""
        rows = np.full((len(times), len(self.names), 5), np.nan)
        rows[: len(self.places), :, :DOUBT] = self.places[: len(times)]
        for own in rows.swapaxes(0, 1):
            if len(seen := np.flatnonzero(np.isfinite(own[:, :DOUBT]).all(axis=1))):
                after = np.searchsorted(seen, np.arange(len(times)))
                before, after = seen[(after - 1).clip(0)], seen[after.clip(0, len(seen) - 1)]
                bridged = (before < after) & (times[after] - times[before] <= BRIDGED_SECONDS)
                bridged[seen] = True
                filled = [np.interp(times, times[seen], column) for column in own[seen, :DOUBT].T]
                own[:, :DOUBT] = np.where(bridged[:, None], np.transpose(filled), np.nan)
        for number, own in enumerate(rows.swapaxes(0, 1)):
            seen = np.flatnonzero(~np.isnan(own[:, X]))
            others = np.delete(rows[seen], number, axis=1)
            apart = np.linalg.norm(others[..., :2] - own[seen, None, :2], axis=2)
            own[seen, DOUBT] = (apart < TOUCHING * (others[..., LENGTH] + own[seen, None, LENGTH]) / 2).any(axis=1)
        return rows
