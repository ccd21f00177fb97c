"""Ordering and counting things by name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")

NOT_PLAIN_TEXT = re.compile(r"\s*[=+\-@]|[\t\r]|(?![1-9]\d{0,8}$|0$)\d[\d.,:/eE%-]*$")


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts clip2 before clip10, whatever the letter case."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def in_turns(items: Iterable[Item], kind_of: Callable[[Item], Hashable]) -> list[Item]:
    """The first of each kind, then the second of each, and so on; otherwise in the order given."""
    turns: defaultdict[Hashable, Iterator[int]] = defaultdict(count)
    return sorted(items, key=lambda item: next(turns[kind_of(item)]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}{'es' if noun.endswith('s') else 's'}"


def readable(name: str) -> str:
    """A file name as text that can be stored and compared: macOS splits accents off, and old disks are not UTF-8."""
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def distinct_names(wanted: Iterable[Path], ending: str) -> list[Path]:
    """`wanted` with another `ending`, numbered where two would be one file, also on a disk that ignores case."""
    taken: set[str] = set()
    names = []
    for path in wanted:
        options = (path.parent / f"{path.stem}{f'-{number}' if number > 1 else ''}{ending}" for number in count(1))
        names.append(next(name for name in options if readable(str(name)).casefold() not in taken))
        taken.add(readable(str(names[-1])).casefold())
    return names


def to_cell(text: str) -> str:
    """An apostrophe in front keeps a spreadsheet from running text as a formula, or rounding it as a number or date."""
    return f"'{text}" if NOT_PLAIN_TEXT.match(text.lstrip("'")) else text


def from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and NOT_PLAIN_TEXT.match(cell.lstrip("'")) else cell


def safe_file_name(text: str) -> str:
    """A label as the name of one file or folder, on any system."""
    name = re.sub(r'[\x00-\x1f<>:"/\\|?*]|^[. ]|[. ]$', "_", text[:60]) or "_"
    return f"_{name}" if re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", name, re.IGNORECASE) else name
