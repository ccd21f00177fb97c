"""What lab cameras and recorders save: raw streams, stacks, folders with gaps, mirrored and split files."""

import json
import struct
from functools import partial

import av
import cv2
import numpy as np
import pytest
from footage import as_bytes, moving_patch, performance, texture, write

from kinetrace.data.folders import videos_in
from kinetrace.errors import VideoError
from kinetrace.runtime.spans import Span
from kinetrace.video.colour import stills
from kinetrace.video.dividing import even_cuts
from kinetrace.video.reader import read_frames
from kinetrace.video.sources import as_source, check_clock, identity, stored_at
from kinetrace.video.view import View

CLIP = moving_patch("left", frames=30)
PICTURE = as_bytes(texture(120, 160, grain=5))
VIEW = View(120, 60)


def read(path, rate=None, view=VIEW, **options):
    return list(read_frames(stored_at(path, rate), view, **options))


def times(frames):
    return [frame.time for frame in frames]


def difference(first, second):
    return np.abs(first.astype(float) - second).mean()


def without_timing(content):
    """An H.264 stream as a Raspberry Pi writes it: the parameter sets of baseline 160x128 end before any timing."""
    bits = "1" + "1" + "011" + "010" + "0" + "0001010" + "0001000" + "1" + "1" + "0" + "0" + "1"
    ending = int(bits.ljust(32, "0"), 2).to_bytes(4, "big")
    units = content.split(b"\x00\x00\x01")
    return b"\x00\x00\x01".join(unit[:4] + ending if unit[:1] == b"\x67" else unit for unit in units)


def raspberry_pi(path):
    frames = moving_patch("left", frames=30, shape=(128, 160))
    path.write_bytes(without_timing(write(path.with_name("raw.h264"), frames).read_bytes()))


def jpegs(path):
    path.write_bytes(b"".join(cv2.imencode(".jpg", picture)[1].tobytes() for picture in CLIP))


@pytest.mark.parametrize(("name", "make"), [("pi.h264", raspberry_pi), ("pi.mp4", raspberry_pi), ("cam.mjpeg", jpegs)])
def test_a_raw_stream_takes_the_given_rate_and_asks_for_one(tmp_path, name, make):
    make(path := tmp_path / name)
    assert times(read(path, 29.97)) == pytest.approx(np.arange(30) / 29.97)
    assert as_source(path, 10).frame_times() == pytest.approx(np.arange(30) / 10)
    assert stored_at(path, 10).duration() == pytest.approx(3)
    assert identity(stored_at(path, 10)) != identity(stored_at(path, 20))
    with pytest.raises(VideoError, match="Give --frame-rate"):
        read(path)


