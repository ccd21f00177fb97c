import numpy as np
import pytest
from footage import DIRECTIONS, as_bytes, moving_patch, patch_along, shifted, texture, write

import kinetrace
from kinetrace.embedding import analysis
from kinetrace.embedding.analysis import Analysis, Part
from kinetrace.features.steps import Chunk
from kinetrace.features.trajectories import Trajectories
from kinetrace.runtime.cache import Cache
from kinetrace.video.sources import as_source
from kinetrace.video.view import View

ANALYSIS = Analysis(View(120), Trajectories())


@pytest.mark.parametrize(("direction", "orientation"), [("right", 0), ("down", 2), ("left", 4), ("up", 6)])
@pytest.mark.parametrize("plain", [False, True])
def test_tracks_follow_a_patch_in_source_pixels(direction, orientation, plain):
    features = kinetrace.extract(moving_patch(direction, plain=plain), 25)
    assert len(features) == len(features["mbhx"]) > 200
    steps = np.diff(features["points"], axis=1).reshape(-1, 2)
    assert np.median(steps, axis=0) == pytest.approx(2 * np.array(DIRECTIONS[direction]), abs=0.1)
    shape = np.median(features["shape"].reshape(-1, 2), axis=0)
    assert shape == pytest.approx(np.array(DIRECTIONS[direction]) / 15, abs=0.004)
    assert features["hof"].reshape(-1, 9).mean(axis=0)[:8].argmax() == orientation
    assert features["end"] - features["start"] == pytest.approx(0.6, abs=1e-5)
    assert np.unique(features["patch"]).tolist() == [16, 24, 32, 44, 64, 92]


def test_nothing_is_tracked_in_a_still_noisy_scene():
    frames = as_bytes(texture(120, 160) + np.random.default_rng(0).normal(0, 3, (40, 120, 160)))
    features = kinetrace.extract(frames, 25)
    assert len(features) == 0
    assert features["hog"].shape == (0, 96)


def test_camera_motion_is_removed_unless_switched_off():
    pan = as_bytes([shifted(texture(240, 320), 1.5 * index, 0.5 * index) for index in range(25)])
    assert len(kinetrace.extract(pan, 25)) < 5
    assert len(kinetrace.extract(pan, 25, compensate_camera=False)) > 500


def test_the_declared_mirror_is_what_flipping_the_video_does():
    turn = np.linspace(0, 2, 60)
    frames = patch_along(np.c_[20 + 40 * turn, 10 + 18 * turn**2])
    frames[:, np.add.outer(np.arange(120), np.arange(160)) % 16 < 2] //= 2
    one, other = (Chunk.of(list(ANALYSIS.steps(Part(as_source(f, 25))))) for f in (frames, frames[:, :, ::-1]))
    for channel in ANALYSIS.extractor.channels:
        columns = np.r_[channel.start : channel.stop, -channel.context : 0]
        mean, flipped = (chunk.descriptors[channel.kind][:, columns].mean(axis=0) - 128 for chunk in (one, other))
        predicted = mean[channel.mirror.sources] * channel.mirror.signs
        assert np.linalg.norm(predicted - flipped) < 0.3 * np.linalg.norm(mean - flipped), channel.name


@pytest.mark.parametrize(("name", "rate"), [("long.mp4", 30), ("long.mkv", 12), ("long.avi", 25)])
def test_parts_of_a_long_file_give_exactly_the_steps_of_one_pass(tmp_path, monkeypatch, name, rate):
    monkeypatch.setattr(analysis, "PART_SECONDS", 4)
    angle = np.arange(16 * rate) / rate * 2
    frames = patch_along(np.c_[60 + 50 * np.sin(angle), 40 + 30 * np.cos(1.7 * angle)])
    frames += np.random.default_rng(0).integers(0, 4, frames.shape, np.uint8)
    source = as_source(write(tmp_path / name, frames, rate, options={"g": "23", "bf": "2", "crf": "8"}))
    parts = ANALYSIS.parts(Part(source), Cache())
    whole, pieced = (
        Chunk.of([step for part in some for step in ANALYSIS.steps(part)]) for some in ([Part(source)], parts)
    )
    assert len(parts) == 4
    assert np.array_equal(whole.indices, pieced.indices)
    for kind, rows in whole.descriptors.items():
        assert np.array_equal(rows, pieced.descriptors[kind])


def test_no_track_crosses_a_gap_in_the_recording(tmp_path):
    times = np.arange(40) / 25 + 3600 * (np.arange(40) >= 20)
    features = kinetrace.extract(write(tmp_path / "gap.mkv", moving_patch("left", frames=40), times=times))
    assert set(features["start"] // 10) == set(features["end"] // 10) == {0, 360}
