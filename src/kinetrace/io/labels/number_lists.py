"""Lines of a video's name and numbers, with no header: THUMOS14 and MMAction2."""

import re
from collections.abc import Iterator
from pathlib import Path

from kinetrace.data.folders import VIDEO_ENDINGS
from kinetrace.errors import DataError
from kinetrace.io.labels.reading import Reading
from kinetrace.io.labels.rows import IGNORED, WATCHED, Lines, Row


def _name_and_numbers(line: str) -> tuple[str, list[str]]:
    words = line.split()
    count = next(
        (count for count, word in enumerate(reversed(words[1:])) if not re.fullmatch(r"\d{1,9}(\.\d+)?", word)),
        len(words) - 1,
    )
    return line.strip().rsplit(maxsplit=count)[0], words[len(words) - count :]


def is_number_list(lines: Lines) -> bool:
    return all(_name_and_numbers(line)[1] for _, line in lines)


def is_thumos(lines: Lines) -> bool:
    return is_number_list(lines) and any("." in value for _, line in lines for value in _name_and_numbers(line)[1])


def thumos_rows(path: Path, lines: Lines) -> Iterator[Row]:
    """A file holds one class, and is named after it."""
    label = re.sub(r"_(val|validation|test)$", "", path.stem)
    for number, line in lines:
        place, (name, values) = f"line {number}", _name_and_numbers(line)
        if len(values) != 2:
            raise DataError(f"{path}, {place}: a THUMOS14 line is a video, a start and an end. Mend it there.")
        yield Row(str(path), place, (name,), WATCHED)
        yield Row(
            str(path), place, (name,), IGNORED if label == "Ambiguous" else label, float(values[0]), float(values[1])
        )


def mmaction_rows(path: Path, lines: Lines, reading: Reading) -> Iterator[Row]:
    parsed = [(f"line {number}", *_name_and_numbers(line)) for number, line in lines]
    if not reading.format and all(len(values) == 2 and float(values[0]) < float(values[1]) for _, _, values in parsed):
        reading.note(
            path,
            "taken as an MMAction2 list, whose numbers are classes. If they are starts and ends in seconds, give "
            "--label-format thumos.",
        )
    for place, name, values in parsed:
        # After a video file every number is a label. After a folder, the first ones count its frames.
        if len(values) == 1 or (values and Path(name).suffix.lower() in VIDEO_ENDINGS):
            yield from (Row(str(path), place, (name,), label) for label in values)
        elif len(values) == 2:
            yield Row(str(path), place, (name,), values[1])
        elif len(values) == 3 and reading.rate:
            first, count = map(float, values[:2])
            yield Row(str(path), place, (name,), values[2], first, first + count, clock="frames")
        else:
            raise DataError(
                f"{path}, {place}: this could be an offset, a frame count and a label, or a count and several labels. "
                "For the first, give the rate with --label-rate; for the second, write a table with a header."
            )
