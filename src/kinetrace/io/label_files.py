"""Which label files to read and how, and their rows with one spelling for each label."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kinetrace.errors import UsageError
from kinetrace.io.labels import label_files, read_rows, rows_in_memory
from kinetrace.io.labels.in_memory import is_in_memory
from kinetrace.io.labels.reading import Reading
from kinetrace.io.labels.rows import IGNORED, WATCHED, Row, label_key, tidy_label
from kinetrace.problems import ReportProblem, label_problem, log_problem

Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def _paths(files: Files) -> list[Path]:
    return [Path(file).expanduser() for file in ([files] if isinstance(files, str | os.PathLike) else files)]


@dataclass(frozen=True, eq=False)
class Labels:
    """Label files and how to read them.

    Attributes:
        files: A file or folder, or several; or the labels themselves, as a DataFrame, rows or a dict.
        only: The subjects or tiers whose labels are used; by default, all.
        rate: The frame rate of files that count frames. By default each frame has its own time in the video.
        all_watched: Every labelled video was looked through from start to end.
        corrections: Files that replace the other labels within the spans that they cover, the last one winning.
        add_up: The files add up even where one says that it watched a span and lacks another's events there.
        format: The name of the files' format, where it is not recognised.
        columns: A table's headings, or numbers from 1, by role: `{"start": "Anfang"}`. "" says that there is none.
        unit: That of a table's times: "seconds", "ms", "minutes", "mm.ss" or "frames".
        encoding: That of text files which are not UTF-8, UTF-16 or Windows-1252.
        modifiers: A behaviour of BORIS or The Observer with its modifiers is an action of its own, as `move/walk`.
    """

    files: Files | Any = ()
    only: str | Sequence[str] = ()
    rate: float | None = None
    all_watched: bool = False
    corrections: Files = ()
    add_up: bool = False
    format: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    unit: str | None = None
    encoding: str | None = None
    modifiers: bool = False

    def __post_init__(self) -> None:
        self._reading(None, log_problem)

    def _reading(self, frame_rate: float | None, report: ReportProblem) -> Reading:
        columns = {role: str(name) for role, name in self.columns.items()}
        return Reading(
            frame_rate if self.rate is None else self.rate,
            self.format,
            columns,
            self.unit,
            self.encoding,
            self.modifiers,
            report,
        )

    @property
    def paths(self) -> list[Path]:
        return [] if is_in_memory(self.files) else _paths(self.files)

    @property
    def only_corrections(self) -> bool:
        return not (is_in_memory(self.files) or self.paths)

    @property
    def inputs(self) -> list[Path]:
        """Every file that will be read."""
        paths = [*self.paths, *_paths(self.corrections)]
        return [file for path in paths for file in (label_files(path) if path.is_dir() else [path])]

    @property
    def picks(self) -> Sequence[str]:
        return [self.only] if isinstance(self.only, str) else self.only

    def with_corrections(self, files: Files) -> "Labels":
        return replace(self, corrections=[*_paths(self.corrections), *_paths(files)])

    def rows(self, frame_rate: float | None, report: ReportProblem) -> list[Row]:
        """The rows of all the files, with those of `corrections` last and marked as reviews."""
        reading, correcting = self._reading(frame_rate, report), _paths(self.corrections)
        # What is stated of the labels' layout need not hold for files of another origin.
        plain = reading if self.only_corrections else Reading(reading.rate, modifiers=self.modifiers, report=report)
        reviews = [replace(row, review=True) for row in read_rows(correcting, plain)] if correcting else []
        if is_in_memory(self.files):
            rows = rows_in_memory(self.files, reading)
        else:
            rows = read_rows(self.paths, reading) if self.paths or not reviews else []
        rows = [row for row in rows if row.label or not row.tags or self.is_picked(row)]
        # A file of corrections may also lie in a folder of labels.
        taken = {Path(file).resolve() for file in {row.file for row in reviews}}
        others = {file for file in {row.file for row in rows} if Path(file).resolve() not in taken}
        rows = _with_one_spelling([*(row for row in rows if row.file in others), *reviews], report)
        _check_picks(rows, self.picks)
        return rows

    def is_picked(self, row: Row) -> bool:
        common_to_all = row.label in (WATCHED, IGNORED) and (not row.tags or row.start is not None)
        if not self.picks or common_to_all or (row.review and not row.tags):
            return True
        return not set(map(str.casefold, self.picks)).isdisjoint(map(str.casefold, row.tags))


def _with_one_spelling(rows: list[Row], report: ReportProblem) -> list[Row]:
    spellings = {WATCHED: WATCHED, IGNORED: IGNORED}
    for label, _ in Counter(row.label for row in rows).most_common():
        usual = spellings.setdefault(label_key(label), tidy_label(label))
        if usual != label and usual not in (WATCHED, IGNORED):
            report(label_problem(f"The label '{label}' is read as '{usual}'."))
    for row in rows:
        if not row.label:
            report(label_problem(f"{row.file}, {row.place}: it has no label, so it is left out."))
    return [
        replace(row, label=spellings[label_key(row.label)] if row.label else IGNORED)
        for row in rows
        if row.label or row.start is not None
    ]


def _check_picks(rows: list[Row], only: Sequence[str]) -> None:
    tags = sorted({tag for row in rows for tag in row.tags if tag})
    for name in only:
        if name.casefold() not in map(str.casefold, tags):
            raise UsageError(f"The labels have no subject or tier '{name}'. They have: {', '.join(tags) or 'none'}.")
