"""Serves the frames of any source as JPEG, for videos that a browser cannot play itself."""

import io
import struct
import threading
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from itertools import dropwhile, islice

import numpy as np
from PIL import Image

from kinetrace.runtime.subprocesses import BATCH_BYTES, stream_from_subprocess
from kinetrace.video.colour import Upright
from kinetrace.video.colour_tags import ColourTags
from kinetrace.video.exposure import Exposure
from kinetrace.video.sources import Stored

BOX, QUALITY = (1280, 960), 85
SAME_TIME_SECONDS, READ_ON_SECONDS, MAX_OPEN_READERS = 8e-4, 1.0, 2


@dataclass(frozen=True)
class _Jpeg:
    time: float
    content: bytes
    nbytes = BATCH_BYTES  # It then crosses the pipe at once, and does not wait for others to fill a batch.


def _encoded(source: Stored, start: float, stride: int) -> Generator[_Jpeg, None, None]:
    convert = None
    with closing(source.pictures(start)) as pictures:
        wanted = dropwhile(lambda picture: picture.time < start - SAME_TIME_SECONDS, pictures)
        for picture in islice(wanted, 0, None, stride):
            convert = convert or Upright(picture, "rgb24", BOX, Exposure(source))
            pixels, tags, file = (
                np.asarray(convert(picture).to_ndarray(), np.uint8),
                ColourTags.of(picture),
                io.BytesIO(),
            )
            Image.fromarray(tags.in_ordinary_range(pixels) if tags.is_hdr else pixels).save(
                file, "JPEG", quality=QUALITY
            )
            yield _Jpeg(picture.time, file.getvalue())


@dataclass
class _Reader:
    stride: int
    frames: Generator[_Jpeg, None, None]
    last_time: float = 0.0

    def take(self, start: float, count: int) -> list[_Jpeg]:
        frames = list(islice(dropwhile(lambda frame: frame.time < start - SAME_TIME_SECONDS, self.frames), count))
        self.last_time = frames[-1].time if frames else self.last_time
        return frames


class FrameServer:
    """Keeps the last videos open where they stopped, so that playing on needs no seek. Threads may share it."""

    def __init__(self) -> None:
        self._readers, self._lock = dict[Stored, _Reader](), threading.Lock()

    def read(self, source: Stored, start: float, count: int, stride: int) -> bytes:
        """Every `stride`-th frame from `start` seconds: its time as a double, its length as 4 bytes, and its JPEG."""
        with self._lock:
            reader = self._readers.pop(source, None)
        frames = list[_Jpeg]()
        if reader and reader.stride == stride and SAME_TIME_SECONDS < start - reader.last_time < READ_ON_SECONDS:
            frames = reader.take(start, count)
        if reader is None or not frames or frames[0].time > start + SAME_TIME_SECONDS:  # Its stride passed `start` by.
            if reader is not None:
                reader.frames.close()  # That frees its process for the next one.
            reader = _Reader(stride, stream_from_subprocess(source.name, _encoded, source, start, stride))
            frames = reader.take(start, count)
        with self._lock:
            self._readers = dict([*self._readers.items(), (source, reader)][-MAX_OPEN_READERS:])
        return b"".join(struct.pack("<dI", frame.time, len(frame.content)) + frame.content for frame in frames)
