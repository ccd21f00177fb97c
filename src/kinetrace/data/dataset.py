"""What a model learns from and is tested on: videos with their events, held in memory."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from kinetrace.data.events import Event
from kinetrace.errors import UsageError
from kinetrace.runtime.names import natural_key
from kinetrace.runtime.spans import ALWAYS, Span, union
from kinetrace.video.sources import Stored, subject_of

BACKGROUND = "background"


@dataclass(frozen=True)
class Recording:
    """A video with its events. Only the `watched` spans are known: where they have no event, nothing happens.

    Videos of one `group`, a person or a source video, are never split between training and test.
    Each subject of a video is a recording of its own.
    """

    video: Stored
    duration: float
    events: list[Event] = field(hash=False)
    watched: list[Span] = field(hash=False)
    group: str | None = None

    @classmethod
    def clip(cls, video: Stored, label: str, group: str | None = None) -> Self:
        """A recording that one event fills. Its length is not needed, and stands as infinity."""
        return cls(video, math.inf, [Event(label, 0.0, math.inf)], [ALWAYS], group)

    @property
    def is_clip(self) -> bool:
        return self.duration == math.inf

    @property
    def of_group(self) -> bool:
        """Whether its labels are about several subjects together."""
        return (subject := subject_of(self.video)) is not None and subject.is_group

    @property
    def path(self) -> Path:
        return self.video.path

    @property
    def label(self) -> str:
        """A clip's class; of a longer recording, the action with the longest event."""
        return max(self.events, key=lambda event: event.duration).label if self.events else ""

    def spans(self, label: str | None = None) -> list[Span]:
        """When an action, or any action, is under way."""
        return union((event.start, event.end) for event in self.events if label in (None, event.label))

    def ending_at(self, duration: float) -> Self:
        """A clip as an ordinary recording of this length."""
        if not self.is_clip:
            return self
        events = [replace(event, end=duration) for event in self.events]
        return replace(self, duration=duration, events=events, watched=[Span(0.0, duration)])

    def without(self, labels: Sequence[str]) -> Self:
        """The same, with the time of some classes left as watched time in which nothing happens."""
        return replace(self, events=[event for event in self.events if event.label not in labels])


@dataclass(frozen=True)
class Dataset:
    """Clips and longer recordings. The classes in `background` are answers for clips, but no actions to detect.

    `group_unit` says what a group is, such as a person, and `group_origin` how that is known.
    """

    recordings: list[Recording]
    background: Sequence[str] = ()
    group_unit: str | None = None
    group_origin: str | None = None

    @property
    def clips(self) -> list[Recording]:
        return [recording for recording in self.recordings if recording.is_clip]

    @property
    def only_clips(self) -> bool:
        return all(recording.is_clip for recording in self.recordings)

    @property
    def classes(self) -> list[str]:
        return classes_of(self.recordings)

    def with_recordings(self, recordings: Iterable[Recording]) -> Self:
        return replace(self, recordings=list(recordings))

    def with_background(self, names: str | Sequence[str] = ()) -> Self:
        """The same with the classes `names` as background, and any that is called so, in any letter case."""
        classes, background = self.classes, list(self.background)
        for name in [names] if isinstance(names, str) else names:
            alike = [name] if name in classes else [each for each in classes if each.casefold() == name.casefold()]
            if not alike:
                raise UsageError(f"There is no class '{name}' to use as background. There are: {', '.join(classes)}.")
            background += alike
        return replace(
            self, background=[name for name in classes if name in background or name.casefold() == BACKGROUND]
        )


def classes_of(recordings: Iterable[Recording]) -> list[str]:
    """The labels that occur, in natural order."""
    return sorted({event.label for recording in recordings for event in recording.events}, key=natural_key)
