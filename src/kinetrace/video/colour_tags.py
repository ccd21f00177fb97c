"""What a video's colours mean, and how pictures that are made of it keep their look."""

from collections.abc import Sequence
from contextlib import closing
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kinetrace.runtime.arrays import Bytes
from kinetrace.video.colour import pictures_at
from kinetrace.video.hdr import DISPLAY_GAMMA, ordinary_levels
from kinetrace.video.pictures import Picture
from kinetrace.video.sources import Source

# FFmpeg's numbers for matrices, primaries and transfer curves, which are those of ITU-T H.273.
BT709, BT601, BT2020, UNSTATED = 1, 6, 9, (0, 2, 3)
# Linear light from the primaries of BT.2020 to those of BT.709, after ITU-R BT.2407.
NARROWING = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
FULL_LIGHT = 2**16 - 1


class ColourTags(NamedTuple):
    """Those of a source's pictures once `Upright` has converted them to YUV, directly or through RGB."""

    matrix: int = BT601
    primaries: int = BT709
    transfer: int = BT709

    @classmethod
    def of(cls, picture: Picture) -> Self:
        """`Upright` converts a stated matrix to BT.601, and leaves an unstated one, which players guess by the size."""
        frame = picture.frame
        is_yuv = not frame.format.is_rgb and len(frame.format.components) >= 3
        guessed_hd = is_yuv and frame.colorspace in UNSTATED and (frame.width >= 1280 or frame.height > 576)
        usual = BT709 if ordinary_levels(frame.color_trc) is None else BT2020
        return cls(
            BT709 if guessed_hd and usual == BT709 else BT601,
            usual if frame.color_primaries in UNSTATED else frame.color_primaries,
            BT709 if frame.color_trc in UNSTATED else frame.color_trc,
        )

    @property
    def is_hdr(self) -> bool:
        return ordinary_levels(self.transfer) is not None

    @property
    def ordinary(self) -> "ColourTags":
        """The tags of what `in_ordinary_range` gives."""
        if not self.is_hdr:
            return self
        return ColourTags(self.matrix, BT709 if self.primaries == BT2020 else self.primaries, BT709)

    def in_ordinary_range(self, pixels: Bytes) -> Bytes:
        """RGB for an ordinary screen, on which HDR's own values look grey and pale."""
        if (levels := ordinary_levels(self.transfer)) is None:
            return pixels
        if self.primaries != BT2020:
            return levels.take(pixels)
        import cv2

        to_light, to_levels = _gamma_tables()
        return to_levels.take(np.asarray(cv2.transform(to_light[levels].take(pixels), NARROWING), np.uint16))


@cache
def _gamma_tables() -> tuple[NDArray[np.uint16], Bytes]:
    to_light = np.rint(FULL_LIGHT * np.linspace(0, 1, 256) ** DISPLAY_GAMMA)
    to_levels = np.rint(255 * np.linspace(0, 1, FULL_LIGHT + 1) ** (1 / DISPLAY_GAMMA))
    return to_light.astype(np.uint16), to_levels.astype(np.uint8)


def tags_of(source: Source) -> ColourTags:
    with closing(source.pictures()) as pictures:
        return next(map(ColourTags.of, pictures), ColourTags())


def ordinary_pictures_at(source: Source, times: Sequence[float], box: tuple[int, int]) -> list[Bytes]:
    """Those of `pictures_at`, for an ordinary screen."""
    return list(map(tags_of(source).in_ordinary_range, pictures_at(source, times, box)))
