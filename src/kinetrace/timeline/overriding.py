"""Combines a person's labels with predictions. The labels stand, and predictions count only where nobody checked."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace

from kinetrace.data.corrections import EPSILON, SAME_INSTANT_SECONDS, SLIVER_SECONDS
from kinetrace.data.events import Event
from kinetrace.runtime.spans import Span, intersection, seconds_in, without


def _touching(spans: list[Span], start: float, end: float) -> list[Span]:
    """Of spans that are sorted and apart."""
    first = bisect_left(spans, start, key=lambda span: span.end)
    return spans[first : bisect_right(spans, end, key=lambda span: span.start)]


def overridden(
    labels: Sequence[Event], checked: list[Span], undecided: list[Span], predictions: Sequence[Event]
) -> list[Event]:
    """The events of one action, in order. `labels` are in order and do not overlap, and lie in the `checked` time.

    A prediction that is mostly labelled is the same event, and the person's edges stand. One that is mostly unchecked,
    or that goes on into time which the person left `undecided`, continues the label, and the two count as one event.
    The editor shows predictions by the same rule, in `predictions.js`.
    """
    spans, events = [Span(label.start, label.end) for label in labels], list(labels)
    for prediction in predictions:
        own = Span(prediction.start, prediction.end)
        if not prediction.duration:
            near = _touching(spans, own.start - SAME_INSTANT_SECONDS, own.end + SAME_INSTANT_SECONDS)
            events += [] if near or _touching(checked, *own) else [prediction]
            continue
        labelled = seconds_in(intersection([own], _touching(spans, *own)))
        for rest in without([own], _touching(checked, *own)):
            length = rest.end - rest.start
            if rest != own and length <= SLIVER_SECONDS:
                continue
            continued = [
                span
                for span in _touching(spans, rest.start - EPSILON, rest.end + EPSILON)
                if intersection([own], [span])
            ]
            if not continued or length > labelled or intersection([rest], _touching(undecided, *rest)):
                edges = [*rest, *(edge for span in continued for edge in span)]
                events.append(replace(prediction, start=min(edges), end=max(edges)))
    joined: list[Event] = []
    for event in sorted(events, key=lambda event: (event.start, -event.end)):
        if joined and event.start < joined[-1].end - EPSILON:
            joined[-1] = replace(joined[-1], end=max(joined[-1].end, event.end))
        else:
            joined.append(event)
    return joined
