"""Brings the times of labels to the clock of their video's pictures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kinetrace.errors import DataError
from kinetrace.io.labels.rows import WATCHED, Row
from kinetrace.problems import ReportProblem, label_problem
from kinetrace.video.sources import Stored


def on_picture_clock(rows: Sequence[Row], video: Stored, duration: float, report: ReportProblem) -> list[Row]:
    """With times in seconds from the first frame."""
    clocks = {row.clock for row in rows if row.start is not None}
    delay = video.picture_delay() if "player" in clocks else 0.0
    edges = np.r_[video.frame_times(), duration] if "frames" in clocks else np.empty(0)
    converted = []
    for row in rows:
        if row.start is None or row.end is None or row.clock == "picture":
            converted.append(row)
        elif row.clock == "frames":
            _check_frame_count(row, video, len(edges) - 1)
            # Frames past the end are as long as the last, so that the overrun is reported.
            frames = np.array([row.start, row.end])
            below = frames.clip(0, len(edges) - 2).astype(int)
            times = edges[below] + (frames - below) * (edges[below + 1] - edges[below])
            converted.append(
                replace(row, start=round(float(times[0]), 6), end=round(float(times[1]), 6), clock="picture")
            )
        elif row.end < delay and row.start >= 0:
            report(
                label_problem(
                    f"{row.file}, {row.place}: it ends before the first picture of {video.name}, so it is left out."
                )
            )
        else:
            start = max(row.start - delay, min(row.start, 0.0))
            converted.append(replace(row, start=start, end=row.end - delay, clock="picture"))
    return converted


def _check_frame_count(row: Row, video: Stored, count: int) -> None:
    """These formats label whole videos. Labels for just a half or a third of the frames were made on a copy
    of a lower rate.
    """
    labelled = (row.end or 0) if row.label == WATCHED and row.start == 0 and row.format in ("mstcn", "feral") else 0
    if labelled > 50 and any(abs(count - labelled * factor) <= 2 * factor for factor in range(2, 7)):
        raise DataError(
            f"{row.file}: it labels {labelled:,.0f} frames and {video.name} has {count:,}, as if it counted at a lower "
            "rate. Give the rate at which it counts with --label-rate."
        )
