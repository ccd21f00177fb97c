import base64

import cv2
import numpy as np
import pytest
from footage import patch_along, write

from kinetrace.reports import previews
from kinetrace.runtime.workers import Workers
from kinetrace.video.files import VideoFile


@pytest.mark.parametrize("ending", ["mp4", "mkv", "avi", "h264"])
def test_a_preview_shows_its_own_time_although_frames_are_skipped(tmp_path, caplog, ending):
    frames = patch_along([(x, 40) for x in range(120)], plain=True)
    options = {"preset": "medium", "x264-params": "bframes=3:b-adapt=0"}
    video = VideoFile(write(tmp_path / f"sliding.{ending}", frames, options=options))
    [strip] = previews.previews([(video, 3.0)], Workers(1))
    shown = cv2.imdecode(np.frombuffer(base64.b64decode(strip), np.uint8), cv2.IMREAD_GRAYSCALE).reshape(8, 120, 160)
    numbers = [np.abs(frames - picture.astype(int)).sum(axis=(1, 2)).argmin() for picture in shown]
    np.testing.assert_allclose(numbers, 75 + 4 * np.arange(8), atol=1)
    assert not caplog.text


def test_an_unreadable_video_has_no_preview(tmp_path):
    assert previews.previews([(VideoFile(tmp_path / "gone.mp4"), 0.0)], Workers(1)) == [""]
