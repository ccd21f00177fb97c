"""The size, frame rate and crop to which every input is brought."""

import math
from dataclasses import dataclass
from numbers import Integral

from kinetrace.errors import UsageError, VideoError

DEFAULT_SIZE = 240
FOLLOWED_SIZE = 160  # of the box around a followed subject
DEFAULT_FRAME_RATE = 25.0
SMALLEST_SIZE, LARGEST_SIZE = 64, 2160
SLOWEST_RATE, FASTEST_RATE = 1.0, 240.0

Crop = tuple[float, float, float, float]


@dataclass(frozen=True)
class View:
    """How a model looks at video.

    `size` is the shorter side of the analysed picture in pixels. `crop` is (left, top, width, height) in
    the upright picture, and is cut out first. It is in pixels if any value is above 1, and otherwise in
    shares of the picture. Models hold shares, which mean the same at any resolution.

    With no `size` the view is the video's own: its size, and every frame as a tick of its own.
    """

    size: int | None = DEFAULT_SIZE
    frame_rate: float = DEFAULT_FRAME_RATE
    crop: Crop | None = None

    def __post_init__(self) -> None:
        if self.size is not None and not (
            isinstance(self.size, Integral) and SMALLEST_SIZE <= self.size <= LARGEST_SIZE
        ):
            raise UsageError(
                f"The size must be a whole number from {SMALLEST_SIZE} to {LARGEST_SIZE}, not {self.size}."
            )
        if not SLOWEST_RATE <= self.frame_rate <= FASTEST_RATE:
            raise UsageError(
                f"The frame rate must be from {SLOWEST_RATE:g} to {FASTEST_RATE:g}, not {self.frame_rate}."
            )
        if self.crop is not None:
            if len(self.crop) != 4 or not (
                min(self.crop[:2]) >= 0 and min(self.crop[2:]) > 0 and sum(self.crop) < math.inf
            ):
                raise UsageError(f"A crop is left, top, width and height, with an area; not {self.crop}.")
            if not in_pixels(self.crop) and not _fits(self.crop):
                raise UsageError(f"The crop {self.crop} does not lie inside the picture.")


def in_pixels(crop: Crop) -> bool:
    return max(crop) > 1


def _fits(shares: Crop) -> bool:
    return max(shares[0] + shares[2], shares[1] + shares[3]) < 1 + 1e-6


def crop_shares(crop: Crop, width: int, height: int, name: str) -> Crop:
    """`crop` as shares of the picture called `name`."""
    if not in_pixels(crop):
        return crop
    shares = (crop[0] / width, crop[1] / height, crop[2] / width, crop[3] / height)
    if not _fits(shares):
        raise VideoError(f"{name}: the crop does not lie inside its {width}x{height} picture. Change the crop.")
    return shares
