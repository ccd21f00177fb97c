"""Datavyu's exports: one column of cells a file, or all side by side as `column.onset` and so on."""

import re
from collections.abc import Iterator
from dataclasses import replace

from kinetrace.io.labels.rows import Row, seconds
from kinetrace.io.labels.tables import MISSING, Table

NO_CODE = MISSING | {"."}


def _time(cell: str, where: str) -> float:
    """In milliseconds, or as 00:01:02:500."""
    return seconds(re.sub(r"^(\d+:\d\d:\d\d):", r"\1.", cell), where, 1e-3)


def datavyu_rows(table: Table) -> Iterator[Row]:
    """A cell's label is its code, or `name/value` for each of several. One with no code takes its column's name."""
    headings = list(map(str.lower, table.header))
    for prefix in (heading.removesuffix("onset") for heading in headings if heading.endswith("onset")):
        if f"{prefix}offset" not in headings:
            continue
        onset, offset = (headings.index(prefix + name) for name in ("onset", "offset"))
        codes = [at for at in range(offset + 1, len(headings)) if headings[at].startswith(prefix)]
        if (chosen := table.columns.get("label")) in codes:
            codes = [chosen] if "label" in table.reading.columns else codes
        for record in (record for record in table.records if record.cells[onset].lower() not in MISSING):
            tier = (
                record.cells[headings.index("column")]
                if "column" in headings
                else table.header[onset][: len(prefix)][:-1]
            )
            values = {table.header[at][len(prefix) :]: record.cells[at] for at in codes}
            values = {
                name: value for name, value in values.items() if value.lower() not in NO_CODE and value != f"<{name}>"
            }
            start, end = (_time(record.cells[at], record.where) for at in (onset, offset))
            for label in [value if len(codes) == 1 else f"{name}/{value}" for name, value in values.items()] or [tier]:
                row = record.row(start, end or start, label)  # A point has no offset.
                yield replace(row, tags=(tier,) if tier else (), clock="player", unit="ms")
