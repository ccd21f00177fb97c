"""The options for features, methods and where the work is done, declared once for the commands that share them."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option


def _option(kind: Any, *flags: str, metavar: str | None = None, help: str) -> Any:
    return Annotated[kind | None, Option(*flags, metavar=metavar, help=help, show_default=False)]


FEATURES = {
    "size": _option(int, metavar="PIXELS", help="The shorter side of the analysed picture."),
    "crop": _option(str, metavar="X,Y,W,H", help="Look only at this box: in pixels, or in shares of the picture."),
    "compensate_camera": _option(
        bool, "--camera-compensation/--no-camera-compensation", help="Take the camera's own motion out.  [default: on]"
    ),
    "features": _option(str, metavar="KIND", help="trajectories (scalable), pyramid or stip.  [default: the method's]"),
    "descriptors": _option(str, metavar="LIST", help="Some of shape,hog,hof,mbhx,mbhy,scene."),
    "voting": _option(
        str, metavar="RULE", help="A pixel votes with its magnitude, or with a unit.  [default: magnitude]"
    ),
    "length": _option(int, "--length", "-L", metavar="FRAMES", help="The length of a track.  [default: 15]"),
    "stride": _option(int, "--stride", "-W", metavar="PIXELS", help="The distance between new tracks.  [default: 5]"),
    "patch": _option(int, "--patch", "-N", metavar="PIXELS", help="The side of the smallest patch.  [default: 32]"),
    "space_cells": _option(int, "--space-cells", "-s", metavar="N", help="Cells along a patch's side.  [default: 2]"),
    "time_cells": _option(int, "--time-cells", "-t", metavar="N", help="Cells along a track.  [default: 3]"),
    "scales": _option(int, "--scales", "-A", metavar="N", help="The most scales.  [default: 6; pyramid 8]"),
}
LEARNING = FEATURES | {
    "words": _option(int, metavar="N", help="The size of each vocabulary.  [default: 64; hybrid 1024; spectral 35]"),
    "kernel": _option(str, metavar="NAME", help="The SVM's kernel, linear or rbf.  [default: the method's]"),
    "hcrf": _option(bool, help="Read the sequence of windows with an HCRF.  [default: the method's]"),
    "neighbours": _option(int, metavar="N", help="spectral: the points in each word's set.  [default: 160]"),
    "backbone": _option(
        str, metavar="NAME|DIR", help="fusion: a pretrained network.  [default: microsoft/xclip-base-patch32]"
    ),
    "width": _option(float, metavar="SHARE", help="inception: its channels; 1 is GoogLeNet's.  [default: 0.25]"),
    "epochs": _option(
        int, metavar="N", help="inception: the passes over the examples.  [default: 30, or more if they are few]"
    ),
}
RUNNING = {
    "jobs": _option(int, "--jobs", "-j", metavar="N", help="Threads to use.  [default: all cores]"),
    "cache": _option(Path, metavar="DIR", help="Keep the cache here.  [default: the user's cache folder]"),
    "no_cache": _option(bool, "--no-cache", help="Neither read nor write the cache."),
    "scheduler": _option(str, metavar="ADDRESS", help="Work on this Dask scheduler's machines."),
}

Command = Callable[..., None]


def with_settings(declared: dict[str, Any]) -> Callable[[Command], Command]:
    """Put the `declared` options in the place of a command's `settings`, and hand it those that were given.

    Its `running` becomes the options that say where the work is done, as arguments for `working`.
    """

    def decorate(command: Command) -> Command:
        @wraps(command)
        def collecting(**arguments: Any) -> None:
            given = {name: value for name in declared if (value := arguments.pop(name)) is not None}
            if declared:
                arguments["settings"] = given | ({"crop": _crop(given["crop"])} if "crop" in given else {})
            running = {name: arguments.pop(name) for name in RUNNING}
            running["cache"] = not running.pop("no_cache") and (running["cache"] or True)
            command(**arguments, running=running)

        own = [each for each in inspect.signature(command).parameters.values() if each.kind != each.KEYWORD_ONLY]
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in (RUNNING | declared).items()
        ]
        vars(collecting)["__signature__"] = inspect.Signature([*own, *added])
        collecting.__annotations__ = {each.name: each.annotation for each in [*own, *added]}
        return collecting

    return decorate


def _crop(text: str) -> tuple[float, ...]:
    try:
        left, top, width, height = map(float, text.split(","))
    except ValueError:
        raise BadParameter("give four numbers, such as 100,50,640,480", param_hint="--crop") from None
    return left, top, width, height
