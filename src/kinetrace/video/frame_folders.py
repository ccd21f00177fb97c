"""A folder of numbered images, as a video."""

import hashlib
import re
from bisect import bisect_right
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np

from kinetrace.errors import VideoError
from kinetrace.problems import ReportDamage, ignore_damage
from kinetrace.runtime.arrays import Doubles
from kinetrace.runtime.files import fingerprint
from kinetrace.runtime.names import natural_key
from kinetrace.video.damage import DamageTracker
from kinetrace.video.pictures import Picture
from kinetrace.video.spaced import EvenlySpaced, decoded_image
from kinetrace.video.tiff import is_stack

IMAGE_CODECS = {
    ".bmp": "bmp",
    ".jpeg": "mjpeg",
    ".jpg": "mjpeg",
    ".pgm": "pgm",
    ".png": "png",
    ".ppm": "ppm",
    ".tif": "tiff",
    ".tiff": "tiff",
    ".webp": "webp",
}
LONGEST_GAP = 100_000  # frames; numbers that are further apart are dates or times of day


def frame_places(images: Sequence[Path]) -> list[int]:
    """Each image's place in the recording, from 0, leaving room for the numbers that are missing.

    Numbers may go up by any fixed amount. If they go up unevenly they are not a count, and only give the order.
    """
    names = [re.split(r"([0-9]*)$", image.stem, maxsplit=1)[:2] for image in images]
    rises = [
        int(number) - int(before) if prefix == earlier and number and before else None
        for (earlier, before), (prefix, number) in pairwise(names)
    ]
    distinct = {rise for rise in rises if rise is not None}
    unit = min(distinct, default=0)
    if unit <= 0 or any(rise % unit or rise > LONGEST_GAP * unit for rise in distinct):
        return list(range(len(images)))
    return list(accumulate((1 if rise is None else rise // unit for rise in rises), initial=0))


@dataclass(frozen=True)
class FrameFolder(EvenlySpaced):
    """Numbered images, in natural order."""

    path: Path

    @property
    def name(self) -> str:
        return str(self.path)

    def _images(self) -> list[Path]:
        try:
            return sorted(filter(is_numbered_image, self.path.iterdir()), key=lambda image: natural_key(image.name))
        except OSError as error:
            raise VideoError(f"{self.name}: cannot read this folder ({error.strerror}). Check the path.") from error

    def frame_times(self) -> Doubles:
        return np.array([place / self.frame_rate for place in frame_places(self._images())])

    def duration(self) -> float:
        return (max(frame_places(self._images()), default=-1) + 1) / self.frame_rate

    def fingerprint(self) -> str:
        images = self._images()
        places, content = frame_places(images), fingerprint(images)
        if places == list(range(len(images))):
            return content
        return hashlib.sha256(f"{content} {places}".encode()).hexdigest()[: len(content)]

    def pictures(self, start: float = 0.0, report: ReportDamage = ignore_damage) -> Generator[Picture, None, None]:
        images, gaps = self._images(), DamageTracker(report)
        places = frame_places(images)
        first = max(0, bisect_right(places, start * self.frame_rate) - 1)
        for place, image in zip(places[first:], images[first:], strict=True):
            if is_stack(image):
                raise VideoError(f"{image}: a stack of pages among single frames. Move it out of the folder.")
            time = place / self.frame_rate
            gaps.shown(time)
            yield from decoded_image(self.name, IMAGE_CODECS[image.suffix.lower()], image.read_bytes, time, report)


def is_numbered_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_CODECS and path.stem[-1:].isdigit() and not path.name.startswith(".")
