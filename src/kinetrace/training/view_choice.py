"""Chooses a model's analysis size, frame rate and track length from a look at some training videos."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from kinetrace.data.dataset import Recording
from kinetrace.embedding.analysis import Analysis
from kinetrace.errors import DataError, VideoError, attempted
from kinetrace.features.subject import Survey, survey
from kinetrace.features.trajectories import MAX_TRACKS_PER_TICK
from kinetrace.options import Options
from kinetrace.runtime.cache import Cache, code_stamp, key_of
from kinetrace.runtime.names import in_turns
from kinetrace.runtime.workers import Workers
from kinetrace.video.sources import Stored, identity, subject_of, whole_of
from kinetrace.video.view import DEFAULT_FRAME_RATE, FOLLOWED_SIZE, Crop, crop_shares, in_pixels

SURVEYED_CLIPS = 24
# Few, widely spaced sizes, so that a slightly different set of clips gets the same one.
SIZES = (240, 360, 540, 720, 1080)
SUBJECT_PIXELS = 56
MAX_ENLARGEMENT = 2.0
SLOWEST_RATE = 5
TRACK_LENGTHS = (15, 12, 9, 6)
TRACK_SECONDS, LONGEST_SHARE_OF_CLIP = 0.65, 0.7

# In a moving box the ground is no reference, and short tracks relative to the box tell the most.
FOLLOWED_TRACK_SECONDS = 0.4

# A video, and the second from which to look at it.
Look = tuple[Stored, float]


class ViewChooser:
    """Remembers its surveys, so that the folds of an evaluation share them and still choose apart."""

    def __init__(self, options: Options, workers: Workers) -> None:
        self._options, self._workers = options, workers
        self._surveys: dict[Look, Survey | VideoError] = {}

    def analysis_for(self, clips: Sequence[Recording]) -> Analysis:
        followed = [bool(subject and subject.followed) for each in clips for subject in [subject_of(each.video)]]
        surveys = self._surveyed(clips)
        # The slower cameras set the rate, so that all clips look alike and the rate gives no class away.
        rate = np.quantile([seen.frame_rate for seen in surveys], 0.25, method="lower")
        rate = float(np.clip(np.rint(rate), SLOWEST_RATE, DEFAULT_FRAME_RATE))
        seconds = min(TRACK_SECONDS, LONGEST_SHARE_OF_CLIP * np.quantile([seen.seconds for seen in surveys], 0.1))
        seconds = min(seconds, FOLLOWED_TRACK_SECONDS) if any(followed) else seconds
        length = next((n for n in TRACK_LENGTHS if n <= seconds * rate), TRACK_LENGTHS[-1])
        crop = _in_shares(self._options.settings.get("crop"), surveys)
        if self._options.own_view:
            analysis = self._options.analysis(rate=rate, crop=crop, most_per_frame=MAX_TRACKS_PER_TICK)
        else:
            length = max(length, self._options.given.get("time_cells", 1))
            analysis = self._options.analysis(
                FOLLOWED_SIZE if any(followed) else _size_for(surveys),
                rate,
                crop,
                length=length,
                compensate_camera=not any(followed),
            )
        return replace(analysis, followed=any(followed))

    def subject_share(self, clips: Sequence[Recording]) -> float | None:
        """The usual extent of what moves, over the picture's shorter side."""
        return _usual_share(self._surveyed(clips))

    def _surveyed(self, clips: Sequence[Recording]) -> list[Survey]:
        looks = _looks_at(clips)
        for first in range(0, len(looks), SURVEYED_CLIPS):
            chosen = looks[first : first + SURVEYED_CLIPS]
            new = [look for look in chosen if look not in self._surveys]
            task = partial(attempted, partial(_surveyed, self._options.settings.get("crop"), self._workers.cache))
            self._surveys |= zip(new, self._workers.map_distributed(task, new, "Measuring the subject"), strict=True)
            if surveys := [seen for look in chosen if isinstance(seen := self._surveys[look], Survey)]:
                return surveys
        raise DataError(f"None of the videos can be used. The first: {self._surveys[looks[0]]}")


def _surveyed(crop: Crop | None, cache: Cache, look: Look) -> Survey:
    video, start = look
    content = identity(video) if cache.place else None
    key = content and key_of("survey", code_stamp("video", "features"), content, crop, start)
    return cache.memo(key, Survey, lambda: survey(video, crop, start))


def _looks_at(recordings: Sequence[Recording]) -> list[Look]:
    """The start of each clip and places all over longer recordings, from each folder in turn. No label has a say."""
    each = -(-SURVEYED_CLIPS // len(recordings))
    looks = [
        (
            whole_of(recording.video)
            if (subject := subject_of(recording.video)) and subject.followed
            else recording.video,
            0.0 if recording.is_clip else float(math.floor(max(0.0, recording.duration - 2) * (place + 0.5) / each)),
        )
        for recording in recordings
        for place in range(each)
    ]
    looks.sort(key=lambda look: zlib.crc32(ascii((look[0].path.name, look[1])).encode()))
    return in_turns(dict.fromkeys(looks), lambda look: look[0].path.parent)


def _usual_share(surveys: list[Survey]) -> float | None:
    shares = [seen.subject_share for seen in surveys if seen.subject_share is not None]
    return float(np.median(shares)) if shares else None


def _size_for(surveys: list[Survey]) -> int:
    """The smallest size that shows the subject well. Enlarging helps only as far as flow is at half size."""
    largest = MAX_ENLARGEMENT * np.median([seen.shorter_side for seen in surveys]) + 1
    possible = [size for size in SIZES if size <= largest] or [SIZES[0]]
    share = _usual_share(surveys) or 1.0
    return next((size for size in possible if size * share >= SUBJECT_PIXELS), possible[-1])


def _in_shares(crop: Crop | None, surveys: list[Survey]) -> Crop | None:
    if crop is None or not in_pixels(crop):
        return crop
    sizes = sorted({seen.source_size for seen in surveys})
    if len(sizes) > 1:
        listed = ", ".join(f"{width}x{height}" for width, height in sizes)
        raise DataError(
            f"The clips differ in size ({listed}), so a crop in pixels is ambiguous. Give shares from 0 to 1."
        )
    return crop_shares(crop, *sizes[0], "the clips")
