import json
import shutil
from pathlib import Path

import cv2
import pytest
from footage import SHARED, moving_patch, needs_shared, write

import kinetrace
from kinetrace.data.duplicates import duplicates_among
from kinetrace.evaluation.checkup import _similar
from kinetrace.runtime.workers import Workers
from kinetrace.video.files import VideoFile


def test_a_clean_set_has_no_problem_and_warms_the_cache(command, clips, tmp_path, extractions):
    result = command("check", clips, "--cache", tmp_path / "cache", "--picture", tmp_path / "seen.png")
    assert (result.exit_code, "12 videos checked, 0 problems found." in result.stdout) == (0, True)
    picture = cv2.imread(str(tmp_path / "seen.png")).astype(int)
    assert picture.shape == (6 + 3 * 246, 6 + 4 * 326, 3)
    assert (picture[..., 2] - picture[..., 0] > 100).sum() > 12 * 300  # the orange tracks
    extractions.clear()
    kinetrace.train(clips, cache=tmp_path / "cache")
    assert extractions == []


def test_every_kind_of_problem_is_listed(command, clips, tmp_path):
    shutil.copytree(clips, tmp_path, dirs_exist_ok=True)
    (tmp_path / "up" / "empty.mp4").touch()
    write(tmp_path / "up" / "still.mp4", moving_patch("still"))
    write(tmp_path / "up" / "short.mp4", moving_patch("up", frames=5))
    write(tmp_path / "up" / "again.avi", moving_patch("up", 200), codec="mpeg4")
    write(tmp_path / "Lefts" / "one.mp4", moving_patch("left", 77))
    shutil.copy(tmp_path / "left" / "a1.mp4", tmp_path / "right" / "misfiled.mp4")
    result = command("check", tmp_path, "--json")
    found = json.loads(result.stdout)
    assert sorted(
        (each["kind"], each["serious"], [Path(name).name for name in each["videos"]]) for each in found["problems"]
    ) == [
        ("conflict", True, ["a1.mp4", "misfiled.mp4"]),
        ("duplicate", False, ["a0.mp4", "again.avi"]),
        ("few", False, []),
        ("names", False, []),
        ("short", False, ["short.mp4"]),
        ("still", False, ["still.mp4"]),
        ("unreadable", True, ["empty.mp4"]),
    ]
    assert (result.exit_code, found["classes"]["left"]) == (1, {"examples": 4, "seconds": 4.64, "groups": 4})


def test_labels_without_a_video_and_the_amount_of_each_action(recordings, tmp_path):
    (tmp_path / "labels.csv").write_text(
        "video,start,end,label\ntake0.mp4,1,3,shake\ntake1.mp4,1,2.5,shake\ngone.mp4,1,2,nod"
    )
    found = kinetrace.check(recordings, labels=tmp_path / "labels.csv", picture=tmp_path / "seen.jpg")
    assert (found.classes["shake"].examples, found.classes["shake"].seconds) == (2, 3.5)
    assert (found.problems[0].kind, "row 4: no video 'gone.mp4'" in found.problems[0].message) == ("labels", True)


@pytest.mark.parametrize(
    ("names", "alike"),
    [
        (["Hand wave", "hand_wave"], True),
        (["run", "running"], True),
        (["grooming", "groming"], True),
        (["wave1", "wave2"], False),
        (["walking", "talking", "sit down", "stand up"], False),
        (["跑", "走"], False),
    ],
)
def test_class_names(names, alike):
    assert bool(list(_similar(names))) == alike


@needs_shared
def test_real_copies_are_found_and_clips_of_one_camera_are_not(tmp_path):
    paths = sorted(SHARED.glob("weizmann/*/*"))
    for path in paths[::10]:
        frames = [
            picture.frame.to_ndarray(width=320, height=256, format="rgb24") for picture in VideoFile(path).pictures()
        ]
        write(tmp_path / f"{path.stem}.mp4", frames, options={"crf": "30"})
    found = duplicates_among(list(map(VideoFile, [*paths, *tmp_path.iterdir()])), Workers())
    assert [[video.path.stem for video in copies] for copies in found] == [[path.stem] * 2 for path in paths[::10]]
