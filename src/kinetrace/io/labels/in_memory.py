"""Labels as values: a DataFrame, rows, or a dict. JSON files of plain records are read the same way."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from kinetrace.data.events import Event
from kinetrace.errors import UsageError
from kinetrace.io.labels.headings import columns_by_role
from kinetrace.io.labels.reading import Reading
from kinetrace.io.labels.tables import Table

TUPLES = {2: ("video", "label"), 4: ("video", "start", "end", "label")}


def is_in_memory(labels: object) -> bool:
    """Whether `labels` are the labels themselves, and not the names of files."""
    if isinstance(labels, Sequence) and not isinstance(labels, str):
        return any(not isinstance(each, str | os.PathLike) for each in labels)
    return isinstance(labels, Mapping) or hasattr(labels, "to_dict")


def _record(row: Any) -> Mapping[Any, Any]:
    if isinstance(row, Event):
        return asdict(row)
    if isinstance(row, Mapping):
        return row
    if hasattr(row, "_asdict"):
        return dict(row._asdict())
    if isinstance(row, tuple | list) and len(row) in TUPLES:
        return dict(zip(TUPLES[len(row)], row, strict=True))
    raise UsageError(f"A label is a dict, an Event, (video, label) or (video, start, end, label); not {row!r:.80}.")


def records_of(labels: Any) -> list[Mapping[Any, Any]]:
    """A dict has columns by name; or, by video, a label or a list of (start, end, label)."""
    if hasattr(labels, "to_dict"):
        labels = labels.to_dict("records") if hasattr(labels, "columns") else labels.to_dict()
    if not isinstance(labels, Mapping):
        return list(map(_record, labels))
    if {"label", "start"} & set(columns_by_role(list(map(str, labels)))):
        columns = [
            list(each) if isinstance(each, Iterable) and not isinstance(each, str) else [each]
            for each in labels.values()
        ]
        if len(set(map(len, columns))) > 1:
            raise UsageError("The columns of the labels differ in length.")
        return [dict(zip(labels, row, strict=True)) for row in zip(*columns, strict=True)]
    return [
        {**_record((video, *each) if isinstance(each, tuple | list) else each), "video": video}
        for video, own in labels.items()
        for each in (own if isinstance(own, list | tuple) else [(own,)])
    ]


def table_of(path: Path, records: Sequence[Mapping[Any, Any]], reading: Reading) -> Table:
    """Its rows are numbered from 1. A column that is None throughout is left out."""
    keys = list(dict.fromkeys(key for record in records for key, value in record.items() if value is not None))
    grid = [[_cell(record.get(key)) for key in keys] for record in records]
    return Table(path, "", [list(map(str, keys)), *grid], 0, reading, first_row=0)


def _cell(value: object) -> str:
    if hasattr(value, "total_seconds"):
        value = value.total_seconds()
    return "" if value is None or str(value) in ("nan", "<NA>") else str(value).strip()
