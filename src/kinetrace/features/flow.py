"""Farnebäck's dense optical flow, on planar float32 rows.

It departs from OpenCV's in three ways, all for speed: a frame's polynomial expansion serves both of the
pairs that it is in, the second frame is warped to the nearest pixel, and there is one update a level.
The `wide` kernels are the slower flow of Dense Trajectories, from the same parts.
"""

import numpy as np
from numpy.typing import NDArray

from kinetrace.runtime.arrays import Bytes, Floats, aligned
from kinetrace.runtime.kernels import kernel, template

COARSEST_SIDE = 12

# The plane of a flow field, after dx and dy, that says how well texture pins the flow down in both
# directions: between half and all of the smaller eigenvalue of the normal equations.
TEXTURE = 2

# A pyramid level is nine planes: the image, its expansion, and the flow to the next frame.
FIT, FLOW, PLANES = 1, 6, 9


def _gaussian(radius: int, sigma: float) -> Floats:
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return np.asarray(taps / taps.sum(), np.float32)


def _fit_taps(radius: int, sigma: float) -> Floats:
    """Weighted least squares on a square separates into 1-D filters: orthogonal polynomials of degree 0, 1, 2."""
    weights, offsets = _gaussian(radius, sigma), np.arange(-radius, radius + 1)
    polynomials = np.array([offsets**0, offsets, offsets**2 - weights @ offsets**2])
    return np.asarray(weights * polynomials / (polynomials**2 @ weights)[:, None], np.float32)


FIT_TAPS, WINDOW = _fit_taps(2, 1.1), _gaussian(3, 2.0)
WIDE_FIT_TAPS, WIDE_WINDOW = _fit_taps(7, 1.5), _gaussian(5, 1.5)
DEGREES = np.array([[1, 0], [0, 1], [2, 0], [0, 2], [1, 1]])  # of each plane of an expansion, in x and in y
WIDE_EDGE_WEIGHTS = np.array([0.14, 0.14, 0.4472, 0.4472, 0.4472, 1], np.float32)
WIDE_DETERMINANT_BIAS = np.float32(0.001)

# Added to the normal equations' diagonal, so that noise on a flat surface is not read as motion.
DAMPING = np.float32(0.05)


@kernel
def halve(image: Bytes | Floats, half: Floats) -> None:
    """Average 2x2 blocks; an odd last row or column is dropped."""
    height, width = half.shape
    for row in range(height):
        for column in range(width):
            left, right = np.uintp(2 * column), np.uintp(2 * column + 1)
            above = np.float32(image[2 * row, left]) + np.float32(image[2 * row, right])
            below = np.float32(image[2 * row + 1, left]) + np.float32(image[2 * row + 1, right])
            half[row, column] = (above + below) * np.float32(0.25)


@kernel
def _repeat_edges(rows: Floats, margin: int) -> None:
    last = rows.shape[1] - 1
    for row in range(rows.shape[0]):
        for column in range(margin):
            rows[row, column] = rows[row, margin]
            rows[row, last - column] = rows[row, last - margin]


@template
def _expand(image: Floats, fit: Floats, taps: Floats) -> None:
    """Fit x'Ax + b'x + c around every pixel, into the planes bx, by, Axx, Ayy, Axy of `fit`."""
    (height, width), radius = image.shape, taps.shape[1] // 2
    sums = np.empty((3, width + 2 * radius), np.float32)
    for row in range(height):
        for degree in range(3):
            for column in range(width):
                total = np.float32(0)
                for tap in range(taps.shape[1]):
                    total += taps[degree, tap] * image[np.uintp(min(max(row + tap - radius, 0), height - 1)), column]
                sums[degree, np.uintp(column + radius)] = total
        _repeat_edges(sums, radius)
        for plane in range(5):
            across, down = np.uintp(DEGREES[plane, 0]), np.uintp(DEGREES[plane, 1])
            for column in range(width):
                total = np.float32(0)
                for tap in range(taps.shape[1]):
                    total += taps[across, tap] * sums[down, np.uintp(column + tap)]
                fit[plane, row, column] = total * np.float32(0.5 if plane == 4 else 1)


