import json

import numpy as np
import pytest
from footage import moving_patch, performance, write

import kinetrace
from kinetrace.errors import ModelError, UsageError
from kinetrace.io import model_schema


@pytest.fixture(scope="module")
def swings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("swings")
    for action in ("shake", "nod"):
        for actor in range(4):
            write(folder / action / f"a{actor}.mp4", performance([(action, 1.6)], actor)[0])
    return folder


def test_spectral_labels_clips_and_finds_events(swings, tmp_path):
    kinetrace.train(swings, method="spectral", size=120, words=8).save(tmp_path / "model.kt")
    model = kinetrace.load(tmp_path / "model.kt")
    assert [model.predict(performance([(name, 2)], 70)[0], 25).label for name in ("shake", "nod", "rest")] == [
        "shake",
        "nod",
        None,
    ]
    frames, events = performance([("nod", 3), ("", 2), ("shake", 3)], 71)
    longest = sorted(
        sorted(model.detect(frames, 25), key=lambda each: each.start - each.end)[:2], key=lambda each: each.start
    )
    assert [each.label for each in longest] == ["nod", "shake"]
    np.testing.assert_allclose([(each.start, each.end) for each in longest], [event[1:] for event in events], atol=0.7)


def test_the_published_method_labels_clips_from_a_sparse_file(swings, command, tmp_path, monkeypatch):
    monkeypatch.setattr(model_schema, "SPARSE_SIZE", 1000)
    model = kinetrace.train(swings, method="spectral-paper", size=120, words=6)
    model.save(path := tmp_path / "model.kt")
    support, loaded = model.clip_head.svm.support_vectors, kinetrace.load(path)
    np.testing.assert_array_equal(loaded.clip_head.svm.support_vectors, support)
    assert path.stat().st_size < support.nbytes / 2
    assert [each["label"] for each in json.loads(command("predict", path, swings, "--json").stdout)] == ["nod"] * 4 + [
        "shake"
    ] * 4
    assert (loaded.predict(moving_patch("still"), 25).label, command("info", path).exit_code) == (None, 0)
    with pytest.raises(ModelError, match="only labels clips"):
        loaded.detect(swings / "nod" / "a0.mp4")


def test_evaluate_gives_both_error_rates(swings, command):
    arguments = ("--method", "spectral", "--size", 120, "--words", 8, "--groups", r"a(\d)", "--folds", 2, "--json")
    scores = json.loads(command("evaluate", swings, *arguments).stdout)
    assert (scores["accuracy"], scores["error_rate"], scores["equal_error_rate"]) == (1, 0, 0)


@pytest.mark.parametrize(
    "options",
    [
        {"neighbours": 20},
        {"method": "spectral", "features": "pyramid"},
        {"method": "spectral", "length": 8},
        {"method": "spectral", "neighbours": 0},
        {"method": "spectral-paper", "hcrf": True},
        {"method": "fusion", "kernel": "rbf"},
        {"method": "inception", "width": 9},
        {"device": "tpu"},
    ],
)
def test_settings_that_do_not_fit_are_refused_before_any_work(options):
    with pytest.raises(UsageError):
        kinetrace.train("nowhere", **options)
