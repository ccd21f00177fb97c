"""What a box that moves with its subject hides: its speed, its place, and the distance to its nearest neighbour."""

import numpy as np

from kinetrace.runtime.arrays import Bytes, Doubles, Floats
from kinetrace.video.subjects import Subject

HALF_SECONDS = 0.15  # A speed is measured from this long before a time to this long after.
# The middles of soft bins, which let a linear head single out any range. In body lengths, and those a second.
SPEEDS = np.array([0, 0.15, 0.4, 0.8, 1.5, 3, 6])
DISTANCES = np.array([0, 0.6, 1.2, 2.5, 5])
PLACES = np.linspace(0, 1, 4)
_N_TRAVEL = len(SPEEDS) + len(DISTANCES) + 6
WIDTH = _N_TRAVEL + len(PLACES) ** 2 + 3
# The columns that are the same anywhere in the region, and the others.
TRAVEL, PLACE = slice(0, _N_TRAVEL), slice(_N_TRAVEL, WIDTH)
# Beside the encoder's vector of a clip, whose length is 1.
CLIP_WEIGHT = 0.5
MAX_CLIP_TIMES = 2000


def _soft_bins(values: Doubles, middles: Doubles) -> Doubles:
    numbers = np.arange(len(middles))
    return np.asarray(np.maximum(1 - np.abs(np.interp(values, middles, numbers)[..., None] - numbers), 0))


def travel_at(subject: Subject | None, times: Doubles, overhead: bool) -> Floats:
    """(times, WIDTH); zeros without a track. Seen from `overhead`, no direction is told from another."""
    track = None if subject is None else subject.followed
    if subject is None or track is None or not len(times):
        return np.zeros((len(times), WIDTH), np.float32)
    track = track.around(times[0] - 1, times[-1] + 1)
    if not (seen := track.present).any():
        return np.zeros((len(times), WIDTH), np.float32)
    moments = times + HALF_SECONDS * np.array([[-1], [0], [1]])
    nearest = np.nan_to_num(track.neighbours / track.lengths, nan=DISTANCES[-1]).clip(0, DISTANCES[-1])
    x, y, lengths, distances = (
        np.interp(moments, track.times[seen], each[seen]) for each in (*track.centres.T, track.lengths, nearest)
    )
    places = np.stack([x, y], axis=-1)
    before, after = np.diff(places, axis=0) @ subject.region.axes / (lengths[1, :, None] * HALF_SECONDS)
    velocity, speeds = (before + after) / 2, np.linalg.norm([before, after], axis=2)
    directed = np.tanh([np.abs(velocity[:, 0]), velocity[:, 1], (after - before)[:, 1], velocity[:, 0]]) * (
        not overhead
    )
    shares = subject.region.to_shares(places[1])
    across, down = _soft_bins(shares.T, PLACES)
    columns = [
        _soft_bins(np.linalg.norm(velocity, axis=1), SPEEDS),
        _soft_bins(distances[1], DISTANCES),
        np.tanh([speeds[1] - speeds[0], np.linalg.norm(after - before, axis=1)]).T,
        np.tanh((distances[2] - distances[0]) / (2 * HALF_SECONDS)),
        directed[:3].T,
        (across[:, :, None] * down[:, None]).reshape(len(times), -1),
        2 * shares - 1,
        directed[3],
    ]
    return np.column_stack(columns).astype(np.float32)


def travel_row(subject: Subject | None, time: float, overhead: bool) -> Bytes:
    """One row for a step: the bytes of `WIDTH` float16 values."""
    return travel_at(subject, np.array([time]), overhead).astype(np.float16).view(np.uint8)


def clip_travel(subject: Subject | None, overhead: bool) -> Floats:
    """(WIDTH,): the mean over a whole clip."""
    times = np.empty(0) if subject is None or subject.track is None else subject.track.times[subject.track.present]
    rows = travel_at(subject, times[:: 1 + len(times) // MAX_CLIP_TIMES], overhead)
    return np.asarray(CLIP_WEIGHT * rows.sum(axis=0) / max(1, len(rows)), np.float32)
