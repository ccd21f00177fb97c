"""Says which actions each window shows, and turns that into segments."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kinetrace.classifiers.solver import Machines
from kinetrace.encoding.encoder import Encoder
from kinetrace.errors import UsageError
from kinetrace.recognizer.analysis import MOST_MARGIN
from kinetrace.recognizer.context import Context
from kinetrace.recognizer.evidence import LEAST_MOTION_ROWS
from kinetrace.recognizer.windows import Window
from kinetrace.runtime.arrays import Doubles, Floats
from kinetrace.timeline.smoothing import Run, Smoother

# The most that a window with no motion can say for an action that moves.
STILL_LOGIT = -2.0


# What is kept of each window, as one record: hours of them stay small. See `Detector.record`.
Readings = NDArray[np.void]


@dataclass(frozen=True)
class Detector:
    """An action's log odds are `sharpness * score + offsets`. A window is `margin` steps to each side of its own.

    `still` says which actions can be under way while nothing moves.
    """

    margin: int
    machines: Machines
    sharpness: float
    offsets: Floats
    still: list[bool]
    smoother: Smoother
    context: Context | None

    def __post_init__(self) -> None:
        counts = {len(self.machines.biases), self.offsets.size, len(self.still), len(self.smoother.timings)}
        expected = (len(self.smoother.states), 2 * len(self.still))
        if self.context is not None and self.context.hcrf.class_features.shape != expected:
            raise ValueError("the HCRF does not fit the detector")
        if len(counts) > 1 or self.offsets.ndim != 1 or not 0 <= self.margin <= MOST_MARGIN:
            raise ValueError("the detector's parts do not fit together")

    def with_shortest(self, event: float | None, gap: float | None) -> Self:
        """The same detector with the user's shortest event and gap, in seconds, in place of the learned ones."""
        if not all(0 <= value < np.inf for value in (event, gap) if value is not None):
            raise UsageError("The shortest event and gap are seconds, from zero up.")
        timings = [
            replace(
                each,
                shortest_event=each.shortest_event if event is None else event,
                shortest_gap=each.shortest_gap if gap is None else gap,
            )
            for each in self.smoother.timings
        ]
        return replace(self, smoother=Smoother(self.smoother.states, timings))

    @property
    def record(self) -> np.dtype[np.void]:
        fields = [("index", "i8"), ("seconds", "f8"), ("informed", "?"), ("motion_rows", "i4")]
        return np.dtype([*fields, ("scores", "f4", self.offsets.shape)])

    @property
    def no_readings(self) -> Readings:
        return np.empty(0, self.record)

    def read(self, windows: Iterable[Window], encoder: Encoder) -> Readings:
        # A kernel machine scores many windows for little more than the price of one.
        stream, size, records = iter(windows), 1 if self.machines.support is None else 32, []
        while batch := list(islice(stream, size)):
            scores = self.machines.scores(np.array([encoder.vector(each.statistics) for each in batch]))
            records += [
                (each.step.index, each.step.seconds, each.step.informed, each.motion_rows, own)
                for each, own in zip(batch, scores, strict=True)
            ]
        return np.array(records, self.record)

    def log_probabilities(self, readings: Readings) -> Doubles:
        """(steps, states)"""
        logits: Doubles = self.sharpness * readings["scores"].astype(float) + self.offsets
        motionless = readings["motion_rows"] < LEAST_MOTION_ROWS
        np.minimum(logits, STILL_LOGIT, out=logits, where=motionless[:, None] & ~np.array(self.still))
        logs, informed = self.smoother.log_probabilities(logits), readings["informed"]
        if self.context is not None and informed.any():
            logs[informed] = self.context.log_probabilities(logits[informed], logs[informed])
        return logs

    def runs(self, readings: Readings, step_seconds: float) -> list[Run]:
        """In seconds. Where steps are missing, nothing is claimed."""
        runs = []
        for unbroken in np.split(readings, 1 + np.flatnonzero(np.diff(readings["index"]) > 1)):
            for run in self.smoother.runs(self.log_probabilities(unbroken), unbroken["informed"], step_seconds):
                origin, limit = unbroken["index"][0] * step_seconds, last_time(unbroken, step_seconds)
                start, end = (float(min(origin + edge * step_seconds, limit)) for edge in (run.start, run.end))
                runs.append(replace(run, start=start, end=end))
        return runs


def last_time(readings: Readings, step_seconds: float) -> float:
    """The time of the last frame that was seen."""
    return float(readings["index"][-1] * step_seconds + readings["seconds"][-1]) if len(readings) else 0.0
