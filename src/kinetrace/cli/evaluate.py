from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import BadParameter, Option

from kinetrace.cli import options, shared
from kinetrace.cli.console import number, print_json, print_table, reporting, say

if TYPE_CHECKING:
    from kinetrace.evaluation.scores import ClipScores
    from kinetrace.evaluation.timelines import TimelineScores


class Split(StrEnum):
    STANDARD = "standard"
    PAPER = "paper"


@shared.with_options(shared.examples, shared.running, shared.extraction, shared.learning)
def evaluate(
    data: options.Data,
    model: Annotated[Path | None, Option(metavar="FILE", help="Score this model instead of cross-validating.")] = None,
    folds: Annotated[
        str | None, Option(metavar="K|all", help="'all' leaves one group out at a time.  [default: 5]")
    ] = None,
    protocol: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="A benchmark's own split: ucf101, ucf50, hmdb51, olympic, kth, weizmann, ixmas or ballet.",
        ),
    ] = None,
    split: Annotated[
        Split, Option(help="With --protocol: its standard split, or the one that the papers used.")
    ] = Split.STANDARD,
    lists: Annotated[Path | None, Option(metavar="DIR", help="With --protocol: where its official lists are.")] = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write a page of results, as .html.")] = None,
    tolerance: Annotated[float, Option(metavar="SECONDS", help="How near an instant must be found.")] = 0.5,
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """Measure accuracy on videos that the model has not seen."""
    with reporting() as reporter:
        from kinetrace import api
        from kinetrace.evaluation.scores import ClipScores

        scores = api.evaluate(
            data,
            model=None if model is None else api.load(model),
            protocol=protocol,
            split=split.value,
            lists=lists,
            tolerance=tolerance,
            report=report,
            folds=_parse_folds(folds),
            progress=reporter.progress,
            **given,
        )
        if as_json:
            print_json({**vars(scores), "failed": reporter.failures})
        elif isinstance(scores, ClipScores):
            _print_scores(scores)
        else:
            _print_timeline_scores(scores)
        if report:
            reporter.note(f"Saved {report}")


def _parse_folds(text: str | None) -> int | Literal["all"] | None:
    if text is None or text.isdecimal():
        return int(text) if text else None
    if text.lower() != "all":
        raise BadParameter("give a number, or 'all'", param_hint="--folds")
    return "all"


def _print_scores(scores: "ClipScores") -> None:
    right = sum(clip.label == clip.truth for clip in scores.clips)
    low, high = scores.interval
    say(f"Split: {scores.protocol}")
    say(f"Accuracy: {scores.accuracy:.1%} ({right} of {len(scores.clips)}; 95% interval {low:.1%} to {high:.1%})")
    if scores.sections:
        say("  the mean of " + ", ".join(f"{name} {share:.1%}" for name, share in scores.sections.items()))
    say(f"Error rate: {scores.error_rate:.1%}; equal error rate (EER): {number(scores.equal_error_rate, '.1%')}")
    say(f"Mean average precision: {scores.mean_average_precision:.1%}")
    say(f"Calibration error: {scores.calibration_error:.3f}")
    for title, names in [("Best", scores.best), ("Worst", scores.worst)]:
        say(f"{title} classes: " + ", ".join(f"{name} {scores.per_class[name]:.0%}" for name in names))
    say()
    say("Confusion: rows are the true classes, numbered columns the labels given")
    numbers = [str(rank) for rank in range(1, len(scores.classes) + 1)]
    rows = [
        [rank, name, f"{scores.per_class[name]:.0%}" if name in scores.per_class else ""]
        + [str(count or ".") for count in [*counts, scores.unlabelled.get(name, 0)]]
        for rank, name, counts in zip(numbers, scores.classes, scores.confusion, strict=True)
    ]
    print_table(["", "Class", "Recall", *numbers, "none"], rows, text_columns=2)


def _print_timeline_scores(scores: "TimelineScores") -> None:
    say(f"Split: {scores.protocol}")
    say(f"Scored {scores.scored_seconds:.1f} s; {scores.unwatched_seconds:.1f} s were not watched")
    say(f"Frame accuracy: {scores.frame_accuracy:.1%}")
    say("Segment F1: " + ", ".join(f"{f1:.3f} at IoU {overlap}" for overlap, f1 in scores.segment_f1_at.items()))
    say(f"Mean average precision at IoU 0.5: {scores.mean_average_precision:.3f}")
    say()
    rows = [
        [
            name,
            *map(number, (each.precision, each.recall, each.kappa, each.average_precision)),
            *map(str, (each.events, each.found, each.false_alarms)),
            number(each.count_error),
            number(each.duration_error),
        ]
        for name, each in scores.per_class.items()
    ]
    header = [
        "Action",
        "Precision",
        "Recall",
        "Kappa",
        "AP",
        "Events",
        "Found",
        "False alarms",
        "Count error",
        "Seconds error",
    ]
    print_table(header, rows)
