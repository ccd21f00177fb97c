from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from kinetrace.cli import options, parsing
from kinetrace.cli.console import number, print_json, print_table, reporting, say
from kinetrace.errors import successes

if TYPE_CHECKING:
    from kinetrace.data.events import Event
    from kinetrace.timeline.summary import Tally


def detect(
    model: options.ModelPath,
    videos: options.Videos,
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
    min_event: options.MinEvent = None,
    min_gap: options.MinGap = None,
    threshold: options.Thresholds = None,
    frame_rate: options.FrameRate = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
    jobs: options.Jobs = None,
    cache: options.CacheFolder = None,
    no_cache: options.NoCache = False,
    scheduler: options.Scheduler = None,
) -> None:
    """Find when each action happens in long recordings."""
    with reporting() as reporter:
        from kinetrace.data.folders import videos_named
        from kinetrace.embedding.analysis import Part
        from kinetrace.model import Model
        from kinetrace.reports.outputs import Outputs
        from kinetrace.runtime.workers import open_workers
        from kinetrace.timeline.summary import summarize
        from kinetrace.video.sources import stored_at

        loaded = Model.load(model).on(device).adjusted(min_event, min_gap, parsing.thresholds(threshold))
        sources = [stored_at(path, frame_rate) for path in videos_named(videos)]
        outputs = Outputs(loaded, sources, output, render, explain, clips, summary_file, scores, [model])
        with open_workers(jobs, reporter.progress, parsing.cache_choice(cache, no_cache), scheduler) as workers:
            timelines = outputs.timelines(successes(loaded.score_videos(list(map(Part, sources)), workers)))
            saved = outputs.write(timelines, workers, bin_seconds)
        tallies = [tally for timeline in timelines for tally in summarize(timeline, list(loaded.timings), bin_seconds)]

        events = [event for timeline in timelines for event in timeline.events]
        summary = summary or (bin_seconds is not None and not summary_file)
        if as_json:
            print_json(tallies if summary else events)
        elif summary and timelines:
            _print_summary(tallies)
        else:
            if timelines and set(saved) <= {scores}:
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
    print_table(["Video", "Label", "Start", "End", "Confidence"], rows, text_columns=2)


def _print_summary(tallies: list["Tally"]) -> None:
    rows = [
        (
            each.video,
            each.label,
            *map(number, (each.start, each.end)),
            str(each.count),
            *map(number, (each.total, each.mean, each.first_onset)),
        )
        for each in tallies
    ]
    print_table(["Video", "Label", "From", "To", "Count", "Total", "Mean", "First onset"], rows, text_columns=2)
