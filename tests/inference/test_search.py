"""Search by example, on sequences with planted events."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import planted, with_gap

from kinetrace.errors import UsageError
from kinetrace.inference.search import find_similar
from kinetrace.inference.whitening import PRIOR_STEPS, SHRINKAGE, Whitening
from kinetrace.runtime.files import Spool
from kinetrace.runtime.halves import as_float32
from kinetrace.runtime.spans import Span
from kinetrace.runtime.workers import Workers


def videos(*scripts, seconds=120):
    pairs = (planted(number, seconds, script) for number, script in enumerate(scripts))
    return [(recording.video, sequence) for recording, sequence in pairs]


def assert_found(matches, expected, tolerance):
    """The best matches are the `expected` (video's number, start, end), and any others score far lower."""
    best = sorted((int(each.video[0]), each.start, each.end) for each in matches[: len(expected)])
    np.testing.assert_allclose(best, expected, atol=tolerance)
    assert all(each.score < 0.7 * matches[len(expected) - 1].score for each in matches[len(expected) :])


def test_each_event_is_found_once_with_its_own_edges_and_not_its_reverse():
    searched = videos(
        [("lift", 10, 14), ("drop", 30, 34), ("lift", 60, 62.6)],
        [("drop", 5, 9), ("lift", 40, 45.6), ("walk", 70, 80)],
        [("wave", 20, 24), ("lift", 116, 120)],
    )
    matches = find_similar(searched[0], 10, 14, searched)
    assert_found(matches, [(0, 60, 62.6), (1, 40, 45.6), (2, 116, 120)], 0.45)
    assert [each.score for each in matches] == sorted((each.score for each in matches), reverse=True)
    assert {each.subject for each in matches} == {None}


@pytest.mark.parametrize("seconds", [0.4, 1, 3])
def test_a_long_bout_is_one_match_and_the_rest_of_the_examples_own_is_none(seconds):
    searched = videos([("walk", 10, 25), ("walk", 80, 92)], [("wave", 5, 15), ("walk", 40, 60)])
    assert_found(find_similar(searched[0], 15, 15 + seconds, searched), [(0, 80, 92), (1, 40, 60)], 0.7)


def test_repetitions_that_touch_stay_apart():
    searched = videos([("lift", 10, 13)], [("lift", start, start + 3) for start in (40, 43, 46, 49)])
    assert_found(find_similar(searched[0], 10, 13, searched), [(1, at, at + 3) for at in (40, 43, 46, 49)], 0.45)


@pytest.mark.parametrize("half", [0, 0.05])
def test_an_instant_or_a_glimpse_finds_others_of_its_length(half):
    searched = videos(
        [("tap", 10.1, 10.1), ("tap", 50.5, 50.5)], [("tap", 7.3, 7.3), ("tap", 8.5, 8.5), ("walk", 20, 30)]
    )
    matches = find_similar(searched[0], 10.1 - half, 10.1 + half, searched)
    assert_found(matches, [(video, at - half, at + half) for video, at in [(0, 50.5), (1, 7.3), (1, 8.5)]], 0.001)


def test_missing_time_shifts_nothing_and_is_never_bridged():
    example, (video, sequence) = videos([("walk", 10, 14)], [("walk", 30, 50), ("walk", 90, 94)])
    damaged = (video, with_gap(sequence, 36, 42))
    matches = find_similar(example, 10, 14, [damaged])
    assert_found(matches, [(1, 30, 36), (1, 42, 50), (1, 90, 94)], 0.7)
    assert not any(each.start < 42 and each.end > 36 for each in matches)
    with pytest.raises(UsageError, match=r"1\.mp4.*37 s to 40 s"):
        find_similar(damaged, 37, 40, [example])


def test_skipped_time_is_left_out():
    searched = videos([("lift", 10, 14)], [("lift", 40, 44), ("lift", 70, 74)])
    assert_found(
        find_similar(searched[0], 10, 14, searched, skip={searched[1][0]: [Span(39, 44)]}), [(1, 70, 74)], 0.45
    )


def test_results_depend_neither_on_jobs_nor_on_where_sequences_lie():
    searched, spool = videos([("lift", 10, 14)], [("lift", 400, 404)], [("lift", 101, 104)], seconds=500), Spool()
    stored = [(video, replace(sequence, values=spool.put(sequence.values))) for video, sequence in searched]
    matches = find_similar(stored[0], 10, 14, stored, 20, Workers(2))
    assert matches == find_similar(searched[0], 10, 14, searched, 20, Workers(1))
    assert_found(matches, [(1, 400, 404), (2, 101, 104)], 0.45)


@given(st.lists(st.integers(0, 60), max_size=4), st.floats(0, 7.9), st.sampled_from([0, 0.01, 0.5, 2, 8]))
def test_matches_lie_in_their_videos_and_overlap_nothing_however_short_the_videos(lengths, start, seconds):
    searched = [(each.video, own) for each, own in (planted(at, n / 5, []) for at, n in enumerate([40, *lengths]))]
    end = min(start + seconds, 8)
    matches = find_similar(searched[0], start, end, searched, 30, Workers(1))
    durations = {video.name: len(sequence) / 5 for video, sequence in searched}
    assert all(0 <= each.start <= each.end <= durations[each.video] and 0 < each.score <= 1 for each in matches)
    spans = [("0.mp4", start, end), *((each.video, each.start, each.end) for each in matches)]
    for one, other in combinations(spans, 2):
        assert one != other
        assert one[0] != other[0] or min(one[2], other[2]) - max(one[1], other[1]) < 1e-3


@pytest.mark.parametrize(("start", "end", "top"), [(-1, 2, 1), (3, 2, 1), (np.nan, 2, 1), (1, np.inf, 1), (1, 2, 0)])
def test_senseless_arguments_are_refused(start, end, top):
    with pytest.raises(UsageError):
        find_similar(*videos([]), start, end, videos([]), top)


def test_whitening_agrees_with_its_formula():
    sequences = [sequence for _, sequence in videos([("walk", 1, 9)], [("lift", 3, 9)], seconds=20)]
    values, whitening = [each.values.astype(float) for each in sequences], Whitening.fit(sequences)
    means = [(each.sum(axis=0) + PRIOR_STEPS * np.mean(values, (0, 1))) / (len(each) + PRIOR_STEPS) for each in values]
    centred = np.concatenate([each - mean for each, mean in zip(values, means, strict=True)])
    covariance = centred.T @ centred / len(centred)
    inverse = np.linalg.inv(covariance + SHRINKAGE * np.diag(covariance).mean() * np.eye(len(covariance)))
    white = whitening.transform(np.concatenate(values, dtype=np.float32), np.repeat([0, 1], 100))
    np.testing.assert_allclose(white @ white.T, centred @ inverse @ centred.T, atol=1e-3)


def test_every_finite_half_is_widened_exactly():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)]
    np.testing.assert_array_equal(as_float32(halves), halves.astype(np.float32), strict=True)
