"""How often, how long and how soon."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from kinetrace.data.events import Timeline


@dataclass(frozen=True)
class Tally:
    """One action in one video, between `start` and `end` seconds.

    An event counts, with its whole length in the mean, where it begins. `total` is the time spent within the bin.
    """

    video: str
    label: str
    start: float
    end: float
    count: int
    total: float
    mean: float | None
    first_onset: float | None
    subject: str | None = None


def summarize(timeline: Timeline, labels: Sequence[str], bin_seconds: float | None = None) -> list[Tally]:
    """A row for every label and bin, also where nothing happened."""
    width = bin_seconds or timeline.duration
    bins, tallies = max(1, math.ceil(timeline.duration / width - 1e-6)), []
    for label in labels:
        begun: list[list[tuple[float, float]]] = [[] for _ in range(bins)]
        totals = [0.0] * bins
        for event in (event for event in timeline.events if event.label == label):
            first, last = (min(int(time / width), bins - 1) for time in (event.start, event.end))
            begun[first].append((event.start, event.end - event.start))
            for at in range(first, last + 1):
                totals[at] += min(event.end, (at + 1) * width) - max(event.start, at * width)
        for at, events in enumerate(begun):
            start, end = round(at * width, 3), round(min((at + 1) * width, timeline.duration), 3)
            mean = round(sum(length for _, length in events) / len(events), 3) if events else None
            onset = min(events)[0] if events else None
            tallies.append(Tally(timeline.video, label, start, end, len(events), round(totals[at], 3), mean, onset))
    return tallies
