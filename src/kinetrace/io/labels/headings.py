"""What a table's headings say about its columns: their roles, and their units of time."""

import re

MAX_COLUMNS = 2000
# Each role's spellings, the most telling first, without case, punctuation or unit.
SPELLINGS = {
    "video": "mediafilename mediafilepath mediafile youtubeid video videoname videofile videofilename videopath "
    "videoid filename file filepath path clip clipname recording movie media",
    "label": "label behavior behaviour action class activity event category annotation labelname classname actionname "
    "behaviorname behaviourname actionlabel type",
    "start": "start starttime timestart begin begintime onset from tstart",
    "end": "end endtime timeend stop stoptime offset to finish until tend",
    "time": "time timestamp timerelative frame framenumber frameindex frameid frameidx",
    "duration": "duration length",
    "subject": "subject participant",
    "tier": "tier",
    "group": "group",
    "origin": "origin",
    "status": "behaviortype eventtype status",
    "observation": "observationid observation",
    "source": "source",
    "media_durations": "mediaduration",
    "total": "totallength",
    "time_offset": "timeoffset",
}
ROLE_OF = {name: (role, rank) for role, names in SPELLINGS.items() for rank, name in enumerate(names.split())}
EDGE_WORDS = {"start": {"start", "begin", "onset"}, "end": {"end", "stop", "offset", "finish"}}
TIME_WORDS = {"time", "timestamp", "frame", "t", "idx", "index", "number", "at", "segment", "event", "bout"}
UNIT_OF = dict.fromkeys(("s", "sec", "secs", "second", "seconds", "sf"), "seconds")
UNIT_OF |= dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), "ms")
UNIT_OF |= dict.fromkeys(("min", "mins", "minutes"), "minutes")
UNIT_WORDS = {*UNIT_OF, "in", "hh", "mm", "ss", "hmsf", "hms", "frames"}
TIME_ROLES = ("start", "end", "time", "duration")


def words_of(heading: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading[:80]).lower())


def is_units(cells: list[str]) -> bool:
    """Whether a row is a second one of headings, such as "(s)" or "hh:mm:ss"."""
    words = {word for cell in cells for word in words_of(cell)}
    return bool(words) and words <= {*UNIT_WORDS, "frame"} and not re.search(r"\d", "".join(cells))


def unit_of(heading: str) -> str:
    words = words_of(heading)
    if {"frame", "frames"} & set(words):
        return "frames"
    if re.search(r"(?<![:.a-z])(mm?|min)[.,](ss|sec)", heading.lower()):
        return "mm.ss"
    return "seconds" if "ss" in words else next((UNIT_OF[word] for word in words if word in UNIT_OF), "seconds")


def _role_of(heading: str) -> tuple[str, int] | None:
    words = [word for word in words_of(heading) if word not in UNIT_WORDS]
    if known := ROLE_OF.get("".join(words) or "frame" * (words_of(heading) == ["frames"])):
        return known
    rest = set(words) - TIME_WORDS
    return next(((role, len(ROLE_OF)) for role, own in EDGE_WORDS.items() if len(rest) == 1 and rest <= own), None)


def columns_by_role(header: list[str]) -> dict[str, list[int]]:
    """The columns that could have each role, the likeliest first. Seconds come before frames."""
    found: dict[str, list[tuple[bool, int, int]]] = {}
    for column, heading in enumerate(header[:MAX_COLUMNS]):
        if known := _role_of(heading):
            found.setdefault(known[0], []).append((unit_of(heading) == "frames", known[1], column))
    return {role: [column for *_, column in sorted(own)] for role, own in found.items()}


def is_datavyu(header: list[str]) -> bool:
    return {re.split(r"[._]", heading.lower())[-1] for heading in header} >= {"ordinal", "onset", "offset"}