@kernel
def expand(image: Floats, fit: Floats) -> None:
    _expand(image, fit, FIT_TAPS)


@kernel
def expand_wide(image: Floats, fit: Floats) -> None:
    _expand(image, fit, WIDE_FIT_TAPS)


@kernel
def refine(first: Floats, second: Floats, flow: Floats) -> None:
    """One update of `flow` from two expansions, row by row so that all the sums stay in the fastest cache.

    With s the present flow in whole pixels, each pixel says A d = A s - (b2 - b1) / 2. Its normal equations
    G d = h are averaged over the window and solved as (G + damping) d = h + damping * flow.
    """
    _, height, width = first.shape
    radius = len(WINDOW) // 2
    terms = np.empty((8, 5, width), np.float32)  # a ring of rows: a power of two that holds the window
    sums = np.empty((5, width + 2 * radius), np.float32)
    shift, warped = np.empty((3, width), np.float32), np.empty((5, width), np.float32)
    source = np.empty(width, np.uint32)
    pixels = second.reshape(5, height * width)
    for row in range(height + radius):
        if row < height:
            _warp_row(pixels, flow, row, source, shift, warped)
            _row_equations(first, row, shift, warped, terms)
        if row >= radius:
            _solve_row(terms, row - radius, sums, warped, flow, WINDOW, DAMPING, np.float32(0))


@kernel
def refine_wide(first: Floats, second: Floats, flow: Floats) -> None:
    """The update as Dense Trajectories does it: a bilinear warp, faded edges, and a bias in place of damping."""
    _, height, width = first.shape
    radius = len(WIDE_WINDOW) // 2
    terms, sums = np.empty((16, 5, width), np.float32), np.empty((5, width + 2 * radius), np.float32)
    shift, warped = np.empty((3, width), np.float32), np.empty((5, width), np.float32)
    for row in range(height + radius):
        if row < height:
            _warp_row_bilinear(first, second, flow, row, shift, warped)
            _row_equations(first, row, shift, warped, terms)
        if row >= radius:
            _solve_row(terms, row - radius, sums, warped, flow, WIDE_WINDOW, np.float32(0), WIDE_DETERMINANT_BIAS)


@kernel
def _warp_row_bilinear(first: Floats, second: Floats, flow: Floats, row: int, shift: Floats, warped: Floats) -> None:
    """Where the shift leaves the frame, the second expansion is taken to have the first's curvature and no slope."""
    _, height, width = flow.shape
    pixels, one = second.reshape(5, height * width), np.float32(1)
    fade = np.float32(0.5) * WIDE_EDGE_WEIGHTS[min(row, 5)] * WIDE_EDGE_WEIGHTS[min(height - 1 - row, 5)]
    for column in range(width):
        shift[0, column], shift[1, column], shift[2, column] = flow[0, row, column], flow[1, row, column], fade
    for column in range(min(5, width)):
        shift[2, column] *= WIDE_EDGE_WEIGHTS[column]
        shift[2, width - 1 - column] *= WIDE_EDGE_WEIGHTS[column]
    inner_row = 0 < row < height - 2
    if inner_row:
        _warp_small_shifts(second, row, shift, warped)
    for column in range(width):
        dx, dy = shift[0, column], shift[1, column]
        if inner_row and max(abs(dx), abs(dy)) < one and 0 < column < width - 2:
            continue
        x, y = np.float32(column) + dx, np.float32(row) + dy
        if not (0 <= x < width - 1 and 0 <= y < height - 1):
            for plane in range(5):
                warped[plane, column] = first[plane, row, column] if plane > 1 else np.float32(0)
            continue
        across, down = x - np.floor(x), y - np.floor(y)
        above, right = np.uintp(int(y) * width + int(x)), np.uintp(1)
        below = above + np.uintp(width)
        for plane in range(5):
            upper = (one - across) * pixels[plane, above] + across * pixels[plane, above + right]
            lower = (one - across) * pixels[plane, below] + across * pixels[plane, below + right]
            warped[plane, column] = (one - down) * upper + down * lower


