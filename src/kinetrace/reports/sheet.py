"""A picture of what a model will see: examples of each class in its view, with the features found in them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from kinetrace.data.dataset import Recording
from kinetrace.embedding.analysis import Analysis, Part
from kinetrace.errors import VideoError
from kinetrace.reports.boxes import draw_subject
from kinetrace.reports.drawing import INK, badge, draw_paths, paste
from kinetrace.reports.palette import PALETTE
from kinetrace.runtime.arrays import Bytes
from kinetrace.runtime.files import atomic_write
from kinetrace.runtime.spans import Span
from kinetrace.runtime.subprocesses import run_in_subprocess
from kinetrace.runtime.workers import Workers
from kinetrace.video.colour_tags import ordinary_pictures_at
from kinetrace.video.reader import read_frames
from kinetrace.video.sources import Stored, subject_name
from kinetrace.video.subjects import Subject

COLUMNS, MAX_CLASSES, WIDTH, HEIGHT, GAP, TEXT = 4, 120, 320, 240, 6, 22
MAX_PATHS, MAX_OVERVIEWS = 150, 12

# A class, a video of it, and the second to show; None for the middle.
Look = tuple[str, Stored, float | None]


def _tile(analysis: Analysis, look: Look) -> Bytes:
    label, video, time = look
    tile = np.full((HEIGHT + GAP, WIDTH + GAP, 3), INK, np.uint8)
    try:
        time = video.duration() / 2 if time is None else time
        frame = list(read_frames(video, analysis.view, [Span(max(0, time - 1), time + 0.05)]))[-1]
        index = int(time / analysis.step_seconds)
        steps = list(analysis.steps(Part(video, (Span(index, index + 1),))))
    except (VideoError, IndexError):
        paste(tile, badge(f"{label}: unreadable", TEXT, PALETTE[5]), 0, 0)
        return tile
    zoom = min(HEIGHT / frame.pixels.shape[0], WIDTH / frame.pixels.shape[1])
    grey = cv2.resize(frame.pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    picture = np.dstack([grey] * 3).astype(np.uint8)
    for geometry in (step.geometry for step in steps if step.geometry):
        paths = geometry["points"] if "points" in geometry else geometry["point"][:, None].repeat(2, axis=1)
        paths = (paths[:: 1 + len(paths) // MAX_PATHS] - frame.placement.origin) / frame.placement.scale * zoom
        draw_paths(picture, paths.astype(np.float32), PALETTE[1], 1 if "points" in geometry else 4)
    paste(tile, picture, 0, 0)
    paste(tile, badge(label, TEXT, PALETTE[0]), 0, 0)
    paste(
        tile,
        badge(video.path.name + (f", {name}" if (name := subject_name(video)) else ""), TEXT * 3 // 4, INK),
        0,
        HEIGHT - TEXT * 3 // 4,
    )
    return tile


def _overview(video: Stored, subjects: Sequence[Subject]) -> list[Bytes]:
    """A row of whole pictures from all over a video, with its subjects' boxes."""
    try:
        times = ((np.arange(COLUMNS) + 0.5) * video.duration() / COLUMNS).tolist()
        pictures = run_in_subprocess(video.name, ordinary_pictures_at, video, times, (WIDTH, HEIGHT))
    except VideoError:
        return []
    for picture, time in zip(pictures, times, strict=False):
        for number, subject in enumerate(each for each in subjects if not each.is_group):
            draw_subject(picture, subject, number, time, TEXT * 2 // 3)
        paste(
            picture,
            badge(f"{video.path.name}, {time:.1f} s", TEXT * 2 // 3, INK),
            0,
            max(0, len(picture) - TEXT * 2 // 3),
        )
    return pictures


def save_sheet(
    path: Path,
    examples: Sequence[Recording],
    analysis: Analysis,
    workers: Workers,
    subjects: Mapping[Stored, Sequence[Subject]],
) -> None:
    """A row for each of some videos that have `subjects`, and then one for each class."""
    videos = list(subjects)[:: -(-len(subjects) // MAX_OVERVIEWS) or 1]
    overviews = list(workers.map(lambda video: _overview(video, subjects[video]), videos))
    by_class: dict[str, list[Look]] = {}
    for each in examples:
        for event in each.events:
            label, time = event.label, None if each.is_clip else (event.start + event.end) / 2
            by_class.setdefault(label, []).append((label, each.video, time))
    rows = [looks[:: max(1, len(looks) // COLUMNS)][:COLUMNS] for looks in list(by_class.values())[:MAX_CLASSES]]
    places = [(row, column) for row, looks in enumerate(rows) for column in range(len(looks))]
    sheet = np.full(
        (GAP + (len(overviews) + len(rows)) * (HEIGHT + GAP), GAP + COLUMNS * (WIDTH + GAP), 3), INK, np.uint8
    )
    tiles = workers.map(lambda place: _tile(analysis, rows[place[0]][place[1]]), places, "Drawing")
    placed = [((row, column), tile) for row, own in enumerate(overviews) for column, tile in enumerate(own)]
    placed += [((len(overviews) + row, column), tile) for (row, column), tile in zip(places, tiles, strict=True)]
    for (row, column), tile in placed:
        paste(sheet, tile, GAP + column * (WIDTH + GAP), GAP + row * (HEIGHT + GAP))
    with atomic_write(path) as file:
        file.write(cv2.imencode(path.suffix.lower(), sheet[..., ::-1])[1].tobytes())
