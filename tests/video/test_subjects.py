from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from footage import as_bytes, moving_patch, texture, write

from kinetrace.errors import VideoError
from kinetrace.runtime.spans import ALWAYS, Span
from kinetrace.video.reader import read_frames
from kinetrace.video.sharing import with_one_decoding
from kinetrace.video.sources import Cropped, VideoArray, as_source
from kinetrace.video.subjects import Region, Subject, Track
from kinetrace.video.view import View

STILL = as_bytes(texture(120, 160, grain=4))


def first(source, size=None):
    return next(read_frames(source, View(size))).pixels.astype(float)


def standing(x, y, length):
    return Track(
        np.array([0.0, 9]),
        np.array([[x, y]] * 2, float),
        np.full(2, length),
        np.zeros(2, np.uint8),
        *np.zeros((2, 2)),
        10,
    )


@pytest.mark.parametrize(
    ("rotation", "pixels"), [(0, "yuv420p"), (90, "yuv420p"), (180, "yuv420p10le"), (270, "yuv444p")]
)
@pytest.mark.parametrize(("turn", "flip"), [(0, False), (90, False), (180, True), (270, True)])
def test_a_fixed_or_a_moving_box_shows_that_part_of_the_upright_picture(tmp_path, rotation, pixels, turn, flip):
    video = as_source(write(tmp_path / "a.mp4", [STILL] * 3, rotation=rotation, pixels=pixels))
    whole, region = first(video), Region("a", 20, 30, 80, 64, turn=turn, flip=flip)

    def shown(part):
        return np.rot90(part[:, :: -1 if flip else 1], -turn // 90)

    subject = Subject("a", whole.shape[::-1], region)
    assert np.abs(first(Cropped(video, subject)) - shown(whole[30:94, 20:100])).max() <= 3
    moving = replace(subject, track=standing(62, 60, 25.0))
    assert np.abs(first(Cropped(video, moving)) - shown(whole[40:80, 42:82])).max() <= 3
    # What lies at the box's top left corner is where it says.
    assert moving.to_picture(np.zeros(2), np.array(0.0)).tolist() == [
        shown(each)[0, 0] for each in np.meshgrid([42, 82], [40, 80])
    ]
    assert region.to_shares(region.to_picture(np.array([0.2, 0.9]))) == pytest.approx([0.2, 0.9])


def test_a_box_shows_nothing_of_the_next_arena_and_shrinks_without_aliasing():
    frame = np.full((400, 600), 255, np.uint8)
    frame[:, :300] = np.indices((400, 300)).sum(axis=0) % 2 * 200
    subject = Subject("a", (600, 400), Region("a", 0, 0, 300, 400), standing(280.3, 200.2, 160.0))
    assert np.ptp(first(Cropped(VideoArray(25, np.array([frame] * 2)), subject), 64)) <= 2


def test_subjects_share_one_decoding_and_get_the_frames_that_they_would_alone(monkeypatch):
    video, decodings, pictures = VideoArray(25, moving_patch("up", frames=80, speed=0.5)), [], VideoArray.pictures
    sources = [Cropped(video, Subject(str(at), (160, 120), Region("", 20 * at, 0, 80, 80))) for at in range(4)]
    spans = [[ALWAYS], [Span(1, 2)], [Span(0.2, 0.5), Span(2, 3)], None]

    def task(at, read):
        return spans[at] and [
            (each.tick, each.pixels.tobytes()) for each in read(sources[at], View(64), spans[at], None, print)
        ]

    alone = [task(at, read_frames) for at in range(4)]
    monkeypatch.setattr(VideoArray, "pictures", lambda *given: decodings.append(1) or pictures(*given))
    assert with_one_decoding([partial(task, at) for at in range(4)]) == alone
    assert (len(decodings), len(alone[1])) == (1, 26)


def test_a_failure_reaches_every_subject_and_a_task_that_gives_up_holds_up_no_other(tmp_path):
    def frames(video, read):
        return read(Cropped(video, Subject("a", (160, 120), Region("", 0, 0, 80, 80))), View(64), [ALWAYS], None, print)

    def failing(read):
        with pytest.raises(VideoError) as failure:
            next(frames(as_source(tmp_path / "none.mp4"), read))
        return "no such file" in str(failure.value)

    assert with_one_decoding([failing] * 3) == [True] * 3
    video = VideoArray(25, moving_patch("up"))
    tasks = [lambda read: next(frames(video, read)).tick, lambda read: len(list(frames(video, read)))]
    assert with_one_decoding(tasks) == [0, 30]
    with pytest.raises(ZeroDivisionError):
        with_one_decoding([lambda read: 1 / tasks[0](read), tasks[1]])
