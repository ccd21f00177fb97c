"""Label Studio's JSON and JSON-MIN exports: timelines in frames, segments in seconds, and choices."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from kinetrace.errors import DataError
from kinetrace.io.labels.reading import Reading
from kinetrace.io.labels.rows import Row

# A result's control, and its value.
Result = tuple[str, dict[str, Any]]


def is_task(item: dict[str, Any]) -> bool:
    regions = (value for value in item.values() if isinstance(value, list) and value and isinstance(value[0], dict))
    return bool({"task", "data"} & set(item)) or any({"timelinelabels", "labels"} & set(each[0]) for each in regions)


def _results(item: dict[str, Any]) -> list[Result]:
    if not {"task", "data"} & set(item):
        return [
            (name, each)
            for name, own in item.items()
            if isinstance(own, list)
            for each in own
            if isinstance(each, dict)
        ]
    annotations = [item["annotation"]] if "annotation" in item else item["annotations"]
    results = (result for each in annotations if not each.get("was_cancelled") for result in each["result"])
    return [(str(each.get("from_name", "")), each["value"]) for each in results if each.get("type") != "relation"]


def _names(item: dict[str, Any]) -> tuple[str, str]:
    data = item.get("task", item).get("data", item)
    link = data.get("video") or data.get("video_url")
    link = link or next(
        value for value in [*data.values(), ""] if isinstance(value, str) and ("." in value or not value)
    )
    name = unquote(link.partition("?d=")[2] or link.partition("?")[0])
    return name, re.sub(r"(?<=/)[0-9a-f]{8}-(?=[^/]*$)", "", name)  # Uploads get a prefix.


def _rate(path: Path, item: dict[str, Any], reading: Reading) -> float:
    project = item.get("project")
    config = project.get("label_config", "") if isinstance(project, dict) else ""
    configured = re.search(r'framerate="([\d.]+)"', config, re.IGNORECASE)
    if rate := reading.rate or (configured and float(configured[1])):
        return rate
    raise DataError(
        f"{path}: Label Studio counts frames at the frameRate of the labelling configuration (24 unless "
        "it was set), which the export leaves out. Give it with --label-rate."
    )


def label_studio_rows(path: Path, tasks: list[dict[str, Any]], reading: Reading) -> Iterator[Row]:
    """Choices label whole videos, unless the project has segments: then they say something else, such as quality."""
    results = list(map(_results, tasks))
    timed, unread = any({"ranges", "start"} & set(value) for own in results for _, value in own), set[str]()
    for number, (item, own) in enumerate(zip(tasks, results, strict=True), 1):
        place, names = f"task {number}", _names(item)
        for control, value in own:
            if "ranges" in value:
                rate = _rate(path, item, reading)
                spans = [((each["start"] - 1) / rate, each["end"] / rate) for each in value["ranges"]]
                labels, unit = value.get("timelinelabels"), f"frames at {rate:g} a second"
            elif "start" in value and "labels" in value:
                spans, labels, unit = [(float(value["start"]), float(value["end"]))], value["labels"], "seconds"
            elif "choices" in value and not timed:
                yield from (Row(str(path), place, names, str(label), tags=(control,)) for label in value["choices"])
                continue
            else:
                unread.add(control)
                continue
            for label, span in ((label, span) for label in labels or [""] for span in spans):
                yield Row(str(path), place, names, str(label), *span, (control,), clock="player", unit=unit)
    for control in sorted(unread):
        reading.note(path, f"'{control}' marks no stretches of time, so it is left out.")
