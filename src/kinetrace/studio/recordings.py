"""What a project's marks say of one video and subject, in the types that the rest of kinetrace works with."""

from collections.abc import Sequence

from kinetrace.data.corrections import merged
from kinetrace.data.dataset import Recording
from kinetrace.data.events import Event
from kinetrace.io.labels.project import filling_label, seen_spans
from kinetrace.io.project_file import Contents
from kinetrace.io.project_items import Ignored, Label, Mark
from kinetrace.runtime.spans import Span, union, without
from kinetrace.video.sources import Stored
from kinetrace.video.subjects import Region, Subject


def labels_in(contents: Contents, marks: Sequence[Mark]) -> list[Event]:
    """Under the names of their actions."""
    return merged(
        Event(contents.actions[mark.action].name, mark.start, mark.end)
        for mark in marks
        if isinstance(mark, Label) and mark.action
    )


def undecided_in(marks: Sequence[Mark], action: str | None = None) -> list[Span]:
    """The time in which the action with this id, or with None any action, is undecided."""
    ignored = (mark for mark in marks if isinstance(mark, Ignored))
    return union((mark.start, mark.end) for mark in ignored if action is None or mark.action in (None, action))


def recording_of(contents: Contents, video: str, subject: str | None, source: Stored) -> Recording:
    marks, group = contents.marks_of(video, subject), contents.groups.get(video)
    duration = contents.videos[video].duration or 0.0
    if (clip := filling_label(marks, duration)) and clip.action:
        return Recording.clip(source, contents.actions[clip.action].name, group)
    watched = without(seen_spans(marks, duration), undecided_in(marks))
    return Recording(source, duration, labels_in(contents, marks), watched, group)


def stand_in(name: str | None, members: Sequence[Subject] = ()) -> Subject:
    """A subject of which only the name matters, since no picture of it will be read."""
    return Subject(name, (1, 1), Region((name or "").partition("/")[0], 0, 0, 1, 1), members=tuple(members))
