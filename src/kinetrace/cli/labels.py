import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from kinetrace.cli import options, parsing
from kinetrace.cli.console import number, print_json, print_table, reporting, say
from kinetrace.errors import UsageError

if TYPE_CHECKING:
    from kinetrace.io.listing import Listing


def labels(
    files: Annotated[list[Path], Argument(metavar="FILE...", readable=False, help="Label files, or folders of them.")],
    videos: Annotated[Path | None, Option(metavar="DIR", help="The folder of the labelled videos.")] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Convert to .csv, .json, .eaf, .vtt, .srt, or BORIS's .tsv."),
    ] = None,
    per_frame: Annotated[
        bool, Option("--per-frame", help="With -o FILE.csv: a row for each frame, and a column for each action.")
    ] = False,
    as_json: options.Json = False,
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
    frame_rate: options.FrameRate = None,
) -> None:
    """Show the events in label files exactly as train reads them, or convert them."""
    with reporting() as reporter:
        from kinetrace.io.label_files import Labels
        from kinetrace.io.listing import list_labels
        from kinetrace.runtime.workers import Workers

        stated = parsing.label_layout(label_format, label_columns, label_unit, label_encoding, modifiers)
        chosen = Labels(files, only or (), label_rate, all_watched, corrections or (), add_up, **stated)
        if per_frame and not (videos and output and output.suffix.lower() == ".csv"):
            raise UsageError("--per-frame needs --videos, and -o with a name that ends with .csv.")
        listing = list_labels(chosen, videos, frame_rate, Workers(progress=reporter.progress))
        for file, formats in listing.formats.items():
            taken = "; ".join(f"format {name}, times in {unit}" for name, unit in formats)
            (reporter.note if as_json else say)(f"{file}: {taken}")
        saved = [] if output is None else _convert(listing, output, per_frame, chosen.inputs)
        if as_json:
            fields = ("video", "subject", "start", "end", "label")
            events = [{name: getattr(event, name) for name in fields} for event in listing.events]
            print_json([each | {"start": None, "end": None} if each["end"] == math.inf else each for each in events])
        elif saved:
            for path in saved:
                say(f"Saved {path}")
        else:
            _print(listing)


def _convert(listing: "Listing", output: Path, per_frame: bool, inputs: list[Path]) -> list[Path]:
    from kinetrace.io.frame_table import write_frame_table
    from kinetrace.io.timelines import PAGES, files_for, write_timelines
    from kinetrace.runtime.files import check_outputs
    from kinetrace.video.sources import paths_of

    if output.suffix.lower() in PAGES:
        raise UsageError(f"{output}: a page to review on is made by detect. Choose another ending.")
    if not listing.matched and any(each.is_clip for each in listing.recordings):
        raise UsageError("Labels of whole videos need their lengths to be converted. Give --videos.")
    sources = {each.video.name: each.video for each in listing.recordings}
    files = files_for(output, list(sources))
    check_outputs(
        list(set(files.values())), [*inputs, *(path for source in sources.values() for path in paths_of(source))]
    )
    if per_frame:
        write_frame_table(output, listing.recordings)
    else:
        write_timelines(files, listing.timelines(), sources if listing.matched else {})
    return list(dict.fromkeys(files.values()))


def _print(listing: "Listing") -> None:
    rows = [
        (
            each.video,
            each.subject or "",
            each.label,
            *(number(None if each.end == math.inf else time, ".3f") for time in (each.start, each.end)),
        )
        for timeline in listing.timelines()
        for each in timeline.events
    ]
    say()
    print_table(["Video", "Subject", "Label", "Start", "End"], rows, text_columns=3)
