"""Pictures from a camera, a network stream or a file played in real time, always near the present."""

import logging
import re
import sys
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import av
from av.container import InputContainer

from kinetrace.errors import UsageError, VideoError
from kinetrace.problems import Damage
from kinetrace.video.files import FORMATS, main_stream
from kinetrace.video.pictures import Picture, deinterlaced
from kinetrace.video.sources import stored_at

log = logging.getLogger("kinetrace")

STALL_SECONDS, RETRY_SECONDS, FIRST_CONNECTION_SECONDS = 3.0, 0.5, 5.0
# Pictures that have waited longer than the first are dropped, and so are packets later than the second.
OLDEST_PICTURE_SECONDS, LATEST_PACKET_SECONDS = 0.4, 1.0
MAX_WAITING = 30
NETWORK = {
    "protocol_whitelist": "http,https,httpproxy,tcp,tls,crypto",
    "format_whitelist": f"{FORMATS},rtsp,mpjpeg,hls",
    "rtsp_transport": "tcp",
    "analyzeduration": "500000",
}


class LiveSource:
    """`address` is an RTSP or HTTP URL, a camera's number or device, or a file.

    Messages never hold the address of a stream: cameras put passwords in every part of it.
    """

    def __init__(self, address: str) -> None:
        self._address = address
        scheme = re.match(r"(\w\w+)://", address)
        if scheme and scheme[1].lower() not in ("rtsp", "rtsps", "http", "https"):
            raise UsageError("A stream's address must start with rtsp://, rtsps://, http:// or https://.")
        self._camera = None if scheme else _camera(address)
        self._is_file = not scheme and self._camera is None
        self.name = "the stream" if scheme else address if self._is_file else f"camera {address}"
        self._waiting: deque[tuple[float, Picture | BaseException | None]] = deque(maxlen=MAX_WAITING)
        self._changed, self._stopped = threading.Condition(), threading.Event()
        self._ended = self._stop_asked = False
        self._began = self._last_time = -1.0

    def stop(self) -> None:
        """Make `pictures` end. A signal handler may call this, so it takes no lock."""
        self._stop_asked = True

    def pictures(self) -> Generator[Picture | None, None, None]:
        """Times count from the first picture. None marks a break, after which pictures may come again."""
        reader = threading.Thread(target=self._read, name="kinetrace-reader", daemon=True)
        reader.start()
        try:
            while not self._stop_asked:
                with self._changed:
                    # The timeout lets a stop or Ctrl-C through while nothing arrives.
                    if not self._changed.wait_for(lambda: self._waiting or self._ended, 0.2):
                        continue
                    if not self._waiting:
                        return
                    arrived, item = self._waiting.popleft()
                if isinstance(item, BaseException):
                    raise item
                if item is None or time.monotonic() - arrived < OLDEST_PICTURE_SECONDS:
                    yield item
        finally:
            self._stopped.set()
            reader.join(0.5)

    def _put(self, item: Picture | BaseException | None) -> None:
        with self._changed:
            self._waiting.append((time.monotonic(), item))
            self._changed.notify()

    def _read(self) -> None:
        try:
            if self._is_file:
                with closing(stored_at(Path(self._address)).pictures(0.0, self._warn)) as pictures:
                    self._play(pictures, paced=True)
            else:
                self._stay_connected()
        except BaseException as error:  # The watching thread raises it.
            self._put(error)
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify()

    def _warn(self, damage: Damage) -> None:
        log.warning("%s: %s", self.name, damage)

    def _stay_connected(self) -> None:
        deadline = time.monotonic() + FIRST_CONNECTION_SECONDS
        while not self._stopped.is_set():
            before, cause = self._last_time, "it ended"
            try:
                with self._open() as container:
                    length = (container.duration or 0) / av.time_base
                    # A file, or HLS's pieces of several seconds, arrive faster than they play.
                    paced = length > 0 or container.format.name == "hls"
                    played = self._play(self._decoded(container), paced)
                    if played > length - 1 > 0:
                        return  # A whole file was served, and is over.
            except (av.FFmpegError, OSError) as error:
                cause = "it stalled" if isinstance(error, av.ExitError) else str(error.strerror).lower()
            if self._began < 0 and time.monotonic() > deadline:
                raise VideoError(f"Cannot read {self.name}: {cause}. Check its address, and any name and password.")
            if self._last_time > before and not self._stopped.is_set():
                log.warning("Lost %s at %.1f s (%s). Reconnecting.", self.name, self._last_time, cause)
                self._put(None)
            self._stopped.wait(RETRY_SECONDS)

    def _open(self) -> InputContainer:
        if self._camera is None:
            return av.open(
                self._address,
                "r",
                options=NETWORK,
                timeout=(2 * STALL_SECONDS, STALL_SECONDS),
                metadata_errors="ignore",
            )
        device, driver, options = self._camera
        return av.open(device, "r", driver, options, timeout=(2 * STALL_SECONDS, STALL_SECONDS))

    def _decoded(self, container: InputContainer) -> Iterator[Picture]:
        """Pictures at their stamps, or at the time of their arrival where the stamps are not real."""
        stream = main_stream(container, self.name)
        stamped = container.format.name not in ("mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc")
        aspect, previous = float(stream.sample_aspect_ratio or 1), None
        for frame in deinterlaced(self._frames(container, stream, stamped)):
            stamped = stamped and (frame.pts is None or frame.pts != previous)
            previous = frame.pts
            if not stamped or frame.pts is not None:
                yield Picture(frame.time if stamped else time.monotonic(), frame, aspect)

    def _frames(self, container: InputContainer, stream: av.VideoStream, stamped: bool) -> Iterator[av.VideoFrame]:
        """If even decoding cannot keep up, packets are skipped up to the next key frame."""
        punctual, skipping, asked = None, False, time.monotonic()
        for packet in container.demux(stream):
            if self._stopped.is_set():
                return
            now = time.monotonic()
            if stamped and packet.dts is not None:
                lateness = now - float(packet.dts * packet.time_base)
                # Having had to wait for a packet means being up to date, whatever the two clocks say.
                punctual = lateness if punctual is None or now - asked > 0.005 else min(punctual, lateness)
                skipping = lateness > punctual + LATEST_PACKET_SECONDS or (skipping and not packet.is_keyframe)
            with suppress(av.FFmpegError):
                yield from [] if skipping else stream.decode(packet)
            asked = time.monotonic()

    def _play(self, pictures: Iterator[Picture], paced: bool) -> float:
        """Pass pictures on, with times that go on from the last connection's. Returns the seconds played."""
        offset, first = None, None
        for picture in pictures:
            self._began = time.monotonic() if self._began < 0 else self._began
            now = time.monotonic() - self._began
            jumped = (
                offset is not None
                and not paced
                and not -1 < picture.time + offset - self._last_time < 2 * STALL_SECONDS
            )
            if offset is None or jumped:
                start = max(now, self._last_time + 1e-3) if self._last_time >= 0 else 0.0
                offset, first = start - picture.time, start if first is None else first
            if self._stopped.wait(max(0.0, picture.time + offset - now) if paced else 0.0):
                break
            if picture.time + offset > self._last_time:
                self._last_time = picture.time + offset
                self._put(replace(picture, time=self._last_time))
        return 0.0 if first is None else self._last_time - first


def _camera(address: str) -> tuple[str, str, dict[str, str]] | None:
    """FFmpeg's device name, driver and options, if `address` is a camera on this system."""
    if sys.platform == "win32":
        if address.isdecimal():
            raise UsageError('Windows names its cameras. Write, for example, "video=Integrated Camera".')
        return (address, "dshow", {}) if address.startswith("video=") else None
    if sys.platform == "darwin":
        return (address, "avfoundation", {"framerate": "30"}) if address.isdecimal() else None
    device = f"/dev/video{address}" if address.isdecimal() else address
    return (device, "v4l2", {}) if device.startswith(("/dev/video", "/dev/v4l/")) else None
