"""The patches of a picture that differ from the background, and the body that some of them make up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from kinetrace.runtime.arrays import Bytes, Doubles, Integers

MIN_PIXELS, MAX_BLOBS = 6, 64
NEIGHBOURS = np.ones((3, 3), np.uint8)
# A bar of even thickness is 3.5 deviations long, and a person a little more.
LENGTH_IN_DEVIATIONS = 3.7
LOOK_BINS = 16


class Blobs:
    """The largest connected patches of a mask. `boxes` are (left, top, right, bottom); the first is the largest."""

    def __init__(self, mask: Bytes, changed: Bytes | None) -> None:
        self._mask, self._changed = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, NEIGHBOURS), changed
        outlines = [
            each for each in cv2.findContours(self._mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0] if len(each) > 4
        ]
        found = []
        for outline in sorted(outlines, key=len, reverse=True)[:MAX_BLOBS]:
            left, top, width, height = cv2.boundingRect(outline)
            inside = np.zeros((height, width), np.uint8)
            cv2.drawContours(inside, [outline], 0, (1,), cv2.FILLED, offset=(-left, -top))
            inside[self._mask[top : top + height, left : left + width] == 0] = 0
            if (sums := cv2.moments(inside, binaryImage=True))["m00"] >= MIN_PIXELS:
                centre = (left + 0.5 + sums["m10"] / sums["m00"], top + 0.5 + sums["m01"] / sums["m00"])
                found.append((int(sums["m00"]), (left, top, left + width, top + height), centre, inside))
        found.sort(key=lambda each: -each[0])
        self.areas: Integers = np.array([each[0] for each in found], np.int64)
        self.boxes: Integers = np.array([each[1] for each in found], np.int64).reshape(-1, 4)
        self.centres: Doubles = np.array([each[2] for each in found]).reshape(-1, 2)
        self._insides = [each[3] for each in found]

    def __len__(self) -> int:
        return len(self.areas)

    def side(self, blob: int) -> float:
        """The longer one of its box."""
        return float((self.boxes[blob, 2:] - self.boxes[blob, :2]).max())

    def patch(self, blob: int, margin: int) -> tuple[tuple[slice, slice], Bytes]:
        """Its box with a `margin`, and which pixels there are its own."""
        left, top, right, bottom = self.boxes[blob].tolist()
        area = (slice(max(0, top - margin), bottom + margin), slice(max(0, left - margin), right + margin))
        inside, down, across = np.zeros(self._mask[area].shape, np.uint8), min(top, margin), min(left, margin)
        inside[down : down + bottom - top, across : across + right - left] = self._insides[blob]
        return area, inside

    def moves(self, blob: int) -> bool:
        if self._changed is None:
            return False
        left, top, right, bottom = self.boxes[blob].tolist()
        changed = np.count_nonzero(self._insides[blob] & self._changed[top:bottom, left:right])
        return bool(changed >= max(3, 0.03 * self.areas[blob]))

    def points(self, blobs: Sequence[int]) -> Integers:
        """(pixels, 2): their x and y."""
        return np.concatenate(
            [cv2.findNonZero(self._insides[blob]).reshape(-1, 2) + self.boxes[blob, :2] for blob in blobs]
        )

    def gaps(self, box: Doubles | Integers) -> Doubles:
        """From a box to that of each blob; zero where they overlap."""
        apart = np.maximum(np.maximum(self.boxes[:, :2] - box[2:], box[:2] - self.boxes[:, 2:]), 0)
        return np.asarray(np.hypot(apart[:, 0], apart[:, 1]))


@dataclass(frozen=True)
class Body:
    """Some pixels that are taken for one subject. Its `look` has the roots of their shares of each level of Y, U, V."""

    area: int
    centre: Doubles
    length: float
    box: Integers
    contrast: float
    look: Doubles

    @classmethod
    def of(cls, points: Integers, planes: Bytes, strength: Bytes, light: float) -> Self:
        """`light` is the picture's mean level, against which its grey is told."""
        some = points[:: 1 + len(points) // 500]
        weights = strength[some[:, 1], some[:, 0]].astype(float) + 1
        contrast = float(np.partition(weights, 7 * len(weights) // 8)[7 * len(weights) // 8])
        weights = np.minimum(weights, contrast)
        centre = weights @ some / weights.sum()
        offsets = some - centre
        (xx, xy), (_, yy) = (offsets.T * weights) @ offsets / weights.sum()
        length = LENGTH_IN_DEVIATIONS * np.sqrt((xx + yy) / 2 + np.hypot((xx - yy) / 2, xy) + 0.25)
        levels = planes[:, some[:, 1], some[:, 0]] * np.array([[110 / light], [2], [2]]) - [[0], [128], [128]]
        bins = (levels * LOOK_BINS / 256).clip(0, LOOK_BINS - 1).astype(int) + LOOK_BINS * np.arange(3)[:, None]
        look = np.sqrt(np.bincount(bins.ravel(), minlength=3 * LOOK_BINS) / len(some))
        left, top, width, height = cv2.boundingRect(points.astype(np.int32))
        return cls(
            len(points), centre + 0.5, float(length), np.array([left, top, left + width, top + height]), contrast, look
        )


def divided(points: Integers, centres: Doubles) -> list[Integers]:
    """The pixels of bodies that touch, shared among them by k-means from where they are expected."""
    centres = centres.copy()
    for _ in range(2):
        nearest = np.square(points[:, None] - centres).sum(axis=2).argmin(axis=1)
        for number in np.unique(nearest):
            centres[number] = points[nearest == number].mean(axis=0)
    return [points[nearest == number] if (nearest == number).any() else points for number in range(len(centres))]
