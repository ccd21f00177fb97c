"""Traces a detector's scores back to the trajectories that made them."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from kinetrace.encoding.embeddings import FusedEncoder
from kinetrace.encoding.fisher import FisherEncoder
from kinetrace.errors import UsageError
from kinetrace.features.steps import Step
from kinetrace.recognizer.analysis import Analysis, Part
from kinetrace.recognizer.model import Model
from kinetrace.runtime.arrays import Doubles
from kinetrace.video.sources import Source


@dataclass(frozen=True)
class Credited:
    """A step, and what each of its trajectories added to the scores of some actions in the step's own window."""

    step: Step
    credits: Doubles


class Explainer:
    def __init__(self, model: Model) -> None:
        encoder = model.encoder.motion if isinstance(model.encoder, FusedEncoder) else model.encoder
        detector, analysis = model.detector, model.analysis
        linear = detector is not None and detector.machines.support is None
        if not (detector and linear and isinstance(encoder, FisherEncoder) and "points" in analysis.extractor.geometry):
            raise UsageError(
                "Only trajectories under Fisher vectors and a linear SVM can be explained: motion or fusion."
            )
        self._encoder, self._margin, self._weights = (
            encoder,
            detector.margin,
            detector.machines.weights[:, : encoder.length],
        )
        self.analysis = Analysis(analysis.view, analysis.extractor)

    def credited(self, source: Source, actions_at: Callable[[float], list[int]]) -> Iterator[Credited]:
        """For every step in which `actions_at` its time names any."""
        recent: deque[tuple[Step, Doubles] | None] = deque([None] * self._margin, maxlen=2 * self._margin + 1)
        steps = ((step, self._encoder.statistics(step.descriptors)) for step in self.analysis.steps(Part(source)))
        for newest in chain(steps, [None] * self._margin):
            recent.append(newest)
            if len(recent) <= 2 * self._margin or (middle := recent[self._margin]) is None:
                continue
            step = middle[0]
            if actions := actions_at((step.index + 0.5) * self.analysis.step_seconds):
                window = sum(each[1] for each in recent if each and abs(each[0].index - step.index) <= self._margin)
                weights = self._weights[actions].sum(axis=0)
                yield Credited(step, self._encoder.credits(np.asarray(window), weights, step.descriptors)["motion"])
