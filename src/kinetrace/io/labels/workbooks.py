"""Reads spreadsheets. A small file can claim a vast sheet, so that is done in a child process under a cap on memory."""

import datetime
import zipfile
from pathlib import Path

from kinetrace.errors import DataError, VideoError
from kinetrace.runtime.names import from_cell
from kinetrace.runtime.subprocesses import memory_capped, run_in_subprocess

MAX_CELLS, MAX_UNPACKED_BYTES, MAX_MEMORY_BYTES = 5_000_000, 128 * 2**20, 2**29

Grid = list[list[str]]


class ClockCell(str):
    """A cell that the spreadsheet took for a time of day or a duration, in seconds."""


def sheets_of(path: Path) -> dict[str, Grid | None]:
    """A hidden sheet is None. A value in merged cells is repeated down their rows."""
    try:
        return run_in_subprocess(str(path), _sheets, path)
    except VideoError as error:
        raise DataError(
            f"{path}: this spreadsheet is damaged, or above the limit of {MAX_CELLS:,} cells. Save it as CSV."
        ) from error


def _sheets(path: Path) -> dict[str, Grid | None]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    too_large = DataError(
        f"{path}: above the limit for a spreadsheet, of {MAX_CELLS:,} cells or {MAX_UNPACKED_BYTES // 2**20} MB "
        "unpacked. Delete any stray cell far from the table, or save it as CSV."
    )
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise too_large
    grids, cells = dict[str, Grid | None](), 0
    try:
        with memory_capped(MAX_MEMORY_BYTES), CalamineWorkbook.from_path(str(path)) as book:
            for name, visible in ((each.name, each.visible) for each in book.sheets_metadata):
                if visible != SheetVisibleEnum.Visible:
                    grids[name] = None
                    continue
                sheet = book.get_sheet_by_name(name)
                last_row, last_column = sheet.end or (0, 0)
                if (cells := cells + (last_row + 1) * (last_column + 1)) > MAX_CELLS:
                    raise too_large
                grids[name] = grid = [list(map(_as_text, row)) for row in sheet.to_python(skip_empty_area=False)]
                for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
                    for row in grid[top + 1 : bottom + 1] if top < len(grid) and left < len(grid[top]) else ():
                        row[left] = grid[top][left]
    except CalamineError as error:
        raise DataError(f"{path}: not a readable spreadsheet ({error}). Save it again as XLSX or CSV.") from error
    return grids


def _as_text(cell: object) -> str:
    if isinstance(cell, datetime.time):
        cell = datetime.datetime.combine(datetime.date.min, cell) - datetime.datetime.min
    if isinstance(cell, datetime.timedelta):
        return ClockCell(f"{cell.total_seconds()} s")
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else from_cell(str(cell).strip())
