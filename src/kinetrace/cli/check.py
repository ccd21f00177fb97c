from pathlib import Path
from typing import Annotated, Any

from typer import Context, Exit, Option

from kinetrace.cli import options
from kinetrace.cli.console import number, print_json, print_table, reporting, say
from kinetrace.cli.settings import FEATURES, with_settings
from kinetrace.runtime.names import counted


@with_settings(FEATURES)
def check(
    context: Context,
    data: options.Data,
    picture: Annotated[
        Path | None, Option("--picture", "-o", metavar="FILE", help="Save what the model will see, as .png or .jpg.")
    ] = None,
    labels: options.LabelFiles = None,
    only: options.Only = None,
    label_rate: options.LabelRate = None,
    all_watched: options.AllWatched = False,
    method: options.Method = "motion",
    groups: options.Groups = None,
    groups_from: options.GroupsFrom = options.GroupSource.NAME,
    frame_rate: options.FrameRate = None,
    as_json: options.Json = False,
    *,
    settings: dict[str, Any],
    running: dict[str, Any],
) -> None:
    """List what is wrong with videos and labels, before any training."""
    with reporting() as reporter:
        from kinetrace import api

        with reporter.muted():  # The list has it all.
            found = api.check(
                data,
                labels=options.parse_labels(context, labels, only, label_rate, all_watched),
                picture=picture,
                method=method,
                groups=groups,
                groups_from=groups_from.value,
                frame_rate=frame_rate,
                progress=reporter.progress,
                **running,
                **settings,
            )
        if as_json:
            print_json(found)
        else:
            rows = [
                [name, str(each.examples), number(each.seconds), str(each.groups)]
                for name, each in found.classes.items()
            ]
            print_table(["Class", "Examples", "Seconds", "Groups"], rows)
            say()
            for problem in found.problems:
                say(f"{'Error' if problem.serious else 'Warning'} ({problem.kind}): {problem.message}")
            say(f"{counted(found.videos, 'video')} checked, {counted(len(found.problems), 'problem')} found.")
            if picture:
                say(f"Saved {picture}")
    if any(problem.serious for problem in found.problems):
        raise Exit(1)
