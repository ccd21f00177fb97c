"""Follows the moving subjects of one region under a fixed camera, a picture at a time."""

from collections.abc import Sequence

import numpy as np

from kinetrace.following.assignment import PART_GAP, Followed, claims, with_parts
from kinetrace.following.background import SAMPLE, Background, Changes
from kinetrace.following.blobs import Blobs, Body, divided
from kinetrace.following.identities import Identities, Look
from kinetrace.following.sightings import Sightings, changed_around
from kinetrace.runtime.arrays import Bytes, Doubles

# A pixel is a subject's if it differs by this many grey levels, and by this share of what the faintest subject does.
MIN_STRENGTH, CONTRAST_SHARE = 6, 0.3
# Where this share of the picture differs, the view is blocked or cut away, and nobody is seen. If that lasts, it is
# the new scene, as after a knock on the camera.
SCENE_SHARE, SCENE_SECONDS = 0.45, 3.0
UNSTEADY_SHARE = 0.3
# Subjects lie over each other if together they show less than this share of their areas.
HIDDEN_SHARE = 0.7
MIN_NEWCOMER_SHARE = 0.25  # of a subject's usual area
NEWCOMER_SECONDS, LOST_SECONDS, GHOST_SECONDS, IDLE_SECONDS = 0.12, 0.5, 0.4, 1.0
LEARNING_SECONDS = 0.3


