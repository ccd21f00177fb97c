"""Cuts spans out of a video, to the frame."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from kinetrace.runtime.spans import Span
from kinetrace.runtime.subprocesses import heartbeat
from kinetrace.video.files import VideoFile
from kinetrace.video.pictures import Picture
from kinetrace.video.sources import Source
from kinetrace.video.writer import video_writer, with_rate


def cut(
    source: Source,
    cuts: Sequence[tuple[Span, Path]],
    box: tuple[int, int] | None = None,
    hasty: bool = False,
    comment: str = "",
) -> None:
    """Write each span to its path, in one pass. Spans may overlap. Sound is left out. See `video_writer`."""
    waiting = deque(sorted(cuts))
    writing: list[tuple[Span, ExitStack, Callable[[Picture], None]]] = []
    with ExitStack() as unfinished, closing(source.pictures(waiting[0][0].start)) as pictures:
        timed, rate = with_rate(pictures)
        for picture in timed:
            heartbeat()
            for entry in [entry for entry in writing if picture.time >= entry[0].end]:
                entry[1].close()
                writing.remove(entry)
            while waiting and picture.time >= waiting[0][0].start - 1e-3:
                (span, path), stack = waiting.popleft(), unfinished.enter_context(ExitStack())
                writing.append(
                    (span, stack, stack.enter_context(video_writer(path, rate, box, hasty, comment=comment)))
                )
            if not waiting and not writing:
                return
            for _, _, write in writing:
                write(picture)


def comment_of(clip: VideoFile) -> str:
    """The one that `cut` gave it."""
    with clip.open() as container:
        return container.metadata.get("comment", "")
