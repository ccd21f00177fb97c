"""Averages sensor noise away, which flow would read as motion all over the picture. Clean video is left as it is."""

from collections import deque

import numpy as np

from kinetrace.runtime.arrays import Bytes, Doubles, Floats
from kinetrace.runtime.kernels import kernel
from kinetrace.video.framing import Frame

# Every `TEST_TICKS`, five frames are tested. All of the last `TESTS` must look noisy, as a camera's jolt can for one.
TEST_TICKS, TESTS, HISTORY_TICKS = 3, 3, 7
MEMORY_TICKS = TEST_TICKS * TESTS - 1 + HISTORY_TICKS
GRID, BLOCK = 8, 6  # The test looks at 8 x 8 blocks, each of 6 x 6 pixels at the flow's half size.
# Noise is in nearly all blocks and evenly so, does not grow over four frames as motion does, and is fine-grained.
LEAST_NOISE, MOST_UNEVENNESS, MOST_GROWTH, MOST_COARSENESS = 1.7, 1.9, 1.65, 0.38
MOST_SHAKING = 0.12  # A camera that trembles over grass passes those tests.
CELL = 4
STILL, MOVING = 2.0, 4.0  # a cell's squared change, over the usual one


def looks_noisy(frames: tuple[Bytes, ...]) -> bool:
    """Whether five successive frames differ as noise makes them, and not as motion does."""
    blocks, measures = np.empty((GRID * GRID, 5, BLOCK * BLOCK), np.float32), np.empty((3, GRID * GRID))
    if min(frames[0].shape) < 4 * BLOCK or not _measure_blocks(frames, blocks, measures):
        return False
    measures.sort()
    changes, growths, coarseness = measures
    quarter = GRID * GRID // 4
    return bool(
        changes[-1 - quarter] < MOST_UNEVENNESS * changes[quarter]
        and growths[2 * quarter] < MOST_GROWTH
        and coarseness[2 * quarter] < MOST_COARSENESS
        and _share_of_shaking(blocks.reshape(-1, 5, BLOCK, BLOCK)) < MOST_SHAKING
    )


def _share_of_shaking(blocks: Floats) -> float:
    """How much of a usual block's change a shift of its texture explains."""
    change, texture = np.diff(blocks, axis=1), blocks[:, 1:] + blocks[:, :-1]
    change -= change.mean(axis=(2, 3), keepdims=True)
    explained = np.zeros(len(blocks))
    for slope in np.gradient(texture, axis=(2, 3)):
        explained += ((slope * change).sum(axis=(2, 3)) ** 2 / ((slope**2).sum(axis=(2, 3)) + 1e-6)).sum(axis=1)
    return float(np.median(explained / ((change**2).sum(axis=(1, 2, 3)) + 1e-6)))


@kernel
def _measure_blocks(frames: tuple[Bytes, ...], blocks: Floats, measures: Doubles) -> bool:
    """Fill in each block's pixels, and its change, growth and coarseness. It gives up once a quarter are quiet."""
    height, width = frames[0].shape
    quiet = 0
    for block in range(GRID * GRID):
        top = (2 * (block // GRID) + 1) * (height - 2 * BLOCK) // (2 * GRID)
        left = (2 * (block % GRID) + 1) * (width - 2 * BLOCK) // (2 * GRID)
        values = blocks[block]
        for number in range(5):
            pixels = frames[number]
            for row in range(BLOCK):
                for column in range(BLOCK):
                    y, x = np.uintp(top + 2 * row), np.uintp(left + 2 * column)
                    below, right = y + np.uintp(1), x + np.uintp(1)
                    total = np.float32(pixels[y, x]) + pixels[y, right] + pixels[below, x] + pixels[below, right]
                    values[number, row * BLOCK + column] = total / 4
        fine = coarse = 0.0
        for number in range(4):
            mean, variance = _moments(values[number], values[number + 1])
            fine, coarse = fine + variance / 4, coarse + mean * mean / 4
        quiet += fine < LEAST_NOISE**2
        if quiet > GRID * GRID // 4:
            return False
        measures[0, block] = change = np.sqrt(fine) + 1e-3
        measures[1, block] = np.sqrt(_moments(values[0], values[4])[1]) / change
        measures[2, block] = np.sqrt(coarse) / change
    return True


@kernel
def _moments(first: Floats, second: Floats) -> tuple[float, float]:
    """The mean and the variance of the difference."""
    total = squares = np.float32(0)
    for at in range(len(first)):
        total += second[at] - first[at]
        squares += (second[at] - first[at]) ** 2
    mean = float(total) / len(first)
    return mean, max(0.0, float(squares) / len(first) - mean * mean)


def averaged(pixels: Bytes, earlier: list[Bytes]) -> Bytes:
    """The mean of a frame and those before it, each counting only where nothing has moved since."""
    from scipy import ndimage

    (height, width), total = pixels.shape, pixels.astype(np.float32)
    rows, columns = np.arange(0, height, CELL), np.arange(0, width, CELL)
    weights = np.ones((len(rows), len(columns)), np.float32)

    def enlarged(cells: Floats) -> Floats:
        return cells.repeat(CELL, axis=1).repeat(CELL, axis=0)[:height, :width]

    for other in earlier:
        change = np.add.reduceat(np.add.reduceat(pixels.astype(np.float32) - other, rows), columns, axis=1)
        energy = ndimage.uniform_filter(change * change, 3)
        weight = ((MOVING - energy / (np.median(energy) + 1)) / (MOVING - STILL)).clip(0, 1)
        total += enlarged(weight) * other
        weights += weight
    return np.asarray(total / enlarged(weights) + 0.5, np.uint8)


class Denoiser:
    """Takes frames one at a time. What it makes of one depends on the `MEMORY_TICKS` before it, and no more."""

    def __init__(self, first: Frame) -> None:
        self._recent = deque([first])
        self._noisy_tests: deque[int] = deque(maxlen=TESTS)

    def __call__(self, frame: Frame) -> Frame:
        recent, test = self._recent, frame.tick // TEST_TICKS
        due = test != recent[-1].tick // TEST_TICKS
        recent.append(frame)
        while recent[0].tick < frame.tick - HISTORY_TICKS:
            recent.popleft()
        if due and len(recent) >= 5 and looks_noisy(tuple(recent[at].pixels for at in range(-5, 0))):
            self._noisy_tests.append(test)
        if len(self._noisy_tests) < TESTS or self._noisy_tests[0] <= test - TESTS:
            return frame
        return frame._replace(pixels=averaged(frame.pixels, [each.pixels for each in recent][:-1]))
