import sys
import threading
import webbrowser
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kinetrace.cli import options
from kinetrace.cli.console import reporting, say


def studio(
    folder: Annotated[
        Path, Argument(metavar="FOLDER", readable=False, help="Videos, or a folder of clips per action.")
    ],
    project: Annotated[
        Path | None,
        Option(metavar="FILE", help="Keep the project here.  [default: FOLDER/project.kinetrace]", show_default=False),
    ] = None,
    port: Annotated[
        int | None, Option(metavar="N", min=0, max=65535, help="Listen on this port.  [default: 8765, or any free one]")
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    frame_rate: options.FrameRate = None,
    jobs: options.Jobs = None,
) -> None:
    """Label videos in the browser, learn from the labels as you go, and leave with a table."""

    def ready(address: str, path: Path) -> None:
        say(f"Your work is saved as you go, in {path}")
        print(f"The studio is at {address}")  # `say` would hide an address.
        say("Keep this window open while you work. Ctrl-C ends the studio.")
        sys.stdout.flush()
        if not no_browser:  # Some browsers' commands return only when their window is closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    with reporting():
        from kinetrace.runtime.subprocesses import start_early

        start_early()
        from kinetrace.studio.server import serve

        serve(folder, ready, project, port, frame_rate, jobs)
