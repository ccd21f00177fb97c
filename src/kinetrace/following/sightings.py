"""Where each subject was seen, as it is recorded, and mended when more becomes known."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from kinetrace.runtime.arrays import Bytes, Doubles, Integers
from kinetrace.video.subjects import TOUCHING, UNSOLVED

if TYPE_CHECKING:  # It needs OpenCV, which most predictions do without.
    from kinetrace.following.blobs import Body

# The columns of a sighting. All are NaN while the subject is out of view.
X, Y, LENGTH, DOUBT, MOTION = range(5)
RECENT_ROWS = 8
FIRST_SIGHT_SECONDS = 0.5  # A subject that is found this soon was there from the start.
# Motion is the change since at least so long ago, within so many body lengths of the centre.
MOTION_SECONDS, MOTION_LENGTHS = 0.19, 0.65


def changed_around(changed: Bytes | None, centre: Doubles, length: float) -> float:
    """The number of changed pixels around a body."""
    if changed is None:
        return np.nan
    (left, top), (right, bottom) = np.rint(centre + MOTION_LENGTHS * length * np.array([[-1], [1]])).clip(0).astype(int)
    return float(np.count_nonzero(changed[top:bottom, left:right]))


def _make_whole(rows: Doubles) -> None:
    """Of a subject that never leaves its place, only the parts that move may show. They then share one box."""
    short, long = np.nanquantile(rows[:, LENGTH], [0.1, 0.9])
    if short < 0.6 * long and np.ptp(np.nanquantile(rows[:, :2], [0.02, 0.98], axis=0), axis=0).max() < 0.75 * long:
        low = np.nanquantile(rows[:, :2] - rows[:, [LENGTH]] / 2, 0.1, axis=0)
        high = np.nanquantile(rows[:, :2] + rows[:, [LENGTH]] / 2, 0.9, axis=0)
        rows[~np.isnan(rows[:, X]), :DOUBT] = *(low + high) / 2, (high - low).max()


class Sightings:
    """`times` (n,) and `rows` (n, subjects, 5)."""

    def __init__(self, count: int) -> None:
        self._times, self._rows, self._size = np.empty(256), np.empty((256, count, 5)), 0
        # Who has never left the place where it was first seen, and who is known to have stood there from the start.
        self._travelled, self._stood = np.zeros(count, bool), np.zeros(count, bool)
        self._first: dict[int, Body] = {}

    @property
    def times(self) -> Doubles:
        return self._times[: self._size]

    @property
    def rows(self) -> Doubles:
        return self._rows[: self._size]

    def append(self, time: float, rows: Doubles) -> None:
        if self._size == len(self._times):
            self._times, self._rows = (np.concatenate([each, each]) for each in (self._times, self._rows))
        self._times[self._size], self._rows[self._size] = time, rows
        self._size += 1

    def forget_before(self, time: float) -> None:
        first = int(np.searchsorted(self.times, time))
        self._size -= first
        self.times[:], self.rows[:] = (each[first : first + self._size].copy() for each in (self._times, self._rows))

    def swap(self, first: int, second: int, since: float) -> None:
        rows = self.rows[np.searchsorted(self.times, since) :]
        rows[:, [first, second]] = rows[:, [second, first]]

    def note_arrival(self, number: int, body: "Body", others: Sequence["Body | None"]) -> None:
        """A subject that is first seen as it parts from another has been with that one, and neither can be told."""
        if number in self._first:
            return
        self._first[number] = body
        for other, theirs in enumerate(others):
            if theirs and other != number and np.hypot(*(theirs.centre - body.centre)) < 1.2 * theirs.length:
                before = self.rows[:, other]
                if len(before) and np.nanmedian(np.r_[before[:, LENGTH], 0]) > 1.25 * max(theirs.length, body.length):
                    before[:, DOUBT] = np.maximum(before[:, DOUBT], TOUCHING)
                    self.rows[:, number] = before
                    return

    def note_leaving(self, number: int, last_seen: float) -> None:
        """It was held at its last place for a moment, in case it was only overlooked."""
        self.rows[np.searchsorted(self.times, last_seen, "right") :, number] = np.nan

    def note_unsolved(self, number: int) -> None:
        """Nothing tells who this is. The mark is on its last doubtful row, where a mend of that meeting removes it."""
        if len(doubtful := np.flatnonzero(self.rows[-RECENT_ROWS:, number, DOUBT] > 0)):
            self.rows[-RECENT_ROWS:][doubtful[-1], number, DOUBT] = UNSOLVED

    def note_travel(self, number: int) -> None:
        self._travelled[number] = True

    def note_mistake(self, number: int) -> None:
        """What had this number was no subject. If it never travelled, none of it was."""
        if not self._travelled[number]:
            self.rows[:, number] = np.nan
            self._first.pop(number, None)

    def note_ghost(self, box: Integers) -> None:
        """Something had stood in this box from the start."""
        for number, body in self._first.items():
            slack = (box[2:] - box[:2]).max() / 2
            self._stood[number] |= bool(((box[:2] - slack <= body.centre) & (body.centre <= box[2:] + slack)).all())

    def completed(self) -> Doubles:
        """The `rows`, with the time before a subject first moved, if it was there. They are numbered as they came."""
        rows = self.rows.copy()
        for number, own in enumerate(rows.swapaxes(0, 1)):
            seen = np.flatnonzero(~np.isnan(own[:, X]))
            if len(seen) and not self._travelled[number] and seen[-1] == len(own) - 1:
                self._stood[number] = True
                _make_whole(own[seen[0] :])
            if len(seen) and (self._stood[number] or self.times[seen[0]] - self.times[0] < FIRST_SIGHT_SECONDS):
                own[: seen[0]] = *own[seen[0], :DOUBT], 0, 0
        seen = ~np.isnan(rows[:, :, X])
        first = np.where(seen.any(axis=0), seen.argmax(axis=0), len(rows) - 1)
        arrival = np.where(seen.any(axis=0), np.maximum(self.times[first], self.times[0] + 1), np.inf)
        return rows[:, np.lexsort((rows[first, np.arange(len(first)), X], arrival))]
