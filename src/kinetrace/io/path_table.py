"""Writes subjects' paths as CSV."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kinetrace.io.timelines import csv_text
from kinetrace.runtime.files import atomic_write
from kinetrace.timeline.movement import Movement

BLOCK_ROWS = 4096


def write_paths(path: Path, movements: Sequence[Movement]) -> None:
    """A row for each subject and time. While a subject is out of view, its cells are empty."""
    zones = list(dict.fromkeys(name for each in movements for name in each.zones))
    header = [
        "video",
        "subject",
        "time",
        "x",
        "y",
        "speed",
        "distance",
        "motion",
        "doubtful",
        *(f"in {name}" for name in zones),
        "unit",
    ]
    names = "".join([*header, *(f"{each.video}{each.subject}{each.unit}" for each in movements)])
    with atomic_write(path) as file:
        file.write(csv_text([header]).encode("ascii" if names.isascii() else "utf-8-sig"))
        for each in movements:
            so_far, unknown = np.cumsum(each.moves) - each.moves, np.full(len(each.times), np.nan)
            numbers = np.column_stack([each.times, each.x, each.y, each.speed, so_far, each.motion]).round(3)
            flags = np.column_stack([each.doubtful, *(each.zones.get(name, unknown) for name in zones)]).astype(float)
            numbers[~each.track.present, 1:] = flags[~each.track.present] = np.nan
            for start in range(0, len(numbers), BLOCK_ROWS):
                values, marks = (table[start : start + BLOCK_ROWS] for table in (numbers, flags))
                marks = np.ma.array(np.nan_to_num(marks).astype(int), mask=np.isnan(marks))
                rows = zip(np.ma.masked_invalid(values).tolist(), marks.tolist(), strict=True)
                file.write(csv_text([each.video, each.subject, *row, *more, each.unit] for row, more in rows).encode())
