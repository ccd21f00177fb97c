"""A trained model. It holds its parts, and its methods hand the work to them."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from kinetrace.data.actions import Action, TimeUsed
from kinetrace.data.events import Event, Timeline
from kinetrace.data.given import Videos, one_or_several, one_source, sources_of
from kinetrace.data.scores import Scores
from kinetrace.data.sequences import FeatureSequence
from kinetrace.embedding.analysis import Part
from kinetrace.embedding.embedder import Embedder
from kinetrace.errors import ModelError, UsageError, VideoError, each_result, only, successes, unless_failed
from kinetrace.heads.clips import ClipHead
from kinetrace.inference.boxes import Boxes
from kinetrace.inference.detector import Detector
from kinetrace.inference.predictions import ClipClassifier, Prediction, from_scores, unlabelled
from kinetrace.inference.scoring import scores_of
from kinetrace.inference.watcher import Watcher, warm_up
from kinetrace.io.areas import Regions
from kinetrace.io.model_file import read_model, write_model
from kinetrace.io.subjects import Follow, Subjects, Tracks
from kinetrace.methods import METHODS
from kinetrace.runtime.cache import CacheChoice
from kinetrace.runtime.devices import checked_device
from kinetrace.runtime.workers import Progress, Workers, open_workers
from kinetrace.timeline.segmenter import Threshold, Timing, thresholds_by_action
from kinetrace.video.sources import Cropped, Source, Video, stored_at, subject_of
from kinetrace.video.subjects import Subject
from kinetrace.video.view import Crop

Result = TypeVar("Result")


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """Made by `kinetrace.train` or `kinetrace.load`.

    Without clips of every class there is no `clip_head`, and the `detector` labels clips. A method that only labels
    clips has no detector. `fingerprints` are short hashes of the training videos, by which a test on them is noticed.

    The actions of groups have a `group_detector`. A model of followed subjects follows as many as it was trained on,
    by the `followed_names`, unless it is told otherwise. `subject_share` is how much of its pictures a subject filled.
    """

    method: str
    embedder: Embedder
    clip_head: ClipHead | None
    detector: Detector | None
    actions: list[Action]
    time_used: TimeUsed | None
    seed: int
    fingerprints: list[str]
    group_detector: Detector | None = None
    followed_names: list[str] = field(default_factory=list)
    subject_share: float | None = None

    def __post_init__(self) -> None:
        recipe, analysis = METHODS[self.method], self.embedder.analysis
        kinds = (type(self.embedder.encoder), analysis.network and type(analysis.network))
        if kinds != (recipe.encoder, recipe.network) or analysis.extractor.name not in recipe.features:
            raise ValueError("the embedder does not fit the method")
        if not self.actions or (self.clip_head is None and not self.detectors):
            raise ValueError("the model knows nothing")
        if self.clip_head and self.clip_head.svm.shape != (len(self.actions), self.embedder.clip_length):
            raise ValueError("the clip head does not fit the classes and the encoder")
        heads = [head for each in self.detectors for head in (each.head, each.live_head)]
        actions = [action.name for action in self.actions if not action.background]
        if heads and not (
            all(head.fits(self.embedder.columns) for head in heads)
            and {name for each in self.detectors for name in each.classes} == set(actions)
        ):
            raise ValueError("the detector does not fit the classes and the embedder")
        if self.subject_share is not None and not self.subject_share > 0:
            raise ValueError("the subject's share is out of range")

    def __repr__(self) -> str:
        return f"<kinetrace model: {self.method}; {', '.join(self.classes)}>"

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        return read_model(Path(path).expanduser(), cls)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as one file. A failure leaves any earlier file as it was."""
        write_model(Path(path).expanduser(), self)

    @property
    def classes(self) -> list[str]:
        return [action.name for action in self.actions]

    @property
    def timings(self) -> dict[str, Timing]:
        """Of the actions that it detects."""
        timings = {
            name: timing
            for each in self.detectors
            for name, timing in zip(each.classes, each.segmenter.timings, strict=True)
        }
        return {name: timings[name] for name in self.classes if name in timings}

    @property
    def detectors(self) -> list[Detector]:
        return [each for each in (self.detector, self.group_detector) if each is not None]

    @property
    def required_detector(self) -> Detector:
        if not self.detectors:
            raise ModelError(f"A model of the method '{self.method}' only labels clips. Train one with another method.")
        return self.detectors[0]

    def detector_for(self, subject: Subject | None) -> Detector:
        return (self.group_detector if subject and subject.is_group else None) or self.required_detector

    @property
    def crop(self) -> Crop | None:
        return self.embedder.analysis.view.crop

    @property
    def boxes(self) -> Boxes:
        kinds = {action.of_group for action in self.actions if not action.background}
        groups = True in kinds or self.group_detector is not None
        return Boxes(False in kinds, groups, self.embedder.analysis.followed, self.subject_share)

    def completed(self, subjects: Subjects) -> Subjects:
        """What a user has asked for, with what this model needs and the user has left open."""
        if self.embedder.analysis.followed:
            subjects = subjects.or_following(self.followed_names or 1)
        return subjects.within(self.crop)

    def views(self, video: Source, subjects: Sequence[Subject]) -> list[Source]:
        """The subjects of a video that this model has actions for; or, if it has none, the video itself."""
        return [Cropped(video, each) for each in self.boxes.chosen(subjects)] or [video]

    def views_of(
        self, videos: Sequence[Source], subjects: Subjects, workers: Workers
    ) -> list[list[Source] | VideoError]:
        """The `views` of each video, or why it has none."""
        if not (subjects := self.completed(subjects)):
            return [[video] for video in videos]
        return [
            own if isinstance(own, VideoError) else self.views(video, own)
            for video, own in zip(videos, subjects.find(videos, workers), strict=True)
        ]

    def on(self, device: str) -> "Model":
        """The same model with its network, if it has one, on "cpu", "cuda" or "mps"; or on the best, "auto"."""
        return replace(self, embedder=self.embedder.on(checked_device(device)))

    def adjusted(
        self, min_event: float | None = None, min_gap: float | None = None, threshold: Threshold = None
    ) -> "Model":
        """The same model with other limits for its events; see `detect`."""
        self.required_detector  # noqa: B018 - it raises if there is none
        thresholds = thresholds_by_action(list(self.timings), threshold)
        detector, group_detector = (
            each
            and each.adjusted(
                min_event, min_gap, {name: thresholds[name] for name in each.classes if name in thresholds}
            )
            for each in (self.detector, self.group_detector)
        )
        return replace(self, detector=detector, group_detector=group_detector)

    def predict(
        self,
        video: Video,
        frame_rate: float | None = None,
        *,
        regions: Regions = None,
        follow: Follow = None,
        tracks: Tracks = None,
        jobs: int | None = None,
    ) -> Prediction:
        """Label one clip of one subject: a path, or uint8 frames (grey or RGB) with their `frame_rate`."""
        source, workers = one_source(video, frame_rate, "Use predict_all."), Workers(jobs)
        views = only(self.views_of([source], Subjects.of(regions, follow, tracks), workers))
        return only(self.predictions(_single(views, "Use predict_all."), workers))

    def predict_all(
        self,
        videos: Videos,
        frame_rate: float | None = None,
        *,
        regions: Regions = None,
        follow: Follow = None,
        tracks: Tracks = None,
        jobs: int | None = None,
        cache: CacheChoice = True,
        scheduler: str | None = None,
        progress: Progress | None = None,
    ) -> list[Prediction]:
        """Label many clips, on all cores. One that cannot be read gets no label, and the error as its reason.

        A folder stands for the videos in it, at any depth. Each subject of a clip gets a prediction of its own.
        """
        sources, subjects = sources_of(videos, frame_rate), Subjects.of(regions, follow, tracks)
        with open_workers(jobs, progress, cache, scheduler) as workers:
            return [
                unlabelled(source.name, self.actions, str(result)).about(subject_of(source))
                if isinstance(result, VideoError)
                else result
                for source, result in self.by_subject(self.predictions, sources, subjects, workers)
            ]

    def scores(
        self,
        video: Video,
        frame_rate: float | None = None,
        *,
        regions: Regions = None,
        follow: Follow = None,
        tracks: Tracks = None,
        jobs: int | None = None,
        cache: CacheChoice = True,
        scheduler: str | None = None,
    ) -> Scores:
        """Each action's probability over time, about five times a second. The arguments are those of `detect`.

        Example:
            scores = model.scores("hour.mp4")
            scores.times[scores["walk"] > 0.9]
        """
        source, subjects = one_source(video, frame_rate, "Use scores_all."), Subjects.of(regions, follow, tracks)
        with open_workers(jobs, None, cache, scheduler) as workers:
            views = only(self.views_of([source], subjects, workers))
            return only(self._scores(_single(views, "Use scores_all."), workers))

    def scores_all(
        self,
        videos: Videos,
        frame_rate: float | None = None,
        *,
        regions: Regions = None,
        follow: Follow = None,
        tracks: Tracks = None,
        jobs: int | None = None,
        cache: CacheChoice = True,
        scheduler: str | None = None,
    ) -> list[Scores]:
        """The `scores` of each subject of one video or of many. The arguments are those of `detect`."""
        sources, several = one_or_several(videos, frame_rate)
        subjects = Subjects.of(regions, follow, tracks)
        with open_workers(jobs, None, cache, scheduler) as workers:
            results = (result for _, result in self.by_subject(self._scores, sources, subjects, workers))
            return list(successes(results) if several else map(unless_failed, results))

    def detect(
        self,
        video: Videos,
        frame_rate: float | None = None,
        *,
        regions: Regions = None,
        follow: Follow = None,
        tracks: Tracks = None,
        min_event: float | None = None,
        min_gap: float | None = None,
        threshold: Threshold = None,
        jobs: int | None = None,
        cache: CacheChoice = True,
        scheduler: str | None = None,
    ) -> list[Event]:
        """Find the actions in a recording: a path, or uint8 frames with their `frame_rate`.

        A folder of videos, or a list of paths, gives the events of all, each with its `video`. One of them that
        cannot be read is logged and left out.

        Args:
            min_event: Shorter events are dropped; in seconds, in place of what was learned.
            min_gap: Events of one action are joined across shorter gaps.
            threshold: The least confidence of an event: a probability, or one for some actions by name.
                Under 0.5, weaker events are looked for too.

        The other arguments are those of `kinetrace.train`.
        """
        model = self.adjusted(min_event, min_gap, threshold)
        sources, several = one_or_several(video, frame_rate)
        subjects = Subjects.of(regions, follow, tracks)
        with open_workers(jobs, None, cache, scheduler) as workers:
            results = (result for _, result in model.by_subject(model._scores, sources, subjects, workers))
            scores = successes(results) if several else map(unless_failed, results)
            return [event for each in scores for event in model.timeline(each).events]

    def watcher(
        self,
        *,
        regions: Regions = None,
        follow: Follow = None,
        tracks: Tracks = None,
        video: str | os.PathLike[str] | None = None,
        min_event: float | None = None,
        min_gap: float | None = None,
        threshold: Threshold = None,
    ) -> Watcher:
        """Something to `push` live frames to, one at a time, or to `follow` a stream with. See `detect`.

        Tracks, and regions that are by video, need the `video` file that will be played.
        """
        model = self.adjusted(min_event, min_gap, threshold)
        subjects = model.completed(Subjects.of(regions, follow, tracks))
        feed = subjects.feed(None if video is None else stored_at(Path(video).expanduser()))
        warm_up(model.embedder, model.required_detector, Subjects(names=subjects.names).feed(None))
        return Watcher(
            model.embedder, model.detector_for, feed, model.boxes, min_event is not None, min_gap is not None
        )

    def by_subject(
        self,
        work: Callable[[Sequence[Source], Workers], Iterator[Result | VideoError]],
        videos: Sequence[Source],
        subjects: Subjects,
        workers: Workers,
    ) -> Iterator[tuple[Source, Result | VideoError]]:
        """Each subject of each video with the result of some `work` on it. A video that has none stands for them."""
        return each_result(videos, self.views_of(videos, subjects, workers), lambda views: work(views, workers))

    def predictions(self, sources: Sequence[Source], workers: Workers) -> Iterator[Prediction | VideoError]:
        """For each source in turn, its label or why it cannot be read."""
        wanted, analysis = list(map(Part, sources)), self.embedder.analysis
        if self.clip_head is not None:
            results = ClipClassifier(self.embedder, self.clip_head, self.actions).classify(
                analysis.plan(wanted, workers), workers
            )
        else:
            results = (
                each
                if isinstance(each, VideoError)
                else from_scores(each, self.detector_for(each.who), self.actions, analysis.reach_seconds)
                for each in scores_of(self.embedder, self.detector_for, wanted, workers, as_clips=True)
            )
        for source, result in zip(sources, results, strict=True):
            yield result if isinstance(result, VideoError) else result.about(subject_of(source))

    def score_videos(self, wanted: Sequence[Part], workers: Workers) -> Iterator[Scores | VideoError]:
        """For each video in turn, the scores of at least the steps that are wanted, or why it cannot be read."""
        self.required_detector  # noqa: B018 - it raises before the work
        return scores_of(self.embedder, self.detector_for, wanted, workers)

    def score_sequence(self, source: Source, sequence: FeatureSequence) -> Scores:
        """The scores of a video or a subject, from the `sequence` that this model's embedder has made of it."""
        subject = subject_of(source)
        return self.detector_for(subject).scores(source.name, sequence, who=subject)

    def _scores(self, sources: Sequence[Source], workers: Workers) -> Iterator[Scores | VideoError]:
        return self.score_videos(list(map(Part, sources)), workers)

    def timeline(self, scores: Scores) -> Timeline:
        """The events in this model's `scores`."""
        return self.detector_for(scores.who).timeline(scores, 1 / self.embedder.analysis.view.frame_rate)


def _single(views: list[Source], remedy: str) -> list[Source]:
    if len(views) > 1:
        raise UsageError(f"{views[0].name}: it has {len(views)} subjects, where one is needed. {remedy}")
    return views
