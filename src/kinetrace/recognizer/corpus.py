"""The descriptors of a set of videos, extracted once for as many trainings as needed.

They stay in the cache of the machine that extracted them, and work on them is sent there.
"""

import logging
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby, islice
from typing import TypeVar

import numpy as np

from kinetrace.encoding.encoder import Encoder, encoded
from kinetrace.errors import VideoError
from kinetrace.features.steps import Chunk, Step
from kinetrace.recognizer.analysis import MARGIN, Analysis, Part
from kinetrace.recognizer.evidence import Evidence
from kinetrace.runtime.arrays import Integers, Vectors
from kinetrace.runtime.cache import Cache
from kinetrace.runtime.channels import Descriptors, Sample
from kinetrace.runtime.spans import union, without
from kinetrace.runtime.workers import Workers, this_thread
from kinetrace.video.sources import Source

log = logging.getLogger("kinetrace")

Result = TypeVar("Result")

SAMPLE_ROWS = 30_000
MOST_SAMPLED_STRETCHES = 600

# A video, its first step and its stop step.
Stretch = tuple[Source, int, int]


@dataclass(frozen=True)
class _Outline:
    """What is known here of a part. `spans` are the first and the stop step of each of its chunks."""

    part: Part
    home: str | None
    evidence: Evidence
    informed: Integers
    spans: list[tuple[int, int]]


@dataclass(frozen=True)
class _Shelf:
    """Reads a part from the cache, or extracts it. It is kept with a margin, for the windows at its ends."""

    analysis: Analysis
    cache: Cache

    def _stored(self, part: Part, again: bool = True) -> Iterator[Chunk]:
        return self.analysis.cached_chunks(part.widened(MARGIN), self.cache, keep=True, again=again)

    def steps(self, part: Part) -> Iterator[Step]:
        return (step for chunk in self._stored(part) for step in chunk.steps())

    def chunks(self, part: Part, again: bool = True) -> Iterator[Chunk]:
        """Without the margin."""
        for chunk in self._stored(part, again):
            if own := [step for step in chunk.steps() if step.index in part]:
                yield chunk if len(own) == len(chunk.indices) else Chunk.of(own)

    def outline(self, part: Part) -> _Outline:
        evidence, informed, spans = Evidence(), [np.empty(0, np.int64)], []
        for chunk in self.chunks(part, again=False):
            evidence += Evidence.of(chunk)
            informed.append(chunk.indices[chunk.informed])
            spans.append((int(chunk.indices[0]), int(chunk.indices[-1]) + 1))
        return _Outline(part, this_thread.home, evidence, np.concatenate(informed), spans)

    def rows(self, part: Part, spans: Sequence[tuple[int, int]]) -> Iterator[Descriptors]:
        """The descriptors of each span of steps. They are in order, and each has a step here."""
        steps, recent = self.steps(part), deque[Step]()
        for first, stop in spans:
            while not (recent and recent[-1].index >= stop - 1) and (step := next(steps, None)) is not None:
                recent.append(step)
                while recent and recent[0].index < first:
                    recent.popleft()
            yield Chunk.of([step for step in recent if first <= step.index < stop]).descriptors


