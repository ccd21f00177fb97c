"""Decodes video files."""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain, count, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from kinetrace.errors import VideoError
from kinetrace.problems import ReportDamage, ignore_damage
from kinetrace.runtime.arrays import Doubles
from kinetrace.runtime.files import fingerprint
from kinetrace.runtime.subprocesses import heartbeat, run_in_subprocess
from kinetrace.video.damage import DamageTracker
from kinetrace.video.limits import DECODER_OPTIONS, check_size
from kinetrace.video.pictures import Picture, deinterlaced
from kinetrace.video.raw_streams import RAW_FORMATS, stated_rate
from kinetrace.video.shortcuts import Needs, Skipper
from kinetrace.video.timestamps import REORDER_DEPTH, Packets, packet_times, timed, without_first_jump

# Containers that hold their own frames. Playlists and patterns, which open other files, are left out.
# The sound formats are here so that they get the more exact error.
FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,asf,flv,ogg,gif,apng,dv,mxf,rm,nut,ivf,dhav,"
    "yuv4mpegpipe,h264,hevc,m4v,mjpeg,jpeg_pipe,wav,mp3,flac,aac"
)
# In the others the clock may restart anywhere.
INDEXED_FORMATS = ("mov", "matroska", "avi")
# In the others a frame's time may have to be counted, so none can be left out.
STAMPED_FORMATS = ("mov", "matroska")
KEY_SPACING = 1.02  # The length is not known in advance, so each sample is this many times as late as the last.
FAST_DECODE = {"skip_frame": "noref", "skip_loop_filter": "all"}