class Follower:
    """Finds up to `count` subjects as what differs from the background and has moved.

    The background is kept from learning what lies under a subject, so one that rests is held for any time.
    What it has seen is in `sightings`, in the pixels of the pictures that it is given.
    """

    def __init__(self, count: int, pictures: Sequence[Bytes]) -> None:
        """The background starts from some `pictures`, in which subjects may stand."""
        self._background, self._count = Background(pictures), count
        self._usual_area, self._threshold = 0.0, MIN_STRENGTH
        self.restart()

    def restart(self) -> None:
        """Forget all but the background and how subjects stand out from it, in order to go over pictures again."""
        self.sightings, self._identities = Sightings(self._count), Identities(self._count)
        self._followed: list[Followed | None] = [None] * self._count
        self._changes, self._newcomers = Changes(), list[tuple[Doubles, float]]()
        self._time, self._next_ghost_check, self._scene_seen, self._learned = -np.inf, -np.inf, 0.0, 0.0
        self.n_unsteady = 0

    @property
    def n_guesses(self) -> int:
        """The times that subjects parted or came back, and their looks could not tell who is who."""
        return self._identities.n_guesses

    @property
    def _present(self) -> list[tuple[int, Followed]]:
        return [(number, each) for number, each in enumerate(self._followed) if each is not None]

    def push(self, time: float, planes: Bytes) -> None:
        changed, strength = self._changes.push(time, planes[0]), self._background.strength(planes)
        mask = (strength > self._threshold).view(np.uint8)
        differing = self._background.differing_share(planes)
        self.n_unsteady += differing > UNSTEADY_SHARE
        if differing < SCENE_SHARE:
            self._scene_seen = time
        elif time - self._scene_seen < SCENE_SECONDS:
            self.sightings.append(time, np.full((self._count, 5), np.nan))
            self._time = time
            return
        else:
            self._background, mask[:], self._scene_seen = Background([planes]), 0, time
            for each in filter(None, self._followed):
                each.travelled, each.origin = False, each.body.centre
        blobs, light = Blobs(mask, changed), float(planes[0][SAMPLE].mean())
        free = self._without_ghosts(time, planes, blobs)

        def body(points: np.ndarray) -> Body:
            return Body.of(points, planes, strength, light)

        touching: set[int] = set()
        for numbers, parts in claims(self._followed, time, blobs, free):
            own = [each for number, each in self._present if number in numbers]
            points, moves = blobs.points(parts), any(map(blobs.moves, parts))
            expected = np.array([each.body.centre + each.shift(time) for each in own])
            for each, share in zip(own, divided(points, expected) if len(own) > 1 else [points], strict=True):
                each.update(body(share), time, alone=len(own) == 1)
                each.moved = time if moves else each.moved
            if len(numbers) > 1:
                touching |= set(numbers)
                if len(points) < HIDDEN_SHARE * sum(each.area for each in own):
                    for number in numbers:
                        self._identities.note_hidden(number, time - self._time)
        for number, each in self._present:
            # One that has never left its place may be a part of the background, and shows only while it moves.
            if time - each.seen > LOST_SECONDS and (each.travelled or self._at_edge(each.body, mask)):
                self._followed[number] = None
                self.sightings.note_leaving(number, each.seen)
        newcomers = [(body(blobs.points(parts)), age) for parts, age in self._candidates(time, blobs, free)]
        self._admit(time, newcomers, touching)
        self._record(time, touching, changed)
        self._learn(time, planes)

    def _without_ghosts(self, time: float, planes: Bytes, blobs: Blobs) -> list[int]:
        """The blobs, less those that mark where something stood. The background is mended there."""
        if time < self._next_ghost_check:
            return list(range(len(blobs)))
        self._next_ghost_check, kept = time + GHOST_SECONDS, list(range(len(blobs)))
        for blob in kept[: 2 * self._count + 4]:
            # What a subject has brought to a place is no ghost, however it looks.
            brought = any(
                each.travelled and blobs.gaps(each.body.box)[blob] == 0 and 0.5 < blobs.areas[blob] / each.area < 1.5
                for each in filter(None, self._followed)
            )
            area, inside = blobs.patch(blob, margin=3 + round(blobs.side(blob) / 4))
            if not brought and (mended := self._background.mend(planes, area, inside, not blobs.moves(blob))):
                if mended == "all":
                    kept.remove(blob)
                if blobs.areas[blob] > MIN_NEWCOMER_SHARE * self._usual_area:
                    self.sightings.note_ghost(blobs.boxes[blob])
        return kept

    def _candidates(self, time: float, blobs: Blobs, free: list[int]) -> list[tuple[list[int], float]]:
        """The largest things that nobody claims and that have been moving: their blobs, and for how long."""
        earlier, self._newcomers, found = self._newcomers, [], []
        opening = not np.isfinite(self._time)
        while free and len(self._newcomers) < self._count + 2:
            side = blobs.side(free[0])
            largest = 0.25 * blobs.areas[free[0]] if self._count > 1 else np.inf
            parts = with_parts(blobs, free[0], free, PART_GAP * side, largest)
            if blobs.areas[parts].sum() < MIN_NEWCOMER_SHARE * self._usual_area:
                break
            if opening or any(map(blobs.moves, parts)):
                centre = blobs.centres[parts[0]]
                since = min((when for place, when in earlier if np.hypot(*(place - centre)) < 1.5 * side), default=time)
                self._newcomers.append((centre, since))
                found += [(parts, time - since)] * (opening or time - since >= NEWCOMER_SECONDS)
        return found

    def _admit(self, time: float, newcomers: list[tuple[Body, float]], touching: set[int]) -> None:
        """Newcomers take the free places from left to right, or else the place of what is more likely no subject."""
        vacant = [number for number, each in enumerate(self._followed) if each is None]
        areas = [*(each.area for each in self._followed if each), *(body.area for body, _ in newcomers[: len(vacant)])]
        least = MIN_NEWCOMER_SHARE * (self._usual_area or sorted([0, *areas])[len(areas) // 2 + bool(areas)])
        newcomers = [(body, age) for body, age in newcomers if body.area >= least]
        arrivals = sorted((body for body, _ in newcomers[: len(vacant)]), key=lambda body: body.centre[0])
        for number, body in zip(vacant, arrivals, strict=False):
            self._followed[number] = Followed.found(body, time)
            self.sightings.note_arrival(number, body, [each.body if each else None for each in self._followed])
        for body, age in newcomers[len(vacant) :]:
            present = self._present
            # Two that seem to touch may be one, while the other has slipped away.
            if hidden := [
                (np.hypot(*(each.body.centre - body.centre)), number)
                for number, each in present
                if number in touching and each.body.area < 0.75 * each.area and 0.5 < body.area / each.area < 2
            ]:
                number = min(hidden)[1]
                touching.discard(number)
            elif weak := [
                (each.area, number) for number, each in present if self._gives_way(number, each, body, age, time)
            ]:
                number = min(weak)[1]
                self.sightings.note_mistake(number)
            else:
                continue
            self._followed[number] = Followed.found(body, time)

    def _gives_way(self, number: int, held: Followed, rival: Body, age: float, time: float) -> bool:
        """The `rival` has been moving for `age` seconds."""
        if not held.travelled and rival.area > (2.5 if age > IDLE_SECONDS else 8) * held.area:
            return True
        if time - held.moved < IDLE_SECONDS:
            return False
        if not held.travelled and self._identities.distance(number, Look.of(rival)) is None:
            return rival.area > held.area
        # It has stayed with something that its subject left behind, if the rival looks far more like that subject.
        own, other = (self._identities.distance(number, Look.of(body)) or 0.0 for body in (held.body, rival))
        return other < 0.5 * own - 0.05

    @staticmethod
    def _at_edge(body: Body, mask: Bytes) -> bool:
        return bool(body.box[:2].min() <= 1 or (body.box[2:] >= np.array(mask.shape[::-1]) - 1).any())

    def _record(self, time: float, touching: set[int], changed: Bytes | None) -> None:
        looks = [Look.of(each.body) if each else None for each in self._followed]
        trusted = [bool(each and each.travelled and each.moved == time) for each in self._followed]
        for first, second, since in self._identities.push(time, looks, touching, trusted):
            self._followed[first], self._followed[second] = self._followed[second], self._followed[first]
            self.sightings.swap(first, second, since)
        rows = np.full((self._count, 5), np.nan)
        for number, each in enumerate(self._followed):
            if each:
                motion = changed_around(changed, each.body.centre, each.length)
                rows[number] = *each.body.centre, each.body.length, self._identities.in_doubt(number), motion
                if each.travelled:
                    self.sightings.note_travel(number)
        self.sightings.append(time, rows)
        for number in self._identities.take_unsolved():
            self.sightings.note_unsolved(number)

    def _learn(self, time: float, planes: Bytes) -> None:
        held, present = [], list(filter(None, self._followed))
        for each in present:
            margin = 2 + round(0.1 * each.length)
            (left, top), (right, bottom) = np.maximum(each.body.box[:2] - margin, 0), each.body.box[2:] + margin
            held.append((slice(top, bottom), slice(left, right)))
        if time - self._learned >= LEARNING_SECONDS:
            self._background.learn(planes, held, min(self._threshold, 2 * MIN_STRENGTH), time - self._learned)
            self._learned = time
        self._time = time
        if sure := [each for each in present if each.travelled] or [
            each for each in present if each.area > self._usual_area / 2
        ]:
            contrasts = [each.contrast for each in sure]
            # One that is missing may be the faintest.
            faintest = min(contrasts) if len(sure) == self._count else 0
            self._threshold = max(MIN_STRENGTH, round(CONTRAST_SHARE * max(faintest, max(contrasts) / 2)))
        if areas := sorted(each.area for each in present if each.travelled and each.moved == time):
            self._usual_area += (0.05 if self._usual_area else 1) * (areas[(len(areas) - 1) // 2] - self._usual_area)
