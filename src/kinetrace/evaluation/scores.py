"""How well clips were labelled."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from kinetrace.data.dataset import Recording
from kinetrace.inference.predictions import Prediction
from kinetrace.runtime.arrays import Doubles, Integers, Mask
from kinetrace.runtime.names import natural_key

NORMAL_95 = 1.959963984540054
CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Outcome:
    """What was said of one test clip."""

    video: str
    truth: str
    label: str | None
    confidence: float
    group: str | None
    probabilities: dict[str, float] = field(default_factory=dict)
    section: str = ""
    subject: str | None = None

    @classmethod
    def of(cls, clip: Recording, prediction: Prediction) -> Self:
        return cls(
            prediction.video,
            clip.label,
            prediction.label,
            prediction.confidence,
            clip.group,
            prediction.probabilities,
            subject=prediction.subject,
        )


@dataclass(frozen=True)
class ClipScores:
    """Shares are from 0 to 1. `confusion[i][j]` counts the clips of `classes[i]` that were labelled `classes[j]`.

    A clip that got no label is a miss: it is in no column, and is counted in `unlabelled`.
    Where a protocol has several `sections`, such as official splits or cameras, `accuracy` is their mean.
    `error_rate` is one minus it. `equal_error_rate` is the mean over the classes of each one against the rest.
    """

    protocol: str
    accuracy: float
    interval: tuple[float, float]
    error_rate: float
    equal_error_rate: float | None
    per_class: dict[str, float]
    classes: list[str]
    confusion: list[list[int]]
    unlabelled: dict[str, int]
    calibration_error: float
    mean_average_precision: float
    best: list[str]
    worst: list[str]
    sections: dict[str, float]
    clips: list[Outcome]

    @classmethod
    def of(cls, protocol: str, outcomes: list[Outcome]) -> Self:
        from sklearn.metrics import average_precision_score

        truths = Counter(outcome.truth for outcome in outcomes)
        pairs = Counter((outcome.truth, outcome.label) for outcome in outcomes)
        classes = sorted({name for pair in pairs for name in pair if name is not None}, key=natural_key)
        right = np.array([outcome.label == outcome.truth for outcome in outcomes])
        recalls = {name: pairs[name, name] / truths[name] for name in classes if name in truths}
        ranked = sorted(recalls, key=lambda name: -recalls[name])
        parts = np.array([outcome.section for outcome in outcomes])
        sections = {str(name): float(right[parts == name].mean()) for name in np.unique(parts)}
        accuracy, ranking = float(np.mean(list(sections.values()))), [_ranking(outcomes, name) for name in recalls]
        return cls(
            protocol,
            accuracy,
            accuracy_interval(right, [outcome.group or outcome.video for outcome in outcomes]),
            1 - accuracy,
            float(np.mean([equal_error_rate(*each) for each in ranking])) if len(ranking) > 1 else None,
            recalls,
            classes,
            [[pairs[truth, label] for label in classes] for truth in classes],
            {name: pairs[name, None] for name in classes if name in truths},
            calibration_error(np.array([outcome.confidence for outcome in outcomes]), right),
            float(np.mean([average_precision_score(*each) for each in ranking])),
            ranked[:5],
            ranked[::-1][:5],
            sections if len(sections) > 1 else {},
            outcomes,
        )


def _ranking(outcomes: list[Outcome], name: str) -> tuple[Mask, Doubles]:
    """Which clips are of a class, and the probability that each was given for it."""
    chances = [each.probabilities.get(name, 0.0) for each in outcomes]
    return np.array([each.truth == name for each in outcomes]), np.array(chances)


def equal_error_rate(truth: Mask, chances: Doubles) -> float:
    """Where the ROC curve has as many misses as false alarms."""
    from sklearn.metrics import roc_curve

    false_alarms, hits, _ = roc_curve(truth, chances)
    return float(np.interp(1, false_alarms + hits, false_alarms))


def accuracy_interval(right: Mask, groups: Sequence[str]) -> tuple[float, float]:
    """Wilson's 95% interval. Clips of one group tend to fail together, so they count as fewer."""
    count, share = float(len(right)), float(right.mean())
    members = np.unique(groups, return_inverse=True)[1]
    if 0 < share < 1 and 1 < members.max() + 1 < count:
        excess = np.bincount(members, right - share)
        inflation = (excess @ excess) * len(excess) / (len(excess) - 1) / (count * share * (1 - share))
        count /= max(1.0, float(inflation))
    margin = NORMAL_95 * (share * (1 - share) / count + (NORMAL_95 / (2 * count)) ** 2) ** 0.5
    centre, scale = share + NORMAL_95**2 / (2 * count), 1 + NORMAL_95**2 / count
    return max(0.0, min(share, (centre - margin) / scale)), min(1.0, max(share, (centre + margin) / scale))


def confidence_bins(confidences: Doubles) -> Integers:
    return np.minimum((confidences * CALIBRATION_BINS).astype(np.int64), CALIBRATION_BINS - 1)


def calibration_error(confidences: Doubles, right: Mask) -> float:
    """The mean gap between confidence and accuracy, over ten equal bins of confidence."""
    return float(np.abs(np.bincount(confidence_bins(confidences), confidences - right)).sum() / len(right))
