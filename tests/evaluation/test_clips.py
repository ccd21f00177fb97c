from collections import Counter

import numpy as np
import pytest
from footage import moving_patch, write, write_clips
from scipy.stats import binomtest, norm
from sklearn.metrics import confusion_matrix

import kinetrace
from kinetrace.embedding.descriptor_store import DescriptorStore
from kinetrace.errors import DataError
from kinetrace.evaluation.scores import ClipScores, Outcome, accuracy_interval, calibration_error, equal_error_rate
from kinetrace.training.trainer import Trainer


@pytest.mark.parametrize("right", [0, 7, 20])
def test_the_interval_is_wilsons_for_independent_clips(right):
    expected = binomtest(right, 20).proportion_ci(method="wilson")
    assert accuracy_interval(np.arange(20) < right, list(map(str, range(20)))) == pytest.approx(tuple(expected))


def test_clips_that_fail_together_count_as_one():
    expected = binomtest(70, 100).proportion_ci(method="wilson")
    assert accuracy_interval(np.arange(500) < 350, np.arange(500) // 5) == pytest.approx(tuple(expected), abs=1e-3)


def test_calibration_error_by_hand():
    confidences, right = np.array([1, 0.9, 0.55, 0.55]), np.array([True, False, True, True])
    assert calibration_error(confidences, right) == pytest.approx(0.5 * 0.45 + 0.5 * 0.45)


def test_no_label_is_a_miss():
    truths, labels = list("aaabb"), ["a", "b", None, "b", "b"]
    scores = ClipScores.of("", [Outcome(str(n), truths[n], labels[n], 0.5, None) for n in range(5)])
    assert (scores.accuracy, scores.per_class, scores.unlabelled) == (0.6, {"a": 1 / 3, "b": 1}, {"a": 1, "b": 0})
    assert scores.confusion == confusion_matrix(truths, list(map(str, labels)), labels=["a", "b"]).tolist()


def test_each_clip_is_extracted_once_and_no_vocabulary_sees_its_test_group(clips, monkeypatch, extractions):
    sampled, sample = [], DescriptorStore.sample
    monkeypatch.setattr(
        DescriptorStore, "sample", lambda self, some, *rest: sampled.append(some) or sample(self, some, *rest)
    )
    scores = kinetrace.evaluate(clips, groups=r"a(\d)", folds="all", cache=False)
    assert (scores.accuracy, scores.protocol[:23]) == (1, "one group out (4 folds)")
    assert len(extractions) == len(set(extractions)) == 12
    assert [{"a0", "a1", "a2", "a3"} - {part.source.path.stem for part in some} for some in sampled] == [
        {f"a{n}"} for n in range(4)
    ]


def test_labels_that_mean_nothing_score_at_chance_when_takes_are_kept_together(tmp_path):
    for actor in range(16):
        for take in (1, 2):
            write(
                tmp_path / "ab"[actor % 2] / f"v_x_g{actor:02}_c0{take}.mp4",
                moving_patch("up", actor, frames=14 + 8 * take),
            )
    assert kinetrace.evaluate(tmp_path, size=96).accuracy < 0.8
    assert kinetrace.evaluate(tmp_path, size=96, groups=r"c0(\d)").accuracy == 1


def test_a_saved_model_is_told_off_for_seeing_its_training_clips(model, clips, tmp_path, caplog):
    assert "12 of which it was trained on" in kinetrace.evaluate(clips, model=model).protocol
    assert "too high" in caplog.text
    scores = kinetrace.evaluate(write_clips(tmp_path, {"down": 1, "left": 3}), model=model)
    assert (scores.protocol, scores.per_class) == ("a saved model on 4 videos", {"down": 0, "left": 1})


def test_groups_that_are_the_classes_are_refused(tmp_path):
    with pytest.raises(DataError, match="at least two groups"):
        kinetrace.evaluate(write_clips(tmp_path, {"left": 1, "up": 1}), groups=r"(\w+)/a0", groups_from="path")


def test_the_equal_error_rate_by_hand_and_for_two_gaussians():
    assert equal_error_rate(np.array([1, 1, 0, 1, 0, 1, 0, 0], bool), np.arange(8.0)[::-1]) == 0.25
    assert equal_error_rate(np.array([True, False]), np.array([0.5, 0.5])) == 0.5
    truth = np.arange(20_000) % 2 == 0
    assert equal_error_rate(truth, np.random.default_rng(0).normal(2 * truth)) == pytest.approx(norm.cdf(-1), abs=0.01)


@pytest.mark.parametrize("groups", [None, r"c0(\d)_"])
def test_no_copy_of_a_tested_clip_is_learned_from(tmp_path, monkeypatch, groups):
    for actor in range(8):
        frames, folder = moving_patch(["up", "left"][actor % 2], actor), tmp_path / "ab"[actor % 2]
        write(folder / f"c0{actor // 4}_{actor}.mp4", frames)
        if actor < 4:
            write(folder / f"c02_{actor}.avi", frames.repeat(2, axis=1).repeat(2, axis=2), codec="mpeg4")
    learned, fit = [], Trainer.fit
    monkeypatch.setattr(
        Trainer, "fit", lambda self, data, **rest: learned.append(data.recordings) or fit(self, data, **rest)
    )
    scores = kinetrace.evaluate(tmp_path, size=96, groups=groups, folds=3)
    assert (len(scores.clips), scores.protocol[-23:]) == (12, "4 duplicates kept apart")
    for clips in learned:
        copies = Counter(clip.path.stem[-1] for clip in clips)
        assert {copies[actor] for actor in "0123"} <= {0, 2}
