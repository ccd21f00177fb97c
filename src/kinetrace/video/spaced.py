"""What videos without timestamps share: their frames are placed by a frame rate."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import cast

import av
import numpy as np

from kinetrace.errors import UsageError
from kinetrace.problems import Damage, ReportDamage
from kinetrace.runtime.arrays import Doubles
from kinetrace.video.limits import DECODER_OPTIONS, check_size
from kinetrace.video.pictures import Picture


def check_rate(frame_rate: float) -> None:
    if not 0 < frame_rate < math.inf:
        raise UsageError(f"The frame rate must be above zero, not {frame_rate}.")


@dataclass(frozen=True)
class EvenlySpaced(ABC):
    """A `guessed` rate will do to label a clip, but not to tell times."""

    frame_rate: float
    guessed: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        check_rate(self.frame_rate)

    @abstractmethod
    def duration(self) -> float: ...

    def entry_points(self, plan: Callable[[float], list[float]]) -> list[float]:
        return plan(self.duration())

    def frame_times(self) -> Doubles:
        return np.arange(round(self.duration() * self.frame_rate)) / self.frame_rate

    def picture_delay(self) -> float:
        return 0.0


def decoded_image(
    video: str, codec: str, content: Callable[[], bytes], time: float, report: ReportDamage
) -> list[Picture]:
    """An image of the video with this name as a picture, or nothing if it is damaged."""
    try:
        decoder = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
        decoder.thread_count, decoder.options = 1, dict(DECODER_OPTIONS)
        [frame] = decoder.decode(av.Packet(content()))
    except (av.FFmpegError, OSError, ValueError):
        report(Damage("image", time, time))
        return []
    check_size(video, frame.width, frame.height)
    return [Picture(time, frame)]
