"""Finds the header in a table as people save it, and reads the plain and the Kinetics kind."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

from kinetrace.errors import DataError
from kinetrace.io.labels.rows import REVIEW_MARK, Row, names_after, seconds
from kinetrace.io.labels.workbooks import sheets_of
from kinetrace.runtime.names import from_cell

HEADER_SEARCH_ROWS, HEADER_SEARCH_COLUMNS = 200, 500
# Each role's spellings, the most telling first, without case, punctuation or unit.
SPELLINGS = {
    "video": "mediafilename mediafilepath mediafile youtubeid video videoname videofile videofilename videopath "
    "videoid filename file filepath path clip clipname recording movie media",
    "label": "label behavior behaviour action class activity event category annotation labelname classname actionname",
    "start": "start starttime timestart begin begintime onset from startframe framestart tstart",
    "end": "end endtime timeend stop stoptime offset to finish until endframe stopframe frameend tend",
    "time": "time timestamp frame",
    "duration": "duration length",
    "subject": "subject",
    "tier": "tier",
    "group": "group",
    "origin": "origin",
    "status": "status behaviortype",
    "observation": "observationid",
    "source": "source",
    "media_durations": "mediaduration",
    "total": "totallength",
    "time_offset": "timeoffset",
}
UNITS = {
    "s": 1,
    "sec": 1,
    "secs": 1,
    "seconds": 1,
    "ms": 1e-3,
    "msec": 1e-3,
    "milliseconds": 1e-3,
    "min": 60,
    "minutes": 60,
}
UNIT_WORDS = ("in", "hh", "mm", "ss", "frames")
SUMS = re.compile(r"(grand |sub)?totals?:?|sum:?|mean:?|average:?", re.IGNORECASE)
MISSING = {"", "na", "n/a", "nan", "-"}


@dataclass(frozen=True)
class Record:
    """A row below the header, with its cells by role."""

    table: "Table"
    number: int
    cells: dict[str, str]

    @property
    def place(self) -> str:
        return f"{self.table.sheet}row {self.number}"

    @property
    def where(self) -> str:
        return f"{self.table.path}, {self.place}"

    def __getitem__(self, role: str) -> str:
        return self.cells.get(role, "")

    def time(self, role: str) -> float | None:
        text, unit = self[role], self.table.units.get(role, 1)
        if text.lower() in MISSING:
            return None
        if unit is None:
            raise DataError(f"{self.where}: these times are frame numbers. Give their rate with --label-rate.")
        if self.table.decimal_points and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            raise DataError(f"{self.where}: '{text}' could be seconds or thousands. Write it without the comma.")
        return seconds(text, self.where, unit)

    def row(self, start: float | None, end: float | None) -> Row:
        named = "video" in self.cells
        if named and not self["video"]:
            raise DataError(f"{self.where}: it names no video. Fill the cell in.")
        videos = (self["video"],) if named else names_after(self.table.path.stem)
        tags = tuple(tag for tag in (self["subject"], self["tier"]) if tag)
        return Row(
            str(self.table.path),
            self.place,
            videos,
            self["label"],
            start,
            end,
            tags,
            self["group"] or None,
            not named,
            subject=self["subject"] or None,
            review=self["origin"].casefold() == REVIEW_MARK,
        )


class Table:
    """`columns` gives each role's column. `preamble` holds the rows above the header."""

    def __init__(self, path: Path, sheet: str, grid: list[list[str]], header: int, frame_rate: float | None) -> None:
        self.path, self.sheet, self.preamble, self.header = path, sheet, grid[:header], grid[header]
        self._body = list(enumerate(grid[header + 1 :], header + 2))
        self.columns = _columns(self.header)
        headings = self.header
        if self._body and _is_units(self._body[0][1]):
            headings = [" ".join(pair) for pair in zip_longest(headings, self._body.pop(0)[1], fillvalue="")]
        self.units = {role: _unit(headings[column], frame_rate) for role, column in self.columns.items()}
        self.decimal_points = False
        times = (record[role] for record in self.records() for role in ("start", "end", "time"))
        self.decimal_points = any(re.fullmatch(r"[\d,]+\.\d+", time) for time in times)

    def records(self) -> Iterator[Record]:
        for number, cells in self._body:
            if cells != self.header and any(cells):  # Joined exports repeat the header.
                by_role = {role: cells[column] if column < len(cells) else "" for role, column in self.columns.items()}
                record = Record(self, number, by_role)
                if any(cells[len(self.header) :]):
                    raise DataError(
                        f"{record.where}: it has more cells than the header. Quote values that hold the separator."
                    )
                is_sum = not record["label"] and SUMS.fullmatch(next(filter(None, cells)))
                if any(by_role.values()) and not is_sum:
                    yield record


