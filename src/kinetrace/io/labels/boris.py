"""BORIS's aggregated and tabular exports, old and new."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from kinetrace.errors import DataError
from kinetrace.io.labels.rows import Playlist, Row, seconds
from kinetrace.io.labels.tables import Record, Table

KINDS = {"START", "STOP", "STATE", "POINT"}


def is_boris(table: Table) -> bool:
    return any(record["status"].upper() in KINDS for record in table.records())


def boris_rows(table: Table) -> Iterator[Row]:
    observations = defaultdict(list)
    for record in table.records():
        observations[record["observation"]].append(record)
    for records in observations.values():
        playlist, offset = _playlist(table, records), _time_offset(table, records[0])
        for record, start, end in _paired(records) if "start" not in table.columns else _aggregated(records):
            yield replace(record.row(start - offset, end - offset), playlist=playlist)


def _required_time(record: Record, role: str) -> float:
    if (time := record.time(role)) is None:
        raise DataError(f"{record.where}: the {role} is missing. Mend the event in BORIS and export again.")
    return time


def _aggregated(records: list[Record]) -> Iterator[tuple[Record, float, float]]:
    for record in records:
        start = _required_time(record, "start")
        yield record, start, start if record["status"].upper() == "POINT" else _required_time(record, "end")


def _paired(records: list[Record]) -> Iterator[tuple[Record, float, float]]:
    """One behaviour can run twice at once, with different modifiers; the starts then wait in line."""
    running: defaultdict[tuple[str, str], list[Record]] = defaultdict(list)
    for record in sorted(records, key=lambda record: _required_time(record, "time")):
        time, status = _required_time(record, "time"), record["status"].upper()
        starts = running[record["subject"], record["label"]]
        if status == "START":
            starts.append(record)
        elif status != "STOP":
            yield record, time, time
        elif starts:
            yield starts[0], _required_time(starts.pop(0), "time"), time
        else:
            raise DataError(
                f"{record.where}: '{record['label']}' stops but never started. Use BORIS's Fix unpaired events."
            )
    for record in (record for starts in running.values() for record in starts):
        raise DataError(f"{record.where}: '{record['label']}' starts but never stops. Use BORIS's Fix unpaired events.")


def _in_preamble(table: Table, name: str) -> list[str]:
    return [cells[1] for cells in table.preamble if len(cells) > 1 and cells[0].lower() == name]


def _time_offset(table: Table, record: Record) -> float:
    """BORIS adds an observation's offset to the media time of each event."""
    text = next(iter(_in_preamble(table, "time offset (s)")), record["time_offset"]) or "0"
    return seconds(text.removeprefix("-"), f"{table.path}, time offset") * (-1 if text.startswith("-") else 1)


def _playlist(table: Table, records: list[Record]) -> Playlist | None:
    first = records[0]
    if first["source"].lower().startswith("player #1:"):
        videos = tuple(first["source"].split("|")[0].partition(":")[2].split(";"))
        lengths = first["media_durations"].split("|")[0].split(";")
        if len(videos) == len(lengths) > 1:
            return Playlist(videos, tuple(seconds(length, first.where) for length in lengths))
        return Playlist(videos) if len(videos) > 1 else None
    # Old exports name only the files in which something was scored, and the length of all together.
    in_order = sorted(records, key=lambda record: record.time("start") or record.time("time") or 0)
    videos = tuple(_in_preamble(table, "player #1") or dict.fromkeys(record["video"] for record in in_order))
    return Playlist(videos, total=first.time("total")) if first["total"] and all(videos) else None
