"""Tables with a row for each event or clip, and those with a row for each start and stop."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import pairwise

import numpy as np

from kinetrace.errors import DataError
from kinetrace.io.labels.headings import unit_of, words_of
from kinetrace.io.labels.reading import NotLabelsError
from kinetrace.io.labels.rows import IGNORED, WATCHED, Row, seconds
from kinetrace.io.labels.tables import Record, Table
from kinetrace.runtime.arrays import Doubles
from kinetrace.runtime.names import readable

STATUS_OF = dict.fromkeys(("start", "begin", "on", "onset"), "start")
STATUS_OF |= dict.fromkeys(("stop", "end", "off", "offset"), "stop") | {"point": "point", "instant": "point"}


def status_of(cell: str) -> str | None:
    """Of "START", "State stop" and the like."""
    return STATUS_OF.get(re.sub(r"^(state|event)[ _]", "", cell.lower()))


def status_column(table: Table) -> int | None:
    """The column that says of each row whether it is a start or a stop, if there is one."""
    if "end" in table.columns:
        return None
    for column in [*table.candidates.get("status", []), *table.candidates.get("label", [])[1:], *table.spare_columns]:
        found = set(map(status_of, set(table.values(column))))
        if "status" in table.reading.columns or (found >= {"start", "stop"}) or found == {"start"}:
            return column
    return None


def paired(
    records: Iterable[Record], role: str, key: Callable[[Record], Hashable], remedy: str
) -> Iterator[tuple[Record, float, float]]:
    """Each start with the next stop of the same `key`. Several starts wait in line."""
    running: defaultdict[Hashable, deque[tuple[Record, float]]] = defaultdict(deque)
    timed = [(record.required_time(role), record) for record in records]
    for time, record in sorted(timed, key=lambda pair: pair[0]):
        status, starts = status_of(record["status"]), running[key(record)]
        if status == "start":
            starts.append((record, time))
        elif status == "point":
            yield record, time, time
        elif status is None:
            raise DataError(f"{record.where}: '{record['status']}' is no start, stop or point. Write one of those.")
        elif starts:
            yield *starts.popleft(), time
        else:
            raise DataError(f"{record.where}: '{record['label']}' stops but never started. {remedy}")
    for record, _ in (start for starts in running.values() for start in starts):
        raise DataError(f"{record.where}: '{record['label']}' starts but never stops. {remedy}")


def start_stop_rows(table: Table) -> Iterator[Row]:
    column, role = status_column(table), "start" if "start" in table.columns else "time"
    if column is None or role not in table.columns:
        raise unknown_table(table, "times, and one that says start or stop", "time")
    table.assign("status", column)
    require_labels(table)

    def whose(record: Record) -> Hashable:
        return *record.whose, readable(record["label"]).casefold()

    return (record.row(start, end) for record, start, end in paired(table.records, role, whose, "Add the row."))


def unknown_table(table: Table, lacking: str, role: str) -> DataError:
    kind = DataError if {"start", "end"} & set(table.columns) else NotLabelsError
    return kind(
        f"{table.path}{table.sheet and f', sheet {table.sheet}'}: found no column of {lacking} among the headings "
        f"{table.listed()}. Name it with --label-column {role}=HEADING."
    )


def require_labels(table: Table) -> None:
    if "label" not in table.columns:
        raise unknown_table(table, "labels", "label")


def _times_in(table: Table, column: int) -> Doubles | None:
    """If every row that is filled has one."""
    try:
        cells = [record.cells[column] for record in table.records if record["label"].lower() != WATCHED]
        return np.array([seconds(cell, "") for cell in cells]) if cells else None
    except DataError:
        return None


def _check_no_times_are_dropped(table: Table) -> None:
    stated, columns = table.reading.columns, table.columns
    for role in ("start", "end", "label"):
        for other in table.candidates.get(role, [])[1:]:
            headings = [table.headings[at] for at in (columns[role], other)]
            alike = words_of(headings[0]) == words_of(headings[1])
            alike = alike or (role != "label" and unit_of(headings[0]) == unit_of(headings[1]))
            if alike and table.values(other) not in ([], table.values(columns[role])):
                raise DataError(
                    f"{table.path}: the heading '{table.header[other]}' repeats '{table.header[columns[role]]}' with "
                    f"other values. Give each event a row of its own, or pick one with --label-column {role}=NUMBER."
                )
    start = columns.get("start", columns.get("time"))
    if ({"end", "duration"} & set(columns) and start is not None) or {"start", "end"} & set(stated) - set(columns):
        return
    spare = {at: times for at in table.spare_columns[:50] if (times := _times_in(table, at)) is not None}
    if start is None:
        varying = [at for at, times in spare.items() if len(times) == 1 or np.ptp(times) > 0]
        suspects = [at for at, after in pairwise(varying) if after == at + 1 and (spare[at] < spare[after]).all()]
        suspects += [at for at in varying if all(re.fullmatch(r"\d+:\d\d[:.,\d]*", each) for each in table.values(at))]
        suspects = [at for at in suspects if table.header[at]]  # A data frame's index has no heading.
    elif (starts := _times_in(table, start)) is not None:
        later = [at for at, times in spare.items() if (times > starts).all() and table.header[at]]
        suspects = [at for at in later if at == start + 1 or np.ptp(spare[at] - starts) < np.ptp(starts) / 2]
    else:
        suspects = []
    for column in suspects:
        role = "start" if start is None else "end"
        raise DataError(
            f"{table.path}: the column {table.listed([column])} looks like times, but its heading is not known. "
            f"Name it with --label-column {role}=HEADING, or give --label-column {role}= if the table has none."
        )


def plain_rows(table: Table) -> Iterator[Row]:
    require_labels(table)
    columns, units, role = table.columns, table.units, "start" if "start" in table.columns else "time"
    if "end" in columns and role not in columns:
        raise unknown_table(table, "starts beside that of ends", "start")
    if not {"video", role} & set(columns):
        raise unknown_table(table, "videos or times", "start")
    _check_no_times_are_dropped(table)
    length = "end" if "end" in columns else "duration"
    if role in columns and length in columns and (units[role] == "frames") != (units[length] == "frames"):
        raise DataError(f"{table.path}: the {role} and the {length} differ in unit. Give --label-unit.")
    kinetics = "video" in columns and words_of(table.header[columns["video"]]) == ["youtube", "id"]
    records = [record for record in table.records if any(record[each] for each in columns)]
    lasting = {each["label"] for each in records if each.time("end") is not None and each["end"] != each[role]}
    for record in records:
        start, end, label = record.time(role), record.time("end"), record["label"]
        if end is None and start is not None:
            if label in lasting and record.time("duration") is None:
                raise DataError(f"{record.where}: it has no end, unlike other '{label}' rows. Fill it in.")
            end = start + (record.time("duration") or 0)
        if start is None and end is not None:
            raise DataError(f"{record.where}: it has an end but no start. Fill the cell in.")
        if start is None and role in columns and label.lower() not in ("", WATCHED, IGNORED):
            raise DataError(f"{record.where}: '{label}' has no times. Fill them in. Clips go in a table without times.")
        if kinetics and start is not None and end is not None:  # The clips are cut already, and named for the times.
            names = (f"{record['video']}_{start:06.0f}_{end:06.0f}", record["video"])
            yield Row(str(table.path), record.place, names, label, group=record["video"])
        else:
            yield record.row(start, end)
