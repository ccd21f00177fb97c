"""Works out which clips show the same person or come from the same source video."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

from kinetrace.data.dataset import Dataset, Recording
from kinetrace.errors import DataError, UsageError

GroupsFrom = Literal["name", "path"]

# Patterns on the file name without its ending; {label} is the clip's class. The order matters.
NAMINGS = [
    ("UCF", "source group", r"v_.+_g(\d+)_c\d+"),
    ("UCF11", "source group", r"v_.+_(\d\d)_\d\d"),
    ("KTH", "person", r"person(\d+)_[a-z]+_d\d.*"),
    ("IXMAS", "actor", r"([a-z]+)\d_\d\d_[a-z-]+_cam\d.*"),
    ("HMDB51", "source video", r"(.+?)(?:_{label})?_[a-z]_[cn]m_np\d+_[a-z]+_[a-z]+_\d+"),
    ("Olympic Sports", "source video", r"([\w-]{11})_\d{5}_\d{5}"),
    ("Kinetics", "source video", r"([\w-]{11})_\d{6}_\d{6}"),
    ("Weizmann", "actor", r"([a-z]+)_{label}\d?"),
]


def grouped(dataset: Dataset, pattern: str | None = None, groups_from: GroupsFrom = "name") -> Dataset:
    """Groups by the first capture of `pattern`, or else as the labels say, or by a well-known data set's naming."""

    def with_groups(groups: Iterable[str], unit: str, origin: str) -> Dataset:
        members = [replace(each, group=group) for each, group in zip(recordings, groups, strict=True)]
        return replace(dataset, recordings=members, group_unit=unit, group_origin=origin)

    recordings = dataset.recordings
    if pattern is not None:
        return with_groups(_by_pattern(recordings, pattern, groups_from), "group", f"the pattern {pattern}")
    if any(each.group is not None for each in recordings):
        return with_groups((each.group or str(each.path) for each in recordings), "group", "the labels")
    for name, unit, naming in NAMINGS:
        matches = [
            re.fullmatch(naming.replace("{label}", re.escape(each.label)), each.path.stem, re.IGNORECASE)
            for each in recordings
        ]
        # A few renamed files must not turn the protection off. Each is a group of its own.
        if sum(map(bool, matches)) > len(recordings) / 2 and len({match[1] for match in matches if match}) > 1:
            found = (match[1] if match else each.path.stem for each, match in zip(recordings, matches, strict=True))
            return with_groups(found, unit, f"{name} file names")
    return dataset


def grouped_as_listed(dataset: Dataset, groups: Sequence[str]) -> Dataset:
    """With one group for each recording in turn."""
    members = [replace(each, group=group) for each, group in zip(dataset.recordings, groups, strict=True)]
    return replace(dataset, recordings=members, group_unit="group", group_origin="the list of groups")


def _by_pattern(clips: Sequence[Recording], pattern: str, groups_from: GroupsFrom) -> list[str]:
    try:
        expression = re.compile(pattern)
    except re.error as error:
        raise UsageError(f"The groups pattern {pattern} is not a regular expression: {error}.") from error
    if expression.groups == 0:
        raise UsageError(
            f"The groups pattern {pattern} captures nothing. Put the person's part in brackets, as in person(\\d+)."
        )
    found = []
    for clip in clips:
        match = expression.search(clip.path.name if groups_from == "name" else clip.path.as_posix())
        if match is None or match[1] is None:
            raise DataError(
                f"{clip.path}: the groups pattern {pattern} does not match its {groups_from}. Change either."
            )
        found.append(match[1])
    return found
