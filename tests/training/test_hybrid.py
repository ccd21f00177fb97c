import numpy as np
import pytest
from footage import moving_patch, performance

import kinetrace
from kinetrace.data.sequences import Steps
from kinetrace.embedding.analysis import Part
from kinetrace.embedding.clip_vectors import encode_clip
from kinetrace.heads.window_vote import WindowVote
from kinetrace.runtime.cache import Cache
from kinetrace.video.sources import as_source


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
    given, fit = [], WindowVote.fit
    monkeypatch.setattr(WindowVote, "fit", lambda scores, *rest: given.append(scores) or fit(scores, *rest))
    model = kinetrace.train(clips, method="hybrid", words=64)
    chunks = model.embedder.analysis.chunks(Part(as_source(clips / "left" / "a0.mp4")), Cache())
    windows = encode_clip(model.embedder.encoder, (model.clip_head.window_steps, 99), chunks).vectors
    on_its_own_clip = model.clip_head.svm.transform(windows)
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

    values = np.random.default_rng(0).normal(0, 0.03, (12, model.embedder.columns["motion"].stop)).astype(np.float16)
    steps = Steps(np.arange(12), np.full(12, 0.2), np.ones(12, bool), np.full(12, 99))
    sequence, head = model.embedder.sequence(steps, values), model.detector.head
    whole = head.predict_proba(sequence).states
    np.testing.assert_allclose(head.predict_proba(sequence[:8]).states, whole[:8], atol=1e-4)
    assert not np.allclose(head.predict_proba(sequence[7:]).states[0], whole[7], atol=1e-4)
