"""Finds the header in a table as people save it, and gives its rows with their cells by role."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise, zip_longest
from pathlib import Path

from kinetrace.errors import DataError
from kinetrace.io.labels.headings import TIME_ROLES, columns_by_role, is_datavyu, is_units, unit_of, words_of
from kinetrace.io.labels.reading import Reading
from kinetrace.io.labels.rows import REVIEW_MARK, Row, names_after, signed_seconds
from kinetrace.io.labels.workbooks import ClockCell, Grid
from kinetrace.runtime.names import from_cell, readable

HEADER_SEARCH_ROWS = 200
SECONDS_IN = {"seconds": 1, "ms": 1e-3, "minutes": 60, "mm.ss": 1, "frames": 1}
SUMS = re.compile(r"(grand |sub)?totals?:?|sum:?|mean:?|average:?", re.IGNORECASE)
MISSING = {"", "na", "n/a", "nan", "-", "null", "<na>"}
FLAGS = {"0": 0, "1": 1, "-1": -1, "0.0": 0, "1.0": 1, "-1.0": -1, "false": 0, "true": 1}


@dataclass(frozen=True)
class Record:
    """A row below the header. `record["label"]` is the cell with that role, or empty."""

    table: "Table"
    number: int
    cells: list[str]

    @property
    def place(self) -> str:
        return f"sheet {self.table.sheet} row {self.number}" if self.table.sheet else f"row {self.number}"

    @property
    def where(self) -> str:
        return f"{self.table.path}, {self.place}"

    @property
    def whose(self) -> tuple[str, ...]:
        """The video, the subject and the tier, in one spelling."""
        return tuple(readable(self[role]).casefold() for role in ("video", "subject", "tier"))

    def __getitem__(self, role: str) -> str:
        return self.cells[self.table.columns[role]] if role in self.table.columns else ""

    def time(self, role: str) -> float | None:
        """In seconds, or in frames if that is the column's unit."""
        if (text := self[role]).lower() in MISSING:
            return None
        table, unit = self.table, self.table.units[role]
        if unit == "mm.ss" and (parts := re.fullmatch(r"(\d+)(?:[.,](\d\d?))?", text)):
            text = f"{parts[1]}:{(parts[2] or '').ljust(2, '0')}"  # A spreadsheet drops the zero of 0.10.
        if (grouped := re.fullmatch(r"[1-9]\d{0,2}([.,])\d{3}", text)) and table.decimal_marks - {grouped[1]}:
            raise DataError(
                f"{self.where}: '{text}' could be seconds or thousands. Use one decimal mark, and no other."
            )
        if unit == "frames" and ":" in text:
            raise DataError(f"{self.where}: '{text}' is no frame number. State the unit with --label-unit.")
        value = signed_seconds(text, self.where, SECONDS_IN[unit])
        return value / 60 if isinstance(text, ClockCell) and table.minutes_taken_for_hours else value

    def required_time(self, role: str) -> float:
        if (time := self.time(role)) is None:
            raise DataError(f"{self.where}: the {role} is missing. Fill the cell in.")
        return time

    def row(self, start: float | None, end: float | None, label: str | None = None) -> Row:
        table, named = self.table, "video" in self.table.columns
        if named and not self["video"]:
            raise DataError(f"{self.where}: it names no video. Fill the cell in.")
        by_sheet = table.sheet and not re.fullmatch(r"(sheet|tabelle|feuil|hoja|foglio|blad) ?\d*", table.sheet, re.I)
        unit = table.units.get("start") or table.units.get("time", "seconds")
        return Row(
            str(table.path),
            self.place,
            (self["video"],) if named else (table.sheet,) if by_sheet else names_after(table.path.stem),
            self["label"] if label is None else label,
            start,
            end,
            tuple(tag for tag in (self["subject"], self["tier"]) if tag),
            self["group"] or None,
            not (named or by_sheet),
            subject=self["subject"] or None,
            review=self["origin"].casefold() == REVIEW_MARK,
            clock="frames" if unit == "frames" else "picture",
            unit=unit,
        )


