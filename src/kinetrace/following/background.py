"""What a fixed camera sees when nobody is there, and how far each pixel of a picture is from that."""

from collections import deque
from collections.abc import Sequence
from typing import Literal

import numpy as np

from kinetrace.following.sightings import MOTION_SECONDS
from kinetrace.runtime.arrays import Bytes, Floats
from kinetrace.runtime.kernels import kernel

BLACK, NEUTRAL = np.float32(16), np.float32(128)  # of video's Y, and of its U and V
# Seconds in which the background takes in a slight change, and a thing that is not followed.
SLIGHT_SECONDS, THING_SECONDS = 2.0, 12.0
# A shadow leaves at least this share of the light, and the hue as it is. It counts for only a part of its depth.
SHADOW_LIGHT, SHADOW_WEIGHT = np.float32(0.55), np.float32(0.4)
COLOUR_WEIGHT, SPREADS = np.float32(1.5), np.float32(2.5)
MIN_CHANGE, NOISE_FACTOR = 12, 5
# The least `_ground_odds` and the largest `_outline_ratio` of a place where something stood, and of a side of one.
GHOST, BARE_SIDE = (-0.2, 0.7), (0.7, 1.2)
SAMPLE = (slice(2, None, 7), slice(2, None, 7))

# Some rows and columns of a picture.
Area = tuple[slice, slice]


@kernel
def _measure(planes: Bytes, gain: float, mean: Floats, spread: Floats, strength: Bytes) -> None:
    """Fill `strength`, with `mean` in a light that is `gain` times as bright. All planes are flat."""
    zero, floor, scale = np.float32(0), np.float32(4), np.float32(gain)
    for at in range(len(strength)):
        own, light = np.float32(planes[0, at]) - BLACK, scale * mean[0, at]
        dimming = scale * min(max((own + floor) / (abs(light) + floor), zero), np.float32(1))
        blue = np.float32(planes[1, at]) - NEUTRAL - dimming * mean[1, at]
        red = np.float32(planes[2, at]) - NEUTRAL - dimming * mean[2, at]
        # Only what is darker than any shadow counts in full.
        darker = max(light - own, zero)
        depth = SHADOW_WEIGHT * darker + np.float32(2) * max(SHADOW_LIGHT * light - own, zero)
        level = max(min(depth, darker), own - light) + COLOUR_WEIGHT * (abs(blue) + abs(red)) - SPREADS * spread[at]
        strength[at] = np.int32(min(max(level, zero), np.float32(255)))


@kernel
def _learn(planes: Bytes, gain: float, rates: Floats, mean: Floats, spread: Floats) -> None:
    scale, two, slower = np.float32(gain), np.float32(2), np.float32(SLIGHT_SECONDS / THING_SECONDS)
    for at in range(len(rates)):
        change = abs(np.float32(planes[0, at]) - BLACK - scale * mean[0, at])
        spread[at] += slower * rates[at] * (min(change, two * spread[at] + two) - spread[at])
    for plane in range(3):
        own, known, zero = planes[plane], mean[plane], NEUTRAL if plane else BLACK
        for at in range(len(rates)):
            known[at] = scale * known[at] + rates[at] * (np.float32(own[at]) - zero - scale * known[at])


@kernel
def _rates(strength: Bytes, threshold: int, seconds: float) -> Floats:
    rates = np.empty(len(strength), np.float32)
    slight, thing, limit = (
        np.float32(seconds / SLIGHT_SECONDS),
        np.float32(seconds / THING_SECONDS),
        np.uint8(threshold),
    )
    for at in range(len(rates)):
        rates[at] = thing if strength[at] > limit else slight
    return rates


@kernel
def _changed(now: Bytes, before: Bytes, gain: float, threshold: float, changed: Bytes) -> None:
    for at in range(len(changed)):
        change = np.float32(now[at]) - BLACK - np.float32(gain) * (np.float32(before[at]) - BLACK)
        changed[at] = abs(change) > np.float32(threshold)


