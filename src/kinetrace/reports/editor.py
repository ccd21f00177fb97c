"""A page on which a person reviews timelines beside their videos, and saves labels to train on."""

import os
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote

from kinetrace.data.events import Timeline
from kinetrace.data.signatures import signature_of
from kinetrace.errors import attempted, successes
from kinetrace.io.labels.rows import IGNORED, REVIEW_MARK, WATCHED
from kinetrace.reports.pages import save_page
from kinetrace.reports.subject_boxes import described_boxes
from kinetrace.runtime.cache import key_of
from kinetrace.runtime.files import atomic_write
from kinetrace.runtime.names import NOT_PLAIN_TEXT, readable, safe_file_name
from kinetrace.runtime.spans import ALWAYS
from kinetrace.runtime.subprocesses import run_in_subprocess
from kinetrace.runtime.workers import Workers
from kinetrace.video.cutting import cut
from kinetrace.video.playback import playback_of
from kinetrace.video.sources import Source, Stored, identity, subject_of, whole_of

COPY_BOX = (854, 854)


def _playable(page: Path, source: Stored, content: str, native: bool) -> Path:
    """A file within the page's folder, so that the folder can be sent on: the video itself, or else a copy."""
    folder = page.parent.resolve()
    if native and source.path.resolve().is_relative_to(folder):
        return source.path.resolve()
    name = f"{safe_file_name(readable(source.path.stem))}-{content[:8]}{source.path.suffix if native else '.mp4'}"
    if not (copy := folder / f"{page.stem}_files" / name).exists():
        if native:
            with source.path.open("rb") as original, atomic_write(copy) as file:
                shutil.copyfileobj(original, file)
        else:
            run_in_subprocess(source.name, partial(cut, box=COPY_BOX, hasty=True), source, [(ALWAYS, copy)])
    return copy


def _described(page: Path, found: list[tuple[Source, Timeline]]) -> dict[str, Any]:
    """Of one video, from each of its subjects."""
    source, timelines = cast(Stored, whole_of(found[0][0])), [timeline for _, timeline in found]
    playback, content = playback_of(source), key_of(identity(source))
    playable, duration = _playable(page, source, content, playback.native), playback.duration
    return {
        "id": content,
        "name": readable(timelines[0].video),
        "duration": duration,
        "subjects": [each.subject for each in timelines] if any(each.subject for each in timelines) else [],
        "boxes": described_boxes([subject for own, _ in found if (subject := subject_of(own)) and subject.name]),
        "playback": asdict(playback),
        "address": quote(os.fsencode(playable.relative_to(page.parent.resolve()).as_posix())),
        "file": readable(playable.name),
        "signature": signature_of(playable),
        "events": [
            [each.subject, each.label, each.start, min(each.end, duration), each.confidence]
            for timeline in timelines
            for each in timeline.events
        ],
    }


def save_editor(path: Path, found: Sequence[tuple[Source, Timeline]], classes: list[str], workers: Workers) -> None:
    """The browser keeps a review by the content of its video, so the page can be made again and loses none."""
    describe = partial(attempted, partial(_described, path))
    by_video = [list(own) for _, own in groupby(found, lambda pair: pair[1].video)]
    videos, copies = list(successes(workers.map(describe, by_video, "Preparing the videos"))), Counter[str]()
    for video in videos:  # Each copy of one video has a review of its own.
        copies[video["id"]] += 1
        video["id"] += f" {copies[video['id']]}"
    title = readable(path.stem)
    wording = {"watched": WATCHED, "ignored": IGNORED, "mark": REVIEW_MARK, "guarded": NOT_PLAIN_TEXT.pattern}
    data = {"videos": videos, "classes": classes, "file": f"{title}-labels.csv", "wording": wording}
    save_page(path, "review.html", title=title, data=data)
