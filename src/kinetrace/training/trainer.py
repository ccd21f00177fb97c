"""Learns a model from a data set: first an embedder from its videos, then heads and a segmenter from its labels."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self, TypeVar, cast

import numpy as np

from kinetrace.data.dataset import Dataset, Recording, classes_of
from kinetrace.data.sequences import FeatureSequence
from kinetrace.embedding.analysis import Analysis, Part
from kinetrace.embedding.clip_vectors import ClipVectors, encode_clips
from kinetrace.embedding.descriptor_store import DescriptorStore
from kinetrace.embedding.embedder import Embedder
from kinetrace.embedding.fitting import EmbedderFitter
from kinetrace.embedding.sequence_store import embed_videos
from kinetrace.encoding.pca import PCA
from kinetrace.encoding.spectral import LaplacianEncoder
from kinetrace.errors import DataError, UsageError, VideoError, paired
from kinetrace.heads.clips import ClipHead
from kinetrace.heads.folds import calibration_folds
from kinetrace.heads.step_folds import FoldPlan, plan_folds
from kinetrace.heads.targets import Ethogram
from kinetrace.heads.training_set import MAX_REACH
from kinetrace.inference.detector import Detector
from kinetrace.inference.predictions import ClipClassifier, Prediction
from kinetrace.model import Model
from kinetrace.options import Options
from kinetrace.problems import Problem, log_problem
from kinetrace.runtime.arrays import Integers
from kinetrace.runtime.cache import Storage, size_limit
from kinetrace.runtime.spans import seconds_in
from kinetrace.runtime.threads import one_blas_thread
from kinetrace.runtime.workers import Workers
from kinetrace.training.amounts import count_actions, count_time
from kinetrace.training.detectors import fit_detectors
from kinetrace.training.network import takes_of, with_network
from kinetrace.training.view_choice import ViewChooser
from kinetrace.training.widths import cross_validated
from kinetrace.video.sources import Source, Stored, title_of, whole_of

log = logging.getLogger("kinetrace")

Result = TypeVar("Result")

MAX_CLIP_WINDOWS = 8000
DESCRIPTOR_BYTES_PER_SECOND = 1.1e6


class Trainer:
    """Trains models with one set of options. Nothing but the videos given has a part in one, not even in its view.

    With `reusing`, descriptors last for the whole run, so that a video is extracted once for any number of models.
    With an `earlier` model, its embedder is used and none is fitted.
    """

    def __init__(self, options: Options, workers: Workers, reusing: bool = False, earlier: Model | None = None) -> None:
        self._options, self._workers, self._reusing, self._earlier = options, workers, reusing, earlier
        self._method, self._views = options.recipe, ViewChooser(options, workers)
        self._stores: dict[Analysis, DescriptorStore] = {}
        self._reported: set[str] = set()
        self._failed: set[Source] = set()

    def __enter__(self) -> Self:
        one_blas_thread.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        one_blas_thread.__exit__()

    def fit(self, dataset: Dataset, detecting: bool = True) -> Model:
        """Without `detecting`, a model of clips can only label clips, which is all that their evaluation needs."""
        self._check(dataset)
        analysis, plan = self._analysis(dataset)
        fitter = EmbedderFitter(self._store(analysis), dataset.recordings, self._workers)
        embedder = self._encoding(analysis, fitter, dataset)

        clips = self._clip_vectors(embedder, dataset.clips)
        evidence = {video: each.evidence for video, each in clips.items()}
        given, dataset = (
            dataset,
            dataset.with_recordings(each for each in dataset.recordings if each.video in clips or not each.is_clip),
        )
        _check_usable(dataset, given)
        clip_head = (
            self._clip_head(embedder, dataset, clips, plan)
            if classes_of(dataset.clips) == dataset.classes != dataset.classes[:1]
            and len({each.of_group for each in dataset.clips}) == 1
            else None
        )

        detectors = dict[bool, Detector]()
        if self._method.detects and (detecting or clip_head is None):
            if not (embedder.streams and all(isinstance(each.projection, PCA) for each in embedder.streams)):
                margin, max_rows = self._method.margin, self._method.max_rows
                embedder = fitter.with_streams(Embedder(analysis, embedder.encoder, margin, max_rows))
            pairs = list(self.sequences(embedder, dataset.recordings))
            if not pairs:
                raise DataError(
                    f"No video can be used, {given.recordings[0].path} and the others alike. See the messages above."
                )
            dataset = dataset.with_recordings(recording for recording, _ in pairs)
            detectors = fit_detectors(pairs, dataset.background, self._options, self._workers, plan)

        actions = count_actions(dataset, evidence, list(detectors.values()))
        marks = [] if self._reusing else self._fingerprints(dataset.recordings)
        options, earlier = self._options, self._earlier
        return Model(
            options.method,
            embedder,
            clip_head,
            detectors.get(False),
            actions,
            count_time(dataset.recordings),
            options.seed,
            marks,
            detectors.get(True),
            subject_share=earlier.subject_share if earlier else self._views.subject_share(given.recordings),
        )

    def sequences(
        self, embedder: Embedder, recordings: Sequence[Recording]
    ) -> Iterator[tuple[Recording, FeatureSequence]]:
        """Of the readable recordings: what was watched of each, with all the context that a head can use."""
        analysis, store = embedder.analysis, self._store(embedder.analysis)
        recordings = self._readable(recordings)
        plans = analysis.plan(
            [analysis.covering(each.video, each.watched, MAX_REACH) for each in recordings], self._workers, True
        )
        # Descriptors spare the next embedder its extraction, but must not crowd the sequences out of the cache.
        size = DESCRIPTOR_BYTES_PER_SECOND * sum(seconds_in(each.watched) for each in recordings if not each.is_clip)
        storage: Storage = (
            "keep" if self._reusing else "cache" if self._workers.cache.place and size < size_limit() / 2 else "none"
        )
        return self._paired(
            recordings, embed_videos(embedder, plans, self._workers, storage, store.homes, self._report)
        )

    def predictions(self, model: Model, clips: Sequence[Recording]) -> Iterator[tuple[Recording, Prediction]]:
        """Of the readable clips, by a model that `fit` made of clips."""
        clips, store = self._readable(clips), self._store(model.embedder.analysis)
        plans = store.analysis.plan([Part(clip.video) for clip in clips], self._workers, identified=True)
        classifier = ClipClassifier(model.embedder, cast(ClipHead, model.clip_head), model.actions)
        return self._paired(clips, classifier.classify(plans, self._workers, "keep", store.homes, self._report))

    def _check(self, dataset: Dataset) -> None:
        method, limit, first = self._options.method, self._method.max_clips, dataset.recordings[0].path
        if not set(dataset.classes) - set(dataset.background):
            raise DataError(f"{first} and the other videos have no events to learn. Check the labels.")
        if not (dataset.only_clips or self._method.detects):
            raise UsageError(f"{method} learns only from clips. Use another method for labels with times.")
        if limit is not None and len(dataset.clips) > limit:
            raise DataError(
                f"{method} learns from at most {limit:,} clips, not {len(dataset.clips):,}. Use another method."
            )
        _check_usable(dataset, dataset)

    def _analysis(self, dataset: Dataset) -> tuple[Analysis, FoldPlan | None]:
        """With the folds that a network was trained by, if one was."""
        if self._earlier is not None:
            return self._earlier.embedder.analysis, None
        analysis, plan = self._views.analysis_for(dataset.recordings), None
        takes = []
        if self._method.learns_features_from_labels:
            recordings = [each.without(dataset.background) for each in dataset.recordings]
            ethogram = Ethogram.of(recordings, classes_of(recordings))
            plan = plan_folds(recordings, ethogram, analysis.step_seconds, single=True)
            takes = takes_of(recordings, ethogram, plan, analysis.step_seconds)
        return with_network(analysis, takes, self._options, self._workers), plan

    def _encoding(self, analysis: Analysis, fitter: EmbedderFitter, dataset: Dataset) -> Embedder:
        """An embedder that can encode. Unless it is an earlier model's, it has no streams yet."""
        if self._earlier is not None:
            return self._earlier.embedder
        choices = self._options.choices
        if not dataset.clips:
            choices = replace(choices, words=choices.words or self._method.step_words)
        encoder = fitter.encoder(self._method.encoder, choices)
        if self._method.tunes_widths:
            store, clips = self._store(analysis), dataset.clips
            plans = store.add(analysis.plan([Part(clip.video) for clip in clips], self._workers, identified=True))
            clips = self._readable(clips)
            sample, labels = fitter.sample(self._options.seed), _labels_of(clips)
            encoder = cross_validated(
                cast(LaplacianEncoder, encoder), sample, store, plans, labels, self._clip_folds(clips), self._workers
            )
        return Embedder(analysis, encoder)

    def _window_steps(self, analysis: Analysis) -> int:
        return max(1, round(analysis.reach_seconds / analysis.step_seconds))

    def _clip_vectors(self, embedder: Embedder, clips: Sequence[Recording]) -> dict[Stored, ClipVectors]:
        """Of those that are readable and long enough."""
        analysis, clips, found = embedder.analysis, self._readable(clips), {}
        windowing = (
            (self._window_steps(analysis), max(1, MAX_CLIP_WINDOWS // max(1, len(clips))))
            if self._method.windowed
            else None
        )
        plans = analysis.plan([Part(clip.video) for clip in clips], self._workers, identified=True)
        for clip, own in self._paired(
            clips, encode_clips(embedder, plans, windowing, self._workers, self._store(analysis).homes, self._report)
        ):
            if problem := own.evidence.shortness(analysis.reach_seconds):
                self._report(
                    Problem(
                        "short", False, [clip.video.name], f"{title_of(clip.video)}: not learned from, as {problem}."
                    )
                )
            else:
                found[clip.video] = own
        return found

    def _clip_folds(self, clips: Sequence[Recording]) -> Integers:
        groups = [clip.group for clip in clips if clip.group is not None]
        return calibration_folds(_labels_of(clips), groups if len(groups) == len(clips) else None, self._options.seed)

    def _clip_head(
        self, embedder: Embedder, dataset: Dataset, found: dict[Stored, ClipVectors], plan: FoldPlan | None
    ) -> ClipHead:
        """It takes the vectors out of `found`, so that they are in memory only once."""
        clips, method, kernel = dataset.clips, self._method, self._method.kernel_for(embedder.encoder)
        labels, folds = (
            _labels_of(clips),
            self._clip_folds(clips)
            if plan is None
            else plan.of_clips([clip.without(dataset.background) for clip in clips]),
        )
        if method.windowed:
            each, steps = [found.pop(clip.video).vectors for clip in clips], self._window_steps(embedder.analysis)
            return ClipHead.fit_windows(
                each, labels, folds, kernel, steps, method.hcrf, self._options.seed, self._workers
            )
        vectors = np.empty((len(clips), embedder.clip_length), np.float16)
        for row in reversed(range(len(clips))):
            vectors[row] = found.pop(clips[row].video).vectors
        return ClipHead.fit(vectors, labels, folds, kernel, self._workers)

    def _fingerprints(self, recordings: Sequence[Recording]) -> list[str]:
        marks = self._workers.map_distributed(
            lambda video: video.fingerprint(), [whole_of(each.video) for each in recordings]
        )
        return sorted({*marks, *(self._earlier.fingerprints if self._earlier else [])})

    def _store(self, analysis: Analysis) -> DescriptorStore:
        return self._stores.setdefault(analysis, DescriptorStore(analysis, self._workers, self._report, self._failed))

    def _report(self, problem: Problem) -> None:
        """A video is read several times in a run, and spoken of once."""
        if problem.message not in self._reported:
            self._reported.add(problem.message)
            log_problem(problem)

    def _readable(self, recordings: Sequence[Recording]) -> list[Recording]:
        return [each for each in recordings if each.video not in self._failed]

    def _paired(
        self, recordings: Sequence[Recording], results: Iterator[Result | VideoError]
    ) -> Iterator[tuple[Recording, Result]]:
        missing = {each.video for each in recordings}
        for recording, result in paired(recordings, results):
            missing.discard(recording.video)
            yield recording, result
        self._failed |= missing


def _labels_of(clips: Sequence[Recording]) -> Integers:
    numbers = {name: number for number, name in enumerate(classes_of(clips))}
    return np.array([numbers[clip.label] for clip in clips])


def _check_usable(dataset: Dataset, given: Dataset) -> None:
    if not set(dataset.classes) - set(dataset.background):
        raise DataError(
            f"No clip can be used, {given.recordings[0].path} and the others alike. See the messages above."
        )
    if dataset.only_clips and len(dataset.classes) == 1:
        raise DataError(
            f"{dataset.recordings[0].path.parent}: '{dataset.classes[0]}' is the only class with usable clips. "
            "Add a folder for another action, or one named 'background' with clips that show anything else."
        )
    for name in sorted(set(given.classes) - set(dataset.classes)):
        log.warning("The class '%s' has no usable clip, so the model does not know it.", name)
