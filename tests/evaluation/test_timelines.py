from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score, precision_score, recall_score

import kinetrace
from kinetrace.data.dataset import Recording
from kinetrace.data.events import Event
from kinetrace.errors import DataError
from kinetrace.evaluation.timelines import Detected, TimelineScores
from kinetrace.runtime.spans import Span
from kinetrace.timeline.viterbi import runs_of


def scored(truth, found, watched=((0, 100),)):
    recording = Recording(None, 100, [Event(*event) for event in truth], [Span(*span) for span in watched])
    return TimelineScores.of("", [Detected(recording, [Event(*event) for event in found])])


@given(st.integers(0, 999))
def test_time_scores_equal_those_of_frames(seed):
    truth, found = np.random.default_rng(seed).random((2, 2, 100)) < 0.4
    real, claimed = (
        [(name, *run) for name, row in zip("ab", side, strict=True) for run in runs_of(row)] for side in (truth, found)
    )
    scores, seen = scored(real, [(*event, 1) for event in claimed], [(0, 40), (60, 100)]), np.r_[:40, 60:100]
    assert scores.frame_accuracy == pytest.approx((truth == found).all(axis=0)[seen].mean())
    expected = [metric(truth[0, seen], found[0, seen]) for metric in (precision_score, recall_score, cohen_kappa_score)]
    assert [getattr(scores.per_class["a"], name) for name in ("precision", "recall", "kappa")] == pytest.approx(
        expected
    )


def test_segment_scores_by_hand():
    truth = [("a", 0, 10), ("a", 20, 30), ("a", 40, 50)]
    scores = scored(truth, [("a", 0, 8, 0.9), ("a", 8.5, 10, 0.8), ("a", 20, 23, 0.7), ("a", 41, 52, 0.6)])
    assert scores.segment_f1_at == pytest.approx({"0.1": 6 / 7, "0.25": 6 / 7, "0.5": 4 / 7})
    assert scores.mean_average_precision == pytest.approx((1 + 2 / 4) / 3)
    own = scores.per_class["a"]
    assert (own.found, own.false_alarms, own.count_error, own.duration_error) == (3, 1, 1, 6.5)
    assert (own.count_bias, own.duration_bias, own.false_alarms_per_hour, scores.false_alarms_per_hour) == (
        1,
        -6.5,
        36,
        36,
    )
    assert (scores.confusion, scores.edit_score) == ([[21.5, 8.5], [2, 68]], 75)


@given(st.text("abc", min_size=1, max_size=7), st.text("abc", max_size=7))
def test_the_edit_score_is_levenshteins(truth, found):
    @cache
    def distance(first, second):
        if not (first and second):
            return len(first + second)
        changed = distance(first[1:], second[1:]) + (first[0] != second[0])
        return min(changed, distance(first[1:], second) + 1, distance(first, second[1:]) + 1)

    sides = ([(label, at, at + 1) for at, label in enumerate(side)] for side in (truth, found))
    assert scored(*sides).edit_score == pytest.approx(100 - 100 * distance(truth, found) / max(len(truth), len(found)))


def test_repetitions_found_as_one_event_are_one():
    own = scored([("a", at, at + 2) for at in range(0, 10, 2)], [("a", 0, 10)]).per_class["a"]
    assert (own.events, own.found, own.count_bias, own.recall) == (5, 1, -4, 1)


def test_operating_points_by_hand():
    recording = Recording(None, 1800, [Event("a", 0, 5), Event("a", 10, 15)], [Span(0, 1800)])
    sweep = {0.1: [Event("a", 0, 5), Event("a", 10, 15), Event("a", 50, 55)], 0.9: [Event("a", 0, 5)]}
    points = TimelineScores.of("", [Detected(recording, [], sweep)]).per_class["a"].operating_points
    assert [tuple(vars(point).values()) for point in points] == [(0.1, 1, 2), (0.9, 0.5, 0)]


def test_instants_are_found_within_the_tolerance_and_only_once():
    scores = scored([("peck", 10, 10), ("peck", 20, 20)], [("peck", time, time, 1) for time in (9.7, 10.2, 20.6)])
    assert (scores.segment_f1, scores.per_class["peck"].precision, scores.per_class["peck"].recall) == (0.4, 1 / 3, 0.5)
    assert scores.frame_accuracy is None


def test_recordings_are_split_by_video(recordings, detector):
    scores = kinetrace.evaluate(recordings, labels=recordings / "labels.csv")
    assert scores.protocol.startswith("one video out (3 folds)")
    assert scores.frame_accuracy > 0.9
    assert (scores.per_class["nod"].found, scores.per_class["nod"].false_alarms) == (6, 0)
    assert (
        "3 of which it was trained on"
        in kinetrace.evaluate(recordings, labels=recordings / "labels.csv", model=detector).protocol
    )
    with pytest.raises(DataError, match="none can be held out"):
        kinetrace.evaluate(recordings, labels=recordings / "labels.csv", groups="(take)")
