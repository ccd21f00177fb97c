"""Laptev's Harris3D detector on a stream: corners in space and time, at twelve pairs of scales.

Three levels each have two spatial and two temporal scales. There is no scale selection or suppression across scales.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinetrace.runtime.arrays import Bytes, Floats, aligned
from kinetrace.runtime.kernels import kernel, template
from kinetrace.runtime.threads import side_by_side

LEVELS = 3
SPACE_VARIANCES, TIME_VARIANCES = (4, 8), (2, 4)
K, THRESHOLD = np.float32(0.0005), np.float32(1e-9)
BORDER = 5  # level pixels
# Grey levels are 0 to 255 here and 0 to 1 for the threshold.
RESPONSE_UNIT = np.float32(255.0**6)


BINOMIAL = np.array([0, 0.25, 0.5, 0.25, 0], np.float32)
BLOCK = 512
BATCH = 5  # the most frames that are taken at once
FLOOR = np.float32(1e-6)  # Products of next to nothing would become denormal numbers, which are slow.
MAX_POINTS = 4096  # of one detector in one frame
# A point is known this many frames after its own: 6 for smoothing, 8 for integration, and two differences.
DELAY, FLUSH = 16, 8

Offsets = NDArray[np.uintp]


def _gaussian(variance: float) -> Floats:
    """Cut at three deviations, which gives an even radius for every variance used here."""
    radius = int(3 * variance**0.5)
    taps = np.exp(-0.5 * np.arange(-radius, radius + 1) ** 2 / variance)
    return np.asarray(taps / taps.sum(), np.float32)


class Point(NamedTuple):
    """In the pixels of the frames given, counted from the centre of the first, and in frames from the first."""

    t: int
    y: float
    x: float
    space_variance: int
    time_variance: int
    response: float


@template
def _filter(source: Floats, starts: Offsets, taps: Floats, target: Floats, first: int, count: int) -> None:
    """target[first + i] = the sum of taps[k] * source[starts[k] + i]. The taps are symmetric, and 4n + 1."""
    radius, last, to = len(taps) // 2, len(taps) - 1, np.uintp(first)
    weight, centre = taps[radius], starts[radius]
    for tap in range(0, radius, 2):
        far, near = taps[tap], taps[tap + 1]
        a, b, c, d = starts[tap], starts[last - tap], starts[tap + 1], starts[last - tap - 1]
        if tap == 0:
            for at in range(np.uintp(count)):
                pairs = far * (source[a + at] + source[b + at]) + near * (source[c + at] + source[d + at])
                target[to + at] = weight * source[centre + at] + pairs
        else:
            for at in range(np.uintp(count)):
                target[to + at] += far * (source[a + at] + source[b + at]) + near * (source[c + at] + source[d + at])


@kernel
def blur(image: Floats, taps: Floats, step: int, blurred: Floats) -> None:
    """A separable filter with mirrored edges, at every row and column or, with a `step` of 2, at the even ones."""
    (height, width), radius, source, target = image.shape, len(taps) // 2, image.reshape(-1), blurred.reshape(-1)
    half = width // 2 + radius + 1
    line, split = np.zeros(2 * half, np.float32), np.empty(2 * half, np.float32)
    rows, columns = np.empty(len(taps), np.uintp), np.empty(len(taps), np.uintp)
    for tap in range(len(taps)):
        columns[tap] = tap % step * half + tap // step
    for row in range(blurred.shape[0]):
        for tap in range(len(taps)):
            rows[tap] = width * max(0, height - 1 - abs(height - 1 - abs(step * row + tap - radius)))
        _filter(source, rows, taps, line, radius, width)
        for offset in range(1, radius + 1):
            line[radius - offset] = line[radius + min(offset, width - 1)]
            line[radius + width - 1 + offset] = line[radius + max(0, width - 1 - offset)]
        if step == 1:
            _filter(line, columns, taps, target, row * blurred.shape[1], blurred.shape[1])
            continue
        for at in range(half):  # With the even and odd columns apart, every load is contiguous.
            split[at], split[np.uintp(half + at)] = line[np.uintp(2 * at)], line[np.uintp(2 * at + 1)]
        _filter(split, columns, taps, target, row * blurred.shape[1], blurred.shape[1])


@kernel
def _blur_in_time(ring: Floats, first: int, stop: int, taps: Floats, blurred: Floats) -> None:
    """Smooth the frames `first:stop` from one ring of flat frames into another.

    The rings outgrow the caches, so a block of pixels is taken through all the frames while it is at hand.
    """
    size, source, target = ring.shape[1], ring.reshape(-1), blurred.reshape(-1)
    origins, starts = np.empty(stop - first + len(taps), np.uintp), np.empty(len(taps), np.uintp)
    for at in range(len(origins)):
        origins[at] = (first + at - len(taps) // 2) % len(ring) * size
    for block in range(0, size, BLOCK):
        for t in range(first, stop):
            for tap in range(len(taps)):
                starts[tap] = origins[np.uintp(t - first + tap)] + np.uintp(block)
            _filter(source, starts, taps, target, t % len(blurred) * size + block, min(BLOCK, size - block))


@kernel
def _gradients(smoothed: Floats, t: int, space: np.float32, time: np.float32, gradients: Floats) -> None:
    """Laptev's scaling: an unnormalised Sobel times sigma / 2, so that space outweighs time four to one."""
    before, image = smoothed[(t - 1) % len(smoothed)], smoothed[t % len(smoothed)]
    after = smoothed[(t + 1) % len(smoothed)]
    (height, width), two = image.shape, np.float32(2)
    for row in range(height):
        above, below = np.uintp(abs(row - 1)), np.uintp(height - 1 - abs(height - 2 - row))
        for left in range(width - 2):
            middle, right = np.uintp(left + 1), np.uintp(left + 2)
            falling, rising = image[below, right] - image[above, left], image[above, right] - image[below, left]
            gradients[0, row, middle] = space * (falling + rising + two * (image[row, right] - image[row, left]))
        for left in range(width - 2):
            middle, right = np.uintp(left + 1), np.uintp(left + 2)
            falling, rising = image[below, right] - image[above, left], image[above, right] - image[below, left]
            gradients[1, row, middle] = space * (falling - rising + two * (image[below, middle] - image[above, middle]))
        for edge, inner in ((0, 1), (width - 1, width - 2)):
            gradients[0, row, edge], gradients[1, row, edge] = 0, gradients[1, row, inner]
        for column in range(width):
            gradients[2, row, column] = time * (after[row, column] - before[row, column])


