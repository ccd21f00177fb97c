"""Saves each event as a clip, in a folder per action: the layout that `train` reads."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from kinetrace.data.events import Timeline
from kinetrace.errors import attempted, successes
from kinetrace.runtime.files import check_outputs
from kinetrace.runtime.names import distinct_names, safe_file_name
from kinetrace.runtime.spans import Span
from kinetrace.runtime.subprocesses import run_in_subprocess
from kinetrace.runtime.workers import Workers
from kinetrace.video.cutting import cut
from kinetrace.video.sources import Source

AROUND_INSTANT = 0.5


def save_clips(
    folder: Path, found: Sequence[tuple[Source, Timeline]], inputs: Sequence[Path], workers: Workers
) -> None:
    events = [(at, event) for at, (_, timeline) in enumerate(found) for event in timeline.events]
    wanted = (
        folder / safe_file_name(each.label) / f"{Path(each.video).stem}_{each.start:08.2f}s.mp4" for _, each in events
    )
    cuts: dict[int, list[tuple[Span, Path]]] = {}
    check_outputs(paths := distinct_names(wanted, ".mp4"), inputs)
    for (at, event), path in zip(events, paths, strict=True):
        margin = AROUND_INSTANT if event.start == event.end else 0
        cuts.setdefault(at, []).append((Span(max(0, event.start - margin), event.end + margin), path))

    def cut_out(at: int) -> None:
        source = found[at][0]
        run_in_subprocess(source.name, cut, source, cuts[at])

    list(successes(workers.map(partial(attempted, cut_out), list(cuts), "Cutting clips")))
