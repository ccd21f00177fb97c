"""The events of label files, exactly as training reads them."""

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from kinetrace.data.dataset import Recording
from kinetrace.data.events import Event, Timeline
from kinetrace.errors import DataError, attempted, paired
from kinetrace.io.annotations import load_annotations, placed_within
from kinetrace.io.label_files import Files, Labels
from kinetrace.io.labels.rows import IGNORED, WATCHED, Row
from kinetrace.io.recordings import as_clip, recordings_from
from kinetrace.problems import log_problem
from kinetrace.runtime.spans import without
from kinetrace.runtime.workers import Workers
from kinetrace.video.files import VideoFile
from kinetrace.video.sources import Stored


@dataclass(frozen=True)
class Listing:
    """`formats` has, by file, the names of its formats and units. Without `matched` videos, lengths are not known."""

    recordings: list[Recording]
    formats: dict[str, list[tuple[str, str]]]
    matched: bool

    @property
    def events(self) -> list[Event]:
        return [replace(event, video=each.video.name) for each in self.recordings for event in each.events]

    def timelines(self) -> list[Timeline]:
        """With events `watched`, and `ignore` where needed, so that a file of them reads back the same."""
        timelines = []
        for each in self.recordings:
            # A subject that has no labels may not have been watched.
            named = dict.fromkeys(event.subject for event in each.events)
            subjects = named if named and None not in named else [None]
            marks = [
                Event(WATCHED, *span, subject=name) for span in each.watched for name in subjects if not each.is_clip
            ]
            marks += [Event(IGNORED, *span) for span in without(each.spans(), each.watched) if not each.is_clip]
            events = sorted([*each.events, *marks], key=lambda event: event.start)
            timelines.append(
                Timeline(each.video.name, each.duration, [replace(event, video=each.video.name) for event in events])
            )
        return timelines


def list_labels(labels: Labels, videos: Path | None, frame_rate: float | None, workers: Workers) -> Listing:
    rows, formats = labels.rows(frame_rate, log_problem), defaultdict[str, list[tuple[str, str]]](list)
    for file, *taken in dict.fromkeys((row.file, row.format, row.unit) for row in rows):
        formats[file].append((taken[0], taken[1]))
    if videos is None:
        return Listing(_unmatched(rows, labels), formats, False)
    recordings = load_annotations(videos, labels, frame_rate, workers, rows=rows).recordings
    durations = workers.map(partial(attempted, lambda each: each.video.duration() if each.is_clip else 0), recordings)
    return Listing([each.ending_at(duration) for each, duration in paired(recordings, durations)], formats, True)


def _unmatched(rows: Sequence[Row], labels: Labels) -> list[Recording]:
    """Each name stands for a video that lasts until its last label ends."""
    by_video: defaultdict[Stored, list[Row]] = defaultdict(list)
    for row in rows:
        if row.clock == "frames":
            raise DataError(
                f"{row.file}: it counts frames. Give their videos with --videos, or their rate with --label-rate."
            )
        if row.playlist and len(row.playlist.videos) > 1:
            raise DataError(f"{row.file}, {row.place}: times run on across several videos. Give them with --videos.")
        by_video[VideoFile(Path(row.videos[0]))].append(row)
    clips = {video: clip for video, own in by_video.items() if (clip := as_clip(video, own, labels))}
    durations = {
        video: math.nextafter(max(row.end or 0 for row in own), math.inf)
        for video, own in by_video.items()
        if video not in clips
    }
    placed = {
        video: list(placed_within(by_video[video], video, last, log_problem)) for video, last in durations.items()
    }
    return [*clips.values(), *recordings_from(placed, durations, labels)]


def read_labels(
    labels: Labels | Files | Any, videos: str | os.PathLike[str] | None = None, *, frame_rate: float | None = None
) -> list[Event]:
    """The events in `labels`, exactly as `train` reads them.

    Args:
        labels: Whatever `train` takes as its `labels`.
        videos: The folder of the labelled videos. Without it, names are not matched, and the label of a whole video
            ends at infinity.
        frame_rate: That of any folders of frames.

    Example:
        [event.duration for event in kinetrace.read_labels("boris.tsv", "videos/") if event.label == "groom"]
    """
    folder = None if videos is None else Path(videos).expanduser()
    return list_labels(labels if isinstance(labels, Labels) else Labels(labels), folder, frame_rate, Workers()).events
