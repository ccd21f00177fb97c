"""Cuts subjects out of a picture, each as a picture of its own that stands as its region says."""

from typing import Any, cast

import av
import numpy as np
from av.filter import Graph
from av.video.plane import VideoPlane
from numpy.typing import NDArray

from kinetrace.runtime.arrays import Doubles
from kinetrace.video.filters import TURNS, Filters, filter_chain, frame_layout
from kinetrace.video.pictures import Picture
from kinetrace.video.subjects import Region, Subject
from kinetrace.video.view import Crop

# Formats whose planes can be used as they are, with the format of the box that is made of them.
PLANAR = {
    **dict.fromkeys(("yuv420p", "yuv422p", "yuv444p"), "yuv444p"),
    **dict.fromkeys(("yuvj420p", "yuvj422p", "yuvj444p"), "yuvj444p"),
    **{name: name for name in ("gray", "gray16le", "yuv444p16le")},
}


def _to_stored(picture: Picture, upright_size: tuple[int, int]) -> Doubles:
    """(3, 3): takes (x, y, 1) from an upright picture of this size to the stored one. Pixels count from the corner."""
    width, height = upright_size
    matrix = np.diag([1 / width, 1 / height, 1])
    for _ in range(picture.quarter_turns):
        matrix = np.array([[0, -1, 1], [1, 0, 0], [0, 0, 1]]) @ matrix
    if picture.mirrored:
        matrix = np.array([[-1, 0, 1], [0, 1, 0], [0, 0, 1]]) @ matrix
    return np.asarray(np.diag([picture.frame.width, picture.frame.height, 1]) @ matrix)


def _bounds(matrix: Doubles, box: Crop) -> Doubles:
    """(2, 2): the least and the largest (x, y) of a box, after a `matrix` that turns by quarters."""
    left, top, width, height = box
    return np.sort([[left, top, 1], [left + width, top + height, 1]] @ matrix[:2].T, axis=0)


