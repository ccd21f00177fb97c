"""kinetrace's own JSON, and how it is told from that of other tools."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kinetrace.errors import DataError
from kinetrace.io.labels.activitynet import activitynet_rows
from kinetrace.io.labels.label_studio import label_studio_rows
from kinetrace.io.labels.rows import Row, seconds


def json_rows(path: Path, text: str, frame_rate: float | None) -> Iterator[Row]:
    try:
        document = json.loads(text)
        if isinstance(document, dict) and not {"task", "data"} & set(document):
            yield from activitynet_rows(path, document.get("database", document))
            return
        for number, item in enumerate(document if isinstance(document, list) else [document], 1):
            if "label" in item and "video" in item:
                yield from _own(path, f"item {number}", item)
            else:
                yield from label_studio_rows(path, f"task {number}", item, frame_rate)
    except json.JSONDecodeError as error:
        raise DataError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}). Mend it there.") from error
    except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise DataError(
            f"{path}: this JSON is not from kinetrace, ActivityNet or Label Studio's JSON export."
        ) from error


def _own(path: Path, place: str, item: dict[str, Any]) -> Iterator[Row]:
    times = (item.get("start"), item.get("end", item.get("start")))
    start, end = (None if time is None else seconds(str(time), f"{path}, {place}") for time in times)
    group = None if item.get("group") is None else str(item["group"])
    label = "" if item["label"] is None else str(item["label"]).strip()
    yield Row(str(path), place, (str(item["video"]),), label, start, start if end is None else end, group=group)
