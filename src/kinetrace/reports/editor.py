"""A page on which a person reviews timelines beside their videos, and saves labels to train on."""

import logging
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from urllib.parse import quote

from kinetrace.data.events import Timeline
from kinetrace.errors import VideoError
from kinetrace.io.labels.rows import IGNORED, REVIEW_MARK, WATCHED
from kinetrace.reports.pages import save_page
from kinetrace.runtime.cache import key_of
from kinetrace.runtime.names import NOT_PLAIN_TEXT, readable, safe_file_name
from kinetrace.runtime.spans import ALWAYS
from kinetrace.runtime.subprocesses import run_in_subprocess
from kinetrace.runtime.workers import Workers
from kinetrace.video.browsers import plays_in_browsers
from kinetrace.video.cutting import cut
from kinetrace.video.files import VideoFile
from kinetrace.video.sources import Stored, identity

log = logging.getLogger("kinetrace")

COPY_BOX = (854, 854)
# A browser counts time from the start of the sound, and the page from the first picture.
MAX_DELAY_SECONDS = 0.1


def _address(page: Path, source: Stored) -> str:
    """Of the video itself or, if browsers cannot play that, of a copy beside the page."""
    playable = source.path
    try:
        plays = isinstance(source, VideoFile) and run_in_subprocess(source.name, plays_in_browsers, source)
        if not plays or source.picture_delay() > MAX_DELAY_SECONDS:
            name = f"{safe_file_name(readable(source.path.stem))}-{key_of(identity(source))[:8]}.mp4"
            if not (playable := page.with_name(f"{page.stem}_files") / name).exists():
                run_in_subprocess(source.name, partial(cut, box=COPY_BOX, hasty=True), source, [(ALWAYS, playable)])
    except VideoError as error:
        log.error("%s", error)
    here, there = Path(os.path.abspath(page)), Path(os.path.abspath(playable))  # noqa: PTH100 - as browsers resolve it
    if here.drive != there.drive:
        return there.as_uri()
    return quote(os.fsencode(Path(os.path.relpath(there, here.parent)).as_posix()))


def save_editor(path: Path, found: Sequence[tuple[Stored, Timeline]], classes: list[str], workers: Workers) -> None:
    addresses = workers.map(lambda pair: _address(path, pair[0]), found, "Preparing the videos")
    videos = [
        {
            "name": readable(timeline.video),
            "address": address,
            "duration": timeline.duration,
            "segments": [[each.start, each.end, each.label, each.confidence] for each in timeline.events],
        }
        for (_, timeline), address in zip(found, addresses, strict=True)
    ]
    data = {
        "videos": videos,
        "classes": classes,
        "watched": WATCHED,
        "ignored": IGNORED,
        "mark": REVIEW_MARK,
        "guarded": NOT_PLAIN_TEXT.pattern,
    }
    title = readable(path.stem)
    save_page(path, "editor.html", title=title, data=data | {"id": key_of(data), "file": f"{title}-labels.csv"})
