"""The command line: parsing and printing only. Commands import the library late, so that help is instant."""

import gc
import os
import signal
import sys
from io import TextIOWrapper

import typer

from kinetrace import __version__
from kinetrace.cli import (
    cache,
    check,
    demo,
    detect,
    evaluate,
    extract,
    info,
    labels,
    predict,
    search,
    studio,
    train,
    watch,
)
from kinetrace.cli.repeats import RefusingRepeats

app = typer.Typer(
    help="Learn actions from your own videos and recognise them. Start with 'kinetrace demo'.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo.demo,
    studio.studio,
    check.check,
    labels.labels,
    train.train,
    predict.predict,
    detect.detect,
    search.search,
    watch.watch,
    evaluate.evaluate,
    extract.extract,
    info.info,
    cache.cache,
):
    takes_more = command in (check.check, train.train, evaluate.evaluate, watch.watch)
    app.command(cls=RefusingRepeats, context_settings={"allow_extra_args": takes_more})(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"kinetrace {__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: bool = typer.Option(False, "--version", callback=_show_version, help="Show the version."),
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):  # A name must never fail to print, whatever the code page.
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # A batch system's notice tidies up like Ctrl-C.
    gc.set_threshold(700, 10, 200)  # Imports would set off several full searches; young garbage goes as usual.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its threads would never be used.
    if {"predict", "detect", "train", "evaluate", "extract", "check", "search"} & set(
        sys.argv[1:2]
    ) and "--help" not in sys.argv:
        from kinetrace.runtime.subprocesses import start_early

        start_early()
    try:
        app(prog_name="kinetrace")
    finally:
        gc.freeze()  # Searching Numba's objects for cycles at exit would take a fifth of a short command.
