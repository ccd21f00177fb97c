"""Counts what a model was learned from."""

from collections.abc import Mapping, Sequence

from kinetrace.data.actions import Action, TimeUsed
from kinetrace.data.dataset import Dataset, Recording
from kinetrace.data.evidence import Evidence
from kinetrace.inference.detector import Detector
from kinetrace.runtime.spans import intersection, seconds_in, without
from kinetrace.video.sources import Stored


def count_actions(dataset: Dataset, clips: Mapping[Stored, Evidence], detectors: Sequence[Detector]) -> list[Action]:
    """The background classes and those that the `detectors` know; or all, if there are none of those."""
    still = {
        name: value for each in detectors for name, value in zip(each.classes, each.head.readout.still, strict=True)
    }
    return [
        _count_action(name, dataset, clips, still.get(name, False))
        for name in dataset.classes
        if name in still or name in dataset.background or not detectors
    ]


def _count_action(name: str, dataset: Dataset, clips: Mapping[Stored, Evidence], still_in_time: bool) -> Action:
    """`clips` has the evidence of each clip. Whether an action can be still is told by its clips, if it has any."""
    own = [clips[each.video] for each in dataset.clips if each.label == name]
    timed = [each for each in dataset.recordings if not each.is_clip]
    events = sum(event.label == name for each in timed for event in each.events)
    seconds = sum(seconds_in(intersection(each.spans(name), each.watched)) for each in timed)
    # One still clip among moving ones is more likely a bad cut than what the action looks like.
    still = sum(clip.still for clip in own) >= min(len(own), max(2, len(own) / 4)) if own else still_in_time
    return Action(
        name,
        len(own) + events,
        round(seconds + sum(clip.seconds for clip in own), 3),
        still,
        name in dataset.background,
        all(each.of_group for each in dataset.recordings if any(event.label == name for event in each.events)),
    )


def count_time(recordings: Sequence[Recording]) -> TimeUsed | None:
    """Of the recordings that are no clips; None if all are."""
    if not (timed := [each for each in recordings if not each.is_clip]):
        return None
    background = sum(seconds_in(without(each.watched, each.spans())) for each in timed)
    unused = sum(each.duration - seconds_in(each.watched) for each in timed)
    return TimeUsed(round(background, 3), round(max(0.0, unused), 3))
