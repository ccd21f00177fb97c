"""Runs a feature extractor over many videos, a long one in parts, on all the workers."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain

import av
import numpy as np

from kinetrace.errors import VideoError
from kinetrace.features.extractors import AnyExtractor
from kinetrace.features.networks import Backbone, Inception
from kinetrace.features.noise import MEMORY_TICKS
from kinetrace.features.steps import (
    Chunk,
    Describer,
    Step,
    StepStream,
    in_chunks,
    next_chunk_start,
    ticks_per_step,
)
from kinetrace.features.trajectories import Trajectories
from kinetrace.features.travel import clip_travel, travel_row
from kinetrace.problems import ReportDamage, ignore_damage
from kinetrace.runtime.arrays import Floats
from kinetrace.runtime.cache import Cache, Storage, code_stamp, key_of
from kinetrace.runtime.spans import ALWAYS, Span, intersection, union
from kinetrace.runtime.workers import Workers
from kinetrace.video.damage import Pace
from kinetrace.video.dividing import even_cuts
from kinetrace.video.files import VideoFile
from kinetrace.video.framing import Snapshots
from kinetrace.video.reader import Reader, read_frames
from kinetrace.video.sources import Source, identity, subject_of, whole_of
from kinetrace.video.subjects import Subject
from kinetrace.video.view import View

PART_SECONDS = 40.0
SMALL_FILE_BYTES = 400_000
# The steps that a part can be widened by, for windows that reach over its ends: by default, and at most.
MARGIN, MAX_MARGIN = 1, 3


@dataclass(frozen=True)
class Part:
    """Some steps of a video: `ranges` are in step numbers, ends excluded. `content` identifies the video.

    Its frames are got with `read`.
    """

    source: Source
    ranges: tuple[Span, ...] = (ALWAYS,)
    content: str | None = None
    read: Reader = field(default=read_frames, compare=False, repr=False)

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
    """Everything that decides which descriptors a video has, and the `device` on which any network runs.

    If subjects are `followed`, each step also has a row about its subject's travel.
    """

    view: View
    extractor: AnyExtractor
    network: Backbone | Inception | None = None
    device: str = field(default="auto", compare=False)
    followed: bool = False

    @cached_property
    def key(self) -> str:
        versions = (code_stamp("video", "features"), av.ffmpeg_version_info)
        return key_of(versions, self.view, self.extractor.name, self.extractor, self.network, self.followed)

    @property
    def snapshots(self) -> Snapshots | None:
        return None if self.network is None else self.network.snapshots

    @property
    def overhead(self) -> bool:
        return isinstance(self.extractor, Trajectories) and self.extractor.overhead

    def with_travel(self, step: Step, subject: Subject | None) -> Step:
        if self.followed:
            step.descriptors["travel"] = travel_row(subject, (step.index + 0.5) * self.step_seconds, self.overhead)
        return step

    def clip_travel(self, source: Source) -> Floats:
        """What follows the encoder's vector of a whole clip."""
        return clip_travel(subject_of(source), self.overhead) if self.followed else np.empty(0, np.float32)

    @property
    def step_seconds(self) -> float:
        return ticks_per_step(self.view.frame_rate) / self.view.frame_rate

    @property
    def reach_seconds(self) -> float:
        return self.extractor.reach / self.view.frame_rate

    @property
    def _run_up_seconds(self) -> float:
        """How much video a step needs on each side: half a descriptor, and the frames that its first depends on."""
        return self.reach_seconds / 2 + max(self.extractor.reach, MEMORY_TICKS) / self.view.frame_rate + 0.2

    def covering(self, source: Source, spans: Sequence[Span], context: int = 0) -> Part:
        """The steps of some spans of time, and `context` steps to each side."""
        steps = ((np.floor(start / self.step_seconds), np.ceil(end / self.step_seconds)) for start, end in spans)
        return Part(source, tuple(union(steps))).widened(context)

    def parts(self, wanted: Part, cache: Cache, identified: bool = False) -> list[Part]:
        """The whole parts of a video in which anything is `wanted`.

        The cuts depend on the video alone, so results are the same for any labels and any number of workers.
        """
        whole = replace(
            wanted, ranges=(ALWAYS,), content=identity(wanted.source) if identified or cache.place else None
        )
        if self.view.size is None:
            return [whole]  # Ticks are counted frames, and the pyramid's tracks depend on all that came before.
        find, key = (
            partial(whole.source.entry_points, partial(even_cuts, PART_SECONDS)),
            whole.content and key_of(identity(whole_of(whole.source)), code_stamp("video"), PART_SECONDS),
        )
        try:
            entries = cache.memo(key, list[float], find) if _may_be_long(whole_of(whole.source)) else []
        except VideoError:
            return [whole]  # Reading it will report the error in its turn.
        cuts = [math.ceil((entry + self._run_up_seconds) / self.step_seconds) + MAX_MARGIN + 1 for entry in entries]
        parts = list(map(whole.within, [0, *cuts], [*cuts, math.inf]))
        return [part for part in parts if intersection(list(part.ranges), list(wanted.ranges))] or parts[:1]

    def plan(self, wanted: Sequence[Part], workers: Workers, identified: bool = False) -> list[list[Part]]:
        """The `parts` of each video. They are `identified` by content if that is asked for, or if there is a cache."""
        plans = list(workers.map_distributed(partial(self.parts, cache=workers.cache, identified=identified), wanted))
        # From a cluster they come back with absolute paths, which the user did not give.
        return [[replace(part, source=own.source) for part in plan] for own, plan in zip(wanted, plans, strict=True)]

    def steps(self, part: Part, start: int = 0, report: ReportDamage = ignore_damage) -> Iterator[Step]:
        """Exactly the steps that one pass over the whole video gives there, from `start` on."""
        subject = subject_of(part.source)
        steps: Iterator[Step] = (
            self.with_travel(each, subject) for each in self._plain_steps(part, part.within(start), report)
        )
        if self.network is None:
            return steps
        return chain.from_iterable(Describer(self.network, self.device)(some) for some in in_chunks(steps))

    def _plain_steps(self, part: Part, wanted: Part, report: ReportDamage) -> Iterator[Step]:
        step, run_up, ranges = self.step_seconds, self._run_up_seconds, (wanted if self.view.size else part).ranges
        if not wanted.ranges:
            return
        spans = union(((max(0, start * step - run_up), end * step + run_up) for start, end in ranges), run_up)
        stream, pace = StepStream(self.extractor, self.view.frame_rate, self.snapshots), Pace(self.view.frame_rate)
        with closing(part.read(part.source, self.view, spans, self.snapshots, report)) as frames:
            for frame in frames:
                pace.shown(frame.time)
                for done in stream.push(frame):
                    if done.index in wanted:
                        yield done
        if self.view.size is not None:  # Otherwise every frame is a tick.
            pace.ended(report)
        yield from (done for done in stream.finish() if done.index in wanted)

    def chunks(
        self,
        part: Part,
        cache: Cache,
        report: ReportDamage = ignore_damage,
        storage: Storage = "cache",
        start: int = 0,
        geometry: bool = False,
    ) -> Iterator[Chunk]:
        """The steps in chunks, extracting only what the cache lacks. See `Cache.series` for the other arguments."""

        def extracted(first: int, report: ReportDamage) -> Iterator[tuple[Chunk, int]]:
            for chunk in map(Chunk.of, in_chunks(self.steps(part, first, report))):
                yield chunk if geometry else replace(chunk, geometry={}), next_chunk_start(chunk.indices[-1])

        return cache.series(part.key(self.key, geometry), Chunk, extracted, report, storage, start)


def _may_be_long(source: Source) -> bool:
    """A small file is not worth opening twice to see if it is long."""
    with suppress(OSError):  # Opening it will name the cause.
        return not isinstance(source, VideoFile) or source.path.stat().st_size >= SMALL_FILE_BYTES
    return True
