"""Gives the subjects of a video their names, and adds the groups that they form."""

from collections.abc import Mapping, Sequence

import numpy as np

from kinetrace.following.steadying import group_track
from kinetrace.video.subjects import DEFAULT_BOX_LENGTHS, Region, Subject, Track

# The subjects of one region, by their own names. It has none if the region itself is the subject.
Members = Mapping[str, Track]


def _group(name: str | None, members: Sequence[Subject]) -> Subject:
    regions, tracks = (
        list(dict.fromkeys(each.region for each in members)),
        [each.track for each in members if each.track],
    )
    if len(regions) > 1:
        boxes = np.array([each.box for each in regions], int)
        corner, far = boxes[:, :2].min(axis=0), (boxes[:, :2] + boxes[:, 2:]).max(axis=0)
        regions = [Region("", *corner.tolist(), *(far - corner).tolist())]
    track = group_track(tracks, DEFAULT_BOX_LENGTHS) if len(tracks) == len(members) else None
    return Subject(name, members[0].video_size, regions[0], track, members=tuple(members))


def named_subjects(size: tuple[int, int], regions: Sequence[tuple[Region, Members]]) -> list[Subject]:
    """The only subject of a region has the region's name, and others are called as "left/2". The groups come last.

    The subjects of one region form a group with its name. Where no region has several, all form one without a name.
    """
    subjects, groups = list[Subject](), list[Subject]()
    for region, members in regions:
        prefix = f"{region.name}/" * bool(region.name)
        own = [
            Subject(region.name if region.name and len(members) == 1 else prefix + name, size, region, track)
            for name, track in members.items()
        ]
        subjects += own or [Subject(region.name or None, size, region)]
        if len(own) > 1:
            groups.append(_group(region.name or None, own))
    return [*subjects, *(groups or ([_group(None, subjects)] if len(subjects) > 1 else []))]
