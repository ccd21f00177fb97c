import sys
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import Annotated, cast

from typer import Option

from kinetrace.cli import options, parsing
from kinetrace.cli.console import log, print_json, print_table, reporting
from kinetrace.errors import UsageError, VideoError, paired, successes
from kinetrace.problems import Damage, damage_problems, log_problem


class Format(StrEnum):
    NPZ = "npz"
    DT = "dt"
    STIP = "stip"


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
    region: options.Region = None,
    regions: options.Regions = None,
    follow: options.Follow = None,
    tracks: options.Tracks = None,
    frame_rate: options.FrameRate = None,
    as_json: options.Json = False,
    jobs: options.Jobs = None,
    cache: options.CacheFolder = None,
    no_cache: options.NoCache = False,
    scheduler: options.Scheduler = None,
    size: options.Size = None,
    crop: options.Crop = None,
    compensate_camera: options.CompensateCamera = None,
    overhead: options.Overhead = False,
    features: options.Features = None,
    descriptors: options.Descriptors = None,
    voting: options.Voting = None,
    length: options.Length = None,
    stride: options.Stride = None,
    patch: options.Patch = None,
    space_cells: options.SpaceCells = None,
    time_cells: options.TimeCells = None,
    scales: options.Scales = None,
) -> None:
    """Write each video's trajectories or interest points, with their descriptors."""
    with reporting() as reporter, ExitStack() as stack:
        from kinetrace.data.folders import videos_named
        from kinetrace.io.descriptor_arrays import save_arrays
        from kinetrace.io.descriptor_text import save_texts, text_of
        from kinetrace.io.subjects import Subjects
        from kinetrace.options import Options, Settings
        from kinetrace.runtime.files import check_outputs
        from kinetrace.runtime.names import distinct_names, safe_file_name
        from kinetrace.runtime.workers import open_workers
        from kinetrace.video.sources import ByFrame, Stored, stored_at, subject_name
        from kinetrace.video.view import DEFAULT_FRAME_RATE

        as_text, printing = file_format != Format.NPZ, str(output) == "-"
        if not as_text and (printing or first or last is not None):
            raise UsageError("-o -, -S and -E go with --format dt or stip.")
        if (printing and (as_json or scheduler)) or (last is not None and last <= first):
            raise UsageError("-o - leaves no room for --json or --scheduler, and -E must lie after -S.")
        features = features or ("stip" if file_format == Format.STIP else None)
        chosen = Options(
            settings=cast(
                Settings,
                parsing.feature_settings(
                    size,
                    crop,
                    compensate_camera,
                    overhead,
                    features,
                    descriptors,
                    voting,
                    length,
                    stride,
                    patch,
                    space_cells,
                    time_cells,
                    scales,
                ),
            )
        )
        if as_text and (chosen.features == "stip") != (file_format == Format.STIP):
            raise UsageError("--format stip is for --features stip, and --format dt for the others.")
        subjects = Subjects.of(**parsing.subjects(region, regions, follow, tracks)).cropped_to(
            chosen.settings.get("crop")
        )
        analysis, found = chosen.for_export(subjects.move), videos_named(videos)
        if as_text and frame_rate is None:  # The text counts frames, so any rate will do.
            frame_rate = DEFAULT_FRAME_RATE
        if file_format == Format.DT:
            reporter.note(
                "These are pyramid features, as Dense Trajectories v1.2 computes them."
                if chosen.own_view
                else "These are scalable features in Wang's columns. For those of his program, add --features pyramid."
            )
        workers = stack.enter_context(
            open_workers(jobs, reporter.progress, parsing.cache_choice(cache, no_cache), scheduler)
        )
        wholes = [stored_at(path, frame_rate) for path in found]
        sources = [cast(Stored, each) for own in successes(subjects.split(wholes, workers)) for each in own]
        by_frame = [ByFrame(source, first, last) for source in sources]
        if printing:
            for source in by_frame:
                damage: list[Damage] = []
                try:
                    sys.stdout.buffer.writelines(text_of(source, analysis, workers.cache, damage.append))
                except VideoError as error:
                    log.error("%s", error)
                for problem in damage_problems(source.name, damage):
                    log_problem(problem)
            return

        ending = ".txt" if as_text else ".npz"
        plain = dict(zip(found, distinct_names(found.values(), ending), strict=True))
        wanted = [
            plain[each.path].with_suffix(f".{safe_file_name(name)}{ending}" if (name := subject_name(each)) else ending)
            for each in sources
        ]
        targets = [output / name for name in distinct_names(wanted, ending)]
        check_outputs(targets, [*found, *subjects.inputs])
        counts = (
            save_texts(by_frame, targets, analysis, workers)
            if as_text
            else save_arrays(sources, targets, analysis, workers)
        )
        written = [
            {"video": str(source.path), "output": str(target), "count": count}
            | ({"subject": subject_name(source)} if subjects else {})
            for (source, target), count in paired(zip(sources, targets, strict=True), counts)
        ]
        if as_json:
            print_json(written)
        elif written:
            print_table(
                ["Video", "Output", "Count"], [list(map(str, row.values()))[:3] for row in written], text_columns=2
            )
