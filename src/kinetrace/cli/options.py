"""The arguments that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Context, Option

if TYPE_CHECKING:
    from kinetrace.datasets.annotated import Labels


class GroupSource(StrEnum):
    NAME = "name"
    PATH = "path"


# Paths are checked where they are used, so that one bad path does not stop the rest.
Data = Annotated[
    Path,
    Argument(
        metavar="DATA", readable=False, help="A folder with a sub-folder of clips per action, or videos with --labels."
    ),
]
Videos = Annotated[list[Path], Argument(metavar="VIDEO...", readable=False, help="Videos, or folders of them.")]
ModelPath = Annotated[Path, Argument(metavar="MODEL", readable=False, help="A file written by 'kinetrace train'.")]
Method = Annotated[str, Option(metavar="NAME", help="motion, fusion, hybrid, spectral, spectral-paper or inception.")]
Groups = Annotated[
    str | None,
    Option(metavar="REGEX", help="Its first capture in the file name is the clip's person or source video."),
]
GroupsFrom = Annotated[GroupSource, Option(help="Match --groups against the file name or the whole path.")]
LabelFiles = Annotated[
    list[Path] | None,
    Option("--labels", metavar="FILE", help="A label file or a folder of them. May be repeated, or followed by more."),
]
Only = Annotated[
    list[str] | None, Option("--subject", "--tier", metavar="NAME", help="Use only this subject's or tier's labels.")
]
LabelRate = Annotated[float | None, Option(metavar="FPS", help="The frame rate of labels that count frames.")]
AllWatched = Annotated[bool, Option("--all-watched", help="Every labelled video was looked through from start to end.")]
FrameRate = Annotated[float | None, Option(metavar="FPS", help="The frame rate of folders of frames.  [default: 25]")]
MinEvent = Annotated[float | None, Option(metavar="SECONDS", help="Drop shorter events.  [default: learned]")]
MinGap = Annotated[float | None, Option(metavar="SECONDS", help="Join events across shorter gaps.  [default: learned]")]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same model.")]
Jobs = Annotated[int | None, Option("--jobs", "-j", metavar="N", help="Threads to use.  [default: all cores]")]
Device = Annotated[str, Option(metavar="NAME", help="Where a network runs: auto, cpu, cuda or mps.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]


def parse_labels(
    context: Context, files: list[Path] | None, only: list[str] | None, rate: float | None, all_watched: bool
) -> "Labels | None":
    """Words after the first label file, as a shell's `--labels *.csv` gives them, are label files too."""
    from kinetrace.datasets.annotated import Labels

    if files:
        return Labels([*files, *map(Path, context.args)], only or (), rate, all_watched)
    if context.args:
        raise BadParameter("give one folder", param_hint="DATA")
    if only or rate is not None or all_watched:
        raise BadParameter("--subject, --tier, --label-rate and --all-watched need it", param_hint="--labels")
    return None
