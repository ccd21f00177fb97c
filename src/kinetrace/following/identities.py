"""Keeps who is who, by their looks, when subjects part after touching or come back into view."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kinetrace.following.blobs import Body
from kinetrace.runtime.arrays import Doubles

# A subject is looked at for this long on its own before it is named again.
SETTLING_SECONDS = 0.5
# One name is clearly better than another if its distance is smaller by this factor, by this much, and by more than
# a look varies with the pose.
CLEAR_SHARE, CLEAR_LEAD = 0.75, 0.06
MAX_HIDDEN_SECONDS = 0.8
AREA_WEIGHT, MEMORY_LOOKS = 0.25, 150


@dataclass(frozen=True)
class Look:
    """The colours and the area of a body, as the mean of `count` sightings, which differ from it by `spread`."""

    values: Doubles
    count: int = 1
    spread: float = 0.0

    @classmethod
    def of(cls, body: Body) -> Self:
        return cls(np.append(body.look, AREA_WEIGHT * np.log(body.area)))

    def joined(self, newer: "Look") -> "Look":
        count = min(self.count + 1, MEMORY_LOOKS)
        change = newer.values - self.values
        return Look(
            self.values + change / count, count, self.spread + (float(np.linalg.norm(change)) - self.spread) / count
        )


class Identities:
    """Subjects are numbered. A number is in doubt from a touch, or a return among others, until it is settled."""

    def __init__(self, count: int) -> None:
        self._known: list[Look | None] = [None] * count
        # For each number in doubt: the numbers that it could be, and since when and how it has been seen alone.
        self._rivals: dict[int, set[int]] = {}
        self._alone: dict[int, tuple[float, Look]] = {}
        self._absent = set(range(count))
        self.n_guesses = 0
        # The seconds for which each number in doubt has lain under or over another. After long, its path says nothing.
        self._hidden: dict[int, float] = {}
        self._unsolved: set[int] = set()

    def note_hidden(self, number: int, seconds: float) -> None:
        self._hidden[number] = self._hidden.get(number, 0.0) + seconds

    def take_unsolved(self) -> set[int]:
        """The numbers, since the last call, of which neither looks nor paths could tell who they are."""
        unsolved, self._unsolved = self._unsolved, set()
        return unsolved

    def in_doubt(self, number: int) -> bool:
        return number in self._rivals

    def distance(self, number: int, look: Look) -> float | None:
        """From how the subject is known to look, if it is."""
        known = self._known[number]
        return None if known is None else float(np.linalg.norm(known.values - look.values))

    def push(
        self, time: float, looks: Sequence[Look | None], touching: set[int], trusted: Sequence[bool]
    ) -> list[tuple[int, int, float]]:
        """Returns the pairs of numbers to exchange, each with the time since which they were mistaken.

        `looks` is None for who is out of view. Only a `trusted` look is remembered.
        """
        gone = {number for number in self._absent if self._known[number] is not None}
        for number, look in enumerate(looks):
            if look is not None and number in self._absent and len(gone) > 1:
                self._rivals[number], self._hidden[number] = set(gone), np.inf
            if number in touching:
                self._rivals[number] = self._rivals.get(number, set()) | touching
            if look is None or number in touching:
                self._alone.pop(number, None)
            elif number in self._rivals:
                since, so_far = self._alone.get(number, (time, None))
                self._alone[number] = since, look if so_far is None else so_far.joined(look)
            elif trusted[number] or (len(looks) > 1 and self._known[number] is None):
                self._known[number] = look if (known := self._known[number]) is None else known.joined(look)
        self._absent = {number for number, look in enumerate(looks) if look is None}
        swaps = []
        while ready := [number for number, (since, _) in self._alone.items() if time - since >= SETTLING_SECONDS]:
            swaps += self._settle(ready[0])
        return swaps

    def _settle(self, number: int) -> list[tuple[int, int, float]]:
        """It keeps its number, which its path gave it, unless it clearly looks more like a rival."""
        (since, look), rivals = self._alone.pop(number), self._rivals.pop(number)
        pathless = self._hidden.pop(number, 0.0) > MAX_HIDDEN_SECONDS
        open_numbers = [other for other in sorted(rivals) if other in self._rivals or other in self._absent]
        distances = {other: found for other in open_numbers if (found := self.distance(other, look)) is not None}
        own, rivals = self.distance(number, look), rivals - {number}
        if own is None or not distances.keys() - {number}:
            return []
        distance, best = min((distance, other) for other, distance in distances.items() if other != number)
        usual = max(known.spread for other in (number, best) if (known := self._known[other]))
        if min(own, distance) > CLEAR_SHARE * max(own, distance) or abs(own - distance) < max(CLEAR_LEAD, usual):
            self.n_guesses += 1
            if pathless:
                self._unsolved |= {number, best}
            return []
        if own <= distance:
            return []
        # The rival's body, with whatever doubt there is about it, now has this number.
        if (theirs := self._rivals.pop(best, None)) is not None:
            self._rivals[number] = theirs | {number}
        if (seen := self._alone.pop(best, None)) is not None:
            self._alone[number], since = seen, min(since, seen[0])
        if best in self._absent:
            self._absent ^= {number, best}
        return [(number, best, since)]
