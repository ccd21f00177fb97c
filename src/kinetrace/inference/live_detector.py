"""Finds the actions of one subject, or of the whole picture, a frame at a time."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from kinetrace.data.events import LiveEvent
from kinetrace.data.sequences import Steps
from kinetrace.embedding.embedder import Embedder
from kinetrace.embedding.windows import Window, WindowStream
from kinetrace.features.steps import Describer, Step, StepStream
from kinetrace.inference.detector import Detector
from kinetrace.runtime.spans import Span, touches, union
from kinetrace.runtime.threads import one_blas_thread
from kinetrace.timeline.live import LiveSegmenter
from kinetrace.video.framing import Frame
from kinetrace.video.subjects import Subject

KEPT_DOUBTS = 100


class LiveDetector:
    def __init__(self, embedder: Embedder, detector: Detector, exact_event: bool, exact_gap: bool) -> None:
        analysis = embedder.analysis
        self._embedder, self._detector = embedder, detector
        self._steps = StepStream(analysis.extractor, analysis.view.frame_rate, analysis.snapshots)
        self._described = Describer(analysis.network, analysis.device)
        self._windows = WindowStream(embedder.encoder, embedder.margin, embedder.max_rows)
        self._segmenter = LiveSegmenter(
            detector.segmenter, detector.classes, analysis.step_seconds, exact_event, exact_gap
        )
        self._recent = embedder.sequence(*embedder.embed([]))
        self._subject: Subject | None = None
        self._seen: float | None = None
        self._doubts: list[Span] = []
        self._starts: dict[str, float] = {}

    def push(self, frame: Frame, subject: Subject | None) -> list[LiveEvent]:
        track = None if subject is None else subject.track
        if track is not None and (row := track.row_at(frame.time)) is not None and track.doubtful[row]:
            self._doubts = union([*self._doubts, (track.times[row], track.ends[row])], 1e-3)[-KEPT_DOUBTS:]
        self._subject, self._seen = subject, frame.time
        return self._named(self._after(self._steps.push(frame)))

    def absent(self, time: float) -> list[LiveEvent]:
        """The subject is out of view. If it stays so, its actions have ended."""
        gone = self._seen is not None and time - self._seen > self._embedder.analysis.reach_seconds
        return self.finish() if gone else []

    def finish(self) -> list[LiveEvent]:
        self._seen = None
        with one_blas_thread:
            return self._named(self._after(self._steps.finish()) + self._take(self._windows.finish()) + self._end_run())

    def _named(self, events: list[LiveEvent]) -> list[LiveEvent]:
        """A start is doubtful if anything since it is, and an end if any of its event is."""
        if self._subject is None:
            return events
        named = []
        for each in events:
            if each.event == "start":
                self._starts[each.label] = each.time
            doubtful = touches(self._doubts, self._starts[each.label], np.inf if each.event == "start" else each.time)
            named.append(replace(each, subject=self._subject.name, doubtful=doubtful))
        return named

    def _after(self, steps: list[Step]) -> list[LiveEvent]:
        if not steps:
            return []
        steps = [self._embedder.analysis.with_travel(step, self._subject) for step in steps]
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
