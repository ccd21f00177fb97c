import numpy as np
import pytest
from arenas import FLOOR, RADIUS, along, filmed
from footage import as_bytes, shifted, texture

import kinetrace
from kinetrace.errors import VideoError
from kinetrace.following.mending import Mend, mended
from kinetrace.following.sightings import DOUBT, X
from kinetrace.following.steadying import tracks_from
from kinetrace.io.subjects import Subjects
from kinetrace.runtime.workers import Workers
from kinetrace.video.sources import VideoArray

RATE = 12.5


def errors(found, path):
    return np.linalg.norm(np.c_[found.x, found.y] - list(map(path, found.times)), axis=1)


@pytest.mark.parametrize("seed", range(3))
def test_a_path_and_its_length_are_those_that_were_drawn(seed):
    corners = np.random.default_rng(seed).uniform(0, 30, (5, 2)) + np.array(
        [(20, 20), (165, 20), (165, 100), (20, 100), (90, 50)]
    )
    path = along(*np.c_[2.5 * np.arange(5), corners])
    [found] = kinetrace.track(filmed([path], 10), RATE, scale="10=1cm")
    assert np.linalg.norm(10 * np.c_[found.x, found.y] - list(map(path, found.times)), axis=1).max() < 5
    drawn = np.diff(path(np.linspace(0, found.times[-1], 1000)), axis=1)
    assert found.distance == pytest.approx(np.linalg.norm(drawn, axis=0).sum() / 10, rel=0.04)
    assert np.median(found.track.lengths) == pytest.approx(2 * RADIUS, rel=0.2)
    assert (found.subject, found.unit, found.doubtful.any()) == ("1", "cm", False)


def test_a_subject_that_rests_for_minutes_is_held_through_shadows_and_dusk():
    path = along((0, 30, 30), (3, 150, 100), (153, 150, 100), (156, 40, 110))
    frames = filmed([path], 156, 5, light=lambda time: 1 - time / 350, shadow=True)
    frames[400:430, :, 90:] = frames[400:430, :, 90:] * np.linspace(1, 0.75, 130)  # Somebody stands in the light.
    [found] = kinetrace.track(frames, 5)
    assert errors(found, path).max() < 6
    resting = (found.times > 5) & (found.times < 150)
    assert (found.moves[resting].sum() < 4, np.median(found.motion[resting])) == (True, 0)
    assert np.median(found.motion[found.times > 153.5]) > 200


def test_a_subject_that_rests_from_the_start_was_there_all_along():
    path = along((20, 60, 60), (23, 180, 110), (26, 60, 120))
    [found] = kinetrace.track(filmed([path], 26), RATE)
    assert errors(found, path).max() < RADIUS


@pytest.mark.parametrize("first", [0, 1])
def test_subjects_that_leave_are_unseen_and_come_back_under_their_names(first):
    """They come back from each other's sides, in either order."""
    back = [8 + 2 * (number != first) for number in range(2)]
    paths = [
        along(
            (0, 90, 40),
            (2, 30, 40),
            (4, -40, 40),
            (4.01, -99, -99),
            (back[0] - 0.01, -99, -99),
            (back[0], 260, 40),
            (14, 80, 40),
        ),
        along(
            (0, 130, 110),
            (2, 190, 110),
            (4, 260, 110),
            (4.01, -99, -99),
            (back[1] - 0.01, -99, -99),
            (back[1], -40, 110),
            (14, 140, 110),
        ),
    ]
    for found, path in zip(kinetrace.track(filmed(paths, 14), RATE, follow=2), paths, strict=True):
        assert np.isnan(found.x[(found.times > 4.5) & (found.times < 8)]).all()
        assert errors(found, path)[(found.times < 2) | (found.times > 12.5)].max() < 4


