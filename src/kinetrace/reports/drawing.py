"""Text and tracks on RGB pictures."""

import logging
import re
import threading
from functools import cache, lru_cache

import cv2
import numpy as np

from kinetrace.reports.palette import Colour
from kinetrace.runtime.arrays import Bytes, Floats
from kinetrace.runtime.faults import REINSTALL_OPENCV
from kinetrace.runtime.names import readable

INK, PAPER = (22, 26, 32), (255, 255, 255)
SUBPIXEL_BITS = 3
_one_font = threading.Lock()


@cache
def _font() -> "cv2.FontFace":
    return cv2.FontFace("sans")


def _write(strip: Bytes, text: str, corner: tuple[int, int], size: int) -> int:
    """Returns the column at which the text ends."""
    if hasattr(cv2, "FontFace"):
        with _one_font:
            return cv2.putText(strip, text, corner, PAPER, _font(), size)[0][0]
    face, thickness = cv2.FONT_HERSHEY_SIMPLEX, max(1, size // 12)
    scale = cv2.getFontScaleFromHeight(face, size, thickness)
    cv2.putText(strip, text, corner, face, scale, PAPER, thickness, cv2.LINE_AA)
    return corner[0] + cv2.getTextSize(text, face, scale, thickness)[0][0]


def _drawable(text: str) -> str:
    """Another package may have put OpenCV 4 in the place of 5. It would draw all other letters as question marks."""
    if hasattr(cv2, "FontFace") or text.isascii():
        return text
    logging.getLogger("kinetrace").warning(
        "OpenCV 4 draws only ASCII, so other letters are shown by their codes. %s", REINSTALL_OPENCV
    )
    return text.encode("ascii", "backslashreplace").decode()


@lru_cache(maxsize=512)
def badge(text: str, height: int, accent: Colour) -> Bytes:
    """A strip of white text on dark, behind a bar of the accent colour."""
    text, size, left = _drawable(re.sub(r"[\x00-\x1f]", " ", readable(text))[:80]), round(0.62 * height), height // 2
    strip = np.full((height, 2 * left + size * len(text) * 2, 3), INK, np.uint8)
    strip[:, : height // 4] = accent
    right = _write(strip, text, (left, round(0.72 * height)), size)
    return strip[:, : right + left // 2]


def paste(picture: Bytes, strip: Bytes, left: int, top: int) -> None:
    area = picture[top : top + len(strip), left : left + strip.shape[1]]
    area[:] = strip[: len(area), : area.shape[1]]


def draw_paths(picture: Bytes, paths: Floats, colour: Colour, thickness: int = 1) -> None:
    """`paths` are (paths, points, 2), as x and y."""
    if paths.size:
        fixed = np.rint(paths * 2**SUBPIXEL_BITS).astype(np.int32)
        cv2.polylines(picture, list(fixed), False, colour, thickness, cv2.LINE_AA, SUBPIXEL_BITS)
