"""What is wrong with an input, as values. They travel with results, and are logged only where a run collects those."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

ProblemKind = Literal[
    "unreadable", "damaged", "short", "still", "duplicate", "conflict", "labels", "names", "few", "subjects"
]
MAX_LISTED_DAMAGE = 10


@dataclass(frozen=True)
class Problem:
    """Something wrong with a data set. A `serious` problem loses an input or teaches something wrong.

    `message` names the place and the remedy.
    """

    kind: ProblemKind
    serious: bool
    videos: list[str]
    message: str


ReportProblem = Callable[[Problem], None]


def log_problem(problem: Problem) -> None:
    logging.getLogger("kinetrace").log(logging.ERROR if problem.serious else logging.WARNING, "%s", problem.message)


def label_problem(message: str, serious: bool = False) -> Problem:
    return Problem("labels", serious, [], message)


@dataclass(frozen=True)
class Damage:
    """Seconds of a video that could not be read. It names no file, so it stays true of a copy or after a move.

    A "slow" stretch was read, but its `frame_rate` is too far below the one at which it is analysed.
    """

    kind: Literal["gap", "corrupt", "truncated", "image", "slow"]
    start: float
    end: float
    frame_rate: float = 0.0

    def __str__(self) -> str:
        return {
            "gap": f"it has no frames from {self.start:.1f} s to {self.end:.1f} s.",
            "corrupt": f"skipped damaged frames from {self.start:.1f} s to {self.end:.1f} s.",
            "truncated": f"the picture ends at {self.start:.1f} s of {self.end:.1f} s.",
            "image": f"skipped a damaged or oversized frame, at {self.start:.2f} s.",
            "slow": f"from {self.start:.1f} s to {self.end:.1f} s its frame rate is only {self.frame_rate:.3g}, "
            "too low to follow fast motion.",
        }[self.kind]


ReportDamage = Callable[[Damage], None]


def ignore_damage(damage: Damage) -> None:
    """For a second reading of a video, such as a preview."""


def damage_problems(video: str, damage: Iterable[Damage]) -> list[Problem]:
    """The first few damaged places of the video with this name, each once."""
    messages = list(dict.fromkeys(f"{video}: {each}" for each in damage))
    if len(messages) > MAX_LISTED_DAMAGE:
        messages[MAX_LISTED_DAMAGE - 1 :] = [f"{messages[MAX_LISTED_DAMAGE - 1]} Any more are not listed."]
    return [Problem("damaged", False, [video], message) for message in messages]
