"""Gets the feature sequences of videos: from the cache, from cached descriptors, or from the pictures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from kinetrace.data.sequences import FeatureSequence, Steps
from kinetrace.embedding.analysis import MARGIN, Part
from kinetrace.embedding.embedder import Embedded, Embedder
from kinetrace.embedding.mapping import map_parts
from kinetrace.errors import VideoError
from kinetrace.features.steps import STEPS_PER_CHUNK, next_chunk_start
from kinetrace.problems import ReportDamage, ReportProblem, log_problem
from kinetrace.runtime.cache import Cache, Storage
from kinetrace.runtime.files import Spool, Spooled
from kinetrace.runtime.workers import Workers

# Sequences beyond this, about two hours, wait in a temporary file.
MEMORY_BYTES = 2**25


def _embedded(
    embedder: Embedder, key: str, cache: Cache, descriptors: Storage, part: Part, report: ReportDamage
) -> list[Embedded]:
    def produce(start: int, report: ReportDamage) -> Iterator[tuple[Embedded, int]]:
        # A window reaches into the chunk before, and a network must get the batches of an unbroken run.
        first, widened = max(0, start - STEPS_PER_CHUNK), part.widened(max(MARGIN, embedder.margin))
        chunks = embedder.analysis.chunks(widened, cache, report, descriptors, first)
        for steps, values in embedder.embed_part(
            part.within(start), (step for each in chunks for step in each.steps())
        ):
            yield (steps, values), next_chunk_start(steps.index[-1])

    return list(cache.series(part.key(key), tuple[Steps, np.ndarray], produce, report))


def embed_videos(
    embedder: Embedder,
    plans: Sequence[Sequence[Part]],
    workers: Workers,
    descriptors: Storage = "none",
    homes: Mapping[Part, str | None] | None = None,
    report: ReportProblem = log_problem,
    refuse_slow: bool = False,
) -> Iterator[FeatureSequence | VideoError]:
    """The sequence of each video's parts in turn, or why it cannot be read.

    Sequences are cached by content, embedder and chunk. `descriptors` says what becomes of any that are extracted.
    See `map_parts` for `refuse_slow`.
    """
    spool = Spool(MEMORY_BYTES)

    def joined(parts: Iterator[list[Embedded]]) -> FeatureSequence:
        stored = [(steps, spool.put(values)) for part in parts for steps, values in part]
        steps = Steps.concatenate([steps for steps, _ in stored])
        if not stored:
            return embedder.sequence(*embedder.embed([]))
        first: Spooled = stored[0][1]
        return embedder.sequence(steps, replace(first, shape=(len(steps), first.shape[1])))

    digest = partial(_embedded, embedder, embedder.key if workers.cache.place else "", workers.cache, descriptors)
    return map_parts(digest, plans, workers, "Describing", joined, homes, report, refuse_slow)
