"""What a page needs to know of a video in order to show each of its frames at the right time."""

from contextlib import closing
from dataclasses import dataclass

import numpy as np

from kinetrace.errors import VideoError
from kinetrace.runtime.arrays import Doubles
from kinetrace.runtime.subprocesses import run_in_subprocess
from kinetrace.video.browsers import plays_in_browsers
from kinetrace.video.files import VideoFile
from kinetrace.video.sources import Stored, check_clock

# Browsers disagree on where time starts if the sound comes first, which would shift the labels by a frame or more.
MAX_DELAY_SECONDS = 0.002
KNOT_FRAMES, KNOT_TOLERANCE = 1024, 0.02


@dataclass(frozen=True)
class Playback:
    """`knots` are pairs of a frame's number and its time; the frames between two are evenly spaced.

    `width` and `height` are upright. A `native` video plays in a browser as it is.
    """

    duration: float
    knots: list[tuple[int, float]]
    width: int
    height: int
    native: bool


def knots_of(times: Doubles) -> list[tuple[int, float]]:
    """Two for each evenly timed block of frames. The frames of any other block are all listed."""
    numbers = {0}
    for first in range(0, len(times) - 1, KNOT_FRAMES):
        block = times[first : first + KNOT_FRAMES + 1]
        even, step = np.linspace(block[0], block[-1], len(block), retstep=True)
        last = first + len(block) - 1
        numbers.update(
            [last] if np.abs(block - even).max() <= min(KNOT_TOLERANCE * step, 7e-4) else range(first, last + 1)
        )
    return [(number, round(float(times[number]), 6)) for number in sorted(numbers)]


def _appearance(source: Stored) -> tuple[int, int, bool]:
    with closing(source.pictures()) as pictures:
        if (first := next(pictures, None)) is None:
            raise VideoError(f"{source.name}: none of its frames can be decoded. Copy or export it again.")
        return *first.upright_size, isinstance(source, VideoFile) and plays_in_browsers(source)


def playback_of(source: Stored) -> Playback:
    check_clock(source)
    width, height, native = run_in_subprocess(source.name, _appearance, source)
    times = source.frame_times()
    duration = round(max(source.duration(), float(times[-1]) + 1e-3), 3)
    return Playback(duration, knots_of(times), width, height, native and source.picture_delay() <= MAX_DELAY_SECONDS)
