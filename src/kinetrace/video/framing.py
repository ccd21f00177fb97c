"""Brings any source to a view: upright, cropped, grey, at the view's size and at most its frame rate."""

import math
from collections import deque
from collections.abc import Generator, Hashable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import NamedTuple

import av
import numpy as np
from av.filter import Graph
from av.video.reformatter import ColorRange

from kinetrace.errors import VideoError
from kinetrace.problems import Damage
from kinetrace.runtime.arrays import Bytes
from kinetrace.runtime.spans import Span
from kinetrace.runtime.subprocesses import heartbeat
from kinetrace.video.cropping import Cropper
from kinetrace.video.exposure import Exposure, Levels, stored_grey
from kinetrace.video.filters import Filters, filter_chain, frame_layout
from kinetrace.video.hdr import ordinary_levels
from kinetrace.video.pictures import Picture
from kinetrace.video.sources import Source
from kinetrace.video.subjects import Subject
from kinetrace.video.view import View, crop_shares

SIDE_MULTIPLE = 4
PLANAR_FORMATS = ("yuv420p", "yuv422p", "yuv444p")
LONGEST_STEP_SECONDS, GAP_TICKS = 1.05, 1000  # where frames are counted, a longer step is a gap
MAX_PIXELS = 4096 * 2304


class Placement(NamedTuple):
    """Where an analysed picture lies in the upright source: source = origin + scale * analysed, as (x, y)."""

    source_size: tuple[int, int]
    origin: tuple[float, float]
    scale: tuple[float, float]


