import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from kinetrace.cli import options
from kinetrace.cli.console import print_json, reporting, say
from kinetrace.cli.predict import print_predictions


def demo(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Where to put the clips and the model.")] = Path(
        "kinetrace-demo"
    ),
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Draw moving figures, train on them, label unseen ones, and make pages to look at."""
    with reporting() as reporter:
        from kinetrace import api
        from kinetrace.data.folders import videos_in
        from kinetrace.demo.footage import render_demo
        from kinetrace.runtime.workers import Workers

        render_demo(folder, Workers(jobs, reporter.progress))
        usual: dict[str, Any] = {"groups": r"figure(\d+)", "seed": seed, "jobs": jobs, "progress": reporter.progress}
        model = api.train(folder / "clips", **usual)
        model.save(folder / "model.kt")
        predictions = model.predict_all(videos_in(folder / "unseen"), jobs=jobs)
        api.evaluate(folder / "clips", folds=3, report=folder / "report.html", **usual)
        api.review(
            model,
            folder / "recording.mp4",
            folder / "timeline.html",
            render=folder / "explained.mp4",
            explain=True,
            jobs=jobs,
        )
        api.review(model, folder / "rooms.mp4", regions=folder / "rooms.csv", render=folder / "who.mp4", jobs=jobs)
        if as_json:
            print_json(predictions)
            return
        say(f"Trained {folder / 'model.kt'} on synthetic clips. On figures that it has not seen:")
        say()
        print_predictions(predictions)
        say()
        say("For your own videos, make a folder per action and run: kinetrace train FOLDER -o model.kt")
        say()
        say("Open these:")
        for name in ("explained.mp4", "who.mp4", "timeline.html", "report.html"):
            say(f"  {(folder / name).absolute().as_uri()}")
        say()
        say("To label the demo's recordings yourself, and see a model learn as you go, open the studio:")
        say(f"  {shlex.join([sys.executable, '-m', 'kinetrace', 'studio', str(folder / 'recordings')])}")
