"""Joins the rows of label files to videos, and reports every row that does not fit."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from kinetrace.data.dataset import Dataset
from kinetrace.data.folders import class_folders, videos_in
from kinetrace.errors import DataError, VideoError, attempted
from kinetrace.io.clocks import on_picture_clock
from kinetrace.io.label_files import Labels
from kinetrace.io.label_subjects import FindSubjects, rows_by_subject
from kinetrace.io.labels.rows import Row
from kinetrace.io.matching import SLIGHT_OVERRUN_SECONDS, Joiner
from kinetrace.io.recordings import PlacedRow, as_clip, recordings_from
from kinetrace.problems import Problem, ReportProblem, label_problem, log_problem
from kinetrace.runtime.names import counted, readable
from kinetrace.runtime.spans import Span
from kinetrace.runtime.workers import Workers
from kinetrace.video.sources import Stored, stored_at, whole_of

# Subtitles and ELAN cannot hold an event of no length, so an instant lasts a millisecond there.
INSTANT_SECONDS = 0.0015
UNLABELLED = "No labels, and so no use, for"


def load_annotations(
    data: Path,
    labels: Labels,
    frame_rate: float | None,
    workers: Workers,
    report: ReportProblem = log_problem,
    rows: list[Row] | None = None,
    find_subjects: FindSubjects | None = None,
) -> Dataset:
    """The videos in `data` with their labels. One that has a single label and no times is a clip.

    `rows` are those of the labels, if they have been read already. With `find_subjects`, each subject that has labels
    is a recording of its own.
    """
    if not data.exists():
        raise DataError(f"{data}: no such folder. Check the path.")
    paths = list(videos_in(data)) if data.is_dir() else [data]
    if not paths:
        raise DataError(f"{data}: it holds no videos. Check the path.")
    rows, elsewhere = _with_reviewed_videos(rows or labels.rows(frame_rate, report), paths)
    joiner = Joiner(data, {path: stored_at(path, frame_rate) for path in [*paths, *elsewhere]}, report)
    by_video = joiner.join(rows, workers)
    if not any(labels.is_picked(row) for own in by_video.values() for row in own):
        raise DataError(f"{data}: none of the labels belongs to a readable video here. See the messages above.")
    for path, label in _folder_labels(data, by_video, labels).items() if data.is_dir() else ():
        by_video.setdefault(joiner.videos[path], []).insert(0, Row(str(data), "a folder", (), label))
    if unlabelled := [path for path in paths if joiner.videos[path] not in by_video]:
        amount = counted(len(unlabelled), "video")
        report(label_problem(f"{UNLABELLED} {amount}, such as {unlabelled[0]}."))

    order = {video: at for at, video in enumerate(joiner.videos.values())}
    if find_subjects is not None:
        videos = sorted(
            (video for video, own in by_video.items() if any(map(labels.is_picked, own))), key=order.__getitem__
        )
        by_video = rows_by_subject(by_video, find_subjects(videos), labels)
    found = {video: clip for video, own in by_video.items() if (clip := as_clip(video, own, labels))}
    timed = [video for video, own in by_video.items() if video not in found and any(map(labels.is_picked, own))]
    joiner.measure(list(map(whole_of, timed)), workers)
    durations = {video: joiner.durations[whole] for video in timed if (whole := whole_of(video)) in joiner.durations}
    placed, timed = {}, list(durations)
    clocked = partial(attempted, lambda video: on_picture_clock(by_video[video], video, durations[video], report))
    for video, converted in zip(timed, workers.map(clocked, timed), strict=True):
        if isinstance(converted, VideoError):
            report(Problem("unreadable", True, [video.name], str(converted)))
        else:
            placed[video] = list(placed_within(converted, video, durations[video], report))
    found |= {recording.video: recording for recording in recordings_from(placed, durations, labels)}
    if not found:
        raise DataError(f"{data}: none of the labels lies within a readable video. See the messages above.")
    return Dataset(
        sorted((found[video] for video in by_video if video in found), key=lambda each: order[whole_of(each.video)])
    )


def _with_reviewed_videos(rows: list[Row], paths: list[Path]) -> tuple[list[Row], list[Path]]:
    """A review names its videos by their paths, and they need not be among `paths`.

    Returns the rows with such names made exact, and the videos that lie elsewhere.
    """
    exact: dict[tuple[str, str], Path] = {}
    for file, name in dict.fromkeys((row.file, row.videos[0]) for row in rows if row.review and not row.guessed):
        # Path.exists raises for a name that is too long.
        if places := [place for place in (Path(name), Path(file).parent / name) if name and os.path.exists(place)]:  # noqa: PTH110
            exact[file, name] = places[0]
    if not exact:
        return rows, []
    known, elsewhere = {path.resolve(): path for path in paths}, []
    for key, place in exact.items():
        if place.resolve() not in known:
            elsewhere.append(known.setdefault(place.resolve(), place))
        exact[key] = known[place.resolve()]
    renamed = [
        replace(row, videos=(str(exact[key].absolute()),))
        if row.review and (key := (row.file, row.videos[0])) in exact
        else row
        for row in rows
    ]
    return renamed, elsewhere


def _folder_labels(data: Path, by_video: dict[Stored, list[Row]], labels: Labels) -> dict[Path, str]:
    """The videos that are labelled by their folder's name, as if there were no label files.

    A folder is no class if a label file, other than a review, speaks of a video in it. The other folders are classes
    if one of them is named like a label, or if only corrections were given and those are of videos elsewhere.
    """
    names = {row.label.casefold(): row.label for own in by_video.values() for row in own}
    listed = {video.path for video, own in by_video.items() if not all(row.review for row in own)}
    reviewed = {video.path for video in by_video} - listed
    folders = {
        readable(folder.name): paths
        for folder, paths in class_folders(data).items()
        if paths and listed.isdisjoint(paths) and (readable(folder.name).casefold() in names or set(paths) - reviewed)
    }
    named_alike = any(name.casefold() in names for name in folders)
    if not named_alike and (
        not labels.only_corrections or any(not reviewed.isdisjoint(paths) for paths in folders.values())
    ):
        return {}
    return {path: names.get(name.casefold(), name) for name, paths in folders.items() for path in paths}


def placed_within(rows: Sequence[Row], video: Stored, duration: float, report: ReportProblem) -> Iterator[PlacedRow]:
    for row in rows:
        start, end = (0.0, duration) if row.start is None or row.end is None else (row.start, row.end)
        where = f"{row.file}, {row.place}"
        if end < start or start < 0:
            raise DataError(f"{where}: it runs from {start:g} s to {end:g} s, which cannot be. Mend the times.")
        if start >= duration:
            problem = f"it starts at {start:g} s, past the end of {video.name} ({duration:.2f} s). Check the times."
            report(label_problem(f"{where}: {problem}", serious=True))
            continue
        if end > duration + SLIGHT_OVERRUN_SECONDS:
            problem = f"it ends at {end:g} s, past the end of {video.name}; clipped to {duration:.2f} s."
            report(label_problem(f"{where}: {problem}"))
        yield row, Span(start, start if end - start < INSTANT_SECONDS else min(end, duration))
