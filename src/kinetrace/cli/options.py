"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

# Paths are checked where they are used, so that one bad path does not stop the rest.
Data = Annotated[
    Path,
    Argument(
        metavar="DATA", readable=False, help="A folder with a sub-folder of clips per action, or videos with --labels."
    ),
]
Videos = Annotated[list[Path], Argument(metavar="VIDEO...", readable=False, help="Videos, or folders of them.")]
ModelPath = Annotated[Path, Argument(metavar="MODEL", readable=False, help="A file written by 'kinetrace train'.")]
FrameRate = Annotated[float | None, Option(metavar="FPS", help="The frame rate of folders of frames.  [default: 25]")]
MinEvent = Annotated[float | None, Option(metavar="SECONDS", help="Drop shorter events.  [default: learned]")]
MinGap = Annotated[float | None, Option(metavar="SECONDS", help="Join events across shorter gaps.  [default: learned]")]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same model.")]
Jobs = Annotated[int | None, Option("--jobs", "-j", metavar="N", help="Threads to use.  [default: all cores]")]
Device = Annotated[str, Option(metavar="NAME", help="Where a network runs: auto, cpu, cuda or mps.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
