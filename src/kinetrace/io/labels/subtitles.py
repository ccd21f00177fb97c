"""WebVTT and SRT, in which a cue's text is the label."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

from kinetrace.io.labels.rows import Row, names_after, seconds

TIMING = re.compile(r"^\s*([\d:.,]+)\s*-->\s*([\d:.,]+)", re.MULTILINE)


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
            label = label.replace("\N{WORD JOINER}", "").strip()
            if label:
                yield Row(str(path), f"line {number}", videos, label, *times, guessed=not named, clock="player")
