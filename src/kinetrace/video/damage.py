"""Works out which seconds of a file are damaged or missing."""

from kinetrace.problems import Damage, ReportDamage
from kinetrace.video.timestamps import REORDER_DEPTH

# Many containers skip damage without a word, and only a gap in the times shows it.
GAP_SECONDS, GAP_STEPS = 0.3, 8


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