def _gain(now: Floats, before: Floats) -> float:
    """How much brighter a sample of the picture has become, by the pixels that agree."""
    usual = float(np.partition((now + 4) / (np.abs(before) + 4), now.size // 2, axis=None)[now.size // 2])
    agreeing = np.abs(now - usual * before) < 6 + 0.03 * now
    return float(np.clip((now[agreeing].sum() + 1) / (np.abs(before[agreeing]).sum() + 1), 0.2, 5))


def _levels(planes: Bytes) -> Floats:
    return np.asarray(planes - np.array([BLACK, NEUTRAL, NEUTRAL])[:, None, None], np.float32)


class Background:
    """Starts as the median of some pictures (3, height, width), and follows the light."""

    def __init__(self, pictures: Sequence[Bytes]) -> None:
        ordered = np.sort(pictures, axis=0, kind="stable")
        self._mean = _levels(ordered[len(ordered) // 2])
        # The calmer half of the pictures shows a pixel's flicker, and not who passed over it.
        half = len(ordered) // 2
        ranges = ordered[half:, 0] - ordered[: len(ordered) - half, 0]
        self._spread = np.asarray(ranges.min(axis=0) / 2, np.float32).clip(0, 12)
        self._strength, self._gain = np.zeros(self._spread.shape, np.uint8), 1.0

    def strength(self, planes: Bytes) -> Bytes:
        """How far each pixel is from the background, in grey levels. It is valid until the next call."""
        self._gain = _gain(planes[0][SAMPLE] - BLACK, self._mean[0][SAMPLE])
        _measure(
            planes.reshape(3, -1), self._gain, self._mean.reshape(3, -1), self._spread.ravel(), self._strength.ravel()
        )
        return self._strength

    def differing_share(self, planes: Bytes) -> float:
        """Of the picture that was measured last. Each sample is a square of four pixels, which halves the noise."""
        height, width = (side - side % 7 for side in planes.shape[1:])
        corners = [(slice(row, height, 7), slice(column, width, 7)) for row in (2, 3) for column in (2, 3)]
        change = sum(planes[0][each] - BLACK - self._gain * self._mean[0][each] for each in corners)
        return float(np.mean(np.abs(change) > 4 * MIN_CHANGE))

    def learn(self, planes: Bytes, held: Sequence[Area], threshold: int, seconds: float) -> None:
        """Take in the picture that was measured last, but for the `held` areas, so that who rests there stays seen."""
        rates = _rates(self._strength.ravel(), threshold, min(seconds, 0.5))
        for area in held:
            rates.reshape(self._strength.shape)[area] = 0
        _learn(planes.reshape(3, -1), self._gain, rates, self._mean.reshape(3, -1), self._spread.ravel())

    def _outline_ratio(self, planes: Bytes, area: Area, inside: Bytes) -> float:
        """How sharp a patch's outline is in the picture, over how sharp it is in the background."""
        rows, columns = (
            np.nonzero(inside[2:] != inside[:-2]),
            np.nonzero(inside[:, 2:] != inside[:, :-2]),
        )
        edges = []
        for image in (planes[:, *area], self._mean[:, *area]):
            down = image[:, rows[0] + 2, rows[1]].astype(np.float32) - image[:, rows[0], rows[1]]
            across = image[:, columns[0], columns[1] + 2].astype(np.float32) - image[:, columns[0], columns[1]]
            edges.append(float(np.abs(down).sum() + np.abs(across).sum()))
        return edges[0] / (edges[1] + 1)

    def _ground_odds(self, planes: Bytes, area: Area, inside: Bytes) -> float:
        """The log odds that a patch's greys are like those at the edge of `area` now, and were not so before."""
        now, before, pixels = planes[0][area], self._mean[0][area], inside > 0
        edge = np.concatenate([now[0], now[-1], now[:, 0], now[:, -1]]) // 16
        odds = np.log(np.convolve(np.bincount(edge, minlength=16), [1, 2, 1], "same") / len(edge) + 0.05)
        return float((odds[now[pixels] // 16] - odds[((before[pixels] + BLACK) / 16).clip(0, 15).astype(int)]).mean())

    def mend(self, planes: Bytes, area: Area, inside: Bytes, may_be_ghost: bool) -> Literal["all", "part"] | None:
        """Take in as much of a patch as shows where something stood, and not where it stands.

        A subject that shifts a little off its old place makes one patch with it. Its lighter or its darker side is
        then the bare ground.
        """
        lighter = (planes[0][area] - BLACK > self._mean[0][area]).view(np.uint8)
        sides = [side for side in (inside & lighter, inside & ~lighter) if 10 * side.sum() > inside.sum()]
        tests = [(inside, GHOST)] * may_be_ghost + [(side, BARE_SIDE) for side in sides]
        for patch, (min_odds, max_outline) in tests:
            if (
                self._ground_odds(planes, area, patch) > min_odds
                and self._outline_ratio(planes, area, patch) < max_outline
            ):
                np.copyto(self._mean[:, *area], _levels(planes[:, *area]) / self._gain, where=patch > 0)
                return "all" if patch.sum() > 0.9 * inside.sum() else "part"
        return None


class Changes:
    """Takes grey pictures in turn, and marks the pixels that have changed in 0.2 s by more than noise and light do."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, Bytes]] = deque()

    def push(self, time: float, grey: Bytes) -> Bytes | None:
        """None for the first picture."""
        while len(self._recent) > 1 and time - self._recent[1][0] >= MOTION_SECONDS:
            self._recent.popleft()
        self._recent.append((time, grey))
        if len(self._recent) == 1:
            return None
        earlier, changed = self._recent[0][1], np.empty(grey.shape, np.uint8)
        now, before = grey[SAMPLE] - BLACK, earlier[SAMPLE] - BLACK
        gain = _gain(now, before)
        noise = np.partition(np.abs(now - gain * before), now.size // 2, axis=None)[now.size // 2] / 0.675
        _changed(grey.ravel(), earlier.ravel(), gain, max(MIN_CHANGE, NOISE_FACTOR * float(noise)), changed.ravel())
        return changed
