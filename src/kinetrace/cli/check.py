from pathlib import Path
from typing import Annotated

from typer import Context, Exit, Option

from kinetrace.cli import options, parsing
from kinetrace.cli.console import number, print_json, print_table, reporting, say
from kinetrace.runtime.names import counted


def check(
    context: Context,
    data: options.Data,
    picture: Annotated[
        Path | None, Option("--picture", "-o", metavar="FILE", help="Save what the model will see, as .png or .jpg.")
    ] = None,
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
) -> None:
    """List what is wrong with videos and labels, before any training."""
    with reporting() as reporter:
        from kinetrace import api

        found = api.check(
            data,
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
            picture=picture,
            method=method or "motion",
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
        )
        if as_json:
            print_json(found)
        else:
            rows = [
                [name, str(each.examples), number(each.seconds), str(each.groups)]
                for name, each in found.classes.items()
            ]
            if rows:
                print_table(["Class", "Examples", "Seconds", "Groups"], rows)
                say()
            for problem in found.problems:
                say(f"{'Error' if problem.serious else 'Warning'} ({problem.kind}): {problem.message}")
            say(f"{counted(found.videos, 'video')} checked, {counted(len(found.problems), 'problem')} found.")
            if picture:
                say(f"Saved {picture}")
    if any(problem.serious for problem in found.problems):
        raise Exit(1)
