"""Detection on frames as they arrive."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinetrace.data.events import LiveEvent
from kinetrace.data.sequences import Steps
from kinetrace.embedding.embedder import Embedder
from kinetrace.embedding.windows import Window, WindowStream
from kinetrace.errors import UsageError
from kinetrace.features.steps import Describer, Step, StepStream
from kinetrace.inference.detector import Detector
from kinetrace.runtime.threads import one_blas_thread
from kinetrace.timeline.live import LiveSegmenter
from kinetrace.video.framing import Framer
from kinetrace.video.live import LiveSource
from kinetrace.video.pictures import Picture, picture_of
from kinetrace.video.reader import in_full_range
from kinetrace.video.view import SMALLEST_SIZE, View


class Watcher:
    """Made by `Model.watcher`. Every start that it reports is followed by an end, at `finish` at the latest."""

    def __init__(
        self, embedder: Embedder, detector: Detector, exact_event: bool = False, exact_gap: bool = False
    ) -> None:
        analysis = embedder.analysis
        self._embedder, self._detector = embedder, detector
        self._framer = Framer(analysis.view, "the stream", analysis.snapshots)
        self._steps = StepStream(analysis.extractor, analysis.view.frame_rate, analysis.snapshots)
        self._described = Describer(analysis.network, analysis.device)
        self._windows = WindowStream(embedder.encoder, embedder.margin, embedder.max_rows)
        self._segmenter = LiveSegmenter(
            detector.segmenter, detector.classes, analysis.step_seconds, exact_event, exact_gap
        )
        self._recent = embedder.sequence(*embedder.embed([]))
        self._latest = -np.inf

    def push(self, frame: NDArray[Any], time: float) -> list[LiveEvent]:
        """Take one uint8 frame, grey or RGB, at `time` seconds. Returns the events that it settles, usually none."""
        if not max(0, self._latest) <= time < np.inf:
            raise UsageError(f"Times are seconds from zero up, and must not go back; got {time}.")
        return self.push_picture(picture_of(np.asarray(frame), time))

    def push_picture(self, picture: Picture) -> list[LiveEvent]:
        self._latest = picture.time
        frame = self._framer.push(picture)
        return [] if frame is None else self._after(self._steps.push(in_full_range(frame)))

    def follow(self, source: str | LiveSource) -> Iterator[LiveEvent]:
        """The events of a camera, an RTSP or HTTP address, or a file played in real time.

        Frames that cannot be analysed in time are dropped, and a lost stream is reconnected.
        """
        with closing((LiveSource(source) if isinstance(source, str) else source).pictures()) as pictures:
            for picture in pictures:
                yield from self.finish() if picture is None else self.push_picture(picture)
        yield from self.finish()

    def finish(self) -> list[LiveEvent]:
        """End whatever is under way. Frames may follow, as after a break in a stream."""
        with one_blas_thread:
            return self._after(self._steps.finish()) + self._take(self._windows.finish()) + self._end_run()

    def _after(self, steps: list[Step]) -> list[LiveEvent]:
        if not steps:
            return []
        with one_blas_thread:
            return self._take([window for step in self._described(steps) for window in self._windows.push(step)])

    def _take(self, windows: Iterable[Window]) -> list[LiveEvent]:
        events, kept = [], self._segmenter.memory_steps + sum(self._detector.live_head.reach)
        for window in windows:
            if len(self._recent) and window.step.index > self._recent.steps.index[-1] + 1:
                events += self._end_run()
            earlier, (steps, values) = self._recent[-kept:], self._embedder.embed([window])
            joined = np.asarray(np.vstack([np.asarray(earlier.values), values]))
            self._recent = self._embedder.sequence(Steps.concatenate([earlier.steps, steps]), joined)
            events += self._segmented(final=False)
        return events

    def _segmented(self, final: bool) -> list[LiveEvent]:
        """The newest steps are left out while the head still waits for what follows them."""
        stop = len(self._recent) - (0 if final else self._detector.live_head.reach[1])
        if stop <= 0:
            return []
        scores, rows = (
            self._detector.scores("", self._recent, live=True),
            slice(max(0, stop - self._segmenter.memory_steps), stop),
        )
        return self._segmenter.push(replace(scores, steps=scores.steps[rows], beliefs=scores.beliefs[rows]), final)

    def _end_run(self) -> list[LiveEvent]:
        events = self._segmented(final=True) + self._segmenter.finish()
        self._recent = self._recent[:0]
        return events


def warm_up(embedder: Embedder, detector: Detector) -> None:
    """Run a moving square through every kernel. Loading them takes a moment, which real frames must not wait for."""
    analysis = embedder.analysis
    view = View(analysis.view.size and SMALLEST_SIZE, analysis.view.frame_rate)
    watcher = Watcher(replace(embedder, analysis=replace(analysis, view=view)), detector)
    square = np.random.default_rng(0).integers(0, 256, (8, 8), np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    for frame_index in range(analysis.extractor.reach + 3):
        pixels = np.zeros((64, 64), np.uint8)
        pixels[24:40, frame_index % 48 : frame_index % 48 + 16] = square
        watcher.push(pixels, frame_index / view.frame_rate)
    watcher.finish()
