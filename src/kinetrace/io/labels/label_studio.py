"""Label Studio's JSON export."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from kinetrace.errors import DataError
from kinetrace.io.labels.rows import Row


def label_studio_rows(path: Path, place: str, item: dict[str, Any], frame_rate: float | None) -> Iterator[Row]:
    data, project = item.get("task", item)["data"], item.get("project")
    configured = (
        re.search(r'framerate="([\d.]+)"', project.get("label_config", ""), re.IGNORECASE)
        if isinstance(project, dict)
        else None
    )
    frame_rate = frame_rate or (float(configured[1]) if configured else None)
    link = (
        data.get("video")
        or data.get("video_url")
        or next(value for value in [*data.values(), ""] if "." in str(value) or not value)
    )
    name = unquote(link.partition("?d=")[2] or link.partition("?")[0])
    names = (name, re.sub(r"(?<=/)[0-9a-f]{8}-(?=[^/]*$)", "", name))  # Uploads get a prefix.
    annotations = [item["annotation"]] if "annotation" in item else item["annotations"]
    for result in (result for each in annotations if not each.get("was_cancelled") for result in each["result"]):
        value, tags = result["value"], (str(result.get("from_name", "")),)
        for label in value.get("choices", []):
            yield Row(str(path), place, names, str(label), tags=tags)
        for label, frames in (
            (label, frames) for label in value.get("timelinelabels", []) for frames in value["ranges"]
        ):
            if frame_rate is None:
                raise DataError(
                    f"{path}: Label Studio counts frames at the frameRate of the labelling configuration (24 unless "
                    "it was set), which the export leaves out. Give it with --label-rate."
                )
            yield Row(
                str(path),
                place,
                names,
                str(label),
                (frames["start"] - 1) / frame_rate,
                frames["end"] / frame_rate,
                tags,
            )
