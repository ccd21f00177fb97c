"""The event logs that Noldus's The Observer XT exports."""

from collections.abc import Iterator
from dataclasses import replace

from kinetrace.io.labels.boris import modifiers_of, note_modifiers, with_modifiers
from kinetrace.io.labels.plain import paired, require_labels, unknown_table
from kinetrace.io.labels.rows import Row
from kinetrace.io.labels.tables import Record, Table


def is_observer(table: Table) -> bool:
    headings = set(map(str.lower, table.header))
    return "event_type" in headings and any(each.startswith("time_relative") for each in headings)


def observer_rows(table: Table) -> Iterator[Row]:
    """An observation is named after its video. Times count from its start, which must be that of the video."""
    headings, stated = list(map(str.lower, table.header)), table.reading.columns
    for heading in ("time_relative_hms", "time_relative_hmsf", "time_relative_sf"):  # The last is the finest.
        if heading in headings and "time" not in stated:
            table.assign("time", headings.index(heading))
    if "observation" in table.columns and "video" not in stated:
        table.assign("video", table.columns["observation"])
    require_labels(table)
    if "time" not in table.columns:
        raise unknown_table(table, "times", "time")
    note_modifiers(table.path, table.reading, (each for record in table.records for each in modifiers_of(record)))

    def whose(record: Record) -> tuple[str, ...]:
        return record["video"], record["subject"], record["label"]

    scored = (record for record in table.records if record["label"])  # The others are comments.
    for record, start, end in paired(scored, "time", whose, "Stop it in the event log, and export again."):
        label = with_modifiers(record["label"], modifiers_of(record), table.reading)
        yield replace(record.row(start, end, label), clock="player")
