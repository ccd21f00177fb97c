"""Reads regions and zones: from tables, from text as it is typed, and from Python's dicts."""

import csv
import io
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar, cast

from kinetrace.errors import DataError, UsageError
from kinetrace.io.labels import WORKBOOKS, text_of
from kinetrace.io.labels.reading import Reading
from kinetrace.io.labels.workbooks import sheets_of
from kinetrace.runtime.names import from_cell, readable
from kinetrace.timeline.movement import Zone
from kinetrace.video.subjects import Region

Area = TypeVar("Area", Region, Zone)
File = str | os.PathLike[str]
# A file, a dict of numbers by name, or any number of the areas themselves and of files.
Regions = File | Region | Mapping[str, Sequence[float]] | Iterable[Region | File] | None
Zones = File | Zone | Mapping[str, Sequence[float]] | Iterable[Zone | File] | None

LARGEST_FILE_BYTES, MAX_REGIONS = 2**24, 400
HEADINGS = {
    "name": "name subject region arena zone",
    "video": "video file filename",
    "x": "x left",
    "y": "y top",
    "width": "width w",
    "height": "height h",
    "radius": "radius r",
    "turn": "turn rotate rotation",
    "flip": "flip mirror",
}
# Each is a mirroring from left to right, or none, and then a turn.
FLIPS = {
    **dict.fromkeys(("", "0", "no", "n", "false", "none"), (False, 0)),
    **dict.fromkeys(("1", "yes", "y", "true", "flip", "h", "hflip", "horizontal"), (True, 0)),
    **dict.fromkeys(("v", "vflip", "vertical"), (True, 180)),
}


