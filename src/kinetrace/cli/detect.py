import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from kinetrace.cli import options, parsing
from kinetrace.cli.console import number, print_by_subject, print_json, reporting, say
from kinetrace.errors import UsageError, successes

if TYPE_CHECKING:
    from kinetrace.data.events import Event
    from kinetrace.timeline.summary import Tally


def detect(
    model: Annotated[
        Path,
        Argument(
            metavar="[MODEL]", readable=False, help="A file written by 'kinetrace train'. Paths and zones need none."
        ),
    ],
    videos: Annotated[
        list[Path] | None, Argument(metavar="VIDEO...", readable=False, help="Videos, or folders of them.")
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write the timeline as .csv, .json, .vtt, .srt, .eaf, BORIS's .tsv, or .html to review it.",
        ),
    ] = None,
    summary: Annotated[bool, Option("--summary", help="Print counts, durations and first onsets instead.")] = False,
    bin_seconds: Annotated[
        float | None, Option("--bin", metavar="SECONDS", min=1, max=1e9, help="Summarise in bins of this length.")
    ] = None,
    summary_file: Annotated[Path | None, Option(metavar="FILE", help="Write the summary as CSV.")] = None,
    scores: Annotated[
        Path | None, Option(metavar="FILE", help="Write each action's probability over time, as .csv.")
    ] = None,
    clips: Annotated[Path | None, Option(metavar="DIR", help="Cut the events out, into a folder per action.")] = None,
    render: Annotated[Path | None, Option(metavar="FILE", help="Write the video with its labels, as .mp4.")] = None,
    explain: Annotated[
        bool, Option("--explain", help="With --render: colour trajectories by how they counted.")
    ] = False,
    paths: Annotated[
        Path | None, Option(metavar="FILE", help="Write each subject's path, speed and motion, as .csv.")
    ] = None,
    zone: Annotated[
        list[str] | None,
        Option(metavar="NAME=X,Y,W,H", help="Count the time in this box, circle (X,Y,R) or polygon. May be repeated."),
    ] = None,
    zones: Annotated[Path | None, Option(metavar="FILE", help="A table of zones, for all videos or by video.")] = None,
    scale: Annotated[
        str | None, Option(metavar="PIXELS=LENGTH", help="Give lengths in real units, as in 400=50cm.")
    ] = None,
    min_event: options.MinEvent = None,
    min_gap: options.MinGap = None,
    threshold: options.Thresholds = None,
    region: options.Region = None,
    regions: options.Regions = None,
    follow: options.Follow = None,
    tracks: options.Tracks = None,
    frame_rate: options.FrameRate = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
    jobs: options.Jobs = None,
    cache: options.CacheFolder = None,
    no_cache: options.NoCache = False,
    scheduler: options.Scheduler = None,
) -> None:
    """Find when each action happens in long recordings, who does it, and where they go."""
    with reporting() as reporter:
        from kinetrace.data.folders import VIDEO_ENDINGS, videos_named
        from kinetrace.detection import Measures, detect_all
        from kinetrace.io.areas import parse_zone
        from kinetrace.io.subjects import Subjects
        from kinetrace.model import Model
        from kinetrace.reports.outputs import Outputs
        from kinetrace.runtime.workers import open_workers
        from kinetrace.video.sources import stored_at

        subjects = Subjects.of(**parsing.subjects(region, regions, follow, tracks))
        measures = Measures.of([*map(parse_zone, zone or ()), *filter(None, [zones])], scale, paths is not None)
        named, loaded = videos or [], None
        if (subjects.move or measures.wanted) and (model.suffix.lower() in VIDEO_ENDINGS or os.path.isdir(model)):  # noqa: PTH112
            named, measures = [model, *named], replace(measures, wanted=True)
            summary = summary or as_json or not summary_file
        elif not named:
            raise UsageError("Give a model and videos; or, for paths alone, videos and --follow.")
        else:
            loaded = Model.load(model).on(device).adjusted(min_event, min_gap, parsing.thresholds(threshold))
        sources = [stored_at(path, frame_rate) for path in videos_named(named)]
        inputs = [model, *subjects.inputs, *filter(None, [zones])]
        outputs = Outputs(loaded, sources, output, render, explain, clips, summary_file, scores, inputs, paths)
        with open_workers(jobs, reporter.progress, parsing.cache_choice(cache, no_cache), scheduler) as workers:
            findings = outputs.collected(successes(detect_all(loaded, sources, subjects, measures, workers)))
            saved = outputs.write(findings, workers, bin_seconds)

        events = [event for each in findings for event in each.events]
        # Zones and real units show only in a summary.
        summary = summary or (
            not summary_file and (bin_seconds is not None or (bool(measures.zones or scale) and not paths))
        )
        tallies = [tally for each in findings for tally in each.tallies(bin_seconds)] if summary else []
        if as_json:
            print_json(tallies if summary else events)
        elif summary and findings:
            _print_summary(tallies)
        else:
            if findings and loaded and set(saved) <= {scores, paths}:
                print_events(events)
            for path in saved:
                say(f"Saved {path}")


def print_events(events: list["Event"]) -> None:
    if not events:
        say("None of the learned actions was found.")
        return
    rows = [
        (each.video, each.label, f"{each.start:.2f}", f"{each.end:.2f}", f"{each.confidence:.0%}") for each in events
    ]
    print_by_subject(["Video", "Label", "Start", "End", "Confidence"], rows, events)


def _print_summary(tallies: list["Tally"]) -> None:
    columns = {
        "From": "start",
        "To": "end",
        "Count": "count",
        "Total": "total",
        "Mean": "mean",
        "First onset": "first_onset",
        "Observed": "observed",
    }
    if any(each.doubtful for each in tallies):
        columns["In doubt"] = "doubtful"
    if unit := next((each.unit for each in tallies if each.unit), None):
        columns |= {
            f"Distance ({unit})": "distance",
            f"Speed ({unit}/s)": "speed",
            f"Motion ({unit}\N{SUPERSCRIPT TWO})": "motion",
        }
    rows = [
        (
            each.video,
            each.label,
            *(number(getattr(each, name), "d" if name == "count" else ".2f") for name in columns.values()),
        )
        for each in tallies
    ]
    print_by_subject(["Video", "Label", *columns], rows, tallies)
