"""Writes labels as a table with a row for each frame and a column of 0 and 1 for each action."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kinetrace.data.dataset import Recording, classes_of
from kinetrace.io.timelines import csv_text
from kinetrace.runtime.files import atomic_write

UNWATCHED = -1


def write_frame_table(path: Path, recordings: Sequence[Recording]) -> None:
    """A frame has the actions that are under way at its middle. An instant marks the frame in which it lies.

    Where a video has several subjects, each has rows of its own.
    """
    classes = classes_of(recordings)
    by_subject = any(len({event.subject for event in each.events}) > 1 for each in recordings)
    parts = [
        (replace(each, events=[event for event in each.events if event.subject == name]), [name])
        if by_subject
        else (each, [])
        for each in recordings
        for name in (dict.fromkeys(event.subject for event in each.events) if by_subject else []) or [None]
    ]
    with atomic_write(path) as file:
        file.write(csv_text([["video", "frame", *["subject"] * by_subject, *classes]]).encode("utf-8-sig"))
        for recording, subject in parts:
            starts = recording.video.frame_times()
            middles = (starts + np.r_[starts[1:], recording.duration]) / 2
            flags = np.zeros((len(starts), len(classes)), int)
            for event in recording.events:
                first, stop = np.searchsorted(middles, [event.start, event.end])
                if first == stop:
                    stop = np.searchsorted(starts, event.start + 1e-6)
                    first = stop - 1
                flags[first:stop, classes.index(event.label)] = 1
            flags[np.searchsorted(np.ravel(recording.watched), middles, "right") % 2 == 0] = UNWATCHED
            file.write(
                csv_text([recording.video.name, at, *subject, *row] for at, row in enumerate(flags.tolist())).encode()
            )