@dataclass(frozen=True)
class VideoFile:
    """A `fast_decode` reading is for small previews: it leaves out deblocking, and the frames that no other needs.

    `frame_rate` is that of a raw stream. With `needs`, a reading leaves out only what those allow.
    """

    path: Path
    frame_rate: float | None = field(default=None, kw_only=True)
    fast_decode: bool = field(default=False, kw_only=True)
    needs: Needs | None = field(default=None, kw_only=True)

    @property
    def name(self) -> str:
        return str(self.path)

    def pictures(self, start: float = 0.0, report: ReportDamage = ignore_damage) -> Generator[Picture, None, None]:
        """Every picture from `start` seconds on, and perhaps some before."""
        with self.open() as container:
            stream = main_stream(container, self.name)
            if self.fast_decode and format_of(container) in STAMPED_FORMATS:
                stream.codec_context.options |= FAST_DECODE
            if self.needs is not None:
                stream.codec_context.options |= self.needs.decoder_options
            aspect, raw_step = float(stream.sample_aspect_ratio or 1), self._raw_step(container)
            origin = None
            if start > 0 and (origin := _seekable_origin(container, stream)) is not None:
                _seek(container, stream, origin + start)
            damage = DamageTracker(report)
            skipper = None
            if self.needs is not None and format_of(container) in STAMPED_FORMATS and stream.start_time is not None:
                skipper = Skipper(self.needs, float(stream.start_time * (stream.time_base or 0)))
            frames = deinterlaced(_decoded(container, stream, damage, raw_step, skipper))
            if origin is None:
                head = list(islice(frames, REORDER_DEPTH + 1))
                frames, origin = chain(head, frames), _lost_start(container, stream, head)
                if origin is not None:
                    damage.found()
            for time, frame in timed(frames, raw_step or _usual_step(stream), origin):
                damage.shown(time)
                yield Picture(time, frame, aspect)
            damage.ended(0.0 if raw_step else _promised_seconds(container, stream))

    def key_pictures(self, start: float) -> Generator[Picture, None, None]:
        """Key frames from `start` on, a few hundred at most, at rough times."""
        with self.open() as container:
            stream = main_stream(container, self.name)
            step, due = self._raw_step(container) or _usual_step(stream), start
            for number, packet in enumerate(_shown_packets(container, stream)):
                if packet.is_keyframe and number * step >= due:
                    due = number * step * KEY_SPACING
                    with suppress(av.FFmpegError):
                        frames = stream.decode(packet) + stream.decode(None)
                        yield from (Picture(number * step, frame) for frame in frames)
                    stream.codec_context.flush_buffers()

    def _raw_step(self, container: InputContainer) -> float | None:
        """The seconds between the frames of a raw stream; None for any other file."""
        if format_of(container) not in RAW_FORMATS:
            return None
        if (rate := self.frame_rate) is None:
            with self.open() as again:
                if (rate := stated_rate(again, main_stream(again, self.name))) is None:
                    raise no_rate_error(self.name)
        return 1 / rate

    def entry_points(self, plan: Callable[[float], list[float]]) -> list[float]:
        """Key frames near the times that `plan` gives for the video's duration, from which reading can start."""
        return run_in_subprocess(self.name, self._entry_points, plan)

    def _entry_points(self, plan: Callable[[float], list[float]]) -> list[float]:
        with self.open() as container:
            stream, points = main_stream(container, self.name), [0.0]
            wanted = plan((container.duration or 0) / av.time_base)
            if not wanted or (origin := _seekable_origin(container, stream)) is None:
                return []
            with suppress(av.FFmpegError):
                for time in wanted:
                    heartbeat()
                    _seek(container, stream, origin + time)
                    packet = next(container.demux(stream))
                    if packet.pts is not None and packet.is_keyframe:
                        found = float(packet.pts * packet.time_base) - origin
                        points += [found] if found > points[-1] + wanted[0] / 2 else []
            return points[1:]

    def duration(self) -> float:
        """Seconds to the end of the last frame. Headers lie, so the packets are counted, but none is decoded."""
        return run_in_subprocess(self.name, self.read_duration)

    def read_duration(self) -> float:
        """The `duration`, for work that is in a decoding process already."""
        with self.open() as container:
            stream = main_stream(container, self.name)
            if raw_step := self._raw_step(container):
                return raw_step * sum(1 for _ in _shown_packets(container, stream))
            step, unit = _usual_step(stream), float(stream.time_base or 0)
            first, last, packets = math.inf, -math.inf, 0
            for packet in _shown_packets(container, stream):
                packets += 1
                if packet.pts is not None:
                    first = min(first, packet.pts * unit)
                    last = max(last, packet.pts * unit + ((packet.duration or 0) * unit or step))
            stamps_suffice = last > first and format_of(container) in INDEXED_FORMATS
            return last - first if stamps_suffice else max(last - first, packets * step)

    def frame_times(self) -> Doubles:
        """The time of every frame, in the order shown. None is decoded."""
        return run_in_subprocess(self.name, self._frame_times)

    def _frame_times(self) -> Doubles:
        with self.open() as container:
            stream = main_stream(container, self.name)
            if raw_step := self._raw_step(container):
                return raw_step * np.arange(sum(1 for _ in _shown_packets(container, stream)), dtype=np.float64)
            unit = float(stream.time_base or 0)
            stamps = [
                (None if packet.pts is None else packet.pts * unit, None if packet.dts is None else packet.dts * unit)
                for packet in _shown_packets(container, stream)
            ]
            return packet_times(stamps, _usual_step(stream))

    def picture_delay(self) -> float:
        """Seconds from a player's time zero, at which the earliest track starts, to the first picture."""
        return run_in_subprocess(self.name, self._picture_delay)

    def _picture_delay(self) -> float:
        with self.open() as container:
            stream = main_stream(container, self.name)
            if stream.start_time is None or stream.time_base is None or container.start_time is None:
                return 0.0
            zero = container.start_time / av.time_base
            if format_of(container) in STAMPED_FORMATS:
                zero = max(zero, 0.0)  # Sound before zero only primes its decoder.
            return max(0.0, round(float(stream.start_time * stream.time_base) - zero, 5))

    def fingerprint(self) -> str:
        return fingerprint([self.path])

    def open(self) -> InputContainer:
        try:
            if not self.path.is_file():
                problem = "is a folder, not a video" if self.path.is_dir() else "no such file"
                raise VideoError(f"{self.name}: {problem}. Check the path.")
            if self.path.stat().st_size == 0:
                raise VideoError(f"{self.name}: the file is empty. Copy or export it again.")
            # The prefix keeps a colon in the name from being read as a protocol.
            return av.open(
                f"file:{self.path}",
                "r",
                options=DECODER_OPTIONS,
                metadata_errors="ignore",
                container_options={"format_whitelist": FORMATS, "protocol_whitelist": "file"},
            )
        except PermissionError as error:
            raise VideoError(f"{self.name}: permission denied. Make the file readable.") from error
        except (av.FFmpegError, OSError) as error:
            raise VideoError(
                f"{self.name}: not a readable video; it is damaged, unfinished or of another kind. "
                "Copy or export it again."
            ) from error


