"""Encodes clips as a whole. Projected steps do not add up, so a clip keeps the encoder's long vector."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinetrace.data.evidence import Evidence
from kinetrace.embedding.analysis import Part
from kinetrace.embedding.descriptor_store import own_chunks
from kinetrace.embedding.embedder import Embedder
from kinetrace.embedding.mapping import map_parts
from kinetrace.encoding.encoder import Encoder, encoded
from kinetrace.errors import VideoError
from kinetrace.features.steps import Chunk
from kinetrace.problems import ReportDamage, ReportProblem
from kinetrace.runtime.arrays import Floats
from kinetrace.runtime.cache import Cache
from kinetrace.runtime.spans import ALWAYS
from kinetrace.runtime.workers import Workers

# The steps in each window of a clip, and the most windows that are kept of it.
Windowing = tuple[int, int]


@dataclass(frozen=True)
class ClipVectors:
    """`vectors` has a single row, or one for each window."""

    evidence: Evidence
    vectors: NDArray[np.float16]


def window_vectors(encoder: Encoder, chunk: Chunk, window_steps: int) -> list[Floats]:
    """Of the chunk's successive windows that have a valid step."""
    runs = (
        list(run) for _, run in groupby(range(len(chunk.indices)), key=lambda at: chunk.indices[at] // window_steps)
    )
    return [encoded(encoder, [chunk.rows(run[0], run[-1] + 1)]) for run in runs if chunk.valid[run].any()]


def with_travel(vectors: NDArray[Any], travel: Floats) -> NDArray[Any]:
    """Each of a clip's vectors, followed by what `Analysis.clip_travel` gives."""
    return np.hstack([vectors, np.tile(travel.astype(vectors.dtype), (len(vectors), 1))]) if len(travel) else vectors


def encode_clip(encoder: Encoder, windowing: Windowing | None, chunks: Iterator[Chunk]) -> ClipVectors:
    """If there are too many windows, those of the clip's middle are kept. A clip with none counts as one."""
    evidence, statistics, windows = Evidence(), None, list[NDArray[np.float16]]()
    for chunk in chunks:
        evidence += chunk.evidence
        if windowing is not None:
            windows += [vector.astype(np.float16) for vector in window_vectors(encoder, chunk, windowing[0])]
        if not windows:
            own = encoder.statistics(chunk.descriptors)
            statistics = own if statistics is None else encoder.joined(statistics, own)
    if windowing is not None and windows:
        return ClipVectors(evidence, np.array(windows[max(0, len(windows) - windowing[1]) // 2 :][: windowing[1]]))
    vector = np.zeros(encoder.length) if statistics is None else encoder.vector(statistics)
    return ClipVectors(evidence, vector.astype(np.float16)[None])


def _digest(
    embedder: Embedder, windowing: Windowing | None, cache: Cache, whole: Part, report: ReportDamage
) -> ClipVectors:
    def produce(_: int, report: ReportDamage) -> Iterator[tuple[ClipVectors, int]]:
        parts = embedder.analysis.parts(whole, cache, identified=True)
        chunks = (chunk for part in parts for chunk in own_chunks(embedder.analysis, cache, part, report))
        clip = encode_clip(embedder.encoder, windowing, chunks)
        yield ClipVectors(clip.evidence, with_travel(clip.vectors, embedder.analysis.clip_travel(whole.source))), 1

    [found] = cache.series(whole.key(embedder.encoder_key, windowing), ClipVectors, produce, report)
    return found


def encode_clips(
    embedder: Embedder,
    plans: Sequence[Sequence[Part]],
    windowing: Windowing | None,
    workers: Workers,
    homes: Mapping[Part, str | None],
    report: ReportProblem,
) -> Iterator[ClipVectors | VideoError]:
    """For each clip in turn. Its descriptors are kept for the rest of the run, and its vectors are cached."""
    wholes = [Part(plan[0].source, (ALWAYS,), plan[0].content) for plan in plans]
    places = {whole: homes.get(plan[0]) for whole, plan in zip(wholes, plans, strict=True)}
    digest = partial(_digest, embedder, windowing, workers.cache)
    return map_parts(digest, [[whole] for whole in wholes], workers, "Encoding", next, places, report)
