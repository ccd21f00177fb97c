"""Bento's .annot files."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from kinetrace.errors import DataError
from kinetrace.io.labels.rows import WATCHED, Lines, Row, names_after, seconds

SIGNATURE = "Bento annotation file"


def bento_rows(path: Path, lines: Lines) -> Iterator[Row]:
    """Bouts are in seconds or, if all their numbers are whole, in frames from 1 with the last one included."""
    facts = {name.strip(): value.strip() for _, line in lines[:8] for name, _, value in [line.partition(":")]}
    movies = re.findall(r"\S.*?\.\w{2,4}(?=\s|$)", facts.get("Movie file(s)", "")[:2000])
    if (
        facts.get("Annotation start frame", "1") != "1"
        or seconds(facts.get("Annotation start time", "0"), str(path)) > 0.2
    ):
        raise DataError(
            f"{path}: its annotations start within the movie, so their times are in doubt. Save them for all of it."
        )
    template, bouts = Row(str(path), "", (*movies, *names_after(path.stem)), "", guessed=not movies), []
    for number, line in lines:
        if line.rstrip().endswith("-----"):
            template = replace(template, tags=(line.strip().rstrip("-"),))
        elif line.startswith(">"):
            template = replace(template, label=line[1:].strip())
        elif template.label and not line.lstrip().startswith("Start"):
            if len(cells := line.split()) < 2:
                raise DataError(f"{path}, line {number}: a bout needs a start and a stop. Save it again from Bento.")
            bouts.append((replace(template, place=f"line {number}"), cells))
    counted = all(cell.isdecimal() for _, cells in bouts for cell in cells)
    for row, cells in bouts:
        start, end = (seconds(cell, f"{path}, {row.place}") for cell in cells[:2])
        yield replace(
            row,
            start=start - counted,
            end=end,
            clock="frames" if counted else "picture",
            unit="frames" if counted else "seconds",
        )
    last, rate = (
        seconds(facts.get(name) or "0", str(path)) for name in ("Annotation stop frame", "Annotation framerate")
    )
    if last and rate:
        watched = replace(template, place="the header", label=WATCHED, start=0.0, tags=())
        yield (
            replace(watched, end=last, clock="frames", unit="frames") if counted else replace(watched, end=last / rate)
        )
