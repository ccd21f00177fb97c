"""Chooses the windows that a detector learns from, from the labels alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kinetrace.datasets.examples import Event, Recording
from kinetrace.recognizer.analysis import MARGIN, Part
from kinetrace.recognizer.corpus import Corpus, Stretch
from kinetrace.runtime.arrays import Doubles, Integers, Mask
from kinetrace.runtime.spans import union
from kinetrace.timeline.smoothing import Timing

MOST_STATES = 128
NEAR_STEPS = 5
# Long runs are cut into pieces of this many steps, so that one recording can be divided into folds.
PIECE_STEPS = 50
SWITCH_COST, SWITCH_COST_PER_STEP = 4.0, 0.4
SHORTEST_SHARE, GAP_SHARE_OF_EVENT = 0.5, 0.25


@dataclass(frozen=True)
class Lessons:
    """One row a window: its recording, its step, its actions, the windows that it stands for, and its piece."""

    recordings: Sequence[Recording]
    margin: int
    video: Integers
    step: Integers
    actions: Mask
    weight: Doubles
    piece: Integers

    def stretches(self) -> list[Stretch]:
        places = zip(self.video.tolist(), self.step.tolist(), strict=True)
        return [(self.recordings[video].video, step - self.margin, step + self.margin + 1) for video, step in places]

    def parts(self) -> list[Part]:
        steps = {at: self.step[self.video == at].tolist() for at in np.unique(self.video)}
        return [
            Part(self.recordings[at].video, tuple(union((step, step + 1) for step in own))).widened(self.margin)
            for at, own in steps.items()
        ]

    def found_in(self, corpus: Corpus) -> "Lessons":
        """Without the windows of unreadable videos, and those at an edge or in a gap."""
        kept = np.zeros(len(self.step), bool)
        for at in np.unique(self.video):
            kept[self.video == at] = np.isin(
                self.step[self.video == at], corpus.informed_steps(self.recordings[at].video)
            )
        return Lessons(
            self.recordings,
            self.margin,
            self.video[kept],
            self.step[kept],
            self.actions[kept],
            self.weight[kept],
            self.piece[kept],
        )


def plan_lessons(
    recordings: Sequence[Recording],
    classes: list[str],
    step_seconds: float,
    margin: int,
    most: int,
    run: int = 1,
    corpus: Corpus | None = None,
) -> Lessons:
    """At most about `most` windows. Rare actions keep all theirs; common ones and the background are thinned.

    They are thinned in runs of `run` windows. Given a `corpus` of the videos, only informed steps are chosen.
    """
    columns = [
        (np.full(len(steps), at), steps, actions, near)
        for at, recording in enumerate(recordings)
        for steps, actions, near in [_labelled_steps(recording, classes, step_seconds, margin, corpus)]
    ]
    video, step, actions, near = (np.concatenate(column) for column in zip(*columns, strict=True))
    if len(step) == 0:
        return Lessons(recordings, margin, video, step, actions, np.empty(0), step)
    _, state = np.unique(np.packbits(actions, axis=1), axis=0, return_inverse=True)
    piece = np.cumsum((np.diff(video, prepend=-1) != 0) | (np.diff(state, prepend=-1) != 0) | (step % PIECE_STEPS == 0))
    background = ~actions.any(axis=1)
    # Background just outside an event teaches the edges. The rest is the most varied, and gets the most room.
    stratum = np.where(background & near, -1, np.where(background, -2, state))
    names, sizes = np.unique(stratum, return_counts=True)
    shares = np.where(names == -2, max(2, len(names) / 2), 1.0)
    weight, room = np.zeros(len(step)), float(most)
    order = np.argsort(sizes / shares, kind="stable")
    for rank, at in enumerate(order):
        count = int(min(sizes[at], max(1, room * shares[at] / shares[order[rank:]].sum())))
        runs, within = np.divmod(np.arange(count), run)
        chosen = runs * run + within + ((runs + 0.5) * (sizes[at] - count) / (runs[-1] + 1)).astype(int)
        weight[np.flatnonzero(stratum == names[at])[chosen]] = sizes[at] / count
        room -= count
    kept = weight > 0
    return Lessons(recordings, margin, video[kept], step[kept], actions[kept], weight[kept], piece[kept])


def _labelled_steps(
    recording: Recording, classes: list[str], step_seconds: float, margin: int, corpus: Corpus | None
) -> tuple[Integers, Mask, Mask]:
    """The watched steps, the actions at each one's centre, and whether an event is near."""
    count = int(np.ceil(recording.duration / step_seconds))
    watched, near, actions = np.zeros(count, bool), np.zeros(count, bool), np.zeros((count, len(classes)), bool)
    for start, end in recording.watched:
        watched[round(start / step_seconds) : round(end / step_seconds)] = True
    for event in recording.events:
        first, stop = round(event.start / step_seconds), round(event.end / step_seconds)
        if stop <= first:
            first = int(event.start / step_seconds)
            first, stop = max(0, first - margin), first + margin + 1
        actions[first:stop, classes.index(event.label)] = True
        near[max(0, first - NEAR_STEPS) : stop + NEAR_STEPS] = True
    steps = np.flatnonzero(watched)
    if corpus is not None:
        steps = np.intersect1d(steps, corpus.informed_steps(recording.video))
    return steps, actions[steps], near[steps]


def states_of(actions: Mask) -> list[list[int]]:
    """Nothing, each action alone, and the commonest sets that were seen together."""
    together = Counter(tuple(np.flatnonzero(row).tolist()) for row in actions[actions.sum(axis=1) > 1])
    return [
        [],
        *([action] for action in range(actions.shape[1])),
        *(list(state) for state, _ in together.most_common(MOST_STATES)),
    ]


def durations_and_gaps(recordings: Sequence[Recording], label: str) -> tuple[list[float], list[float]]:
    own: list[list[Event]] = [[event for event in recording.events if event.label == label] for recording in recordings]
    gaps = [after.start - before.end for events in own for before, after in pairwise(events)]
    return [event.end - event.start for events in own for event in events], gaps


def timing_of(recordings: Sequence[Recording], label: str, step_seconds: float) -> Timing:
    """Half of the shortest event and gap seen, and less while there are few of them."""
    durations, gaps = durations_and_gaps(recordings, label)
    usual = float(np.median(durations))

    def shortest(values: list[float]) -> float:
        return SHORTEST_SHARE * float(np.quantile(values, 0.05)) * len(values) / (len(values) + 2)

    quick = min(
        np.quantile(durations, 0.25) or 3 * step_seconds,
        np.quantile([gap for gap in gaps if gap > step_seconds] or [1e9], 0.25),
    )
    gap = min(shortest(gaps) if gaps else np.inf, max(GAP_SHARE_OF_EVENT * usual, 2 * step_seconds))
    cost = min(SWITCH_COST, SWITCH_COST_PER_STEP * float(quick) / step_seconds)
    return Timing(usual == 0, round(shortest(durations), 3), round(float(gap), 3), round(cost, 3))


def margin_for(recordings: Sequence[Recording], classes: list[str], step_seconds: float) -> int:
    """Windows reach a step to each side, unless that would blur events that follow each other closely."""
    for label in classes:
        durations, gaps = durations_and_gaps(recordings, label)
        if gaps and step_seconds < np.median(gaps) < (5 if np.median(durations) == 0 else 3) * step_seconds:
            return 0
    return MARGIN
