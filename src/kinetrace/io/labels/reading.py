"""What a user can state about label files, where they do not speak for themselves."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from kinetrace.errors import DataError, UsageError, check_choice
from kinetrace.problems import ReportProblem, label_problem, log_problem

FORMATS = (
    "table", "frames", "start-stop", "boris", "observer", "datavyu", "elan", "label-studio", "via", "bento",
    "audacity", "feral", "mstcn", "activitynet", "thumos", "mmaction", "kth", "subtitles",
)  # fmt: skip
ROLES = ("video", "label", "start", "end", "duration", "time", "status", "subject", "tier", "group")
UNITS = ("seconds", "ms", "minutes", "mm.ss", "frames")


class NotLabelsError(DataError):
    """The file is in no known format."""


@dataclass(frozen=True)
class Reading:
    """See `Labels`. `rate` is that of counted frames. Whatever is passed over or assumed goes to `report`."""

    rate: float | None = None
    format: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    unit: str | None = None
    encoding: str | None = None
    modifiers: bool = False
    report: ReportProblem = log_problem

    def __post_init__(self) -> None:
        if self.rate is not None and not 0 < self.rate < 1e6:
            raise UsageError(f"The labels' frame rate must be above zero, not {self.rate}.")
        for what, name, known in (("label format", self.format, FORMATS), ("unit of time", self.unit, UNITS)):
            if name is not None:
                check_choice(what, name, known)
        for role in self.columns:
            check_choice("kind of column", role, ROLES)
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise UsageError(f"There is no encoding '{self.encoding}'. Give one such as cp1251 or shift_jis.") from None

    def takes(self, name: str, looks_so: object) -> bool:
        """Whether a file is read in this format: as the user says, or else as it looks."""
        return self.format == name if self.format else bool(looks_so)

    def note(self, place: Path | str, message: str, serious: bool = False) -> None:
        self.report(label_problem(f"{place}: {message}", serious))