@kernel
def _warp_small_shifts(second: Floats, row: int, shift: Floats, warped: Floats) -> None:
    """Most shifts are under a pixel. For those the bilinear value is a 3x3 filter, which needs no gathering."""
    zero, one = np.float32(0), np.float32(1)
    for plane in range(5):
        for left in range(second.shape[2] - 2):
            column, right = np.uintp(left + 1), np.uintp(left + 2)
            dx, dy, total = shift[0, column], shift[1, column], zero
            for offset in range(3):
                at = np.uintp(row - 1 + offset)
                line = max(-dx, zero) * second[plane, at, left] + max(dx, zero) * second[plane, at, right]
                line += (one - abs(dx)) * second[plane, at, column]
                total += max(one - abs(dy - np.float32(offset - 1)), zero) * line
            warped[plane, column] = total


@kernel
def _warp_row(
    pixels: Floats, flow: Floats, row: int, source: NDArray[np.uint32], shift: Floats, warped: Floats
) -> None:
    """Fetch the second expansion at the shifted pixels. `shift` gets sx, sy and a weight: 1/2, or 0 outside."""
    _, height, width = flow.shape
    half, zero = np.float32(0.5), np.float32(0)
    for column in range(width):
        dx, dy = np.rint(flow[0, row, column]), np.rint(flow[1, row, column])
        x, y = np.float32(np.int32(column)) + dx, np.float32(row) + dy
        inside = (x >= zero) & (x < np.float32(width)) & (y >= zero) & (y < np.float32(height))
        shift[0, column], shift[1, column] = dx, dy
        shift[2, column] = half if inside else zero
        source[column] = np.int32(y * np.float32(width) + x if inside else zero)
    for column in range(width):
        at = source[column]
        for plane in range(5):
            warped[plane, column] = pixels[plane, at]


@kernel
def _row_equations(first: Floats, row: int, shift: Floats, warped: Floats, terms: Floats) -> None:
    """Put Gxx, Gxy, Gyy, hx, hy in the row's place in the ring."""
    slot = np.uintp(row & (len(terms) - 1))
    for column in range(first.shape[2]):
        dx, dy, weight = shift[0, column], shift[1, column], shift[2, column]
        axx = (first[2, row, column] + warped[2, column]) * weight
        ayy = (first[3, row, column] + warped[3, column]) * weight
        axy = (first[4, row, column] + warped[4, column]) * weight
        bx = (first[0, row, column] - warped[0, column]) * weight + axx * dx + axy * dy
        by = (first[1, row, column] - warped[1, column]) * weight + axy * dx + ayy * dy
        terms[slot, 0, column] = axx * axx + axy * axy
        terms[slot, 1, column] = (axx + ayy) * axy
        terms[slot, 2, column] = ayy * ayy + axy * axy
        terms[slot, 3, column] = axx * bx + axy * by
        terms[slot, 4, column] = axy * bx + ayy * by


