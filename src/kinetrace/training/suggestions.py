"""Picks the stretches of video that are most worth labelling next.

Unwatched time is cut into pieces. Each pick is the piece that brings the others nearest to something labelled, as in a
greedy k-medoids. Once there is a model, a piece counts for more the less sure that is of it. Some picks go to
likely examples of the actions that have the fewest, and some to pieces that are like nothing else.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kinetrace.data.dataset import Recording
from kinetrace.data.evidence import MIN_MOTION_ROWS
from kinetrace.data.scores import Scores
from kinetrace.data.sequences import FeatureSequence
from kinetrace.errors import UsageError
from kinetrace.inference.whitening import Whitening
from kinetrace.runtime.arrays import Doubles, Floats, Integers
from kinetrace.runtime.halves import as_float32
from kinetrace.runtime.names import counted
from kinetrace.runtime.spans import Span, intersection, union, without
from kinetrace.runtime.threads import one_blas_thread
from kinetrace.video.sources import Stored

DEFAULT_COUNT, DEFAULT_SECONDS = 10, 3.5
# What is left between watched spans is not worth a visit if it is under this share of a piece.
MIN_SHARE = 0.25
# Only so many pieces are read and compared, however many hours there are.
MAX_CANDIDATES, MAX_WATCHED = 1200, 1200
N_PARTS = 2
# A piece in which nothing moves counts for this little, so that idle hours do not crowd the actions out. It counts
# fully with this share of the motion that the liveliest pieces have.
STILL_WEIGHT, FULL_MOTION_SHARE, LIVELY_QUANTILE = 0.02, 0.5, 0.99
# A piece of full doubt counts for this much more than one of none. With more, the labels stop being typical of the
# videos, and the head learns a wrong order and wrong probabilities from them.
DOUBT_WEIGHT = 1.0
UNSURE = 0.25
# Of every few picks, one may go to a rare action that is known, and one to a piece that may show an unknown one.
TURNS, RARE_TURN, ODD_TURN = 4, 0, 2
# The first has fewer events than this, and at least this probability.
RARE_EVENTS, RARE_PROBABILITY = 8, 0.2
# The second has so many times the mean squared distance to what is labelled.
ODD_RATIO = 3.0

Kind = Literal["new", "unsure", "rare"]


@dataclass(frozen=True)
class Suggestion:
    """`start` to `end` seconds of the recording at `index` of those given, whose video is named `video`.

    `reason` is a short sentence for the person who labels, and `kind` the same for a program.
    """

    index: int
    video: str
    start: float
    end: float
    kind: Kind
    reason: str


@dataclass(frozen=True)
class _Pieces:
    """One row a piece: its recording's `index`, its start and end in `times`, and its first and stop in `rows`."""

    index: Integers
    times: Doubles
    rows: Integers

    @classmethod
    def within(cls, spans: Sequence[list[Span]], sequences: Sequence[FeatureSequence], seconds: float) -> "_Pieces":
        """Each recording's `spans`, as far as they were seen, in equal pieces of about `seconds`."""
        index, times, rows = [np.empty(0, np.int64)], [np.empty((0, 2))], [np.empty((0, 2), np.int64)]
        for number, (own, sequence) in enumerate(zip(spans, sequences, strict=True)):
            steps, step = sequence.steps, sequence.step_seconds
            runs = (steps[run] for run in (steps.runs() if own else []))
            seen = [Span(run.index[0] * step, run.last_time(step)) for run in runs if run.valid.any()]
            for start, end in intersection(own, seen):
                if end - start >= max(MIN_SHARE * seconds, step) or Span(start, end) in seen:
                    edges = np.linspace(start, end, max(1, round((end - start) / seconds)) + 1)
                    times.append(np.column_stack([edges[:-1], edges[1:]]))
                    first = np.searchsorted(steps.index, np.floor(edges[:-1] / step + 1e-6))
                    stop = np.searchsorted(steps.index, edges[1:] / step - 0.5)
                    rows.append(np.column_stack([first, np.maximum(stop, first + 1)]))
                    index.append(np.full(len(first), number))
        return cls(np.concatenate(index), np.concatenate(times), np.concatenate(rows))

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, chosen: Integers) -> "_Pieces":
        return _Pieces(self.index[chosen], self.times[chosen], self.rows[chosen])

    def of(self, index: int) -> slice:
        """The pieces of one recording."""
        return slice(*np.searchsorted(self.index, [index, index + 1]))

    def vectors(self, sequences: Sequence[FeatureSequence], whitening: Whitening) -> Floats:
        """The whitened means of each piece's successive parts.

        Steps count by their motion, and each part has an equal share of it. A brief action then looks the same
        wherever in a piece it lies, and is not watered down by the stillness around it.
        """
        means = np.empty((len(self), N_PARTS, len(whitening.matrix)), np.float32)
        for own, index, (first, stop) in zip(means, self.index.tolist(), self.rows.tolist(), strict=True):
            values = as_float32(sequences[index].values[first:stop])
            motion = np.r_[0, np.cumsum(sequences[index].steps.motion_rows[first:stop] + MIN_MOTION_ROWS)]
            own[:] = np.diff((N_PARTS * motion / motion[-1] - np.arange(N_PARTS)[:, None]).clip(0, 1)) @ values
        flat = whitening.transform(means.reshape(-1, means.shape[2]), np.repeat(self.index, N_PARTS))
        return flat.reshape(len(self), N_PARTS * flat.shape[1])