class Corpus:
    def __init__(self, analysis: Analysis, workers: Workers) -> None:
        self.analysis, self._workers, self._shelf = analysis, workers, _Shelf(analysis, workers.cache)
        self._asked: dict[Source, Part] = {}
        self._outlines: dict[Source, list[_Outline]] = {}

    def __contains__(self, source: Source) -> bool:
        return source in self._outlines

    def add(self, wanted: Sequence[Part]) -> None:
        """Extract what is not here yet. A video that cannot be read is logged as an error and left out."""
        new: dict[Source, Part] = {}
        for part in wanted:
            known = list(self._asked[part.source].ranges) if part.source in self._asked else []
            if without(list(part.ranges), known):
                new[part.source] = self._asked[part.source] = Part(part.source, tuple(union([*known, *part.ranges])))
        results = self.analysis.run([*new.values()], self._shelf.outline, self._workers, "Extracting features", True)
        for source, outlines in zip(new, results, strict=True):
            if isinstance(outlines, VideoError):
                log.error("%s", outlines)
            else:
                self._outlines[source] = outlines

    def evidence(self, source: Source) -> Evidence:
        return sum((outline.evidence for outline in self._outlines[source]), Evidence())

    def informed_steps(self, source: Source) -> Integers:
        return np.concatenate([np.empty(0, np.int64), *(each.informed for each in self._outlines.get(source, []))])

    def stretches(self, source: Source) -> list[Stretch]:
        """One for each chunk."""
        return [(source, *span) for outline in self._outlines[source] for span in outline.spans]

    def per_video(
        self, digest: Callable[[Iterator[Chunk]], Result], videos: Sequence[Source], stage: str = ""
    ) -> Iterator[Result]:
        """The `digest` of each video's chunks."""
        shelf, outlines = self._shelf, [self._outlines[video] for video in videos]
        return self._workers.spread(
            lambda parts: digest(chain.from_iterable(map(shelf.chunks, parts))),
            [[outline.part for outline in own] for own in outlines],
            stage,
            [own[0].home for own in outlines],
        )

    def vectors(self, encoder: Encoder, videos: Sequence[Source], stage: str = "") -> Vectors:
        """One row for each whole video."""

        def whole(chunks: Iterator[Chunk]) -> Vectors:
            return encoded(encoder, (chunk.descriptors for chunk in chunks)).astype(np.float16)

        vectors = np.empty((len(videos), encoder.length), np.float16)
        for row, vector in enumerate(self.per_video(whole, videos, stage)):
            vectors[row] = vector
        return vectors

    def per_part(
        self, digest: Callable[[Part, Iterator[Step]], Result], videos: Sequence[Source]
    ) -> Iterator[list[Result]]:
        """For each video, the `digest` of each part and of its steps with their margin."""
        shelf, outlines = self._shelf, [outline for video in videos for outline in self._outlines[video]]
        parts, homes = [each.part for each in outlines], [each.home for each in outlines]
        results = iter(list(self._workers.spread(lambda part: digest(part, shelf.steps(part)), parts, "", homes)))
        return (list(islice(results, len(self._outlines[video]))) for video in videos)

    def per_stretch(
        self, digest: Callable[[int, Descriptors], Result], stretches: Sequence[Stretch], stage: str = ""
    ) -> Iterator[Result]:
        """The `digest` of each stretch's number and descriptors. A video's stretches are in order."""

        def owner(number: int) -> tuple[Source, int]:
            source, first, stop = stretches[number]
            starts = [outline.part.ranges[0].start for outline in self._outlines[source][1:]]
            return source, bisect_right(starts, (first + stop - 1) // 2)

        tasks, homes = [], []
        for (source, at), numbers in groupby(range(len(stretches)), owner):
            tasks.append((self._outlines[source][at].part, {number: stretches[number][1:] for number in numbers}))
            homes.append(self._outlines[source][at].home)
        return chain.from_iterable(self._workers.spread(partial(_digests, self._shelf, digest), tasks, stage, homes))

    def sample(self, stretches: Sequence[Stretch], examples: int, seed: int) -> Sample:
        """Rows of each kind in random order, about equally many from each stretch."""
        random = np.random.default_rng(seed)
        chosen = np.sort(random.permutation(len(stretches))[:MOST_SAMPLED_STRETCHES]).tolist()
        each = -(-SAMPLE_ROWS // len(chosen))

        def draw(at: int, descriptors: Descriptors) -> Descriptors:
            own = np.random.default_rng([seed, chosen[at]])
            return {kind: rows[own.permutation(len(rows))[:each]] for kind, rows in descriptors.items()}

        draws = list(self.per_stretch(draw, [stretches[number] for number in chosen]))
        return Sample(
            {kind: random.permutation(np.concatenate([draw[kind] for draw in draws])) for kind in draws[0]}, examples
        )


def _digests(
    shelf: _Shelf, digest: Callable[[int, Descriptors], Result], task: tuple[Part, dict[int, tuple[int, int]]]
) -> list[Result]:
    part, spans = task
    return list(map(digest, spans, shelf.rows(part, list(spans.values()))))
