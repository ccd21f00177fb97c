"""Clips, rendered videos and previews keep their source's look, and clips keep off each other."""

import base64

import av
import cv2
import numpy as np
import pytest
from footage import write

from kinetrace.data.events import Event, Timeline
from kinetrace.detection import Findings
from kinetrace.reports.clips import save_clips
from kinetrace.reports.overlay import render
from kinetrace.reports.previews import previews
from kinetrace.runtime.workers import Workers
from kinetrace.video.files import VideoFile

RED = np.array([190, 60, 50])


def timeline_of(video, end=0.2):
    return Timeline(video.name, 0.4, [Event("run", 0.0, end, 0.9, video=video.name)])


def first_frame(path):
    with av.open(path) as container:
        return next(container.decode(video=0))


def in_hdr(colour, transfer):
    """The signal of ITU-R BT.2100 for an ordinary colour, whose white is 203 nits."""
    widening = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    nits = 203 * widening @ (colour / 255) ** 2.4
    if transfer == 16:
        power = (nits / 10_000) ** 0.1593017578125
        return 255 * ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    scene = (nits / 1000) ** (1 / 1.2)
    upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return 255 * np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


def write_plain(path, signal, matrix, tags, size, pixels):
    frame = av.VideoFrame.from_ndarray(np.full((*size[::-1], 3), np.rint(signal), np.uint8), "rgb24")
    with av.open(path, "w") as container:
        stream = container.add_stream("h264", 25, options={"crf": "5", "preset": "ultrafast"})
        stream.width, stream.height, stream.pix_fmt = *size, pixels
        stream.colorspace, stream.color_primaries, stream.color_trc = tags
        for _ in range(6):
            container.mux(stream.encode(frame.reformat(format=pixels, dst_colorspace=matrix, dst_color_range=1)))
        container.mux(stream.encode())
    return VideoFile(path)


@pytest.mark.parametrize(
    ("signal", "matrix", "tags", "size", "pixels"),
    [
        (RED, 1, (1, 1, 1), (160, 120), "yuv420p"),
        (RED, 5, (2, 2, 2), (160, 120), "yuv420p"),
        (RED, 1, (2, 2, 2), (1280, 120), "yuv420p"),
        (in_hdr(RED, 16), 9, (9, 9, 16), (160, 120), "yuv420p10le"),
        (in_hdr(RED, 18), 9, (9, 9, 18), (160, 120), "yuv420p10le"),
    ],
    ids=["BT.709", "untagged", "untagged HD", "PQ", "HLG"],
)
def test_written_video_states_its_colours_and_shows_those_of_its_source(tmp_path, signal, matrix, tags, size, pixels):
    video = write_plain(tmp_path / "v.mp4", signal, matrix, tags, size, pixels)
    save_clips(tmp_path, [(video, timeline_of(video))], [], Workers(1))
    render(tmp_path / "shown.mp4", Findings(video, [timeline_of(video)], [video], [["run"]], [], [], []), ["run"], None)
    for path in (tmp_path / "run" / "v_00000.00s.mp4", tmp_path / "shown.mp4"):
        frame = first_frame(path)
        assert (frame.colorspace in (1, 6), frame.color_primaries, frame.color_trc, frame.color_range) == (
            True,
            1,
            1,
            1,
        )
        np.testing.assert_allclose(frame.to_ndarray(format="rgb24")[100, 80], RED, atol=7)
    if size == (160, 120):
        [strip] = previews([(video, 0.0)], Workers(1))
        shown = cv2.imdecode(np.frombuffer(base64.b64decode(strip), np.uint8), cv2.IMREAD_COLOR)
        np.testing.assert_allclose(shown[60, 80, ::-1], RED, atol=7)


def test_a_clip_replaces_only_that_of_its_own_video(tmp_path):
    def cut_and_list(day, level, end=0.2):
        video = VideoFile(write(tmp_path / day / "cam.mp4", np.full((10, 32, 32), level, np.uint8)))
        save_clips(tmp_path / "clips", [(video, timeline_of(video, end))], [video.path], Workers(1))
        return {
            path.name: (round(first_frame(path).to_ndarray(format="rgb24").mean(), -1), VideoFile(path).duration())
            for path in (tmp_path / "clips" / "run").iterdir()
        }

    cut_and_list("monday", 50)
    assert cut_and_list("tuesday", 200) == {"cam_00000.00s.mp4": (50, 0.2), "cam_00000.00s-2.mp4": (200, 0.2)}
    assert cut_and_list("moved", 200, 0.4) == {"cam_00000.00s.mp4": (50, 0.2), "cam_00000.00s-2.mp4": (200, 0.4)}


def test_a_clip_spares_a_file_of_unknown_origin(tmp_path):
    video = VideoFile(write(tmp_path / "cam.mp4", np.zeros((10, 32, 32), np.uint8)))
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "cam_00000.00s.mp4").write_text("mine")
    save_clips(tmp_path, [(video, timeline_of(video))], [], Workers(1))
    assert (tmp_path / "run" / "cam_00000.00s.mp4").read_text() == "mine"
    assert VideoFile(tmp_path / "run" / "cam_00000.00s-2.mp4").duration() == pytest.approx(0.2)
