"""The temporal head on generated sequences, whose right answers are known."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from kinetrace.data import sequences
from kinetrace.data.dataset import Recording, classes_of
from kinetrace.data.events import Event
from kinetrace.data.sequences import FeatureSequence, Steps
from kinetrace.evaluation.timelines import Detected, TimelineScores
from kinetrace.heads.folds import NEVER_HELD_OUT
from kinetrace.heads.pooling import Block
from kinetrace.heads.ridge import NormalEquations, sums_by_fold
from kinetrace.heads.step_folds import plan_folds
from kinetrace.heads.targets import Ethogram
from kinetrace.heads.training_set import TrainingSet
from kinetrace.options import Options
from kinetrace.runtime.spans import Span
from kinetrace.runtime.workers import Workers
from kinetrace.training.detectors import fit_detector
from kinetrace.video.files import VideoFile

WIDTH = 12
LOOKS = dict(zip("abcd ", np.eye(WIDTH), strict=False))


def sequence_of(values):
    count = len(values)
    steps = Steps(np.arange(count), np.full(count, 0.2), np.ones(count, bool), np.full(count, 99))
    return FeatureSequence(steps, np.asarray(values, np.float16), {"motion": slice(0, values.shape[1])}, 0.2, 0)


def take(script, seed, noise=0.3, looks=LOOKS):
    """From (label, steps) pairs. A space is the background."""
    edges = 0.2 * np.cumsum([0, *(steps for _, steps in script)])
    events = [Event(label, *edges[at : at + 2].tolist()) for at, (label, _) in enumerate(script) if label != " "]
    values = np.repeat([looks[label] for label, _ in script], [steps for _, steps in script], axis=0)
    values = values + np.random.default_rng(seed).normal(0, noise, values.shape)
    return Recording(VideoFile(Path(f"{seed}.mp4")), edges[-1], events, [Span(0, edges[-1])]), sequence_of(values)


def fitted(takes):
    recordings, own = zip(*takes, strict=True)
    return fit_detector(recordings, own, classes_of(recordings), Options(), Workers(2))


def scored(detector, takes, live=False):
    found = [Detected(each, detector.timeline(detector.scores("", own, live), 0).events) for each, own in takes]
    return TimelineScores.of("", found)


def shuffled(seed, labels="abc ", count=40):
    random = np.random.default_rng(seed)
    order = np.cumsum(random.integers(1, len(labels), count)) % len(labels)
    return [(labels[at], int(random.integers(8, 16))) for at in order]


@given(st.integers(0, 999), st.integers(-6, 6), st.integers(0, 5))
def test_pooling_is_the_mean_over_a_window_that_stays_in_its_piece(seed, first, more):
    random = np.random.default_rng(seed)
    pieces = [sequence_of(random.normal(size=(length, 3))) for length in random.integers(1, 15, 3)]
    expected = []
    for values in (piece.values.astype(float) for piece in pieces):
        width = min(more + 1, len(values))
        starts = np.clip(np.arange(len(values)) + first, 0, len(values) - width)
        expected += [values[start : start + width, :2].mean(axis=0) for start in starts]
    np.testing.assert_allclose(Block.of(pieces).pooled("motion", 2, first, first + more), expected, atol=1e-5)


@pytest.mark.parametrize("fold", [NEVER_HELD_OUT, 1])
def test_ridge_from_batched_sums_is_scikit_learns(fold):
    random = np.random.default_rng(0)
    inputs, targets = random.normal(size=(90, 7)).astype("f4"), random.normal(size=(90, 2)).astype("f4")
    weights, folds, used = random.random(90).astype("f4"), random.integers(0, 3, 90), random.random(90) < 0.9
    batches = [slice(0, 40), slice(40, 90)]
    equations = NormalEquations.of(
        sums_by_fold(*(each[rows] for each in (inputs, targets, weights, folds, used))) for rows in batches
    )
    rows, columns = used & (folds != fold), np.array([5, 0, 2, 3])
    for size, coef in zip((2, 4), equations.solve_nested(fold, columns, [2, 4], 1.5), strict=True):
        reference = Ridge(1.5, fit_intercept=False).fit(inputs[rows][:, columns[:size]], targets[rows], weights[rows])
        np.testing.assert_allclose(inputs @ coef, reference.predict(inputs[:, columns[:size]]), atol=1e-4)


def test_context_tells_apart_what_looks_alike_and_the_causal_head_has_only_the_past():
    """c and d look the same. c comes before a, and d before b."""

    def takes(seeds):
        for seed in seeds:
            pairs = np.random.default_rng(seed).choice(["ca ", "db "], 25)
            yield take([(label, 7) for label in "".join(pairs)], seed, looks=LOOKS | {"d": LOOKS["c"]})

    detector, tested = fitted(takes(range(6))), list(takes([10, 11]))
    assert scored(detector, tested).frame_accuracy > 0.93 > scored(detector, tested, live=True).frame_accuracy
    sequence = tested[0][1]
    whole, early = (detector.causal_head.predict_proba(each).states for each in (sequence, sequence[:200]))
    np.testing.assert_allclose(early[:199], whole[:199], atol=1e-3)


def test_an_order_is_learned_only_where_there_is_one():
    scripted = fitted(take([(label, 10) for label in "abcd" * 8], seed) for seed in range(4))
    free = fitted(take(shuffled(seed, "abcd"), seed) for seed in range(4))
    assert scripted.segmenter.order_costs is not None
    assert free.segmenter.order_costs is None
    assert scored(scripted, [take([(label, 10) for label in "dcba" * 4], 9, 0.1)]).segment_f1 > 0.9


def test_scores_do_not_depend_on_how_a_long_sequence_is_divided(monkeypatch):
    detector, (_, sequence) = fitted(take(shuffled(seed), seed, 0.8) for seed in range(4)), take(shuffled(9), 9, 0.8)
    whole = detector.scores("", sequence).probabilities
    monkeypatch.setattr(sequences, "PIECE_STEPS", 50)
    np.testing.assert_allclose(detector.scores("", sequence).probabilities, whole, atol=1e-3)


def test_probabilities_match_how_often_they_are_right():
    detector = fitted(take(shuffled(seed), seed, 1.2) for seed in range(8))
    recording, sequence = take(shuffled(20, count=300), 20, 1.2)
    truth = Ethogram(list("abc"), [], []).labels_at(recording, sequence.steps.index, 0.2).active
    probabilities = detector.scores("", sequence).probabilities
    for low, high in ((0, 0.2), (0.3, 0.7), (0.8, 1)):
        chosen = (low <= probabilities) & (probabilities <= high)
        assert truth[chosen].mean() == pytest.approx(probabilities[chosen].mean(), abs=0.08)


def test_a_rare_action_that_cannot_be_told_does_not_swallow_the_others():
    takes = [
        take([*shuffled(seed, "abc"), *[("d", 10)] * (seed < 2)], seed, 0.6, LOOKS | {"d": LOOKS["a"]})
        for seed in range(6)
    ]
    assert scored(fitted(takes), [take(shuffled(9, "abc"), 9, 0.6)]).frame_accuracy > 0.85


def test_every_watched_step_is_learned_from_and_no_other():
    events = [Event("rare", start, start + 2) for start in range(100, 7200, 200)]
    recordings = [Recording(VideoFile(Path("a.mp4")), 7200, events, [Span(0, 3000), Span(3200, 7200)])]
    ethogram = Ethogram.of(recordings, ["rare"])
    data = TrainingSet(
        recordings, [sequence_of(np.zeros((36_000, 1)))], ethogram, plan_folds(recordings, ethogram, 0.2)
    )
    assert data.counts.tolist() == [350, 35_000 - 350]
    assert sum(data.load(batch).used.sum() for batch in data.batches) == 35_000
