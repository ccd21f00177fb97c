import cv2
import numpy as np
import pytest
from footage import performance

import kinetrace
from kinetrace.errors import UsageError
from kinetrace.features.steering import _turning_bins, _turning_cells


def turned(frames, degrees):
    matrix = cv2.getRotationMatrix2D((80, 60), degrees, 1) + np.array([[0, 0, 20], [0, 0, 40]])
    return np.array([cv2.warpAffine(each, matrix, (200, 200), borderMode=cv2.BORDER_REFLECT) for each in frames])


@pytest.mark.parametrize("angle", np.random.default_rng(0).uniform(0, 7, 3))
def test_smooth_functions_are_turned_exactly(angle):
    bins = np.arange(8) * np.pi / 4
    assert _turning_bins(8, angle) @ (2 + np.cos(3 * bins + 1)) == pytest.approx(2 + np.cos(3 * (bins - angle) + 1))
    y, x = np.mgrid[:2, :2].reshape(2, -1) - 0.5
    assert _turning_cells(2, angle) @ (1 + x) == pytest.approx(1 + x * np.cos(angle) + y * np.sin(angle))


@pytest.mark.parametrize("degrees", [90, 217])
def test_descriptors_from_overhead_hardly_change_with_the_heading(degrees):
    frames, moved = performance([("shake", 3)], 3)[0], {}
    for overhead in (False, True):
        upright, other = (kinetrace.extract(turned(frames, each), 25, overhead=overhead) for each in (0, degrees))
        moved[overhead] = np.array(
            [
                np.linalg.norm(np.abs(upright[name]).mean(axis=0) - np.abs(other[name]).mean(axis=0))
                for name in ("shape", "hof", "mbhx", "mbhy")
            ]
        )
    assert (moved[True] < 0.5 * moved[False]).all()


@pytest.mark.parametrize("settings", [{"method": "spectral"}, {"method": "fusion"}, {"features": "pyramid"}])
def test_features_that_cannot_be_turned_are_refused(settings):
    with pytest.raises(UsageError, match="overhead"):
        kinetrace.train("none", overhead=True, **settings)
