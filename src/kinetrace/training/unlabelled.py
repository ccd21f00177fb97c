"""Training in two halves: an embedder from videos that have no labels yet, and then models from sequences alone."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from kinetrace.data.dataset import Dataset, Recording
from kinetrace.data.evidence import Evidence
from kinetrace.data.sequences import FeatureSequence, Steps
from kinetrace.embedding.descriptor_store import DescriptorStore
from kinetrace.embedding.embedder import Embedder
from kinetrace.embedding.fitting import EmbedderFitter
from kinetrace.errors import DataError, UsageError, VideoError, attempted
from kinetrace.heads.training_set import MAX_REACH
from kinetrace.model import Model
from kinetrace.options import Options
from kinetrace.problems import ReportProblem, log_problem
from kinetrace.runtime.names import in_turns, natural_key
from kinetrace.runtime.spans import union
from kinetrace.runtime.threads import one_blas_thread
from kinetrace.runtime.workers import Workers
from kinetrace.training.amounts import count_actions, count_time
from kinetrace.training.detectors import fit_detectors
from kinetrace.training.network import with_network
from kinetrace.training.view_choice import ViewChooser
from kinetrace.video.sources import Stored, excerpt_of, title_of

DEFAULT_MAX_SECONDS, DEFAULT_MAX_VIDEOS = 600.0, 60
EXCERPT_SECONDS, MIN_SECONDS = 10.0, 2.0


def fit_embedder(
    videos: Sequence[Stored],
    workers: Workers,
    *,
    max_seconds: float = DEFAULT_MAX_SECONDS,
    max_videos: int = DEFAULT_MAX_VIDEOS,
    options: Options | None = None,
    report: ReportProblem = log_problem,
) -> Embedder:
    """An embedder with streams, from at most `max_seconds` of video that are spread over at most `max_videos`.

    No other video is opened, and the order of `videos` does not matter. With a cache, a second call decodes nothing.
    A video that cannot be opened is passed over without a word, since embedding it will name the cause.
    Raises `DataError` if none can be used.
    """
    options = options or Options()
    method = options.recipe
    if method.learns_features_from_labels or not method.detects:
        raise UsageError(f"The method {options.method} needs labels from the start. Use another.")
    if not (max_seconds >= MIN_SECONDS and max_videos >= 1):
        raise UsageError(f"An embedder needs at least one video and {MIN_SECONDS:g} s of it.")
    recordings = _excerpts(_opened(videos, int(min(max_videos, max_seconds / MIN_SECONDS)), workers), max_seconds)
    with one_blas_thread:
        analysis = with_network(ViewChooser(options, workers).analysis_for(recordings), [], options, workers)
        fitter = EmbedderFitter(DescriptorStore(analysis, workers, report, set()), recordings, workers)
        encoder = fitter.encoder(
            method.encoder, replace(options.choices, words=options.choices.words or method.step_words)
        )
        return fitter.with_streams(Embedder(analysis, encoder, method.margin, method.max_rows))


def _opened(videos: Sequence[Stored], count: int, workers: Workers) -> list[Recording]:
    """At most `count` readable videos with their durations: a fixed random choice, from each folder in turn."""
    ordered = sorted(set(videos), key=lambda video: natural_key(title_of(video)))
    shuffled = [ordered[at] for at in np.random.default_rng(0).permutation(len(ordered))]
    waiting, found, errors = in_turns(shuffled, lambda video: video.path.parent), list[Recording](), list[VideoError]()
    while waiting and (missing := count - len(found)):
        some, waiting = waiting[:missing], waiting[missing:]
        durations = workers.map_distributed(partial(attempted, _duration), some, "Opening videos")
        for video, duration in zip(some, durations, strict=True):
            if isinstance(duration, VideoError):
                errors.append(duration)
            else:
                found.append(Recording(video, duration, [], []))
    if not found:
        raise DataError(f"None of the videos can be used. The first: {errors[0]}" if errors else "There are no videos.")
    return found


def _duration(video: Stored) -> float:
    return video.duration()


def _excerpts(recordings: Sequence[Recording], max_seconds: float) -> list[Recording]:
    """Each video gets an equal share of the seconds, and what a short one cannot use goes to the longer ones."""
    excerpts, left = list[Recording](), max_seconds
    for done, whole in enumerate(sorted(recordings, key=lambda each: each.duration)):
        share = min(whole.duration, left / (len(recordings) - done))
        left -= share
        if share == whole.duration:
            excerpts.append(whole)
            continue
        count = max(1, round(share / EXCERPT_SECONDS))
        length, pause = share / count, (whole.duration - share) / count
        # The place differs from video to video, since all may follow one script.
        offset = pause * np.random.default_rng(done).random()
        for start in (float(offset + place * (length + pause)) for place in range(count)):
            excerpts.append(Recording(excerpt_of(whole.video, start, start + length), length, [], []))
    return excerpts


def near_watched(recording: Recording, sequence: FeatureSequence) -> FeatureSequence:
    """Only the watched steps, with all the context that a head can use. The others become missing time."""
    steps, reach = sequence.steps, (MAX_REACH + 1) * sequence.step_seconds
    spans = union((start - reach, end + reach) for start, end in recording.watched)
    edges = np.searchsorted(steps.index * sequence.step_seconds, np.reshape(spans, (-1, 2))).tolist()
    if 2 * sum(stop - first for first, stop in edges) > len(sequence):
        return sequence  # A copy would save little, and a long sequence is better left on disk.
    pieces = [sequence[first:stop] for first, stop in edges or [(0, 0)]]
    values = np.concatenate([np.asarray(each.values) for each in pieces])
    return replace(sequence, steps=Steps.concatenate([each.steps for each in pieces]), values=values)


def fit_model(
    embedder: Embedder,
    recordings: Sequence[Recording],
    sequences: Sequence[FeatureSequence],
    workers: Workers,
    *,
    background: Sequence[str] = (),
    options: Options | None = None,
    fingerprints: Sequence[str] = (),
    followed_names: Sequence[str] = (),
) -> Model:
    """A complete model from the `sequences` that `embedder` made of the `recordings`. It reads no video.

    Recordings of which nothing was watched are passed over, so a project can give all that it has.
    Raises `DataError` while the labels are too few to learn from.

    Args:
        background: Classes that raise no events. One named "background" always is.
        options: Those that the embedder was fitted with.
        fingerprints: Of the labelled videos, so that a later test on one of them is noticed.
        followed_names: Of the subjects that it is to follow by default, if the embedder is of followed ones.
    """
    options = options or Options()
    pairs = [(each, own) for each, own in zip(recordings, sequences, strict=True) if each.watched and len(own)]
    dataset = Dataset([recording for recording, _ in pairs])
    dataset = dataset.with_background([name for name in background if name in dataset.classes])
    with one_blas_thread:
        detectors = fit_detectors(
            [(each, near_watched(each, own)) for each, own in pairs], dataset.background, options, workers
        )
    evidence = {
        recording.video: Evidence(float(own.steps.seconds.sum()), int(own.steps.motion_rows.sum()))
        for recording, own in pairs
        if recording.is_clip
    }
    actions, time_used = count_actions(dataset, evidence, list(detectors.values())), count_time(dataset.recordings)
    marks = sorted(set(fingerprints))
    return Model(
        options.method,
        embedder,
        None,
        detectors.get(False),
        actions,
        time_used,
        options.seed,
        marks,
        detectors.get(True),
        list(followed_names),
    )
