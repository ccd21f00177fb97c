"""Which parts of a recording somebody looked through, where the labels do not say."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from kinetrace.runtime.spans import Span, union

# A pause this many times the usual one, and this long, is taken for a stretch that was skipped.
UNUSUAL_PAUSE, SKIPPED_SECONDS = 8, 10.0
# What lies before the first or after the last label counts only if it is short by both of these measures.
EDGE_PAUSES, EDGE_SHARE, SLIGHT_SECONDS = 2, 0.1, 0.5
SEEN_AROUND_INSTANT = 0.3


def seen_with(start: float, end: float, duration: float) -> Span:
    """The time that somebody saw in making a label."""
    slack = 0 if end > start else SEEN_AROUND_INSTANT
    return Span(max(0, start - slack), min(duration, end + slack))


def usual_pause(videos: Sequence[Sequence[Span]]) -> float:
    """The median time from the end of one label to the start of the next."""
    pauses = []
    for spans in videos:
        joined = union(spans)
        pauses += [after.start - before.end for before, after in pairwise(joined)] + [0.0] * (len(spans) - len(joined))
    return float(np.quantile(pauses, 0.5, method="lower")) if pauses else 0.0


def inferred_watching(labelled: Sequence[Span], duration: float, pause: float) -> list[Span]:
    """The labelled spans with the ordinary pauses between them."""
    spans = union(labelled, max(UNUSUAL_PAUSE * pause, SKIPPED_SECONDS))
    if not spans:
        return []
    edge = max(SLIGHT_SECONDS, min(EDGE_PAUSES * pause, EDGE_SHARE * duration))
    opening = [Span(0, spans[0].start)] if spans[0].start <= edge else []
    closing = [Span(spans[-1].end, duration)] if duration - spans[-1].end <= edge else []
    return union([*opening, *spans, *closing])