@dataclass(frozen=True)
class Snapshots:
    """Asks for a colour picture, `side` pixels square, in the middle of every `ticks` ticks.

    They show in turn the view's middle square, undistorted, and the whole of it, squeezed.
    """

    side: int
    ticks: int

    def due(self, last_tick: int, tick: int) -> int | None:
        """The number of the one that falls between two frames, if any does."""
        before, number = ((each - self.ticks // 2) // self.ticks for each in (last_tick, tick))
        return number if last_tick >= 0 and number > before else None


class Frame(NamedTuple):
    """Grey `pixels` at `time` seconds. `tick` is the nearest beat of the view's frame rate.

    No frame is ever repeated: a slower source skips ticks, and motion is divided by the real time between.
    Where several subjects are read together, `subject` is the number of this one.
    """

    time: float
    tick: int
    pixels: Bytes
    placement: Placement
    snapshot: Bytes | None = None
    narrow_range: bool = False
    subject: int = 0

    @property
    def nbytes(self) -> int:
        return self.pixels.nbytes


class _Framing:
    """Converts pictures of one layout. Turning comes last, when the picture is small.

    When the layout changes in mid-stream, `shape` holds the output to the size that it had.
    """

    def __init__(
        self, picture: Picture, view: View, name: str, shape: tuple[int, ...] | None, snapshots: Snapshots | None
    ) -> None:
        frame, turns = picture.frame, picture.quarter_turns
        self.layout = frame_layout(frame)
        source_width, source_height = picture.upright_size
        left, top, share_x, share_y = crop_shares(view.crop or (0, 0, 1, 1), source_width, source_height, name)
        extent = (share_x * source_width, share_y * source_height)
        zoom, multiple = (1, 1) if view.size is None else (view.size / min(extent), SIDE_MULTIPLE)
        width, height = (multiple * max(1, round(zoom * side / multiple)) for side in extent)
        height, width = shape or (height, width)
        if width * height > MAX_PIXELS:
            raise VideoError(
                f"{name}: it would be analysed at {width}x{height}, above the limit of 4096x2304 pixels. "
                "Use a smaller size or a less narrow crop."
            )
        self.shape = (height, width)
        self.placement = Placement(
            (source_width, source_height),
            (left * source_width, top * source_height),
            (extent[0] / width, extent[1] / height),
        )

        for _ in range(turns):  # Undo the anticlockwise turns, to find the crop in the stored picture.
            left, top, share_x, share_y = 1 - top - share_y, left, share_y, share_x
            width, height = height, width
        if picture.mirrored:
            left = max(0.0, 1 - left - share_x)
        cropping: Filters = []
        if view.crop is not None:
            extent_x, extent_y = (f"{min(1.0, share):f}" for share in (share_x, share_y))
            box = f"w=round(iw*{extent_x}):h=round(ih*{extent_y}):x=round(iw*{left:f}):y=round(ih*{top:f})"
            cropping = [("crop", f"{box}:exact=1")]
        self._through_colour, self._levels = view.size is None, ordinary_levels(frame.color_trc)
        # Where the first plane is the grey picture, widening its range after scaling is much the cheapest.
        narrow = frame.format.name in PLANAR_FORMATS and frame.color_range != ColorRange.JPEG
        self.narrow_range = narrow and not self._through_colour and self._levels is None
        plane, ranges = ([("extractplanes", "y")], "in_range=full:") if self.narrow_range else ([], "")
        scaling = [
            ("scale", f"{width}:{height}:flags=bilinear:{ranges}out_range=full"),
            ("format", "bgr24" if self._through_colour else "gray"),
        ]
        self._graph = filter_chain(frame, [*plane, *cropping, *scaling, *picture.turning])
        self._cropping = cropping
        self._deep_graph: Graph | None = None
        self._deep_filters = [*cropping, *stored_grey(f"{width}:{height}"), *picture.turning]
        if snapshots is not None:
            scaling = [("scale", f"{snapshots.side}:{snapshots.side}:flags=bicubic"), ("format", "rgb24")]
            middle = ("crop", f"w=round(iw*{min(1, height / width):f}):h=round(ih*{min(1, width / height):f}):exact=1")
            self._colour_filters = [[*cropping, *part, *scaling, *picture.turning] for part in ([middle], [])]
            self._colour_graphs = [filter_chain(frame, filters) for filters in self._colour_filters]

    def grey(self, frame: av.VideoFrame) -> Bytes:
        pixels = self._filtered(self._graph, frame)
        if self._through_colour:  # Dense Trajectories' tracks follow the last bit of OpenCV's grey.
            import cv2

            return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), np.uint8)
        return pixels

    def widened(self, frame: av.VideoFrame, exposure: Exposure) -> tuple[Bytes, Levels] | None:
        """The grey of a faint frame, from all its bits, unless it is to stay as it is."""
        graph = self._deep_graph = self._deep_graph or filter_chain(frame, self._deep_filters)
        graph.vpush(frame)
        deep = graph.vpull().to_ndarray()
        levels = exposure.levels_for(frame, deep, self._cropping)
        return None if levels is None else (levels.widened(deep), levels)

    def snapshot(self, frame: av.VideoFrame, number: int, levels: Levels | None) -> Bytes:
        if levels is not None:
            return self._filtered(filter_chain(frame, [*levels.filters(), *self._colour_filters[number % 2]]), frame)
        return self._filtered(self._colour_graphs[number % 2], frame)

    def _filtered(self, graph: Graph, frame: av.VideoFrame) -> Bytes:
        graph.vpush(frame)
        pixels = np.asarray(graph.vpull().to_ndarray(), np.uint8)
        return pixels.copy() if self._levels is None else self._levels.take(pixels)


class Framer:
    """Takes pictures one at a time, and gives back the first of every tick as a frame, perhaps in a narrow range."""

    def __init__(
        self, view: View, name: str, snapshots: Snapshots | None = None, exposure: Exposure | None = None
    ) -> None:
        self._view, self._name, self._snapshots = view, name, snapshots
        self._exposure = exposure or Exposure()
        self._framing: _Framing | None = None
        self._last_tick, self._last_time = -1, 0.0

    def _tick_at(self, time: float) -> int:
        if self._view.size is None:
            return self._last_tick + (1 if time - self._last_time < LONGEST_STEP_SECONDS else GAP_TICKS)
        # The margin keeps a frame that lies exactly between two ticks on one side, despite rounding.
        return math.floor(time * self._view.frame_rate + 0.45)

    def wants(self, time: float) -> bool:
        return self._tick_at(time) > self._last_tick

    def push(self, picture: Picture) -> Frame | None:
        if (tick := self._tick_at(picture.time)) <= self._last_tick:
            return None
        due = None if self._snapshots is None else self._snapshots.due(self._last_tick, tick)
        self._last_tick, self._last_time, framing = tick, picture.time, self._framing
        try:
            if framing is None or framing.layout != frame_layout(picture.frame):
                shape = framing.shape if framing else None
                framing = self._framing = _Framing(picture, self._view, self._name, shape, self._snapshots)
            pixels, levels = framing.grey(picture.frame), None
            if self._exposure.suspects(pixels) and (widened := framing.widened(picture.frame, self._exposure)):
                pixels, levels = widened
            snapshot = None if due is None else framing.snapshot(picture.frame, due, levels)
        except av.FFmpegError as error:
            raise VideoError(
                f"{self._name}: its picture cannot be converted ({error.strerror}). Export it as H.264."
            ) from error
        return Frame(picture.time, tick, pixels, framing.placement, snapshot, framing.narrow_range and levels is None)