def _records(path: Path, what: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row that is not empty, by role, after the place where it stands."""
    if not path.is_file() or path.stat().st_size > LARGEST_FILE_BYTES:
        raise DataError(f"{path}: no such table of {what}s, or one above {LARGEST_FILE_BYTES // 2**20} MB. Check it.")
    if path.suffix.lower() in WORKBOOKS:
        grid = next(filter(None, sheets_of(path).values()), [])
    else:
        text = text_of(path, Reading())
        separator = max(
            ",;\t", key=lambda mark: len(re.findall(rf"{mark}\W*(x|y|left|top)\b", text[:9000], re.IGNORECASE))
        )
        try:
            grid = list(
                csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=separator != "\t")
            )
        except csv.Error as error:
            raise DataError(f"{path}: not a readable table ({error}). Check its quotes.") from error
    known = {word: role for role, words in HEADINGS.items() for word in words.split()}
    rows = ((number, cells) for number, cells in enumerate(grid, 1) if any(map(str.strip, cells)))
    # Titles may stand above the headings.
    headers = ([known.get(re.sub(r"[(\[].*|[\W_]", "", cell.casefold())) for cell in cells] for _, cells in rows)
    roles = next((each for each in headers if {"name", "x", "y"} <= set(each)), [])
    if not (below := list(rows)) or len(set(filter(None, roles))) < sum(map(bool, roles)):
        raise DataError(f"{path}: a table of {what}s has one row of headings such as name,x,y,width,height, then rows.")
    for number, cells in below:
        record = dict.fromkeys(HEADINGS, "") | {
            role: from_cell(cell.strip()) for role, cell in zip(roles, cells, strict=False) if role
        }
        if not record["name"] or any(map(str.strip, cells[len(roles) :])):
            raise DataError(f"{path}, row {number}: it has no name, or more cells than there are headings. Mend it.")
        yield f"{path}, row {number}", record


def _numbers(texts: Iterable[str]) -> list[float]:
    numbers = []
    for text in (re.sub(r"\s|px$|°$", "", each) for each in texts):
        if re.fullmatch(r"[1-9],\d{3}|[1-9]\.\d\d0", text):
            raise UsageError(f"'{text}' could be thousands or decimals. Write it with no mark, or with fewer decimals.")
        try:
            numbers.append(float(text.replace(",", ".")))
        except ValueError:
            raise UsageError(f"A number is missing or mistyped: '{text[:60]}'.") from None
    return numbers


def _region(name: str, box: Sequence[str], turn: str, flip: str, video: str | None = None) -> Region:
    if flip.casefold() not in FLIPS:
        raise UsageError(f"A flip is yes, no, horizontal or vertical; not '{flip[:60]}'.")
    (flipped, more), (x, y, width, height, degrees) = FLIPS[flip.casefold()], _numbers([*box, turn or "0"])
    Region(name, x, y, width, height, turn=degrees)  # type: ignore[arg-type]  # It checks the turn before it is rounded.
    return Region(name, x, y, width, height, turn=round(degrees) + more, flip=flipped, video=video)


def parse_region(text: str) -> Region:
    """From "NAME=X,Y,W,H", after which a turn and a flip may follow: "left=0,0,640,720,turn=90,flip"."""
    found = re.fullmatch(r"([^=]+)=((?:[^,=]+,){3}[^,=]+)((?:,[^,]+){0,2})", text.strip())
    extras = [re.sub(r"^(turn|rotate|flip)\s*=", "", word.strip()) for word in found[3].split(",")[1:]] if found else []
    turns, flips = (
        [word for word in extras if (word.casefold() in FLIPS and word != "0") == side] for side in (False, True)
    )
    if not found or len(turns) > 1 or len(flips) > 1:
        raise UsageError(
            f"Give a region as NAME=X,Y,W,H, such as left=0,0,640,720 or left=0,0,640,720,turn=90,flip; not '{text}'."
        )
    return _region(found[1].strip(), found[2].split(","), "".join(turns), "".join(flips))


def parse_zone(text: str) -> Zone:
    name, _, numbers = text.rpartition("=")
    if not name.strip():
        raise UsageError(f"Give a zone as NAME=X,Y,W,H, such as centre=100,100,200,200; not '{text}'.")
    return Zone.of_numbers(name.strip(), _numbers(numbers.split(",")))


def _regions_in(path: Path) -> Iterator[Region]:
    for where, row in _records(path, "region"):
        try:
            box = [row[role] for role in ("x", "y", "width", "height")]
            yield _region(row["name"], box, row["turn"], row["flip"], row["video"] or None)
        except UsageError as error:
            raise DataError(f"{where}: {error}") from None


def _zones_in(path: Path) -> Iterator[Zone]:
    """A row is a box or a circle. Rows of one name with only an x and a y are the corners of a polygon."""
    corners: dict[tuple[str, str], list[float]] = {}
    where = str(path)
    try:
        for where, row in _records(path, "zone"):  # noqa: B007 - an error names it
            sizes = ["radius"] if row["radius"] else ["width", "height"] if row["width"] or row["height"] else []
            numbers = _numbers(row[role] for role in ("x", "y", *sizes))
            if sizes:
                yield Zone.of_numbers(row["name"], numbers, row["video"] or None)
            else:
                corners.setdefault((row["name"], row["video"]), []).extend(numbers)
        for (name, video), numbers in corners.items():
            yield Zone(name, list(zip(numbers[::2], numbers[1::2], strict=True)), video or None)
    except UsageError as error:
        raise DataError(f"{where}: {error}") from None


def _listed(given: object, kind: type[Area]) -> list[Area | Path]:
    items = [given] if isinstance(given, str | os.PathLike | kind) or not isinstance(given, Iterable) else list(given)
    for item in items:
        if not isinstance(item, str | os.PathLike | kind):
            raise UsageError(f"Give a file, a dict of boxes or kinetrace.{kind.__name__}, not {type(item).__name__}.")
    return [item if isinstance(item, kind) else Path(cast(File, item)).expanduser() for item in items]


def files_among(given: Regions | Zones) -> list[Path]:
    items = [given] if isinstance(given, str | os.PathLike) else given if isinstance(given, list | tuple) else []
    return [Path(item).expanduser() for item in items if isinstance(item, str | os.PathLike)]


def read_regions(given: Regions) -> list[Region]:
    if isinstance(given, Mapping):
        if wrong := [name for name, box in given.items() if not isinstance(box, Collection) or len(box) != 4]:
            raise UsageError(f"The region '{wrong[0]}' must be four numbers: left, top, width and height.")
        given = [Region(str(name), *box) for name, box in given.items()]
    items = [] if given is None else _listed(given, Region)
    regions = [each for item in items for each in (_regions_in(item) if isinstance(item, Path) else [item])]
    names: dict[str | None, set[str]] = {}
    for region in regions:
        own, name = names.setdefault(region.video, set()), readable(str(region.name)).strip().casefold()
        if not name or name in own or not isinstance(region.name, str):
            raise UsageError(f"Each region of a video needs a name of its own, and '{region.name}' is none.")
        own.add(name)
        if len(own) > MAX_REGIONS:
            raise UsageError(f"A video can have at most {MAX_REGIONS} regions.")
    return regions


def read_zones(given: Zones) -> list[Zone]:
    if isinstance(given, Mapping):
        return [Zone.of_numbers(str(name), numbers) for name, numbers in given.items()]
    items = [] if given is None else _listed(given, Zone)
    return [each for item in items for each in (_zones_in(item) if isinstance(item, Path) else [item])]
