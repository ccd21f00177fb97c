"""What every head on feature sequences can do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np

from kinetrace.data.scores import Beliefs
from kinetrace.data.sequences import FeatureSequence
from kinetrace.heads.pooling import Block
from kinetrace.heads.readout import Readout
from kinetrace.runtime.arrays import Floats


class Head(ABC):
    """Says what happens at each step of a sequence. Each kind has a `fit` of its own."""

    readout: Readout

    @property
    @abstractmethod
    def reach(self) -> tuple[int, int]:
        """The steps before and after a step that have a say in it."""

    @abstractmethod
    def fits(self, streams: Mapping[str, slice]) -> bool:
        """Whether it can read sequences with these streams."""

    @abstractmethod
    def stream_weights(self, stream: str, streams: Mapping[str, slice]) -> Floats | None:
        """(actions, values): what a stream's values add to each action's score, or None if that is not linear."""

    @abstractmethod
    def predict_block(self, block: Block) -> Beliefs:
        """For one unbroken piece."""

    def predict_proba(self, sequence: FeatureSequence) -> Beliefs:
        """For all the steps of a sequence, which is read a piece at a time."""
        pieces = [self.predict_block(Block.of([sequence[rows]]))[own] for rows, own in sequence.pieces(*self.reach)]
        return (
            Beliefs.concatenate(pieces)
            if pieces
            else self.readout.beliefs(np.empty((0, self.readout.n_scores), np.float32), sequence.steps.motion_rows)
        )
