"""A trained recogniser."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from kinetrace.encoding.encoder import Encoder
from kinetrace.errors import ModelError, VideoError
from kinetrace.features.steps import STEPS_PER_CHUNK, Chunk, Step, chunk_of, next_chunk_start
from kinetrace.recognizer.analysis import Analysis, Part, only
from kinetrace.recognizer.clip_classifier import ClipClassifier, Totals, joined
from kinetrace.recognizer.detector import Detector, Readings, last_time
from kinetrace.recognizer.evidence import NO_MOTION, Evidence
from kinetrace.recognizer.live import Watcher
from kinetrace.recognizer.windows import windows_of
from kinetrace.runtime.arrays import Doubles
from kinetrace.runtime.cache import CacheChoice, code_stamp, key_of
from kinetrace.runtime.devices import checked_device
from kinetrace.runtime.spans import ALWAYS
from kinetrace.runtime.workers import Progress, Workers, one_blas_thread, working
from kinetrace.timeline.segments import Segment, Timeline
from kinetrace.timeline.smoothing import Timing
from kinetrace.video.sources import Source, Video, as_source
from kinetrace.video.view import SMALLEST_SIZE, View

# Where a pretrained network has earned this much of the weight, a clip's look is evidence even if nothing moves.
TELLING_SHARE = 0.5


@dataclass(frozen=True)
class Prediction:
    """A clip's label. Where the clip gives no evidence, `label` is None and `reason` says why."""

    video: str
    label: str | None
    confidence: float
    probabilities: dict[str, float]
    reason: str | None = None


@dataclass(frozen=True)
class Action:
    """A class, and what it was learned from. A `still` one had clips in which nothing moves."""

    name: str
    examples: int
    seconds: float
    still: bool


