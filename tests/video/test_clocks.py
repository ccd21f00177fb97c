"""The times of a file's frames, told without decoding them."""

import av
import numpy as np
import pytest
from footage import SHARED, moving_patch, needs_shared, write

from kinetrace.video.files import VideoFile
from kinetrace.video.sources import Excerpt

CLIP = moving_patch("left", frames=30)
UNEVEN = np.cumsum([0, *[0.04, 0.08, 0.12] * 10])[:30]
REORDERED = {"preset": "fast", "bf": "5", "b_strategy": "0"}


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv", "clip.ts"])
def test_frame_times_are_those_written(tmp_path, name):
    video = VideoFile(write(tmp_path / name, CLIP, times=3 + UNEVEN, options=REORDERED))
    assert video.frame_times() == pytest.approx(UNEVEN)
    assert Excerpt(video, 0.12, 0.3).frame_times() == pytest.approx([0, 0.12, 0.16])
    assert video.picture_delay() == 0


@pytest.mark.parametrize(("name", "codec"), [("clip.avi", "h264"), ("clip.avi", "mpeg4"), ("clip.mpg", "mpeg2video")])
def test_frame_times_without_stamps_for_showing(tmp_path, name, codec):
    video = VideoFile(write(tmp_path / name, CLIP, codec=codec, options=REORDERED if codec == "h264" else {"bf": "2"}))
    assert video.frame_times() == pytest.approx(np.arange(30) / 25)


def test_frame_times_go_on_where_the_clock_restarts(tmp_path):
    half = write(tmp_path / "clip.ts", [*CLIP, *CLIP]).read_bytes()
    (tmp_path / "clip.ts").write_bytes(half + half)
    assert VideoFile(tmp_path / "clip.ts").frame_times() == pytest.approx(np.arange(120) / 25)


@pytest.mark.parametrize("name", ["late.mp4", "late.mkv", "late.ts"])
def test_a_picture_that_starts_after_the_sound(tmp_path, name):
    with av.open(tmp_path / name, "w") as container:
        sound = container.add_stream("aac", 48000, layout="mono")
        picture = container.add_stream("h264", 25, width=160, height=120)
        samples = av.AudioFrame.from_ndarray(np.zeros((1, 150_000), np.float32), "fltp", "mono")
        samples.sample_rate, samples.pts = 48000, 0
        container.mux(sound.encode(samples) + sound.encode())
        for number, pixels in enumerate(CLIP, 50):
            frame = av.VideoFrame.from_ndarray(pixels, "gray")
            frame.pts = number
            container.mux(picture.encode(frame))
        container.mux(picture.encode())
    assert VideoFile(tmp_path / name).picture_delay() == pytest.approx(2, abs=0.03)
    assert VideoFile(tmp_path / name).frame_times()[0] == 0


@needs_shared
def test_frame_times_of_untouched_data_set_files_are_those_decoded():
    for video in map(VideoFile, (SHARED / "originals").glob("*.avi")):
        listed, decoded = set(video.frame_times().round(4)), {round(picture.time, 4) for picture in video.pictures()}
        assert decoded <= listed
        assert len(listed - decoded) <= 1  # HMDB51's second frame is a mark to show the first again.
