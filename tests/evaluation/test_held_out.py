import threading
from concurrent.futures import CancelledError
from dataclasses import replace

import numpy as np
import pytest
from planted import WIDTH, planted

from kinetrace.data.dataset import Recording
from kinetrace.data.events import Event
from kinetrace.embedding.embedder import Stream
from kinetrace.encoding.pca import PCA
from kinetrace.evaluation import held_out
from kinetrace.evaluation.label_folds import labelled_within
from kinetrace.runtime.spans import Span, intersection
from kinetrace.runtime.workers import Workers

SCRIPT = [(label, at + shift, at + shift + 3) for at in (2, 22, 42) for label, shift in [("walk", 0), ("lift", 9)]]


@pytest.fixture(scope="module")
def estimate(detector):
    """With an embedder whose one stream is as wide as the planted sequences."""
    projection = PCA.fit(np.random.default_rng(0).random((99, WIDTH), np.float32), WIDTH)
    embedder = replace(detector.embedder, streams=[Stream("motion", "vector", 0, WIDTH, projection)])

    def estimated(pairs, workers=None, **options):
        recordings, sequences = [each for each, _ in pairs], [own for _, own in pairs]
        return held_out.estimate_held_out(embedder, recordings, sequences, workers or Workers(1), **options)

    return estimated


def test_planted_misses_and_false_alarms_are_counted_and_the_curve_grows(estimate):
    pairs = [planted(number, 60, SCRIPT, group="ab"[number % 2]) for number in range(4)]
    recording, sequence = pairs[0]  # It lacks the label of its first walk, and has one where nobody walks.
    pairs[0] = replace(recording, events=[*recording.events[1:], Event("walk", 56, 59)]), sequence
    result = estimate(pairs)
    lift, walk = result.actions
    assert (result.unit, result.protocol) == ("group", "2 folds by group, on 4 videos")
    assert result.notes == [held_out.EMBEDDER_NOTE]
    assert (lift.f1, walk.f1) == (1, pytest.approx(11 / 12))
    half = next(each for each in walk.thresholds if each.threshold == 0.5)
    assert (half.found, half.misses, half.false_alarms, half.false_alarms_per_hour) == (11, 1, 1, pytest.approx(15))
    assert "only 12 events" in walk.note
    np.testing.assert_allclose([each.seconds for each in result.curve], [15, 30, 60, 120], rtol=0.15)
    assert result.curve[-1].f1 == {"lift": lift.f1, "walk": walk.f1}
    assert result.curve[0].mean_f1 <= result.curve[-1].mean_f1


def test_what_only_its_own_group_could_teach_scores_nothing(estimate):
    pairs = [planted(number, 60, SCRIPT, group="ab"[number % 2]) for number in range(4)]
    swap = {"walk": "lift", "lift": "walk"}
    pairs[::2] = [
        (replace(each, events=[replace(event, label=swap[event.label]) for event in each.events]), own)
        for each, own in pairs[::2]
    ]
    assert [each.f1 for each in estimate(pairs, curve=False).actions] == [0, 0]


@pytest.mark.parametrize(("videos", "unit", "word"), [(1, "piece", "pieces of the same"), (3, "video", "not groups")])
def test_a_finer_unit_says_so_and_tests_each_second_once_unseen(estimate, monkeypatch, videos, unit, word):
    learned, fit = [], held_out.fit_model
    monkeypatch.setattr(held_out, "fit_model", lambda *given, **more: learned.append(given[1]) or fit(*given, **more))
    result = estimate([planted(number, 60, SCRIPT, group="one") for number in range(videos)], curve=False)
    assert (result.unit, word in result.notes[0]) == (unit, True)
    assert result.scores.scored_seconds == pytest.approx(60 * videos)
    assert [(each.scores.events, each.f1) for each in result.actions] == [(3 * videos, 1)] * 2
    for tested, training in zip(result.scores.recordings, learned, strict=True):
        assert not any(intersection(each.watched, tested.watched) for each in training if each.video == tested.video)


def test_an_action_that_cannot_be_tested_has_a_reason_and_no_score(estimate):
    extra = [("wave", 6, 8), ("wave", 26, 28), ("wave", 46, 48), ("drop", 55, 58)]
    result = estimate([planted(0, 60, SCRIPT + extra), planted(1, 60, SCRIPT)], curve=False)
    drop, lift, _, wave = result.actions
    assert (drop.f1, drop.thresholds, wave.f1, wave.scores) == (None, [], None, None)
    assert "1 event. Label more" in drop.note
    assert "another video" in wave.note
    assert lift.f1 > 0.8
    assert list(result.curve[0].f1) == ["lift", "walk"]


@pytest.mark.parametrize("watched", [[], [Span(0, 1)], [Span(0, 15)], [Span(2, 5), Span(22, 25), Span(42, 45)]])
def test_too_few_labels_give_no_number(estimate, watched):
    recording, sequence = planted(0, 60, SCRIPT)
    result = estimate([(labelled_within(recording, watched), sequence)])
    assert (result.unit, result.scores, result.curve) == (None, None, [])
    assert result.protocol.startswith("Too few labels")
    assert all(each.f1 is None and each.note for each in result.actions)


def test_scattered_labels_are_pointed_out(estimate):
    spans = [Span(start - 2, end + 1) for _, start, end in SCRIPT]
    pairs = [(labelled_within(each, spans), own) for each, own in (planted(at, 60, SCRIPT) for at in range(2))]
    assert held_out.SCATTERED_NOTE in estimate(pairs, curve=False).notes


def test_clips_and_instants_are_scored(estimate):
    labels = ["walk", "wave"] * 4
    clips = [planted(at, 3, [(label, 0, 3)]) for at, label in enumerate(labels)]
    result = estimate([(Recording.clip(each.video, each.label), own) for each, own in clips])
    assert [(each.name, each.events, each.f1) for each in result.actions] == [("walk", 4, 1), ("wave", 4, 1)]
    taps = estimate([planted(0, 60, [("tap", at + 0.1, at + 0.1) for at in range(2, 60, 5)])], curve=False)
    assert (taps.actions[0].scores.events, taps.actions[0].f1, taps.curve[0].frame_accuracy) == (12, 1, None)


def test_it_reports_progress_and_can_be_cancelled(estimate):
    cancel, reports = threading.Event(), []
    workers = Workers(1, lambda *report: reports.append(report[1:]) or (report[1] == 2 and cancel.set()), cancel=cancel)
    with pytest.raises(CancelledError):
        estimate([planted(number, 60, SCRIPT) for number in range(2)], workers)
    assert reports == [(0, 8), (1, 8), (2, 8)]
