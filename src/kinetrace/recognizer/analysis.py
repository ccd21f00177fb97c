"""Runs a feature extractor over many videos, a long one in parts, on all the workers."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, islice
from typing import TypeVar

import av

from kinetrace.errors import VideoError, attempted, unless_failed
from kinetrace.features.steps import (
    Chunk,
    Describer,
    Extractor,
    Network,
    Step,
    StepStream,
    in_chunks,
    next_chunk_start,
    ticks_per_step,
)
from kinetrace.runtime.cache import Cache, code_stamp, key_of
from kinetrace.runtime.spans import ALWAYS, Span, intersection, union
from kinetrace.runtime.workers import Workers
from kinetrace.video.dividing import even_cuts
from kinetrace.video.framing import Snapshots
from kinetrace.video.reader import read_frames
from kinetrace.video.sources import Source, identity
from kinetrace.video.view import View

Result = TypeVar("Result")

PART_SECONDS = 40.0
# The steps that a part can be widened by, for windows that reach over its ends: as trained, and at most.
MARGIN, MOST_MARGIN = 1, 3


@dataclass(frozen=True)
class Part:
    """Some steps of a video: `ranges` are in step numbers, ends excluded. `content` identifies the video."""

    source: Source
    ranges: tuple[Span, ...] = (ALWAYS,)
    content: str | None = None

    def __contains__(self, index: int) -> bool:
        at = bisect_right(self.ranges, (index, math.inf)) - 1
        return at >= 0 and index < self.ranges[at].end

    def widened(self, margin: int) -> "Part":
        return replace(self, ranges=tuple(union((start - margin, end + margin) for start, end in self.ranges)))

    def key(self, *work: object) -> str | None:
        """For the result of some work on this part."""
        return self.content and key_of(self.content, [list(map(float, span)) for span in self.ranges], work)

    def within(self, start: float, end: float = math.inf) -> "Part":
        return replace(self, ranges=tuple(intersection(list(self.ranges), [Span(start, end)])))


@dataclass(frozen=True)
class Analysis:
    """Everything that decides which descriptors a video has, and the `device` on which any network runs."""

    view: View
    extractor: Extractor
    network: Network | None = None
    device: str = field(default="auto", compare=False)

    @cached_property
    def key(self) -> str:
        versions = (code_stamp("video", "features"), av.ffmpeg_version_info)
        return key_of(versions, self.view, self.extractor.name, self.extractor, self.network)

    @property
    def snapshots(self) -> Snapshots | None:
        return None if self.network is None else self.network.snapshots

    @property
    def step_seconds(self) -> float:
        return ticks_per_step(self.view.frame_rate) / self.view.frame_rate

    @property
    def reach_seconds(self) -> float:
        return self.extractor.reach / self.view.frame_rate

    @property
    def _run_up_seconds(self) -> float:
        """How much video a step needs on each side: half a descriptor, and the frame before that."""
        return 1.5 * self.reach_seconds + 0.2

    def covering(self, source: Source, spans: Sequence[Span]) -> Part:
        """The steps of some spans of time, with enough around them to tell where their events begin and end."""
        steps = ((math.floor(start / self.step_seconds), math.ceil(end / self.step_seconds)) for start, end in spans)
        return Part(source, tuple(union(steps))).widened(3 * MOST_MARGIN)

    def parts(self, wanted: Part, identified: bool = False) -> list[Part]:
        """Cuts that depend on the video alone, so that sums are the same for any number of workers."""
        wanted = replace(wanted, content=identity(wanted.source)) if identified else wanted
        if self.view.size is None:
            return [wanted]  # Ticks are counted frames, and the pyramid's tracks depend on all that came before.
        try:
            entries = wanted.source.entry_points(partial(even_cuts, PART_SECONDS))
        except VideoError:
            return [wanted]  # Reading it will report the error in its turn.
        cuts = [math.ceil((entry + self._run_up_seconds) / self.step_seconds) + MOST_MARGIN + 1 for entry in entries]
        return [part for part in map(wanted.within, [0, *cuts], [*cuts, math.inf]) if part.ranges]

    def steps(self, part: Part, start: int = 0) -> Iterator[Step]:
        """Exactly the steps that one pass over the whole video gives there, from `start` on."""
        steps = self._plain_steps(part, part.within(start))
        if self.network is None:
            return steps
        return chain.from_iterable(Describer(self.network, self.device)(some) for some in in_chunks(steps))

    def _plain_steps(self, part: Part, wanted: Part) -> Iterator[Step]:
        step, run_up, ranges = self.step_seconds, self._run_up_seconds, (wanted if self.view.size else part).ranges
        if not wanted.ranges:
            return
        spans = union(((max(0, start * step - run_up), end * step + run_up) for start, end in ranges), run_up)
        stream = StepStream(self.extractor, self.view.frame_rate, self.snapshots)
        with closing(read_frames(part.source, self.view, spans, self.snapshots)) as frames:
            for frame in frames:
                for done in stream.push(frame):
                    if done.index in wanted:
                        yield done
        yield from (done for done in stream.finish() if done.index in wanted)

    def chunks(self, part: Part, start: int = 0) -> Iterator[Chunk]:
        return map(Chunk.of, in_chunks(self.steps(part, start)))

    def cached_chunks(
        self, part: Part, cache: Cache, keep: bool = False, again: bool = False, geometry: bool = False
    ) -> Iterator[Chunk]:
        """The same, extracting only what the cache lacks. `keep` and `again` are those of `Cache.series`."""

        def extracted(start: int) -> Iterator[tuple[Chunk, int]]:
            for chunk in self.chunks(part, start):
                yield chunk if geometry else replace(chunk, geometry={}), next_chunk_start(chunk.indices[-1])

        return cache.series(part.key(self.key, geometry), Chunk, extracted, part.source.name, keep, again)

    def run(
        self,
        wanted: Sequence[Part],
        digest: Callable[[Part], Result],
        workers: Workers,
        stage: str,
        identified: bool = False,
    ) -> Iterator[list[Result] | VideoError]:
        """For each video in turn, the `digest` of each of its parts, or why it cannot be read."""
        planner = partial(self.parts, identified=identified or bool(workers.cache.place))
        plans = list(workers.spread(planner, wanted))
        parts = [part for plan in plans for part in plan]
        with closing(workers.spread(partial(attempted, digest), parts, stage)) as results:
            for plan in plans:
                digests = list(islice(results, len(plan)))
                errors = [result for result in digests if isinstance(result, VideoError)]
                yield errors[0] if errors else [result for result in digests if not isinstance(result, VideoError)]


def only(results: Iterator[Result | VideoError]) -> Result:
    """The result for a single video, whose failure is the caller's."""
    [result] = results
    return unless_failed(result)
