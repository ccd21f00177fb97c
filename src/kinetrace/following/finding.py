"""Follows the subjects of a stored video, in one reading for all its regions."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from typing import cast

import numpy as np

from kinetrace.errors import VideoError
from kinetrace.following.background import Changes
from kinetrace.following.follower import Follower
from kinetrace.following.glances import Glance, glances
from kinetrace.following.sightings import LENGTH, MOTION, changed_around
from kinetrace.following.steadying import centred_motion
from kinetrace.runtime.arrays import Bytes, Doubles
from kinetrace.runtime.cache import Cache, code_stamp, key_of
from kinetrace.video.sources import Source, Stored, decoded_apart, identity
from kinetrace.video.subjects import Region, Subject, Track

# The background is first made from so many pictures of the opening, which is then gone over twice.
OPENING_SECONDS, OPENING_BYTES, OPENING_PICTURES = 12.0, 2**27, 15
MAX_LAST_SECONDS = 0.5


@dataclass(frozen=True)
class Found:
    """The sightings (times, subjects, 5) of one region, in pixels of the picture. See `Follower` for `n_guesses`."""

    times: Doubles
    rows: Doubles
    n_guesses: int
    end: float


def in_picture(rows: Doubles, region: Region, planes: Bytes) -> Doubles:
    """Sightings in the small `planes` of a region, as sightings in the whole picture."""
    zoom, placed = region.shown_size[0] / planes.shape[2], rows.copy()
    placed[..., :2] = region.to_picture(rows[..., :2] / planes.shape[:0:-1])
    placed[..., LENGTH] *= zoom
    placed[..., MOTION] *= zoom**2
    return placed


def _followed(source: Source, regions: Sequence[Subject], count: int) -> list[Found]:
    with closing(decoded_apart(source, glances, regions, count)) as coming:
        opening: list[Glance] = []
        for glance in coming:
            opening.append(glance)
            if glance.time - opening[0].time > OPENING_SECONDS or len(opening) * glance.nbytes > OPENING_BYTES:
                break
        if len(opening) < 2:
            raise VideoError(f"{source.name}: it has too few frames to follow anything in. Use a longer video.")
        spread = [opening[at] for at in np.unique(np.linspace(0, len(opening) - 1, OPENING_PICTURES).astype(int))]
        followers = [Follower(count, [each.planes[at] for each in spread]) for at in range(len(regions))]
        # The first round takes out of the background whoever stood in it and then left.
        for rehearsal in (True, False):
            for glance in opening[::2] if rehearsal else chain(opening, coming):
                for follower, planes in zip(followers, glance.planes, strict=True):
                    follower.push(glance.time, planes)
            for follower in followers if rehearsal else ():
                follower.restart()
    if all(2 * each.n_unsteady > len(each.sightings.times) for each in followers):
        raise VideoError(
            f"{source.name}: much of its picture changes all the time, as when the camera moves or the subject fills "
            "it. Following needs a fixed camera. Analyse the whole picture, or give another tool's --tracks."
        )
    # The last frames may have been passed over. A damaged file can promise far more than it has.
    end = float(np.clip(cast(Stored, source).duration(), glance.time + 1e-3, glance.time + MAX_LAST_SECONDS))
    return [
        Found(
            each.sightings.times.copy(),
            in_picture(each.sightings.completed(), subject.region, planes),
            each.n_guesses,
            end,
        )
        for each, subject, planes in zip(followers, regions, glance.planes, strict=True)
    ]


def follow(source: Source, regions: Sequence[Subject], count: int, cache: Cache) -> list[Found]:
    """`count` subjects in each of some regions, which are given as subjects without tracks."""
    content = identity(source) if cache.place else None
    key = content and key_of(code_stamp("video", "following"), content, [each.key for each in regions], count)
    return cache.memo(key, list[Found], lambda: _followed(source, regions, count))


def measure_motion(source: Source, subjects: Sequence[Subject]) -> list[Doubles]:
    """The `motion` of tracks that come from another tool, and so lack it."""
    regions = list(dict.fromkeys(Subject(None, each.video_size, each.region) for each in subjects))
    changes, times, amounts = [Changes() for _ in regions], [], []
    homes = [regions.index(Subject(None, each.video_size, each.region)) for each in subjects]

    def amount(track: Track | None, region: Region, time: float, changed: Bytes | None) -> float:
        if track is None or changed is None or (place := track.at(time)) is None:
            return np.nan
        zoom = float(region.shown_size[0] / changed.shape[1])
        return changed_around(changed, region.to_shares(place[0]) * changed.shape[::-1], place[1] / zoom) * zoom**2

    with closing(decoded_apart(source, glances, regions, len(subjects) // len(regions))) as coming:
        for time, pictures in coming:
            changed = [each.push(time, planes[0]) for each, planes in zip(changes, pictures, strict=True)]
            times.append(time)
            amounts.append(
                [amount(each.track, each.region, time, changed[at]) for each, at in zip(subjects, homes, strict=True)]
            )
    return [
        np.where(each.track.present, centred_motion(np.array(times), own, each.track.times), np.nan)
        for each, own in zip(subjects, np.transpose(amounts), strict=True)
        if each.track is not None
    ]
