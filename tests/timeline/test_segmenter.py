from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetrace.data.scores import Beliefs, Scores, members_of
from kinetrace.data.sequences import Steps
from kinetrace.errors import UsageError
from kinetrace.runtime.arrays import log_softmax
from kinetrace.runtime.spans import intersection, union, without
from kinetrace.timeline.live import LiveSegmenter
from kinetrace.timeline.repetitions import Cycle
from kinetrace.timeline.segmenter import Segmenter, Timing
from kinetrace.timeline.viterbi import best_path


@given(st.integers(0, 999), st.integers(1, 6))
def test_the_path_is_the_best_of_all(seed, steps):
    random = np.random.default_rng(seed)
    evidence, costs = random.normal(size=(steps, 3)), random.random((3, 3)) * (1 - np.eye(3))

    def score(path):
        return evidence[range(steps), path].sum() - sum(costs[pair] for pair in pairwise(path))

    assert tuple(best_path(evidence, costs)) == max(product(range(3), repeat=steps), key=score)


APART = [[], [0], [1]]


def scores_of(log_odds, states=APART, valid=True, index=None, instants=None, phases=None, step=1.0):
    count, members = len(log_odds), members_of(states, 2)
    index = np.arange(count) if index is None else np.array(index)
    steps = Steps(index, np.full(count, step), np.ones(count, bool) & valid, np.full(count, 99))
    beliefs = Beliefs(log_softmax(np.array(log_odds, float) @ members.T), instants or {}, phases or {})
    return Scores("v", ["a", "b"], step, steps, members, beliefs)


def rounded(events):
    return [(event.label, round(event.start, 1), round(event.end, 1)) for event in events]


def runs(text, states=APART, instant=False, event=0.0, gap=0.0, cost=1.0, index=None):
    """Each letter is a step of one second: a, b, x for both, a dot for neither, and ? for no information."""
    log_odds = [[5.0 if letter in own else -5.0 for own in ("ax", "bx")] for letter in text]
    scores = scores_of(log_odds, states, np.array([letter != "?" for letter in text]), index)
    return rounded(Segmenter(list(states), [Timing(instant, event, gap, cost)] * 2).segment(scores))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("??aaabbb??", {}, [("a", 0, 5), ("b", 5, 10)]),
        ("aaaa.aaaa....b....", {"cost": 3}, [("a", 0, 9)]),
        ("aa.aa.aa", {}, [("a", 0, 2), ("a", 3, 5), ("a", 6, 8)]),
        ("aa..aa...aa", {"gap": 3}, [("a", 0, 6), ("a", 9, 11)]),
        ("aaa..bb..", {"event": 3}, [("a", 0, 3)]),
        ("a.a.a...", {"event": 3, "gap": 2}, [("a", 0, 5)]),
        ("aaxxbb", {"states": ([], [0], [1], [0, 1])}, [("a", 0, 4), ("b", 2, 6)]),
        ("..aaa..a", {"instant": True}, [("a", 3.5, 3.5), ("a", 7.5, 7.5)]),
        ("????", {}, []),
        ("aaaa", {"index": [0, 1, 8, 9], "gap": 20}, [("a", 0, 2), ("a", 8, 10)]),
    ],
)
def test_runs(text, options, expected):
    assert runs(text, **options) == expected


@given(st.text("abx.", min_size=1, max_size=40))
def test_actions_that_were_never_together_never_are_and_none_is_too_short(text):
    found = runs(text, event=3, gap=3)
    assert all(first[2] <= second[1] for first, second in pairwise(found))
    assert all(end - start > 2 for _, start, end in found)


def test_cycles_of_phases_cut_a_run_into_repetitions():
    phases = 5.0 * np.eye(3)[[0, 1, 1, 2, 0, 0, 1, 2, 2, 0, 1, 2]]
    scores = scores_of([[5, -5]] * 12, phases={0: phases})
    segmenter = Segmenter(APART, [Timing(False, 1, 0, 1, Cycle(4, 0.5, 0)), Timing(False, 1, 0, 1)])
    assert rounded(segmenter.segment(scores)) == [("a", 0, 4), ("a", 4, 9), ("a", 9, 12)]
    assert rounded(segmenter.adjusted(["a", "b"], min_gap=0.5).segment(scores)) == [("a", 0, 12)]


