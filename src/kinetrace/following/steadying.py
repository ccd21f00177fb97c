"""Makes tracks of sightings: steady places, a body length that does not flutter, and the distances between subjects."""

from collections.abc import Sequence

import numpy as np

from kinetrace.following.sightings import DOUBT, LENGTH, MOTION, MOTION_SECONDS
from kinetrace.runtime.arrays import Doubles, Mask
from kinetrace.video.subjects import TOUCHING, UNSOLVED, Track

# Places are averaged over a Gaussian of this deviation, which is cut off at the reach.
STEADYING_SECONDS, REACH_SECONDS = 0.15, 0.35
# Lengths are taken over blocks of time, and then as the median of some blocks to each side.
BLOCK_SECONDS, BLOCKS_AROUND = 2.0, 6
MIN_LENGTH = 10.0  # pixels
GAP_SECONDS = 1.0


def _steadied(times: Doubles, places: Doubles) -> Doubles:
    """A straight line is fitted around each place, so that the ends of a run are not pulled inwards."""
    present = ~np.isnan(places[:, 0])
    runs, known = np.cumsum(~present), np.nan_to_num(places)
    moments, sums = np.zeros((3, len(times))), np.zeros((2, len(times), 2))
    most = int((np.searchsorted(times, times + REACH_SECONDS) - np.arange(len(times))).max(initial=0))
    for offset in range(-most, most + 1):
        others = (np.arange(len(times)) + offset).clip(0, len(times) - 1)
        apart = times[others] - times
        usable = present[others] & (runs[others] == runs) & (np.abs(apart) <= REACH_SECONDS)
        usable &= others - np.arange(len(times)) == offset
        weights = usable * np.exp(-0.5 * np.square(apart / STEADYING_SECONDS)) * apart ** np.arange(3)[:, None]
        moments += weights
        sums += weights[:2, :, None] * known[others]
    total, first, second = moments[:, :, None] + np.array([1e-12, 0, 1e-4])[:, None, None]
    return np.where(present[:, None], (second * sums[0] - first * sums[1]) / (total * second - first**2), np.nan)


def _slow_lengths(times: Doubles, centres: Doubles, lengths: Doubles, doubtful: Mask) -> Doubles:
    """A subject is measured while it travels alone, if it ever does: at rest it curls up, or shows only in part."""
    seen = ~np.isnan(lengths)
    rows = np.flatnonzero(seen & ~doubtful if (seen & ~doubtful).any() else seen)
    if not len(rows):
        return lengths
    blocks = np.split(rows, 1 + np.flatnonzero(np.diff(times[rows] // BLOCK_SECONDS)))
    middles, own, travel, counts = np.array(
        [
            (
                times[block].mean(),
                np.sort(lengths[block])[2 * len(block) // 3],
                np.ptp(centres[block], axis=0).max(),
                len(block),
            )
            for block in blocks
        ]
    ).T
    telling = counts >= counts.max() / 3
    telling &= travel > own / 2 if (telling & (travel > own / 2)).any() else True
    around = np.lib.stride_tricks.sliding_window_view(
        np.pad(own[telling], BLOCKS_AROUND, constant_values=np.nan), 2 * BLOCKS_AROUND + 1
    )
    return np.where(seen, np.interp(times, middles[telling], np.nanmedian(around, axis=1)).clip(MIN_LENGTH), np.nan)


def centred_motion(times: Doubles, motion: Doubles, wanted: Doubles) -> Doubles:
    """The changes that were measured up to `times`, as the changes around the `wanted` times."""
    known = ~np.isnan(motion)
    if not known.any():
        return np.full(len(wanted), np.nan)
    return np.asarray(np.interp(wanted + MOTION_SECONDS / 2, times[known], motion[known]))


def _with_gaps(times: Doubles, rows: Doubles) -> tuple[Doubles, Doubles]:
    """Where the video lacks pictures, nobody is seen."""
    steps = np.diff(times)
    usual = float(np.median(steps)) if len(steps) else 0.0
    gaps = np.flatnonzero(steps > max(GAP_SECONDS, 3 * usual))
    return np.insert(times, gaps + 1, times[gaps] + usual), np.insert(rows, gaps + 1, np.nan, axis=0)


def tracks_from(times: Doubles, rows: Doubles, end: float) -> list[Track]:
    """One for each subject of a region, from their sightings (times, subjects, 5) in the picture, until `end`."""
    times, rows = _with_gaps(times, rows)
    centres = np.stack([_steadied(times, own[:, :2]) for own in rows.swapaxes(0, 1)], axis=1)
    tracks = []
    for number, own in enumerate(rows.swapaxes(0, 1)):
        others = np.linalg.norm(np.delete(centres, number, axis=1) - centres[:, [number]], axis=2)
        nearest, doubtful = np.fmin.reduce(others, axis=1, initial=np.nan), own[:, DOUBT] > 0
        lengths = _slow_lengths(times, centres[:, number], own[:, LENGTH], doubtful)
        motion = np.where(np.isnan(lengths), np.nan, centred_motion(times, own[:, MOTION], times))
        lasting = np.logical_or.accumulate(own[:, DOUBT] == UNSOLVED) & ~np.isnan(lengths)
        doubt = np.select([doubtful, lasting], [TOUCHING, UNSOLVED]).astype(np.uint8)
        tracks.append(Track(times, centres[:, number].copy(), lengths, doubt, nearest, motion, end))
    return tracks


def group_track(members: Sequence[Track], box_lengths: float) -> Track:
    """Its box holds the boxes of all who are in view. Its neighbour's distance is that of the two nearest."""
    times = members[0].times
    centres, lengths = (np.array([getattr(each, name) for each in members]) for name in ("centres", "lengths"))
    reach = box_lengths * lengths[:, :, None] / 2
    low, high = np.fmin.reduce(centres - reach, axis=0), np.fmax.reduce(centres + reach, axis=0)
    sides = np.repeat((high - low).max(axis=1, keepdims=True) / box_lengths, 2, axis=1)
    nearest = np.fmin.reduce([each.neighbours for each in members], axis=0)
    steady = [_steadied(times, each) for each in ((low + high) / 2, sides)]
    unknown = np.full(len(times), np.nan)
    return Track(
        times,
        steady[0],
        steady[1][:, 0].clip(MIN_LENGTH),
        np.zeros(len(times), np.uint8),
        nearest,
        unknown,
        members[0].end,
    )
