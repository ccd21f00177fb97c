"""The VGG Image Annotator's projects and its two CSV exports of video annotations."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from kinetrace.errors import DataError
from kinetrace.io.labels.rows import Lines, Row

HEADER = "CSV_HEADER = metadata_id"
NO_VALUE = ("", "_DEFAULT")


def _rows(
    path: Path,
    place: str,
    videos: Sequence[str],
    times: Sequence[float],
    values: dict[str, Any],
    attributes: dict[str, Any],
) -> Iterator[Row]:
    """Each attribute's value is a label. An attribute with options holds their numbers."""
    start, end = (float(times[0]), float(times[-1])) if times else (None, None)
    for key, value in values.items():
        attribute = attributes.get(key, {})
        name, options = (
            (attribute, {}) if isinstance(attribute, str) else (attribute.get("aname", key), attribute.get("options"))
        )
        labels = [options.get(part, part) for part in str(value).split(",")] if options else [value]
        for label in (str(label).strip() for label in labels if label not in NO_VALUE):
            yield Row(str(path), place, tuple(map(str, videos)), label, start, end, (str(name),), clock="player")


def via_csv_rows(path: Path, lines: Lines) -> Iterator[Row]:
    attributes, header = {}, None
    for number, line in lines:
        try:
            if match := re.match(r"# ATTRIBUTES? = (.*)", line):
                attributes = json.loads(match[1])
            elif HEADER in line:
                header = [cell.strip() for cell in line.partition("=")[2].split(",")]
            elif not line.lstrip('"').startswith("#"):
                cells = dict(zip(header or (), next(csv.reader([line])), strict=True))
                if "temporal_coordinates" in cells:
                    times = json.loads(cells["temporal_coordinates"])
                else:
                    times = [float(cells[f"temporal_segment_{edge}"]) for edge in ("start", "end")]
                videos, values = (json.loads(cells[name]) for name in ("file_list", "metadata"))
                yield from _rows(path, f"line {number}", [videos[0]], times, values, attributes)
        except (
            TypeError,
            ValueError,
            LookupError,
            AttributeError,
            ArithmeticError,
            RecursionError,
            csv.Error,
        ) as error:
            raise DataError(f"{path}, line {number}: not a row of VIA's export. Export it again.") from error


def via_project_rows(path: Path, project: dict[str, Any]) -> Iterator[Row]:
    for name, item in project["metadata"].items():
        video = project["file"][str(project["view"][str(item["vid"])]["fid_list"][0])]["fname"]
        yield from _rows(path, f"entry {name}", [video], item["z"], item["av"], project["attribute"])
