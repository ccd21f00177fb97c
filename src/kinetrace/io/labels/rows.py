"""What every label format is read into."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

from kinetrace.errors import DataError
from kinetrace.runtime.names import readable

# Labels with a meaning of their own: a span that somebody looked through, and one to leave out.
WATCHED, IGNORED = "watched", "ignore"
# The review page writes this in the column "origin". Such rows replace other labels where they apply.
REVIEW_MARK = "kinetrace review"

# What a row's times count: seconds from the first frame; seconds as a media player shows them, from the start of the
# sound if that comes first; or frames from 0, with the end excluded.
Clock = Literal["picture", "player", "frames"]

# The lines of a text file that are not empty, with their numbers.
Lines = list[tuple[int, str]]

_NUMBER = r"(?:\d+(?:[.,]\d*)?|[.,]\d+)"
_CLOCK = re.compile(rf"(?:(\d+):)?(\d+):({_NUMBER})")
_UNITS = re.compile(
    rf"(?:({_NUMBER})h)?(?:({_NUMBER})(?:min|m(?!s)))?(?:({_NUMBER})(?:s|secs?|seconds?))?(?:({_NUMBER})ms)?"
)
_GROUPED = re.compile(r"\d{1,3}(?:(,)\d{3})+\.\d+|\d{1,3}(?:(\.)\d{3})+,\d+")


@dataclass(frozen=True)
class Playlist:
    """Videos that were played one after another, so that times run on across them."""

    videos: tuple[str, ...]
    durations: tuple[float, ...] | None = None
    total: float | None = None


@dataclass(frozen=True)
class Row:
    """One label. With no times it covers the whole video. `place` says where in `file` it stands.

    `videos` are names that its video may have, the likeliest first. Where the format names no video they are
    `guessed` from the label file's own name. `tags` are the subject and the tier. A `review` corrects other labels.
    `format` and `unit` say how the file was taken.
    """

    file: str
    place: str
    videos: tuple[str, ...]
    label: str
    start: float | None = None
    end: float | None = None
    tags: tuple[str, ...] = ()
    group: str | None = None
    guessed: bool = False
    playlist: Playlist | None = None
    subject: str | None = None
    review: bool = False
    clock: Clock = "picture"
    format: str = ""
    unit: str = "seconds"


def tidy_label(label: str) -> str:
    return " ".join(readable(label).replace("\0", "").split())


def label_key(label: str) -> str:
    """Labels that differ only in case or spacing are one. Single letters are key codes, in which case matters."""
    folded = unicodedata.normalize("NFKC", tidy_label(label))
    return folded.casefold() if len(folded) > 1 else folded


def names_after(stem: str) -> tuple[str, ...]:
    """The videos that a label file such as `clip.srt`, `clip.en.srt` or `results.clip.srt` may belong to."""
    parts = stem.split(".")
    return (
        stem,
        *(".".join(parts[cut:]) for cut in range(1, len(parts))),
        *(".".join(parts[:-cut]) for cut in range(1, len(parts))),
    )


def seconds(text: str, where: str, unit: float = 1.0) -> float:
    """A time as people write it: 62.5, 62,5, 1:02.5, 0:01:02,500, 62.5 s or 1m2.5s. A bare number counts `unit`s."""
    compact = re.sub(r"\s|'(?=\d{3})", "", text.lower()) if not re.search(r"\d\s+(?!\d{3}\b)\d", text) else text
    if grouped := _GROUPED.fullmatch(compact):
        compact = compact.replace(grouped[1] or grouped[2], "")
    if len(compact) < 40:
        if re.fullmatch(rf"\+?{_NUMBER}(?:e[-+]?\d\d?)?", compact):
            return _number(compact) * unit
        if (clock := _CLOCK.fullmatch(compact)) and _number(clock[3]) < 60:
            return 3600 * _number(clock[1]) + 60 * _number(clock[2]) + _number(clock[3])
        if compact and (units := _UNITS.fullmatch(compact)):
            return sum(_number(part) * size for part, size in zip(units.groups(), (3600, 60, 1, 0.001), strict=True))
    raise DataError(f"{where}: '{text[:60]}' is not a time. Write seconds from the start, such as 62.5 or 1:02.5.")


def signed_seconds(text: str, where: str, unit: float = 1.0) -> float:
    return seconds(text.removeprefix("-"), where, unit) * (-1 if text.startswith("-") else 1)


def _number(text: str | None) -> float:
    return float(text.replace(",", ".")) if text else 0.0
