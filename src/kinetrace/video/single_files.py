"""Chooses the reader for a file."""

from pathlib import Path

from kinetrace.video import norpix, tiff
from kinetrace.video.files import VideoFile
from kinetrace.video.norpix import NorpixFile
from kinetrace.video.raw_streams import is_raw_stream
from kinetrace.video.tiff import TiffStack
from kinetrace.video.view import DEFAULT_FRAME_RATE

SingleFile = VideoFile | NorpixFile | TiffStack


def file_at(path: Path, frame_rate: float | None) -> SingleFile:
    """`frame_rate` is for a file without timestamps, and goes before any rate that it states."""
    if path.suffix.lower() == ".seq":
        rate = norpix.frame_rate_of(path) if frame_rate is None else frame_rate
        return NorpixFile(rate or DEFAULT_FRAME_RATE, path, guessed=not rate)
    if path.suffix.lower() in tiff.TIFF_ENDINGS:
        rate = tiff.frame_rate_of(path) if frame_rate is None else frame_rate
        return TiffStack(rate or DEFAULT_FRAME_RATE, path, guessed=not rate)
    return VideoFile(path, frame_rate=frame_rate if frame_rate is not None and is_raw_stream(path) else None)


def version_of(path: Path) -> tuple[int, ...]:
    """Changes when the file does, and takes no reading of it."""
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
