"""Traces a detector's scores back to the trajectories that made them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from kinetrace.encoding.embeddings import FusedEncoder
from kinetrace.encoding.fisher import FisherEncoder
from kinetrace.errors import UsageError
from kinetrace.features.steps import Step
from kinetrace.recognizer.analysis import Analysis, Part
from kinetrace.recognizer.model import Model
from kinetrace.recognizer.windows import windows_of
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
        self._encoder, self._margin = encoder, detector.margin
        self._weights = detector.machines.weights[:, : encoder.length]
        self._analysis = Analysis(analysis.view, analysis.extractor)

    def credited(self, source: Source, actions_at: Callable[[float], list[int]]) -> Iterator[Credited]:
        """For every step in which `actions_at` its time names any."""
        for window in windows_of(self._analysis.steps(Part(source)), self._encoder, self._margin):
            if actions := actions_at((window.step.index + 0.5) * self._analysis.step_seconds):
                weights = self._weights[actions].sum(axis=0)
                credits = self._encoder.credits(window.statistics, weights, window.step.descriptors)
                yield Credited(window.step, credits["motion"])
