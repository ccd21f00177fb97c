"""A decoded frame, as every kind of source yields it."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from kinetrace.errors import UsageError
from kinetrace.video.filters import TURNS, filter_chain, frame_layout


@dataclass(frozen=True)
class Picture:
    """A frame as it is stored, `time` seconds after the first one."""

    time: float
    frame: av.VideoFrame
    pixel_aspect: float = 1.0

    @property
    def quarter_turns(self) -> int:
        """Anticlockwise, to stand upright. They follow any mirroring, which FFmpeg's angle takes for a half turn."""
        return (round(self.frame.rotation / 90) + 2 * self.mirrored) % 4

    @property
    def mirrored(self) -> bool:
        """Whether the display matrix swaps left and right."""
        matrix = self.frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return False
        a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix))
        return bool(a * d < b * c)

    @property
    def turning(self) -> list[tuple[str, str]]:
        """The filters that show it as a player does."""
        return [("hflip", "")] * self.mirrored + TURNS[self.quarter_turns]

    @property
    def upright_size(self) -> tuple[int, int]:
        """Width and height as a player shows them."""
        width, height = max(1, round(self.frame.width * self.pixel_aspect)), self.frame.height
        return (height, width) if round(self.frame.rotation / 90) % 2 else (width, height)


def picture_of(pixels: NDArray[Any], time: float) -> Picture:
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in [(), (3,)] or min(pixels.shape[:2]) < 8:
        raise UsageError(
            "A frame must be uint8, shaped (height, width) or (height, width, 3); "
            f"this one is {pixels.dtype}, shaped {pixels.shape}."
        )
    return Picture(
        time, av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "gray" if pixels.ndim == 2 else "rgb24")
    )


def deinterlaced(frames: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """Combing would read as motion. Progressive frames pass untouched."""
    graph, layout = None, None

    def filtered(frame: av.VideoFrame | None) -> Iterator[av.VideoFrame]:
        if graph is not None:
            graph.vpush(frame)
            with suppress(av.BlockingIOError, av.EOFError):
                while True:
                    yield graph.vpull()

    for frame in frames:
        if graph is not None and layout != frame_layout(frame):
            yield from filtered(None)
            graph = None
        if graph is None and frame.interlaced_frame:
            graph = filter_chain(frame, [("bwdif", "mode=send_frame:deint=interlaced")])
            layout = frame_layout(frame)
        yield from [frame] if graph is None else filtered(frame)
    yield from filtered(None)
