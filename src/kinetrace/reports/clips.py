"""Saves each event as a clip, in a folder per action: the layout that `train` reads."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

from kinetrace.data.events import Timeline
from kinetrace.errors import VideoError, attempted, successes
from kinetrace.runtime.cache import key_of
from kinetrace.runtime.files import check_outputs
from kinetrace.runtime.names import readable, safe_file_name
from kinetrace.runtime.spans import Span
from kinetrace.runtime.subprocesses import run_in_subprocess
from kinetrace.runtime.workers import Workers
from kinetrace.video.cutting import comment_of, cut
from kinetrace.video.files import VideoFile
from kinetrace.video.sources import Source, identity

AROUND_INSTANT = 0.5


def save_clips(
    folder: Path, found: Sequence[tuple[Source, Timeline]], inputs: Sequence[Path], workers: Workers
) -> None:
    """A clip replaces only an earlier one of the same video, which it knows by a comment in the file."""
    marks = list(workers.map(lambda pair: _mark(pair[0]) if pair[1].events else "", found))
    cuts: dict[int, list[tuple[Span, Path]]] = {}
    taken: set[str] = set()
    for at, (_, timeline) in enumerate(found):
        for event in timeline.events:
            who = f"_{safe_file_name(event.subject)}" if event.subject else ""
            stem = (
                folder
                / safe_file_name(event.label)
                / f"{Path(event.video).stem}{who}_{event.start:08.2f}s{'_doubtful' * event.doubtful}"
            )
            margin = AROUND_INSTANT if event.start == event.end else 0
            span = Span(max(0, event.start - margin), event.end + margin)
            cuts.setdefault(at, []).append((span, _claim_name(stem, marks[at], taken)))
    check_outputs([path for own in cuts.values() for _, path in own], inputs)

    def cut_out(at: int) -> None:
        source = found[at][0]
        run_in_subprocess(source.name, partial(cut, comment=marks[at]), source, cuts[at])

    list(successes(workers.map(partial(attempted, cut_out), list(cuts), "Cutting clips")))


def _mark(source: Source) -> str:
    """By content, so that it holds when the video is moved, and tells nothing of its name or place."""
    return f"kinetrace clip of {key_of(content)}" if (content := identity(source)) else ""


def _claim_name(stem: Path, mark: str, taken: set[str]) -> Path:
    """The first name, plain or numbered, that is neither `taken` in this run nor another's file. It is then taken."""
    for number in count(1):
        path = stem.with_name(f"{stem.name}{f'-{number}' if number > 1 else ''}.mp4")
        folded = readable(str(path)).casefold()  # Some disks ignore case.
        if folded not in taken and (not os.path.lexists(path) or _has_mark(path, mark)):
            taken.add(folded)
            break
    return path


def _has_mark(path: Path, mark: str) -> bool:
    with suppress(VideoError):
        return bool(mark) and run_in_subprocess(str(path), comment_of, VideoFile(path)) == mark
    return False