@template
def _solve_row(
    terms: Floats,
    row: int,
    sums: Floats,
    means: Floats,
    flow: Floats,
    window: Floats,
    damping: np.float32,
    bias: np.float32,
) -> None:
    (_, height, width), radius = flow.shape, len(window) // 2
    for plane in range(5):
        for column in range(width):
            total = np.float32(0)
            for tap in range(len(window)):
                slot = np.uintp(min(max(row + tap - radius, 0), height - 1) & (len(terms) - 1))
                total += window[tap] * terms[slot, plane, column]
            sums[plane, np.uintp(column + radius)] = total
    _repeat_edges(sums, radius)
    for plane in range(5):
        for column in range(width):
            total = np.float32(0)
            for tap in range(len(window)):
                total += window[tap] * sums[plane, np.uintp(column + tap)]
            means[plane, column] = total
    for column in range(width):
        gxx, gxy, gyy = means[0, column] + damping, means[1, column], means[2, column] + damping
        hx, hy = means[3, column] + damping * flow[0, row, column], means[4, column] + damping * flow[1, row, column]
        # The bound holds exactly; along a straight, strong edge rounding could break it.
        determinant = max(gxx * gyy - gxy * gxy, damping * (gxx + gyy - damping)) + bias
        flow[0, row, column] = (gyy * hx - gxy * hy) / determinant
        flow[1, row, column] = (gxx * hy - gxy * hx) / determinant
        flow[TEXTURE, row, column] = determinant / (gxx + gyy + bias)


@kernel
def enlarge(coarse: Floats, fine: Floats) -> None:
    """Bilinear flow for the next finer level, in that level's pixels."""
    _, coarse_height, coarse_width = coarse.shape
    _, height, width = fine.shape
    line = np.empty((1, coarse_width + 2), np.float32)
    near, far = np.float32(0.75), np.float32(0.25)
    for plane in range(2):
        for row in range(height):
            nearer = min(row // 2, coarse_height - 1)
            farther = min(max(row // 2 + 2 * (row % 2) - 1, 0), coarse_height - 1)
            for column in range(coarse_width):
                blend = near * coarse[plane, nearer, column] + far * coarse[plane, farther, column]
                line[0, np.uintp(column + 1)] = blend + blend
            _repeat_edges(line, 1)
            fine[plane, row, width - 1] = line[0, coarse_width]
            for column in range(coarse_width):
                centre = near * line[0, np.uintp(column + 1)]
                fine[plane, row, np.uintp(2 * column)] = centre + far * line[0, column]
                fine[plane, row, np.uintp(2 * column + 1)] = centre + far * line[0, np.uintp(column + 2)]


@kernel
def _level(pyramid: Floats, height: int, width: int, level: int) -> Floats:
    start = 0
    for finer in range(level):
        start += PLANES * (height >> finer) * (width >> finer)
    rows, columns = height >> level, width >> level
    return pyramid[start : start + PLANES * rows * columns].reshape(PLANES, rows, columns)


@kernel
def _expand_and_match(frame: Bytes, levels: int, first: Floats, second: Floats) -> Floats:
    """Fill the pyramid `second` from `frame`, and return the flow from `first` to it."""
    height, width = frame.shape[0] // 2, frame.shape[1] // 2
    halve(frame, second[: height * width].reshape(height, width))
    for level in range(levels):
        planes = _level(second, height, width, level)
        expand(planes[0], planes[FIT:FLOW])
        if level + 1 < levels:
            halve(planes[0], _level(second, height, width, level + 1)[0])
    flow = _level(first, height, width, levels - 1)[FLOW:]
    flow[:] = 0
    for level in range(levels - 1, -1, -1):
        planes = _level(first, height, width, level)
        if level + 1 < levels:
            enlarge(flow, planes[FLOW:])
        flow = planes[FLOW:]
        refine(planes[FIT:FLOW], _level(second, height, width, level)[FIT:FLOW], flow)
    return flow


class FlowStream:
    """Flow between successive frames, at half their size. It owns its buffers: fresh ones cost page faults."""

    def __init__(self, first_frame: Bytes) -> None:
        self._levels = max(1, (min(first_frame.shape) // 2 // COARSEST_SIDE).bit_length())
        self._previous, self._next = (aligned(PLANES * first_frame.size // 3) for _ in range(2))
        self.to(first_frame)

    def to(self, frame: Bytes) -> Floats:
        """The planes dx, dy and `TEXTURE`, in flow pixels, from the last frame. The next call overwrites them."""
        flow = _expand_and_match(frame, self._levels, self._previous, self._next)
        self._previous, self._next = self._next, self._previous
        return flow