@dataclass(frozen=True)
class TimeUsed:
    """The seconds of the labelled recordings that taught what no action looks like, and that taught nothing."""

    background: float
    unused: float


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """Made by `kinetrace.train` or `kinetrace.load`.

    A model of recordings has no `classifier` for whole clips, and labels them by its `detector`.
    `fingerprints` are short hashes of the training videos, so that a test on them can be recognised.
    """

    method: str
    analysis: Analysis
    encoder: Encoder
    classifier: ClipClassifier | None
    detector: Detector | None
    actions: list[Action]
    time_used: TimeUsed | None
    seed: int
    fingerprints: list[str]

    def __post_init__(self) -> None:
        shapes = {
            part.machines.shape for part in (self.classifier.svm if self.classifier else None, self.detector) if part
        }
        if shapes != {(len(self.actions), self.encoder.length)} or not self.actions:
            raise ValueError("the classifier does not fit the classes and the encoder")

    def __repr__(self) -> str:
        return f"<kinetrace model: {self.method}; {', '.join(self.classes)}>"

    @property
    def classes(self) -> list[str]:
        return [action.name for action in self.actions]

    @property
    def timings(self) -> list[Timing]:
        return [] if self.detector is None else self.detector.smoother.timings

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as one file. A failure leaves any earlier file as it was."""
        from kinetrace.recognizer.model_file import save

        save(self, Path(path).expanduser())

    def on(self, device: str) -> "Model":
        """The same model with its network, if it has one, on "cpu", "cuda" or "mps"; or on the best, "auto"."""
        return replace(self, analysis=replace(self.analysis, device=checked_device(device)))

    def predict(self, video: Video, frame_rate: float | None = None, *, jobs: int | None = None) -> Prediction:
        """Label one clip: a path, or uint8 frames (grey or RGB) with their `frame_rate`."""
        return only(self.predictions([as_source(video, frame_rate)], Workers(jobs)))

    def predict_all(
        self,
        videos: Iterable[Video],
        frame_rate: float | None = None,
        *,
        jobs: int | None = None,
        cache: CacheChoice = True,
        scheduler: str | None = None,
        progress: Progress | None = None,
    ) -> list[Prediction]:
        """Label many clips, on all cores. One that cannot be read gets no label, and the error as its reason."""
        sources = [as_source(video, frame_rate) for video in videos]
        with working(jobs, progress, cache, scheduler) as workers:
            return [
                self._no_label(source.name, str(result)) if isinstance(result, VideoError) else result
                for source, result in zip(sources, self.predictions(sources, workers), strict=True)
            ]

    def detect(
        self,
        video: Video,
        frame_rate: float | None = None,
        *,
        min_event: float | None = None,
        min_gap: float | None = None,
        jobs: int | None = None,
        cache: CacheChoice = True,
        scheduler: str | None = None,
    ) -> list[Segment]:
        """Find the actions in a recording. `min_event` and `min_gap`, in seconds, replace the learned ones.

        The other arguments are those of `kinetrace.train`.
        """
        model, wanted = self.with_shortest(min_event, min_gap), [Part(as_source(video, frame_rate))]
        with working(jobs, None, cache, scheduler) as workers:
            return only(model.timelines(wanted, workers)).segments

    def watcher(self, *, min_event: float | None = None, min_gap: float | None = None) -> Watcher:
        """Something to `push` live frames to, one at a time, or to `follow` a stream with."""
        # Loading the kernels takes a moment, which the first real frames must not wait for.
        small = replace(
            self.analysis, view=View(self.analysis.view.size and SMALLEST_SIZE, self.analysis.view.frame_rate)
        )
        Watcher(small, self.encoder, self._detector, self.classes, None, None).rehearse()
        return Watcher(self.analysis, self.encoder, self._detector, self.classes, min_event, min_gap)

    def with_shortest(self, event: float | None, gap: float | None) -> "Model":
        return replace(self, detector=self._detector.with_shortest(event, gap))

    @property
    def _detector(self) -> Detector:
        if self.detector is None:
            raise ModelError(f"A model of the method '{self.method}' only labels clips. Train one with another method.")
        return self.detector

    def predictions(self, sources: Sequence[Source], workers: Workers) -> Iterator[Prediction | VideoError]:
        wanted = list(map(Part, sources))
        if self.classifier is None:
            for source, readings in zip(sources, self._readings(wanted, workers), strict=True):
                yield readings if isinstance(readings, VideoError) else self._by_windows(source.name, readings)
            return
        work, cache = self._key(self.classifier, workers), workers.cache

        def digest(part: Part) -> Totals:
            def totals() -> Totals:
                return self.totals(self.analysis.chunks(part), whole=part.ranges == (ALWAYS,))

            return cache.memo(part.key(work), Totals, totals, part.source.name)

        for source, parts in zip(sources, self.analysis.run(wanted, digest, workers, "Recognising"), strict=True):
            yield parts if isinstance(parts, VideoError) else self.judge(source.name, joined(self.encoder, parts))

    def _key(self, last_stage: object, workers: Workers) -> str:
        if not workers.cache.place:
            return ""
        return key_of(code_stamp("encoding", "classifiers", "recognizer"), self.analysis.key, self.encoder, last_stage)

    def totals(self, video: Iterable[Chunk], whole: bool = True) -> Totals:
        assert self.classifier is not None
        totals = self.classifier.totals(self.encoder, video)
        return self.classifier.scored(self.encoder, totals) if whole else totals

    def judge(self, name: str, totals: Totals) -> Prediction:
        assert self.classifier is not None
        if reason := totals.evidence.shortness(self.analysis.reach_seconds):
            return self._no_label(name, reason)
        with one_blas_thread:
            probabilities = self.classifier.probabilities(self.encoder, totals)
        if totals.evidence.still and not self.actions[int(probabilities.argmax())].still:
            if (self.classifier.svm.machines.share or 0) < TELLING_SHARE:
                return self._no_label(name, NO_MOTION)
            probabilities = (probabilities + 1 / len(probabilities)) / 2  # They were calibrated on moving clips.
        return self._label(name, probabilities)

    def _by_windows(self, name: str, readings: Readings) -> Prediction:
        evidence = Evidence(float(readings["seconds"].sum()), int(readings["motion_rows"].sum()))
        if reason := evidence.shortness(self.analysis.reach_seconds):
            return self._no_label(name, reason)
        if not self.timeline(name, readings).segments:
            return self._no_label(
                name, NO_MOTION if evidence.still else "none of the learned actions is found in the clip"
            )
        logs = self._detector.log_probabilities(readings[readings["informed"]])
        shares = (np.exp(logs) @ self._detector.smoother.members).sum(axis=0)
        return self._label(name, shares / shares.sum())

    def _label(self, name: str, probabilities: Doubles) -> Prediction:
        by_class = dict(zip(self.classes, probabilities.tolist(), strict=True))
        return Prediction(name, self.classes[int(probabilities.argmax())], float(probabilities.max()), by_class)

    def _no_label(self, name: str, reason: str) -> Prediction:
        return Prediction(name, None, 0.0, dict.fromkeys(self.classes, 1 / len(self.actions)), reason)

    def read(self, part: Part, steps: Iterable[Step]) -> Iterator[Readings]:
        """The readings of a part, a chunk at a time, from its steps and those of its margin."""
        windows = (each for each in windows_of(steps, self.encoder, self._detector.margin) if each.step.index in part)
        for _, some in groupby(windows, lambda each: chunk_of(each.step.index)):
            yield self._detector.read(some, self.encoder)

    def together(self, readings: Iterable[Readings]) -> Readings:
        return np.concatenate([self._detector.no_readings, *readings])

    def _readings(self, wanted: Sequence[Part], workers: Workers) -> Iterator[Readings | VideoError]:
        detector, cache = self._detector, workers.cache
        work = self._key((detector.machines, detector.margin), workers)

        def digest(part: Part) -> Readings:
            def read(start: int) -> Iterator[tuple[bytes, int]]:
                # Going back a whole chunk gives a network the batches of an unbroken run.
                steps = self.analysis.steps(part.widened(detector.margin), max(0, start - STEPS_PER_CHUNK))
                for some in self.read(part.within(start), steps):
                    yield some.tobytes(), next_chunk_start(some["index"][-1])

            return np.frombuffer(b"".join(cache.series(part.key(work), bytes, read, part.source.name)), detector.record)

        for parts in self.analysis.run(wanted, digest, workers, "Detecting"):
            yield parts if isinstance(parts, VideoError) else self.together(parts)

    def timelines(self, wanted: Sequence[Part], workers: Workers) -> Iterator[Timeline | VideoError]:
        for part, readings in zip(wanted, self._readings(wanted, workers), strict=True):
            yield readings if isinstance(readings, VideoError) else self.timeline(part.source.name, readings)

    def timeline(self, name: str, readings: Readings) -> Timeline:
        step, frame = self.analysis.step_seconds, 1 / self.analysis.view.frame_rate
        last_frame = last_time(readings, step)
        segments = []
        for run in self._detector.runs(readings, step):
            # What goes on at the last frame lasts as long as that frame is shown.
            end = run.end + frame if run.start < run.end > last_frame - 1e-6 else run.end
            segments.append(
                Segment(name, round(run.start, 3), round(end, 3), self.classes[run.action], round(run.confidence, 3))
            )
        return Timeline(name, round(last_frame + frame, 3), segments)
