"""Videos whose decoding goes wrong. It is a module of its own so that a decoding process can import it."""

import ctypes
import faulthandler
import time
from dataclasses import dataclass
from itertools import islice

from kinetrace.video.files import VideoFile


@dataclass(frozen=True)
class Faulty(VideoFile):
    fault: str

    def pictures(self, *arguments):
        yield from islice(super().pictures(*arguments), 20)
        if self.fault == "crash":
            faulthandler._sigsegv()
        if self.fault == "hang":
            ctypes.PyDLL(None).sleep(600)  # without releasing the GIL
        if self.fault == "raise":
            raise ZeroDivisionError("odd header")
        for picture in islice(super().pictures(*arguments), 20, None):
            time.sleep(0.3)
            yield picture
