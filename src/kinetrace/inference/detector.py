"""The parts of a model that make timelines."""

from dataclasses import dataclass, replace
from typing import Self

from kinetrace.data.events import Timeline
from kinetrace.data.scores import Scores
from kinetrace.data.sequences import FeatureSequence
from kinetrace.heads.head import Head
from kinetrace.heads.temporal import TemporalHead
from kinetrace.heads.window_svm import WindowHead
from kinetrace.runtime.spans import touches
from kinetrace.runtime.threads import one_blas_thread
from kinetrace.timeline.segmenter import Segmenter, Threshold
from kinetrace.video.subjects import Subject


@dataclass(frozen=True)
class Detector:
    """A `head` gives the probabilities of the `classes` over time, and the `segmenter` picks events from them.

    Live streams use the `causal_head`, if `head` looks far ahead.
    """

    classes: list[str]
    head: TemporalHead | WindowHead
    causal_head: TemporalHead | None
    segmenter: Segmenter

    def __post_init__(self) -> None:
        timings = self.segmenter.timings
        repeating = {action for action, timing in enumerate(timings) if timing.cycle is not None}
        for readout in (self.head.readout, self.live_head.readout):
            counts = {len(self.classes), len(set(self.classes)), len(timings), len(readout.still)}
            if len(counts) > 1 or readout.states != self.segmenter.states or not repeating <= set(readout.repeating):
                raise ValueError("the heads and the segmenter do not fit together")

    @property
    def live_head(self) -> Head:
        return self.causal_head or self.head

    def adjusted(
        self, min_event: float | None = None, min_gap: float | None = None, threshold: Threshold = None
    ) -> Self:
        return replace(self, segmenter=self.segmenter.adjusted(self.classes, min_event, min_gap, threshold))

    def scores(self, video: str, sequence: FeatureSequence, live: bool = False, who: Subject | None = None) -> Scores:
        head = self.live_head if live else self.head
        with one_blas_thread:
            beliefs = head.predict_proba(sequence)
        return Scores(video, self.classes, sequence.step_seconds, sequence.steps, head.readout.members, beliefs, who)

    def timeline(self, scores: Scores, frame_seconds: float) -> Timeline:
        """With times to the millisecond. What goes on at the last frame lasts as long as that frame is shown."""
        last_frame, events = scores.steps.last_time(scores.step_seconds), []
        track, doubtful = (None, []) if scores.who is None else (scores.who.track, scores.who.doubtful)
        for event in self.segmenter.segment(scores):
            end = event.end + frame_seconds if event.start < event.end > last_frame - 1e-6 else event.end
            event = replace(
                event, start=round(event.start, 3), end=round(end, 3), confidence=round(event.confidence, 3)
            )
            events.append(replace(event, subject=scores.subject, doubtful=touches(doubtful, event.start, event.end)))
        # A subject may leave before the video ends.
        duration = last_frame + frame_seconds if track is None else track.end
        observed = scores.steps.spans(scores.step_seconds, frame_seconds)
        return Timeline(scores.video, round(duration, 3), events, scores.subject, observed, doubtful)
