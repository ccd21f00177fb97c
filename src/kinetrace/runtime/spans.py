"""Stretches of time in seconds, and the set operations on them."""

import math
from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple


class Span(NamedTuple):
    start: float
    end: float


ALWAYS = Span(0.0, math.inf)


def union(spans: Iterable[tuple[float, float]], bridging: float = 0.0) -> list[Span]:
    """Sorted and apart. Gaps of up to `bridging` are closed."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start - joined[-1].end <= bridging:
            joined[-1] = Span(joined[-1].start, max(joined[-1].end, end))
        else:
            joined.append(Span(start, end))
    return joined


def intersection(first: list[Span], second: list[Span]) -> list[Span]:
    """Both lists must be sorted and apart."""
    shared, one, other = [], 0, 0
    while one < len(first) and other < len(second):
        start, end = max(first[one].start, second[other].start), min(first[one].end, second[other].end)
        if start < end:
            shared.append(Span(start, end))
        if first[one].end < second[other].end:
            one += 1
        else:
            other += 1
    return shared


def without(spans: list[Span], holes: list[Span]) -> list[Span]:
    edges = [-math.inf, *(edge for hole in holes for edge in hole), math.inf]
    return intersection(spans, list(map(Span, edges[::2], edges[1::2])))


def touches(spans: list[Span], start: float, end: float) -> bool:
    """Whether some sorted and separate spans reach into a stretch, which may be an instant."""
    at = bisect_right(spans, start, key=lambda span: span.end)
    return at < len(spans) and (spans[at].start < end or spans[at].start <= start)


def seconds_in(spans: Iterable[Span]) -> float:
    return float(sum(end - start for start, end in spans))
