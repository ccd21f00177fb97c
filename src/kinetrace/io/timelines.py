"""Writes timelines in formats that people can correct by hand, and that `train --labels` reads back."""

import csv
import html
import io
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, fields, replace
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import SubElement

from kinetrace.data.events import Event, Timeline
from kinetrace.errors import UsageError
from kinetrace.io.labels.boris import NO_SUBJECT
from kinetrace.io.labels.subtitles import SPEAKER_MARK
from kinetrace.runtime.files import atomic_write
from kinetrace.runtime.names import distinct_names, readable, to_cell
from kinetrace.timeline.summary import Tally
from kinetrace.video.sources import Stored


def csv_text(rows: Iterable[Sequence[object]], separator: str = ",") -> str:
    """CSV in which text stays text."""
    table = io.StringIO()
    csv.writer(table, delimiter=separator).writerows(
        [to_cell(readable(cell)) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return table.getvalue()


def records_table(records: Sequence[dict[str, object]], columns: Sequence[str]) -> bytes:
    """CSV of some `columns`, and of who acted if any record says so. Excel needs a byte order mark beyond ASCII."""
    if any(record["subject"] for record in records):
        columns = [*columns, *(name for name in ("subject", "doubtful") if name in records[0])]
    text = csv_text([columns, *([record[name] for name in columns] for record in records)])
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def summary_table(tallies: Sequence[Tally]) -> bytes:
    """The measures of paths have columns only if there are any."""
    unused = {
        "subject",
        "doubtful",
        *(() if any(each.unit for each in tallies) else ("distance", "speed", "motion", "unit")),
    }
    return records_table(list(map(vars, tallies)), [each.name for each in fields(Tally) if each.name not in unused])


def marked_subject(event: Event) -> str:
    """For formats that have no other place for doubt, with a question mark. It is empty if there is no subject."""
    return (event.subject or "") + "?" * event.doubtful


def _csv(timelines: Sequence[Timeline], path: Path) -> bytes:
    events = [vars(event) | {"doubtful": int(event.doubtful)} for timeline in timelines for event in timeline.events]
    return records_table(events, ["video", "start", "end", "label", "confidence"])


def _json(timelines: Sequence[Timeline], path: Path) -> bytes:
    return json.dumps([asdict(event) for timeline in timelines for event in timeline.events], indent=2).encode()


def _milliseconds(event: Event) -> tuple[int, int]:
    """These formats have no instants, so one lasts a millisecond."""
    start = round(1000 * event.start)
    return start, max(round(1000 * event.end), start + 1)


def _timing(event: Event, decimal_mark: str) -> str:
    return " --> ".join(
        f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{decimal_mark}{ms % 1000:03}"
        for ms in _milliseconds(event)
    )


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f]+", " ", readable(text))


def _vtt(timelines: Sequence[Timeline], path: Path) -> bytes:
    [timeline] = timelines
    cues = []
    for event in timeline.events:
        voice, label = (html.escape(_one_line(text), quote=False) for text in (marked_subject(event), event.label))
        cues.append(f"{_timing(event, '.')}\n{voice and f'<v {voice}>'}{label}\n")
    return "\n".join(
        ["WEBVTT\n", f"NOTE video: {html.escape(_one_line(timeline.video), quote=False)}\n", *cues]
    ).encode()


def _srt(timelines: Sequence[Timeline], path: Path) -> bytes:
    """SRT has no escapes. An invisible joiner keeps players from taking a label for markup."""
    [timeline] = timelines
    texts = [
        SPEAKER_MARK.join(map(_one_line, filter(None, (marked_subject(each), each.label)))) for each in timeline.events
    ]
    labels = [re.sub(r"<|\{|--(?=>)", "\\g<0>\N{WORD JOINER}", text) for text in texts]
    cues = enumerate(zip(timeline.events, labels, strict=True), 1)
    return "".join(f"{number}\n{_timing(event, ',')}\n{label}\n\n" for number, (event, label) in cues).encode()


def _media_links(video: Path, document: Path) -> dict[str, str]:
    """As ELAN writes them: it neither encodes nor decodes percent signs."""
    links = {"MEDIA_URL": f"file:///{video.absolute().as_posix().removeprefix('/')}"}
    if video.absolute().anchor == document.absolute().anchor:
        relative = Path(os.path.relpath(video, document.parent)).as_posix()
        links["RELATIVE_MEDIA_URL"] = relative if relative.startswith("../") else f"./{relative}"
    return {name: _one_line(link) for name, link in links.items()}


def _boris(timelines: Sequence[Timeline], path: Path) -> bytes:
    """The columns of BORIS's aggregated events that say what happened, with an observation for each video."""
    header = ["Observation id", "Observation type", "Source", "Time offset (s)", "Subject", "Behavior", "Behavior type"]
    rows: list[list[object]] = [[*header, "Start (s)", "Stop (s)", "Duration (s)", "Media file name"]]
    for video, event in ((timeline.video, event) for timeline in timelines for event in timeline.events):
        what = [marked_subject(event) or NO_SUBJECT, event.label, "STATE" if event.duration else "POINT"]
        times = [round(time, 3) for time in (event.start, event.end, event.duration)]
        rows.append([video, "Media file(s)", f"player #1:{video}", 0, *what, *times, video])
    return csv_text(rows, "\t").encode("utf-8-sig")


def _eaf(timelines: Sequence[Timeline], path: Path) -> bytes:
    """One tier for each subject and action, since a tier's annotations cannot overlap."""
    [timeline] = timelines
    schema = {
        "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd"
    }
    now = datetime.now(UTC).isoformat(timespec="seconds")
    root = ElementTree.Element("ANNOTATION_DOCUMENT", schema, AUTHOR="kinetrace", DATE=now, FORMAT="3.0", VERSION="3.0")
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    SubElement(header, "MEDIA_DESCRIPTOR", _media_links(Path(timeline.video), path), MIME_TYPE="video/*")
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(len(timeline.events))
    order = SubElement(root, "TIME_ORDER")
    slots = sorted(
        (time, f"ts{2 * at + side + 1}")
        for at, event in enumerate(timeline.events)
        for side, time in enumerate(_milliseconds(event))
    )
    for time, name in slots:
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=name, TIME_VALUE=str(time))
    labels = [_one_line(event.label) for event in timeline.events]
    homes = [(_one_line(marked_subject(event)), label) for event, label in zip(timeline.events, labels, strict=True)]
    tiers = {
        (who, label): SubElement(
            root,
            "TIER",
            {"PARTICIPANT": who} if who else {},
            LINGUISTIC_TYPE_REF="action",
            TIER_ID=f"{label}@{who}" if who else label,
        )
        for who, label in sorted(set(homes))
    }
    for at, label in enumerate(labels):
        ends = {"TIME_SLOT_REF1": f"ts{2 * at + 1}", "TIME_SLOT_REF2": f"ts{2 * at + 2}"}
        annotation = SubElement(
            SubElement(tiers[homes[at]], "ANNOTATION"), "ALIGNABLE_ANNOTATION", ends, ANNOTATION_ID=f"a{at + 1}"
        )
        SubElement(annotation, "ANNOTATION_VALUE").text = label
    SubElement(root, "LINGUISTIC_TYPE", GRAPHIC_REFERENCES="false", LINGUISTIC_TYPE_ID="action", TIME_ALIGNABLE="true")
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "UTF-8", xml_declaration=True))


