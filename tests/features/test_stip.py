import numpy as np
import pytest
from footage import SHARED, moving_patch, needs_shared, patch_along, performance, write
from scipy import ndimage

import kinetrace
from kinetrace.embedding.analysis import Analysis, Part
from kinetrace.errors import VideoError
from kinetrace.features import harris, stip
from kinetrace.features.steps import StepStream
from kinetrace.runtime.spans import Span
from kinetrace.runtime.workers import Workers
from kinetrace.video.reader import read_frames
from kinetrace.video.sources import as_source
from kinetrace.video.view import View

SHAKING = performance([("", 0.4), ("shake spin", 1.6)])[0]


def points_of(frames, batch=harris.BATCH):
    detector = harris.Harris(*frames.shape[1:])
    found = [point for first in range(0, len(frames), batch) for point in detector.push(frames[first : first + batch])]
    return sorted(found + detector.finish())


def test_the_points_depend_neither_on_the_batches_nor_on_the_threads():
    expected = points_of(SHAKING, 1)
    assert len(expected) > 50
    assert points_of(SHAKING, 3) == expected
    assert list(Workers(2).map(points_of, [SHAKING])) == [expected]


@pytest.mark.parametrize("rate", [10, 25, 40])
def test_waiting_for_a_batch_delays_no_step(monkeypatch, rate):
    def steps_by_frame():
        stream = StepStream(stip.InterestPoints(), rate)
        closed = [stream.push(frame) for frame in read_frames(as_source(SHAKING, rate), View(120, rate))]
        return [[step.descriptors["motion"].tolist() for step in steps] for steps in [*closed, stream.finish()]]

    batched = steps_by_frame()
    monkeypatch.setattr(stip, "BATCH", 1)
    assert batched == steps_by_frame()
    assert any(rows for steps in batched[:-1] for rows in steps)


@pytest.mark.parametrize(("shape", "step"), [((40, 52), 1), ((41, 53), 2), ((30, 26), 2)])
def test_the_blur_is_scipys(shape, step):
    image, taps = np.random.default_rng(0).random(shape, np.float32), harris._gaussian(16)
    expected = ndimage.gaussian_filter(image, 4, mode="mirror", radius=12)[::step, ::step]
    harris.blur(image, taps, step, blurred := np.empty(expected.shape, np.float32))
    np.testing.assert_allclose(blurred, expected, atol=1e-5)


@pytest.mark.parametrize(("space", "time"), [(4, 2), (8, 4)])
def test_the_points_are_the_maxima_of_the_whole_volumes_response(space, time):
    def smoothed(volume, factor):
        sigmas = np.sqrt(factor * np.array([time, space, space]))
        return ndimage.gaussian_filter(
            volume, sigmas, mode=["nearest", "mirror", "mirror"], radius=(3 * sigmas).astype(int).tolist()
        )

    volume = smoothed(SHAKING / 255, 1)
    slopes = [np.gradient(volume, axis=0) * time**0.5]
    slopes += [
        np.array([ndimage.sobel(frame, axis, mode="mirror") for frame in volume]) * space**0.5 / 2 for axis in (0, 1)
    ]
    moments = np.array([[smoothed(one * other, 2) for one in slopes] for other in slopes]).transpose(2, 3, 4, 0, 1)
    response = np.linalg.det(moments) - 0.0005 * np.trace(moments, axis1=3, axis2=4) ** 3
    expected = np.argwhere((response == ndimage.maximum_filter(response, 3)) & (response > 1e-8))
    expected = expected[(expected[:, 0] > 9) & (expected[:, 0] < len(volume) - 10)]
    found = np.array([point for point in points_of(SHAKING) if point[3:5] == (space, time)])
    distances = np.abs(expected[:, None] - found[:, :3]).max(axis=2)
    assert len(expected) > 5
    assert (distances.min(axis=1) <= 1).mean() > 0.9
    np.testing.assert_allclose(found[:, 5], response[tuple(found[:, :3].astype(int).T)], rtol=0.25, atol=2e-9)


def test_only_a_change_of_motion_is_a_corner():
    assert points_of(moving_patch("still")) == []
    turning = patch_along([(30 + 2 * min(t, 40 - t), 40) for t in range(41)], plain=True, side=12)
    strongest = max(points_of(turning), key=lambda point: point.response)
    assert strongest.t == pytest.approx(20, abs=1)
    assert (strongest.x, strongest.y) == pytest.approx((74, 46), abs=8)


@pytest.mark.parametrize(("direction", "number"), [("right", 0), ("down", 1), ("left", 2), ("up", 3)])
def test_hof_points_the_way_of_the_motion_before_a_stop(direction, number):
    frames = moving_patch(direction, frames=20, plain=True)
    features = kinetrace.extract(np.concatenate([frames, frames[-1:].repeat(20, axis=0)]), 25, features="stip")
    at_the_stop = (np.abs(features["time"] - 0.76) < 0.1) & (features["sigma2"] <= 8)
    before, after = features["hof"][at_the_stop].reshape(-1, 2, 9, 5)[:, :, 4].mean(axis=0)
    assert (before.argmax(), after.argmax()) == (number, 4)


