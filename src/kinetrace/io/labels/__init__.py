"""Reads label files of any supported format, which is recognised from the file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from charset_normalizer import from_bytes

from kinetrace.data.folders import entries_in
from kinetrace.errors import DataError
from kinetrace.io.labels import boris, elan, json_files, kth, number_lists, subtitles, tables
from kinetrace.io.labels.rows import Row
from kinetrace.problems import ReportProblem, label_problem, log_problem

WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
ENDINGS = {*WORKBOOKS, ".csv", ".tsv", ".txt", ".json", ".eaf", ".vtt", ".srt"}
LARGEST_FILE_BYTES, MAX_LINES, MAX_SEPARATORS = 64 * 2**20, 2_000_000, 20_000_000
LATEST_SECONDS = 1e12


class _NotLabelsError(DataError):
    pass


def read_labels(
    paths: Sequence[Path], frame_rate: float | None = None, report: ReportProblem = log_problem
) -> list[Row]:
    """The rows of some files, and of the label files in some folders. `frame_rate` is for those that count frames."""
    rows: list[Row] = []
    for path in dict.fromkeys(paths):
        if not path.is_dir():
            rows += _rows_of(path, frame_rate)
            continue
        for file in label_files(path):
            try:
                rows += _rows_of(file, frame_rate)
            except _NotLabelsError:
                if file.suffix.lower() != ".txt":
                    raise
                report(label_problem(f"{file}: not a label file, so it is left out."))
    if not rows:
        raise DataError(f"{', '.join(map(str, paths))}: no labels were found here. Check the path.")
    for row in rows:
        if not all(abs(time or 0) < LATEST_SECONDS for time in (row.start, row.end)):
            raise DataError(f"{row.file}, {row.place}: its times cannot be those of a video. Mend them.")
    return rows


def label_files(folder: Path) -> Iterator[Path]:
    for entry in entries_in(folder):
        if entry.is_dir() and not entry.is_symlink():
            yield from label_files(entry)
        elif entry.suffix.lower() in ENDINGS and not entry.name.startswith("~$"):  # Excel's lock file
            yield entry


def _rows_of(path: Path, frame_rate: float | None) -> list[Row]:
    if not path.is_file():
        raise DataError(f"{path}: no such label file. Check the path.")
    if path.stat().st_size > LARGEST_FILE_BYTES:
        raise DataError(f"{path}: above the limit of {LARGEST_FILE_BYTES // 2**20} MB for a label file. Split it.")
    if path.suffix.lower() in WORKBOOKS:
        found = tables.workbook_tables(path, frame_rate)
    else:
        text = str(from_bytes(path.read_bytes(), threshold=2, cp_isolation=["utf_8", "utf_16", "cp1252"]).best() or "")
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        if text.count("\n") > MAX_LINES or sum(map(text.count, ",;\t|")) > MAX_SEPARATORS:
            raise DataError(f"{path}: above the limit of {MAX_LINES:,} lines or {MAX_SEPARATORS:,} cells. Split it.")
        if text.lstrip().startswith("<"):
            return list(elan.eaf_rows(path))
        if text.lstrip().startswith(("{", "[")) and path.suffix.lower() not in {".csv", ".tsv"}:
            return list(json_files.json_rows(path, text, frame_rate))
        if text.lstrip().startswith("WEBVTT") or path.suffix.lower() == ".srt" or subtitles.TIMING.search(text[:1000]):
            return list(subtitles.subtitle_rows(path, text))
        table = tables.text_table(path, text, frame_rate)
        lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
        if table is None and lines:
            if any(kth.KTH_LINE.match(line) for _, line in lines):
                return list(kth.kth_rows(path, lines))
            if elan.is_tab_export(lines):
                return list(elan.tab_export_rows(path, lines))
            if number_lists.is_number_list(lines):
                return list(number_lists.number_list_rows(path, lines, frame_rate))
        found = [table] if table else []
    if not found:
        raise _NotLabelsError(
            f"{path}: not a known label format. A table needs a header with 'label' and with 'video' or 'start'."
        )
    return [row for table in found for row in (boris.boris_rows if boris.is_boris(table) else tables.plain_rows)(table)]
