from pathlib import Path
from typing import Annotated, Any

from typer import Option

from kinetrace.cli import options, shared
from kinetrace.cli.console import print_json, reporting, say
from kinetrace.cli.info import print_summary, summary
from kinetrace.errors import UsageError


@shared.with_options(shared.examples, shared.running, shared.extraction, shared.learning)
def train(
    data: options.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """Learn the actions in a folder of clips, or in annotated recordings."""
    with reporting() as reporter:
        from kinetrace import api
        from kinetrace.datasets.folders import VIDEO_ENDINGS
        from kinetrace.runtime.files import check_outputs

        if output.suffix.lower() in VIDEO_ENDINGS:
            raise UsageError(f"{output}: this is a video's name. Give the model one such as model.kt.")
        check_outputs([output], given["labels"].inputs if given["labels"] else [])
        model = api.train(data, progress=reporter.progress, **given)
        model.save(output)
        if as_json:
            print_json({"model": str(output), **summary(model), "failed": reporter.failures})
        else:
            print_summary(model)
            say()
            say(f"Saved {output}")
