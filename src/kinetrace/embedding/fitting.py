"""Fits an embedder on videos. No label has a say, so the cache can hand it back when only the labels have changed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby

import numpy as np

from kinetrace.data.dataset import Recording
from kinetrace.embedding.analysis import Part
from kinetrace.embedding.descriptor_store import DescriptorStore
from kinetrace.embedding.embedder import AnyEncoder, Embedder, Stream
from kinetrace.embedding.projections import FittedStream, fit_streams
from kinetrace.encoding.encoder import Choices
from kinetrace.errors import DataError
from kinetrace.runtime.cache import code_stamp, key_of
from kinetrace.runtime.channels import Sample
from kinetrace.runtime.workers import Workers

# An embedder is fitted on at most so much video, spread evenly over all of it.
MAX_SECONDS, MAX_PARTS = 2400.0, 600


class EmbedderFitter:
    """Extracts descriptors only when the cache lacks a result."""

    def __init__(self, store: DescriptorStore, recordings: Sequence[Recording], workers: Workers) -> None:
        self._store, self._workers = store, workers
        plans = store.analysis.plan([Part(each.video) for each in recordings], workers, identified=True)
        parts, seconds = (
            [part for plan in plans for part in plan],
            sum(each.duration for each in recordings if not each.is_clip),
        )
        count = min(len(parts), MAX_PARTS, max(1, round(len(parts) * MAX_SECONDS / max(seconds, 1))))
        self._chosen = [parts[at] for at in ((np.arange(count) + 0.5) * len(parts) / count).astype(int)]
        self._key = key_of(
            code_stamp("encoding", "embedding"), store.analysis.key, [part.key() for part in self._chosen]
        )

    @cached_property
    def _parts(self) -> list[Part]:
        readable = self._store.add([list(own) for _, own in groupby(self._chosen, lambda part: part.source)])
        parts = [part for plan in readable for part in plan]
        if not any(len(self._store.outlines[part].valid_steps) for part in parts):
            raise DataError(
                f"{self._chosen[0].source.name} and the other videos are unreadable or too short: "
                f"{self._store.analysis.reach_seconds:.2f} s of unbroken video are needed."
            )
        return parts

    def sample(self, seed: int) -> Sample:
        return self._store.sample(self._parts, seed)

    def encoder(self, kind: type[AnyEncoder], choices: Choices) -> AnyEncoder:
        def fitted() -> AnyEncoder:
            return kind.fit(self.sample(choices.seed), self._store.analysis.extractor.channels, choices, self._workers)

        return self._workers.cache.memo(key_of(self._key, kind.__name__, choices), kind, fitted)

    def with_streams(self, embedder: Embedder) -> Embedder:
        def fitted() -> list[FittedStream]:
            return fit_streams(self._store, self._parts, embedder, self._workers)

        stored = self._workers.cache.memo(key_of(self._key, embedder.key), list[FittedStream], fitted)
        return replace(embedder, streams=[Stream(*each) for each in stored])
