"""Measures how large the moving subject is, so that training can choose an analysis size."""

import math
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from kinetrace.errors import VideoError
from kinetrace.features.flow import TEXTURE
from kinetrace.features.motion import MotionStream
from kinetrace.features.tracks import MIN_TEXTURE
from kinetrace.runtime.spans import Span
from kinetrace.video.framing import Frame
from kinetrace.video.reader import read_frames
from kinetrace.video.sources import Source
from kinetrace.video.view import Crop, View

SURVEY_SIZE, SURVEY_RATE = 480, 30.0
GLANCE_SECONDS = 0.2
ENOUGH_GLANCES = 6
LONGEST_SURVEY_SECONDS = 30.0
MIN_CHANGE, MIN_SPEED, MIN_PIXELS = 12, 0.15, 6
JOINING_DISTANCE = 9  # flow pixels; limbs that move apart still belong to one body


@dataclass(frozen=True)
class Survey:
    """The start of a clip. `subject_share` is the subject's extent over the picture's shorter side.

    `seconds` were looked at: at least one, unless the clip is shorter.
    """

    subject_share: float | None
    source_size: tuple[int, int]
    shorter_side: float
    frame_rate: float
    seconds: float


def survey(source: Source, crop: Crop | None, start: float = 0.0) -> Survey:
    """Glance at pairs of frames from `start` on, until the subject has been seen a few times."""
    extents: list[float] = []
    with closing(read_frames(source, View(SURVEY_SIZE, SURVEY_RATE, crop), [Span(start, math.inf)])) as frames:
        first = previous = next(frames, None)
        if first is None or previous is None:
            raise VideoError(f"{source.name}: it has no frame after {start:.1f} s. Copy or export it again.")
        next_glance, count = first.time, 0
        for frame in frames:
            if frame.time >= next_glance and (extent := _subject_extent(previous, frame)) is not None:
                extents.append(extent)
                next_glance = frame.time + GLANCE_SECONDS
            elif frame.time >= next_glance + GLANCE_SECONDS / 4:  # The first try may have hit a repeated frame.
                next_glance = frame.time + GLANCE_SECONDS
            previous, count = frame, count + 1
            if len(extents) >= ENOUGH_GLANCES or frame.time - first.time > LONGEST_SURVEY_SECONDS:
                break
    seconds = previous.time - first.time
    share = float(np.quantile(extents, 0.75)) if extents else None
    shorter_side = SURVEY_SIZE * float(first.placement.scale[1])
    return Survey(share, first.placement.source_size, shorter_side, count / seconds if count else SURVEY_RATE, seconds)


def _subject_extent(first: Frame, second: Frame) -> float | None:
    """The longer side of the largest patch that both changes and moves against the background."""
    from scipy import ndimage

    changed = np.abs(first.pixels[::2, ::2].astype(np.int16) - second.pixels[::2, ::2]) > MIN_CHANGE
    if np.count_nonzero(changed) < MIN_PIXELS:
        return None
    motion = MotionStream(first, SURVEY_RATE, compensate_camera=True).push(second)
    assert motion is not None  # It takes a third frame to tell a repeat.
    moving = changed & (np.square(motion.velocity).sum(axis=0) > MIN_SPEED**2) & (motion.flow[TEXTURE] > MIN_TEXTURE)
    patches, _ = ndimage.label(ndimage.maximum_filter(moving, JOINING_DISTANCE))
    pixels = np.bincount(patches[moving], minlength=1)
    if pixels.max() < MIN_PIXELS:
        return None
    rows, columns = np.nonzero(moving & (patches == pixels.argmax()))
    return float((max(np.ptp(rows), np.ptp(columns)) + 1) / min(moving.shape))
