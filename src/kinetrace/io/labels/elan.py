"""ELAN's .eaf documents and its tab-separated exports."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

from kinetrace.errors import DataError
from kinetrace.io.labels.rows import Lines, Row, names_after, seconds
from kinetrace.io.labels.tables import Table

Times = dict[str | None, float]


def eaf_rows(path: Path) -> Iterator[Row]:
    try:
        root = ElementTree.parse(path).getroot()
        yield from _rows(path, root)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise DataError(f"{path}: not a readable ELAN document ({error}). Save it again from ELAN.") from error


def _rows(path: Path, root: ElementTree.Element) -> Iterator[Row]:
    media = [link for link in root.iter("MEDIA_DESCRIPTOR") if not link.get("MIME_TYPE", "").startswith("audio")]
    links = [media[0].get(key, "") for key in ("MEDIA_URL", "RELATIVE_MEDIA_URL")] if media else []
    videos = (*filter(None, [*links, *map(unquote, links)]), *names_after(path.stem))  # Other writers encode them.
    origin = float(media[0].get("TIME_ORIGIN", 0)) if media else 0
    times = _slot_times(root)
    spans = {
        each.get("ANNOTATION_ID"): (times[each.get("TIME_SLOT_REF1")], times[each.get("TIME_SLOT_REF2")])
        for each in root.iter("ALIGNABLE_ANNOTATION")
    }
    parents = {each.get("ANNOTATION_ID"): each.get("ANNOTATION_REF") for each in root.iter("REF_ANNOTATION")}
    tiers = list(root.iter("TIER"))
    for tier in tiers:
        own, participant = tier.get("TIER_ID", ""), tier.get("PARTICIPANT")
        values = {
            each.get("ANNOTATION_ID"): (each.findtext("ANNOTATION_VALUE") or "").strip()
            for each in tier.iterfind("ANNOTATION/*")
        }
        blank = _blank_label(own, set(values.values()), any(each.get("PARENT_REF") == own for each in tiers))
        for name, value in values.items():
            if not value and blank is None:
                continue
            timed = name
            for _ in tiers:  # A reference has the times of the annotation that it leads to.
                timed = parents.get(timed, timed)
            start, end = ((time + origin) / 1000 for time in spans[timed])
            tags, label = tuple(filter(None, (own, participant))), value or blank or ""
            row = Row(str(path), f"annotation {name}", videos, label, start, end, tags, guessed=not any(links))
            yield replace(row, subject=participant or None, clock="player", unit="ms")


def _blank_label(tier: str, values: set[str], is_parent: bool) -> str | None:
    """What an annotation with no value means: the action that its tier is named after, or else an unknown one.

    It is None on a tier that only divides time for its children.
    """
    if is_parent:
        return None
    return tier if {value.casefold() for value in values} <= {"", tier.casefold()} and tier != "default" else ""


def _slot_times(root: ElementTree.Element) -> Times:
    """Slots without a time lie evenly between the nearest timed ones of their tier, as ELAN shows them."""
    times: Times = {
        slot.get("TIME_SLOT_ID"): float(slot.attrib["TIME_VALUE"])
        for slot in root.iterfind(".//TIME_SLOT[@TIME_VALUE]")
    }
    chains = [
        {each.get("TIME_SLOT_REF1"): each.get("TIME_SLOT_REF2") for each in tier.iter("ALIGNABLE_ANNOTATION")}
        for tier in root.iter("TIER")
    ]
    for following in sorted(chains, key=len):  # A tier is divided more finely than its parent.
        for first in [slot for slot in following if slot in times]:
            run = [following[first]]
            while run[-1] not in times and run[-1] in following and len(run) <= len(following):
                run.append(following[run[-1]])
            if run[-1] in times:
                stride = (times[run[-1]] - times[first]) / len(run)
                times |= {slot: times[first] + stride * rank for rank, slot in enumerate(run[:-1], 1)}
    return times


def _fields(line: str) -> tuple[list[str], list[str], str, str]:
    """The tier and any participant; the times; the value; and the document, in an export of several."""
    cells, document = line.split("\t"), ""
    while len(cells) > 1 and cells[-1].lower().endswith(".eaf"):
        document = max(document, cells.pop(), key=len)
    names = 1 if len(cells) == 4 or (len(cells) > 1 and re.fullmatch(r"\d+[:.][\d:.]+", cells[1])) else 2
    return cells[:names], cells[names:-1], cells[-1].strip(), document


def is_tab_export(lines: Lines) -> bool:
    return all(
        len(times) > 1 and all(re.fullmatch(r"[\d:.]+", each) for each in times)
        for _, line in lines
        for times in [_fields(line)[1]]
    )


def _kind(time: str) -> tuple[int, bool]:
    return time.count(":"), "." in time


def tab_export_rows(path: Path, lines: Lines) -> Iterator[Row]:
    """The begin, the end and perhaps the duration each stand in the same one to four formats."""
    values: dict[str, set[str]] = {}
    for _, line in lines:
        names, _, value, _ = _fields(line)
        values.setdefault(names[0], set()).add(value)
    for number, line in lines:
        (names, times, value, document), where = _fields(line), f"{path}, line {number}"
        if len(times) < (formats := len(set(map(_kind, times)))) * 2 or not times:
            raise DataError(f"{where}: it needs a begin and an end time. Export them both.")
        start, end = (seconds(time, where, 1e-3 if time.isdigit() else 1) for time in times[::formats][:2])
        videos = (document[: -len(".eaf")],) if document else names_after(path.stem)
        label = value or _blank_label(names[0], values[names[0]], False) or ""
        row = Row(
            str(path), f"line {number}", videos, label, start, end, tuple(filter(None, names)), guessed=not document
        )
        yield replace(
            row, subject="".join(names[1:]) or None, clock="player", unit="ms" if times[0].isdigit() else "seconds"
        )


def has_tier_columns(table: Table) -> bool:
    return any(heading.startswith("Begin Time - ") for heading in table.header)


def tier_column_rows(table: Table) -> Iterator[Row]:
    """The export with a column for each tier, or with headings over the columns of the plain one."""
    if not {"start", "end"} <= set(table.columns):
        raise DataError(f"{table.path}: it needs a begin and an end time. Export them both.")
    others = ("Begin Time", "End Time", "Duration", "File")
    tiers = [at for at, heading in enumerate(table.header) if not heading.startswith(others)]
    if "label" in table.columns and ("tier" in table.columns or "label" in table.reading.columns):
        tiers = [table.columns["label"]]
    for record in table.records:
        start, end = record.required_time("start"), record.required_time("end")
        for column in (at for at in tiers if record.cells[at]):
            row = record.row(start, end, record.cells[column])
            videos = tuple(name.removesuffix(".eaf") for name in row.videos)
            yield replace(
                row, videos=videos, tags=row.tags if record["tier"] else (table.header[column],), clock="player"
            )
