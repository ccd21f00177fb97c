"""What must hold of a project after every edit, whichever tab made it."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from kinetrace.errors import UsageError
from kinetrace.io.labels.rows import IGNORED, WATCHED, label_key
from kinetrace.io.project_file import Contents
from kinetrace.io.project_items import Action, Change, Item, Label, Mark, Region, Settings, Watched, Zone
from kinetrace.io.project_subjects import region_of, zone_of
from kinetrace.timeline.movement import Scale

END_SLACK_SECONDS = 0.01


def check_consistent(contents: Contents, changes: Sequence[Change]) -> None:
    """Raises `UsageError`. `contents` has the `changes` already."""
    for item in (change.after for change in changes if change.after is not None):
        _check_item(contents, item)
    kinds = {type(item) for change in changes for item in (change.before, change.after)}
    if Action in kinds:
        _check_actions(contents)
    if Region in kinds:
        _check_distinct("regions", ((each.name.casefold(), each.video) for each in contents.all(Region)))


def _check_item(contents: Contents, item: Item) -> None:
    if (video := getattr(item, "video", None)) is not None and video not in contents.videos:
        raise UsageError("That video is not in the project.")
    if isinstance(item, Settings) != (item.id == "settings"):
        raise UsageError("The settings, and nothing else, have the id 'settings'.")
    # Making these checks them.
    if isinstance(item, Region):
        region_of(item)
    elif isinstance(item, Zone):
        zone_of(item)
    elif isinstance(item, Settings):
        Scale.parse(item.scale)
    if isinstance(item, Mark):
        duration = contents.videos[item.video].duration or float("inf")
        if not item.start <= item.end <= duration + END_SLACK_SECONDS or item.start >= duration:
            raise UsageError(f"From {item.start:g} s to {item.end:g} s is no span of this video.")
        if item.action is not None and not isinstance(contents.items.get(item.action), Action):
            raise UsageError("That action has been removed, so the label was not saved.")
        if isinstance(item, Label if item.action is None else Watched):
            raise UsageError("A label has an action, and watched time has none.")


def _check_actions(contents: Contents) -> None:
    """Names must stay apart when the project is read as a label file."""
    names = [label_key(action.name) for action in contents.actions.values()]
    if {"", WATCHED, IGNORED} & set(names):
        raise UsageError(f"An action needs a name other than '{WATCHED}' and '{IGNORED}'.")
    _check_distinct("actions", ((name, None) for name in names))
    if any(mark.action is not None and mark.action not in contents.actions for mark in contents.all(Mark)):
        raise UsageError("That action still has labels, so it was not removed.")


def _check_distinct(what: str, names: Iterable[tuple[str, Hashable]]) -> None:
    """Each name comes with the place within which it must be the only one."""
    for (name, _), count in Counter(names).items():
        if count > 1:
            raise UsageError(f"Two {what} would be called '{name}'. Choose another name.")
