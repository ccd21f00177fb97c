"""BORIS's projects, and its aggregated and tabular exports, old and new."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from kinetrace.errors import DataError
from kinetrace.io.labels.plain import paired, require_labels, unknown_table
from kinetrace.io.labels.reading import Reading
from kinetrace.io.labels.rows import Playlist, Row, seconds, signed_seconds
from kinetrace.io.labels.tables import Record, Table

KINDS = {"START", "STOP", "STATE", "POINT"}
NO_SUBJECT, NO_FILE = "No focal subject", ("Not found", "NA", "")
REMEDY = "Use BORIS's Fix unpaired events."


def is_boris(table: Table) -> bool:
    own = {"behavior type", "media file path", "media file", "observation id"} & set(map(str.lower, table.header))
    return bool(own) and any(KINDS & set(table.values(column)) for column in table.candidates.get("status", []))


def with_modifiers(label: str, modifiers: Sequence[str], reading: Reading) -> str:
    return "/".join([label, *(each for each in modifiers if reading.modifiers and each not in ("", "None", "NA"))])


def modifiers_of(record: Record) -> tuple[str, ...]:
    columns = (at for at, heading in enumerate(record.table.header) if heading.lower().startswith("modifier"))
    return tuple(part for at in columns for part in record.cells[at].split("|"))


def note_modifiers(path: Path, reading: Reading, modifiers: Iterator[str]) -> None:
    if not reading.modifiers and any(each not in ("", "None", "NA") for each in modifiers):
        reading.note(path, "its modifiers are not read. To learn each as an action of its own, add --modifiers.")


def boris_rows(table: Table) -> Iterator[Row]:
    # The user's variables stand before BORIS's own columns, and can have any name.
    headings = list(map(str.lower, table.header))
    own = {"subject": "subject", "behavior": "label", "status": "status", "behavior type": "status", "time": "time"}
    own |= {"start (s)": "start", "stop (s)": "end", "media file name": "video"}
    for heading, role in own.items():
        if heading in headings and role not in table.reading.columns:
            table.assign(role, len(headings) - 1 - headings[::-1].index(heading))
    require_labels(table)
    if not {"time", "start"} & set(table.columns):
        raise unknown_table(table, "times", "time")
    note_modifiers(table.path, table.reading, (each for record in table.records for each in modifiers_of(record)))
    observations = defaultdict(list)
    for record in table.records:
        observations[record["observation"]].append(record)
    for records in observations.values():
        playlist, offset = _playlist(table, records), _time_offset(table, records[0])
        aggregated = "start (s)" in headings or "time" not in table.columns
        events = _aggregated(records) if aggregated else paired(records, "time", _whose, REMEDY)
        for record, start, end in events:
            row = record.row(
                start - offset, end - offset, with_modifiers(record["label"], modifiers_of(record), table.reading)
            )
            # BORIS looks for the file at the shifted time, and may find none.
            videos = _media(record)[:1] if record["video"] in NO_FILE else ()
            subject = None if row.subject == NO_SUBJECT else row.subject
            yield replace(row, videos=videos or row.videos, playlist=playlist, subject=subject, clock="player")


def _whose(record: Record) -> tuple[str, ...]:
    return record["subject"], record["label"], *(modifiers_of(record) if record.table.reading.modifiers else ())


def _aggregated(records: list[Record]) -> Iterator[tuple[Record, float, float]]:
    for record in records:
        start = record.required_time("start")
        yield record, start, start if record["status"].upper() == "POINT" else record.required_time("end")


def _in_preamble(table: Table, name: str) -> list[str]:
    return [cells[1] for cells in table.preamble if len(cells) > 1 and cells[0].lower() == name]


def _time_offset(table: Table, record: Record) -> float:
    """BORIS adds an observation's offset to the media time of each event."""
    text = next(iter(_in_preamble(table, "time offset (s)")), record["time_offset"]) or "0"
    return signed_seconds(text, f"{table.path}, time offset")


def _media(record: Record) -> tuple[str, ...]:
    """The files of the first player."""
    if not record["source"].lower().startswith("player #1:"):
        return ()
    return tuple(record["source"].split("|")[0].partition(":")[2].split(";"))


def _playlist(table: Table, records: list[Record]) -> Playlist | None:
    first = records[0]
    if videos := _media(first):
        lengths = first["media_durations"].split("|")[0].split(";")
        if len(videos) == len(lengths) > 1:
            return Playlist(videos, tuple(seconds(length, first.where) for length in lengths))
        return Playlist(videos) if len(videos) > 1 else None
    # Old exports name only the files in which something was scored, and the length of all together.
    in_order = sorted(records, key=lambda record: record.time("start") or record.time("time") or 0)
    videos = tuple(_in_preamble(table, "player #1") or dict.fromkeys(record["video"] for record in in_order))
    return Playlist(videos, total=first.time("total")) if first["total"] and all(videos) else None


def project_rows(path: Path, project: dict[str, Any], reading: Reading) -> Iterator[Row]:
    """An event of a state starts it or, if it runs for that subject and those modifiers, stops it."""
    states = {each["code"] for each in project["behaviors_conf"].values() if each["type"].lower().startswith("state")}
    observations = {name: each for name, each in project["observations"].items() if each["events"]}
    events = (event for each in observations.values() for event in each["events"])
    note_modifiers(path, reading, (part for event in events for part in event[3].split("|")))
    for name, observation in observations.items():
        if observation["type"] != "MEDIA":
            reading.note(path, f"the observation '{name}' is not of a video, so it is left out.")
            continue
        videos, offset = tuple(map(str, observation["file"]["1"])), float(observation.get("time offset", 0))
        lengths = observation.get("media_info", {}).get("length", {})
        known = tuple(float(lengths[video]) for video in videos) if set(videos) <= set(lengths) else None
        if observation.get("media_creation_date_as_offset") or not videos:
            raise DataError(
                f"{path}, observation {name}: its times are not those of a video. Export its events instead."
            )
        playlist, running = Playlist(videos, known) if len(videos) > 1 else None, dict[tuple[str, str, str], float]()
        for time, subject, code, modifiers, *_ in sorted(observation["events"], key=lambda event: float(event[0])):
            key, end = (str(subject), str(code), str(modifiers)), float(time) - offset
            if code in states and key not in running:
                running[key] = end
                continue
            start, label = running.pop(key, end), with_modifiers(key[1], key[2].split("|"), reading)
            place, tags = f"observation {name} at {start + offset:g} s", (key[0] or NO_SUBJECT,)
            yield Row(
                str(path),
                place,
                videos,
                label,
                start,
                end,
                tags,
                playlist=playlist,
                subject=key[0] or None,
                clock="player",
            )
        for (_, code, _), start in running.items():
            raise DataError(
                f"{path}, observation {name}: '{code}' starts at {start + offset:g} s but never stops. {REMEDY}"
            )