def _reduced(operation: np.ufunc, values: Doubles, rows: Integers) -> Doubles:
    """Over each range (first, stop) of the rows of `values`."""
    padded = np.concatenate([values, values[-1:]])  # A range may stop at the very end.
    return np.asarray(operation.reduceat(padded, rows.ravel())[::2])


@dataclass(frozen=True)
class _Opinions:
    """What the model makes of each piece.

    Attributes:
        doubt: (pieces,), the mean over its steps of one less the lead of the likeliest answer. Without scores it is 1.
        means, peaks: (pieces, actions), the mean and the highest probability.
    """

    classes: list[str]
    doubt: Doubles
    means: Doubles
    peaks: Doubles

    @classmethod
    def of(cls, pieces: _Pieces, sequences: Sequence[FeatureSequence], scores: Sequence[Scores | None]) -> "_Opinions":
        classes = next((each.classes for each in scores if each is not None), [])
        doubt, (means, peaks) = np.ones(len(pieces)), np.zeros((2, len(pieces), len(classes)))
        for index, each in enumerate(scores):
            if each is None or not len(rows := pieces.rows[own := pieces.of(index)]):
                continue
            if len(each.steps) != len(sequences[index]) or each.classes != classes:
                raise ValueError("the scores are not those of one model on these sequences")
            lengths, probabilities = np.diff(rows), np.nan_to_num(each.probabilities)
            peaks[own] = _reduced(np.maximum, probabilities, rows)
            means[own] = _reduced(np.add, probabilities, rows) / lengths
            doubt[own] = 0
            if each.beliefs.states.shape[1] > 1:
                second, first = np.exp(np.partition(each.beliefs.states, -2, axis=1)[:, -2:]).T
                doubt[own] = _reduced(np.add, 1 - first + second, rows) / lengths[:, 0]
            for action in each.beliefs.instants:  # An instant fills too few steps to show in a mean.
                hesitation = 1 - np.abs(2 * probabilities[:, action] - 1)
                doubt[own] = np.maximum(doubt[own], _reduced(np.maximum, hesitation, rows))
        return cls(classes, doubt, means, peaks)

    def unsure_about(self, piece: int) -> str | None:
        """In words, unless the model is sure or has no opinion."""
        if self.doubt[piece] < UNSURE or not self.peaks[piece].any():
            return None
        first, *others = np.argsort(-self.means[piece], kind="stable").tolist()
        if others and self.means[piece, others[0]] > 1 - self.means[piece].sum():
            return f"The model is unsure between {self.classes[first]} and {self.classes[others[0]]}."
        return f"The model is unsure whether this is {self.classes[first]}."


def _sample(weights: Doubles, count: int) -> tuple[Integers, Doubles]:
    """At most `count` rows, spread evenly with chances in proportion to `weights`, and the weight that each carries."""
    if len(weights) <= count:
        return np.arange(len(weights)), weights
    running = np.cumsum(weights)
    rows, times = np.unique(
        np.searchsorted(running, (np.arange(count) + 0.5) * running[-1] / count), return_counts=True
    )
    return rows, times * running[-1] / count


def _motion_weights(pieces: _Pieces, sequences: Sequence[FeatureSequence]) -> Doubles:
    """By each piece's most lively step. Noise moves a little in idle footage, so the amount matters."""
    peaks = np.empty(len(pieces))
    for index in np.unique(pieces.index).tolist():
        own = pieces.of(index)
        peaks[own] = _reduced(np.maximum, sequences[index].steps.motion_rows.astype(float), pieces.rows[own])
    full = FULL_MOTION_SHARE * np.quantile(peaks, LIVELY_QUANTILE) if len(peaks) else 0
    return np.asarray((peaks / max(full, MIN_MOTION_ROWS)).clip(STILL_WEIGHT, 1))


def _squared_distances(some: Floats, others: Floats) -> Floats:
    distances = np.square(some).sum(axis=1)[:, None] - 2 * some @ others.T + np.square(others).sum(axis=1)
    return np.asarray(distances.clip(0))


def _rare_picks(opinions: _Opinions, events: Counter[str], count: int) -> list[tuple[int, str]]:
    """Pieces that may show an action with few events, and their reasons. The action with the fewest goes first."""
    picks, expected, peaks = list[tuple[int, str]](), events.copy(), opinions.peaks.copy()
    while len(picks) < count:
        hopeful = [
            (expected[name], action)
            for action, name in enumerate(opinions.classes)
            if expected[name] < RARE_EVENTS and peaks[:, action].max() >= RARE_PROBABILITY
        ]
        if not hopeful:
            break
        name = opinions.classes[action := min(hopeful)[1]]
        piece = int(peaks[:, action].argmax())
        picks.append((piece, f"It may be {name}, which has only {counted(events[name], 'example')}."))
        peaks[piece] = 0
        expected[name] += 1
    return picks


