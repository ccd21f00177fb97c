"""What a person can put into a studio project. An edit replaces whole items, each of which has an `id`."""

from typing import Annotated

from msgspec import Meta, Struct

Id = Annotated[str, Meta(min_length=1, max_length=200)]
Name = Annotated[str, Meta(min_length=1, max_length=200, pattern=r"\A[^\x00-\x1f\x7f]*\Z")]
Seconds = Annotated[float, Meta(ge=0, le=1e9)]
Pixels = Annotated[float, Meta(ge=0, le=1e6)]


class _Item(Struct, frozen=True, forbid_unknown_fields=True, tag_field="kind", tag=str.lower):
    id: Id


class Action(_Item, frozen=True):
    """`key` labels it from the keyboard. Actions are shown by `order`. `threshold` is an event's least confidence.

    `merged` are the ids of the actions that became part of this one.
    """

    name: Name
    colour: Annotated[str, Meta(pattern=r"\A#[0-9a-f]{6}\Z")]
    key: Annotated[str, Meta(max_length=2)] = ""
    instant: bool = False
    order: int = 0
    threshold: Annotated[float, Meta(ge=0, le=1)] | None = None
    merged: tuple[Id, ...] = ()


class Mark(_Item, frozen=True):
    """A span of a video, about one `subject` or, with None, the whole picture. `video` and `action` are ids."""

    video: Id
    subject: Name | None
    action: Id | None
    start: Seconds
    end: Seconds


class Label(Mark, frozen=True):
    """The action happens here. Its time counts as watched."""


class Watched(Mark, frozen=True):
    """Nothing happens here but what is labelled."""


class Ignored(Mark, frozen=True):
    """Nothing is learned from this time, because the action, or with None every action, is undecided in it."""


class Group(_Item, frozen=True):
    """The person or animal of a video. Videos of one group are held out together."""

    video: Id
    name: Name


class Region(_Item, frozen=True):
    """A box with a subject: of one video, or with None of all that have no regions of their own."""

    name: Name
    video: Id | None
    x: Pixels
    y: Pixels
    width: Annotated[float, Meta(ge=16, le=1e6)]
    height: Annotated[float, Meta(ge=16, le=1e6)]
    turn: int = 0
    flip: bool = False


class Zone(_Item, frozen=True):
    """A polygon in which each subject's time is counted: of one video, or with None of all that have none."""

    name: Name
    video: Id | None
    points: Annotated[list[tuple[Pixels, Pixels]], Meta(min_length=3, max_length=1000)]


class Mend(_Item, frozen=True):
    """Settles a contact between two followed subjects. With `swap`, their names are exchanged from `time` on."""

    video: Id
    time: Seconds
    first: Name
    second: Name
    swap: bool


class Settings(_Item, frozen=True):
    """There is at most one.

    Attributes:
        exclusive: Starting an action from the keyboard ends the others.
        follow: The number of moving subjects to follow in each region, or 0.
        overhead: The camera looks down.
        scale: Such as "400=50cm"; without one, lengths are in pixels.
        analysis: Raising this number has the embedder fitted afresh.
    """

    exclusive: bool = False
    follow: Annotated[int, Meta(ge=0, le=20)] = 0
    overhead: bool = False
    scale: Name | None = None
    analysis: int = 0


Item = Action | Label | Watched | Ignored | Group | Region | Zone | Mend | Settings


class Change(Struct, frozen=True):
    """None stands for an item that is not there."""

    before: Item | None
    after: Item | None


class Edit(Struct, frozen=True):
    """Changes that happen together or not at all. The `id` keeps one that is sent twice from happening twice."""

    id: Id
    title: Annotated[str, Meta(max_length=1000)]
    changes: list[Change]
