"""What a model says of its classes and of the time that it learned from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Action:
    """A class, and the clips or events and the seconds that it was learned from.

    A `still` one can be under way while nothing moves. A `background` one is an answer for clips, and raises no events.
    One that is `of_group` is done by several subjects together, and by no single one.
    """

    name: str
    examples: int
    seconds: float
    still: bool
    background: bool = False
    of_group: bool = False


@dataclass(frozen=True)
class TimeUsed:
    """The seconds of the labelled recordings that taught what no action looks like, and that taught nothing."""

    background: float
    unused: float
