"""The subjects of a stream, as its pictures arrive."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kinetrace.following.finding import in_picture
from kinetrace.following.follower import Follower
from kinetrace.following.glances import Glancer
from kinetrace.following.naming import named_subjects
from kinetrace.following.steadying import REACH_SECONDS, tracks_from
from kinetrace.video.pictures import Picture
from kinetrace.video.subjects import TOUCHING, UNSOLVED, Region, Subject, Track

KEPT_SECONDS = 3.0
LENGTH_SECONDS = 6.0  # A box takes about this long to follow a change of its subject's size.


class LiveSubjects:
    """Follows subjects with these `names`, if any, in each region. A picture then waits until its boxes are steady."""

    def __init__(self, regions: Sequence[Region], names: Sequence[str]) -> None:
        self._given, self._names = regions, names
        self._subjects: list[Subject] = []
        self._followers: list[Follower] = []
        self._waiting: deque[Picture] = deque()
        # By region and name: the body's length, and for how many seconds it has been measured.
        self._lengths: dict[tuple[int, str], tuple[float, float]] = {}
        self._unsolved: set[tuple[int, str]] = set()

    def push(self, picture: Picture) -> list[tuple[Picture, list[Subject]]]:
        if not self._subjects:
            self._size = picture.upright_size
            self._regions = [each.in_picture(self._size, "the stream") for each in self._given]
            self._subjects = named_subjects(self._size, [(each, {}) for each in self._regions])
            self._glancer = Glancer(self._subjects[: len(self._regions)], max(1, len(self._names)))
        if not self._names:
            return [(picture, self._subjects)]
        if (glance := self._glancer.push(picture)) is not None:
            self._followers = self._followers or [Follower(len(self._names), [planes]) for planes in glance.planes]
            members = [
                (region, self._members(at, glance.time, glance.planes[at])) for at, region in enumerate(self._regions)
            ]
            self._subjects = named_subjects(self._size, members)
        self._waiting.append(picture)
        return self._until(picture.time - REACH_SECONDS)

    def finish(self) -> list[tuple[Picture, list[Subject]]]:
        return self._until(np.inf)

    def _until(self, time: float) -> list[tuple[Picture, list[Subject]]]:
        count = sum(picture.time <= time for picture in self._waiting)
        return [(self._waiting.popleft(), self._subjects) for _ in range(count)]

    def _members(self, at: int, time: float, planes: np.ndarray) -> dict[str, Track]:
        (follower := self._followers[at]).push(time, planes)
        follower.sightings.forget_before(time - KEPT_SECONDS)
        times, members = follower.sightings.times.copy(), {}
        tracks = tracks_from(
            times, in_picture(follower.sightings.rows, self._regions[at], planes), time + REACH_SECONDS
        )
        for name, track in zip(self._names, tracks, strict=True):
            length, known = self._lengths.get((at, name), (np.nan, 0.0))
            if track.present[-1] and not (known and track.doubt[-1] == TOUCHING):
                step, newest = min(time - times[-2], 0.5) if len(times) > 1 else 0.1, float(track.lengths[-1])
                # At first it is quick, since a subject may have shown only in part.
                share = step / min(LENGTH_SECONDS, known / 3 + step)
                length = length + share * (newest - length) if known else newest
                self._lengths[at, name] = length, known + step
            if (track.doubt == UNSOLVED).any():
                self._unsolved.add((at, name))
            doubt = np.maximum(track.doubt, UNSOLVED * ((at, name) in self._unsolved) * track.present).astype(np.uint8)
            members[name] = replace(track, lengths=np.where(track.present, np.fmax(length, 1), np.nan), doubt=doubt)
        return members
