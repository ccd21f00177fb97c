"""Results go to standard output; progress, warnings and errors go to standard error."""

import json
import logging
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from kinetrace.errors import KinetraceError, UsageError
from kinetrace.runtime.faults import explanation

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

log = logging.getLogger("kinetrace")


def plain(text: str) -> str:
    """Names must not steer the terminal. An address, typed in the wrong place, must not show its password."""
    text = re.sub(r"\b(rtsps?|https?):[/\\].*?(?=: |$)", r"\1://...", text, flags=re.IGNORECASE)
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: ascii(match[0])[1:-1], text)


def say(text: str = "") -> None:
    print(plain(text))


def number(value: float | None, style: str = ".2f") -> str:
    return "-" if value is None else format(value, style)


def print_json(value: object) -> None:
    import msgspec

    print(json.dumps(msgspec.to_builtins(value), indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    """Columns after the first `text_columns` are numbers. Nothing is wrapped or cut, so lines can be searched."""
    from rich.cells import cell_len

    lines = [[plain(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [
            cell + gap if at < text_columns else gap + cell
            for at, (cell, gap) in enumerate(zip(line, gaps, strict=True))
        ]
        print("  ".join(cells).rstrip())


def print_by_subject(
    header: list[str], rows: Iterable[Sequence[str]], items: Sequence[Any], text_columns: int = 2
) -> None:
    """A table that starts with videos. If the `items` of its rows have subjects, those follow the videos."""
    if any(each.subject for each in items):
        names = [
            (each.subject or "(all)") + " (in doubt)" * (getattr(each, "doubtful", False) is True) for each in items
        ]
        rows = [[row[0], name, *row[1:]] for row, name in zip(rows, names, strict=True)]
        print_table([header[0], "Subject", *header[1:]], rows, text_columns + 1)
    else:
        print_table(header, rows, text_columns)


class Reporter(logging.Handler):
    """Shows the library's messages, each once, and its progress: bars on a terminal, a line a stage elsewhere."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.failures: list[str] = []
        self._said: set[str] = set()
        self._bars: Progress | None = None
        self._tasks: dict[str, TaskID] = {}

    def emit(self, record: logging.LogRecord) -> None:
        failed = record.levelno >= logging.ERROR
        if self.note(f"Error: {record.getMessage()}" if failed else record.getMessage()) and failed:
            self.failures.append(record.getMessage())

    def note(self, message: str) -> bool:
        """Returns whether the message is new."""
        new = message not in self._said
        if new:
            self._said.add(message)
            print(plain(message), file=sys.stderr, flush=True)
        return new

    def progress(self, stage: str, done: int, total: int) -> None:
        if not sys.stderr.isatty():
            if total > 1:
                self.note(f"{stage}...")
            return
        if self._bars is None:
            from rich.console import Console
            from rich.progress import Progress

            self._bars = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._bars.start()
        if stage not in self._tasks:
            self._tasks[stage] = self._bars.add_task(stage)
        self._bars.update(self._tasks[stage], completed=done, total=total)
        if done == total:
            self._bars.remove_task(self._tasks.pop(stage))
        if not self._tasks:
            self.clear()

    def clear(self) -> None:
        if self._bars is not None:
            self._bars.stop()
        self._bars, self._tasks = None, {}


@contextmanager
def reporting() -> Iterator[Reporter]:
    """Run a command. The status is 1 if any input failed, 2 for wrong usage and 130 after Ctrl-C."""
    reporter, status = Reporter(), 0
    log.addHandler(reporter)
    try:
        yield reporter
    except KinetraceError as error:
        log.error("%s", error)
        status = 2 if isinstance(error, UsageError) else 1
    except BrokenPipeError:
        raise  # Typer ends quietly when the reader of the output has gone.
    except Exception as error:
        if (message := explanation(error)) is None:
            raise
        log.error("%s", message)
    except KeyboardInterrupt:
        status = 130
    finally:
        reporter.clear()
        log.removeHandler(reporter)
    if status or reporter.failures:
        raise typer.Exit(status or 1)
