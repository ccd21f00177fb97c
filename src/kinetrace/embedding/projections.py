"""Fits the projections that shorten each step's long vectors to a few hundred values."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce

import numpy as np

from kinetrace.data.evidence import MIN_MOTION_ROWS
from kinetrace.embedding.analysis import Part
from kinetrace.embedding.descriptor_store import DescriptorStore
from kinetrace.embedding.embedder import ROW_WIDTHS, Embedder, StreamSource, window_inputs
from kinetrace.embedding.windows import Window
from kinetrace.encoding.pca import PCA
from kinetrace.features import layout, travel
from kinetrace.features.steps import Chunk
from kinetrace.runtime.arrays import Floats
from kinetrace.runtime.workers import Workers

SAMPLE_STEPS, MAX_SAMPLE_VALUES = 1600, 2**27
# A step in which nothing moves is sampled this much less often, so that idle footage does not crowd the actions out.
STILL_RATE = 0.1
COMPONENTS = {"motion": 256, "network": 128}
# The columns of the layout, the components that are kept of them, and their weight beside the encoder's vector.
LAYOUT_STREAMS = {
    "posture": (layout.POSTURE, 48, 0.7),
    "flow": (layout.FLOW, 32, 0.5),
    "boundaries": (layout.BOUNDARIES, 64, 1.0),
}
TRAVEL_STREAMS = {"travel": (travel.TRAVEL, 16, 0.3), "place": (travel.PLACE, 16, 0.3)}

# The fields of a `Stream`, in a form that the cache can hold.
FittedStream = tuple[str, StreamSource, int, int, PCA]


def _sampled_inputs(embedder: Embedder, chunks: Iterator[Chunk], wanted: list[int]) -> dict[StreamSource, Floats]:
    encoder, margin = embedder.encoder, embedder.margin
    needed = {index + offset for index in wanted for offset in range(-margin, margin + 1)}
    found = {
        step.index: (step, encoder.statistics(step.thinned(embedder.max_rows).descriptors))
        for chunk in chunks
        for step in chunk.steps()
        if step.index in needed
    }
    windows = []
    for index in wanted:
        near = [found[other][1] for other in range(index - margin, index + margin + 1) if other in found]
        windows.append(Window(found[index][0], 0, reduce(encoder.joined, near)))
    return window_inputs(windows, encoder)


def fit_streams(
    store: DescriptorStore, parts: Sequence[Part], embedder: Embedder, workers: Workers
) -> list[FittedStream]:
    """Principal components of the vectors and layouts of steps that are spread evenly over `parts`."""
    encoder, outlines = embedder.encoder, [store.outlines[part] for part in parts]
    moving = np.concatenate([outline.motion_rows for outline in outlines]) >= MIN_MOTION_ROWS
    count = min(SAMPLE_STEPS, MAX_SAMPLE_VALUES // encoder.length)
    chosen = np.ones(len(moving), bool)
    if len(moving) > count:
        running = np.cumsum(np.where(moving, 1, STILL_RATE))
        chosen = np.diff(np.floor(running * count / running[-1]), prepend=0) > 0
    shares = np.split(chosen, np.cumsum([len(outline.valid_steps) for outline in outlines])[:-1])
    tasks = [
        (part, outline.valid_steps[own].tolist())
        for part, outline, own in zip(parts, outlines, shares, strict=True)
        if own.any()
    ]
    inputs: dict[StreamSource, Floats] = {
        "vector": np.empty((chosen.sum(), encoder.length), np.float32),
        **{source: np.empty((chosen.sum(), width), np.float32) for source, width in ROW_WIDTHS.items()},
    }
    row = 0
    for found in store.per_part(partial(_sampled_inputs, embedder), tasks, "Sampling steps", margin=True):
        for source, values in found.items():
            inputs[source][row : row + len(values)] = values
        row += len(found["vector"])

    wanted: list[tuple[str, StreamSource, slice, int, float]] = [
        (name, "vector", columns, COMPONENTS[name], 1.0) for name, columns in encoder.streams.items()
    ]
    if inputs["layout"].any():
        wanted += [(name, "layout", *settings) for name, settings in LAYOUT_STREAMS.items()]
    if embedder.analysis.followed:
        wanted += [(name, "travel", *settings) for name, settings in TRAVEL_STREAMS.items()]

    def fit(stream: tuple[str, StreamSource, slice, int, float]) -> FittedStream:
        name, source, columns, n_components, weight = stream
        return name, source, columns.start, columns.stop, PCA.fit(inputs[source][:, columns], n_components, weight)

    return list(workers.map(fit, wanted, "Learning the projections"))
