"""Writes each action's probability over time as CSV."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from kinetrace.data.scores import Scores
from kinetrace.io.timelines import csv_text
from kinetrace.runtime.files import atomic_write

BLOCK_ROWS = 4096


@contextmanager
def score_table(path: Path, classes: list[str], videos: list[str]) -> Iterator[BinaryIO]:
    """A file with its header, to `append_scores` of these videos to. Excel needs a byte order mark beyond ASCII."""
    with atomic_write(path) as file:
        file.write(
            csv_text([["video", "time", *classes]]).encode(
                "ascii" if "".join(classes + videos).isascii() else "utf-8-sig"
            )
        )
        yield file


def append_scores(file: BinaryIO, scores: Scores) -> None:
    """A row for each step that was seen. A probability that is not known is an empty cell."""
    table = np.column_stack([scores.times, scores.probabilities.round(4)])
    for start in range(0, len(table), BLOCK_ROWS):
        block = table[start : start + BLOCK_ROWS]
        file.write(csv_text([scores.video, *row] for row in np.ma.masked_invalid(block).tolist()).encode())
