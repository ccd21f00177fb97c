"""ELAN's .eaf documents and its tab-separated export."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

from kinetrace.errors import DataError
from kinetrace.io.labels.rows import Row, names_after, seconds

Times = dict[str | None, float]


def eaf_rows(path: Path) -> Iterator[Row]:
    try:
        root = ElementTree.parse(path).getroot()
        yield from _rows(path, root)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise DataError(f"{path}: not a readable ELAN document ({error}). Save it again from ELAN.") from error


def _rows(path: Path, root: ElementTree.Element) -> Iterator[Row]:
    media = [link for link in root.iter("MEDIA_DESCRIPTOR") if not link.get("MIME_TYPE", "").startswith("audio")]
    links = [unquote(media[0].get(key, "")) for key in ("MEDIA_URL", "RELATIVE_MEDIA_URL")] if media else []
    origin = float(media[0].get("TIME_ORIGIN", 0)) if media else 0
    times = _slot_times(root)
    spans = {
        each.get("ANNOTATION_ID"): (times[each.get("TIME_SLOT_REF1")], times[each.get("TIME_SLOT_REF2")])
        for each in root.iter("ALIGNABLE_ANNOTATION")
    }
    parents = {each.get("ANNOTATION_ID"): each.get("ANNOTATION_REF") for each in root.iter("REF_ANNOTATION")}
    for tier in root.iter("TIER"):
        tags = tuple(filter(None, (tier.get("TIER_ID"), tier.get("PARTICIPANT"))))
        for annotation in tier.iterfind("ANNOTATION/*"):
            if label := (annotation.findtext("ANNOTATION_VALUE") or "").strip():
                name = timed = annotation.get("ANNOTATION_ID")
                for _ in root.iterfind("TIER"):  # A reference has the times of the annotation that it leads to.
                    timed = parents.get(timed, timed)
                start, end = ((time + origin) / 1000 for time in spans[timed])
                videos = (*filter(None, links), *names_after(path.stem))
                yield Row(str(path), f"annotation {name}", videos, label, start, end, tags, guessed=not any(links))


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


def is_tab_export(lines: list[tuple[int, str]]) -> bool:
    return all(re.fullmatch(r"[^\t]+\t[^\t]*(\t[\d:.]+){2,}\t[^\t]*", line) for _, line in lines)


def tab_export_rows(path: Path, lines: list[tuple[int, str]]) -> Iterator[Row]:
    """Tier, participant, begin, end, perhaps the duration, value. Each time can stand in several formats."""
    for number, line in lines:
        tier, participant, *times, label = line.split("\t")
        formats = max(1, len(times) // (3 if len(times) % 3 == 0 else 2))
        start, end = (
            seconds(time, f"{path}, line {number}", 1e-3 if time.isdigit() else 1) for time in times[::formats][:2]
        )
        if label.strip():
            tags = tuple(filter(None, (tier, participant)))
            yield Row(
                str(path), f"line {number}", names_after(path.stem), label.strip(), start, end, tags, guessed=True
            )
