"""Works out which seconds of a file are damaged or missing."""

from kinetrace.problems import Damage, ReportDamage
from kinetrace.video.timestamps import REORDER_DEPTH

# Many containers skip damage without a word, and only a gap in the times shows it.
GAP_SECONDS, GAP_STEPS = 0.3, 8
# A model of 25 frames a second keeps its timeline down to 7.5, and below that mistakes one action for another.
MOST_TICKS_A_FRAME = 3.4


class Pace:
    """Follows the times of the frames of one reading, to tell whether most are too far apart for a `frame_rate`."""

    def __init__(self, frame_rate: float) -> None:
        self._longest = MOST_TICKS_A_FRAME / frame_rate
        self._first: float | None = None
        self._last, self._steps, self._long_steps, self._long_seconds = 0.0, 0, 0, 0.0

    def shown(self, time: float) -> None:
        if self._first is None:
            self._first = time
        else:
            self._steps += 1
            if time - self._last > self._longest:
                self._long_steps, self._long_seconds = self._long_steps + 1, self._long_seconds + time - self._last
        self._last = time

    def ended(self, report: ReportDamage) -> None:
        if self._first is not None and 2 * self._long_steps > self._steps:
            report(Damage("slow", self._first, self._last, self._long_steps / self._long_seconds))


class DamageTracker:
    """Follows one reading of a file. Damage is found a few frames before its place in time is known."""

    def __init__(self, report: ReportDamage) -> None:
        self._report = report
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
                self._report(Damage("gap", self._last, time))
            self._step = time - self._last
        self._last, self._doubtful = time, self._doubtful - 1
        if self._since is not None and self._doubtful <= 0:
            self._report(Damage("corrupt", self._since, time))
            self._since = None

    def ended(self, promised: float) -> None:
        if self._last is None:
            return
        if self._since is not None:
            self._report(Damage("corrupt", self._since, self._last))
        if self._last + self._step < promised - GAP_SECONDS:
            self._report(Damage("truncated", self._last + self._step, promised))
