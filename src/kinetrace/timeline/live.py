"""Decides, a step at a time, when actions start and end."""

from dataclasses import replace
from typing import Literal

import numpy as np

from kinetrace.data.events import Event, LiveEvent
from kinetrace.data.scores import Scores
from kinetrace.timeline.segmenter import Segmenter

CONTEXT_SECONDS = 6.0
# Waiting for a learned shortest event or gap would make reports late.
LONGEST_WAIT_TO_START, LONGEST_WAIT_TO_END = 0.35, 1.0
# So would waiting for as much evidence as a whole timeline asks for.
MAX_SWITCH_COST, ORDER_SHARE = 4.0, 0.5


class LiveSegmenter:
    """Segments the latest scores again at every step, and reports what has lasted long enough.

    A report cannot be taken back. So before an action starts, any that it never overlapped in training is ended.
    With `exact_event` and `exact_gap`, the segmenter's shortest event and gap are waited for, however long.
    """

    def __init__(
        self, segmenter: Segmenter, classes: list[str], step_seconds: float, exact_event: bool, exact_gap: bool
    ) -> None:
        self._timings, self._classes, self._step = segmenter.timings, classes, step_seconds
        self._to_start = [
            min(each.shortest_event, np.inf if exact_event else LONGEST_WAIT_TO_START) for each in self._timings
        ]
        self._to_end = [min(each.shortest_gap, np.inf if exact_gap else LONGEST_WAIT_TO_END) for each in self._timings]
        # An event that is under way must not end because its confidence has sunk, or its motion lies far back.
        self._segmenter = replace(
            segmenter,
            order_costs=None if segmenter.order_costs is None else ORDER_SHARE * segmenter.order_costs,
            timings=[
                replace(
                    each,
                    shortest_event=0.0,
                    shortest_gap=each.shortest_gap if each.instant else 0.0,
                    min_motion=0,
                    switch_cost=min(each.switch_cost, MAX_SWITCH_COST),
                    threshold=each.threshold and min(each.threshold, 0.5),
                )
                for each in self._timings
            ],
        )
        self._open: dict[int, Event] = {}
        self._ended = [-np.inf] * len(classes)
        self.memory_steps = round((CONTEXT_SECONDS + max(self._to_start) + max(self._to_end)) / step_seconds)

    def push(self, scores: Scores, final: bool = False) -> list[LiveEvent]:
        """From the scores of the last `memory_steps` unbroken steps. If they are `final`, no more will follow."""
        now = scores.steps.last_time(self._step)
        found: list[list[Event]] = [[] for _ in self._classes]
        for event in self._segmenter.segment(scores):
            found[self._classes.index(event.label)].append(event)
        reports = [report for action in list(self._open) for report in self._continued(action, found[action], now)]
        for action, own in enumerate(found):
            if self._timings[action].instant:
                reports += self._instants(action, own, np.inf if final else now)
            elif own and action not in self._open and self._timings[action].accepts(own[-1], scores):
                reports += self._started(action, own[-1])
        return sorted(reports, key=lambda report: report.time)

    def finish(self) -> list[LiveEvent]:
        """End whatever is under way."""
        return [self._end(action) for action in list(self._open)]

    def _continued(self, action: int, events: list[Event], now: float) -> list[LiveEvent]:
        current, timing = self._open[action], self._timings[action]
        if events and (latest := events[-1]).end > current.start:
            if timing.cycle is not None and latest.start - current.start >= max(timing.shortest_event, 2 * self._step):
                before = events[-2].end if len(events) > 1 else current.end
                if latest.duration >= self._to_start[action] and before > current.start:  # The next repetition
                    self._open[action] = replace(current, end=min(before, latest.start))
                    return [self._end(action)]
            self._open[action] = replace(latest, start=current.start)
        if not events or now - self._open[action].end > max(self._to_end[action], self._step / 2):
            return [self._end(action)]
        return []

    def _started(self, action: int, event: Event) -> list[LiveEvent]:
        members = self._segmenter.members
        apart = np.flatnonzero(~members[members[:, action]].any(axis=0) & members.any(axis=0)).tolist()
        start = max(event.start, *(self._ended[other] for other in [action, *apart]))
        rivals = [other for other in self._open if other in apart]
        if not members[:, [action, *(other for other in self._open if other not in rivals)]].all(axis=1).any():
            rivals = [other for other, own in self._open.items() if other in rivals or own.end < event.end]
        start = max([start, *(self._open[other].start for other in rivals)])
        if (
            event.end - start < max(self._to_start[action], 1e-6)
            or event.end <= self._ended[action] + self._step
            or any(self._open[other].end >= event.end for other in rivals)
        ):
            return []
        for other in rivals:
            self._open[other] = replace(self._open[other], end=min(self._open[other].end, start))
        reports = list(map(self._end, rivals))
        self._open[action] = replace(event, start=start)
        return [*reports, self._report("start", start, action)]

    def _instants(self, action: int, events: list[Event], now: float) -> list[LiveEvent]:
        reports = []
        for event in events:
            new = event.end > self._ended[action] + max(self._step, self._to_end[action])
            if new and now - event.end > 2 * self._step and event.confidence >= (self._timings[action].threshold or 0):
                self._open[action] = event
                reports += [self._report("start", event.start, action), self._end(action)]
        return reports

    def _report(self, kind: Literal["start", "end"], time: float, action: int) -> LiveEvent:
        return LiveEvent(kind, round(time, 3), self._classes[action], round(self._open[action].confidence, 3))

    def _end(self, action: int) -> LiveEvent:
        self._ended[action] = self._open[action].end
        report = self._report("end", self._ended[action], action)
        del self._open[action]
        return report
