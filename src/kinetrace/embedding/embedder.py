"""Turns video into a feature sequence. An embedder is fitted on videos, and stays fixed while their labels change."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, groupby, pairwise
from typing import Literal

import numpy as np

from kinetrace.data.sequences import FeatureSequence, Steps
from kinetrace.embedding.analysis import MAX_MARGIN, Analysis, Part
from kinetrace.embedding.windows import Window, windows_of
from kinetrace.encoding.bag import BagEncoder
from kinetrace.encoding.embeddings import FusedEncoder, MeanEncoder
from kinetrace.encoding.encoder import Encoder
from kinetrace.encoding.fisher import FisherEncoder
from kinetrace.encoding.pca import PCA
from kinetrace.encoding.spectral import LaplacianEncoder, OffsetEncoder
from kinetrace.features import layout, travel
from kinetrace.features.steps import Step, chunk_of
from kinetrace.heads.machines import KernelSVM, LinearSVM
from kinetrace.runtime.arrays import Floats, Vectors
from kinetrace.runtime.cache import code_stamp, key_of
from kinetrace.runtime.files import Spooled

AnyEncoder = FisherEncoder | BagEncoder | OffsetEncoder | LaplacianEncoder | MeanEncoder | FusedEncoder
StreamSource = Literal["vector", "layout", "travel"]
# The sources that a step has as one row of float16 values, with their widths.
ROW_WIDTHS: dict[StreamSource, int] = {"layout": layout.WIDTH, "travel": travel.WIDTH}
# Some steps, and their rows of a sequence's values.
Embedded = tuple[Steps, Vectors]


@dataclass(frozen=True)
class Stream:
    """Some columns of a sequence: a `projection` of the columns `start:stop` of one of a step's sources."""

    name: str
    source: StreamSource
    start: int
    stop: int
    projection: PCA | LinearSVM | KernelSVM


def window_inputs(windows: Sequence[Window], encoder: Encoder) -> dict[StreamSource, Floats]:
    """What streams are projected from, with a row for each window. A step that lacks a source has zeros."""
    inputs = {source: np.zeros((len(windows), width), np.float32) for source, width in ROW_WIDTHS.items()}
    vectors = np.empty((len(windows), encoder.length), np.float32)
    for row, window in enumerate(windows):
        vectors[row] = encoder.vector(window.statistics)
        for source, values in inputs.items():
            if len(own := window.step.descriptors.get(source, layout.NO_ROWS)):
                values[row] = np.frombuffer(own, np.float16)
    return {"vector": vectors, **inputs}


@dataclass(frozen=True, eq=False)
class Embedder:
    """The view and features (`analysis`), the vocabulary (`encoder`), and the projections to `streams`.

    Each step is encoded together with `margin` steps to each side, from at most `max_rows` descriptors of each kind
    a step. With no streams it can only encode whole clips.
    """

    analysis: Analysis
    encoder: AnyEncoder
    margin: int = 0
    max_rows: int | None = None
    streams: list[Stream] = field(default_factory=list)

    def __post_init__(self) -> None:
        widths = {"vector": self.encoder.length, **ROW_WIDTHS}
        fitting = (
            0 <= each.start < each.stop <= widths[each.source] and each.projection.shape[1] == each.stop - each.start
            for each in self.streams
        )
        if not all(fitting) or not 0 <= self.margin <= MAX_MARGIN or (self.max_rows is not None and self.max_rows < 1):
            raise ValueError("the streams do not fit the encoder")

    @cached_property
    def encoder_key(self) -> str:
        """Changes with anything that the encoded vectors depend on."""
        return key_of(code_stamp("encoding", "embedding"), self.analysis.key, self.encoder)

    @cached_property
    def key(self) -> str:
        """Changes with anything that the sequences depend on."""
        return key_of(self.encoder_key, code_stamp("heads"), self.margin, self.max_rows, self.streams)

    @property
    def clip_length(self) -> int:
        """Of the vector of a whole clip."""
        return self.encoder.length + travel.WIDTH * self.analysis.followed

    @property
    def columns(self) -> dict[str, slice]:
        """Each stream's place in a sequence."""
        edges = pairwise(accumulate((stream.projection.shape[0] for stream in self.streams), initial=0))
        return {stream.name: slice(*ends) for stream, ends in zip(self.streams, edges, strict=True)}

    def on(self, device: str) -> "Embedder":
        return self if device == self.analysis.device else replace(self, analysis=replace(self.analysis, device=device))

    def embed(self, windows: Sequence[Window]) -> Embedded:
        inputs = window_inputs(windows, self.encoder)
        values = [each.projection.transform(inputs[each.source][:, each.start : each.stop]) for each in self.streams]
        steps = Steps(
            np.array([window.step.index for window in windows], np.int64),
            np.array([window.step.seconds for window in windows], float),
            np.array([window.step.valid for window in windows], bool),
            np.array([window.motion_rows for window in windows], np.int64),
        )
        return steps, np.asarray(np.hstack(values))

    def embed_part(self, part: Part, steps: Iterable[Step]) -> Iterator[Embedded]:
        """From the steps of a part and of its margin. It goes in fixed chunks, since rounding depends on the batch."""
        windows = (
            each for each in windows_of(steps, self.encoder, self.margin, self.max_rows) if each.step.index in part
        )
        return (self.embed(list(some)) for _, some in groupby(windows, lambda each: chunk_of(each.step.index)))

    def sequence(self, steps: Steps, values: Vectors | Spooled) -> FeatureSequence:
        return FeatureSequence(steps, values, self.columns, self.analysis.step_seconds, self.margin)
