"""Moving previews for a page: a few small frames in one JPEG, which any browser can step through."""

import base64
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from kinetrace.errors import VideoError
from kinetrace.runtime.arrays import Bytes
from kinetrace.runtime.cache import Cache, code_stamp, key_of
from kinetrace.runtime.subprocesses import run_in_subprocess
from kinetrace.runtime.workers import Workers
from kinetrace.video.colour_tags import ordinary_pictures_at
from kinetrace.video.files import VideoFile
from kinetrace.video.sources import Stored, identity

FRAMES, SECONDS = 8, 1.28
WIDTH, HEIGHT, QUALITY = 160, 120, 55


def _strip(frames: list[Bytes]) -> str:
    """One frame below the other, each in the middle of its box."""
    strip, (height, width, _) = np.zeros((FRAMES, HEIGHT, WIDTH, 3), np.uint8), frames[0].shape
    top, left = (HEIGHT - height) // 2, (WIDTH - width) // 2
    strip[:, top : top + height, left : left + width] = frames
    _, jpeg = cv2.imencode(
        ".jpg", cv2.cvtColor(strip.reshape(-1, WIDTH, 3), cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, QUALITY]
    )
    return base64.b64encode(jpeg.tobytes()).decode()


def _previews_of(cache: Cache, task: tuple[Stored, list[float]]) -> list[str]:
    video, starts = task

    def made() -> list[str]:
        times = [[start + SECONDS * frame / FRAMES for frame in range(FRAMES)] for start in starts]
        rising = sorted({time for own in times for time in own})
        source = replace(video, fast_decode=True) if isinstance(video, VideoFile) else video
        pictures = run_in_subprocess(video.name, ordinary_pictures_at, source, rising, (WIDTH, HEIGHT))
        found = dict(zip(rising, pictures, strict=False))
        return [_strip([found[time] for time in own]) if found else "" for own in times]

    content = identity(video) if cache.place else None
    try:
        return cache.memo(
            content and key_of("previews", code_stamp("video", "reports"), content, starts), list[str], made
        )
    except VideoError:
        return [""] * len(starts)


def previews(wanted: Sequence[tuple[Stored, float]], workers: Workers) -> list[str]:
    """For each video and start, a JPEG in base 64, or nothing if it cannot be read."""
    starts: dict[Stored, list[float]] = {}
    for video, start in wanted:
        starts.setdefault(video, []).append(start)
    results = workers.map_distributed(partial(_previews_of, workers.cache), list(starts.items()), "Making previews")
    made = {video: iter(strips) for video, strips in zip(starts, results, strict=True)}
    return [next(made[video]) for video, _ in wanted]
