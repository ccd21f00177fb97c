"""The largest picture that is read."""

from kinetrace.errors import VideoError

LONGEST_SIDE = 8192
# Decoders then refuse a larger picture before they make room for it. The margin is for their padding.
DECODER_OPTIONS = {"max_pixels": str((LONGEST_SIDE + 64) ** 2)}


def check_size(video: str, width: int, height: int) -> None:
    if max(width, height) > LONGEST_SIDE:
        raise VideoError(
            f"{video}: its {width}x{height} picture is above the limit of {LONGEST_SIDE} pixels a side. "
            "Export it smaller."
        )