WRITERS: dict[str, Callable[[Sequence[Timeline], Path], bytes]] = {
    ".csv": _csv,
    ".json": _json,
    ".vtt": _vtt,
    ".srt": _srt,
    ".eaf": _eaf,
    ".tsv": _boris,
}
PAGES = (".html", ".htm")  # written by `reports.editor`
ONE_VIDEO_EACH = {".vtt", ".srt", ".eaf"}
# These count as a media player does: from the start of the sound, if that comes before the picture.
ON_PLAYER_CLOCK = {*ONE_VIDEO_EACH, ".tsv"}


def files_for(path: Path, videos: Sequence[str]) -> dict[str, Path]:
    """Each video's file: `path`, or `NAME.VIDEO.ENDING` where the format holds one video and there are several."""
    if path.suffix.lower() not in [*WRITERS, *PAGES]:
        raise UsageError(f"{path}: cannot tell the format. End the name with one of {', '.join([*WRITERS, *PAGES])}.")
    return one_file_each(path, videos) if path.suffix.lower() in ONE_VIDEO_EACH else dict.fromkeys(videos, path)


def one_file_each(path: Path, videos: Sequence[str]) -> dict[str, Path]:
    if len(videos) == 1:
        return {videos[0]: path}
    names = distinct_names(
        [path.with_name(f"{path.stem}.{Path(video).stem}{path.suffix}") for video in videos], path.suffix
    )
    return dict(zip(videos, names, strict=True))


def joined_subjects(timelines: Sequence[Timeline]) -> Timeline:
    """Those of one video as one, in order of time."""
    events = sorted((event for each in timelines for event in each.events), key=lambda event: event.start)
    return Timeline(timelines[0].video, max(each.duration for each in timelines), events)


def write_timelines(files: dict[str, Path], timelines: Sequence[Timeline], sources: Mapping[str, Stored]) -> None:
    """`files` and `sources` are by the videos' names. A video that is not in `sources` has no delay."""
    by_file: dict[Path, list[Timeline]] = {}
    for _, of_video in groupby(timelines, lambda each: each.video):
        timeline = joined_subjects(list(of_video))
        path = files[timeline.video]
        if path.suffix.lower() in ON_PLAYER_CLOCK and timeline.video in sources:
            delay = sources[timeline.video].picture_delay()
            events = [replace(each, start=each.start + delay, end=each.end + delay) for each in timeline.events]
            timeline = replace(timeline, events=events)
        by_file.setdefault(path, []).append(timeline)
    for path, own in by_file.items():
        with atomic_write(path) as file:
            file.write(WRITERS[path.suffix.lower()](own, path))
