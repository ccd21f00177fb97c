"""Tells the JSON of one tool from that of another."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from kinetrace.errors import DataError, UsageError
from kinetrace.io.labels.activitynet import activitynet_rows
from kinetrace.io.labels.boris import project_rows
from kinetrace.io.labels.feral import feral_rows
from kinetrace.io.labels.in_memory import records_of, table_of
from kinetrace.io.labels.label_studio import is_task, label_studio_rows
from kinetrace.io.labels.reading import Reading
from kinetrace.io.labels.rows import Row
from kinetrace.io.labels.table_kinds import table_rows
from kinetrace.io.labels.via import via_project_rows


def json_rows(path: Path, text: str, reading: Reading) -> tuple[str, list[Row]]:
    """The name of the format, and the rows."""
    try:
        document = json.loads(text)
        keys, items = (set(document), [document]) if isinstance(document, dict) else (set(), document)
        readers: list[tuple[str, object, Callable[[], Iterable[Row]]]] = [
            ("boris", "observations" in keys, lambda: project_rows(path, document, reading)),
            ("feral", "class_names" in keys, lambda: feral_rows(path, document)),
            ("via", keys >= {"metadata", "attribute"}, lambda: via_project_rows(path, document)),
            ("label-studio", any(map(is_task, items)), lambda: label_studio_rows(path, items, reading)),
            (
                "activitynet",
                _is_activitynet(document),
                lambda: activitynet_rows(path, document.get("database", document)),
            ),
        ]
        for name, looks_so, read in readers:
            if reading.takes(name, looks_so):
                return name, list(read())
        records = records_of(document)
        for key, value in (pair for record in records for pair in record.items()):
            if isinstance(value, list) and value:
                raise DataError(
                    f"{path}: '{key}' holds a list, which is not read. Give each event an object of its own."
                )
        return table_rows(table_of(path, records, reading)) if records else ("table", [])
    except json.JSONDecodeError as error:
        raise DataError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}). Mend it there.") from error
    except DataError:
        raise
    except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, RecursionError, UsageError) as error:
        raise DataError(
            f"{path}: this JSON is damaged, or neither a list of labels nor from BORIS, Label Studio, VIA, FERAL or "
            "ActivityNet."
        ) from error


def _is_activitynet(document: Any) -> bool:
    return isinstance(document, dict) and (
        "database" in document or any(isinstance(each, dict) for each in document.values())
    )
