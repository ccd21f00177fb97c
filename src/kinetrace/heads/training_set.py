"""Feature sequences with their labels, read a batch at a time so that any number of hours fits in memory."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kinetrace.data.dataset import Recording
from kinetrace.data.sequences import PIECE_STEPS, FeatureSequence
from kinetrace.heads.pooling import Block
from kinetrace.heads.step_folds import FoldPlan
from kinetrace.heads.targets import Ethogram, StepLabels, is_scattered
from kinetrace.runtime.arrays import Floats, Integers, Mask
from kinetrace.runtime.names import in_turns

# No head looks further than this many steps to either side.
MAX_REACH = 150
MAX_STATES = 128
MAX_TUNING_BATCHES = 24
# A class weighs in proportion to its steps to this power. The added steps keep a handful from weighing too much.
BALANCE, ADDED_STEPS = 0.45, 30


@dataclass(frozen=True)
class Batch:
    """Steps with their labels. Those that are `used` are learned from; the others are only their context."""

    block: Block
    labels: StepLabels
    folds: Integers
    used: Mask
    sample_weight: Floats


@dataclass(frozen=True)
class Piece:
    """`rows` of a recording's sequence, of which `own` are the piece and the rest its context."""

    number: int
    rows: slice
    own: slice
    n_steps: int
    counts: Integers


class TrainingSet:
    """Every watched step of some recordings.

    Attributes:
        states: The sets of lasting actions that can happen at once: none, each alone, and those seen together.
        counts: The steps of each action, and lastly of the background.
        batches: The batches to `load`, which hold all the steps.
        tuning_batches: Enough of them to choose settings and calibrate on, and all of them if they are few.
    """

    def __init__(
        self, recordings: Sequence[Recording], sequences: Sequence[FeatureSequence], ethogram: Ethogram, plan: FoldPlan
    ) -> None:
        self._recordings, self._sequences, self._plan, self.ethogram = recordings, sequences, plan, ethogram
        self.streams, self.margin = sequences[0].streams, sequences[0].margin
        self.lasting = [action for action in range(len(ethogram.classes)) if action not in ethogram.instants]
        together, pieces = Counter[tuple[int, ...]](), []
        for number, sequence in enumerate(sequences):
            for rows, own in sequence.pieces(MAX_REACH, MAX_REACH):
                labels, _, used = self._labels(number, rows, own)
                pieces += [Piece(number, rows, own, int(used.sum()), labels.with_background[used].sum(axis=0))] * bool(
                    used.any()
                )
                active = labels.active[used][:, self.lasting]
                together.update(
                    tuple(np.compress(row, self.lasting).tolist()) for row in active[active.sum(axis=1) > 1]
                )
        self.states = [
            [],
            *([action] for action in self.lasting),
            *(list(state) for state, _ in together.most_common(MAX_STATES)),
        ]
        self.counts = sum((piece.counts for piece in pieces), np.zeros(len(ethogram.classes) + 1, np.int64))
        self.n_steps = sum(piece.n_steps for piece in pieces)
        weights = (self.counts + ADDED_STEPS) ** (BALANCE - 1)
        self._class_weights = (weights * self.counts.sum() / max(weights @ self.counts, 1e-9)).astype(np.float32)
        self._clip_steps = sum(piece.n_steps for piece in pieces if recordings[piece.number].is_clip)
        self._scattered_steps = sum(piece.n_steps for piece in pieces if is_scattered(recordings[piece.number]))

        self.batches = _batched(sorted(pieces, key=lambda piece: plan.folds[recordings[piece.number].video]))
        self.tuning_batches = self.batches
        if len(self.batches) > MAX_TUNING_BATCHES:
            scattered = [pieces[at] for at in np.random.default_rng(0).permutation(len(pieces))]
            by_rarest = in_turns(scattered, lambda piece: int(np.where(piece.counts, self.counts, np.inf).argmin()))
            self.tuning_batches = _batched(by_rarest)[:MAX_TUNING_BATCHES]

    @property
    def mostly_clips(self) -> bool:
        """Clips show no change of action, so they cannot teach what context is worth."""
        return self._clip_steps > self.n_steps / 2

    @property
    def mostly_scattered(self) -> bool:
        """Whether the steps mostly lie in short pieces, and so repeat each other less than those of whole videos."""
        return self._scattered_steps > self.n_steps / 2

    def _labels(self, number: int, rows: slice, own: slice) -> tuple[StepLabels, Integers, Mask]:
        sequence = self._sequences[number]
        steps, used = sequence.steps[rows], np.zeros(rows.stop - rows.start, bool)
        labels = self.ethogram.labels_at(self._recordings[number], steps.index, sequence.step_seconds)
        # An instant can lie in the very first frames, and no neighbour can stand in for it.
        used[own] = (labels.watched & (steps.valid | (bool(self.ethogram.instants) and steps.valid.any())))[own]
        return (
            labels,
            self._plan.at(
                self._recordings[number], (steps.index + 0.5) * sequence.step_seconds, labels, self.ethogram.classes
            ),
            used,
        )

    def load(self, batch: Sequence[Piece]) -> Batch:
        block = Block.of([self._sequences[piece.number][piece.rows] for piece in batch])
        each, folds, used = zip(*(self._labels(piece.number, piece.rows, piece.own) for piece in batch), strict=True)
        labels = StepLabels.concatenate(each)
        weights = (labels.with_background * self._class_weights).max(axis=1)
        return Batch(block, labels, np.concatenate(folds), np.concatenate(used), weights)


def _batched(pieces: Sequence[Piece]) -> list[list[Piece]]:
    batches: list[list[Piece]] = []
    size = PIECE_STEPS
    for piece in pieces:
        if size >= PIECE_STEPS:
            batches.append([])
            size = 0
        batches[-1].append(piece)
        size += piece.rows.stop - piece.rows.start
    return batches
