from itertools import zip_longest
from typing import TYPE_CHECKING

from kinetrace.cli import options
from kinetrace.cli.console import number, print_json, print_table, reporting, say

if TYPE_CHECKING:
    from kinetrace.recognizer.model import Model


def info(model: options.ModelPath, as_json: options.Json = False) -> None:
    """Show what a model knows and how it looks at video."""
    with reporting():
        from kinetrace.recognizer.model_file import load

        if as_json:
            print_json(summary(load(model)))
        else:
            print_summary(load(model))


def summary(model: "Model") -> dict[str, object]:
    view = model.analysis.view
    return {
        "method": model.method,
        "classes": model.classes,
        "actions": model.actions,
        "time_used": model.time_used,
        "timing": dict(zip(model.classes, model.timings, strict=False)),
        "size": view.size,
        "frame_rate": view.frame_rate,
        "crop": view.crop,
        "features": {"kind": model.analysis.extractor.name, **vars(model.analysis.extractor)},
        "network": _network(model),
        "seed": model.seed,
    }


def _network(model: "Model") -> dict[str, object] | None:
    if (network := model.analysis.network) is None:
        return None
    parts = {"clips": model.classifier and model.classifier.svm, "timelines": model.detector}
    shares = {name: part.machines.share for name, part in parts.items() if part and part.machines.share is not None}
    described = {name: value for name, value in vars(network).items() if name in ("source", "revision", "width")}
    return {"kind": network.name, **described, **{f"share_in_{name}": share for name, share in shares.items()}}


def print_summary(model: "Model") -> None:
    view, extractor = model.analysis.view, model.analysis.extractor
    crop = "" if view.crop is None else ", cropped to " + ",".join(f"{share:.3g}" for share in view.crop)
    say(f"Method: {model.method}, seed {model.seed}")
    seen = (
        "the video's own size and rate"
        if view.size is None
        else f"{view.size} lines at {view.frame_rate:g} frames a second"
    )
    say(f"View: {seen}{crop}")
    names = ", ".join(channel.name for channel in extractor.channels)
    say(f"Features: {extractor.name} of {extractor.reach} frames" + (names and f", with {names}"))
    if network := _network(model):
        say(
            "Network: "
            + ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in network.items()).removeprefix("kind ")
        )
    say()
    rows = []
    for action, timing in zip_longest(model.actions, model.timings):
        name = action.name + (" (instant)" if timing and timing.instant else " (still)" if action.still else "")
        shortest = (timing.shortest_event, timing.shortest_gap) if timing else (None, None)
        rows.append([name, str(action.examples), *map(number, (action.seconds, *shortest))])
    if model.time_used is not None:
        rows += [
            [name, "", number(seconds), "", ""]
            for name, seconds in zip(["(background)", "(not used)"], vars(model.time_used).values(), strict=True)
        ]
    print_table(["Action", "Examples", "Seconds", "Shortest event", "Shortest gap"], rows)
