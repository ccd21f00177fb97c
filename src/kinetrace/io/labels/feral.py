"""FERAL's JSON: for each video, a class or a row of flags a frame."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kinetrace.errors import DataError
from kinetrace.io.labels.frames import counted_runs
from kinetrace.io.labels.rows import Row


def feral_rows(path: Path, document: dict[str, Any]) -> Iterator[Row]:
    """The class "other" is the background."""
    names = {int(number): "" if name == "other" else str(name) for number, name in document["class_names"].items()}
    for video, frames in document["labels"].items():
        if document.get("is_multilabel") and not all(flag in (0, 1) for flags in frames for flag in flags):
            raise DataError(f"{path}, entry {video}: its labels are not 0 and 1, so they are no actions.")
        actions = [
            [names[at] for at, flag in enumerate(each) if flag] if isinstance(each, list) else [names[each]]
            for each in frames
        ]
        yield from counted_runs(path, (video,), actions, guessed=False)
