import numpy as np
import pytest
from footage import as_bytes, performance, shifted, texture

from kinetrace.features.noise import MEMORY_TICKS, Denoiser
from kinetrace.video.framing import Frame, Placement

CLEAN, EVENTS = performance([("", 1), ("shake", 2), ("", 1.6), ("nod", 2), ("", 1)], 7)
NOISY = as_bytes(CLEAN + np.random.default_rng(0).normal(0, 10, CLEAN.shape))


def denoised(pictures, start=0):
    place = Placement((160, 120), (0, 0), (1, 1))
    first, *rest = (Frame(tick / 25, tick, pictures[tick], place) for tick in range(start, len(pictures)))
    return np.array([frame.pixels for frame in (first, *map(Denoiser(first), rest))])


def test_noise_is_averaged_away_and_motion_is_not():
    error = denoised(NOISY[:70])[30:] - CLEAN[30:70].astype(float)
    assert error.std() < 5.5
    assert error[:, 45:73, 25:53].std() < 11  # where the square shakes


@pytest.mark.parametrize("start", [20, 21, 22])
def test_a_frame_depends_only_on_those_just_before(start):
    assert np.array_equal(denoised(NOISY[:50], start)[MEMORY_TICKS:], denoised(NOISY[:50])[start + MEMORY_TICKS :])


@pytest.mark.parametrize("speed", [0.3, 2, 15])
def test_a_pan_is_not_noise(speed):
    pan = as_bytes([shifted(texture(120, 160, grain=4), speed * number, 0) for number in range(20)])
    assert np.array_equal(denoised(pan), pan)


def test_noisy_video_gives_the_plain_timeline(detector):
    found = [(event.label, event.start, event.end) for event in detector.detect(NOISY, 25)]
    assert found == [pytest.approx(event, abs=0.25) for event in EVENTS]
