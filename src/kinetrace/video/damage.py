"""Tells the user which seconds of a file are damaged or missing."""

import logging

from kinetrace.video.timestamps import REORDER_DEPTH

log = logging.getLogger("kinetrace")

# Many containers skip damage without a word, and only a gap in the times shows it.
GAP_SECONDS, GAP_STEPS = 0.3, 8
MOST_REPORTS = 10


class Damage:
    """Follows one reading of a file. Damage is found a few frames before its place in time is known."""

    def __init__(self, name: str, silent: bool = False) -> None:
        self._name, self._silent, self._reports = name, silent, 0
        self._last: float | None = None
        self._since: float | None = None
        self._step, self._doubtful = float("inf"), 0

    def found(self) -> None:
        if self._since is None:
            self._since = self._last or 0.0
        self._doubtful = REORDER_DEPTH + 3

    def shown(self, time: float) -> None:
        if self._last is not None:
            if self._since is None and time - self._last > max(GAP_SECONDS, GAP_STEPS * self._step):
                self._report("it has no frames", self._last, time)
            self._step = time - self._last
        self._last, self._doubtful = time, self._doubtful - 1
        if self._since is not None and self._doubtful <= 0:
            self._report("skipped damaged frames", self._since, time)
            self._since = None

    def ended(self, promised: float) -> None:
        if self._last is None or self._silent:
            return
        if self._since is not None:
            self._report("skipped damaged frames", self._since, self._last)
        if self._last + self._step < promised - GAP_SECONDS:
            log.warning("%s: the picture ends at %.1f s of %.1f s.", self._name, self._last + self._step, promised)

    def _report(self, what: str, start: float, end: float) -> None:
        self._reports += 1
        if self._reports <= MOST_REPORTS and not self._silent:
            further = " Any more are not listed." if self._reports == MOST_REPORTS else ""
            log.warning("%s: %s from %.1f s to %.1f s.%s", self._name, what, start, end, further)
