"""The frames of any source, in a view."""

from collections.abc import Generator, Sequence
from contextlib import closing

import numpy as np

from kinetrace.problems import Damage, ReportDamage, ignore_damage
from kinetrace.runtime.arrays import Bytes
from kinetrace.runtime.kernels import kernel
from kinetrace.runtime.spans import ALWAYS, Span
from kinetrace.runtime.subprocesses import stream_from_subprocess
from kinetrace.runtime.threads import check_cancelled
from kinetrace.video.framing import Frame, Snapshots, framed
from kinetrace.video.sources import Source, VideoArray
from kinetrace.video.view import View

# Once glibc has freed a block this large, it keeps smaller ones for reuse. Getting each batch of frames and each
# clip's buffers afresh from the system costs some twenty page faults a frame.
np.empty(12 * 2**20, np.uint8)


@kernel
def _stretch(pixels: Bytes) -> None:
    for at in range(len(pixels)):
        level = (np.float32(pixels[at]) - np.float32(16)) * np.float32(255 / 219) + np.float32(0.5)
        pixels[at] = np.int32(min(max(level, np.float32(0)), np.float32(255)))


def in_full_range(frame: Frame) -> Frame:
    """Video levels, 16 to 235, become 0 to 255. It is done here because the decoding processes have no kernels."""
    if frame.narrow_range:
        _stretch(frame.pixels.reshape(-1))
    return frame._replace(narrow_range=False)


def read_frames(
    source: Source,
    view: View,
    spans: Sequence[Span] = (ALWAYS,),
    snapshots: Snapshots | None = None,
    report: ReportDamage = ignore_damage,
) -> Generator[Frame, None, None]:
    """The frames within `spans`, which are in order. Raises `VideoError` unless a video has two frames."""
    task = (source, view, spans, snapshots)
    with closing(
        framed(*task) if isinstance(source, VideoArray) else stream_from_subprocess(source.name, framed, *task)
    ) as frames:
        for frame in frames:
            check_cancelled()
            if isinstance(frame, Damage):
                report(frame)
            else:
                yield in_full_range(frame)
