"""Detection on frames as they arrive."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from kinetrace.encoding.encoder import Encoder
from kinetrace.errors import UsageError
from kinetrace.features.steps import Describer, Step, StepStream
from kinetrace.recognizer.analysis import Analysis
from kinetrace.recognizer.detector import Detector
from kinetrace.recognizer.windows import Window, WindowStream
from kinetrace.runtime.workers import one_blas_thread
from kinetrace.timeline.segments import LiveEvent
from kinetrace.timeline.smoothing import Run
from kinetrace.video.framing import Framer
from kinetrace.video.live import LiveSource
from kinetrace.video.pictures import Picture, picture_of
from kinetrace.video.reader import in_full_range

REMEMBERED_SECONDS = 6.0
# Waiting for a learned shortest event or gap would make reports late.
LONGEST_WAIT_TO_START, LONGEST_WAIT_TO_END = 0.35, 1.0


class Watcher:
    """Made by `Model.watcher`. Every start that it reports is followed by an end, at `finish` at the latest."""

    def __init__(
        self,
        analysis: Analysis,
        encoder: Encoder,
        detector: Detector,
        classes: list[str],
        min_event: float | None,
        min_gap: float | None,
    ) -> None:
        timings = detector.with_shortest(min_event, min_gap).smoother.timings
        self._to_start = [
            min(each.shortest_event, LONGEST_WAIT_TO_START if min_event is None else np.inf) for each in timings
        ]
        self._to_end = [min(each.shortest_gap, LONGEST_WAIT_TO_END if min_gap is None else np.inf) for each in timings]
        self._detector, self._classes, self._step = detector.with_shortest(0, 0), classes, analysis.step_seconds
        self._frame_rate, self._rehearsal_ticks = analysis.view.frame_rate, analysis.extractor.reach + 3
        self._framer = Framer(analysis.view, "the stream", analysis.snapshots)
        self._steps = StepStream(analysis.extractor, analysis.view.frame_rate, analysis.snapshots)
        self._described = Describer(analysis.network, analysis.device)
        self._encoder, self._windows = encoder, WindowStream(encoder, detector.margin)
        remembered = REMEMBERED_SECONDS + max(self._to_start) + max(self._to_end)
        self._readings, self._remembered = detector.no_readings, round(remembered / self._step)
        self._open: dict[int, Run] = {}
        self._ended = [-np.inf] * len(classes)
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

    def rehearse(self) -> None:
        """Run a moving square through every kernel. This uses the watcher up."""
        square = np.random.default_rng(0).integers(0, 256, (8, 8), np.uint8).repeat(2, axis=0).repeat(2, axis=1)
        for tick in range(self._rehearsal_ticks):
            pixels = np.zeros((64, 64), np.uint8)
            pixels[24:40, tick % 48 : tick % 48 + 16] = square
            self.push(pixels, tick / self._frame_rate)
        self.finish()

    def finish(self) -> list[LiveEvent]:
        """End whatever is under way. Frames may follow, as after a break in a stream."""
        return self._after(self._steps.finish()) + self._judged(self._windows.finish()) + self._end_all()

    def _after(self, steps: list[Step]) -> list[LiveEvent]:
        if not steps:
            return []
        with one_blas_thread:
            steps = self._described(steps)
            return self._judged([window for step in steps for window in self._windows.push(step)])

    def _judged(self, windows: Iterable[Window]) -> list[LiveEvent]:
        events = []
        for window in windows:
            if len(self._readings) and window.step.index > self._readings["index"][-1] + 1:
                events += self._end_all()
            reading = self._detector.read([window], self._encoder)
            self._readings = np.concatenate([self._readings[-self._remembered :], reading])
            now = window.step.index * self._step + window.step.seconds
            latest = {run.action: run for run in self._detector.runs(self._readings, self._step)}
            found = [
                event for action in range(len(self._classes)) for event in self._update(action, latest.get(action), now)
            ]
            events += sorted(found, key=lambda event: event.time)
        return events

    def _update(self, action: int, run: Run | None, now: float) -> list[LiveEvent]:
        if action in self._open:
            if run is not None and run.end > self._open[action].start:
                self._open[action] = replace(run, start=self._open[action].start)
            if run is None or now - self._open[action].end > max(self._to_end[action], self._step / 2):
                return [self._end(action)]
        elif run is not None and run.end > self._ended[action] + self._step:
            start, instant = max(run.start, self._ended[action]), self._detector.smoother.timings[action].instant
            if (
                now - run.end > self._step * (1 + self._detector.margin)
                if instant
                else run.end - start >= self._to_start[action]
            ):
                self._open[action] = replace(run, start=start)
                return [self._event("start", start, action), *([self._end(action)] if instant else [])]
        return []

    def _event(self, kind: Literal["start", "end"], time: float, action: int) -> LiveEvent:
        return LiveEvent(kind, round(time, 3), self._classes[action], round(self._open[action].confidence, 3))

    def _end(self, action: int) -> LiveEvent:
        self._ended[action] = self._open[action].end
        event = self._event("end", self._ended[action], action)
        del self._open[action]
        return event

    def _end_all(self) -> list[LiveEvent]:
        self._readings = self._readings[:0]
        return [self._end(action) for action in list(self._open)]
