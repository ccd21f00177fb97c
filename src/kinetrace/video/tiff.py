"""A TIFF file of many pages, as microscopes and scientific cameras write it."""

import re
import warnings
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import av
import numpy as np

from kinetrace.errors import VideoError
from kinetrace.problems import Damage, ReportDamage, ignore_damage
from kinetrace.runtime.files import fingerprint
from kinetrace.runtime.subprocesses import heartbeat
from kinetrace.video.limits import check_size
from kinetrace.video.pictures import Picture
from kinetrace.video.spaced import EvenlySpaced

if TYPE_CHECKING:
    from PIL.TiffImagePlugin import TiffImageFile

TIFF_ENDINGS = (".tif", ".tiff")
DESCRIPTION_TAG = 270
# Pillow raises any of these for a damaged file.
FAULTS = (OSError, SyntaxError, ValueError, TypeError, KeyError, IndexError, OverflowError)
UNIT_SECONDS = {"sec": 1.0, "s": 1.0, "ms": 0.001, "msec": 0.001, "min": 60.0}


@contextmanager
def _opened(path: Path) -> Iterator["TiffImageFile"]:
    from PIL.TiffImagePlugin import TiffImageFile

    warnings.filterwarnings("ignore", module="PIL.TiffImagePlugin")  # What matters of them is reported as damage.
    if not path.is_file():
        raise VideoError(f"{path}: no such file. Check the path.")
    try:
        with TiffImageFile(path) as file:
            yield file
    except FAULTS as error:
        raise VideoError(f"{path}: not a readable TIFF stack ({error}). Copy or export it again.") from error


def _stated(file: "TiffImageFile") -> dict[str, str]:
    """The values in the first page's description, as ImageJ and OME write them."""
    return dict(re.findall(r'\b(\w{1,20})="?([\w.+-]+)', str(file.tag_v2.get(DESCRIPTION_TAG, ""))))


def _number(stated: dict[str, str], *names: str) -> int:
    return max(int(value) if (value := stated.get(name, "")).isdecimal() else 1 for name in names)


def is_stack(path: Path) -> bool:
    """A second page of another size is only a thumbnail."""
    if path.suffix.lower() in TIFF_ENDINGS:
        with suppress(VideoError, EOFError, OSError), _opened(path) as file:
            size, several = file.size, _number(_stated(file), "images") > 1
            if not several:
                file.seek(1)
            return file.size == size
    return False


def frame_rate_of(path: Path) -> float:
    """From ImageJ's frame interval or OME's time increment, or zero."""
    with suppress(VideoError, OSError, KeyError, ValueError, ZeroDivisionError), _opened(path) as file:
        stated = _stated(file)
        unit = UNIT_SECONDS.get(stated.get("tunit") or stated.get("TimeIncrementUnit", "s"), 0.0)
        seconds = unit * float(stated.get("finterval") or stated.get("TimeIncrement", 0))
        return 1 / seconds if 1e-6 < seconds < 1e6 else 0.0
    return 0.0


@dataclass(frozen=True)
class TiffStack(EvenlySpaced):
    path: Path

    @property
    def name(self) -> str:
        return str(self.path)

    def duration(self) -> float:
        with _opened(self.path) as file:
            return sum(1 for _ in self._pages(file, 0, ignore_damage)) / self.frame_rate

    def fingerprint(self) -> str:
        return fingerprint([self.path])

    def pictures(self, start: float = 0.0, report: ReportDamage = ignore_damage) -> Generator[Picture, None, None]:
        with _opened(self.path) as file:
            for page in self._pages(file, int(start * self.frame_rate), report):
                time = page / self.frame_rate
                try:
                    frame = self._frame(file)
                except FAULTS:
                    report(Damage("image", time, time))
                else:
                    yield Picture(time, frame)

    def _pages(self, file: "TiffImageFile", first: int, report: ReportDamage) -> Iterator[int]:
        """Turns to each page from `first` on."""
        stated = _stated(file)
        depths, times = _number(stated, "slices", "SizeZ"), _number(stated, "frames", "SizeT")
        if _number(stated, "channels", "SizeC") > len(file.getbands()) or min(depths, times) > 1:
            raise VideoError(f"{self.name}: its pages are of several channels or depths. Export one of them.")
        if _number(stated, "images") > 1 and not file.is_animated:
            raise VideoError(f"{self.name}: it lists only its first page, as ImageJ does over 4 GB. Export it as AVI.")
        for page in count():
            heartbeat()
            try:
                file.seek(page)
            except EOFError:
                return
            except FAULTS:
                report(Damage("image", page / self.frame_rate, page / self.frame_rate))
                return
            check_size(self.name, *file.size)
            if page >= first:
                yield page

    def _frame(self, file: "TiffImageFile") -> av.VideoFrame:
        if file.mode.startswith("I;16"):
            return av.VideoFrame.from_ndarray(np.asarray(file).astype(np.uint16), "gray16le")
        if file.mode in ("I", "F"):
            raise VideoError(f"{self.name}: its pixels are signed or of 32 bits. Export it with 8 or 16 bits.")
        grey = file.mode == "L"
        return av.VideoFrame.from_ndarray(np.array(file if grey else file.convert("RGB")), "gray" if grey else "rgb24")