@kernel
def _second_moments(gradients: Floats, taps: Floats, product: Floats, moments: Floats) -> None:
    """The planes xx, xy, xt, yy, yt and tt, integrated over space. They are smooth, so half size holds them."""
    plane, flat = 0, product.reshape(-1)
    for first in range(3):
        for second in range(first, 3):
            one, other = gradients[first].reshape(-1), gradients[second].reshape(-1)
            for at in range(len(flat)):
                flat[at] = one[at] * other[at] + FLOOR
            blur(product, taps, 2, moments[plane])
            plane += 1


@kernel
def _response(moments: Floats, response: Floats) -> None:
    """det - k trace³ at full size. Its peaks are too sharp for half size, so the moments are enlarged, by cubics."""
    (_, rows, columns), inner, outer = moments.shape, np.float32(9 / 16), np.float32(-1 / 16)
    line, full = np.empty(columns + 3, np.float32), np.empty((6, 2 * columns), np.float32)
    for row in range(len(response)):
        near, far = (inner, outer) if row % 2 else (np.float32(0.5), np.float32(0))
        a, b = np.uintp(abs(row // 2 - 1)), np.uintp(row // 2)
        c, d = np.uintp(min(row // 2 + row % 2, rows - 1)), np.uintp(min(row // 2 + 2, rows - 1))
        for plane in range(6):
            for at in range(columns):
                ends = moments[plane, a, at] + moments[plane, d, at]
                line[np.uintp(at + 1)] = near * (moments[plane, b, at] + moments[plane, c, at]) + far * ends
            line[0], line[columns + 1], line[columns + 2] = line[2], line[columns], line[columns]
            for at in range(columns):
                left, right = line[np.uintp(at + 1)], line[np.uintp(at + 2)]
                full[plane, np.uintp(2 * at)] = left
                full[plane, np.uintp(2 * at + 1)] = inner * (left + right) + outer * (line[at] + line[np.uintp(at + 3)])
        for at in range(response.shape[1]):
            xx, xy, xt, yy, yt, tt = full[0, at], full[1, at], full[2, at], full[3, at], full[4, at], full[5, at]
            determinant = xx * (yy * tt - yt * yt) - xy * (xy * tt - yt * xt) + xt * (xy * yt - yy * xt)
            response[row, at] = determinant - K * (xx + yy + tt) * (xx + yy + tt) * (xx + yy + tt)


@kernel
def _maxima(responses: Floats, t: int, found: Floats) -> int:
    """Write (y, x, response) of the strict maxima among 26 neighbours, and return their number."""
    before, middle, after, count = responses[(t - 1) % 3], responses[t % 3], responses[(t + 1) % 3], 0
    peaks = np.empty(middle.shape[1] - 2 * BORDER, np.int32)
    for row in range(BORDER, middle.shape[0] - BORDER):
        any_peak = np.int32(0)
        for at in range(len(peaks)):  # Few points pass this test of six neighbours, which has no branches.
            left, centre, right = np.uintp(at + BORDER - 1), np.uintp(at + BORDER), np.uintp(at + BORDER + 1)
            in_space = max(middle[row, left], middle[row, right], middle[row - 1, centre], middle[row + 1, centre])
            highest = max(in_space, before[row, centre], after[row, centre], THRESHOLD * RESPONSE_UNIT)
            peaks[at] = middle[row, centre] > highest
            any_peak = np.int32(any_peak | peaks[at])
        for column in range(BORDER, BORDER + len(peaks) * any_peak):
            if not peaks[np.uintp(column - BORDER)]:
                continue
            value, rivals = middle[np.uintp(row), np.uintp(column)], 0
            for frame in range(3):
                for y in range(row - 1, row + 2):
                    for x in range(column - 1, column + 2):
                        rivals += responses[frame, np.uintp(y), np.uintp(x)] >= value
            if rivals == 1 and count < len(found):
                found[count, 0], found[count, 1], found[count, 2] = row, column, value / RESPONSE_UNIT
                count += 1
    return count


class _Scratch(NamedTuple):
    """What detectors that run one after the other can share."""

    planes: Floats
    integrated: Floats
    found: Floats


class _Detector:
    """One pair of scales on one level. Each stage keeps a ring of the frames that the next one needs."""

    def __init__(self, scratch: _Scratch, space_variance: int, time_variance: int, zoom: int) -> None:
        self._scratch, self._zoom, self._scales = scratch, zoom, (zoom**2 * space_variance, time_variance)
        self._gains = (np.float32(space_variance**0.5 / 2), np.float32(time_variance**0.5 / 2))
        self._smoothing, self._in_time = _gaussian(time_variance), _gaussian(2 * time_variance)
        self._in_space, shape = _gaussian(2 * space_variance), scratch.planes.shape[1:]
        self._smoothed, self._responses = aligned(BATCH + 2, *shape), aligned(3, *shape)
        self._moments = aligned(len(self._in_time) + BATCH - 1, *scratch.integrated.shape[1:])

    def advance(self, blurred: Floats, clocks: range, frames: int) -> Iterator[Point]:
        """The new points once `blurred` has the frames `clocks`. So many `frames` are real, and the rest held."""
        (planes, integrated, found), moments = self._scratch, self._moments
        lag, radius = len(self._smoothing) // 2, len(self._in_time) // 2
        first, stop = max(clocks.start - lag, -1), min(clocks.stop - lag, frames + 2)
        if stop <= first:
            return
        _blur_in_time(blurred, first, stop, self._smoothing, _flat(self._smoothed))
        for t in range(max(first - 1, 0), stop - 1):
            _gradients(self._smoothed, t, *self._gains, planes)
            _second_moments(planes, self._in_space, planes[3], moments[t % len(moments)])
        first, stop = max(first - 1 - radius, radius), stop - 1 - radius
        if first < stop:
            _blur_in_time(_flat(moments), first, stop, self._in_time, _flat(integrated))
        for t in range(first, stop):
            _response(integrated[t % BATCH], self._responses[t % 3])
            count = _maxima(self._responses, t - 1, found) if t - 1 > radius else 0
            for y, x, response in found[:count].tolist():
                yield Point(t - 1, self._zoom * y, self._zoom * x, *self._scales, response)


def _flat(frames: Floats) -> Floats:
    return frames.reshape(len(frames), -1)


class _Scale:
    """The detectors of one spatial scale on one level, whose latest pictures are in the ring `images`."""

    def __init__(self, images: Floats, variance: int, zoom: int) -> None:
        self._images, self._taps, (_, height, width) = images, _gaussian(variance), images.shape
        self._blurred = aligned(len(_gaussian(max(TIME_VARIANCES))) + BATCH - 1, height, width)
        halves = aligned(BATCH, 6, (height + 1) // 2, (width + 1) // 2)
        scratch = _Scratch(aligned(4, height, width), halves, np.empty((MAX_POINTS, 3), np.float32))
        self._detectors = [_Detector(scratch, variance, time, zoom) for time in TIME_VARIANCES]

    def advance(self, clocks: range, frames: int) -> list[Point]:
        """The first frame stands in for those before it, and the last for those after it."""
        for clock in clocks:
            blur(self._images[min(clock, frames - 1) % BATCH], self._taps, 1, self._blurred[clock % len(self._blurred)])
            if clock == 0:
                self._blurred[1:] = self._blurred[0]
        return [point for each in self._detectors for point in each.advance(_flat(self._blurred), clocks, frames)]


class Harris:
    """Takes evenly spaced frames of one size, and gives points at most `DELAY` frames after their own."""

    def __init__(self, height: int, width: int) -> None:
        self._frames = 0
        sizes = [(height >> level, width >> level) for level in range(LEVELS)]
        self._levels = [aligned(BATCH, *size) for size in sizes if min(size) > 2 * BORDER]
        self._scales = [
            _Scale(images, variance, 2**at) for at, images in enumerate(self._levels) for variance in SPACE_VARIANCES
        ]

    def push(self, frames: Sequence[Bytes]) -> list[Point]:
        """At most `BATCH` frames. More at once are quicker, and give the same points."""
        clocks = range(self._frames, self._frames + len(frames))
        for clock, pixels in zip(clocks, frames, strict=True):
            for images in self._levels[:1]:
                images[clock % BATCH] = pixels
            for finer, coarser in pairwise(self._levels):
                blur(finer[clock % BATCH], BINOMIAL, 2, coarser[clock % BATCH])
        self._frames = clocks.stop
        return self._advance(clocks)

    def finish(self) -> list[Point]:
        """Hold the last frame, to find the remaining points whose integration lies within the video."""
        held = range(self._frames, self._frames + FLUSH if self._frames else 0)
        return [point for first in range(0, len(held), BATCH) for point in self._advance(held[first : first + BATCH])]

    def _advance(self, clocks: range) -> list[Point]:
        return list(chain.from_iterable(side_by_side(lambda scale: scale.advance(clocks, self._frames), self._scales)))
