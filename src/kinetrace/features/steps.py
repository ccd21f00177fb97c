"""What every kind of features hands on: 8-bit descriptors, a short stretch of time at once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Protocol, Self, TypeVar

import numpy as np

from kinetrace.data.evidence import Evidence
from kinetrace.runtime.arrays import Bytes, Doubles, Floats, Integers, Mask
from kinetrace.runtime.channels import Channel, Descriptors
from kinetrace.video.framing import Frame, Snapshots

Rows = TypeVar("Rows", Bytes, Floats)

STEP_SECONDS = 0.2
STEPS_PER_CHUNK = 50


def ticks_per_step(frame_rate: float) -> int:
    return max(1, round(STEP_SECONDS * frame_rate))


@dataclass(frozen=True)
class Step:
    """The descriptors centred in the `index`-th step of a video, of which `seconds` were seen.

    Just after a start and before an end no descriptor can be centred, and a step is not `valid`.
    `geometry` has a row for each row of the "motion" descriptors, in source pixels and seconds.
    """

    index: int
    seconds: float
    valid: bool
    descriptors: Descriptors
    geometry: dict[str, Floats] = field(default_factory=dict)

    def thinned(self, max_rows: int | None) -> "Step":
        """With at most so many rows of each kind, spread evenly over those that it has."""
        if max_rows is None:
            return self

        limit = max_rows

        def thin(rows: Rows) -> Rows:
            return rows if len(rows) <= limit else rows[np.arange(limit) * len(rows) // limit]

        descriptors = {kind: thin(rows) for kind, rows in self.descriptors.items()}
        return replace(self, descriptors=descriptors, geometry={key: thin(rows) for key, rows in self.geometry.items()})


class Run(Protocol):
    """Follows one unbroken run of frames."""

    def push(self, frame: Frame) -> list[Step]: ...

    def finish(self) -> list[Step]: ...


class Extractor(Protocol):
    """A kind of features, with its settings. A step depends only on the frames within `reach` of it."""

    @property
    def name(self) -> str: ...

    @property
    def channels(self) -> list[Channel]: ...

    @property
    def geometry(self) -> dict[str, tuple[int, ...]]:
        """The names in a step's geometry, with the shape of one row."""

    @property
    def reach(self) -> int:
        """The ticks that one descriptor spans."""

    def stream(self, first: Frame, frame_rate: float) -> Run: ...


class Network(Protocol):
    """Turns the "pictures" of steps into their "network" rows."""

    @property
    def name(self) -> str: ...

    @property
    def snapshots(self) -> Snapshots | None:
        """The pictures that it needs, unless the extractor makes them."""

    def __call__(self, pictures: Bytes, device: str) -> Floats:
        """One row for each picture, of which there may be none."""


class StepStream:
    """Takes frames one at a time, and gives steps as they are completed. It starts afresh after a gap.

    With `snapshots`, each step is given the latest one as its picture.
    """

    def __init__(self, extractor: Extractor, frame_rate: float, snapshots: Snapshots | None = None) -> None:
        self._extractor, self._frame_rate = extractor, frame_rate
        self._pictures = None if snapshots is None else np.empty((0, snapshots.side, snapshots.side, 3), np.uint8)
        self._run: Run | None = None
        self._last_tick = 0
        self._last_index = -1

    def push(self, frame: Frame) -> list[Step]:
        gap, self._last_tick = frame.tick - self._last_tick, frame.tick
        steps = self.finish() if gap > self._extractor.reach else []
        if frame.snapshot is not None:
            self._pictures = frame.snapshot[None]
        if self._run is not None:
            return self._new(self._run.push(frame))
        self._run = self._extractor.stream(frame, self._frame_rate)
        return steps

    def finish(self) -> list[Step]:
        run, self._run = self._run, None
        return [] if run is None else self._new(run.finish())

    def _new(self, steps: list[Step]) -> list[Step]:
        """Two runs can touch one step, of which neither saw much. The first keeps it."""
        steps = [step for step in steps if step.index > self._last_index]
        self._last_index = steps[-1].index if steps else self._last_index
        if self._pictures is not None:
            for step in steps:
                step.descriptors["pictures"] = self._pictures
        return steps


@dataclass(frozen=True)
class Chunk:
    """Successive steps with their rows joined. Step i has the rows `bounds[kind][i : i + 2]`."""

    indices: Integers
    seconds: Doubles
    valid: Mask
    bounds: dict[str, Integers]
    descriptors: Descriptors
    geometry: dict[str, Floats]

    @classmethod
    def of(cls, steps: Sequence[Step]) -> Self:
        kinds, measures = steps[0].descriptors, steps[0].geometry
        return cls(
            np.array([step.index for step in steps]),
            np.array([step.seconds for step in steps]),
            np.array([step.valid for step in steps]),
            {kind: np.cumsum([0, *(len(step.descriptors[kind]) for step in steps)]) for kind in kinds},
            {kind: np.concatenate([step.descriptors[kind] for step in steps]) for kind in kinds},
            {name: np.concatenate([step.geometry[name] for step in steps]) for name in measures},
        )

    def rows(self, first: int, stop: int) -> Descriptors:
        """The descriptors of this chunk's steps `first:stop`."""
        return {kind: self.descriptors[kind][bounds[first] : bounds[stop]] for kind, bounds in self.bounds.items()}

    @property
    def evidence(self) -> Evidence:
        return Evidence(float(self.seconds.sum()), int(self.bounds["motion"][-1]))

    @property
    def analysed(self) -> bool:
        """Whether a descriptor of motion could be found here, if anything moved."""
        return bool(self.valid.any() or self.bounds["motion"][-1])

    def steps(self) -> Iterator[Step]:
        for at, index in enumerate(self.indices.tolist()):
            yield Step(index, float(self.seconds[at]), bool(self.valid[at]), self.rows(at, at + 1))


def chunk_of(index: int) -> int:
    return int(index) // STEPS_PER_CHUNK


def next_chunk_start(index: int) -> int:
    return (chunk_of(index) + 1) * STEPS_PER_CHUNK


def in_chunks(steps: Iterable[Step]) -> Iterator[list[Step]]:
    """Pieces that are large enough to encode quickly and small enough to hold."""
    return (list(run) for _, run in groupby(steps, key=lambda step: chunk_of(step.index)))


class Describer:
    """Puts a network's outputs, as the bytes of float16, in the place of the steps' pictures.

    Successive steps may share a picture, which is then run once.
    """

    def __init__(self, network: Network | None, device: str) -> None:
        self._network, self._device = network, device
        self._last: list[tuple[Bytes, Bytes]] = []

    def __call__(self, steps: list[Step]) -> list[Step]:
        if self._network is None or not steps:
            return steps
        pictures = [step.descriptors.pop("pictures") for step in steps]
        rows = {id(picture): outputs for picture, outputs in self._last}
        if new := {id(picture): picture for picture in pictures if id(picture) not in rows}:
            outputs = self._network(np.concatenate(list(new.values())), self._device).astype(np.float16).view(np.uint8)
            rows |= zip(new, np.split(outputs, np.cumsum(list(map(len, new.values())))[:-1]), strict=True)
        for step, picture in zip(steps, pictures, strict=True):
            step.descriptors["network"] = rows[id(picture)]
        self._last = [(pictures[-1], rows[id(pictures[-1])])]
        return steps
