"""How the labels of one video combine: those of several scorers add up, and a review replaces them where it applies."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from kinetrace.data.dataset import Recording
from kinetrace.data.events import Event
from kinetrace.runtime.spans import Span, intersection, seconds_in, union, without

# Repetitions overlap by a frame or two where times were rounded, or where last frames count on both sides.
TOUCHING_SECONDS, TOUCHING_SHARE = 0.1, 0.25
# A model's edges and a person's differ by about this much, so less of an event outside a review is no event of its own.
SLIVER_SECONDS = 0.3
SAME_INSTANT_SECONDS, MISSING_SECONDS = 0.5, 1.0
EPSILON = 1e-6


def merged(events: Iterable[Event]) -> list[Event]:
    """In order of time. Where a subject's action overlaps itself that is one event; touching ones stay apart."""
    kept: list[Event] = []
    for event in sorted(
        dict.fromkeys(events), key=lambda event: (event.label, event.subject or "", event.start, -event.end)
    ):
        last = kept[-1] if kept and (kept[-1].label, kept[-1].subject) == (event.label, event.subject) else None
        if last is None or (event.start >= last.end and event.start > last.start):
            kept.append(event)
        elif 0 < last.end - event.start <= min(TOUCHING_SECONDS, TOUCHING_SHARE * min(last.duration, event.duration)):
            kept[-1:] = [replace(last, end=event.start), event]
        else:
            kept[-1] = replace(last, end=max(last.end, event.end))
    return sorted(kept, key=lambda event: event.start)


def span_of(event: Event) -> Span:
    """An instant is given a tiny length, so that it can lie inside other spans."""
    return Span(event.start, max(event.end, event.start + EPSILON))


def corrected(earlier: Recording, review: Recording, ignored: list[Span], subject: str | None = None) -> Recording:
    """`earlier`, with all that `review` watched or `ignored` replaced by what the review says there.

    The review of one `subject` leaves the events of the others alone.
    """
    covered = union([*review.watched, *ignored])
    events, slivers = list(review.events), list[Span]()
    for event in earlier.events:
        if not intersection([span_of(event)], covered) or (subject and event.subject not in (None, subject)):
            events.append(event)
            continue
        for rest in without([Span(event.start, event.end)], covered):
            joined = [at for at, other in enumerate(events[: len(review.events)]) if _continues(other, event, rest)]
            if len(joined) == 1:
                other = events[joined[0]]
                events[joined[0]] = replace(other, start=min(other.start, rest.start), end=max(other.end, rest.end))
            elif joined or rest.end - rest.start > SLIVER_SECONDS:
                # Between two accepted pieces of itself it overlaps both, and so becomes one with them.
                ends = [time for at in joined for time in (events[at].start, events[at].end)]
                events.append(replace(event, start=min([rest.start, *ends]), end=max([rest.end, *ends])))
            else:
                slivers.append(rest)
    watched = union([*without(earlier.watched, union([*covered, *slivers])), *review.watched])
    return replace(earlier, events=merged(events), watched=watched, group=earlier.group or review.group)


def _continues(reviewed: Event, event: Event, rest: Span) -> bool:
    """Whether a reviewed event is the earlier `event` again, and touches the `rest` of it."""
    shared = min(reviewed.end, event.end) - max(reviewed.start, event.start)
    touches = min(abs(reviewed.end - rest.start), abs(reviewed.start - rest.end)) < EPSILON
    return reviewed.label == event.label and touches and shared > min(reviewed.duration, event.duration) / 2


def missing_from(events: list[Event], watched: list[Span], others: Iterable[Event]) -> Iterator[Event]:
    """Those of `others` that lie in time which was `watched`, and that `events` lack there."""
    spans = {
        label: union(
            (event.start - slack, event.end + slack)
            for event in events
            if event.label == label
            for slack in [0 if event.duration else SAME_INSTANT_SECONDS]
        )
        for label in {event.label for event in events}
    }
    for other in others:
        own = span_of(other)
        missing = seconds_in(without(intersection([own], watched), spans.get(other.label, [])))
        if missing > min((own.end - own.start) / 2, MISSING_SECONDS):
            yield other
