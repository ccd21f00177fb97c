"""Traces a detector's scores back to the trajectories that made them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from kinetrace.embedding.analysis import Analysis, Part
from kinetrace.embedding.windows import windows_of
from kinetrace.encoding.embeddings import FusedEncoder
from kinetrace.encoding.fisher import FisherEncoder
from kinetrace.errors import UsageError
from kinetrace.features.steps import Step
from kinetrace.heads.machines import KernelSVM
from kinetrace.model import Model
from kinetrace.runtime.arrays import Doubles
from kinetrace.video.sources import Source


@dataclass(frozen=True)
class Credited:
    """A step, and what each of its trajectories added to the scores of some actions, over all the steps that see it."""

    step: Step
    credits: Doubles


class Explainer:
    def __init__(self, model: Model) -> None:
        embedder, analysis = model.embedder, model.embedder.analysis
        encoder = embedder.encoder.motion if isinstance(embedder.encoder, FusedEncoder) else embedder.encoder
        weights = None
        if (
            model.detector
            and "points" in analysis.extractor.geometry
            and not isinstance(embedder.streams[0].projection, KernelSVM)
        ):
            motion = embedder.streams[0]
            if (own := model.detector.head.stream_weights(motion.name, embedder.columns)) is not None:
                weights = own @ motion.projection.coef[:, : encoder.length]
        if weights is None or not isinstance(encoder, FisherEncoder):
            raise UsageError(
                "Only trajectories under Fisher vectors and a linear head can be explained: motion or fusion."
            )
        self._encoder, self._embedder, self.weights = encoder, embedder, weights
        self._analysis = Analysis(analysis.view, analysis.extractor)

    def credited(self, source: Source, actions_at: Callable[[float], list[int]]) -> Iterator[Credited]:
        """For every step in which `actions_at` its time names any."""
        steps = self._analysis.steps(Part(source))
        for window in windows_of(steps, self._encoder, self._embedder.margin, self._embedder.max_rows):
            if actions := actions_at((window.step.index + 0.5) * self._analysis.step_seconds):
                weights = self.weights[actions].sum(axis=0)
                credits = self._encoder.credits(window.statistics, weights, window.step.descriptors)
                yield Credited(window.step, credits["motion"])
