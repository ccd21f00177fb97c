from fractions import Fraction

import av
import numpy as np
import pytest
from footage import SHARED, as_bytes, moving_patch, needs_shared, texture, write

from kinetrace.errors import UsageError, VideoError
from kinetrace.video.files import VideoFile
from kinetrace.video.reader import read_frames
from kinetrace.video.sources import as_source
from kinetrace.video.timestamps import timed
from kinetrace.video.view import View

PICTURE = as_bytes(texture(120, 160, grain=5))
STILL = [PICTURE] * 4


def read(path, size=120, rate=25, crop=None):
    return list(read_frames(VideoFile(path), View(size, rate, crop)))


def difference(first, second):
    return np.abs(first.astype(float) - second).mean()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("plain.mp4", {}),
        ("full.mp4", {"pixels": "yuvj420p"}),
        ("ten-bit.mkv", {"pixels": "yuv420p10le"}),
        ("grey.mkv", {"codec": "ffv1", "pixels": "gray"}),
        ("rgb.avi", {"codec": "rawvideo", "pixels": "bgr24"}),
        ("camera.avi", {"codec": "mjpeg", "pixels": "yuvj422p"}),
        ("stream.ts", {}),
        ("web.webm", {"codec": "vp8"}),
        ("-odd: [name] é%d.MOV", {}),
    ],
)
def test_every_kind_of_file_gives_the_same_greys_and_times(tmp_path, name, options):
    frames = read(write(tmp_path / name, STILL, **options))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.04, 0.08, 0.12])
    assert difference(frames[-1].pixels, PICTURE) < 1.5


@pytest.mark.parametrize("layout", [PICTURE, np.stack([PICTURE] * 3, axis=-1)])
def test_arrays_are_read_like_files(layout):
    frames = list(read_frames(as_source(np.stack([layout] * 4), 50), View(120, 25)))
    assert [frame.tick for frame in frames] == [0, 1]
    assert difference(frames[0].pixels, PICTURE) < 0.6


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("crop", [None, (20, 8, 96, 64), (0.125, 8 / 120, 0.6, 64 / 120)])
def test_rotation_flags_are_applied_before_the_crop(tmp_path, turns, crop):
    path = write(tmp_path / "phone.mp4", [np.rot90(PICTURE, -turns)] * 3, rotation=90 * turns)
    expected = PICTURE if crop is None else PICTURE[8:72, 20:116]
    frame = read(path, len(expected), crop=crop)[0]
    assert difference(frame.pixels, expected) < 1.5
    assert frame.placement.origin == pytest.approx((20, 8) if crop else (0, 0))


def test_non_square_pixels_are_stretched(tmp_path):
    path = write(tmp_path / "anamorphic.mp4", [PICTURE[:, ::2]] * 3, aspect=Fraction(2))
    assert difference(read(path)[0].pixels, PICTURE) < 4


def test_size_is_the_shorter_side(tmp_path):
    assert read(write(tmp_path / "portrait.mp4", [PICTURE.T] * 3), size=240)[0].pixels.shape == (320, 240)


@pytest.mark.parametrize("rate", [12, 25, 30, 50, 60])
def test_no_frame_is_repeated_and_no_tick_is_used_twice(tmp_path, rate):
    frames = read(write(tmp_path / "clip.mp4", [PICTURE] * 2 * rate, rate))
    assert len({frame.tick for frame in frames}) == len({frame.time for frame in frames}) == len(frames)
    assert len(frames) == pytest.approx(2 * min(rate, 25), abs=1)
    assert max(abs(frame.time * 25 - frame.tick) for frame in frames) <= 0.55


def test_times_come_from_the_stamps_and_count_from_the_first_frame(tmp_path):
    frames = read(write(tmp_path / "variable.mkv", STILL, 1000, times=[5, 5.04, 5.2, 5.72]))
    assert [frame.time for frame in frames] == pytest.approx([0, 0.04, 0.2, 0.72])


@pytest.mark.parametrize(
    ("stamps", "expected"),
    [
        ([1, 4, 3, 2, 5], [0, 1, 2, 3, 4]),
        ([None] * 3, [0, 1, 2]),
        ([100, 101, 102, 0, 1, 2], [0, 1, 2, 3, 4, 5]),
        ([0, 1, 1, 2], [0, 1, 2]),
    ],
)
def test_swapped_missing_restarted_and_doubled_stamps(stamps, expected):
    frames = [av.VideoFrame(8, 8) for _ in stamps]
    for frame, stamp in zip(frames, stamps, strict=True):
        frame.pts, frame.time_base = stamp, Fraction(1, 25)
    assert [25 * time for time, _ in timed(iter(frames), 0.04, None)] == pytest.approx(expected)


