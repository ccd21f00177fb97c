"""Faint video is widened to ordinary contrast, and no other is touched."""

import av
import cv2
import numpy as np
import pytest
from footage import as_bytes, moving_patch, performance, write

from kinetrace.runtime.spans import Span
from kinetrace.video.colour import stills
from kinetrace.video.framing import Framer, Snapshots
from kinetrace.video.reader import read_frames
from kinetrace.video.sources import stored_at
from kinetrace.video.view import View

FRAMES, EVENTS = performance([("", 1), ("shake", 2), ("", 1.6), ("nod", 2), ("", 1)], 7)
DEEP = FRAMES.astype(np.uint16)
VIEW = View(120)


def lossless(path, frames, rate=25):
    if path.suffix == ".tif":
        cv2.imwritemulti(str(path), list(frames), [cv2.IMWRITE_TIFF_COMPRESSION, 1])
        return stored_at(path, rate)
    pixels = "gray16le" if frames.dtype == np.uint16 else "gray"
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1", rate, width=frames.shape[2], height=frames.shape[1], pix_fmt=pixels)
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), pixels)))
        container.mux(stream.encode())
    return stored_at(path)


def thermal():
    frames = 29_000 + 2 * DEEP
    frames[:, 8, 8], frames[:, 50, 70] = 0, 65_535
    return frames


FAINT = {
    "12-bit.mkv": lambda path: lossless(path, 16 * DEEP),
    "12-bit.tif": lambda path: lossless(path, 16 * DEEP),
    "thermal.mkv": lambda path: lossless(path, thermal()),
    "dark.mp4": lambda path: stored_at(write(path, FRAMES // 8, options={"crf": "0"})),
}


@pytest.mark.parametrize("name", FAINT)
def test_faint_video_gives_the_plain_timeline(tmp_path, detector, name):
    source = FAINT[name](tmp_path / name)
    found = detector.detect(source.path, source.frame_rate)
    assert [event.label for event in found] == [label for label, _, _ in EVENTS]
    assert [(event.start, event.end) for event in found] == [pytest.approx(each[1:], abs=0.25) for each in EVENTS]
    snapshot = next(each.snapshot for each in read_frames(source, VIEW, snapshots=Snapshots(64, 5)) if each.tick == 2)
    live = Framer(VIEW, name).push(next(source.pictures())).pixels
    for shown in (next(stills(source, (160, 120))).pixels, snapshot, live):
        assert shown.std() > 0.7 * FRAMES[0].std()


def test_a_night_is_widened_alike_wherever_reading_starts(tmp_path):
    day = FRAMES[20:80, 30:94, 10:74]
    source = lossless(tmp_path / "day.mkv", np.concatenate([day, day // 8]), rate=2)
    whole = np.array([frame.pixels for frame in read_frames(source, View(64))])
    assert np.array_equal(whole[:60], day)
    assert whole[60:].std() > 0.7 * day.std()
    assert np.array_equal([frame.pixels for frame in read_frames(source, View(64), [Span(50, 99)])], whole[100:])


def test_fades_and_empty_scenes_stay_as_they_are(tmp_path):
    clip = moving_patch("left", plain=True)
    empty = as_bytes(190 + FRAMES[:10] / 12)
    frames = np.concatenate([as_bytes(clip * np.linspace(0, 1, 30)[:, None, None]), empty, clip])
    assert np.array_equal([frame.pixels for frame in read_frames(lossless(tmp_path / "a.mkv", frames), VIEW)], frames)
