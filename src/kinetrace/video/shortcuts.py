"""What a decoder may leave out when only some of the frames are wanted, and those much smaller than they are."""

import math
from collections import deque
from dataclasses import dataclass

import av

# Where a picture is shrunk this much, the edges of its blocks are averaged away, and need no deblocking.
MIN_SHRINKING = 2.9
REMEMBERED_SLOTS = 64


@dataclass(frozen=True)
class Needs:
    """One frame, no matter which, in each slot of `seconds`. It will be `shrinking` times smaller."""

    seconds: float
    shrinking: float = 1.0

    def slot(self, time: float) -> int:
        return math.floor((time + 1e-3) / self.seconds)  # The margin is for stamps that are rounded.

    @property
    def decoder_options(self) -> dict[str, str]:
        return {"skip_loop_filter": "all"} if self.shrinking >= MIN_SHRINKING else {}


class Skipper:
    """Takes packets in the order of decoding, and has the decoder pass over those that nothing needs.

    That is a frame to which no other refers, in a slot that has a frame already. Frames that are referred to come
    first in that order, so they are the ones that are kept. `origin` is the stamp of time zero.
    """

    def __init__(self, needs: Needs, origin: float) -> None:
        self._needs, self._origin = needs, origin
        self._filled: deque[int] = deque(maxlen=REMEMBERED_SLOTS)

    def prepare(self, packet: "av.Packet[av.VideoStream]") -> None:
        spare = False
        if packet.pts is not None and not packet.is_discard:
            slot = self._needs.slot(packet.pts * float(packet.time_base) - self._origin)
            if not (spare := slot in self._filled):
                self._filled.append(slot)
        packet.stream.codec_context.skip_frame = "NONREF" if spare else "DEFAULT"
