"""Gives each label to the subject that it is about."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from kinetrace.data.corrections import merged
from kinetrace.data.dataset import Recording
from kinetrace.errors import DataError
from kinetrace.io.label_files import Labels
from kinetrace.io.labels.rows import IGNORED, WATCHED, Row
from kinetrace.problems import Problem, ReportProblem
from kinetrace.runtime.names import counted, natural_key, readable
from kinetrace.video.sources import Cropped, Stored
from kinetrace.video.subjects import Subject

# Gives the subjects of those of some videos that have any.
FindSubjects = Callable[[Sequence[Stored]], dict[Stored, list[Subject]]]


def _key(name: str) -> str:
    return " ".join(readable(name).casefold().split())


def group_among(video: Stored, subjects: Sequence[Subject]) -> Subject:
    """Whom a label that names nobody is about: the only subject, or the group of all."""
    groups = [each for each in subjects if each.is_group] or subjects
    if len(groups) > 1:
        raise DataError(
            f"{video.name}: a label names no subject, and could be about any of the groups "
            f"{', '.join(str(each.name) for each in groups)}. Give it one of those as its subject."
        )
    return groups[0]


def _owners(video: Stored, rows: Sequence[Row], subjects: Sequence[Subject]) -> list[Subject | None]:
    """For each row, the subject that it or its tier names, if any. Doubtful events are written with a question mark."""
    known = {_key(each.name): each for each in subjects if each.name}
    if len({each.region for each in subjects}) == 1:
        known = {name.partition("/")[2]: each for name, each in known.items() if "/" in name} | known
    known = {f"{name}?": each for name, each in known.items()} | known
    keys = [[_key(name) for name in (row.subject, *row.tags) if name] for row in rows]
    owners = [next((known[key] for key in own if key in known), None) for own in keys]
    strangers = {_key(row.subject): row for row, owner in zip(rows, owners, strict=True) if row.subject and not owner}
    if len(subjects) == len(strangers) == 1 and not any(owners):  # One subject has two names.
        return [subjects[0]] * len(rows)
    for row in strangers.values():
        raise DataError(
            f"{row.file}, {row.place}: {video.name} has no subject '{row.subject}'. It has: "
            f"{', '.join(each.name for each in subjects if each.name)}. Use the same names in the labels and in "
            "--region or --follow NAME,NAME; or pick some of the labels with --subject."
        )
    return owners


def rows_by_subject(
    by_video: dict[Stored, list[Row]], subjects: dict[Stored, list[Subject]], labels: Labels
) -> dict[Stored, list[Row]]:
    """The rows of each subject of each video. One that has none is left out, unless all the picture was watched."""
    own: defaultdict[Stored, defaultdict[Subject, list[Row]]] = defaultdict(lambda: defaultdict(list))
    common: defaultdict[Stored, list[Row]] = defaultdict(list)
    for video, present in subjects.items():
        rows = [row for row in by_video[video] if labels.is_picked(row)]
        for row, owner in zip(rows, _owners(video, rows, present), strict=True):
            if owner is None and row.label in (WATCHED, IGNORED):
                common[video].append(row)
            else:
                owner = owner or group_among(video, present)
                own[video][owner].append(replace(row, subject=owner.name))
    # To have watched a picture says nothing of groups, or of single subjects, unless such are labelled somewhere.
    scored = {
        each.is_group
        for some in own.values()
        for each, rows in some.items()
        if any(row.label != WATCHED for row in rows)
    }
    found: dict[Stored, list[Row]] = {}
    for video, present in subjects.items():
        timed = any(row.start is not None for row in by_video[video])
        everything = [Row(by_video[video][0].file, "", (), WATCHED)] * (labels.all_watched and timed)
        watching = any(row.label == WATCHED for row in common[video])
        for subject in present:
            picked = not labels.picks or _key(subject.name or "") in map(_key, labels.picks)
            if own[video][subject] or ((watching or everything) and picked and subject.is_group in scored):
                found[Cropped(video, subject)] = [*(own[video][subject] or everything), *common[video]]
    return found


def clips_of_subjects(clips: Sequence[Recording], find_subjects: FindSubjects) -> list[Recording]:
    """A clip's folder names nobody, so its label is that of its only subject or of its group."""
    found = find_subjects([clip.video for clip in clips])
    if not found:
        raise DataError(f"{clips[0].path} and the other clips have no subjects. See the messages above.")
    return [
        replace(clip, video=Cropped(clip.video, group_among(clip.video, found[clip.video])))
        for clip in clips
        if clip.video in found
    ]


def as_whole_pictures(recordings: Sequence[Recording], report: ReportProblem) -> list[Recording]:
    """Where nothing says who is where, an action is under way while anybody does it."""
    crowded = {
        each.video: sorted(names, key=natural_key)
        for each in recordings
        if len(names := {event.subject for event in each.events if event.subject}) > 1
    }
    if crowded:
        video, some = next(iter(crowded.items()))
        message = (
            f"The labels of several subjects are merged in {counted(len(crowded), 'video')}, such as {', '.join(some)} "
            f"in {video.name}: the model learns that somebody acts, not who. To tell them apart, give --region, "
            "--follow or --tracks. To learn from one, give --subject."
        )
        report(Problem("subjects", False, [each.name for each in crowded], message))
    return [
        replace(each, events=merged(replace(event, subject=None) for event in each.events))
        if len({event.subject for event in each.events}) > 1
        else each
        for each in recordings
    ]
