"""The frames of any source, in a view."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing

import numpy as np

from kinetrace.problems import Damage, ReportDamage, ignore_damage
from kinetrace.runtime.arrays import Bytes
from kinetrace.runtime.kernels import kernel
from kinetrace.runtime.spans import ALWAYS, Span
from kinetrace.video.framing import Frame, Snapshots, framed
from kinetrace.video.sources import Source, decoded_apart, subject_of, whole_of
from kinetrace.video.view import View

# `read_frames`, or another way to get the same frames.
Reader = Callable[[Source, View, Sequence[Span], Snapshots | None, ReportDamage], Generator[Frame, None, None]]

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


def read_together(
    wanted: Sequence[tuple[Source, Sequence[Span]]], view: View, snapshots: Snapshots | None
) -> Generator[Frame | Damage, None, None]:
    """The frames of some subjects of one video, each within its own spans, from a single decoding."""
    whole = whole_of(wanted[0][0])
    subjects = [
        (subject and subject.around(spans[0].start, spans[-1].end), spans)
        for source, spans in wanted
        for subject in [subject_of(source)]
    ]
    with closing(decoded_apart(whole, framed, view, subjects, snapshots)) as frames:
        for frame in frames:
            yield frame if isinstance(frame, Damage) else in_full_range(frame)


def read_frames(
    source: Source,
    view: View,
    spans: Sequence[Span] = (ALWAYS,),
    snapshots: Snapshots | None = None,
    report: ReportDamage = ignore_damage,
) -> Generator[Frame, None, None]:
    """The frames within `spans`, which are in order. Raises `VideoError` unless a video has two frames."""
    with closing(read_together([(source, spans)], view, snapshots)) as frames:
        for frame in frames:
            if isinstance(frame, Damage):
                report(frame)
            else:
                yield frame
