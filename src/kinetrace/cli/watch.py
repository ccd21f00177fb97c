import json
import signal
from pathlib import Path
from typing import Annotated

from typer import Argument, Context

from kinetrace.cli import options, parsing
from kinetrace.cli.console import plain, reporting
from kinetrace.errors import UsageError


def watch(
    context: Context,
    model: options.ModelPath,
    source: Annotated[str, Argument(metavar="SOURCE", help="A camera's number, an RTSP or HTTP address, or a file.")],
    region: options.Region = None,
    regions: options.Regions = None,
    follow: options.Follow = None,
    tracks: options.Tracks = None,
    min_event: options.MinEvent = None,
    min_gap: options.MinGap = None,
    threshold: options.Thresholds = None,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Report actions as they start and end in a live stream. Stop with Ctrl-C."""
    with reporting() as reporter:
        if context.args:  # Typer's own message would repeat them, password and all.
            raise UsageError("watch takes one model and one source. Put an address with spaces in quotes.")
        from kinetrace.model import Model
        from kinetrace.video.live import LiveSource

        live, watcher = (
            LiveSource(source),
            Model.load(model)
            .on(device)
            .watcher(
                **parsing.subjects(region, regions, follow, tracks),
                video=source if Path(source).is_file() else None,
                min_event=min_event,
                min_gap=min_gap,
                threshold=parsing.thresholds(threshold),
            ),
        )
        # The loop looks at the flag between pictures, so that no start is ever left without its end.
        handlers = {number: signal.signal(number, lambda *_: live.stop()) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            reporter.note(f"Watching {live.name}. Stop with Ctrl-C.")
            for event in watcher.follow(live):
                who = f"{plain(event.subject)}{' (in doubt)' * event.doubtful}: " if event.subject else ""
                line = f"{event.time:10.2f} s  {event.event:<5}  {who}{plain(event.label)}  {event.confidence:.0%}"
                print(json.dumps(vars(event)) if as_json else line, flush=True)
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
