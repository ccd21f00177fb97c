"""Tells the table of one tool from that of another."""

from collections.abc import Callable, Iterable

from kinetrace.errors import DataError
from kinetrace.io.labels import boris, datavyu, elan, frames, observer, plain
from kinetrace.io.labels.headings import is_datavyu
from kinetrace.io.labels.rows import Row
from kinetrace.io.labels.tables import Table

KINDS: dict[str, tuple[Callable[[Table], bool], Callable[[Table], Iterable[Row]]]] = {
    "boris": (boris.is_boris, boris.boris_rows),
    "observer": (observer.is_observer, observer.observer_rows),
    "datavyu": (lambda table: is_datavyu(table.header), datavyu.datavyu_rows),
    "elan": (elan.has_tier_columns, elan.tier_column_rows),
    "frames": (frames.is_per_frame, frames.per_frame_rows),
    "start-stop": (lambda table: plain.status_column(table) is not None, plain.start_stop_rows),
    "table": (lambda _: True, plain.plain_rows),
}


def table_rows(table: Table) -> tuple[str, list[Row]]:
    """The name of the format, and the rows."""
    name = table.reading.format or next(name for name, (looks_so, _) in KINDS.items() if looks_so(table))
    if name not in KINDS:
        raise DataError(f"{table.path}: this is a table, and not in the format '{name}'. Leave --label-format out.")
    return name, list(KINDS[name][1](table))
