"""WebVTT and SRT, in which a cue's text is the label, and its voice the subject."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from kinetrace.io.labels.rows import Row, names_after, seconds

TIMING = re.compile(r"^\s*([\d:.,]+)\s*-->\s*([\d:.,]+)", re.MULTILINE)
# SRT has no voices. Between a subject and its label stands a colon that is marked, invisibly, as not part of either.
SPEAKER_MARK = ":\N{WORD JOINER} "


def subtitle_rows(path: Path, text: str) -> Iterator[Row]:
    """Each line of a cue is a label, so that actions can overlap."""
    named = re.search(r"^NOTE video: (.+)$", text, re.MULTILINE)
    videos = (*([html.unescape(named[1].strip())] if named else []), *names_after(path.stem))
    times, is_vtt = None, text.lstrip().startswith("WEBVTT")
    for number, line in enumerate(text.split("\n"), 1):
        if timing := TIMING.match(line):
            times = seconds(timing[1], f"{path}, line {number}"), seconds(timing[2], f"{path}, line {number}")
        elif not line.strip():
            times = None
        elif times is not None:
            label = re.sub(r"</?[a-zA-Z\d][^<>]*>", "", line)
            label = html.unescape(label) if is_vtt else re.sub(r"\{\\[^{}]*\}", "", label)
            voice = re.match(r"\s*<v(?:\.\S*)?\s+([^<>]+)>", line) if is_vtt else None
            speaker, _, label = label.rpartition(SPEAKER_MARK)
            subject, label = (
                each.replace("\N{WORD JOINER}", "").strip()
                for each in (html.unescape(voice[1]) if voice else speaker, label)
            )
            if label:
                row = Row(str(path), f"line {number}", videos, label, *times, guessed=not named, clock="player")
                yield replace(row, subject=subject, tags=(subject,)) if subject else row
