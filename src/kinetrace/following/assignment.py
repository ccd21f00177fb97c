"""Gives the blobs of a picture to the subjects that were seen in the one before."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from kinetrace.following.blobs import Blobs, Body
from kinetrace.runtime.arrays import Doubles

# In body lengths: how far from where it is expected a subject is looked for, how far a part of it can lie off, and
# how far it must go to have travelled.
REACH, PART_GAP, TRAVEL = 1.0, 0.2, 0.75
DARTING_REACH = 3.0  # Among several, one that has gone is most likely the stray blob of its size.
# Shares of a subject's area: the least that can be all of it, and the least that is taken for a part.
MIN_BODY_SHARE, MIN_PART_SHARE = 0.15, 0.04
MEMORY_SECONDS = 2.0


@dataclass(eq=False)
class Followed:
    """A subject in view. Until it has `travelled`, it may be a part of one, or no subject at all."""

    body: Body
    seen: float
    moved: float
    origin: Doubles
    length: float
    area: float
    contrast: float
    velocity: Doubles = field(default_factory=lambda: np.zeros(2))
    longest: float = 0.0
    travelled: bool = False

    @classmethod
    def found(cls, body: Body, time: float) -> "Followed":
        return cls(body, time, time, body.centre, body.length, body.area, body.contrast)

    def shift(self, time: float) -> Doubles:
        """How far it should have come since it was seen."""
        return self.velocity * min(time - self.seen, 0.2)

    def update(self, body: Body, time: float, alone: bool) -> None:
        seconds = time - self.seen
        self.velocity += (0.6 if alone else 0.15) * ((body.centre - self.body.centre) / seconds - self.velocity)
        self.body, self.seen = body, time
        if alone:
            slow, quick = min(1.0, seconds / MEMORY_SECONDS), min(1.0, 8 * seconds / MEMORY_SECONDS)
            self.length += (quick if body.length > self.length else slow) * (body.length - self.length)
            self.area += (quick if body.area > self.area else slow) * (body.area - self.area)
            self.contrast += quick * (body.contrast - self.contrast)
            self.longest = max((1 - slow / 10) * self.longest, self.length)
            self.travelled |= bool(np.hypot(*(body.centre - self.origin)) > TRAVEL * self.longest)


def claims(
    followed: Sequence[Followed | None], time: float, blobs: Blobs, free: list[int]
) -> list[tuple[list[int], list[int]]]:
    """The numbers of the subjects that share a blob, with it and its outlying parts. Those leave `free`."""
    present = [(number, each) for number, each in enumerate(followed) if each is not None]
    if not (present and free):
        return []
    gaps, costs = np.empty((len(present), len(free))), np.empty((len(present), len(free)))
    for row, (_, each) in enumerate(present):
        shift, shares = each.shift(time), blobs.areas[free] / each.area
        gaps[row] = blobs.gaps(each.body.box + np.concatenate([shift, shift]))[free] / each.length
        distances = np.hypot(*(blobs.centres[free] - each.body.centre - shift).T) / each.length
        possible = (gaps[row] < REACH) & (shares > MIN_BODY_SHARE * each.travelled)
        possible |= (gaps[row] < DARTING_REACH) & (np.abs(np.log(shares)) < 0.7) & (len(followed) > 1) & each.travelled
        costs[row] = np.where(possible, distances + 0.5 * np.abs(np.log(shares)), np.inf)
    # Rather than take what lies far off, a subject stays in the blob of another that covers its place.
    inside = np.where(gaps < PART_GAP, costs, np.inf)
    sharing = np.where(np.eye(len(present), dtype=bool), np.minimum(inside.min(axis=1) + 0.5, 9)[:, None], 1e9)
    owners: dict[int, list[int]] = {}
    for row, column in zip(*linear_sum_assignment(np.hstack([np.minimum(costs, 1e9), sharing])), strict=True):
        if column < len(free) or np.isfinite(inside[row].min()):
            owners.setdefault(free[column if column < len(free) else inside[row].argmin()], []).append(row)
    free[:] = [blob for blob in free if blob not in owners]
    claims = []
    for blob, rows in owners.items():
        each, others = present[rows[0]][1], any(slot is None for slot in followed)
        # While a subject is missing, whatever is large enough to be it is left for it.
        largest = 0.3 * each.area if others and each.travelled else np.inf
        gap = PART_GAP * each.length if each.travelled else min(3 * PART_GAP * each.length, blobs.side(blob))
        parts = with_parts(blobs, blob, free, gap, largest)
        claims.append(([present[row][0] for row in rows], parts))
    return claims


def with_parts(blobs: Blobs, main: int, free: list[int], gap: float, largest: float) -> list[int]:
    """A blob with the smaller ones near it, which leave `free`."""
    gaps = blobs.gaps(blobs.boxes[main])
    sized = (MIN_PART_SHARE * blobs.areas[main] <= blobs.areas) & (blobs.areas < largest)
    near = [blob for blob in free if gaps[blob] <= gap and sized[blob] and blob != main]
    free[:] = [blob for blob in free if blob not in near and blob != main]
    return [main, *near]
