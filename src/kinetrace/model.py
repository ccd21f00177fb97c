"""A trained model. It holds its parts, and its methods hand the work to them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kinetrace.data.actions import Action, TimeUsed
from kinetrace.data.events import Event, Timeline
from kinetrace.data.given import Videos, is_several, one_source, sources_of
from kinetrace.data.scores import Scores
from kinetrace.embedding.analysis import Part
from kinetrace.embedding.embedder import Embedder
from kinetrace.errors import ModelError, VideoError, only, successes
from kinetrace.heads.clips import ClipHead
from kinetrace.inference.detector import Detector
from kinetrace.inference.predictions import ClipClassifier, Prediction, from_scores, unlabelled
from kinetrace.inference.scoring import scores_of
from kinetrace.inference.watcher import Watcher, warm_up
from kinetrace.io.model_file import read_model, write_model
from kinetrace.methods import METHODS
from kinetrace.runtime.cache import CacheChoice
from kinetrace.runtime.devices import checked_device
from kinetrace.runtime.workers import Progress, Workers, open_workers
from kinetrace.timeline.segmenter import Threshold, Timing
from kinetrace.video.sources import Source, Video


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """Made by `kinetrace.train` or `kinetrace.load`.

    Without clips of every class there is no `clip_head`, and the `detector` labels clips. A method that only labels
    clips has no detector. `fingerprints` are short hashes of the training videos, by which a test on them is noticed.
    """

    method: str
    embedder: Embedder
    clip_head: ClipHead | None
    detector: Detector | None
    actions: list[Action]
    time_used: TimeUsed | None
    seed: int
    fingerprints: list[str]

    def __post_init__(self) -> None:
        recipe, analysis = METHODS[self.method], self.embedder.analysis
        kinds = (type(self.embedder.encoder), analysis.network and type(analysis.network))
        if kinds != (recipe.encoder, recipe.network) or analysis.extractor.name not in recipe.features:
            raise ValueError("the embedder does not fit the method")
        if not self.actions or (self.clip_head is None and self.detector is None):
            raise ValueError("the model knows nothing")
        if self.clip_head and self.clip_head.svm.shape != (len(self.actions), self.embedder.encoder.length):
            raise ValueError("the clip head does not fit the classes and the encoder")
        if (detector := self.detector) is not None:
            heads_fit = all(head.fits(self.embedder.columns) for head in (detector.head, detector.live_head))
            if not heads_fit or detector.classes != [action.name for action in self.actions if not action.background]:
                raise ValueError("the detector does not fit the classes and the embedder")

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
        return (
            {}
            if self.detector is None
            else dict(zip(self.detector.classes, self.detector.segmenter.timings, strict=True))
        )

    @property
    def required_detector(self) -> Detector:
        if self.detector is None:
            raise ModelError(f"A model of the method '{self.method}' only labels clips. Train one with another method.")
        return self.detector

    def on(self, device: str) -> "Model":
        """The same model with its network, if it has one, on "cpu", "cuda" or "mps"; or on the best, "auto"."""
        return replace(self, embedder=self.embedder.on(checked_device(device)))

    def adjusted(
        self, min_event: float | None = None, min_gap: float | None = None, threshold: Threshold = None
    ) -> "Model":
        """The same model with other limits for its events; see `detect`."""
        return replace(self, detector=self.required_detector.adjusted(min_event, min_gap, threshold))

    def predict(self, video: Video, frame_rate: float | None = None, *, jobs: int | None = None) -> Prediction:
        """Label one clip: a path, or uint8 frames (grey or RGB) with their `frame_rate`."""
        return only(self.predictions([one_source(video, frame_rate, "Use predict_all.")], Workers(jobs)))

    def predict_all(
        self,
        videos: Videos,
        frame_rate: float | None = None,
        *,
        jobs: int | None = None,
        cache: CacheChoice = True,
        scheduler: str | None = None,
        progress: Progress | None = None,
    ) -> list[Prediction]:
        """Label many clips, on all cores. One that cannot be read gets no label, and the error as its reason.

        A folder stands for the videos in it, at any depth.
        """
        sources = sources_of(videos, frame_rate)
        with open_workers(jobs, progress, cache, scheduler) as workers:
            return [
                unlabelled(source.name, self.actions, str(result)) if isinstance(result, VideoError) else result
                for source, result in zip(sources, self.predictions(sources, workers), strict=True)
            ]

    def scores(
        self,
        video: Video,
        frame_rate: float | None = None,
        *,
        jobs: int | None = None,
        cache: CacheChoice = True,
        scheduler: str | None = None,
    ) -> Scores:
        """Each action's probability over time, about five times a second. The arguments are those of `detect`.

        Example:
            scores = model.scores("hour.mp4")
            scores.times[scores["walk"] > 0.9]
        """
        source = one_source(video, frame_rate, "Ask for the scores of each in turn.")
        with open_workers(jobs, None, cache, scheduler) as workers:
            return only(self.score_videos([Part(source)], workers))

    def detect(
        self,
        video: Videos,
        frame_rate: float | None = None,
        *,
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
        video = list(video) if isinstance(video, Iterator) else video
        several = is_several(video)
        sources = sources_of(video, frame_rate) if several else [one_source(video, frame_rate)]
        with open_workers(jobs, None, cache, scheduler) as workers:
            results = model.score_videos(list(map(Part, sources)), workers)
            scores = successes(results) if several else [only(results)]
            return [event for each in scores for event in model.timeline(each).events]

    def watcher(
        self, *, min_event: float | None = None, min_gap: float | None = None, threshold: Threshold = None
    ) -> Watcher:
        """Something to `push` live frames to, one at a time, or to `follow` a stream with. See `detect`."""
        detector = self.required_detector.adjusted(min_event, min_gap, threshold)
        warm_up(self.embedder, detector)
        return Watcher(self.embedder, detector, min_event is not None, min_gap is not None)

    def predictions(self, sources: Sequence[Source], workers: Workers) -> Iterator[Prediction | VideoError]:
        """For each source in turn, its label or why it cannot be read."""
        wanted, analysis = list(map(Part, sources)), self.embedder.analysis
        if self.clip_head is not None:
            return ClipClassifier(self.embedder, self.clip_head, self.actions).classify(
                analysis.plan(wanted, workers), workers
            )
        return (
            each
            if isinstance(each, VideoError)
            else from_scores(each, self.required_detector, self.actions, analysis.reach_seconds)
            for each in scores_of(self.embedder, self.required_detector, wanted, workers, as_clips=True)
        )

    def score_videos(self, wanted: Sequence[Part], workers: Workers) -> Iterator[Scores | VideoError]:
        """For each video in turn, the scores of at least the steps that are wanted, or why it cannot be read."""
        return scores_of(self.embedder, self.required_detector, wanted, workers)

    def timeline(self, scores: Scores) -> Timeline:
        """The events in this model's `scores`."""
        return self.required_detector.timeline(scores, 1 / self.embedder.analysis.view.frame_rate)
