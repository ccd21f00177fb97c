from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from kinetrace.cli import options, shared
from kinetrace.cli.console import number, print_json, print_table, reporting, say
from kinetrace.errors import successes

if TYPE_CHECKING:
    from kinetrace.timeline.segments import Segment
    from kinetrace.timeline.summary import Tally


@shared.with_options(shared.running)
def detect(
    model: options.ModelPath,
    videos: options.Videos,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write the timeline as .csv, .json, .vtt, .srt, .eaf, or .html to review it.",
        ),
    ] = None,
    summary: Annotated[bool, Option("--summary", help="Print counts, durations and first onsets instead.")] = False,
    bin_seconds: Annotated[
        float | None, Option("--bin", metavar="SECONDS", min=1, max=1e9, help="Summarise in bins of this length.")
    ] = None,
    summary_file: Annotated[Path | None, Option(metavar="FILE", help="Write the summary as CSV.")] = None,
    clips: Annotated[Path | None, Option(metavar="DIR", help="Cut the events out, into a folder per action.")] = None,
    render: Annotated[Path | None, Option(metavar="FILE", help="Write the video with its labels, as .mp4.")] = None,
    explain: Annotated[
        bool, Option("--explain", help="With --render: colour trajectories by how they counted.")
    ] = False,
    min_event: options.MinEvent = None,
    min_gap: options.MinGap = None,
    frame_rate: options.FrameRate = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
    **given: Any,
) -> None:
    """Find when each action happens in long recordings."""
    with reporting() as reporter:
        from kinetrace.datasets.folders import videos_named
        from kinetrace.recognizer.analysis import Part
        from kinetrace.recognizer.model_file import load
        from kinetrace.reports.outputs import Outputs
        from kinetrace.runtime.workers import working
        from kinetrace.timeline.summary import summarise
        from kinetrace.video.sources import stored_at

        recogniser = load(model).on(device).with_shortest(min_event, min_gap)
        sources = [stored_at(path, frame_rate) for path in videos_named(videos)]
        outputs = Outputs(recogniser, sources, output, render, explain, clips, summary_file, [model])
        with working(progress=reporter.progress, **given) as workers:
            timelines = list(successes(recogniser.timelines(list(map(Part, sources)), workers)))
            saved = outputs.write(timelines, workers, bin_seconds)
        tallies = [tally for timeline in timelines for tally in summarise(timeline, recogniser.classes, bin_seconds)]

        segments = [segment for timeline in timelines for segment in timeline.segments]
        summary = summary or (bin_seconds is not None and not summary_file)
        if as_json:
            print_json(tallies if summary else segments)
        elif summary and timelines:
            _print_summary(tallies)
        elif saved:
            for path in saved:
                say(f"Saved {path}")
        elif timelines:
            print_segments(segments)


def print_segments(segments: list["Segment"]) -> None:
    if not segments:
        say("None of the learned actions was found.")
        return
    rows = [
        (each.video, each.label, f"{each.start:.2f}", f"{each.end:.2f}", f"{each.confidence:.0%}") for each in segments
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
