"""Learns a model from labelled clips or from annotated recordings."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from kinetrace.classifiers.folds import calibration_folds
from kinetrace.datasets.examples import Clip, Event, Recording
from kinetrace.encoding.encoder import Encoder
from kinetrace.errors import DataError, UsageError
from kinetrace.recognizer import context, detector_training
from kinetrace.recognizer.analysis import MARGIN, Analysis, Part
from kinetrace.recognizer.clip_classifier import ClipClassifier
from kinetrace.recognizer.corpus import Corpus
from kinetrace.recognizer.detector import Detector
from kinetrace.recognizer.detector_training import learn_detector
from kinetrace.recognizer.evidence import Evidence
from kinetrace.recognizer.framing import Surveyor
from kinetrace.recognizer.lessons import SWITCH_COST, Lessons, margin_for, plan_lessons, timing_of
from kinetrace.recognizer.model import Action, Model, TimeUsed
from kinetrace.recognizer.network_training import Take, with_network
from kinetrace.recognizer.options import Options
from kinetrace.runtime.channels import Sample
from kinetrace.runtime.names import natural_key
from kinetrace.runtime.spans import Span, intersection, seconds_in, union, without
from kinetrace.runtime.workers import Workers, one_blas_thread
from kinetrace.timeline.smoothing import Timing

log = logging.getLogger("kinetrace")

MOST_WINDOWS, LEAST_WINDOWS_OF_CLIPS, WINDOWS_PER_CLASS = 6000, 1500, 60
# A clip's length says how it was cut, not how long the action can be.
CLIP_TIMING = Timing(instant=False, shortest_event=0.6, shortest_gap=0.4, switch_cost=SWITCH_COST)


class Trainer:
    """Trains any number of models with one set of options. A video is extracted once for them all.

    Nothing but the examples given has a part in a model, not even in its analysis size.
    """

    def __init__(self, options: Options, workers: Workers) -> None:
        self._options, self._workers = options, workers
        self._method, self._surveyor = options.recipe, Surveyor(options, workers)
        self._run = 2 * context.WINDOWS if self._method.hcrf else 1
        self._corpora: dict[Analysis, Corpus] = {}

    def __enter__(self) -> Self:
        one_blas_thread.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        one_blas_thread.__exit__()

    def corpus(self, analysis: Analysis, wanted: Sequence[Part]) -> Corpus:
        if analysis not in self._corpora:
            self._corpora[analysis] = Corpus(analysis, self._workers)
        self._corpora[analysis].add(wanted)
        return self._corpora[analysis]

    def on_clips(self, given: Sequence[Clip], detecting: bool = True) -> Model:
        """Without `detecting` the model can only label clips, which is all that their evaluation needs."""
        names, limit = classes_of(given), self._method.most_clips
        if limit is not None and len(given) > limit:
            raise DataError(
                f"{self._options.method} learns from at most {limit:,} clips, not {len(given):,}. Use another method."
            )
        analysis = self._analysis(given, lambda _: [(Part(clip.video), names.index(clip.label)) for clip in given])
        corpus = self.corpus(analysis, [Part(clip.video) for clip in given])
        clips = [clip for clip in given if clip.video in corpus and _long_enough(clip, corpus)]
        classes = classes_of(clips, given)
        encoder, classifier = self._clip_classifier(clips, classes, corpus)
        detector = self._clip_detector(clips, classes, encoder, corpus) if detecting and self._method.detects else None
        seen = {name: [corpus.evidence(clip.video) for clip in clips if clip.label == name] for name in classes}
        actions = [_action(name, own) for name, own in seen.items()]
        marks = self._fingerprints(clips) if detecting else []
        return Model(
            self._options.method, analysis, encoder, classifier, detector, actions, None, self._options.seed, marks
        )

    def _clip_classifier(self, clips: list[Clip], classes: list[str], corpus: Corpus) -> tuple[Encoder, ClipClassifier]:
        seed, videos = self._options.seed, [clip.video for clip in clips]
        labels = np.array([classes.index(clip.label) for clip in clips])
        groups = [clip.group for clip in clips if clip.group is not None]
        folds = calibration_folds(labels, groups if len(groups) == len(clips) else None, seed)
        stretches = [stretch for video in videos for stretch in corpus.stretches(video)]
        encoder = self._encoder(corpus, sample := corpus.sample(stretches, len(stretches), seed))
        if self._method.tuning is not None:
            encoder = self._method.tuning(encoder, sample, corpus, videos, labels, folds, self._workers)
        return encoder, ClipClassifier.learn(videos, labels, folds, self._method, encoder, corpus, seed, self._workers)

    def _clip_detector(self, clips: list[Clip], classes: list[str], encoder: Encoder, corpus: Corpus) -> Detector:
        """Each clip counts as a recording that its action fills."""
        step = corpus.analysis.step_seconds
        whole = [Span(0, corpus.stretches(clip.video)[-1][2] * step) for clip in clips]
        recordings = [
            Recording(clip.video, span.end, [Event(clip.label, *span)], [span], clip.group)
            for clip, span in zip(clips, whole, strict=True)
        ]
        most = min(MOST_WINDOWS, max(LEAST_WINDOWS_OF_CLIPS, WINDOWS_PER_CLASS * len(classes)))
        lessons = plan_lessons(recordings, classes, step, MARGIN, most, self._run, corpus)
        share, timings = detector_training.UNFAMILIAR_SHARE_OF_CLIPS, [CLIP_TIMING] * len(classes)
        return learn_detector(lessons, timings, self._method, encoder, corpus, share, self._options.seed, self._workers)

    def on_recordings(self, recordings: Sequence[Recording], extracting: Sequence[Recording] = ()) -> Model:
        """Only the windows that are learned from are analysed, and all that was watched of those in `extracting`."""
        if not any(recording.events for recording in recordings):
            raise DataError(f"{recordings[0].path} and the other videos have no events to learn. Check the labels.")
        if not self._method.detects:
            raise UsageError(
                f"{self._options.method} learns only from clips. Use another method for labels with times."
            )
        labelled = sorted({event.label for recording in recordings for event in recording.events}, key=natural_key)

        def plan(step: float) -> Lessons:
            return plan_lessons(
                recordings, labelled, step, margin_for(recordings, labelled, step), MOST_WINDOWS, self._run
            )

        analysis = self._analysis([each for each in recordings if each.events], lambda step: _takes(plan(step)))
        planned = plan(step := analysis.step_seconds)
        self.corpus(analysis, [analysis.covering(recording.video, recording.watched) for recording in extracting])
        corpus = self.corpus(analysis, planned.parts())
        lessons = planned.found_in(corpus)
        used = [recording for recording in recordings if recording.video in corpus]
        lessons, classes = _with_known_actions(lessons, labelled, recordings)
        examples = sum(len(recording.events) for recording in used)
        encoder = self._encoder(corpus, corpus.sample(lessons.stretches(), examples, self._options.seed))
        timings, share = [timing_of(used, name, step) for name in classes], detector_training.UNFAMILIAR_SHARE
        detector = learn_detector(
            lessons, timings, self._method, encoder, corpus, share, self._options.seed, self._workers
        )
        actions = [_recorded_action(name, used, still) for name, still in zip(classes, detector.still, strict=True)]
        marks = [] if extracting else self._fingerprints(used)
        method, seed = self._options.method, self._options.seed
        return Model(method, analysis, encoder, None, detector, actions, _time_used(used), seed, marks)

    def _analysis(self, examples: Sequence[Clip | Recording], takes: Callable[[float], list[Take]]) -> Analysis:
        """`takes` gives what a network would learn from, for a length of step."""
        analysis = self._surveyor.analysis_for(examples)
        return with_network(analysis, lambda: takes(analysis.step_seconds), self._options, self._workers)

    def _encoder(self, corpus: Corpus, sample: Sample) -> Encoder:
        channels = corpus.analysis.extractor.channels
        return self._method.encoder.learn(sample, channels, self._options.choices, self._workers)

    def _fingerprints(self, examples: Sequence[Clip | Recording]) -> list[str]:
        return sorted(set(self._workers.spread(lambda video: video.fingerprint(), [each.video for each in examples])))


def _takes(lessons: Lessons) -> list[Take]:
    """A softmax needs one class a window, so each set of actions is one."""
    states = np.unique(lessons.actions, axis=0, return_inverse=True)[1].ravel()
    return [
        (part, dict(zip(lessons.step[lessons.video == at].tolist(), states[lessons.video == at].tolist(), strict=True)))
        for at, part in zip(np.unique(lessons.video), lessons.parts(), strict=True)
    ]


def classes_of(clips: Sequence[Clip], given: Sequence[Clip] = ()) -> list[str]:
    classes = sorted({clip.label for clip in clips}, key=natural_key)
    if not classes:
        raise DataError(f"No clip can be used, {given[0].path} and the others alike. See the messages above.")
    if len(classes) == 1:
        raise DataError(
            f"{clips[0].path.parent}: '{classes[0]}' is the only class with usable clips. "
            "Add a folder for another action, or one of clips that show anything else."
        )
    for name in sorted({clip.label for clip in given} - set(classes)):
        log.warning("The class '%s' has no usable clip, so the model does not know it.", name)
    return classes


def _long_enough(clip: Clip, corpus: Corpus) -> bool:
    problem = corpus.evidence(clip.video).shortness(corpus.analysis.reach_seconds)
    if problem is not None:
        log.warning("%s: not learned from, as %s.", clip.path, problem)
    return problem is None


def _action(name: str, clips: list[Evidence]) -> Action:
    # One still clip among moving ones is more likely a bad cut than what the action looks like.
    still = sum(clip.still for clip in clips) >= min(len(clips), max(2, len(clips) / 4))
    return Action(name, len(clips), round(sum(clip.seconds for clip in clips), 3), still)


def _with_known_actions(
    lessons: Lessons, labelled: list[str], recordings: Sequence[Recording]
) -> tuple[Lessons, list[str]]:
    seen = lessons.actions.any(axis=0)
    for name in np.array(labelled)[~seen]:
        log.warning("'%s' is not learned: it lies only at the very edges of videos, or in unusable parts.", name)
    if not seen.any() or lessons.actions[:, seen].all():
        raise DataError(
            f"{recordings[0].path} and the other videos: there is nothing to tell {', '.join(labelled)} from. "
            "Add rows labelled 'watched' for the spans that were looked through, or give --all-watched."
        )
    return replace(lessons, actions=lessons.actions[:, seen]), np.array(labelled)[seen].tolist()


def _spans(recording: Recording, label: str | None = None) -> list[Span]:
    return union((event.start, event.end) for event in recording.events if label in (None, event.label))


def _recorded_action(name: str, recordings: Sequence[Recording], still: bool) -> Action:
    count = sum(event.label == name for recording in recordings for event in recording.events)
    seconds = sum(seconds_in(intersection(_spans(recording, name), recording.watched)) for recording in recordings)
    return Action(name, count, round(seconds, 3), still)


def _time_used(recordings: Sequence[Recording]) -> TimeUsed:
    background = sum(seconds_in(without(recording.watched, _spans(recording))) for recording in recordings)
    unused = sum(recording.duration - seconds_in(recording.watched) for recording in recordings)
    return TimeUsed(round(background, 3), round(max(0.0, unused), 3))