def no_rate_error(name: str) -> VideoError:
    return VideoError(
        f"{name}: it does not say how many frames a second were taken, so its times are unknown. "
        "Give --frame-rate (frame_rate in Python)."
    )


def _usual_step(stream: av.VideoStream) -> float:
    return 1 / float(stream.guessed_rate or 25)


def format_of(container: InputContainer) -> str:
    return container.format.name.split(",")[0]


def _packets(container: InputContainer, stream: av.VideoStream) -> Packets:
    packets = container.demux(stream)
    return without_first_jump(packets, _usual_step(stream)) if format_of(container) == "dhav" else packets


def _shown_packets(container: InputContainer, stream: av.VideoStream) -> Packets:
    with suppress(av.FFmpegError):
        for packet in _packets(container, stream):
            heartbeat()
            if packet.size and not packet.is_discard:
                yield packet


def _decoded(
    container: InputContainer,
    stream: av.VideoStream,
    damage: DamageTracker,
    raw_step: float | None,
    skipper: Skipper | None = None,
) -> Iterator[av.VideoFrame]:
    """Every frame that can be decoded. Those of a raw stream are stamped by counting, the damaged ones included."""
    unit, numbers = Fraction(raw_step or 0).limit_denominator(2**24), count()
    try:
        for packet in _packets(container, stream):
            heartbeat()
            if skipper is not None:
                skipper.prepare(packet)
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                damage.found()
                next(numbers)
                continue
            if packet.is_corrupt or any(frame.is_corrupt for frame in frames):
                damage.found()
            for frame in frames:
                if raw_step:
                    frame.pts, frame.time_base = next(numbers), unit
                yield frame
    except av.FFmpegError:
        damage.found()


def _promised_seconds(container: InputContainer, stream: av.VideoStream) -> float:
    """Matroska states a length only for the whole file, which is the picture's if there is nothing else."""
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    alone = len(container.streams) == 1
    return ((container.duration or 0) - (container.start_time or 0)) / av.time_base if alone else 0.0


def main_stream(container: InputContainer, name: str) -> av.VideoStream:
    streams = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
    if not streams:
        raise VideoError(f"{name}: the file has no video track. Use the recording with the picture.")
    streams = [s for s in streams if s.codec_context is not None]
    if not streams:
        raise VideoError(f"{name}: its codec is unknown. Export it as H.264.")
    stream = max(streams, key=lambda s: s.width * s.height)
    check_size(name, stream.width, stream.height)
    stream.codec_context.options = dict(DECODER_OPTIONS)
    stream.thread_count = 1  # Videos run side by side instead, and `jobs` stays the limit.
    return stream


def _lost_start(container: InputContainer, stream: av.VideoStream, head: list[av.VideoFrame]) -> float | None:
    """The stamp at which the picture should start, if the first frames that can be decoded come well after it."""
    if not head or any(frame.pts is None for frame in head):
        return None
    if format_of(container) in RAW_FORMATS:
        start = 0.0
    elif stream.start_time is None or stream.time_base is None:
        return None
    else:
        start = float(stream.start_time * stream.time_base)
    late = min(frame.time for frame in head) - start
    return start if late > (REORDER_DEPTH + 0.5) * _usual_step(stream) else None


def _seekable_origin(container: InputContainer, stream: av.VideoStream) -> float | None:
    """The first frame's stamp, if a frame's time can be told without reading up to it."""
    if format_of(container) in INDEXED_FORMATS:
        with suppress(av.FFmpegError):
            head = list(islice(_decoded(container, stream, DamageTracker(ignore_damage), None), REORDER_DEPTH + 1))
            if head and all(frame.pts is not None for frame in head):
                lost = _lost_start(container, stream, head)
                return min(frame.time for frame in head) if lost is None else lost
        container.seek(0)
    return None


def _seek(container: InputContainer, stream: av.VideoStream, stamp: float) -> None:
    container.seek(round(stamp / (stream.time_base or 1)), stream=stream)