def test_interlaced_video_loses_its_combing(tmp_path):
    fields = moving_patch("right", frames=24, speed=4, plain=True)
    woven = fields[::2].copy()
    woven[:, 1::2] = fields[1::2, 1::2]
    frames = read(write(tmp_path / "camcorder.ts", woven, options={"flags": "+ildct+ilme"}))

    def combing(pixels):
        return difference(pixels[1:-1], (pixels[:-2].astype(float) + pixels[2:]) / 2)

    assert [frame.tick for frame in frames] == list(range(12))
    assert combing(frames[5].pixels) < combing(woven[5]) / 2


def test_a_size_change_in_mid_stream_keeps_the_analysed_shape(tmp_path):
    halves = [write(tmp_path / "a.ts", STILL * 10), write(tmp_path / "b.ts", [PICTURE[:64, :64]] * 10)]
    (tmp_path / "both.ts").write_bytes(b"".join(half.read_bytes() for half in halves))
    frames = read(tmp_path / "both.ts")
    assert len(frames) == 50
    assert {frame.pixels.shape for frame in frames} == {(120, 160)}


def test_reading_goes_on_past_damage_and_says_so(tmp_path):
    path = write(tmp_path / "clip.mp4", moving_patch("left", frames=50), options={"g": "5"})
    content = bytearray(path.read_bytes())
    content[len(content) * 4 // 10 : len(content) // 2] = bytes(len(content) // 2 - len(content) * 4 // 10)
    path.write_bytes(content)
    damage = []
    assert list(read_frames(VideoFile(path), View(), report=damage.append))[-1].time == pytest.approx(1.96)
    assert [each.kind for each in damage if 0.4 < each.start < each.end < 1.6][:1] == ["corrupt"]


def sound_only(path):
    with av.open(path, "w") as container:
        stream = container.add_stream("aac", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 4096), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        container.mux(stream.encode(frame) + stream.encode())


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "no such file"),
        (lambda path: path.mkdir(), "is a folder"),
        (lambda path: path.touch(), "empty"),
        (lambda path: path.write_text("notes " * 500), "not a readable video"),
        (lambda path: path.write_bytes(write(path, STILL).read_bytes()[:2000]), "unfinished"),
        (lambda path: write(path, STILL[:1]), "single frame"),
        (sound_only, "no video track"),
    ],
)
def test_bad_files_get_an_error_with_the_name_and_the_cause(tmp_path, make, cause):
    make(tmp_path / "bad.mp4")
    with pytest.raises(VideoError, match=f"bad.mp4: .*{cause}"):
        read(tmp_path / "bad.mp4")


def test_a_playlist_cannot_open_another_file(tmp_path):
    write(tmp_path / "private.mp4", STILL)
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile private.mp4\n")
    with av.open(tmp_path / "list.mp4") as unguarded:
        assert len(list(unguarded.decode(video=0))) == 4
    with pytest.raises(VideoError):
        read(tmp_path / "list.mp4")


@pytest.mark.parametrize(
    "wrong",
    [
        lambda: View(size=10),
        lambda: View(crop=(0.5, 0, 0.6, 1)),
        lambda: View(crop=(0, 0, 0, 10)),
        lambda: View(crop=(0, 0, float("nan"), 10)),
        lambda: as_source(np.zeros((5, 32, 32), np.uint8)),
        lambda: as_source(np.zeros((5, 32, 32)), 25),
        lambda: as_source(np.zeros((5, 3, 32, 32), np.uint8), 25),
        lambda: as_source("clip.mp4", 25),
    ],
)
def test_wrong_arguments(wrong):
    with pytest.raises(UsageError):
        wrong()


def test_a_crop_outside_the_picture_names_its_size(tmp_path):
    with pytest.raises(VideoError, match="160x120"):
        read(write(tmp_path / "clip.mp4", STILL), crop=(100, 0, 100, 100))


@needs_shared
def test_untouched_data_set_files_lose_no_frame(caplog):
    for path in (SHARED / "originals").glob("*.avi"):
        with av.open(path, metadata_errors="ignore") as container:
            count = sum(1 for _ in container.decode(video=0))
        assert len(read(path, rate=60)) == count
    assert not caplog.text
