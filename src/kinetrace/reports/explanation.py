"""Traces a detector's scores back to the trajectories that made them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from kinetrace.embedding.analysis import Analysis, Part
from kinetrace.embedding.geometry import in_picture
from kinetrace.embedding.windows import windows_of
from kinetrace.encoding.embeddings import FusedEncoder
from kinetrace.encoding.fisher import FisherEncoder
from kinetrace.errors import UsageError
from kinetrace.features.steps import Step
from kinetrace.heads.machines import KernelSVM
from kinetrace.model import Model
from kinetrace.runtime.arrays import Doubles, Floats
from kinetrace.video.sources import Source, subject_of
from kinetrace.video.subjects import Subject


@dataclass(frozen=True)
class Credited:
    """A step, and what each of its trajectories added to the scores of some actions, over all the steps that see it."""

    step: Step
    credits: Doubles


class Explainer:
    def __init__(self, model: Model) -> None:
        embedder, analysis = model.embedder, model.embedder.analysis
        encoder = embedder.encoder.motion if isinstance(embedder.encoder, FusedEncoder) else embedder.encoder
        motion = embedder.streams[0] if model.detectors and "points" in analysis.extractor.geometry else None
        by_stream = [motion and each.head.stream_weights(motion.name, embedder.columns) for each in model.detectors]
        if (
            motion is None
            or isinstance(motion.projection, KernelSVM)
            or by_stream[0] is None
            or not isinstance(encoder, FisherEncoder)
        ):
            raise UsageError(
                "Only trajectories under Fisher vectors and a linear head can be explained: motion or fusion."
            )
        self._encoder, self._model, self._coef = encoder, model, motion.projection.coef[:, : encoder.length]
        self._analysis = Analysis(analysis.view, analysis.extractor)

    def weights(self, subject: Subject | None) -> dict[str, Floats]:
        """By action, how each value of the encoder's vector counts for it."""
        detector, embedder = self._model.detector_for(subject), self._model.embedder
        own = detector.head.stream_weights(embedder.streams[0].name, embedder.columns)
        assert own is not None
        return dict(zip(detector.classes, own @ self._coef, strict=True))

    def credited(self, source: Source, actions_at: Callable[[float], list[str]]) -> Iterator[Credited]:
        """For every step in which `actions_at` its time names any."""
        steps, embedder, weights = (
            self._analysis.steps(Part(source)),
            self._model.embedder,
            self.weights(subject_of(source)),
        )
        for window in windows_of(steps, self._encoder, embedder.margin, embedder.max_rows):
            if actions := actions_at((window.step.index + 0.5) * self._analysis.step_seconds):
                summed = np.sum([weights[name] for name in actions], axis=0)
                credits = self._encoder.credits(window.statistics, summed, window.step.descriptors)
                placed = replace(window.step, geometry=in_picture(window.step.geometry, source, self._analysis.view))
                yield Credited(placed, credits["motion"])
