"""Norpix `.seq` files of JPEG frames, in which the Olympic Sports set comes."""

import struct
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kinetrace.errors import VideoError
from kinetrace.problems import ReportDamage, ignore_damage
from kinetrace.runtime.files import fingerprint
from kinetrace.video.pictures import Picture
from kinetrace.video.spaced import EvenlySpaced, decoded_image

HEADER_BYTES, RATE_OFFSET = 1024, 584
JPEG_START = b"\xff\xd8"


def frame_rate_of(path: Path) -> float:
    """That of the header, or zero."""
    try:
        with path.open("rb") as file:
            header = file.read(HEADER_BYTES)
    except OSError:
        return 0.0  # Reading the frames will name the cause.
    rate = struct.unpack_from("<d", header, RATE_OFFSET)[0] if len(header) == HEADER_BYTES else 0.0
    return float(rate) if 0.1 <= rate <= 1000 else 0.0


def frame_places(path: Path) -> Iterator[tuple[int, int]]:
    """Each JPEG's offset and length. It follows a length that counts itself, and 8 or 16 bytes follow it."""
    try:
        with path.open("rb") as file:
            size, at, trailers = path.stat().st_size, HEADER_BYTES, [0]
            while True:
                for trailer in trailers:
                    file.seek(at + trailer)
                    opening = file.read(6)
                    length = int.from_bytes(opening[:4], "little")
                    if opening[4:] == JPEG_START and 6 < length <= size - at - trailer:
                        break
                else:
                    break
                yield at + trailer + 4, length - 4
                at, trailers = at + trailer + length, [8, 16]
    except OSError as error:
        raise VideoError(f"{path}: cannot read it ({error.strerror}). Check the path.") from error
    if at == HEADER_BYTES:
        raise VideoError(f"{path}: not a Norpix file of JPEG frames. Export it as H.264.")


@dataclass(frozen=True)
class NorpixFile(EvenlySpaced):
    path: Path

    @property
    def name(self) -> str:
        return str(self.path)

    def duration(self) -> float:
        return len(list(frame_places(self.path))) / self.frame_rate

    def fingerprint(self) -> str:
        return fingerprint([self.path])

    def pictures(self, start: float = 0.0, report: ReportDamage = ignore_damage) -> Generator[Picture, None, None]:
        places, first = list(frame_places(self.path)), int(start * self.frame_rate)
        with self.path.open("rb") as file:
            for index, (offset, length) in enumerate(places[first:], first):
                file.seek(offset)
                yield from decoded_image(
                    self.name, "mjpeg", partial(file.read, length), index / self.frame_rate, report
                )
