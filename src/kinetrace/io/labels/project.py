"""The labels in a project of the studio."""

import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path

from kinetrace.data.watching import seen_with
from kinetrace.io.labels.reading import Reading
from kinetrace.io.labels.rows import IGNORED, WATCHED, Row
from kinetrace.io.project_file import Contents, Video, read_project
from kinetrace.io.project_items import Ignored, Label, Mark, Watched
from kinetrace.runtime.spans import Span, union

WHOLE_VIDEO_SLACK = 0.002


def seen_spans(marks: Sequence[Mark], duration: float) -> list[Span]:
    """The time that is stated as watched, with that of the labels. Ignored time is not yet taken off."""
    stated = [(mark.start, min(mark.end, duration)) for mark in marks if isinstance(mark, Watched)]
    labelled = [seen_with(mark.start, mark.end, duration) for mark in marks if isinstance(mark, Label)]
    return union(span for span in [*stated, *labelled] if span[0] < span[1])


def filling_label(marks: Sequence[Mark], duration: float) -> Label | None:
    """If a video has nothing but one label from its start to its end, and so is a clip."""
    match [mark for mark in marks if not isinstance(mark, Watched)]:
        case [Label() as label] if label.start == 0 and label.end > duration - WHOLE_VIDEO_SLACK:
            return label
    return None


def video_rows(contents: Contents, video: Video, name: str, file: str) -> Iterator[Row]:
    """Watched time is always stated, so that no reader guesses it from the pauses between the labels."""
    marks, duration = contents.marks[video.id], video.duration or float("inf")

    def row(label: str, subject: str | None, start: float | None, end: float | None) -> Row:
        place = video.name if start is None else f"{video.name} at {start:g} s"
        tags, group = () if subject is None else (subject,), contents.groups.get(video.id)
        return Row(file, place, (name,), label, start, end, tags, group, subject=subject)

    if (clip := filling_label(marks, duration)) and clip.action and clip.subject is None:
        yield row(contents.actions[clip.action].name, None, None, None)
        return
    named = dict.fromkeys(mark.subject for mark in marks)
    for subject in named:
        own = [mark for mark in marks if mark.subject == subject]
        seen = seen_spans(own, duration)
        for mark in own if seen else ():
            if isinstance(mark, Ignored):
                yield row(IGNORED, subject, mark.start, mark.end)
            elif mark.action is not None:
                yield row(contents.actions[mark.action].name, subject, mark.start, mark.end)
        # Time that names no subject would count as watched for each of them.
        if subject is not None or len(named) == 1 or len(contents.subjects_of(video.id)) < 2:
            yield from (row(WATCHED, subject, round(start, 6), round(end, 6)) for start, end in seen)


def portable_names(contents: Contents) -> dict[str, str]:
    """By id, each video's path below the folder; from the folder's own name on, if a deeper one's ends the same."""
    paths = {video.id: video.path.casefold().split("/") for video in contents.videos.values() if not video.missing}
    endings = {tuple(parts[at:]) for parts in paths.values() for at in range(1, len(parts))}
    return {
        id_: posixpath.normpath(f"{contents.folder.name}/{video.path}")
        if video.path == "." or tuple(paths.get(id_, ())) in endings
        else video.path
        for id_, video in contents.videos.items()
    }


def replaced_videos(contents: Contents) -> set[str]:
    """The ids of those that have gone and whose names would now match other videos, to which no label must fall."""
    videos = contents.videos.values()
    taken = {Path(video.path).stem.casefold() for video in videos if not video.missing}
    return {video.id for video in videos if video.missing and Path(video.path).stem.casefold() in taken}


def project_rows(path: Path, reading: Reading) -> Iterator[Row]:
    contents = read_project(path)
    names, replaced = portable_names(contents), replaced_videos(contents)
    for video in sorted((contents.videos[id_] for id_ in contents.marks), key=lambda video: video.path):
        if video.id in replaced:
            problem = f"another video has taken the name of {video.name}, whose labels are left out."
            reading.note(path, f"{problem} Put it back, or move its labels in the studio.", serious=True)
        else:
            yield from video_rows(contents, video, names[video.id], str(path))
