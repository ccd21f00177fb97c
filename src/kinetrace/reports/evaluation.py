"""An evaluation as one page that needs no other file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kinetrace.data.dataset import Recording
from kinetrace.evaluation.matching import Comparison
from kinetrace.evaluation.scores import CALIBRATION_BINS, ClipScores, confidence_bins
from kinetrace.evaluation.timelines import TimelineScores
from kinetrace.reports import previews
from kinetrace.reports.cases import Case, clip_cases, comparisons, share_right, stretch_cases
from kinetrace.reports.pages import save_page
from kinetrace.runtime.names import in_turns
from kinetrace.runtime.workers import Workers
from kinetrace.video.sources import title_of

MAX_MISTAKES = 12
# For each recording there is room for a few more, so that the page costs a small share of the evaluation.
MAX_PREVIEWS, PREVIEWS_PER_MINUTE, MIN_PREVIEWS = 600, 4, 40


@dataclass(frozen=True)
class Trial:
    """How the scores were obtained."""

    data: str
    method: str
    seed: int
    settings: dict[str, object]
    tolerance: float


def _reliability(confidences: Sequence[float], right: Sequence[float]) -> list[tuple[float, float, int]]:
    """The mean confidence, the share right and the count of each bin that has any."""
    bins = confidence_bins(np.array(confidences, float))
    counts, said, true = (np.bincount(bins, weights, CALIBRATION_BINS) for weights in (None, confidences, right))
    return [(said[at] / counts[at], true[at] / counts[at], int(counts[at])) for at in np.flatnonzero(counts)]


def _lanes(recording: Recording, compared: Comparison, classes: list[str]) -> dict[str, object]:
    lanes = [
        (at, name, *([each for each in side if each.label == name] for side in (compared.found, compared.truth)))
        for at, name in enumerate(classes)
    ]
    return {
        "recording": recording,
        "title": title_of(recording.video),
        "lanes": [lane for lane in lanes if lane[2] or lane[3]],
    }


def _previewed(cases: list[Case], mistakes: list[int], most: int) -> list[int]:
    """The mistakes, and then from every cell in turn, those off the diagonal first."""
    places = sorted(range(len(cases)), key=lambda at: cases[at].truth == cases[at].label)
    return list(dict.fromkeys([*mistakes, *in_turns(places, lambda at: (cases[at].truth, cases[at].label))]))[:most]


def _start(case: Case) -> float:
    return 0.0 if case.span is None else round(max(0.0, (sum(case.span) - previews.SECONDS) / 2), 2)


def save_report(
    path: Path,
    scores: ClipScores | TimelineScores,
    trial: Trial,
    recordings: Sequence[Recording],
    workers: Workers,
) -> None:
    classes, timelines, most = scores.classes, [], MAX_PREVIEWS
    rows: list[str | None] = [*classes]
    matrix: Sequence[Sequence[float]] = scores.confusion
    if isinstance(scores, ClipScores):
        cases = sorted(clip_cases(scores, recordings), key=lambda case: -case.confidence)
        labelled = [case for case in cases if case.label is not None]
        reliability = _reliability([case.confidence for case in labelled], [not case.wrong for case in labelled])
        matrix = [[*row, scores.unlabelled.get(name, 0)] for name, row in zip(classes, scores.confusion, strict=True)]
    else:
        compared = comparisons(scores.segments, recordings)
        cases = [case for pair in compared for case in stretch_cases(*pair, classes, trial.tolerance)]
        cases.sort(key=lambda case: case.span.start - case.span.end if case.span else 0)
        found = [(segment, own) for _, own in compared for segment in own.found]
        reliability = _reliability(
            [each.confidence for each, _ in found], [share_right(*pair, trial.tolerance) for pair in found]
        )
        timelines, rows = [_lanes(*pair, classes) for pair in compared], [*classes, None]
        most = min(most, MIN_PREVIEWS + round(PREVIEWS_PER_MINUTE * scores.scored_seconds / 60))
    wrong = [at for at, case in enumerate(cases) if case.wrong and case.label is not None]
    mistakes = sorted(wrong, key=lambda at: -cases[at].confidence)[:MAX_MISTAKES]
    chosen = _previewed(cases, mistakes, most)
    strips = dict(
        zip(chosen, previews.previews([(cases[at].video, _start(cases[at])) for at in chosen], workers), strict=True)
    )
    listed = [
        {
            "name": title_of(case.video),
            "span": case.span,
            "truth": case.truth,
            "label": case.label,
            "confidence": case.confidence,
            "strip": strips.get(at, ""),
        }
        for at, case in enumerate(cases)
    ]
    save_page(
        path,
        "report.html",
        trial=trial,
        scores=scores,
        of_clips=isinstance(scores, ClipScores),
        rows=list(zip(rows, matrix, strict=True)),
        columns=[*classes, None],
        reliability=reliability,
        timelines=timelines,
        previews=previews,
        data={"cases": listed, "mistakes": mistakes, "names": [*classes, None]},
    )
