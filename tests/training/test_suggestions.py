from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from planted import planted, with_gap

from kinetrace.data.dataset import classes_of
from kinetrace.data.events import Event
from kinetrace.errors import UsageError
from kinetrace.evaluation.label_folds import labelled_within
from kinetrace.heads.targets import Ethogram
from kinetrace.options import Options
from kinetrace.runtime.spans import Span
from kinetrace.runtime.workers import Workers
from kinetrace.training.detectors import fit_detector
from kinetrace.training.suggestions import suggest


def shown(suggestion, recording):
    return {each.label for each in recording.events if each.start < suggestion.end and each.end > suggestion.start}


def scores_from(recording, sequence):
    return fit_detector([recording], [sequence], classes_of([recording]), Options(), Workers(1)).scores("", sequence)


def test_suggestions_cover_exactly_what_is_neither_watched_nor_skipped_nor_missing():
    (first, sequence), (second, other) = planted(0, 60, [("walk", 3, 30)]), planted(1, 20, [])
    recordings = [second, labelled_within(first, [Span(0, 10.3), Span(25, 30)])]
    found = suggest(recordings, [other, with_gap(sequence, 40, 44)], count=99, skip={first.video: [Span(50, 55)]})
    assert {(each.index, each.video) for each in found} == {(1, "0.mp4")}
    assert all(min(a.end, b.end) <= max(a.start, b.start) for a, b in combinations(found, 2))
    times = np.arange(0.05, 60, 0.1)
    covered = [any(each.start < time < each.end for each in found) for time in times]
    assert covered == [10.3 < time < 25 or 30 < time < 40 or 44 < time < 50 or time > 55 for time in times]
    assert suggest([second], [other]) == suggest([], []) == []


def test_the_first_few_show_every_action_in_three_idle_hours():
    events = [("walk", at, at + 8) for at in range(100, 10_000, 200)] + [("wave", 5030, 5034), ("lift", 8040, 8044)]
    recording, sequence = planted(0, 10_800, events, noise=0.05)
    found = suggest([labelled_within(recording, [])], [sequence], count=8)
    assert set().union(*(shown(each, recording) for each in found)) == {"walk", "wave", "lift"}
    assert not all(shown(each, recording) for each in found)  # What nothing looks like must be taught too.


def test_what_has_been_watched_is_not_asked_for_again():
    recording, sequence = planted(0, 70, [("walk", 0, 56), ("wave", 56, 70)])
    [first] = suggest([labelled_within(recording, [])], [sequence], count=1)
    [second] = suggest([labelled_within(recording, [Span(first.start, first.end)])], [sequence], count=1)
    assert [shown(each, recording) for each in (first, second)] == [{"walk"}, {"wave"}]


def test_somebody_who_always_takes_the_first_is_led_to_more_of_a_rare_action():
    events = [("walk", at, at + 6) for at in range(5, 900, 20)] + [("wave", at, at + 3) for at in (14, 414, 714)]
    recording, sequence = planted(0, 900, events)
    watched, taken = [Span(0, 70)], []
    scores = scores_from(labelled_within(recording, watched), sequence)
    for _ in range(4):
        taken += suggest([labelled_within(recording, sorted(watched))], [sequence], [scores], count=1)
        watched.append(Span(taken[-1].start, taken[-1].end))
    [rare] = [each for each in taken if each.kind == "rare"]
    assert "wave" in rare.reason
    assert "wave" in shown(rare, recording)


def test_a_stretch_between_two_actions_is_suggested_as_such():
    events = [
        (label, at + shift, at + shift + 5) for at in range(0, 140, 14) for label, shift in [("walk", 0), ("wave", 7)]
    ]
    recording, sequence = planted(0, 175, [*events, ("walk", 140, 175), ("wave", 140, 175)])
    sequence.values[700:] /= 2
    recording = labelled_within(recording, [Span(0, 140)])
    [found] = suggest([recording], [sequence], [scores_from(recording, sequence)], count=1)
    assert found.kind == "unsure"
    assert {"walk", "wave"} <= set(found.reason.rstrip(".").split())


def test_an_event_cut_by_a_short_piece_teaches_only_the_phases_that_were_seen():
    whole, _ = planted(0, 300, [("lift", at, at + 6) for at in (10, 110, 210, 250)])
    pieces = labelled_within(whole, [Span(8, 12), Span(114, 118), Span(212, 214), Span(248, 258)])
    labels = Ethogram.of([pieces], ["lift"]).labels_at(pieces, np.arange(1500), 0.2)
    truth = Ethogram.of([whole], ["lift"]).labels_at(whole, np.arange(1500), 0.2)
    np.testing.assert_allclose(labels.phases[labels.watched], truth.phases[labels.watched], atol=1e-5)

    sliver = replace(pieces, events=[Event("lift", 8, 8.04), Event("walk", 8.04, 12)])
    labels = Ethogram.of([sliver], ["lift", "walk"]).labels_at(sliver, np.arange(1500), 0.2)
    assert labels.active.sum(axis=1).max() == 1


@pytest.mark.parametrize("arguments", [{"count": 0}, {"seconds": 0}, {"seconds": np.nan}])
def test_senseless_arguments_are_refused(arguments):
    with pytest.raises(UsageError):
        suggest([], [], **arguments)