@pytest.mark.parametrize(("name", "codec"), [("own.264", "h264"), ("own.265", "hevc")])
def test_a_raw_stream_that_states_its_rate_needs_none(tmp_path, name, codec):
    options = {"preset": "fast", "bf": "5", "b_strategy": "0"} if codec == "h264" else {"x265-params": "log-level=0"}
    path = write(tmp_path / name, CLIP, 15, codec=codec, options=options)
    assert times(read(path)) == pytest.approx(np.arange(30) / 15)
    assert times(read(path, 30)) == pytest.approx(np.arange(30) / 30)


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mov"])
def test_a_lost_start_shifts_no_time(tmp_path, name):
    path = write(tmp_path / name, moving_patch("left", frames=50), options={"g": "10"})
    whole, content = read(path), bytearray(path.read_bytes())
    start = content.index(b"mdat") + 4
    content[start : start + len(content) // 7] = bytes(len(content) // 7)
    path.write_bytes(content)
    damage = []
    for frames in (read(path, report=damage.append), read(path, spans=[Span(1.19, 9)])):
        assert frames[-1].time == pytest.approx(1.96)
        assert all(np.array_equal(frame.pixels, whole[round(25 * frame.time)].pixels) for frame in frames)
    assert damage[0].start == 0
    assert damage[0].end >= 0.4


# A matrix (a, b, c, d) shows the stored point (x, y) at (a x + c y, b x + d y).
@pytest.mark.parametrize(
    ("matrix", "stored"),
    [
        ((-1, 0, 0, 1), PICTURE[:, ::-1]),
        ((1, 0, 0, -1), PICTURE[::-1]),
        ((0, 1, 1, 0), PICTURE.T),
        ((0, -1, -1, 0), PICTURE[::-1, ::-1].T),
    ],
)
def test_a_display_matrix_that_mirrors(tmp_path, matrix, stored):
    content = bytearray(write(path := tmp_path / "selfie.mp4", [stored] * 3).read_bytes())
    at, (a, b, c, d) = content.rindex(b"tkhd") + 44, (65536 * each for each in matrix)
    content[at : at + 20] = struct.pack(">5i", a, b, 0, c, d)
    path.write_bytes(content)
    assert difference(read(path)[0].pixels, PICTURE) < 1.5
    assert difference(read(path, view=View(64, crop=(20, 8, 96, 64)))[0].pixels, PICTURE[8:72, 20:116]) < 1.5
    assert difference(next(stills(stored_at(path), (160, 120))).pixels[..., 1], PICTURE) < 2


def test_a_dahua_recording(tmp_path):
    with av.open(write(tmp_path / "raw.h264", CLIP)) as container:
        packets = [(bytes(packet), packet.is_keyframe) for packet in container.demux() if packet.size]
    content = b""
    for number, (payload, key) in enumerate(packets):
        clock = 500 + 50 * number
        date = 24 << 26 | 3 << 22 | 9 << 17 | 12 << 12 | clock // 1000
        extension = bytes([0x80, 0, 160 // 8, 120 // 8, 0x81, 0, 8, 20])
        length = 24 + len(extension) + len(payload) + 8
        header = struct.pack("<4s4B3IH2B", b"DHAV", 0xFD if key else 0xFC, 0, 0, 0, number, length, date, clock, 8, 0)
        content += header + extension + payload + struct.pack("<4sI", b"dhav", length)
    (path := tmp_path / "ch1.dav").write_bytes(content)
    frames = read(path)
    assert times(frames) == pytest.approx(np.arange(30) / 20, abs=1e-3)
    assert difference(frames[-1].pixels, CLIP[-1]) < 1.5
    assert stored_at(path).duration() == pytest.approx(1.5, abs=0.01)


@pytest.mark.parametrize("pages", [CLIP, CLIP.astype(np.uint16) * 257, np.stack([CLIP] * 3, axis=-1)])
def test_a_tiff_stack(tmp_path, pages):
    cv2.imwritemulti(str(path := tmp_path / "stack.TIF"), list(pages))
    frames = read(path, 10)
    assert times(frames) == pytest.approx(np.arange(30) / 10)
    assert max(map(difference, (frame.pixels for frame in frames), CLIP)) < 0.6
    assert times(read(path, 10, spans=[Span(2.75, 9)])) == pytest.approx([2.8, 2.9])
    assert stored_at(path, 10).duration() == 3
    with pytest.raises(VideoError, match="Give --frame-rate"):
        check_clock(stored_at(path))


def imagej(path, description, pages=CLIP):
    from PIL import Image

    first, *rest = map(Image.fromarray, pages)
    first.save(path, save_all=True, append_images=rest, description=f"ImageJ=1.54f\nimages=30\n{description}\n")
    return path


def test_what_a_stack_says_of_itself(tmp_path):
    path = tmp_path / "stack.tif"
    assert read(imagej(path, "frames=30\nfinterval=0.05"))[-1].time == pytest.approx(1.45)
    with pytest.raises(VideoError, match="several channels"):
        read(imagej(path, "channels=2\nframes=15"), 25)
    with pytest.raises(VideoError, match="only its first page"):
        read(imagej(path, "frames=30", CLIP[:1]), 25)
    path.write_bytes(b"II*\0" + bytes(50))
    with pytest.raises(VideoError, match=r"stack\.tif: not a readable TIFF"):
        read(path, 25)


def frames_named(folder, names, picture=PICTURE[:16, :16]):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        cv2.imwrite(str(folder / name), picture)
    return folder


@pytest.mark.parametrize(
    ("numbers", "places"),
    [
        ([7, 8, 9, 12, 13, 40], [0, 1, 2, 5, 6, 33]),
        ([0, 5, 10, 20, 25], [0, 1, 2, 4, 5]),
        ([1000, 1033, 1067, 1100], [0, 1, 2, 3]),
    ],
)
def test_missing_numbers_leave_gaps(tmp_path, numbers, places):
    folder, damage = frames_named(tmp_path / "a", [f"f{number}.png" for number in numbers]), []
    assert times(read(folder, 10, report=damage.append)) == pytest.approx(np.array(places) / 10)
    assert stored_at(folder, 10).frame_times() == pytest.approx(np.array(places) / 10)
    assert stored_at(folder, 10).duration() == pytest.approx((places[-1] + 1) / 10)
    assert [(each.start, each.end) for each in damage] == [(0.6, 3.3)] * (33 in places)
    unbroken = frames_named(tmp_path / "b", [f"f{number}.png" for number in range(len(numbers))])
    assert (identity(stored_at(folder, 10)) == identity(stored_at(unbroken, 10))) == (places == [0, 1, 2, 3])


@pytest.mark.parametrize("ending", ["png", "jpg", "bmp", "tif", "pgm", "webp"])
def test_frames_in_a_folder_keep_to_the_size_limit(tmp_path, ending):
    frames_named(tmp_path, [f"{number}.{ending}" for number in (1, 2)], np.zeros((16, 9000), np.uint8))
    with pytest.raises(VideoError, match="above the limit of 8192"):
        read(tmp_path, 25)


def test_no_video_in_a_folder_is_passed_over(tmp_path, caplog):
    eight = [f"{number}.png" for number in range(8)]
    frames_named(tmp_path, eight)
    frames_named(tmp_path / "frames", [name.replace("png", "tif") for name in eight])
    frames_named(tmp_path / "frames" / "masks", eight)
    frames_named(tmp_path / "day", ["background.tif"])
    stacks = [f"day/mouse{number}.tif" for number in range(8)]
    for name in stacks:
        cv2.imwritemulti(str(tmp_path / name), list(CLIP[:3]))
    for name in ("a.264", "b.mj2", "c.dav", "d.cine"):
        (tmp_path / "day" / name).touch()
    found = [path.relative_to(tmp_path).as_posix() for path in videos_in(tmp_path)]
    assert found == ["day/a.264", "day/b.mj2", "day/c.dav", *stacks, "frames"]
    assert "d.cine: left out" in caplog.text


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    """A recording in three files with a shake across the first join, and the same in one file."""
    folder, lossless = tmp_path_factory.mktemp("split"), {"options": {"crf": "0", "g": "10"}}
    frames = performance([("", 1), ("shake", 3), ("", 1.6), ("nod", 2), ("", 1)], 7)[0]
    write(folder / "whole.mp4", frames, **lossless)
    for name, piece in zip(["é 1.mp4", "2.mkv", "3.mp4"], np.split(frames, [63, 121]), strict=True):
        write(folder / "day" / name, piece, **lossless)
    (folder / "day" / "night.parts").write_text("é 1.mp4\r\n2.mkv\r\n\r\n3.mp4\r\n", "utf-8-sig")
    return folder


def test_parts_are_one_recording(split, command, detector_path):
    joined, whole = stored_at(split / "day" / "night.parts"), stored_at(split / "whole.mp4")
    assert list(videos_in(split / "day")) == [joined.path]
    assert joined.frame_times() == pytest.approx(whole.frame_times())
    assert joined.duration() == pytest.approx(8.6)
    events = [
        json.loads(command("detect", detector_path, split / name, "--json").stdout) for name in ("day", "whole.mp4")
    ]
    assert [each["label"] for each in events[0]] == ["shake", "nod"]
    assert [each | {"video": ""} for each in events[0]] == [each | {"video": ""} for each in events[1]]


def test_parts_can_be_read_from_any_entry_point(split):
    joined, whole = stored_at(split / "day" / "night.parts"), read(split / "whole.mp4")
    points = joined.entry_points(partial(even_cuts, 1.0))
    assert len(points) > 4
    for point in points[1::2]:
        for frame, expected in zip(read(joined.path, spans=[Span(point, 9)]), whole[round(25 * point) :], strict=True):
            assert frame.time == pytest.approx(expected.time)
            assert np.array_equal(frame.pixels, expected.pixels)


@pytest.mark.parametrize("line", ["../whole.mp4", "{}/whole.mp4", "file:2.mkv", "..", "4.mp4", "night.parts"])
def test_a_list_names_only_videos_beside_it(split, line):
    (path := split / "day" / ".other.parts").write_text("3.mp4\n" + line.format(split))
    with pytest.raises(VideoError, match=r"line 2: .* is not a video file in the same folder"):
        read(path)


def test_parts_of_different_cameras_are_refused(tmp_path):
    write(tmp_path / "a.mp4", CLIP[:3])
    write(tmp_path / "b.mp4", CLIP[:3], rotation=180)
    (tmp_path / "both.parts").write_text("a.mp4\nb.mp4")
    with pytest.raises(VideoError, match="differs in size or rotation"):
        read(tmp_path / "both.parts")
