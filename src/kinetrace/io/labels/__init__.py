"""Reads label files of any supported format, which is recognised from the file unless it is stated."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from charset_normalizer import from_bytes

from kinetrace.data.folders import entries_in
from kinetrace.errors import DataError
from kinetrace.io.labels import audacity, bento, elan, frames, json_files, kth, number_lists, subtitles, tables, via
from kinetrace.io.labels.in_memory import records_of, table_of
from kinetrace.io.labels.project import project_rows
from kinetrace.io.labels.reading import NotLabelsError, Reading
from kinetrace.io.labels.rows import Row
from kinetrace.io.labels.table_kinds import KINDS, table_rows
from kinetrace.io.labels.workbooks import sheets_of
from kinetrace.io.project_file import PROJECT_ENDING
from kinetrace.problems import label_problem

WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
ENDINGS = {*WORKBOOKS, PROJECT_ENDING, ".csv", ".tsv", ".txt", ".json", ".eaf", ".vtt", ".srt", ".boris", ".annot"}
LARGEST_FILE_BYTES, MAX_LINES, MAX_SEPARATORS = 64 * 2**20, 2_000_000, 20_000_000
LATEST_SECONDS = 1e12


def read_rows(paths: Sequence[Path], reading: Reading) -> list[Row]:
    """The rows of some files, and of the label files in some folders."""
    rows: list[Row] = []
    for path in dict.fromkeys(paths):
        if not path.is_dir():
            rows += _rows_of(path, reading)
            continue
        for file in label_files(path):
            try:
                rows += _rows_of(file, reading)
            except NotLabelsError:
                if file.suffix.lower() != ".txt":
                    raise
                reading.note(file, "not a label file, so it is left out.")
    if not rows:
        raise DataError(f"{', '.join(map(str, paths))}: no labels were found here. Check the path.")
    return rows


def rows_in_memory(labels: object, reading: Reading) -> list[Row]:
    if not (records := records_of(labels)):
        raise DataError("The labels are empty.")
    return _finished(*table_rows(table_of(Path("the labels"), records, reading)), reading)


def label_files(folder: Path) -> Iterator[Path]:
    for entry in entries_in(folder):
        if entry.is_dir() and not entry.is_symlink():
            yield from label_files(entry)
        elif entry.suffix.lower() in ENDINGS and not entry.name.startswith("~$"):  # Excel's lock file
            yield entry


def _finished(name: str, rows: Iterable[Row], reading: Reading) -> list[Row]:
    """With the name of their format, and with frames as seconds if their rate was given."""
    finished = []
    for row in rows:
        if not all(abs(time or 0) < LATEST_SECONDS for time in (row.start, row.end)):
            raise DataError(f"{row.file}, {row.place}: its times cannot be those of a video. Mend them.")
        if row.clock == "frames" and (rate := reading.rate) and row.start is not None and row.end is not None:
            unit = f"frames at {rate:g} a second"
            row = replace(row, start=row.start / rate, end=row.end / rate, clock="picture", unit=unit)
        finished.append(replace(row, format=name))
    return finished


def _rows_of(path: Path, reading: Reading) -> list[Row]:
    if not path.is_file():
        raise DataError(f"{path}: no such label file. Check the path.")
    if path.suffix.lower() == PROJECT_ENDING:
        return _finished("studio", project_rows(path, reading), reading)
    if path.stat().st_size > LARGEST_FILE_BYTES:
        raise DataError(f"{path}: above the limit of {LARGEST_FILE_BYTES // 2**20} MB for a label file. Split it.")
    if path.suffix.lower() in WORKBOOKS:
        return _workbook_rows(path, reading)
    text = text_of(path, reading).replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > MAX_LINES or sum(map(text.count, ",;\t|")) > MAX_SEPARATORS:
        raise DataError(f"{path}: above the limit of {MAX_LINES:,} lines or {MAX_SEPARATORS:,} cells. Split it.")
    return _finished(*_text_rows(path, text, reading), reading)


def text_of(path: Path, reading: Reading) -> str:
    encodings = [reading.encoding] if reading.encoding else ["utf_8", "utf_16", "cp1252"]
    decoded = from_bytes(path.read_bytes(), threshold=2, cp_isolation=encodings).best()
    if decoded is None:
        raise DataError(f"{path}: not text in {' or '.join(encodings)}. Give its encoding with --label-encoding.")
    if (
        decoded.encoding == "cp1252"
        and not reading.encoding
        and (odd := re.search(r"\w*[^\0-~]+\w*", str(decoded)[:100_000]))
    ):
        reading.note(
            path, f"taken as Windows-1252, which gives '{odd[0][:40]}'. If that is garbled, give --label-encoding."
        )
    return str(decoded)


def _text_rows(path: Path, text: str, reading: Reading) -> tuple[str, Iterable[Row]]:
    """The name of the format, and the rows."""
    start, ending = text.lstrip()[:1000], path.suffix.lower()
    if start.startswith("<") and reading.takes("elan", True):
        return "elan", elan.eaf_rows(path)
    if start.startswith(("{", "[")) and ending not in {".csv", ".tsv"}:
        return json_files.json_rows(path, text, reading)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    cued = start.startswith("WEBVTT") or ending == ".srt" or subtitles.TIMING.search(start)
    signed: list[tuple[str, object, Callable[[], Iterable[Row]]]] = [
        ("subtitles", cued, lambda: subtitles.subtitle_rows(path, text)),
        ("bento", start.startswith(bento.SIGNATURE), lambda: bento.bento_rows(path, lines)),
        ("via", any(via.HEADER in line for _, line in lines[:20]), lambda: via.via_csv_rows(path, lines)),
    ]
    for name, looks_so, read in signed:
        if reading.takes(name, looks_so):
            return name, read()
    if reading.format in (None, *KINDS) and (table := tables.text_table(path, text, reading)):
        return table_rows(table)
    headless: list[tuple[str, Callable[[], bool], Callable[[], Iterable[Row]]]] = [
        ("kth", lambda: any(kth.KTH_LINE.match(line) for _, line in lines), lambda: kth.kth_rows(path, lines)),
        ("audacity", lambda: audacity.is_audacity(lines), lambda: audacity.audacity_rows(path, lines)),
        ("elan", lambda: elan.is_tab_export(lines), lambda: elan.tab_export_rows(path, lines)),
        ("thumos", lambda: number_lists.is_thumos(lines), lambda: number_lists.thumos_rows(path, lines)),
        (
            "mmaction",
            lambda: number_lists.is_number_list(lines),
            lambda: number_lists.mmaction_rows(path, lines, reading),
        ),
        ("mstcn", lambda: frames.is_mstcn(lines), lambda: frames.mstcn_rows(path, lines)),
    ]
    for name, check, read in headless if lines and not reading.columns else ():
        if reading.takes(name, not reading.format and check()):
            return name, read()
    raise _unknown(path, [cell.strip(' "') for _, line in lines[:1] for cell in re.split(r"[,;\t|]", line[:2000])])


def _workbook_rows(path: Path, reading: Reading) -> list[Row]:
    sheets, rows, errors = sheets_of(path), [], []
    for table in tables.workbook_tables(path, sheets, reading):
        if {"label", "time"} & set(table.columns) or not table.sheet:
            rows += _finished(*table_rows(table), reading)
            continue
        try:  # One sheet whose headings are not understood does not cost the others.
            rows += _finished(*table_rows(table), reading)
        except DataError as error:
            errors.append(error)
    if not rows:
        raise next(iter(errors), None) or _unknown(path, next((grid[0] for grid in sheets.values() if grid), []))
    for failure in errors:
        reading.report(label_problem(str(failure), serious=True))
    return rows


def _unknown(path: Path, headings: list[str]) -> NotLabelsError:
    return NotLabelsError(
        f"{path}: not a known label format. Its first row has {tables.listed(headings) or 'nothing'}. If it is a "
        "table, name its columns, as in --label-column label=HEADING. Otherwise give --label-format."
    )