def _side_by_side(tiles: Sequence[Frame | None], side: int) -> Frame | None:
    """The members of a group, each as large as it would be alone. One that is out of view leaves a blank square."""
    if not (seen := [each for each in tiles if each is not None]):
        return None
    pictures = [np.zeros((side, side), np.uint8) if each is None else each.pixels for each in tiles]
    height = max(map(len, pictures))
    pixels = np.hstack(
        [each if len(each) == height else np.pad(each, ((0, height - len(each)), (0, 0))) for each in pictures]
    )
    return seen[0]._replace(pixels=pixels, placement=Placement((pixels.shape[1], height), (0, 0), (1, 1)))


class SubjectFramer:
    """A `Framer` for each subject of a video, or for the whole of it. A subject's box replaces the view's crop."""

    def __init__(self, view: View, name: str, snapshots: Snapshots | None, source: Source | None = None) -> None:
        self._view, self._name, self._snapshots, self._source = view, name, snapshots, source
        self._crop, self._framers = Cropper(view.size, colour=snapshots is not None), dict[Hashable, Framer]()

    def push(self, picture: Picture, number: Hashable, subject: Subject | None) -> Frame | None:
        """`number` tells the subjects apart."""
        if subject is not None and subject.is_group and self._view.size is not None:
            tiles = [self.push(picture, (number, at), each) for at, each in enumerate(subject.members)]
            return _side_by_side(tiles, self._view.size)
        if number not in self._framers:
            view = self._view if subject is None else replace(self._view, crop=None)
            self._framers[number] = Framer(view, self._name, self._snapshots, Exposure(self._source))
        if subject is None or not self._framers[number].wants(picture.time):
            return self._framers[number].push(picture)
        own = self._crop(picture, subject)
        return None if own is None else self._framers[number].push(own)


def framed(
    source: Source, view: View, wanted: Sequence[tuple[Subject | None, Sequence[Span]]], snapshots: Snapshots | None
) -> Generator[Frame | Damage, None, None]:
    """The frames of each of some subjects within its spans and, between them, any damage that was met."""
    damage: list[Damage] = []
    framer, decoded = SubjectFramer(view, source.name, snapshots, source), 0
    start, remaining = min(spans[0].start for _, spans in wanted), [deque(spans) for _, spans in wanted]
    with closing(source.pictures(start, damage.append)) as pictures:
        for picture in pictures:
            heartbeat()
            decoded += 1
            yield from damage
            damage.clear()
            for number, ((subject, _), spans) in enumerate(zip(wanted, remaining, strict=True)):
                while spans and picture.time > spans[0].end:
                    spans.popleft()
                if spans and picture.time >= spans[0].start and (frame := framer.push(picture, number, subject)):
                    yield frame._replace(subject=number) if number else frame
            if not any(remaining):
                return
    yield from damage
    if decoded == 0 and start == 0:
        raise VideoError(f"{source.name}: no frame could be decoded. Copy or export it again.")
    if decoded == 1 and start == 0:
        raise VideoError(f"{source.name}: it has a single frame, so it shows no motion. Use a longer clip.")


def first_size(source: Source) -> tuple[int, int]:
    """The first picture's upright width and height."""
    with closing(source.pictures()) as pictures:
        for picture in pictures:
            return picture.upright_size
    raise VideoError(f"{source.name}: no frame could be decoded. Copy or export it again.")


def size_and_count(source: Source) -> tuple[tuple[int, int] | None, int]:
    """The first picture's upright size, and the number of pictures. It decodes them all."""
    size, count = None, 0
    for picture in source.pictures():
        heartbeat()
        size, count = size or picture.upright_size, count + 1
    return size, count
