import numpy as np
import pytest
from footage import moving_patch, performance

import kinetrace
from kinetrace.classifiers.sequence import WindowVote


@pytest.mark.parametrize(
    "options",
    [
        {"method": "hybrid", "words": 64},
        {
            "method": "hybrid",
            "words": 32,
            "kernel": "linear",
            "descriptors": ["hof", "MBHx"],
            "voting": "unit",
            "hcrf": False,
        },
        {"features": "pyramid"},
        {"hcrf": True, "length": 8, "space_cells": 3, "time_cells": 2, "words": 8},
    ],
)
def test_each_recipe_trains_saves_predicts_and_detects(clips, tmp_path, options):
    kinetrace.train(clips, **options).save(tmp_path / "model.kt")
    model = kinetrace.load(tmp_path / "model.kt")
    assert [model.predict(moving_patch(name, 777), 25).label for name in ("left", "right", "up", "still")] == [
        "left",
        "right",
        "up",
        None,
    ]
    assert model.detect(moving_patch("still"), 25) == []
    assert [segment.label for segment in model.detect(clips / "up" / "a0.mp4")] == ["up"]


def test_the_hcrf_is_trained_on_scores_of_unseen_clips(clips, monkeypatch):
    given, learn = [], WindowVote.learn
    monkeypatch.setattr(WindowVote, "learn", lambda scores, *rest: given.append(scores) or learn(scores, *rest))
    model = kinetrace.train(clips, method="hybrid", words=64)
    corpus = model.analysis.chunks(
        kinetrace.recognizer.analysis.Part(kinetrace.video.sources.as_source(clips / "left" / "a0.mp4"))
    )
    [on_its_own_clip] = model.totals(corpus).scores
    assert given[0][0].shape == on_its_own_clip.shape
    assert given[0][0][:, 0].mean() < on_its_own_clip[:, 0].mean() - 0.05


def test_hybrid_makes_timelines_and_live_events_from_the_past_alone(recordings):
    model = kinetrace.train(recordings, labels=recordings / "labels.csv", method="hybrid", words=128)
    frames, events = performance([("", 1), ("nod", 2), ("", 2), ("shake", 3), ("spin", 2)], seed=50)
    segments, watcher = model.detect(frames, 25), model.watcher()
    assert [segment.label for segment in segments] == ["nod", "shake", "spin"]
    np.testing.assert_allclose([(each.start, each.end) for each in segments], [event[1:] for event in events], atol=0.4)
    live = [event for index, frame in enumerate(frames) for event in watcher.push(frame, index / 25)]
    assert [event.label for event in live if event.event == "start"] == ["nod", "shake", "spin"]

    readings = np.zeros(12, model.detector.record)
    readings["informed"], readings["motion_rows"], readings["scores"] = (
        True,
        99,
        np.random.default_rng(0).normal(size=(12, 3)),
    )
    whole = model.detector.log_probabilities(readings)
    np.testing.assert_allclose(model.detector.log_probabilities(readings[:8]), whole[:8])
    assert not np.allclose(model.detector.log_probabilities(readings[7:])[0], whole[7])
