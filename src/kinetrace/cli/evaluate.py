from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import BadParameter, Context, Option

from kinetrace.cli import options, parsing
from kinetrace.cli.console import number, print_json, print_table, reporting, say

if TYPE_CHECKING:
    from kinetrace.evaluation.scores import ClipScores
    from kinetrace.evaluation.timelines import TimelineScores


class Split(StrEnum):
    STANDARD = "standard"
    PAPER = "paper"


def evaluate(
    context: Context,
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
    threshold: options.Thresholds = None,
    as_json: options.Json = False,
    labels: options.LabelFiles = None,
    corrections: options.Corrections = None,
    add_up: options.AddUp = False,
    only: options.Only = None,
    label_rate: options.LabelRate = None,
    all_watched: options.AllWatched = False,
    label_format: options.LabelFormat = None,
    label_columns: options.LabelColumns = None,
    label_unit: options.LabelUnit = None,
    label_encoding: options.LabelEncoding = None,
    modifiers: options.Modifiers = False,
    background: options.Background = None,
    method: options.Method = None,
    groups: options.Groups = None,
    groups_from: options.GroupsFrom = options.GroupSource.NAME,
    region: options.Region = None,
    regions: options.Regions = None,
    follow: options.Follow = None,
    tracks: options.Tracks = None,
    frame_rate: options.FrameRate = None,
    jobs: options.Jobs = None,
    cache: options.CacheFolder = None,
    no_cache: options.NoCache = False,
    scheduler: options.Scheduler = None,
    size: options.Size = None,
    crop: options.Crop = None,
    compensate_camera: options.CompensateCamera = None,
    overhead: options.Overhead = False,
    features: options.Features = None,
    descriptors: options.Descriptors = None,
    voting: options.Voting = None,
    length: options.Length = None,
    stride: options.Stride = None,
    patch: options.Patch = None,
    space_cells: options.SpaceCells = None,
    time_cells: options.TimeCells = None,
    scales: options.Scales = None,
    words: options.Words = None,
    kernel: options.Kernel = None,
    hcrf: options.Hcrf = None,
    neighbours: options.Neighbours = None,
    backbone: options.Backbone = None,
    width: options.Width = None,
    epochs: options.Epochs = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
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
            labels=parsing.label_files(
                labels,
                context.args,
                corrections,
                add_up,
                only,
                label_rate,
                all_watched,
                parsing.label_layout(label_format, label_columns, label_unit, label_encoding, modifiers),
            ),
            background=background or (),
            threshold=parsing.thresholds(threshold),
            method=method or "motion",
            seed=seed,
            device=device,
            groups=groups,
            groups_from=groups_from.value,
            frame_rate=frame_rate,
            jobs=jobs,
            cache=parsing.cache_choice(cache, no_cache),
            scheduler=scheduler,
            progress=reporter.progress,
            **parsing.subjects(region, regions, follow, tracks),
            **parsing.feature_settings(
                size,
                crop,
                compensate_camera,
                overhead,
                features,
                descriptors,
                voting,
                length,
                stride,
                patch,
                space_cells,
                time_cells,
                scales,
            ),
            **parsing.learning_settings(words, kernel, hcrf, neighbours, backbone, width, epochs),
        )
        if as_json:
            shown = {name: value for name, value in vars(scores).items() if name != "recordings"}
            print_json({**shown, "failed": reporter.failures})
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
    if scores.frame_accuracy is not None:
        say(f"Frame accuracy: {scores.frame_accuracy:.1%}")
    say("Segment F1: " + ", ".join(f"{f1:.3f} at IoU {overlap}" for overlap, f1 in scores.segment_f1_at.items()))
    say(f"Edit score: {scores.edit_score:.1f}")
    say(f"Mean average precision at IoU 0.5: {scores.mean_average_precision:.3f}")
    say(f"False alarms an hour: {scores.false_alarms_per_hour:.1f}")
    say()
    rows = [
        [
            name,
            *map(number, (each.precision, each.recall, each.kappa, each.average_precision)),
            *map(str, (each.events, each.found, each.false_alarms)),
            number(each.false_alarms_per_hour, ".1f"),
            *(number(each.count_error), number(each.count_bias, "+.2f")),
            *(number(each.duration_error), number(each.duration_bias, "+.2f")),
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
        "An hour",
        *("Count error", "Bias"),
        *("Seconds error", "Bias"),
    ]
    print_table(header, rows)
    say()
    say("Events found, and false alarms an hour, at each --threshold")
    curves = {"(all)": scores.operating_points} | {
        name: each.operating_points for name, each in scores.per_class.items()
    }
    rows = [
        [name, *(f"{number(point.recall, '.0%')} {point.false_alarms_per_hour:5.1f}" for point in points)]
        for name, points in curves.items()
    ]
    print_table(["Action", *(f"{point.threshold:g}" for point in scores.operating_points)], rows)
