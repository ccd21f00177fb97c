"""Labels into a project from any label file, and labels, events and the table out of it as CSV."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from kinetrace.data.dataset import Recording
from kinetrace.errors import DataError, KinetraceError
from kinetrace.io.annotations import UNLABELLED, load_annotations
from kinetrace.io.label_files import Labels
from kinetrace.io.labels.project import portable_names, replaced_videos, video_rows
from kinetrace.io.project_file import Contents
from kinetrace.io.project_items import Region
from kinetrace.io.timelines import csv_text, records_table
from kinetrace.problems import Problem
from kinetrace.runtime.names import readable
from kinetrace.runtime.spans import without
from kinetrace.runtime.workers import Workers
from kinetrace.studio.library import Library
from kinetrace.studio.recordings import stand_in
from kinetrace.studio.results import Result, ResultRow
from kinetrace.video.sources import Stored, subject_of
from kinetrace.video.subjects import Subject

MAX_NOTES = 50
# Some formats name their video only by their own name, so a file keeps that. It must not lead out of its folder.
FileName = Annotated[str, Meta(max_length=255, pattern=r"\A(?!\.+\Z|\w:)[^\x00/\\]+\Z")]


class Upload(Struct):
    """Label files by name, and what a person stated of them: see `Labels`."""

    files: dict[FileName, bytes]
    all_watched: bool = False
    modifiers: bool = False
    format: str | None = None
    unit: str | None = None
    encoding: str | None = None
    rate: float | None = None
    only: tuple[str, ...] = ()
    columns: dict[str, str] = field(default_factory=dict)


def read_upload(upload: Upload, library: Library, contents: Contents) -> dict[str, Any]:
    """The files' labels as `rows` for the editor to add, and their `groups`. A review is `replacing`."""
    problems = list[Problem]()
    videos = {contents.folder / video.path: video for video in contents.videos.values() if not video.missing}

    def named_subjects(sources: Sequence[Stored]) -> dict[Stored, list[Subject]]:
        """Labels that name none of several subjects are the whole picture's."""
        found = {}
        for source in sources:
            names = contents.subjects_of(videos[source.path].id) if source.path in videos else []
            single = [stand_in(name) for name in names]
            found[source] = single if len(single) == 1 else [*single, stand_in(None, single)]
        return found

    with tempfile.TemporaryDirectory() as folder:

        def worded(message: object) -> str:
            return readable(str(message)).replace(str(Path(folder, "_"))[:-1], "")

        paths = [Path(folder, name) for name in upload.files]
        for path, content in zip(paths, upload.files.values(), strict=True):
            path.write_bytes(content)
        stated = {name: getattr(upload, name) for name in upload.__struct_fields__ if name != "files"}
        try:
            labels = Labels(paths, add_up=True, **stated)
            rows = labels.rows(contents.frame_rate, problems.append)
            finder = named_subjects if contents.settings.follow or contents.all(Region) else None
            dataset = load_annotations(
                contents.folder, labels, contents.frame_rate, Workers(), problems.append, rows, finder
            )
        except KinetraceError as error:
            raise DataError(" ".join(map(worded, [error, *(each.message for each in problems[:3])]))) from error
        notes = [
            worded(each.message)
            for each in sorted(problems, key=lambda each: not each.serious)
            if UNLABELLED not in each.message
        ]

    found, groups = list[dict[str, Any]](), dict[str, str]()
    for recording in dataset.recordings:
        try:
            if (video := videos.get(recording.path)) is None:
                raise DataError(f"{recording.path}: it is not among this project's videos, so its labels are left out.")
            found += _marks(recording.ending_at(duration := library.playback(video).duration), video.id, duration)
            groups |= {video.id: recording.group} if recording.group else {}
        except KinetraceError as error:
            notes.insert(0, readable(str(error)))
    return {"rows": found, "groups": groups, "replacing": all(row.review for row in rows), "notes": notes[:MAX_NOTES]}


def _marks(recording: Recording, video: str, duration: float) -> Iterator[dict[str, Any]]:
    # Where the project has no subjects yet, each that the labels name was watched.
    subject, named = subject_of(recording.video), dict.fromkeys(event.subject for event in recording.events)
    whose = [subject.name] if subject else list(named) if named and None not in named else [None]
    spans = [
        *(
            ("label", each.label, subject.name if subject else each.subject, each.start, each.end)
            for each in recording.events
        ),
        *(("watched", None, name, *span) for span in recording.watched for name in whose),
        *(("ignored", None, name, *span) for span in without(recording.spans(), recording.watched) for name in whose),
    ]
    for kind, label, name, *times in spans:
        start, end = (round(min(time, duration), 3) for time in times)
        if start < duration and (start < end or kind == "label"):
            yield {"kind": kind, "video": video, "label": label, "subject": name, "start": start, "end": end}


def labels_table(contents: Contents) -> bytes:
    """The person's labels and watched time, which teach exactly what the project does."""
    names, replaced = portable_names(contents), replaced_videos(contents)
    records: list[dict[str, object]] = []
    for video in sorted((contents.videos[id_] for id_ in contents.marks), key=lambda video: video.path):
        name = f"{names[video.id]} (replaced)" if video.id in replaced else names[video.id]
        for row in video_rows(contents, video, name, ""):
            # A table holds either clips or times, so a clip goes as one event.
            times = {"start": 0.0, "end": video.duration} if row.start is None else {}
            records.append(vars(row) | times | {"video": name, "clip": row.start is None})
    if not records:
        raise DataError("There are no labels yet.")
    timed = [] if all(record["clip"] for record in records) else ["start", "end"]
    return records_table(records, ["video", *timed, "label", *["group"] * bool(contents.groups)])


def results_table(results: Sequence[Result]) -> bytes:
    records = [vars(row) for result in results for row in result.rows]
    optional = {"group": ["group"], "unit": ["distance", "speed", "motion", "unit"]}
    unused = [name for key, names in optional.items() if not any(each[key] for each in records) for name in names]
    return records_table(
        records, [each.name for each in fields(ResultRow) if each.name not in ("subject", "doubtful", *unused)]
    )


def regions_table(contents: Contents) -> bytes:
    """For `--regions`."""
    names, columns = portable_names(contents), ["name", "x", "y", "width", "height", "turn"]
    rows = [
        [*(getattr(each, name) for name in columns), int(each.flip), names.get(each.video or "", "")]
        for each in contents.all(Region)
    ]
    return csv_text([[*columns, "flip", "video"], *rows]).encode("utf-8-sig")


def events_table(results: Sequence[Result]) -> bytes:
    records = [vars(event) for result in results for event in result.events]
    return records_table(records, ["video", "start", "end", "label", "confidence"])
