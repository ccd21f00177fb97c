import shutil

import cv2
import numpy as np
import pytest
from footage import SHARED, moving_patch, needs_shared, write, write_clips

import kinetrace
from kinetrace.errors import DataError, VideoError


@pytest.mark.parametrize("direction", ["left", "right", "up"])
def test_unseen_clips_are_labelled_as_arrays_and_as_files_of_any_size_and_rate(model, tmp_path, direction):
    frames = moving_patch(direction, seed=777)
    prediction = model.predict(frames, 25)
    assert prediction.label == direction
    assert sum(prediction.probabilities.values()) == pytest.approx(1)
    assert prediction.confidence == max(prediction.probabilities.values()) > 0.6
    for rate in (12, 60):
        copy = [cv2.resize(frames[index * 25 // rate], (640, 480)) for index in range(30 * rate // 25)]
        assert model.predict(write(tmp_path / "copy.mp4", copy, rate)).label == direction


@pytest.mark.parametrize(
    ("frames", "reason"), [(moving_patch("still"), "nothing moves"), (moving_patch("up", frames=9), "too short")]
)
def test_no_evidence_gives_a_reason_and_no_guess(model, frames, reason):
    prediction = model.predict(frames, 25)
    assert (prediction.label, prediction.confidence) == (None, 0)
    assert reason in prediction.reason


def test_an_unreadable_clip_raises(model, tmp_path):
    with pytest.raises(VideoError, match=r"missing\.mp4"):
        model.predict(tmp_path / "missing.mp4")


def test_the_seed_and_not_the_number_of_jobs_decides_the_file(clips, tmp_path, extractions):
    def trained(**options):
        kinetrace.train(clips, cache=False, **options).save(tmp_path / "model.kt")
        return (tmp_path / "model.kt").read_bytes()

    assert trained(jobs=1) == trained(jobs=3) != trained(jobs=3, seed=1)
    assert len(extractions) == 3 * 12


@pytest.mark.parametrize("counts", [{"left": 3, "right": 3}, {"up": 2, "down": 12}, {"still": 3, "left": 3}])
def test_few_unbalanced_and_still_classes(tmp_path, counts):
    model = kinetrace.train(write_clips(tmp_path, counts))
    for direction in counts:
        assert [model.predict(moving_patch(direction, seed), 25).label for seed in (700, 701)] == [direction] * 2


def test_postures_are_learned_where_nothing_moves_at_all(tmp_path):
    def posture(name, seed):
        frame = moving_patch("still", seed, frames=1)[0]
        frame[30 + seed : 90 + seed, 70:85] = 20
        return np.stack([frame if name == "standing" else cv2.resize(frame.T, (160, 120))] * 25)

    for name in ("standing", "lying"):
        for seed in range(4):
            write(tmp_path / name / f"{seed}.mp4", posture(name, seed))
    model = kinetrace.train(tmp_path)
    assert [model.predict(posture(name, 9), 25).label for name in ("standing", "lying")] == ["standing", "lying"]


def test_a_small_subject_gets_a_larger_view_unless_told_otherwise(model, tmp_path):
    write_clips(tmp_path, {"left": 2, "up": 2}, shape=(480, 640), side=44, frames=24)
    assert model.embedder.analysis.view.size == 240
    assert kinetrace.train(tmp_path).embedder.analysis.view.size in (540, 720)
    assert kinetrace.train(tmp_path, size=120).embedder.analysis.view.size == 120
    view = kinetrace.train(tmp_path, crop=(240, 160, 160, 160)).embedder.analysis.view
    assert (view.size, view.crop) == (240, pytest.approx((0.375, 1 / 3, 0.25, 1 / 3)))


def test_very_short_clips_get_shorter_tracks(tmp_path):
    model = kinetrace.train(write_clips(tmp_path, {"left": 3, "up": 3}, frames=12))
    assert model.predict(moving_patch("up", 700, frames=12), 25).label == "up"


def test_bad_clips_cost_only_themselves(clips, model, tmp_path, caplog):
    shutil.copytree(clips, tmp_path, dirs_exist_ok=True)
    (tmp_path / "left" / "broken.mp4").write_bytes(b"not a video")
    write(tmp_path / "up" / "short.mp4", moving_patch("up", frames=4))
    assert kinetrace.train(tmp_path).actions == model.actions
    assert [record.levelname for record in caplog.records] == ["ERROR", "WARNING"]


def test_one_class_is_refused(tmp_path):
    with pytest.raises(DataError, match="'left' is the only class"):
        kinetrace.train(write_clips(tmp_path, {"left": 2}))


@needs_shared
def test_real_actions_of_a_new_actor_are_recognised(tmp_path):
    paths = sorted((SHARED / "weizmann").glob("*/*"))
    for path in paths:
        if path.name.startswith(("daria", "denis", "eli", "ido")):
            (tmp_path / path.parent.name).mkdir(exist_ok=True)
            shutil.copy(path, tmp_path / path.parent.name)
    model = kinetrace.train(tmp_path)
    assert sum(model.predict(path).label == path.parent.name for path in paths if "moshe" in path.name) >= 9


def test_many_clips_get_the_answers_of_one_at_a_time(model, clips, tmp_path):
    paths = sorted(clips.glob("*/a0.mp4"))
    *good, bad = model.predict_all([*paths, tmp_path / "gone.mp4"])
    assert good == [model.predict(path) for path in paths] == [model.predict(path, jobs=1) for path in paths]
    assert (bad.label, "gone.mp4: no such file" in bad.reason) == (None, True)
