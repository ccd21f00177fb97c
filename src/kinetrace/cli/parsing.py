"""Turns the values of options into the arguments of the API."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from typer import BadParameter

if TYPE_CHECKING:
    from kinetrace.features.track_settings import Voting
    from kinetrace.heads.svm import Kernel
    from kinetrace.io.label_files import Labels
    from kinetrace.options import FeatureSettings, LearningSettings


def label_files(
    files: list[Path] | None,
    more: list[str],
    corrections: list[Path] | None,
    add_up: bool,
    only: list[str] | None,
    rate: float | None,
    all_watched: bool,
    layout: dict[str, Any],
) -> "Labels | None":
    """Words after the first label file, as a shell's `--labels *.csv` gives them, are `more` label files."""
    from kinetrace.io.label_files import Labels

    if more and not files:
        if not corrections:
            raise BadParameter("give one folder", param_hint="DATA")
        corrections, more = [*corrections, *map(Path, more)], []
    if files or corrections:
        return Labels(
            [*(files or []), *map(Path, more)], only or (), rate, all_watched, corrections or (), add_up, **layout
        )
    if only or rate is not None or all_watched or add_up or any(layout.values()):
        raise BadParameter("the options that say how to read labels need it", param_hint="--labels")
    return None


def label_layout(
    label_format: str | None, columns: list[str] | None, unit: str | None, encoding: str | None, modifiers: bool
) -> dict[str, Any]:
    """Keyword arguments of `Labels`."""
    if not all("=" in text for text in columns or ()):
        raise BadParameter("give a role and a heading, such as start=Anfang", param_hint="--label-column")
    by_role = {role.strip(): name.strip() for role, _, name in (text.partition("=") for text in columns or ())}
    return {"format": label_format, "columns": by_role, "unit": unit, "encoding": encoding, "modifiers": modifiers}


def subjects(
    region: list[str] | None, regions: Path | None, follow: str | None, tracks: list[Path] | None
) -> dict[str, Any]:
    """The keyword arguments `regions`, `follow` and `tracks`."""
    from kinetrace.io.areas import parse_region

    if follow is not None and not follow.strip("0"):
        raise BadParameter("give 1 or more", param_hint="--follow")
    return {
        "regions": [*map(parse_region, region or ()), *filter(None, [regions])],
        "follow": follow and (int(follow) if follow.removeprefix("-").isdecimal() else follow.split(",")),
        "tracks": tracks,
    }


def cache_choice(folder: Path | None, no_cache: bool) -> Path | bool:
    return not no_cache and (folder or True)


def thresholds(texts: list[str] | None) -> dict[str | None, float] | None:
    """By action; one with no name is under None."""
    try:
        return (
            {name or None: float(value) for name, _, value in (text.rpartition("=") for text in texts)}
            if texts
            else None
        )
    except ValueError:
        raise BadParameter("give a probability such as 0.8, or walk=0.8", param_hint="--threshold") from None


def feature_settings(
    size: int | None,
    crop: str | None,
    compensate_camera: bool | None,
    overhead: bool,
    features: str | None,
    descriptors: str | None,
    voting: str | None,
    length: int | None,
    stride: int | None,
    patch: int | None,
    space_cells: int | None,
    time_cells: int | None,
    scales: int | None,
) -> "FeatureSettings":
    return {
        "size": size,
        "crop": None if crop is None else _crop(crop),
        "compensate_camera": compensate_camera,
        "overhead": overhead or None,
        "features": features,
        "descriptors": descriptors,
        "voting": cast("Voting | None", voting),
        "length": length,
        "stride": stride,
        "patch": patch,
        "space_cells": space_cells,
        "time_cells": time_cells,
        "scales": scales,
    }


def learning_settings(
    words: int | None,
    kernel: str | None,
    hcrf: bool | None,
    neighbours: int | None,
    backbone: str | None,
    width: float | None,
    epochs: int | None,
) -> "LearningSettings":
    return {
        "words": words,
        "kernel": cast("Kernel | None", kernel),
        "hcrf": hcrf,
        "neighbours": neighbours,
        "backbone": backbone,
        "width": width,
        "epochs": epochs,
    }


def _crop(text: str) -> tuple[float, float, float, float]:
    try:
        left, top, width, height = map(float, text.split(","))
    except ValueError:
        raise BadParameter("give four numbers, such as 100,50,640,480", param_hint="--crop") from None
    return left, top, width, height
