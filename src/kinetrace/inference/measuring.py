"""The paths of subjects, measured in real units and against zones. No model is needed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kinetrace.timeline.movement import Movement, Scale, Zone
from kinetrace.video.sources import Source
from kinetrace.video.subjects import Subject


def with_motion(source: Source, subjects: Sequence[Subject]) -> list[Subject]:
    """Another tool's tracks lack the amount of motion, which takes a reading of the video."""
    lacking = [each for each in subjects if each.track and not each.is_group and np.isnan(each.track.motion).all()]
    if not (lacking := [each for each in lacking if each.track and each.track.present.any()]):
        return list(subjects)
    from kinetrace.following.finding import measure_motion

    amounts = dict(zip(lacking, measure_motion(source, lacking), strict=True))
    return [
        replace(each, track=replace(each.track, motion=amounts[each])) if each.track and each in amounts else each
        for each in subjects
    ]


def movements(source: Source, subjects: Sequence[Subject], zones: Sequence[Zone], scale: Scale) -> list[Movement]:
    """Of those that have tracks, and are no groups."""
    return [Movement.of(source.name, each, zones, scale) for each in subjects if each.track and not each.is_group]
