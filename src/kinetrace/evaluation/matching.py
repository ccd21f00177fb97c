"""Compares one recording's found events with its true ones, within what was watched."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kinetrace.data.corrections import span_of
from kinetrace.data.dataset import Recording
from kinetrace.data.events import Event
from kinetrace.runtime.arrays import Doubles
from kinetrace.runtime.spans import Span, intersection, seconds_in, union, without

# So little of an event inside the watched time is only the error of an edge, if most of the event lies outside.
EDGE_SECONDS = 0.5


def _watched_only(events: Sequence[Event], watched: list[Span]) -> list[Event]:
    inside = ((event, intersection([span_of(event)], watched)) for event in events)
    return [replace(event, start=own[0].start, end=min(event.end, own[-1].end)) for event, own in inside if own]


@dataclass(frozen=True)
class Comparison:
    """`truth` and `found` are cut to the watched time. `counted` are the found ones that count as events there."""

    truth: list[Event]
    found: list[Event]
    counted: list[Event]
    watched: list[Span]

    @classmethod
    def of(cls, recording: Recording, found: Sequence[Event]) -> Self:
        watched = recording.watched
        counted = [
            event
            for event in found
            if seconds_in(intersection([span_of(event)], watched)) >= min(EDGE_SECONDS, event.duration / 2)
        ]
        return cls(
            _watched_only(recording.events, watched),
            _watched_only(found, watched),
            _watched_only(counted, watched),
            watched,
        )

    def spans(self, name: str | None) -> tuple[list[Span], list[Span]]:
        """Where the action really is and where it was found; for None, where no action is."""
        covered = (
            union((each.start, each.end) for each in side if name in (None, each.label))
            for side in (self.truth, self.found)
        )
        truth, found = (
            without(self.watched, spans) if name is None else intersection(spans, self.watched) for spans in covered
        )
        return truth, found

    def disagreement(self, name: str) -> list[Span]:
        truth, found = self.spans(name)
        return without(truth, found) + without(found, truth)

    def confusion(self, classes: list[str]) -> Doubles:
        spans = [self.spans(name) for name in [*classes, None]]
        return np.array([[seconds_in(intersection(truth, found)) for _, found in spans] for truth, _ in spans])

    def hits(self, name: str, overlap: float, tolerance: float) -> list[tuple[float, bool]]:
        """Each found event's confidence, and whether it claims a true one that no surer event did.

        It must have this `overlap` (IoU). An instant must lie within the `tolerance`, the nearer the better.
        """
        starts, ends = np.array([(each.start, each.end) for each in self.truth if each.label == name]).reshape(-1, 2).T
        free, hits = np.ones(len(starts), bool), []
        for event in sorted((each for each in self.counted if each.label == name), key=lambda each: -each.confidence):
            shared = np.minimum(ends, event.end) - np.maximum(starts, event.start)
            distance = np.abs(starts + ends - event.start - event.end) / 2
            closeness = free * np.where(
                (starts == ends) | (event.duration == 0),
                (distance <= tolerance + 1e-9) * (1 + 1 / (1 + distance)),
                shared / np.maximum(ends - starts + event.duration - shared, 1e-12),
            )
            hits.append((event.confidence, bool(closeness.max(initial=0) >= overlap - 1e-9)))
            if hits[-1][1]:
                free[closeness.argmax()] = False
        return hits

    def edit_score(self) -> float:
        """100 less the Levenshtein distance between the two orders of labels, in percent of the longer one.

        See Lea, Vidal and Hager 2016, "Learning Convolutional Action Primitives for Fine-grained Action Recognition".
        """
        truth, found = (
            [each.label for each in sorted(side, key=lambda each: (each.start, each.label))]
            for side in (self.truth, self.counted)
        )
        names, steps = np.array(found, object), np.arange(len(found) + 1)
        distances = steps
        for row, label in enumerate(truth, 1):
            without_insertions = np.r_[row, np.minimum(distances[1:] + 1, distances[:-1] + (names != label))]
            distances = np.minimum.accumulate(without_insertions - steps) + steps
        return 100 * (1 - float(distances[-1]) / max(len(truth), len(found), 1))