class Table:
    """`columns` gives each role's column, and `candidates` all whose headings fit it. `preamble` is above the header.

    `sheet` is the name of a workbook's sheet, if it has several tables. A `header` of -1 means that there is none.
    """

    def __init__(self, path: Path, sheet: str, grid: Grid, header: int, reading: Reading, first_row: int = 1) -> None:
        self.path, self.sheet, self.reading, self.preamble = path, sheet, reading, grid[: max(0, header)]
        self.header = grid[header] if header >= 0 else [""] * max(map(len, grid))
        self._body, self.headings = list(enumerate(grid[header + 1 :], header + 1 + first_row)), self.header
        if header >= 0 and self._body and is_units(self._body[0][1]):
            self.headings = [" ".join(pair) for pair in zip_longest(self.header, self._body.pop(0)[1], fillvalue="")]
        self.candidates = columns_by_role(self.header)
        stated = {role: _column_named(self.header, name) for role, name in reading.columns.items()}
        for role, name in reading.columns.items():
            if name and stated[role] is None:
                raise DataError(f"{path}: it has no column '{name}'. Its headings are: {self.listed()}.")
        free = {role: [at for at in own if at not in stated.values()] for role, own in self.candidates.items()}
        free |= {role: [] if column is None else [column] for role, column in stated.items()}
        self.candidates = {role: own for role, own in free.items() if own}
        self.columns, self.units = dict[str, int](), dict[str, str]()
        for role, own in self.candidates.items():
            self.assign(role, own[0])

    def assign(self, role: str, column: int, unit: str | None = None) -> None:
        self.columns[role] = column
        if role in TIME_ROLES or role == "total":
            self.units[role] = self.reading.unit or unit or unit_of(self.headings[column])

    def listed(self, columns: Sequence[int] | None = None) -> str:
        return listed(self.header if columns is None else [self.header[at] or str(at + 1) for at in columns])

    def values(self, column: int) -> list[str]:
        """Those that are not missing."""
        return [record.cells[column] for record in self.records if record.cells[column].lower() not in MISSING]

    @property
    def spare_columns(self) -> list[int]:
        """Those whose headings suggest no role."""
        taken = {*self.columns.values(), *(column for own in self.candidates.values() for column in own)}
        return [column for column in range(len(self.header)) if column not in taken]

    @cached_property
    def records(self) -> list[Record]:
        records, width = [], len(self.header)
        for number, cells in self._body:
            if cells == self.header or not any(cells):  # Joined exports repeat the header.
                continue
            record = Record(self, number, cells[:width] + [""] * (width - len(cells)))
            if any(cells[width:]):
                raise DataError(
                    f"{record.where}: it has more cells than the header. Quote values that hold the separator."
                )
            first = next(filter(None, cells))
            timed = {"start", "time"} & set(self.columns)
            lacks = not record["label"] or (timed and not (record["start"] or record["time"]))
            if not (lacks and SUMS.fullmatch(first)):
                records.append(record)
        return records

    @cached_property
    def _time_cells(self) -> list[str]:
        return [record[role] for record in self.records for role in ("start", "end", "time") if record[role]]

    @cached_property
    def decimal_marks(self) -> set[str]:
        """Those that cannot be marks between thousands."""
        found = (re.fullmatch(r"(?:\d+|[\d.,]+(?<=[.,]\d{3}))([.,])\d+", cell) for cell in self._time_cells)
        return {match[1] for match in found if match and not re.fullmatch(r"[1-9]\d{0,2}(?:[.,]\d{3})", match[0])}

    @cached_property
    def minutes_taken_for_hours(self) -> bool:
        """A spreadsheet stores a typed 1:30 as an hour and a half. Then none of its times has any seconds."""
        cells = [cell for cell in self._time_cells if isinstance(cell, ClockCell)]
        words = {
            word for role in TIME_ROLES if role in self.columns for word in words_of(self.headings[self.columns[role]])
        }
        if "hh" in words or any(signed_seconds(cell, str(self.path)) % 60 for cell in cells):
            return False
        if not words >= {"mm", "ss"}:
            raise DataError(
                f"{self.path}: its times are all whole minutes, as when Excel takes a typed 1:30 for h:mm. "
                "Add (mm:ss) to their headings if so, and (hh:mm:ss) if not."
            )
        return True


