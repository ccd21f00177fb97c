from typing import TYPE_CHECKING, Any

from kinetrace.cli import options
from kinetrace.cli.console import number, print_json, print_table, reporting, say

if TYPE_CHECKING:
    from kinetrace.model import Model


def info(model: options.ModelPath, as_json: options.Json = False) -> None:
    """Show what a model knows and how it looks at video."""
    with reporting():
        from kinetrace.model import Model

        if as_json:
            print_json(summary(Model.load(model)))
        else:
            print_summary(Model.load(model))


def summary(model: "Model") -> dict[str, object]:
    view = model.embedder.analysis.view
    return {
        "method": model.method,
        "classes": model.classes,
        "actions": model.actions,
        "time_used": model.time_used,
        "timing": model.timings,
        "context": _context(model),
        "size": view.size,
        "frame_rate": view.frame_rate,
        "crop": view.crop,
        "follows": model.followed_names if model.embedder.analysis.followed else None,
        "features": {"kind": model.embedder.analysis.extractor.name, **vars(model.embedder.analysis.extractor)},
        "network": _network(model),
        "seed": model.seed,
    }


def _context(model: "Model") -> dict[str, Any] | None:
    """What the head has chosen to look at."""
    if not model.detectors:
        return None
    detector = model.required_detector
    before, after = (
        round((steps + model.embedder.margin) * model.embedder.analysis.step_seconds, 1)
        for steps in detector.head.reach
    )
    return {
        "before": before,
        "after": after,
        "streams": detector.head.streams,
        "order": detector.segmenter.order_costs is not None,
    }


def _network(model: "Model") -> dict[str, object] | None:
    if (network := model.embedder.analysis.network) is None:
        return None
    parts = {
        "clips": model.clip_head and model.clip_head.svm,
        "timelines": next((each.projection for each in model.embedder.streams), None),
    }
    shares = {
        name: share for name, part in parts.items() if (share := getattr(part, "network_share", None)) is not None
    }
    described = {name: value for name, value in vars(network).items() if name in ("source", "revision", "width")}
    return {"kind": network.name, **described, **{f"share_in_{name}": share for name, share in shares.items()}}


def print_summary(model: "Model") -> None:
    view, extractor = model.embedder.analysis.view, model.embedder.analysis.extractor
    crop = "" if view.crop is None else ", cropped to " + ",".join(f"{share:.3g}" for share in view.crop)
    say(f"Method: {model.method}, seed {model.seed}")
    seen = (
        "the video's own size and rate"
        if view.size is None
        else f"{view.size} lines at {view.frame_rate:g} frames a second"
    )
    overhead = ", from overhead" * model.embedder.analysis.overhead
    say(f"View: {seen}{crop}{overhead}")
    if model.embedder.analysis.followed:
        say(f"Follows in each region, unless told otherwise: {', '.join(model.followed_names or ['1'])}")
    names = ", ".join(channel.name for channel in extractor.channels)
    say(f"Features: {extractor.name} of {extractor.reach} frames" + (names and f", with {names}"))
    if network := _network(model):
        say(
            "Network: "
            + ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in network.items()).removeprefix("kind ")
        )
    if context := _context(model):
        order = ", and the order of actions" if context["order"] else ""
        streams = ", ".join(context["streams"])
        say(f"Context: {context['before']} s before and {context['after']} s after, of {streams}{order}")
    say()
    rows = []
    for action in model.actions:
        timing = model.timings.get(action.name)
        kinds = {
            "no events": action.background,
            "of a group": action.of_group,
            "instant": timing and timing.instant,
            "repeats": timing and timing.cycle is not None,
            "still": action.still,
        }
        name = action.name + next((f" ({kind})" for kind, applies in kinds.items() if applies), "")
        shortest = (timing.shortest_event, timing.shortest_gap) if timing else (None, None)
        rows.append([name, str(action.examples), *map(number, (action.seconds, *shortest))])
    if model.time_used is not None:
        rows += [
            [name, "", number(seconds), "", ""]
            for name, seconds in zip(["(background)", "(not used)"], vars(model.time_used).values(), strict=True)
        ]
    print_table(["Action", "Examples", "Seconds", "Shortest event", "Shortest gap"], rows)
