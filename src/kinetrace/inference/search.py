"""Finds the events that look most like one example, in feature sequences and with no model.

The example is described by the means of four successive parts of it, and of what comes just before and after. A linear
scan of every step gives a shortlist of separate events. Each one's edges are then fitted, and they are ranked by their
cosine to the example and to the best matches, which is known as query expansion.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kinetrace.data.sequences import FeatureSequence
from kinetrace.errors import UsageError
from kinetrace.inference.query import Query, Stretch
from kinetrace.inference.scan import Scan, shortlist
from kinetrace.inference.whitening import Whitening, unit
from kinetrace.runtime.arrays import Floats
from kinetrace.runtime.spans import Span
from kinetrace.runtime.threads import one_blas_thread
from kinetrace.runtime.workers import Workers
from kinetrace.video.sources import Source, VideoArray, subject_name

DEFAULT_TOP = 10
SHORTLIST, MIN_SCORE = 150, 0.001
# The example weighs this much beside the best matches, each of which weighs its cosine to this power.
EXPANSION_MATCHES, EXPANSION_POWER, EXPANSION_WEIGHT = 10, 2, 0.5

# A video and its sequence.
Searched = tuple[Source, FeatureSequence]


@dataclass(frozen=True)
class Match:
    """An event that looks like the example, from `start` to `end` seconds of `video`.

    `score` is a likeness from 0 to 1. It orders the matches of one search, and is no probability.
    """

    video: str
    subject: str | None
    start: float
    end: float
    score: float


def _expanded_scores(vectors: Floats, example: Floats) -> Floats:
    """Each candidate's cosine to the example, blended with that to the best of the other candidates."""
    direct = vectors @ example
    best = np.argsort(-direct, kind="stable")[:EXPANSION_MATCHES]
    weights = direct[best].clip(0) ** EXPANSION_POWER * (np.arange(len(vectors))[:, None] != best)
    expanded = (weights * (vectors @ vectors[best].T)).sum(axis=1) + EXPANSION_WEIGHT * direct
    return np.asarray(expanded / (weights.sum(axis=1) + EXPANSION_WEIGHT), np.float32)


def _free_part(span: Span, taken: Sequence[Span]) -> Span | None:
    """The span without what its ends share with those that are `taken`, or None if it is the same event as one."""
    start, end = span
    for other in taken:
        if span.start <= other.start and other.end <= span.end:
            return None
        if other.start <= end and start <= other.end:
            start, end = (start, other.start) if other.start - start > end - other.end else (other.end, end)
    return Span(start, end) if end - start >= (span.end - span.start) / 2 else None


def check_search(start: float, end: float, top: int) -> None:
    """Raises `UsageError` for arguments that make no sense, whatever the videos hold."""
    if not 0 <= start <= end < np.inf:
        raise UsageError(f"The example must start at 0 s or later and end no earlier, not last from {start} to {end}.")
    if top < 1:
        raise UsageError(f"Ask for 1 match or more, not {top}.")


def _same(one: Source, other: Source) -> bool:
    """Frames in memory are not compared."""
    return one is other or (not isinstance(one, VideoArray) and one == other)


def _example_stretch(video: Source, stretches: Sequence[Stretch], span: Span) -> Stretch:
    """The one that holds most of the example."""
    shared = [min(each.seen.end, span.end) - max(each.seen.start, span.start) for each in stretches]
    if max(shared, default=-1) < (span.end - span.start) / 4:
        raise UsageError(
            f"{video.name}: too little of it could be analysed from {span.start:g} s to {span.end:g} s. "
            "Choose an example in which the video has unbroken frames."
        )
    return stretches[int(np.argmax(shared))]


def find_similar(
    example: Searched,
    start: float,
    end: float,
    searched: Sequence[Searched],
    top: int = DEFAULT_TOP,
    workers: Workers | None = None,
    skip: Mapping[Source, Sequence[Span]] | None = None,
) -> list[Match]:
    """At most `top` events in `searched` that look like `start` to `end` seconds of the `example`, the best first.

    All the sequences must be of one embedder. Matches overlap neither each other, nor the example, nor missing time.
    Those of an instant, where `start` equals `end`, are instants.

    Args:
        example: It need not be among the `searched`. If it is, it is known by its source.
        skip: By video, seconds in which to find nothing, such as events that have a label already.
    """
    check_search(start, end, top)
    workers, span, items = workers or Workers(), Span(start, end), list(searched)
    own = next((at for at, (video, _) in enumerate(items) if _same(video, example[0])), None)
    if own is None:
        own, items = len(items), [*items, example]
    stretches = [Stretch.all_in(number, sequence) for number, (_, sequence) in enumerate(items)]
    home = _example_stretch(example[0], stretches[own], span)
    taken = [list(skip.get(video, ())) if skip else [] for video, _ in items]
    taken[own].append(span)

    def scanned(stretch: Stretch) -> Scan:
        scan = Scan(stretch, query)
        for each in taken[stretch.number]:
            scan.rule_out(*map(stretch.step_at, each))
        if stretch is home:
            scan.take(query.window)
        return scan

    with one_blas_thread:
        query = Query(home, span, Whitening.fit([sequence for _, sequence in items]))
        scans = list(workers.map(scanned, [each for some in stretches[: len(searched)] for each in some]))
        if not (fitted := list(workers.map(query.fitted, shortlist(scans, max(SHORTLIST, 2 * top))))):
            return []
        scores = _expanded_scores(np.array([vector for _, vector in fitted]), unit(query.parts.ravel()))

    matches = list[Match]()
    for at in np.argsort(-scores, kind="stable").tolist():
        window = fitted[at][0]
        number = window.stretch.number
        if (
            len(matches) < top
            and scores[at] >= MIN_SCORE
            and (free := _free_part(query.span_of(window), taken[number]))
        ):
            taken[number].append(free)
            since, until, score = (round(float(value), 3) for value in (*free, scores[at]))
            matches.append(Match(items[number][0].name, subject_name(items[number][0]), since, until, score))
    return matches