def listed(headings: Sequence[str]) -> str:
    return ", ".join(f"'{heading[:40]}'" for heading in headings[:20]) + ", ..." * (len(headings) > 20)


def _column_named(header: list[str], name: str) -> int | None:
    """By its heading in any letter case, or by its number from 1."""
    folded = [heading.casefold() for heading in header]
    if name and name.casefold() in folded:
        return folded.index(name.casefold())
    return int(name) - 1 if re.fullmatch(r"[1-9]\d{0,3}", name) and int(name) <= len(header) else None


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[\d.,:]+(e[-+]?\d+)?", cell))


def header_in(grid: Grid, reading: Reading) -> int | None:
    """The number of the row of headings; -1 if the user has numbered the columns of a table that has none."""
    top, names = grid[:HEADER_SEARCH_ROWS], {name.casefold() for name in reading.columns.values() if name}
    if names and all(map(str.isdecimal, names)):
        wide = [cells for cells in top[:1] if len(cells) >= max(map(int, names))]
        return None if not wide else -1 if any(map(_is_number, wide[0])) else 0
    for number, cells in enumerate(top):
        roles = {*columns_by_role(cells), *(role for role, name in reading.columns.items() if name)}
        if names and not names & {cell.casefold() for cell in cells}:
            continue
        if ("label" in roles and roles & {"video", "start", "time"}) or roles >= {"start", "end"} or is_datavyu(cells):
            return number
    filled = [(number, cells) for number, cells in enumerate(top) if any(cells)]
    if (
        len(filled) > 2
        and {len(cells) for _, cells in filled} == {1}
        and set(columns_by_role(filled[0][1])) == {"label"}
    ):
        return filled[0][0]
    # A row a frame: the headings stand above the first numbers, and there is a column of times, or there are flags.
    for (number, cells), (_, below) in pairwise(filled):
        if len(below) > 1 and any(map(_is_number, below)) and not any(map(_is_number, cells)):
            flags = {row[-1].lower() for _, row in filled[-8:]} <= {*FLAGS, ""} and any(
                row[-1] for _, row in filled[-8:]
            )
            if (
                sum(map(bool, cells)) > 1 - flags
                and ("time" in columns_by_role(cells) or flags)
                and len(cells) >= len(below)
            ):
                return number
    return None


def _cells(text: str, separator: str) -> Iterator[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=separator != "\t")
    return ([from_cell(cell.strip()) for cell in cells] for cells in reader)


def text_table(path: Path, text: str, reading: Reading) -> Table | None:
    """The separator is the one that makes the widest header appear."""
    try:
        tops = {separator: list(islice(_cells(text, separator), HEADER_SEARCH_ROWS)) for separator in ",;\t|"}
        headers = {separator: header_in(top, reading) for separator, top in tops.items()}
        found = [(len(tops[mark][max(0, at)]), mark, at) for mark, at in headers.items() if at is not None]
        if not found:
            return None
        _, separator, header = max(found, key=lambda each: each[0])
        return Table(path, "", list(_cells(text, separator)), header, reading)
    except csv.Error as error:
        raise DataError(f"{path}: not a readable table ({error}). Check its quotes.") from error


def workbook_tables(path: Path, sheets: dict[str, Grid | None], reading: Reading) -> list[Table]:
    """Every visible sheet that has a header. The others are named."""
    headers = {name: header_in(grid, reading) for name, grid in sheets.items() if grid}
    tables = [
        Table(path, name if len(headers) > 1 else "", sheets[name] or [], header, reading)
        for name, header in headers.items()
        if header is not None
    ]
    for name, grid in sheets.items():
        if grid is None:
            reading.note(path, f"the sheet '{name}' is hidden, so it is left out.")
        elif grid and tables and headers[name] is None:
            reading.note(path, f"the sheet '{name}' has no headings of labels, so it is left out.")
    return tables
