"""Groups of options that several commands share. Each group turns its options into keywords for the API."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Context, Option

from kinetrace.cli import options
from kinetrace.cli.console import reporting

Keywords = dict[str, Any]
Command = Callable[..., None]


class GroupSource(StrEnum):
    NAME = "name"
    PATH = "path"


def _option(metavar: str | None, help: str, *flags: str) -> Any:
    return Option(*flags, metavar=metavar, help=help, show_default=False)


def examples(
    context: Context,
    labels: Annotated[
        list[Path] | None,
        _option("FILE", "A label file or a folder of them. May be repeated, or followed by more.", "--labels"),
    ] = None,
    only: Annotated[
        list[str] | None, _option("NAME", "Use only this subject's or tier's labels.", "--subject", "--tier")
    ] = None,
    label_rate: Annotated[float | None, _option("FPS", "The frame rate of labels that count frames.")] = None,
    all_watched: Annotated[
        bool, _option(None, "Every labelled video was looked through from start to end.", "--all-watched")
    ] = False,
    method: Annotated[
        str, Option(metavar="NAME", help="motion, fusion, hybrid, spectral, spectral-paper or inception.")
    ] = "motion",
    groups: Annotated[
        str | None, _option("REGEX", "Its first capture in the file name is the clip's person or source video.")
    ] = None,
    groups_from: Annotated[
        GroupSource, Option(help="Match --groups against the file name or the whole path.")
    ] = GroupSource.NAME,
    frame_rate: options.FrameRate = None,
) -> Keywords:
    """Words after the first label file, as a shell's `--labels *.csv` gives them, are label files too."""
    from kinetrace.datasets.annotated import Labels

    if not labels and context.args:
        raise BadParameter("give one folder", param_hint="DATA")
    if not labels and (only or label_rate is not None or all_watched):
        raise BadParameter("--subject, --tier, --label-rate and --all-watched need it", param_hint="--labels")
    files = Labels([*labels, *map(Path, context.args)], only or (), label_rate, all_watched) if labels else None
    return {
        "labels": files,
        "method": method,
        "groups": groups,
        "groups_from": groups_from.value,
        "frame_rate": frame_rate,
    }


def running(
    jobs: options.Jobs = None,
    cache: Annotated[Path | None, _option("DIR", "Keep the cache here.  [default: the user's cache folder]")] = None,
    no_cache: Annotated[bool, _option(None, "Neither read nor write the cache.", "--no-cache")] = False,
    scheduler: Annotated[str | None, _option("ADDRESS", "Work on this Dask scheduler's machines.")] = None,
) -> Keywords:
    return {"jobs": jobs, "cache": not no_cache and (cache or True), "scheduler": scheduler}


def extraction(
    size: Annotated[int | None, _option("PIXELS", "The shorter side of the analysed picture.")] = None,
    crop: Annotated[
        str | None, _option("X,Y,W,H", "Look only at this box: in pixels, or in shares of the picture.")
    ] = None,
    compensate_camera: Annotated[
        bool | None,
        _option(
            None, "Take the camera's own motion out.  [default: on]", "--camera-compensation/--no-camera-compensation"
        ),
    ] = None,
    features: Annotated[
        str | None, _option("KIND", "trajectories (scalable), pyramid or stip.  [default: the method's]")
    ] = None,
    descriptors: Annotated[str | None, _option("LIST", "Some of shape,hog,hof,mbhx,mbhy,scene.")] = None,
    voting: Annotated[
        str | None, _option("RULE", "A pixel votes with its magnitude, or with a unit.  [default: magnitude]")
    ] = None,
    length: Annotated[int | None, _option("FRAMES", "The length of a track.  [default: 15]", "--length", "-L")] = None,
    stride: Annotated[
        int | None, _option("PIXELS", "The distance between new tracks.  [default: 5]", "--stride", "-W")
    ] = None,
    patch: Annotated[
        int | None, _option("PIXELS", "The side of the smallest patch.  [default: 32]", "--patch", "-N")
    ] = None,
    space_cells: Annotated[
        int | None, _option("N", "Cells along a patch's side.  [default: 2]", "--space-cells", "-s")
    ] = None,
    time_cells: Annotated[int | None, _option("N", "Cells along a track.  [default: 3]", "--time-cells", "-t")] = None,
    scales: Annotated[int | None, _option("N", "The most scales.  [default: 6; pyramid 8]", "--scales", "-A")] = None,
) -> Keywords:
    return _given(locals() | {"crop": None if crop is None else _crop(crop)})


def learning(
    words: Annotated[
        int | None, _option("N", "The size of each vocabulary.  [default: 64; hybrid 1024; spectral 35]")
    ] = None,
    kernel: Annotated[str | None, _option("NAME", "The SVM's kernel, linear or rbf.  [default: the method's]")] = None,
    hcrf: Annotated[
        bool | None, _option(None, "Read the sequence of windows with an HCRF.  [default: the method's]")
    ] = None,
    neighbours: Annotated[int | None, _option("N", "spectral: the points in each word's set.  [default: 160]")] = None,
    backbone: Annotated[
        str | None, _option("NAME|DIR", "fusion: a pretrained network.  [default: microsoft/xclip-base-patch32]")
    ] = None,
    width: Annotated[
        float | None, _option("SHARE", "inception: its channels; 1 is GoogLeNet's.  [default: 0.25]")
    ] = None,
    epochs: Annotated[
        int | None, _option("N", "inception: the passes over the examples.  [default: 30, or more if they are few]")
    ] = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
) -> Keywords:
    return _given(locals())


def _given(values: Keywords) -> Keywords:
    return {name: value for name, value in values.items() if value is not None}


def _crop(text: str) -> tuple[float, ...]:
    try:
        left, top, width, height = map(float, text.split(","))
    except ValueError:
        raise BadParameter("give four numbers, such as 100,50,640,480", param_hint="--crop") from None
    return left, top, width, height


def with_options(*groups: Callable[..., Keywords]) -> Callable[[Command], Command]:
    """Add the options of some `groups` to a command, which gets their keywords as its `**given`."""
    added = {group: inspect.signature(group).parameters for group in groups}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def collecting(**arguments: Any) -> None:
            given: Keywords = {}
            with reporting():
                for group, names in added.items():
                    given |= group(**{name: arguments.pop(name) for name in names})
            command(**arguments, **given)

        *own, _ = inspect.signature(command).parameters.values()
        every = own + [each.replace(kind=each.KEYWORD_ONLY) for group in added.values() for each in group.values()]
        vars(collecting)["__signature__"] = inspect.Signature(every)
        collecting.__annotations__ = {each.name: each.annotation for each in every}
        return collecting

    return decorate
