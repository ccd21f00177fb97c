"""Draws subjects' boxes and names, and zones, on RGB pictures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kinetrace.reports.drawing import PAPER, badge, draw_paths, paste
from kinetrace.reports.palette import PALETTE
from kinetrace.runtime.arrays import Bytes, Doubles
from kinetrace.timeline.movement import Zone
from kinetrace.video.subjects import Subject
from kinetrace.video.view import Crop

DASHES = 8  # along each side of a doubtful subject's box


def _outline(box: Crop) -> Doubles:
    return np.asarray(np.array(box[:2]) + np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * box[2:])


def _dashed(outline: Doubles) -> Doubles:
    """(dashes, 2, 2)"""
    return np.linspace(outline[:-1], outline[1:], 2 * DASHES, axis=1).reshape(-1, 2, 2)


def draw_zones(picture: Bytes, zones: Sequence[Zone], subjects: Sequence[Subject], text_height: int) -> None:
    zoom = picture.shape[1] / subjects[0].video_size[0]
    for region in dict.fromkeys(each.region for each in subjects if not each.is_group):
        for zone in zones:
            corners = zoom * zone.corners(region)
            draw_paths(picture, np.vstack([corners, corners[:1]])[None].astype(np.float32), PAPER)
            left, bottom = max(0, int(corners[:, 0].min())), int(corners[:, 1].max())
            paste(picture, badge(zone.name, text_height, PAPER), left, max(0, min(bottom, len(picture)) - text_height))


def draw_subject(
    picture: Bytes, subject: Subject, number: int, time: float, text_height: int
) -> tuple[int, int] | None:
    """Returns where text about it may follow its name, or None if it is out of view. Doubt is shown by dashes."""
    zoom, colour, thickness = (
        picture.shape[1] / subject.video_size[0],
        PALETTE[number % len(PALETTE)],
        max(2, len(picture) // 360),
    )
    if subject.fixed and (body := replace(subject, fixed=False).box_at(time)) is not None:
        draw_paths(picture, (zoom * _outline(body))[None].astype(np.float32), colour)
    if (box := subject.box_at(time)) is None:
        return None
    row = None if subject.track is None else subject.track.row_at(time)
    doubtful, outline = bool(subject.track and row is not None and subject.track.doubtful[row]), zoom * _outline(box)
    draw_paths(picture, (_dashed(outline) if doubtful else outline[None]).astype(np.float32), colour, thickness)
    outline[0, 1] -= text_height * (subject.followed is not None)  # A name would hide much of a small subject.
    left, top = (
        int(np.clip(at, 0, side - 2 * text_height)) for at, side in zip(outline[0], picture.shape[1::-1], strict=True)
    )
    if subject.name is None:
        return left, top
    paste(picture, badge(subject.name + " (in doubt)" * doubtful, text_height, colour), left, top)
    return left, top + text_height + 2
