"""Follows the moving subjects of one region under a fixed camera, a picture at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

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
# In body lengths: how far from where it is expected a subject is looked for, and how far a part of it can lie off.
REACH, PART_GAP = 1.0, 0.2
TRAVEL = 0.75
# Shares of a subject's usual area: the least that can be all of it, that is taken for a newcomer, and for a part.
MIN_BODY_SHARE, MIN_NEWCOMER_SHARE, MIN_PART_SHARE = 0.15, 0.25, 0.04
NEWCOMER_SECONDS, LOST_SECONDS, GHOST_SECONDS, IDLE_SECONDS = 0.12, 0.5, 0.4, 1.0
MEMORY_SECONDS, LEARNING_SECONDS = 2.0, 0.3


@dataclass(eq=False)
class _Followed:
    """A subject in view. Until it has `travelled` a body length, it may be a part of one, or no subject at all."""

    body: Body
    seen: float
    moved: float
    origin: Doubles
    length: float
    area: float
    contrast: float
    velocity: Doubles = field(default_factory=lambda: np.zeros(2))
    longest: float = 0.0
    travelled: bool = False

    @classmethod
    def found(cls, body: Body, time: float) -> "_Followed":
        return cls(body, time, time, body.centre, body.length, body.area, body.contrast)

    def shift(self, time: float) -> Doubles:
        """How far it should have come since it was seen."""
        return self.velocity * min(time - self.seen, 0.2)

    def update(self, body: Body, time: float, alone: bool) -> None:
        seconds = time - self.seen
        self.velocity += (0.6 if alone else 0.15) * ((body.centre - self.body.centre) / seconds - self.velocity)
        self.body, self.seen = body, time
        if alone:
            slow, quick = min(1.0, seconds / MEMORY_SECONDS), min(1.0, 8 * seconds / MEMORY_SECONDS)
            self.length += (quick if body.length > self.length else slow) * (body.length - self.length)
            self.area += (quick if body.area > self.area else slow) * (body.area - self.area)
            self.contrast += quick * (body.contrast - self.contrast)
            self.longest = max((1 - slow / 10) * self.longest, self.length)
            self.travelled |= bool(np.hypot(*(body.centre - self.origin)) > TRAVEL * self.longest)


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
        self._followed: list[_Followed | None] = [None] * self._count
        self._changes, self._newcomers = Changes(), list[tuple[Doubles, float]]()
        self._time, self._next_ghost_check, self._scene_seen, self._learned = -np.inf, -np.inf, 0.0, 0.0
        self.n_unsteady = 0

    @property
    def n_guesses(self) -> int:
        """The times that subjects parted or came back, and their looks could not tell who is who."""
        return self._identities.n_guesses

    @property
    def _present(self) -> list[tuple[int, _Followed]]:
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
        for numbers, parts in self._claims(time, blobs, free):
            own = [each for number, each in self._present if number in numbers]
            points, moves = blobs.points(parts), any(map(blobs.moves, parts))
            expected = np.array([each.body.centre + each.shift(time) for each in own])
            for each, share in zip(own, divided(points, expected) if len(own) > 1 else [points], strict=True):
                each.update(body(share), time, alone=len(own) == 1)
                each.moved = time if moves else each.moved
            touching |= set(numbers) if len(numbers) > 1 else set()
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

    def _claims(self, time: float, blobs: Blobs, free: list[int]) -> list[tuple[list[int], list[int]]]:
        """The numbers of the subjects that share a blob, with it and its outlying parts. Those leave `free`."""
        present = self._present
        if not (present and free):
            return []
        gaps, costs = np.empty((len(present), len(free))), np.empty((len(present), len(free)))
        for row, (_, each) in enumerate(present):
            shift, shares = each.shift(time), blobs.areas[free] / each.area
            gaps[row] = blobs.gaps(each.body.box + np.concatenate([shift, shift]))[free] / each.length
            distances = np.hypot(*(blobs.centres[free] - each.body.centre - shift).T) / each.length
            possible = (gaps[row] < REACH) & (shares > MIN_BODY_SHARE * each.travelled)
            costs[row] = np.where(possible, distances + 0.5 * np.abs(np.log(shares)), np.inf)
        # Rather than take what lies far off, a subject stays in the blob of another that covers its place.
        inside = np.where(gaps < PART_GAP, costs, np.inf)
        sharing = np.where(np.eye(len(present), dtype=bool), np.minimum(inside.min(axis=1) + 0.5, 9)[:, None], 1e9)
        owners: dict[int, list[int]] = {}
        for row, column in zip(*linear_sum_assignment(np.hstack([np.minimum(costs, 1e9), sharing])), strict=True):
            if column < len(free) or np.isfinite(inside[row].min()):
                owners.setdefault(free[column if column < len(free) else inside[row].argmin()], []).append(row)
        free[:] = [blob for blob in free if blob not in owners]
        claims = []
        for blob, rows in owners.items():
            each, others = present[rows[0]][1], any(slot is None for slot in self._followed)
            # While a subject is missing, whatever is large enough to be it is left for it.
            largest = 0.3 * each.area if others and each.travelled else np.inf
            gap = PART_GAP * each.length if each.travelled else min(3 * PART_GAP * each.length, blobs.side(blob))
            parts = self._parts(blobs, blob, free, gap, largest)
            claims.append(([present[row][0] for row in rows], parts))
        return claims

    @staticmethod
    def _parts(blobs: Blobs, main: int, free: list[int], gap: float, largest: float) -> list[int]:
        """A blob with the smaller ones near it, which leave `free`."""
        gaps = blobs.gaps(blobs.boxes[main])
        sized = (MIN_PART_SHARE * blobs.areas[main] <= blobs.areas) & (blobs.areas < largest)
        near = [blob for blob in free if gaps[blob] <= gap and sized[blob] and blob != main]
        free[:] = [blob for blob in free if blob not in near and blob != main]
        return [main, *near]

    def _candidates(self, time: float, blobs: Blobs, free: list[int]) -> list[tuple[list[int], float]]:
        """The largest things that nobody claims and that have been moving: their blobs, and for how long."""
        earlier, self._newcomers, found = self._newcomers, [], []
        opening = not np.isfinite(self._time)
        while free and len(self._newcomers) < self._count + 2:
            side = blobs.side(free[0])
            largest = 0.25 * blobs.areas[free[0]] if self._count > 1 else np.inf
            parts = self._parts(blobs, free[0], free, PART_GAP * side, largest)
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
            self._followed[number] = _Followed.found(body, time)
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
            self._followed[number] = _Followed.found(body, time)

    def _gives_way(self, number: int, held: _Followed, rival: Body, age: float, time: float) -> bool:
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
