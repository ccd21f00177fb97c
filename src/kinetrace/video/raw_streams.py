"""H.264, H.265 and JPEG streams outside a container. They have no timestamps, and often no frame rate."""

import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import cast

import av
from av.container import InputContainer

from kinetrace.video.limits import DECODER_OPTIONS

RAW_FORMATS = ("h264", "hevc", "mjpeg", "jpeg_pipe")
RAW_ENDINGS = (".264", ".265", ".avc", ".h264", ".h265", ".hevc", ".mjpeg", ".mjpg")
# A JPEG, or a start code that is not one of MPEG-1, 2 or 4. An MP4 box of a 64-bit size opens alike.
RAW_OPENING = re.compile(rb"\xff\xd8\xff|\x00{2,3}\x01(?!ftyp|mdat)[\x01-\x7f]")
MOST_PACKETS = 300  # A stream that was cut anywhere states its rate at its next key frame.


def is_raw_stream(path: Path) -> bool:
    """By its first bytes too, as such files are often named .mp4."""
    with suppress(OSError, ValueError):  # Reading it will name the cause.
        if path.is_file():
            with path.open("rb") as file:
                return path.suffix.lower() in RAW_ENDINGS or bool(RAW_OPENING.match(file.read(8)))
    return False


def stated_rate(container: InputContainer, stream: av.VideoStream) -> float | None:
    """A decoder of its own is asked, because the stream's holds FFmpeg's default where none is stated."""
    decoder = cast(av.VideoCodecContext, av.CodecContext.create(stream.codec_context.name, "r"))
    decoder.thread_count, decoder.options = 1, dict(DECODER_OPTIONS)
    for packet in islice(container.demux(stream), MOST_PACKETS):
        with suppress(av.FFmpegError):
            if decoder.decode(packet):
                break
    return float(decoder.framerate) if decoder.framerate and decoder.framerate <= 1000 else None
