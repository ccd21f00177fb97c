"""Writes each action's probability over time as CSV."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from kinetrace.data.scores import Scores
from kinetrace.io.timelines import csv_text
from kinetrace.runtime.files import atomic_write

BLOCK_ROWS = 4096


@contextmanager
def score_table(
    path: Path, classes: list[str], videos: list[str], by_subject: bool
) -> Iterator[Callable[[Scores], None]]:
    """A file with its header, and a function that adds a row to it for each step that was seen.

    A probability that is not known is an empty cell. Excel needs a byte order mark for names beyond ASCII, which
    those of later subjects may be.
    """

    def append(scores: Scores) -> None:
        table, doubtful = np.full((len(scores.steps), 1 + len(classes)), np.nan), scores.doubtful.astype(int).tolist()
        table[:, [0, *(1 + classes.index(name) for name in scores.classes)]] = np.c_[
            scores.times, scores.probabilities.round(4)
        ]
        for start in range(0, len(table), BLOCK_ROWS):
            block = enumerate(np.ma.masked_invalid(table[start : start + BLOCK_ROWS]).tolist(), start)
            file.write(
                csv_text(
                    [scores.video, *row, *[scores.subject, doubtful[at]] * by_subject] for at, row in block
                ).encode()
            )

    with atomic_write(path) as file:
        header = csv_text([["video", "time", *classes, *["subject", "doubtful"] * by_subject]])
        file.write(header.encode("ascii" if "".join(classes + videos).isascii() and not by_subject else "utf-8-sig"))
        yield append
