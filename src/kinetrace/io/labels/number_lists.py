"""Lines of a video's name and numbers, with no header: THUMOS14 and MMAction2."""

import re
from collections.abc import Iterator
from pathlib import Path

from kinetrace.data.folders import VIDEO_ENDINGS
from kinetrace.errors import DataError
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


def number_list_rows(path: Path, lines: Lines, frame_rate: float | None) -> Iterator[Row]:
    parsed = [(f"line {number}", *_name_and_numbers(line)) for number, line in lines]
    if any("." in value for _, _, values in parsed for value in values):
        label = re.sub(r"_(val|validation|test)$", "", path.stem)
        for place, name, values in parsed:
            if len(values) != 2:
                raise DataError(f"{path}, {place}: a THUMOS14 line is a video, a start and an end. Mend it there.")
            yield Row(str(path), place, (name,), WATCHED)
            yield Row(
                str(path),
                place,
                (name,),
                IGNORED if label == "Ambiguous" else label,
                float(values[0]),
                float(values[1]),
            )
        return
    for place, name, values in parsed:
        # After a video file every number is a label. After a folder, the first ones count its frames.
        if len(values) == 1 or Path(name).suffix.lower() in VIDEO_ENDINGS:
            yield from (Row(str(path), place, (name,), label) for label in values)
        elif len(values) == 2:
            yield Row(str(path), place, (name,), values[1])
        elif len(values) == 3 and frame_rate:
            yield Row(
                str(path),
                place,
                (name,),
                values[2],
                int(values[0]) / frame_rate,
                (int(values[0]) + int(values[1])) / frame_rate,
            )
        else:
            raise DataError(
                f"{path}, {place}: this could be an offset, a frame count and a label, or a count and several labels. "
                "For the first, give the rate with --label-rate; for the second, write a table with a header."
            )
