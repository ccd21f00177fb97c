"""MOTChallenge's text: frame from 1, identity, left, top, width, height and, in ground truth, 0 for a row to ignore."""

import io
import re
from pathlib import Path

import numpy as np

from kinetrace.errors import DataError
from kinetrace.io.tracks.boxes import Boxes, check_amount

ROW = re.compile(r"\s*\d+(\.0*)?(\s*[,;\s]\s*-?[\d.]+(e[-+]?\d+)?){5}")


def is_mot(lines: list[str]) -> bool:
    """There may be a line of headings."""
    return any(map(ROW.match, lines[:2]))


def mot_boxes(path: Path) -> list[Boxes]:
    text = path.read_text("utf-8-sig", "replace").strip().translate(str.maketrans(",;", "  "))
    try:
        rows = np.loadtxt(io.StringIO(text), skiprows=0 if ROW.match(text) else 1, ndmin=2)
    except ValueError as error:
        raise DataError(f"{path}: not MOT text, with the same numbers in every row ({str(error)[:80]}).") from None
    if rows.shape[1] > 6 and rows[:, 6].any():
        rows = rows[rows[:, 6] != 0]
    if not np.isfinite(rows[:, :6]).all() or (rows[:, 4:6] < 0).any() or (rows[:, 1] < 0).any():
        raise DataError(f"{path}: a row has no identity, or no size. Give a tracker's output, not a detector's.")
    frames, (identities, numbers) = rows[:, 0] - min(1, rows[:, 0].min()), np.unique(rows[:, 1], return_inverse=True)
    check_amount(path, int(frames.max()) + 1, len(identities))
    places = np.full((int(frames.max()) + 1, len(identities), 3), np.nan)
    places[frames.astype(int), numbers] = np.c_[rows[:, 2:4] + rows[:, 4:6] / 2, rows[:, 4:6].max(axis=1)]
    if np.isfinite(places[..., 0]).sum() < len(rows):
        raise DataError(f"{path}: an identity has two boxes in one frame. Give the tracks of one video in each file.")
    return [Boxes([f"{each:.0f}" for each in identities], places)]