def _words(heading: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower())


def _is_units(cells: list[str]) -> bool:
    """A second row of headings, such as "(s)" or "hh:mm:ss"."""
    words = {word for cell in cells for word in _words(cell)}
    return bool(words) and words <= {*UNITS, *UNIT_WORDS, "frame"} and not re.search(r"\d", "".join(cells))


def _columns(header: list[str]) -> dict[str, int]:
    names = [
        "".join(word for word in _words(cell[:80]) if word not in {*UNITS, *UNIT_WORDS})
        for cell in header[:HEADER_SEARCH_COLUMNS]
    ]
    found = {
        role: [names.index(name) for name in spellings.split() if name in names]
        for role, spellings in SPELLINGS.items()
    }
    return {role: columns[0] for role, columns in found.items() if columns}


def _unit(heading: str, frame_rate: float | None) -> float | None:
    words = _words(heading)
    if {"frame", "frames"} & set(words):
        return 1 / frame_rate if frame_rate else None
    return 1 if "ss" in words else next((UNITS[word] for word in words if word in UNITS), 1)


def _header_in(grid: Iterable[list[str]]) -> int | None:
    for number, cells in enumerate(islice(grid, HEADER_SEARCH_ROWS)):
        roles = _columns(cells)
        if "label" in roles and {"video", "start", "time"} & set(roles):
            return number
    return None


def text_table(path: Path, text: str, frame_rate: float | None) -> Table | None:
    """The separator is the one that makes a header appear."""
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=separator != "\t")
        try:
            grid = [[from_cell(cell.strip()) for cell in cells] for cells in islice(reader, HEADER_SEARCH_ROWS)]
            if (header := _header_in(grid)) is not None:
                grid += [[from_cell(cell.strip()) for cell in cells] for cells in reader]
                return Table(path, "", grid, header, frame_rate)
        except csv.Error as error:
            raise DataError(
                f"{path}, row {reader.line_num}: not a readable table ({error}). Check its quotes."
            ) from error
    return None


def workbook_tables(path: Path, frame_rate: float | None) -> list[Table]:
    """Every sheet that has a header."""
    sheets = sheets_of(path)
    return [
        Table(path, f"sheet {name} " if len(sheets) > 1 else "", grid, header, frame_rate)
        for name, grid in sheets.items()
        if (header := _header_in(grid)) is not None
    ]


def plain_rows(table: Table) -> Iterator[Row]:
    kinetics = "video" in table.columns and _words(table.header[table.columns["video"]]) == ["youtube", "id"]
    if "end" in table.columns and not {"start", "time"} & set(table.columns):
        raise DataError(f"{table.path}: it has a column of ends but none of starts. Name that column 'start'.")
    lasting = {
        record["label"]
        for record in table.records()
        if record.time("end") is not None and record["end"] != record["start"]
    }
    for record in table.records():
        start, end = record.time("start" if "start" in table.columns else "time"), record.time("end")
        if end is None and start is not None:
            if record["label"] in lasting and record.time("duration") is None:
                raise DataError(f"{record.where}: it has no end, unlike other '{record['label']}' rows. Fill it in.")
            end = start + (record.time("duration") or 0)
        if start is None and end is not None:
            raise DataError(f"{record.where}: it has an end but no start. Fill the cell in.")
        if kinetics and start is not None and end is not None:  # The clips are cut already, and named for the times.
            names = (f"{record['video']}_{start:06.0f}_{end:06.0f}", record["video"])
            yield Row(str(table.path), record.place, names, record["label"], group=record["video"])
        else:
            yield record.row(start, end)
