"""The first paper's head for timelines: an SVM on each window, and perhaps an HCRF on the last few."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kinetrace.data.scores import Beliefs
from kinetrace.heads import window_hcrf
from kinetrace.heads.folds import NEVER_HELD_OUT
from kinetrace.heads.head import Head
from kinetrace.heads.machines import KernelSVM, LinearSVM
from kinetrace.heads.pooling import Block
from kinetrace.heads.readout import Readout, Trial
from kinetrace.heads.svm import Kernel, solve_with_folds
from kinetrace.heads.targets import StepLabels
from kinetrace.heads.training_set import Piece, TrainingSet
from kinetrace.heads.window_hcrf import WindowHCRF
from kinetrace.runtime.arrays import Doubles, Floats, Integers, Mask
from kinetrace.runtime.workers import Workers

COST = 2.0
# The kernel matrix is held whole. Common classes are thinned to fit, in runs that are long enough for the HCRF.
MAX_WINDOWS, RUN_STEPS = 6000, 2 * window_hcrf.WINDOWS
STREAMS = ("motion", "network")
GOLDEN = 0.6180339887498949


def _vectors(block: Block, streams: Sequence[str], pooling: int) -> Floats:
    widths = {name: block.streams[name].stop - block.streams[name].start for name in streams}
    return np.hstack([block.pooled(name, width, -pooling, pooling) for name, width in widths.items()])


def _sampling_rates(counts: Integers) -> Doubles:
    """For each class, such that none has more windows than any other unless it has kept all of its own."""
    ordered = np.sort(counts)
    shares = (MAX_WINDOWS - (ordered.cumsum() - ordered)) / np.arange(len(counts), 0, -1)
    return np.asarray(np.minimum(1, np.r_[shares[shares < ordered], np.inf][0] / np.maximum(counts, 1)))


@dataclass(frozen=True)
class WindowHead(Head):
    """A window is the mean of the `streams` over `pooling` steps to each side. It is causal but for those."""

    streams: list[str]
    pooling: int
    svm: LinearSVM | KernelSVM
    readout: Readout
    hcrf: WindowHCRF | None

    def __post_init__(self) -> None:
        expected = (len(self.readout.states), 2 * len(self.readout.still))
        if self.hcrf is not None and self.hcrf.hcrf.class_features.shape != expected:
            raise ValueError("the HCRF does not fit the states")
        if self.svm.shape[0] != self.readout.n_scores or self.pooling not in (0, 1):
            raise ValueError("the SVM does not fit the readout")

    @property
    def reach(self) -> tuple[int, int]:
        return self.pooling + (window_hcrf.WINDOWS - 1 if self.hcrf else 0), self.pooling

    def fits(self, streams: Mapping[str, slice]) -> bool:
        known = len(set(self.streams) & set(streams)) == len(self.streams)
        return known and sum(streams[name].stop - streams[name].start for name in self.streams) == self.svm.shape[1]

    def stream_weights(self, stream: str, streams: Mapping[str, slice]) -> Floats | None:
        if isinstance(self.svm, KernelSVM):
            return None
        widths = [streams[name].stop - streams[name].start for name in self.streams]
        return np.hsplit(self.svm.coef[: len(self.readout.still)], np.cumsum(widths))[self.streams.index(stream)]

    def predict_block(self, block: Block) -> Beliefs:
        scores, motion_rows = (
            self.svm.transform(_vectors(block, self.streams, self.pooling)),
            block.motion_rows(self.pooling),
        )
        beliefs, valid = self.readout.beliefs(scores, motion_rows), block.steps.valid
        if self.hcrf is not None and valid.any():
            log_odds = self.readout.log_odds(scores, motion_rows)
            beliefs.states[valid] = self.hcrf.log_probabilities(log_odds[valid], beliefs.states[valid])
        return beliefs

    @classmethod
    def fit(cls, data: TrainingSet, kernel: Kernel, with_hcrf: bool, seed: int, workers: Workers) -> Self:
        streams, pooling = [name for name in STREAMS if name in data.streams], int(data.margin == 0)
        rates = _sampling_rates(data.counts)

        def sampled(pieces: Sequence[Piece]) -> tuple[StepLabels, Floats, Integers, Integers, Doubles, Mask]:
            batch = data.load(pieces)
            rate, steps = (batch.labels.with_background * rates).max(axis=1), batch.block.steps
            runs = (
                np.cumsum((np.diff(steps.index, prepend=-2) != 1) | (steps.index % RUN_STEPS == 0)) + pieces[0].number
            )
            rows = np.flatnonzero(batch.used & (runs * GOLDEN % 1 < rate))
            follows = (np.diff(rows, prepend=-2) == 1) & (np.diff(steps.index[rows], prepend=-2) == 1)
            vectors = _vectors(batch.block, streams, pooling)[rows]
            return (
                batch.labels[rows],
                vectors,
                batch.folds[rows],
                batch.block.motion_rows(pooling)[rows],
                1 / rate[rows],
                follows,
            )

        each, *columns = zip(*workers.map(sampled, data.batches, "Sampling windows"), strict=True)
        labels, (vectors, folds, motion_rows, sample_weight, follows) = (
            StepLabels.concatenate(each),
            map(np.concatenate, columns),
        )
        phases = [labels.phases[:, action] > 0.5 for action in data.ethogram.repeating]
        truth = np.hstack([labels.active, *phases]).T
        signs = np.where(truth, np.float32(1), np.float32(-1)).copy(order="C")
        rarity = np.sqrt(len(vectors) / truth.sum(axis=1).clip(1) / max(2, len(truth))).clip(1)
        costs = np.where(truth, COST * rarity[:, None], COST).astype(np.float32, order="C")
        svm, scores = solve_with_folds(vectors, signs, costs, folds, workers, kernel)
        held_out = folds != NEVER_HELD_OUT
        readout = Readout.fit(Trial(scores, svm.transform(vectors), held_out, labels, motion_rows, sample_weight), data)
        head = cls(streams, pooling, svm, readout, None)
        if not (with_hcrf and data.lasting and held_out.any()):
            return head
        # Steps that cannot be held out take part too: the HCRF must know every state.
        matches = (labels.active[:, None, data.lasting] == readout.members[:, data.lasting]).all(axis=2)
        rows = np.flatnonzero(matches.any(axis=1))
        follows = follows[rows] & (np.diff(rows, prepend=-2) == 1)
        log_odds = readout.log_odds(scores[rows], motion_rows[rows])
        return replace(
            head, hcrf=WindowHCRF.fit(log_odds, follows, matches[rows].argmax(axis=1), readout.members, seed)
        )
