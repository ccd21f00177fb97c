"""Fits the heads and the segmenter on feature sequences. It takes seconds, and reads no video."""

import logging
from collections.abc import Sequence

from kinetrace.data.dataset import Recording, classes_of
from kinetrace.data.sequences import FeatureSequence
from kinetrace.errors import DataError
from kinetrace.heads.step_folds import FoldPlan, plan_folds
from kinetrace.heads.targets import Ethogram
from kinetrace.heads.temporal import TemporalHead
from kinetrace.heads.temporal_fitting import fit_temporal_heads
from kinetrace.heads.training_set import TrainingSet
from kinetrace.heads.window_svm import WindowHead
from kinetrace.inference.detector import Detector
from kinetrace.options import Options
from kinetrace.runtime.workers import Workers
from kinetrace.timeline.fitting import fit_segmenter

log = logging.getLogger("kinetrace")


def fit_detectors(
    pairs: Sequence[tuple[Recording, FeatureSequence]],
    background: Sequence[str],
    options: Options,
    workers: Workers,
    plan: FoldPlan | None = None,
) -> dict[bool, Detector]:
    """By whether it is for groups. What one subject does says nothing of a group's actions, nor the reverse."""
    detectors = {}
    for of_group in (False, True):
        recordings = [each.without(background) for each, _ in pairs if each.of_group == of_group]
        if classes := classes_of(recordings):
            sequences = [sequence for each, sequence in pairs if each.of_group == of_group]
            detectors[of_group] = fit_detector(recordings, sequences, classes, options, workers, plan)
    if not detectors:
        raise DataError("There are no events to learn yet. Label some in a video that has been analysed.")
    return detectors


def fit_detector(
    recordings: Sequence[Recording],
    sequences: Sequence[FeatureSequence],
    classes: list[str],
    options: Options,
    workers: Workers,
    plan: FoldPlan | None = None,
) -> Detector:
    """For those of the `classes` that have a usable step, or a clip. A `plan` of folds is made unless one is given."""
    step, method = sequences[0].step_seconds, options.recipe
    ethogram = Ethogram.of(recordings, classes)
    data = TrainingSet(recordings, sequences, ethogram, plan or plan_folds(recordings, ethogram, step))
    clipped = {recording.label for recording in recordings if recording.is_clip}
    known = [name for name, steps in zip(classes, data.counts, strict=False) if steps or name in clipped]
    for name in (name for name in classes if name not in known):
        log.warning("'%s' is not learned: it lies only at the very edges of videos, or in unusable parts.", name)
    if not data.counts[:-1].any() or (data.counts[data.counts > 0] == data.n_steps).all():
        raise DataError(
            f"{recordings[0].path} and the other videos: there is nothing to tell {', '.join(classes)} from. "
            "Add rows labelled 'watched' for the spans that were looked through, or give --all-watched."
        )
    if known != classes:
        return fit_detector(recordings, sequences, known, options, workers, plan)
    head: TemporalHead | WindowHead
    if method.kernel == "rbf" or method.hcrf:
        head, causal_head = WindowHead.fit(data, method.kernel, method.hcrf, options.seed, workers), None
    else:
        head, causal_head = fit_temporal_heads(data, workers, options.live)
    return Detector(classes, head, causal_head, fit_segmenter(recordings, sequences, ethogram, head.readout))
