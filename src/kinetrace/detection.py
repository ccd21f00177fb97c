"""One run of detection: from videos to the timelines and the paths of their subjects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice

from kinetrace.data.events import Event, Timeline
from kinetrace.data.scores import Scores
from kinetrace.embedding.analysis import Part
from kinetrace.errors import VideoError, attempted, unless_failed
from kinetrace.inference.measuring import movements, with_motion
from kinetrace.io.areas import Zones, read_zones
from kinetrace.io.subjects import Subjects, VideoNames
from kinetrace.model import Model
from kinetrace.runtime.workers import Workers
from kinetrace.timeline.movement import Movement, Scale, Zone
from kinetrace.timeline.summary import Tally, summarize
from kinetrace.video.sources import Source, check_clock, subject_of
from kinetrace.video.subjects import Subject


@dataclass(frozen=True)
class Measures:
    """What paths are measured against. If they are `wanted`, subjects are followed even where a model has no need."""

    zones: Sequence[Zone] = ()
    scale: Scale = field(default_factory=Scale)
    wanted: bool = False

    @classmethod
    def of(cls, zones: Zones = None, scale: str | None = None, wanted: bool = False) -> "Measures":
        return cls(read := read_zones(zones), Scale.parse(scale), wanted or bool(read) or scale is not None)


@dataclass(frozen=True)
class Findings:
    """Of one video: a timeline for each subject that was looked at, with the source and the actions that it is of."""

    video: Source
    timelines: list[Timeline]
    sources: list[Source]
    classes: list[list[str]]
    movements: list[Movement]
    subjects: list[Subject]
    zones: list[Zone]

    @property
    def events(self) -> list[Event]:
        return [event for timeline in self.timelines for event in timeline.events]

    def tallies(self, bin_seconds: float | None = None) -> list[Tally]:
        """A subject's actions, and then its time in view and in each zone."""
        measured, tallies = {each.subject: each for each in self.movements}, []
        for timeline, classes in zip(self.timelines, self.classes, strict=True):
            tallies += summarize(timeline, classes, bin_seconds, measured.pop(timeline.subject, None))
        for name, each in measured.items():
            track = each.track
            empty = Timeline(each.video, round(track.end, 3), [], name, None, track.spans(track.doubtful))
            tallies += summarize(empty, [], bin_seconds, each)
        return tallies


def detect_all(
    model: Model | None, videos: Sequence[Source], subjects: Subjects, measures: Measures, workers: Workers
) -> Iterator[tuple[Findings, list[Scores]] | VideoError]:
    """For each video in turn, what was found in it with the scores behind that, or why it cannot be read."""
    asked = subjects if model is None else model.completed(subjects)
    # Subjects that are followed only to be measured leave the model's view as it is.
    only_measured = measures.wanted and not asked.move
    finding = asked.or_following(1).within(model.crop if model else None) if only_measured else asked
    refusals = [attempted(check_clock, video) for video in videos]
    timed = [video for video, refusal in zip(videos, refusals, strict=True) if refusal is None]
    results = iter(list(finding.find(timed, workers)) if finding else [[]] * len(timed))
    found = [refusal or next(results) for refusal in refusals]
    if measures.wanted and finding.tracks:
        measuring = partial(attempted, lambda at: with_motion(videos[at], unless_failed(found[at])))
        found = list(workers.map(measuring, range(len(videos)), "Measuring motion"))
    if only_measured and model is not None:  # They keep the names and the boxes that they would have had.
        found = [own if isinstance(own, VideoError) else [_as_region(each) for each in own] for own in found]

    views = [
        [] if model is None or isinstance(own, VideoError) else model.views(video, own if asked else [])
        for video, own in zip(videos, found, strict=True)
    ]
    scores = model.score_videos([Part(each) for own in views for each in own], workers) if model else iter([])
    zones = VideoNames(videos).sorted(measures.zones, videos) if measures.zones else [[]] * len(videos)
    for video, own, sources, own_zones in zip(videos, found, views, zones, strict=True):
        scored = list(islice(scores, len(sources)))
        if failure := next((each for each in [own, *scored] if isinstance(each, VideoError)), None):
            yield failure
            continue
        present, sound = unless_failed(own), list(map(unless_failed, scored))
        timelines = [model.timeline(each) for each in sound] if model else []
        shown = {each.name: each for each in present if not each.is_group}
        shown |= {each.name: each for each in map(subject_of, sources) if each}
        measured = movements(video, present, own_zones, measures.scale)
        classes = [each.classes for each in sound]
        yield Findings(video, timelines, sources, classes, measured, list(shown.values()), own_zones), sound
    next(scores, None)  # lets the work end, and its progress with it


def _as_region(subject: Subject) -> Subject:
    return replace(subject, name=subject.region.name or None, fixed=True)
