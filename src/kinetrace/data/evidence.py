"""How much a video gives a model to go on."""

from dataclasses import dataclass

from kinetrace.errors import VideoError

MIN_MOTION_ROWS = 5
NO_MOTION = "nothing moves in the clip, or the subject is too small to follow"


def unanalysed(video: str, needed_seconds: float) -> VideoError:
    """For a video in which no descriptor fits, so that finding nothing would say nothing about it."""
    return VideoError(
        f"{video}: it could not be analysed, as it is too short or its frames are too far apart: "
        f"{needed_seconds:.2f} s of unbroken video are needed. Use a longer video, or one of more frames a second."
    )


@dataclass(frozen=True)
class Evidence:
    seconds: float = 0.0
    motion_rows: int = 0

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(self.seconds + other.seconds, self.motion_rows + other.motion_rows)

    @property
    def still(self) -> bool:
        return self.motion_rows < MIN_MOTION_ROWS

    def shortness(self, needed_seconds: float) -> str | None:
        """Why the clip is too short to judge, if it is."""
        if self.seconds > needed_seconds - 1e-6:
            return None
        return f"the clip is too short: {self.seconds:.2f} s of unbroken video, where {needed_seconds:.2f} s are needed"
