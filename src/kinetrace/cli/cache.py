from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kinetrace.cli import options
from kinetrace.cli.console import print_json, reporting, say


class Action(StrEnum):
    SHOW = "show"
    CLEAR = "clear"


def cache(
    action: Annotated[Action, Argument(help="Clearing deletes only the cache's own files.")] = Action.SHOW,
    folder: Annotated[Path | None, Option("--cache", metavar="DIR", help="Another cache than the usual one.")] = None,
    as_json: options.Json = False,
) -> None:
    """Show or clear the cache of features and results."""
    with reporting():
        from kinetrace.runtime.cache import Cache, size_limit

        chosen = Cache.chosen(folder or True)
        if action == Action.CLEAR:
            chosen.shrink(0)
        entries = chosen.entries()
        size = sum(size for _, size in entries)
        if as_json:
            print_json(
                {"folder": str(chosen.folder), "entries": len(entries), "bytes": size, "limit": int(size_limit())}
            )
        else:
            say(f"Folder: {chosen.folder}")
            say(f"Entries: {len(entries):,}")
            say(f"Size: {size / 1e6:,.1f} MB of at most {size_limit() / 1e6:,.0f} MB")
