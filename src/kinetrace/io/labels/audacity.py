"""Audacity's label tracks: a start, an end and a label, with tabs between."""

import re
from collections.abc import Iterator
from pathlib import Path

from kinetrace.errors import DataError
from kinetrace.io.labels.rows import Lines, Row, names_after, seconds

FREQUENCIES = "\\"  # starts a line that gives the spectral range of the label above


def is_audacity(lines: Lines) -> bool:
    return all(re.match(r"\d+[.,]\d+\t\d+[.,]\d+(\t[^\t]*)?$|\\\t", line) for _, line in lines)


def audacity_rows(path: Path, lines: Lines) -> Iterator[Row]:
    for number, line in lines:
        if line.startswith(FREQUENCIES):
            continue
        if len(cells := line.split("\t", 2)) < 2:
            raise DataError(f"{path}, line {number}: Audacity writes a start, an end and a label, with tabs between.")
        start, end = (seconds(cell, f"{path}, line {number}") for cell in cells[:2])
        label = "".join(cells[2:]).strip()
        yield Row(str(path), f"line {number}", names_after(path.stem), label, start, end, guessed=True, clock="player")
