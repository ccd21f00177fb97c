from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from kinetrace.cli import options, shared
from kinetrace.cli.console import number, print_json, print_table, reporting, say
from kinetrace.runtime.names import counted


@shared.with_options(shared.examples, shared.running, shared.extraction)
def check(
    data: options.Data,
    picture: Annotated[
        Path | None, Option("--picture", "-o", metavar="FILE", help="Save what the model will see, as .png or .jpg.")
    ] = None,
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """List what is wrong with videos and labels, before any training."""
    with reporting() as reporter:
        from kinetrace import api

        with reporter.muted():  # The list has it all.
            found = api.check(data, picture=picture, progress=reporter.progress, **given)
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
