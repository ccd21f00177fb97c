"""Actions in time. A label that a person made and a prediction are the same kind of thing."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Event:
    """An action from `start` to `end` seconds of `video`. For an instant the two are equal.

    `confidence` is 1 for a label. `subject` is who acts, or None for the whole picture.
    """

    video: str = field(default="", kw_only=True)
    label: str
    start: float
    end: float
    confidence: float = 1.0
    subject: str | None = None

    @property
    def duration(self) -> float:
        return self.end - self.start


@dataclass(frozen=True)
class Timeline:
    """The events that were found in one video, in order of their starts."""

    video: str
    duration: float
    events: list[Event]


@dataclass(frozen=True)
class LiveEvent:
    """An action began or ended at `time`, which is a little before this is known."""

    event: Literal["start", "end"]
    time: float
    label: str
    confidence: float
