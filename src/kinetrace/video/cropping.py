"""Cuts subjects out of a picture, each as a picture of its own that stands as its region says."""

from typing import Any, cast

import av
import numpy as np
from av.filter import Graph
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


def _plane(frame: av.VideoFrame, number: int) -> NDArray[Any]:
    """A view of its pixels."""
    plane, kind = frame.planes[number], np.dtype("<u2" if frame.format.components[0].bits > 8 else "u1")
    pixels: NDArray[Any] = np.frombuffer(cast(bytes, plane), kind, plane.height * abs(plane.line_size) // kind.itemsize)
    return pixels.reshape(plane.height, -1)[:: 1 if plane.line_size > 0 else -1, : plane.width]


def _warped(pixels: NDArray[Any], matrix: Doubles, side: int) -> NDArray[Any]:
    """A square of `side` pixels, which `matrix` takes to `pixels`. Beyond their edge, the edge is repeated."""
    import cv2

    # Averaging comes first, against aliasing. Its grid is fixed in the picture, so that the box moves smoothly.
    factor = max(1, min(int(np.abs(matrix[:2, :2]).max(axis=1).min() + 0.25), *pixels.shape))
    if factor > 1:
        cells, (least, most) = np.array(pixels.shape[::-1]) // factor, _bounds(matrix, (0, 0, side, side)) // factor
        first = np.clip(least - 1, 0, cells - 1).astype(int)
        (left, top), (right, bottom) = factor * first, factor * np.clip(most + 2, first + 1, cells).astype(int)
        size = (int(right - left) // factor, int(bottom - top) // factor)
        pixels = cv2.resize(pixels[top:bottom, left:right], size, interpolation=cv2.INTER_AREA)
        matrix = np.array([[1, 0, -left], [0, 1, -top], [0, 0, factor]]) / factor @ matrix
    centred = np.c_[matrix[:2, :2], matrix[:2] @ (0.5, 0.5, 1) - 0.5]  # OpenCV counts from a pixel's middle.
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, centred, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)


class Cropper:
    """Takes the pictures of one video in turn. A followed subject's box becomes `side` pixels square.

    A box shows nothing beyond its region, where the next arena may lie. Without `colour` it may be grey.
    """

    def __init__(self, side: int | None = None, colour: bool = True) -> None:
        self._side, self._colour = side, colour
        self._layout: object = None
        self._graphs: dict[Region | None, Graph] = {}
        self._planar: tuple[Picture, av.VideoFrame] | None = None

    def __call__(self, picture: Picture, subject: Subject) -> Picture | None:
        """None while the subject is out of view."""
        if (box := subject.box_at(picture.time)) is None:
            return None
        if self._layout != (layout := frame_layout(picture.frame)):
            self._layout, self._graphs, self._matrix = layout, {}, _to_stored(picture, subject.video_size)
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
            # Scaling does nothing, unless the pixels are not square or the picture has changed its size.
            filters = [("sidedata", "delete"), crop, *turning, ("scale", "{}:{}".format(*region.shown_size))]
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
        axes = subject.region.axes * extent / side
        origin = np.array([left, top]) + extent / 2 - axes @ (side / 2, side / 2)
        matrix = self._matrix @ np.vstack([np.c_[axes, origin], (0, 0, 1)])
        name, limits = PLANAR[frame.format.name], _bounds(self._matrix, subject.region.box)
        cut = av.VideoFrame(side, side, name)
        for number in range(len(cut.planes)):
            if number and not self._colour:
                _plane(cut, number)[:] = 1 << (cut.format.components[0].bits - 1)
                continue
            pixels = _plane(frame, number)
            zoom = np.array([pixels.shape[1] / frame.width, pixels.shape[0] / frame.height])
            (x, y), (right, bottom) = np.rint(limits * zoom).astype(int)
            own = np.array([[zoom[0], 0, -x], [0, zoom[1], -y], [0, 0, 1]]) @ matrix
            _plane(cut, number)[:] = _warped(pixels[y:bottom, x:right], own, side)
        for tag in ("color_range", "colorspace", "color_trc", "color_primaries"):
            setattr(cut, tag, getattr(frame, tag))
        return Picture(picture.time, cut)
