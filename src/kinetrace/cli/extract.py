import sys
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Option

from kinetrace.cli import options, shared
from kinetrace.cli.console import log, print_json, print_table, reporting
from kinetrace.errors import UsageError, VideoError


class Format(StrEnum):
    NPZ = "npz"
    DT = "dt"
    STIP = "stip"


@shared.with_options(shared.running, shared.extraction)
def extract(
    videos: options.Videos,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write to; - prints text.")],
    file_format: Annotated[
        Format, Option("--format", help="NumPy arrays, or the text of Wang's Dense Trajectories or Laptev's stip-2.0.")
    ] = Format.NPZ,
    first: Annotated[
        int, Option("--first-frame", "-S", metavar="N", min=0, help="With text: the first frame, from 0.")
    ] = 0,
    last: Annotated[
        int | None, Option("--last-frame", "-E", metavar="N", min=0, help="With text: the last frame.")
    ] = None,
    frame_rate: options.FrameRate = None,
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """Write each video's trajectories or interest points, with their descriptors."""
    with reporting() as reporter, ExitStack() as stack:
        from kinetrace.datasets.folders import videos_named
        from kinetrace.recognizer.extraction import save_arrays
        from kinetrace.recognizer.options import Options, Settings
        from kinetrace.recognizer.text_formats import save_texts, text_of
        from kinetrace.runtime.files import check_outputs
        from kinetrace.runtime.names import distinct_names
        from kinetrace.runtime.workers import working
        from kinetrace.video.sources import ByFrame, stored_at

        running = {name: given.pop(name) for name in shared.running()}
        as_text, printing = file_format != Format.NPZ, str(output) == "-"
        if not as_text and (printing or first or last is not None):
            raise UsageError("-o -, -S and -E go with --format dt or stip.")
        if (printing and (as_json or running["scheduler"])) or (last is not None and last <= first):
            raise UsageError("-o - leaves no room for --json or --scheduler, and -E must lie after -S.")
        chosen = Options(settings=cast(Settings, ({"features": "stip"} if file_format == Format.STIP else {}) | given))
        if as_text and (chosen.features == "stip") != (file_format == Format.STIP):
            raise UsageError("--format stip is for --features stip, and --format dt for the others.")
        analysis, found = chosen.for_export(), videos_named(videos)
        sources = [stored_at(path, frame_rate) for path in found]
        by_frame = [ByFrame(source, first, last) for source in sources]
        if file_format == Format.DT:
            reporter.note(
                "These are pyramid features, as Dense Trajectories v1.2 computes them."
                if chosen.own_view
                else "These are scalable features in Wang's columns. For those of his program, add --features pyramid."
            )
        workers = stack.enter_context(working(progress=reporter.progress, **running))
        if printing:
            for source in by_frame:
                try:
                    sys.stdout.buffer.writelines(text_of(source, analysis, workers.cache))
                except VideoError as error:
                    log.error("%s", error)
            return

        targets = [output / name for name in distinct_names(found.values(), ".txt" if as_text else ".npz")]
        check_outputs(targets, found)
        counts = (
            save_texts(by_frame, targets, analysis, workers)
            if as_text
            else save_arrays(sources, targets, analysis, workers)
        )
        written = []
        for path, target, count in zip(found, targets, counts, strict=True):
            if isinstance(count, VideoError):
                log.error("%s", count)
            else:
                written.append({"video": str(path), "output": str(target), "count": count})
        if as_json:
            print_json(written)
        elif written:
            print_table(["Video", "Output", "Count"], [list(map(str, row.values())) for row in written], text_columns=2)
