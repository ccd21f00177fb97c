"""How often, how long and how soon; and how far and how fast."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinetrace.data.events import Timeline
from kinetrace.runtime.arrays import Doubles
from kinetrace.runtime.spans import Span, intersection, union
from kinetrace.timeline.movement import Movement

# The label of a measured subject's whole time in view. That of a zone is "in " and its name.
IN_VIEW = "in view"


@dataclass(frozen=True)
class Tally:
    """One action of one subject in one video, between `start` and `end` seconds.

    An event counts, with its whole length in the mean, where it begins. `total` is the time spent within the bin.
    `observed` seconds of the bin were seen; if none were, there is no count and no total. For `doubtful` seconds of
    the total, the subject may have been taken for another.

    For a subject with a track, `distance`, mean `speed` and mean `motion` are those during the total, in the `unit`.
    """

    video: str
    label: str
    start: float
    end: float
    count: int | None
    total: float | None
    mean: float | None
    first_onset: float | None
    subject: str | None = None
    observed: float | None = None
    doubtful: float | None = None
    distance: float | None = None
    speed: float | None = None
    motion: float | None = None
    unit: str | None = None


def _by_bin(spans: Sequence[Span], edges: Doubles, running: Callable[[Doubles], Doubles] = np.asarray) -> Doubles:
    """How much a `running` total, by default time itself, grows within some sorted and separate spans in each bin."""
    if not spans:
        return np.zeros(len(edges) - 1)
    starts, ends = np.transpose(spans)
    before = np.r_[0, np.cumsum(running(ends) - running(starts))]
    at = (np.searchsorted(starts, edges, "right") - 1).clip(0)
    return np.asarray(np.diff(before[at] + running(edges.clip(starts[at], ends[at])) - running(starts[at])))


def _measured(tallies: list[Tally], spans: list[Span], edges: Doubles, movement: Movement) -> list[Tally]:
    track = movement.track
    times, seconds = np.r_[track.times[:1], track.ends], track.ends - track.times

    def sums(amounts: Doubles) -> list[float]:
        totals = np.r_[0, np.cumsum(np.nan_to_num(amounts))]
        return list(_by_bin(spans, edges, lambda when: np.interp(when, times, totals)).tolist())

    columns = (movement.moves, seconds * track.present, seconds * movement.motion, seconds * ~np.isnan(track.motion))
    return [
        replace(
            tally,
            distance=round(distance, 3) if tally.observed else None,
            speed=round(distance / seen, 3) if seen > 1e-6 else None,
            motion=round(motion / measured, 3) if measured > 1e-6 else None,
            unit=movement.unit,
        )
        for tally, distance, seen, motion, measured in zip(tallies, *map(sums, columns), strict=True)
    ]


def summarize(
    timeline: Timeline, labels: Sequence[str], bin_seconds: float | None = None, movement: Movement | None = None
) -> list[Tally]:
    """A row for every label and bin, also where nothing happened. A `movement` adds rows for its time and its zones."""
    width = bin_seconds or timeline.duration or 1.0
    edges = np.r_[width * np.arange(max(1, math.ceil(timeline.duration / width - 1e-6))), timeline.duration]
    events: dict[str, list[Span]] = {label: [] for label in labels}
    for event in timeline.events:
        events.get(event.label, []).append(Span(event.start, event.end))
    seen = [Span(0, timeline.duration)] if timeline.observed is None else timeline.observed
    kinds = [(label, own, seen) for label, own in events.items()]
    if movement is not None:
        in_view = movement.track.spans(movement.track.present)
        zones = [(f"in {name}", movement.track.spans(inside), in_view) for name, inside in movement.zones.items()]
        kinds += [(IN_VIEW, in_view, in_view), *zones]

    tallies = []
    for label, own, observed in kinds:
        begun: list[list[Span]] = [[] for _ in edges[1:]]
        for span in own:
            begun[min(int(span.start / width), len(begun) - 1)].append(span)
        spans = union(own)
        amounts = [_by_bin(each, edges) for each in (spans, observed, intersection(spans, timeline.doubtful))]
        rows = [
            Tally(
                timeline.video,
                label,
                start,
                end,
                len(some) if some or watched else None,
                total if some or watched else None,
                round(sum(last - first for first, last in some) / len(some), 3) if some else None,
                round(min(some).start, 3) if some else None,
                timeline.subject,
                watched,
                doubtful if timeline.subject is not None and watched else None,
            )
            for some, (start, end, total, watched, doubtful) in zip(
                begun, (np.column_stack([edges[:-1], edges[1:], *amounts]).round(3) + 0.0).tolist(), strict=True
            )
        ]
        tallies += rows if movement is None else _measured(rows, spans, edges, movement)
    return tallies