def _pixels(plane: VideoPlane, kind: np.dtype[Any]) -> NDArray[Any]:
    """A view, not a copy."""
    pixels: NDArray[Any] = np.frombuffer(cast(bytes, plane), kind, plane.height * abs(plane.line_size) // kind.itemsize)
    return pixels.reshape(plane.height, -1)[:: 1 if plane.line_size > 0 else -1, : plane.width]


def _warped(pixels: NDArray[Any], matrix: Doubles, square: NDArray[Any]) -> None:
    """Fill a `square`, which `matrix` (2, 3) takes to `pixels`. Beyond their edge, the edge is repeated."""
    import cv2

    xx, xy, x, yx, yy, y = map(float, matrix.flat)
    side = len(square)
    # Averaging comes first, against aliasing. Its grid is fixed in the picture, so that the box moves smoothly.
    factor = max(1, min(int(min(abs(xx + xy), abs(yx + yy)) + 0.25), *pixels.shape))
    if factor > 1:
        (left, right), (top, bottom) = (
            _cells_under(start, start + side * slope, factor, length)
            for start, slope, length in ((x, xx + xy, pixels.shape[1]), (y, yx + yy, pixels.shape[0]))
        )
        area, x, y = (
            pixels[factor * top : factor * bottom, factor * left : factor * right],
            x - factor * left,
            y - factor * top,
        )
        pixels = cv2.resize(area, (right - left, bottom - top), interpolation=cv2.INTER_AREA)
    # OpenCV counts from a pixel's middle.
    centred = np.array([[xx, xy, x + (xx + xy - factor) / 2], [yx, yy, y + (yx + yy - factor) / 2]]) / factor
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    square[:] = cv2.warpAffine(pixels, centred, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _cells_under(one: float, other: float, factor: int, length: int) -> tuple[int, int]:
    """The first and the stop cell of `factor` pixels that a stretch needs, and at least one."""
    first = min(max(int(min(one, other) // factor) - 1, 0), length // factor - 1)
    return first, min(max(int(max(one, other) // factor) + 2, first + 1), length // factor)


class Cropper:
    """Takes the pictures of one video in turn. A followed subject's box becomes `side` pixels square.

    A box shows nothing beyond its region, where the next arena may lie. Without `colour` it may be grey.
    """

    def __init__(self, side: int | None = None, colour: bool = True) -> None:
        self._side, self._colour = side, colour
        self._layout: object = None
        self._graphs: dict[Region | None, Graph] = {}
        self._limits: dict[Region, Doubles] = {}
        self._planar: tuple[Picture, av.VideoFrame] | None = None

    def __call__(self, picture: Picture, subject: Subject) -> Picture | None:
        """None while the subject is out of view."""
        if (box := subject.box_at(picture.time)) is None:
            return None
        if self._layout != (layout := frame_layout(picture.frame)):
            self._layout, self._graphs, self._limits, self._matrix = (
                layout,
                {},
                {},
                _to_stored(picture, subject.video_size),
            )
        return self._fixed(picture, subject.region) if subject.followed is None else self._moving(picture, subject, box)

    def _filtered(self, picture: Picture, key: Region | None, filters: Filters) -> av.VideoFrame:
        if key not in self._graphs:
            self._graphs[key] = filter_chain(picture.frame, filters)
        self._graphs[key].vpush(picture.frame)
        return self._graphs[key].vpull()

    def _fixed(self, picture: Picture, region: Region) -> Picture:
        filters: Filters = []
        if region not in self._graphs:
            (left, top), (right, bottom) = np.rint(_bounds(self._matrix, region.box)).astype(int)
            crop = ("crop", f"w={right - left}:h={bottom - top}:x={left}:y={top}:exact=1")
            turning = [*picture.turning, *[("hflip", "")] * region.flip, *TURNS[-region.quarter_turns % 4]]
            filters = [*[("sidedata", "delete")] * bool(picture.turning), crop, *turning]
            turned = (picture.quarter_turns + region.quarter_turns) % 2
            # The pixels may not be square, or the picture may have changed its size.
            if (right - left, bottom - top)[:: -1 if turned else 1] != region.shown_size:
                filters.append(("scale", "{}:{}".format(*region.shown_size)))
        return Picture(picture.time, self._filtered(picture, region, filters))

    def _in_planes(self, picture: Picture) -> av.VideoFrame:
        """It is converted at most once for all the subjects, and keeps its depth."""
        if (own := picture.frame.format).name in PLANAR:
            return picture.frame
        if self._planar is None or self._planar[0] is not picture:
            deep, grey = own.components[0].bits > 8, len(own.components) < 3 and not own.has_palette
            name = ("gray16le" if deep else "gray") if grey else ("yuv444p16le" if deep else "yuv444p")
            self._planar = picture, self._filtered(picture, None, [("format", name)])
        return self._planar[1]

    def _moving(self, picture: Picture, subject: Subject, box: Crop) -> Picture:
        frame, (left, top, extent, _) = self._in_planes(picture), box
        side = int(subject.picture_size(self._side)[0])
        own = np.eye(3)
        own[:2, :2] = subject.region.axes * (extent / side)
        own[:2, 2] = np.array([left + extent / 2, top + extent / 2]) - own[:2, :2].sum(axis=1) * (side / 2)
        if subject.region not in self._limits:
            self._limits[subject.region] = _bounds(self._matrix, subject.region.box)
        matrix, cut = (self._matrix @ own)[:2], av.VideoFrame(side, side, PLANAR[frame.format.name])
        kind = np.dtype("<u2" if frame.format.components[0].bits > 8 else "u1")
        for number, (source, target) in enumerate(zip(frame.planes, cut.planes, strict=True)):
            if number and not self._colour:
                _pixels(target, kind).fill(1 << (8 * kind.itemsize - 1))
                continue
            zoom = np.array([source.width / frame.width, source.height / frame.height])
            (x, y), (right, bottom) = np.rint(self._limits[subject.region] * zoom).astype(int).tolist()
            shifted = zoom[:, None] * matrix - np.array([[0, 0, x], [0, 0, y]])
            _warped(_pixels(source, kind)[y:bottom, x:right], shifted, _pixels(target, kind))
        for tag in ("color_range", "colorspace", "color_trc", "color_primaries"):
            setattr(cut, tag, getattr(frame, tag))
        return Picture(picture.time, cut)