def test_a_descriptor_is_the_plain_sum_of_its_cells():
    random = np.random.default_rng(0)
    votes = random.integers(0, 40_000, (20, 12, 14, 9), np.uint32) * np.arange(1, 10, dtype=np.uint32) ** 2
    sums = np.zeros((stip.RING, 13, 15, 9), np.uint32)
    sums[1:21, 1:, 1:] = votes.cumsum(0, np.uint32).cumsum(1, np.uint32).cumsum(2, np.uint32)
    stip.describe(sums, np.array([[10, 25.5, 5.5, 4, 2, 0]]), 20, rows := np.empty((1, 162), np.uint8))
    cells = (
        np.array(
            [
                votes[t : t + 6, y : y + 3, max(x, 0) : x + 3].sum(axis=(0, 1, 2))
                for t in (4, 10)
                for y in (2, 5, 8)
                for x in (-3, 0, 3)
            ]
        )
        + 1e-6
    )
    expected = np.concatenate([(part / part.sum(axis=1, keepdims=True)).ravel() for part in np.hsplit(cells, [4])])
    np.testing.assert_allclose(rows[0], 255 * np.sqrt(expected), atol=0.6)


def test_a_mirrored_video_gives_mirrored_descriptors():
    one, other = (kinetrace.extract(frames, 25, features="stip") for frames in (SHAKING, SHAKING[:, :, ::-1]))
    for channel in stip.InterestPoints().channels:
        means = [features[channel.name][features["sigma2"] <= 8].mean(axis=0) for features in (one, other)]
        assert np.abs(means[0][channel.mirror.sources] - means[1]).mean() < np.abs(means[0] - means[1]).mean() / 2


def test_a_part_has_the_points_of_one_pass():
    analysis, source = Analysis(View(120, 25), stip.InterestPoints()), as_source(performance([("circle", 5)])[0], 25)
    whole, some = list(analysis.steps(Part(source))), list(analysis.steps(Part(source, (Span(12, 16),))))
    assert sum(step.seconds for step in whole) == pytest.approx(4.96)
    assert [step.index for step in some] == [12, 13, 14, 15]
    for step in some:
        np.testing.assert_array_equal(step.descriptors["motion"], whole[step.index].descriptors["motion"])


@pytest.mark.parametrize("frames", [SHAKING, SHAKING[:, :117, :91], SHAKING[:, :9, :10]])
def test_the_text_has_the_columns_of_stip_2(command, tmp_path, frames):
    path = write(tmp_path / "clip.mkv", frames, codec="ffv1", pixels="gray")
    assert command("extract", path, "-o", tmp_path, "--features", "stip").exit_code == 0
    arrays, lines = (
        np.load(tmp_path / "clip.npz"),
        command("extract", path, "-o", "-", "--format", "stip").stdout.splitlines(),
    )
    rows = np.array([line.split() for line in lines[2:]], float).reshape(-1, 171)
    assert (lines[1], len(rows), len(rows) > 0) == ("# clip", len(arrays["hog"]), min(frames.shape) > 40)
    np.testing.assert_allclose(
        rows[:, 4:9], np.c_[arrays["point"][:, ::-1], 25 * arrays["time"], arrays["sigma2"], arrays["tau2"]], atol=1e-3
    )
    np.testing.assert_allclose(rows[:, 1], (rows[:, 4] - 1) / frames.shape[1], atol=1e-6)
    np.testing.assert_allclose(rows[:, 9:81].reshape(-1, 4).sum(axis=1), 1, atol=1e-4)
    np.testing.assert_allclose(rows[:, 81:], arrays["hof"], atol=0.01)


@needs_shared
@pytest.mark.parametrize("name", ["walk-simple", "walk-complex"])
def test_laptevs_own_points_are_found(command, name):
    theirs = np.loadtxt(SHARED / "reference" / f"{name}.txt")
    text = command("extract", SHARED / "reference" / f"{name}.avi", "-o", "-", "--format", "stip").stdout
    ours = np.loadtxt(text.splitlines())[:, [5, 4, 6, 7, 8]]
    x, y, t, *scales = np.abs(theirs[:, None, 1:6] - ours).transpose(2, 0, 1)
    assert ((np.hypot(x, y) <= 2) & (t <= 1) & (sum(scales) == 0)).any(axis=1).mean() > 0.9
    assert len(ours) < 1.2 * len(theirs)


def test_a_clip_too_short_for_a_point_is_an_error():
    with pytest.raises(VideoError, match="could not be analysed"):
        kinetrace.extract(SHAKING[:3], 25, features="stip")
