"""Actions in time. A label that a person made and a prediction are the same kind of thing."""

from dataclasses import dataclass, field
from typing import Literal

from kinetrace.runtime.spans import Span


@dataclass(frozen=True)
class Event:
    """An action from `start` to `end` seconds of `video`. For an instant the two are equal.

    `confidence` is 1 for a label. `subject` is who acts, or None for the whole picture. If the event is
    `doubtful`, its subject touches another during it, and may have been taken for that one.
    """

    video: str = field(default="", kw_only=True)
    label: str
    start: float
    end: float
    confidence: float = 1.0
    subject: str | None = None
    doubtful: bool = field(default=False, kw_only=True)

    @property
    def duration(self) -> float:
        return self.end - self.start


@dataclass(frozen=True)
class Timeline:
    """The events of one `subject` in one video, in order of their starts.

    Only the `observed` spans were seen; None is all of it. In the `doubtful` ones it may be taken for another subject.
    """

    video: str
    duration: float
    events: list[Event]
    subject: str | None = None
    observed: list[Span] | None = None
    doubtful: list[Span] = field(default_factory=list)


@dataclass(frozen=True)
class LiveEvent:
    """An action began or ended at `time`, which is a little before this is known. See `Event` for the rest."""

    event: Literal["start", "end"]
    time: float
    label: str
    confidence: float
    subject: str | None = None
    doubtful: bool = False
