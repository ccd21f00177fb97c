"""The calls that take many videos give what one call for each would."""

import json
import shutil

import numpy as np
import pytest
from footage import performance, write

import kinetrace
from kinetrace.errors import UsageError


def test_extracting_many_gives_each_ones_features_and_goes_on_after_a_failure(clips, tmp_path):
    paths = sorted(clips.glob("*/a0.mp4"))
    found = kinetrace.extract_all([tmp_path / "gone.mp4", *paths], size=120, jobs=2)
    with pytest.raises(kinetrace.KinetraceError, match=r"gone\.mp4: no such file"):
        next(found)
    for path, features in zip(paths, found, strict=True):
        assert len(features) > 0
        np.testing.assert_array_equal(features["hof"], kinetrace.extract(path, size=120)["hof"])


def test_many_videos_are_reviewed_in_one_file(detector, tmp_path, caplog):
    paths = [write(tmp_path / f"{name}.mp4", performance([("", 1), (name, 2)], 9)[0]) for name in ("nod", "shake")]
    segments = kinetrace.review(detector, [tmp_path / "gone.mp4", *paths, paths[0]], tmp_path / "events.json")
    assert "gone.mp4: no such file" in caplog.text
    with pytest.raises(kinetrace.KinetraceError, match="no such file"):
        kinetrace.review(detector, tmp_path / "gone.mp4", tmp_path / "events.json")
    assert segments == [*detector.detect(paths[0]), *detector.detect(paths[1])]
    assert [each["label"] for each in json.loads((tmp_path / "events.json").read_text())] == ["nod", "shake"]


def test_a_folder_stands_for_its_videos(model, clips):
    paths = sorted((clips / "up").iterdir())
    found = model.predict_all(str(clips / "up"))
    assert [(each.video, each.label) for each in found] == [(str(path), "up") for path in paths]
    assert model.predict_all(str(paths[0])) == found[:1]
    assert [each.label for each in model.predict_all([clips / "left" / "a0.mp4", clips / "up"])] == [
        "left",
        *["up"] * 4,
    ]
    counts = [len(each) for each in kinetrace.extract_all(str(clips / "up"), size=64)]
    assert counts == [len(kinetrace.extract(path, size=64)) for path in paths]


def test_detecting_in_a_folder_or_list_gives_every_videos_events(detector, tmp_path, caplog):
    paths = [write(tmp_path / f"{name}.mp4", performance([("", 1), (name, 2)], 9)[0]) for name in ("nod", "shake")]
    (tmp_path / "empty.mp4").touch()
    events = detector.detect(tmp_path)
    assert [(each.video, each.label) for each in events] == [(str(path), path.stem) for path in paths]
    assert "empty.mp4: the file is empty" in caplog.text
    assert detector.detect(paths) == detector.detect(iter(paths)) == kinetrace.review(detector, tmp_path) == events


def test_calls_for_one_video_refuse_many(model, clips, tmp_path):
    for call in (model.predict, model.scores, kinetrace.extract):
        for many in (clips, [clips / "up" / "a0.mp4"]):
            with pytest.raises(UsageError, match="of videos, where one is needed"):
                call(many)
    with pytest.raises(UsageError, match="array of frames"):
        model.detect(np.empty((0, 32, 32), np.uint8), 25)
    for call in (model.predict_all, model.detect, kinetrace.extract_all):
        with pytest.raises(kinetrace.KinetraceError, match="holds no videos"):
            call(tmp_path)


def test_a_list_of_clips_trains_the_model_of_their_folder(model_path, clips, tmp_path):
    kinetrace.train(sorted(clips.glob("*/*.mp4"))).save(tmp_path / "listed.kt")
    assert (tmp_path / "listed.kt").read_bytes() == model_path.read_bytes()


def test_labels_and_groups_can_be_given_for_each_video(clips, monkeypatch):
    monkeypatch.chdir(clips)  # The labels are then names of folders too.
    paths = sorted(clips.glob("[lu]*/*.mp4"))
    labels, groups = np.array([path.parent.name for path in paths]), [int(path.stem[1]) % 2 for path in paths]
    trained = kinetrace.train(paths, labels=["west"] * 4 + ["north"] * 4, groups=groups, size=64, words=4)
    assert [trained.predict(path).label for path in (paths[0], paths[-1])] == ["west", "north"]
    examples = kinetrace.api._examples(paths, labels, None, groups, "name")
    found = examples.grouped(examples.load(None, None)).recordings
    assert [(each.path, each.label, each.group) for each in found] == list(
        zip(paths, labels, map(str, groups), strict=True)
    )
    folders = kinetrace.api._examples(["up", "left"], ["left", "up"], None, None, "name").load(None, None)
    assert [(each.path.parent.name, each.label) for each in folders.recordings[::4]] == [("up", "left"), ("left", "up")]


def test_a_list_picks_among_the_videos_of_a_label_file(detector, recordings, tmp_path):
    folder = shutil.copytree(recordings, tmp_path / "all")
    listed = kinetrace.evaluate([folder / "take1.mp4"], labels=[str(folder / "labels.csv")], model=detector)
    assert [each.path.name for each in listed.recordings] == ["take1.mp4"]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([], {}, "is empty"),
        (None, {}, "a path or a list of paths"),
        ([np.zeros((9, 9, 9), np.uint8)], {"labels": ["a"]}, "must be a path"),
        (["a.mp4", "b.mp4"], {"labels": ["walk"]}, "2 videos but 1 label"),
        (["a.mp4", "b.mp4"], {"labels": ["walk", float("nan")]}, "b.mp4: its label is missing"),
        (["a.mp4", "b.mp4"], {"groups": [1, 2, 3]}, "2 videos but 3 groups"),
        (["a.mp4", "b.mp4"], {"groups": {1, 2}}, "not as set"),
        (["a.mp4", "b.mp4"], {"labels": {"walk", "run"}}, "not as set"),
        (["a.mp4", "./a.mp4"], {"labels": ["walk", "run"]}, "in the list twice"),
        (["walk/ann/a.mp4", "run/bob/a.mp4"], {}, "Give labels"),
        ("clips", {"labels": ["walk", "run"]}, "needs a list of videos"),
        ("clips", {"groups": ["ann", "bob"]}, "needs a list of videos"),
    ],
)
def test_lists_that_do_not_fit_are_refused(data, options, message):
    for call in (kinetrace.train, kinetrace.check, kinetrace.evaluate):
        with pytest.raises(UsageError, match=message):
            call(data, **options)
