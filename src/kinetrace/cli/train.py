from pathlib import Path
from typing import Annotated

from typer import Context, Option

from kinetrace.cli import options, parsing
from kinetrace.cli.console import print_json, reporting, say
from kinetrace.cli.info import print_summary, summary
from kinetrace.errors import UsageError


def train(
    context: Context,
    data: options.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    from_model: Annotated[
        Path | None,
        Option("--from", metavar="MODEL", help="Keep this model's embedder, so that only new videos are analysed."),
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
    """Learn the actions in folders of clips, in annotated recordings, or in both."""
    with reporting() as reporter:
        from kinetrace import api
        from kinetrace.data.folders import VIDEO_ENDINGS
        from kinetrace.runtime.files import check_outputs

        files = parsing.label_files(
            labels,
            context.args,
            corrections,
            add_up,
            only,
            label_rate,
            all_watched,
            parsing.label_layout(label_format, label_columns, label_unit, label_encoding, modifiers),
        )
        if output.suffix.lower() in VIDEO_ENDINGS:
            raise UsageError(f"{output}: this is a video's name. Give the model one such as model.kt.")
        check_outputs([output], [*(files.inputs if files else []), *filter(None, [regions]), *(tracks or [])])
        model = api.train(
            data,
            labels=files,
            background=background or (),
            from_model=from_model,
            method=method,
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
        model.save(output)
        if as_json:
            print_json({"model": str(output), **summary(model), "failed": reporter.failures})
        else:
            print_summary(model)
            say()
            say(f"Saved {output}")