@pytest.mark.parametrize(("cost", "counts"), [(0, (6, 7)), (2, (1,))])
def test_with_no_phases_to_go_by_only_an_action_that_always_repeats_is_divided(cost, counts):
    starts = Cycle(5, 0.3, cost).phases(np.zeros((30, 3)), 1.0)[1]
    assert len(starts) + 1 in counts


def test_an_instant_lies_at_the_top_of_its_parabola_and_a_weaker_neighbour_goes():
    times = np.arange(10) + 0.5
    instants = {0: 3 - (times - 4.2) ** 2, 1: np.maximum(2 - (times - 4.9) ** 2, 2 - (times - 8) ** 2)}
    scores = scores_of(np.zeros((10, 2)), [[]], instants=instants)
    found = Segmenter([[]], [Timing(True, 0, 0, 0)] * 2, instant_gap=1.0).segment(scores)
    assert rounded(found) == [("a", 4.2, 4.2), ("b", 8, 8)]


@pytest.mark.parametrize(
    ("threshold", "starts"),
    [
        (None, [0, 6]),
        (0.9, [0]),
        ({"a": 0.9}, [0, 6]),
        ({"b": 0.9}, [0]),
        (0.1, [0, 6, 12]),
        ({None: 1, "b": 0.5}, [6]),
    ],
)
def test_a_threshold_drops_unsure_events_or_finds_weak_ones(threshold, starts):
    sure, unsure, weak, nothing = [5, -9], [-9, 1], [-1, -9], [-9, -9]
    scores = scores_of(np.repeat([sure, nothing, unsure, nothing, weak], 3, axis=0))
    segmenter = Segmenter(APART, [Timing(False, 0, 0, 1)] * 2).adjusted(["a", "b"], threshold=threshold)
    assert [round(event.start) for event in segmenter.segment(scores)] == starts


@pytest.mark.parametrize("threshold", [1.5, -1, float("nan"), {"c": 0.5}])
def test_a_threshold_that_means_nothing_is_refused(threshold):
    with pytest.raises(UsageError):
        Segmenter(APART, [Timing(False, 0, 0, 1)] * 2).adjusted(["a", "b"], threshold=threshold)


@given(st.integers(0, 9999), st.sampled_from([0.0, 0.4, 3.0]))
def test_live_actions_that_were_never_together_never_are(seed, gap):
    random = np.random.default_rng(seed)
    log_odds = np.repeat(random.normal(0, 4, (30, 2)), random.integers(1, 7, 30), axis=0)
    live = LiveSegmenter(Segmenter(APART, [Timing(False, 0.3, gap, 2)] * 2), ["a", "b"], 0.2, False, False)
    reports = []
    for stop in range(1, len(log_odds) + 1):
        index = np.arange(max(0, stop - live.memory_steps), stop)
        reports += live.push(scores_of(log_odds[index], index=index, step=0.2))
    reports += live.finish()
    assert reports
    assert [each.event for each in reports] == ["start", "end"] * (len(reports) // 2)
    assert [each.label for each in reports[::2]] == [each.label for each in reports[1::2]]
    assert all(first.time <= second.time for first, second in pairwise(reports))


spans = st.lists(st.tuples(st.integers(0, 30), st.integers(1, 6)).map(lambda pair: (pair[0], sum(pair))))


@given(spans, spans)
def test_span_arithmetic_is_that_of_sets(first, second):
    def cells(some):
        return {cell for start, end in some for cell in range(start, end)}

    assert cells(intersection(union(first), union(second))) == cells(first) & cells(second)
    assert cells(without(union(first), union(second))) == cells(first) - cells(second)