@pytest.mark.parametrize("turn_back", [False, True])
def test_subjects_that_meet_are_in_doubt_and_then_told_apart_by_their_looks(turn_back, caplog):
    ends = [30, 190] if turn_back else [190, 30]
    paths = [
        along((0, start, 75), (3, 110, 75), (4, 110, 75), (7, end, 75))
        for start, end in zip([30, 190], ends, strict=True)
    ]
    for found, path in zip(kinetrace.track(filmed(paths, 7, shades=(30, 95)), RATE, follow=2), paths, strict=True):
        touching = np.abs(found.times - 3.5) < 0.8
        assert (found.doubtful[touching].all(), found.doubtful[np.abs(found.times - 3.7) > 1.6].any()) == (True, False)
        assert errors(found, path)[~found.doubtful].max() < 5
        assert found.track.neighbours[0] == pytest.approx(160, abs=3)
    assert "alike" not in caplog.text


def test_twins_that_meet_are_said_to_be_alike(caplog):
    paths = [along((0, start, 70 + shift), (6, 220 - start, 70 + shift)) for start, shift in [(30, 0), (190, 8)]]
    for found, path in zip(
        kinetrace.track(filmed(paths, 6, shades=(40, 40)), RATE, follow=["a", "b"]), paths, strict=True
    ):
        assert errors(found, path)[~found.doubtful].max() < 5
    assert "a, b look too much alike" in caplog.text


def test_twins_that_lay_over_each_other_stay_in_doubt_until_somebody_says_who_is_who():
    paths = [
        along((0, start, 75), (3, 110, 75), (4.5, 110, 75), (7.5, start, 40), (9, start, 110)) for start in (30, 190)
    ]
    video = VideoArray(RATE, filmed(paths, 9, shades=(40, 40)))
    [[first, second, _]] = Subjects.of(follow=2).find([video], Workers())
    assert first.doubtful == second.doubtful == [pytest.approx((2.6, 9), abs=0.3)]
    [[first, second, _]] = Subjects.of(follow=2, mends=[Mend(None, 4, "1", "2")]).find([video], Workers())
    assert first.doubtful == second.doubtful == []


def test_nobody_is_seen_while_the_view_is_blocked():
    path = along((0, 30, 30), (8, 190, 120))
    frames = filmed([path], 8)
    frames[40:55] = as_bytes(texture(150, 220, 1, 6))
    [found] = kinetrace.track(frames, RATE)
    assert (~found.track.present).tolist() == [40 <= round(RATE * time) < 55 for time in found.times]
    assert np.nanmax(errors(found, path)) < 4


def test_an_empty_arena_is_unseen_and_not_at_rest(caplog):
    frames = filmed([along((0, 20, 30), (4, 80, 120))], 4)
    full, empty = kinetrace.track(frames, RATE, regions={"full": (0, 0, 110, 150), "empty": (110, 0, 110, 150)})
    assert (full.track.present.all(), empty.track.present.any()) == (True, False)
    assert "subject empty: it was never found" in caplog.text
    with pytest.raises(VideoError, match="no moving subject"):
        kinetrace.track(np.repeat(as_bytes(FLOOR)[None], 30, axis=0), RATE)


def test_a_camera_that_moves_is_refused():
    with pytest.raises(VideoError, match="fixed camera"):
        kinetrace.track(np.array([as_bytes(shifted(texture(120, 160), 2 * at, 0)) for at in range(40)]), RATE)


def test_steadying_keeps_a_straight_path_to_its_ends_and_leaves_gaps_empty():
    times = np.r_[np.arange(50), 100 + np.arange(50)] / 10
    rows = np.column_stack([30 * times, 5 - times, np.full(100, 20), np.zeros(100), np.ones(100)])
    [track] = tracks_from(times, rows[:, None], 15)
    assert track.centres[track.present] == pytest.approx(rows[:, :2], abs=0.1)
    assert np.ravel(track.spans(track.present)) == pytest.approx([0, 5, 10, 15])
    assert (track.at(7), track.at(1.25)[0][0]) == (None, pytest.approx(37.5))


def test_a_mend_settles_one_contact_and_exchanges_names_from_there_on():
    rows = np.zeros((10, 2, 5))
    rows[:, 1, X], rows[[2, 3, 4, 7], :, DOUBT] = 1, 1
    found = mended(np.arange(10.0), rows, ["a", "b"], [Mend("v", 3, "a", "b", swap=True)])
    assert (found[:, 0, X].tolist(), np.flatnonzero(found[:, 1, DOUBT]).tolist()) == ([0] * 3 + [1] * 7, [7])
