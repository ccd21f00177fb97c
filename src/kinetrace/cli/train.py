from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from kinetrace.cli import options
from kinetrace.cli.console import print_json, reporting, say
from kinetrace.cli.info import print_summary, summary
from kinetrace.cli.settings import LEARNING, with_settings
from kinetrace.errors import UsageError


@with_settings(LEARNING)
def train(
    context: Context,
    data: options.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    labels: options.LabelFiles = None,
    only: options.Only = None,
    label_rate: options.LabelRate = None,
    all_watched: options.AllWatched = False,
    method: options.Method = "motion",
    groups: options.Groups = None,
    groups_from: options.GroupsFrom = options.GroupSource.NAME,
    frame_rate: options.FrameRate = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    as_json: options.Json = False,
    *,
    settings: dict[str, Any],
    running: dict[str, Any],
) -> None:
    """Learn the actions in a folder of clips, or in annotated recordings."""
    with reporting() as reporter:
        from kinetrace import api
        from kinetrace.datasets.folders import VIDEO_ENDINGS
        from kinetrace.runtime.files import check_outputs

        if output.suffix.lower() in VIDEO_ENDINGS:
            raise UsageError(f"{output}: this is a video's name. Give the model one such as model.kt.")
        label_files = options.parse_labels(context, labels, only, label_rate, all_watched)
        check_outputs([output], label_files.inputs if label_files else [])
        model = api.train(
            data,
            labels=label_files,
            method=method,
            groups=groups,
            groups_from=groups_from.value,
            frame_rate=frame_rate,
            seed=seed,
            device=device,
            progress=reporter.progress,
            **running,
            **settings,
        )
        model.save(output)
        if as_json:
            print_json({"model": str(output), **summary(model), "failed": reporter.failures})
        else:
            print_summary(model)
            say()
            say(f"Saved {output}")