class _Picker:
    """Picks among `candidates`, the rising numbers of a sample of the pieces, with the `weights` that they carry."""

    def __init__(self, candidates: Integers, weights: Floats, vectors: Floats, watched: Floats) -> None:
        self._candidates, self._weights, self._distances = candidates, weights, _squared_distances(vectors, vectors)
        self._nearest = _squared_distances(vectors, watched).min(axis=1, initial=self._distances.max())
        self.free, self._apart = np.ones((2, len(candidates)), bool)

    def most_useful(self) -> int:
        gains = (self._nearest - self._distances).clip(0) @ self._weights
        return int(self._candidates[np.where(self.free, gains, -1).argmax()])

    def odd_one(self) -> int | None:
        """The piece that is farthest from all that is labelled or picked, if it is unusually far."""
        distances = self._nearest * (self.free & self._apart)
        usual = np.average(self._nearest, weights=self._weights)
        return int(self._candidates[distances.argmax()]) if distances.max() > ODD_RATIO * usual else None

    def take(self, piece: int) -> None:
        at = np.searchsorted(self._candidates, piece)
        self._nearest, self.free[at] = np.minimum(self._nearest, self._distances[at]), False
        self._apart &= np.abs(self._candidates - piece) > 1  # What goes on in the next piece will be noticed anyway.


def suggest(
    recordings: Sequence[Recording],
    sequences: Sequence[FeatureSequence],
    scores: Sequence[Scores | None] | None = None,
    count: int = DEFAULT_COUNT,
    seconds: float = DEFAULT_SECONDS,
    skip: Mapping[Stored, Sequence[Span]] | None = None,
) -> list[Suggestion]:
    """At most `count` stretches of about `seconds`, the most useful first. None is watched, missing or in another.

    Args:
        sequences: Of each recording, from one embedder.
        scores: The present model's on each whole sequence, if there is a model yet. Any of them may be None.
        skip: By video, seconds not to suggest, such as those that the person has passed over.
    """
    if count < 1 or not 0 < seconds < np.inf:
        raise UsageError(f"Ask for 1 stretch or more, of a length above zero; not for {count} of {seconds} s.")
    closed = (union([*each.watched, *(skip or {}).get(each.video, ())]) for each in recordings)
    unwatched = [without([Span(0.0, each.duration)], own) for each, own in zip(recordings, closed, strict=True)]
    if not len(pieces := _Pieces.within(unwatched, sequences, seconds)):
        return []
    opinions = _Opinions.of(pieces, sequences, scores or [])
    events = Counter(event.label for each in recordings for event in each.events)
    watched = _Pieces.within([each.watched for each in recordings], sequences, seconds)
    # The turns go on from call to call, so that they come also for somebody who always takes the first suggestion.
    turns = (len(watched) + np.arange(count)) % TURNS
    rare = _rare_picks(opinions, events, int((turns == RARE_TURN).sum()))
    doubts = 1 + DOUBT_WEIGHT * opinions.doubt
    sampled, carried = _sample(doubts * _motion_weights(pieces, sequences), max(MAX_CANDIDATES, 2 * count))
    candidates = np.union1d(sampled, [piece for piece, _ in rare]).astype(np.int64)
    weights = np.zeros(len(candidates), np.float32)
    weights[np.searchsorted(candidates, sampled)] = carried
    watched = watched[_sample(_motion_weights(watched, sequences), MAX_WATCHED)[0]]
    novelty = "It is unlike what has been watched." if len(watched) else "It is typical of these videos."
    suggestions = list[Suggestion]()
    with one_blas_thread:
        whitening = Whitening.fit(sequences)
        vectors = (each.vectors(sequences, whitening) for each in (pieces[candidates], watched))
        picker = _Picker(candidates, weights, *vectors)
        picker.free[np.isin(candidates, [piece for piece, _ in rare])] = False
        for turn in turns[: len(candidates)]:
            kind: Kind
            if rare and (turn == RARE_TURN or not picker.free.any()):
                (piece, reason), kind = rare.pop(0), "rare"
            elif turn == ODD_TURN and (odd := picker.odd_one()) is not None:
                piece, kind, reason = odd, "new", "It stands out from the rest."
            else:
                doubt = opinions.unsure_about(piece := picker.most_useful())
                kind, reason = ("unsure", doubt) if doubt else ("new", novelty)
            picker.take(piece)
            index, (start, end) = int(pieces.index[piece]), pieces.times[piece].tolist()
            suggestions.append(Suggestion(index, recordings[index].video.name, start, end, kind, reason))
    return suggestions
