from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kinetrace.cli import options, parsing
from kinetrace.cli.console import print_by_subject, print_json, reporting, say
from kinetrace.errors import DataError, UsageError


def search(
    video: Annotated[Path, Argument(metavar="VIDEO", readable=False, help="The video that shows the example.")],
    start: Annotated[str, Argument(metavar="START", help="When the example starts, such as 62.5 or 1:02.5.")],
    end: Annotated[str, Argument(metavar="END", help="When it ends; the same time for an instant.")],
    videos: options.Videos,
    top: Annotated[int, Option(metavar="N", help="The most matches to give.")] = 10,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="Look at the videos as this model does.  [default: learned from them]")
    ] = None,
    subject: Annotated[str | None, Option(metavar="NAME", help="Who shows the example, among several.")] = None,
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
) -> None:
    """Find more events like one example. It needs no labels and no model."""
    with reporting() as reporter:
        from kinetrace import searching

        matches = searching.search(
            video,
            _seconds(start, "START"),
            _seconds(end, "END"),
            videos,
            top=top,
            model=model,
            subject=subject,
            **parsing.subjects(region, regions, follow, tracks),
            frame_rate=frame_rate,
            jobs=jobs,
            cache=parsing.cache_choice(cache, no_cache),
            scheduler=scheduler,
            progress=reporter.progress,
        )
        if as_json:
            print_json(matches)
        elif matches:
            rows = [(each.video, f"{each.start:.2f}", f"{each.end:.2f}", f"{each.score:.2f}") for each in matches]
            print_by_subject(["Video", "Start", "End", "Score"], rows, matches, text_columns=1)
        else:
            say("Nothing like the example was found.")


def _seconds(text: str, name: str) -> float:
    from kinetrace.io.labels.rows import seconds

    try:
        return seconds(text, name)
    except DataError as error:
        raise UsageError(str(error)) from None
