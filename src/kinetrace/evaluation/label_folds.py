"""Divides the labels of a project into folds, however few videos have any, and into growing shares."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal

import numpy as np

from kinetrace.data.corrections import span_of
from kinetrace.data.dataset import Recording
from kinetrace.heads.folds import folds_by_group
from kinetrace.runtime.names import in_turns
from kinetrace.runtime.spans import ALWAYS, Span, intersection, seconds_in, union

MAX_FOLDS, PIECE_SECONDS = 4, 20.0
# An action can be tested if it has so many events, and not all in one fold.
MIN_EVENTS = 3
# A coarser unit is held out if it can test this share of the events that the best one can.
MIN_TESTABLE_SHARE = 0.5

Unit = Literal["group", "video", "piece"]
# By fold, the seconds of each recording that it tests.
Division = list[list[list[Span]]]


def labelled_within(recording: Recording, spans: list[Span]) -> Recording:
    """As if only these spans had been looked at."""
    watched = intersection(recording.watched, spans)
    starts, ends = [span.start for span in watched], [span.end for span in watched]
    events = [
        replace(event, start=part.start, end=min(part.end, event.end))
        for event in recording.events
        for part in intersection(
            [span_of(event)], watched[bisect_right(ends, event.start) : bisect_right(starts, event.end)]
        )
    ]
    return replace(recording, events=events, watched=watched)


def _pieces(recording: Recording, seconds: float) -> list[Span]:
    """The watched time in pieces of about `seconds`. No cut goes through an event."""
    if recording.is_clip:
        return [ALWAYS]
    starts, ends = np.reshape([span_of(event) for event in recording.events], (-1, 2)).T
    pieces = list[Span]()
    for start, end in recording.watched:
        cuts = np.linspace(start, end, max(1, round((end - start) / seconds)) + 1).tolist()
        for at in range(1, len(cuts) - 1):
            while (inside := (starts < cuts[at]) & (cuts[at] < ends)).any():
                cuts[at] = float(ends[inside].max())
        pieces += map(Span._make, pairwise(sorted({min(cut, end) for cut in cuts})))
    return pieces


def _by_names(names: Sequence[str], recordings: Sequence[Recording]) -> Division:
    """Recordings of one name are in one fold. Names with no events are dealt last, so that each fold gets some."""
    eventful = {name for name, each in zip(names, recordings, strict=True) if each.events}
    folds = folds_by_group([f"{int(name not in eventful)} {name}" for name in names], MAX_FOLDS)
    return [[[ALWAYS] if own == fold else [] for own in folds] for fold in np.unique(folds)]


def _by_pieces(recordings: Sequence[Recording]) -> Division:
    """Each fold has one unbroken share of the events, so that few of its steps lie next to what is learned from."""
    seconds = min(PIECE_SECONDS, sum(seconds_in(each.watched) for each in recordings) / (4 * MAX_FOLDS))
    pieces = [(at, piece) for at, each in enumerate(recordings) for piece in _pieces(each, seconds)]
    starts = [np.sort([event.start for event in each.events]) for each in recordings]
    sizes = np.array([np.ptp(np.searchsorted(starts[at], piece)) for at, piece in pieces]) + 1e-3
    folds = ((sizes.cumsum() - sizes / 2) * MAX_FOLDS / sizes.sum()).astype(int)
    return [
        _by_recording([piece for piece, own in zip(pieces, folds, strict=True) if own == fold], len(recordings))
        for fold in np.unique(folds)
    ]


def _by_recording(pieces: Sequence[tuple[int, Span]], count: int) -> list[list[Span]]:
    spans: list[list[Span]] = [[] for _ in range(count)]
    for at, piece in pieces:
        spans[at].append(piece)
    return list(map(union, spans))


def events_in(recordings: Sequence[Recording], spans: Sequence[list[Span]]) -> Counter[str]:
    """By action, the number of events in each recording's `spans`, as far as those were watched."""
    return Counter(event.label for each in map(labelled_within, recordings, spans) for event in each.events)


def _testable(recordings: Sequence[Recording], division: Division) -> Counter[str]:
    """The number of events of each action that has enough of them, in more than one fold."""
    folds = [events_in(recordings, spans) for spans in division]
    total = sum(folds, Counter[str]())
    return Counter({name: n for name, n in total.items() if n >= MIN_EVENTS and all(own[name] < n for own in folds)})


def choose_division(recordings: Sequence[Recording]) -> tuple[Unit, Division, Counter[str]]:
    """The coarsest unit that can test enough of the events, its folds, and by action the events that it can test."""
    videos = [str(each.path) for each in recordings]
    divisions: dict[Unit, Division] = {"video": _by_names(videos, recordings), "piece": _by_pieces(recordings)}
    if any(each.group for each in recordings):
        groups = [each.group or video for each, video in zip(recordings, videos, strict=True)]
        divisions = {"group": _by_names(groups, recordings), **divisions}
    testable = {unit: _testable(recordings, division) for unit, division in divisions.items()}
    enough = MIN_TESTABLE_SHARE * max(each.total() for each in testable.values())
    unit = next(unit for unit in divisions if testable[unit].total() >= enough)
    return unit, divisions[unit], testable[unit]


def growing_shares(recordings: Sequence[Recording], shares: Sequence[float]) -> list[list[Recording]]:
    """Growing parts of the labels, each within the next, and from all the videos in turn."""
    seconds = min(PIECE_SECONDS, shares[0] * sum(seconds_in(each.watched) for each in recordings))
    pieces = [(at, piece) for at, each in enumerate(recordings) for piece in _pieces(each, seconds)]
    shuffled = [pieces[at] for at in np.random.default_rng(0).permutation(len(pieces))]
    ordered = in_turns(shuffled, lambda piece: piece[0])
    parts = (_by_recording(ordered[: max(1, round(share * len(ordered)))], len(recordings)) for share in shares)
    return [list(map(labelled_within, recordings, spans)) for spans in parts]
