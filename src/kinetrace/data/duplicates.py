"""Finds videos that are copies of each other: to the byte, or encoded again, resized or renamed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from kinetrace.errors import VideoError
from kinetrace.runtime.arrays import Bytes, Floats
from kinetrace.runtime.cache import Cache, code_stamp, key_of
from kinetrace.runtime.spans import Span
from kinetrace.runtime.workers import Workers
from kinetrace.video.reader import read_frames
from kinetrace.video.sources import Stored, identity, whole_of
from kinetrace.video.view import SMALLEST_SIZE, View

FRAMES, RATE, SIDE, POOL = 11, 5.0, 24, 3
SAME_SECONDS = 0.25
# Clips of one fixed camera are nearly equal, so they must also change alike, and differ nowhere by much.
MIN_CORRELATION, LARGEST_DIFFERENCE = 0.95, 12
BLOCK = 512


@dataclass(frozen=True)
class _Glimpse:
    """A video's identity and length, and tiny pictures of its first two seconds."""

    content: str
    duration: float
    pictures: Bytes

    @property
    def change(self) -> Floats:
        pooled = self.pictures.reshape(FRAMES, SIDE // POOL, POOL, SIDE // POOL, POOL).mean(
            axis=(2, 4), dtype=np.float32
        )
        change = (pooled - pooled.mean(axis=0)).ravel()
        return np.asarray(change / (np.linalg.norm(change) + 1e-6))


def _glimpse(cache: Cache, video: Stored) -> _Glimpse | None:
    def taken(content: str) -> _Glimpse:
        import cv2

        frames = list(read_frames(video, View(SMALLEST_SIZE, RATE), [Span(0, (FRAMES - 1) / RATE + 0.01)]))
        held = np.searchsorted([frame.tick for frame in frames], np.arange(FRAMES), "right").clip(1) - 1
        pictures = [cv2.resize(frames[at].pixels, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for at in held]
        return _Glimpse(content, video.duration(), np.array(pictures))

    if (content := identity(video)) is None:
        return None
    try:
        return cache.memo(key_of("glimpse", code_stamp("video", "data"), content), _Glimpse, partial(taken, content))
    except (VideoError, IndexError):
        return None  # Whatever reads it next will name the cause.


def _alike(glimpses: list[_Glimpse]) -> Iterator[tuple[int, int]]:
    """Pairs of places in a list that is sorted by duration."""
    changes, durations = np.array([each.change for each in glimpses]), np.array([each.duration for each in glimpses])
    for first in range(0, len(glimpses), BLOCK):
        stop = np.searchsorted(durations, durations[first : first + BLOCK][-1] + SAME_SECONDS, "right")
        close = np.triu(changes[first : first + BLOCK] @ changes[first:stop].T > MIN_CORRELATION, 1)
        for one, other in (first + np.argwhere(close)).tolist():
            difference = glimpses[one].pictures.astype(np.int16) - glimpses[other].pictures
            if durations[other] - durations[one] <= SAME_SECONDS and np.ptp(difference) <= 2 * LARGEST_DIFFERENCE:
                yield one, other


def duplicates_among(videos: Sequence[Stored], workers: Workers) -> list[list[Stored]]:
    """The sets of two or more that show the same, each in the order given. Subjects stand for their whole videos."""
    from scipy.cluster.hierarchy import DisjointSet

    videos = list(dict.fromkeys(map(whole_of, videos)))
    glimpses = list(workers.map_distributed(partial(_glimpse, workers.cache), videos, "Looking for duplicates"))
    distinct = sorted({each.content: each for each in glimpses if each}.values(), key=lambda each: each.duration)
    same = DisjointSet(each.content for each in distinct)
    for one, other in _alike(distinct):
        same.merge(distinct[one].content, distinct[other].content)
    sets: dict[str, list[Stored]] = {}
    for video, glimpse in zip(videos, glimpses, strict=True):
        if glimpse is not None:
            sets.setdefault(same[glimpse.content], []).append(video)
    return [copies for copies in sets.values() if len(copies) > 1]
