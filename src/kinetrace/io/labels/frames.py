"""Labels given frame by frame: tables as of DeepEthogram, SimBA and Solomon Coder, and MS-TCN's lists."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from kinetrace.errors import DataError
from kinetrace.io.labels.plain import unknown_table
from kinetrace.io.labels.rows import WATCHED, Lines, Row, names_after
from kinetrace.io.labels.tables import FLAGS, MISSING, Record, Table
from kinetrace.runtime.arrays import Doubles

NO_ACTION = {"", "background", "none", "sil", "nothing", "-"}
# Rows are samples, not instants, if so many follow each other evenly and at most so many seconds apart.
MIN_ROWS, MAX_SECONDS_APART, MAX_SECONDS_APART_IF_ALIKE = 8, 1.0, 0.2

# The actions under way in a frame, or None if it was not labelled.
Actions = Sequence[str] | None


def runs(template: Row, frames: Iterable[Actions], starts: Iterable[float], ends: Iterable[float]) -> Iterator[Row]:
    """A row for each unbroken run of an action, and of watched time."""
    running: dict[str, float] = {}
    last = 0.0
    for actions, start, end in zip(frames, starts, ends, strict=False):
        now = () if actions is None else (WATCHED, *(each for each in actions if each.lower() not in NO_ACTION))
        for label in [label for label in running if start > last or label not in now]:
            yield _run(template, label, running.pop(label), last)
        running |= {label: start for label in now if label not in running}
        last = end
    yield from (_run(template, label, start, last) for label, start in running.items())


def _run(template: Row, label: str, start: float, end: float) -> Row:
    place = f"frame {start:.0f}" if template.clock == "frames" else f"at {start:g} s"
    return replace(template, label=label, start=start, end=end, place=place)


def counted_runs(path: Path, videos: tuple[str, ...], frames: Sequence[Actions], guessed: bool) -> Iterator[Row]:
    template = Row(str(path), "", videos, "", guessed=guessed, clock="frames", unit="frames")
    return runs(template, frames, range(len(frames)), range(1, len(frames) + 1))


def is_mstcn(lines: Lines) -> bool:
    labels = [line.strip() for _, line in lines]
    plain = all(re.fullmatch(r"[\w./+-]+", label) for label in set(labels))
    return plain and len(labels) >= MIN_ROWS and sum(1 for _ in groupby(labels)) <= len(labels) / 2


def mstcn_rows(path: Path, lines: Lines) -> Iterator[Row]:
    """Line i has the label of frame i."""
    frames: list[Actions] = [None] * (lines[-1][0] if lines else 0)
    for number, line in lines:
        frames[number - 1] = [line.strip()]
    return counted_runs(path, names_after(path.stem), frames, guessed=True)


def _by_sequence(table: Table) -> Iterable[list[Record]]:
    found: dict[tuple[str, ...], list[Record]] = {}
    for record in table.records:
        found.setdefault(record.whose, []).append(record)
    return found.values()


def _flag_columns(table: Table) -> list[int]:
    """The columns that hold only flags. Those among a tracker's measurements are features, if others follow them."""
    cells = {at: {cell.lower() for cell in set(table.values(at))} for at in table.spare_columns if table.header[at]}
    flags = [at for at, own in cells.items() if own and own <= set(FLAGS)]
    measured = max((at for at, own in cells.items() if at not in flags and own and not _is_text(own)), default=-1)
    return [at for at in flags if at > measured] or flags


def _is_text(cells: Iterable[str]) -> bool:
    return any(re.search(r"[^\W\deE]", cell) for cell in cells)


def is_per_frame(table: Table) -> bool:
    if {"start", "end", "duration"} & set(table.columns):
        return False
    if "time" not in table.columns:
        return "video" not in table.columns and ("label" in table.columns or bool(_flag_columns(table)))
    if "label" not in table.columns and _flag_columns(table):
        return True
    gaps = np.concatenate([[], *(np.diff([each.time("time") or 0 for each in own]) for own in _by_sequence(table))])
    if (
        len(gaps) < MIN_ROWS
        or (usual := float(np.median(gaps))) <= 0
        or np.mean(abs(gaps - usual) <= 0.35 * usual) < 0.8
    ):
        return False
    if table.units["time"] == "frames":
        return usual <= 5
    alike = len({record["label"] for record in table.records}) == 1 and "label" in table.columns
    exact = np.mean(abs(gaps - usual) < 0.011) >= 0.8
    return usual <= MAX_SECONDS_APART_IF_ALIKE or bool(exact and not alike and usual <= MAX_SECONDS_APART)


def _edges(table: Table, records: list[Record]) -> tuple[Doubles, Doubles]:
    """A row lasts until the next. Where rows are missing, that time was not labelled."""
    if "time" not in table.columns:
        return np.arange(len(records), dtype=np.float64), np.arange(1, len(records) + 1, dtype=np.float64)
    starts = np.array([record.required_time("time") for record in records])
    for at in np.flatnonzero(np.diff(starts) < 0):
        raise DataError(f"{records[at + 1].where}: its time lies before that of the row above. Sort the rows by time.")
    if table.units["time"] == "frames" and starts[0] == 1:  # They are counted from 1.
        starts -= 1
    usual = float(np.median(np.diff(starts))) if len(starts) > 1 else 1.0
    following = np.r_[starts[1:], np.inf]
    return starts, np.where(following - starts < 2 * usual, following, starts + usual).round(9)


def per_frame_rows(table: Table) -> Iterator[Row]:
    all_flags = _flag_columns(table)
    flags = [] if "label" in table.columns else all_flags
    texts = [
        at for at in table.spare_columns if table.header[at] and at not in all_flags and _is_text(set(table.values(at)))
    ]
    labels = [table.columns["label"]] if "label" in table.columns else [] if flags else texts
    if not flags and not labels:
        raise unknown_table(table, "labels", "label")
    if unread := [column for column in [*texts, *all_flags] if column not in [*labels, *flags]]:
        message = (
            f"the columns {table.listed(unread)} are not read. For one of them, give --label-column label=HEADING."
        )
        table.reading.note(table.path, message)
    if "time" not in table.columns:
        index = table.values(0)
        if not table.header[0] and len(index) == len(table.records) and all(map(str.isdecimal, index)):
            table.assign("time", 0, "frames")
        table.units["time"] = "frames"
    for records in _by_sequence(table):
        starts, ends = _edges(table, records)
        actions = (_flagged(table, each, flags) if flags else _named(each, labels) for each in records)
        yield from runs(records[0].row(None, None), actions, starts.round(9).tolist(), ends.tolist())


def _flagged(table: Table, record: Record, columns: list[int]) -> Actions:
    """DeepEthogram marks a frame that was not labelled with -1. Blank cells beside filled ones are zeros."""
    values = [FLAGS.get(record.cells[column].lower()) for column in columns]
    if -1 in values or all(record.cells[column].lower() in MISSING - {""} for column in columns):
        return None
    return [table.header[column] for column, value in zip(columns, values, strict=True) if value]


def _named(record: Record, columns: list[int]) -> Actions:
    cells = [record.cells[column] for column in columns]
    known = [cell for cell in cells if cell.lower() not in MISSING - NO_ACTION]
    return known or None
