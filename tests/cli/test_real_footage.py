"""One clip in every form in which users bring video, through every command."""

import json
import shutil
import socket
import struct
import zlib
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from footage import moving_patch, write

from kinetrace.errors import VideoError
from kinetrace.video.reader import read_frames
from kinetrace.video.sources import stored_at
from kinetrace.video.view import View

CLIP = moving_patch("up", 555, frames=36)
TIMES = np.arange(36) / 25
UNEVEN = [at for at in range(36) if at % 7 not in (2, 3)]


def high_range(path, transfer, encode):
    """The picture's light under an HDR curve of BT.2100, with white at 203 nits."""
    signal = encode(203 * (CLIP / 255) ** 2.4)
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1", 25, width=160, height=120, pix_fmt="yuv420p10le")
        stream.codec_context.color_trc = transfer
        for plane in np.rint(64 + 876 * signal).astype(np.uint16):
            frame = av.VideoFrame(160, 120, "yuv420p10le")
            for own, values in zip(frame.planes, [plane, 512, 512], strict=True):
                np.frombuffer(own, np.uint16).reshape(own.height, -1)[:, : own.width] = values
            frame.color_trc = transfer
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def pq(nits):
    light = (nits / 10_000) ** (2610 / 16384)
    return ((3424 / 4096 + 2413 / 128 * light) / (1 + 2392 / 128 * light)) ** (2523 / 32)


def hlg(nits):
    light = (nits / 1000) ** (1 / 1.2)
    return np.where(
        light <= 1 / 12, np.sqrt(3 * light), 0.17883277 * np.log(np.maximum(12 * light - 0.28466892, 1e-9)) + 0.55991073
    )


def with_tracks(path):
    """Sound first, a larger cover picture, and a timecode."""
    with av.open(path, "w") as container:
        sound, cover = container.add_stream("aac", 8000, layout="mono"), container.add_stream("mjpeg", 1)
        cover.width, cover.height, cover.pix_fmt, cover.disposition = (
            320,
            320,
            "yuvj420p",
            av.stream.Disposition.attached_pic.value,
        )
        video = container.add_stream("h264", 25, width=160, height=120, options={"crf": "12"})
        video.metadata["timecode"] = "01:00:00:00"
        samples = av.AudioFrame.from_ndarray(np.zeros((1, 2048), np.float32), "fltp", "mono")
        samples.sample_rate = 8000
        container.mux(sound.encode(samples) + sound.encode())
        container.mux(cover.encode(av.VideoFrame.from_ndarray(np.zeros((320, 320), np.uint8), "gray")) + cover.encode())
        for picture in CLIP:
            container.mux(video.encode(av.VideoFrame.from_ndarray(picture, "gray")))
        container.mux(video.encode())


def patched(path, change, **options):
    path.write_bytes(change(write(path, CLIP, **options).read_bytes()))


def resized_midway(path):
    larger = [cv2.resize(frame, (320, 240), interpolation=cv2.INTER_CUBIC) for frame in CLIP[18:]]
    halves = [
        write(path, frames, times=times).read_bytes() for frames, times in ((CLIP[:18], TIMES), (larger, TIMES[18:]))
    ]
    path.write_bytes(b"".join(halves))


def interlaced(path):
    fields = moving_patch("up", 555, frames=72, speed=1)
    fields[::2, 1::2] = fields[1::2, 1::2]
    write(path, fields[::2], options={"flags": "+ildct+ilme"})


def frame_folder(path):
    path.mkdir()
    for number, picture in enumerate(CLIP, 1):
        cv2.imwrite(str(path / f"{number}.png"), picture)


def wrong_count(content):
    at = content.index(b"strh") + 40
    return content[:at] + struct.pack("<I", 5) + content[at + 4 :]


def zeroed(content):
    return content[: len(content) * 8 // 10] + bytes(len(content) // 25) + content[len(content) * 84 // 100 :]


FORMS = {
    "phone.MOV": lambda path: write(path, np.rot90(CLIP, -1, (1, 2)), rotation=90),
    "variable.mkv": lambda path: write(path, CLIP[UNEVEN], 1000, times=7 + TIMES[UNEVEN]),
    "uncounted.webm": lambda path: write(path, CLIP, codec="vp8"),
    "miscounted.avi": lambda path: patched(path, wrong_count, codec="mpeg4"),
    "camcorder.MTS": interlaced,
    "ten-bit.Mp4": lambda path: write(path, CLIP, pixels="yuv420p10le"),
    "pq.mkv": lambda path: high_range(path, 16, pq),
    "hlg.mkv": lambda path: high_range(path, 18, hlg),
    "full-range.avi": lambda path: write(path, CLIP, codec="mjpeg", pixels="yuvj422p"),
    "grey.mkv": lambda path: write(path, CLIP, codec="ffv1", pixels="gray"),
    "palette.gif": lambda path: write(path, CLIP, codec="gif", pixels="gray"),
    "anamorphic.mp4": lambda path: write(path, CLIP.repeat(2, 1), aspect=Fraction(2)),
    "odd.mkv": lambda path: write(path, CLIP[:, :119, :159], codec="ffv1", pixels="yuv444p"),
    "resized.ts": resized_midway,
    "latin-1.avi": lambda path: patched(
        path, lambda content: content.replace(b"Lavf", b"\xe9\xff\xe8\xfe"), codec="mpeg4"
    ),
    "tracks.mp4": with_tracks,
    "damaged.mp4": lambda path: patched(path, zeroed, options={"g": "3"}),
    "cut-off.mkv": lambda path: patched(path, lambda content: content[: len(content) * 7 // 10], options={"g": "3"}),
    "frames": frame_folder,
    "-é [1]: %d $(x).mp4": lambda path: write(path, CLIP),
}


@pytest.fixture(scope="module")
def forms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")
    for name, make in FORMS.items():
        make(folder / name)
    for litter in ("._phone.MOV", ".DS_Store", "Thumbs.db", "notes.txt"):
        (folder / litter).write_text("litter")
    return folder


def by_name(result, key):
    assert result.exit_code == 0, result.stderr
    return {Path(each["video"]).name: each[key] for each in json.loads(result.stdout)}


@pytest.mark.parametrize("name", FORMS)
def test_the_picture_is_the_clean_one_on_file_and_live(forms, name, model, monkeypatch):
    frame = next(read_frames(stored_at(forms / name), View(120, 25)))
    difference = np.abs(frame.pixels.astype(int) - CLIP[0])
    assert (frame.time, np.median(difference) <= (4 if name == "odd.mkv" else 2)) == (0, True)
    watcher = model.watcher()
    events = [event for picture in stored_at(forms / name).pictures() for event in watcher.push_picture(picture)]
    assert {event.label for event in events + watcher.finish()} == {"up"}


def test_predict_detect_and_extract(forms, command, model_path, tmp_path):
    predicted = command("predict", model_path, forms, "--json")
    assert by_name(predicted, "label") == dict.fromkeys(FORMS, "up")
    assert "damaged.mp4: skipped damaged frames from" in predicted.stderr
    assert "cut-off.mkv: the picture ends at 1.0 s of 1.4 s" in predicted.stderr
    outputs = [
        "-o",
        tmp_path / "page.html",
        "--render",
        tmp_path / "shown.mp4",
        "--explain",
        "--clips",
        tmp_path / "clips",
    ]
    timed = ["--json", "--frame-rate", 25]
    assert by_name(command("detect", model_path, forms, *timed, *outputs), "label") == dict.fromkeys(FORMS, "up")
    for made in (tmp_path.glob("shown.*.mp4"), tmp_path.glob("clips/up/*")):
        assert [next(read_frames(stored_at(path), View(120))).pixels.shape for path in made] == [(120, 160)] * len(
            FORMS
        )
    assert min(by_name(command("extract", forms, "-o", tmp_path / "arrays", *timed), "count").values()) > 300


def test_check_train_and_evaluate(forms, command, clips, model_path, tmp_path):
    shutil.copytree(forms, tmp_path / "up")
    scores = json.loads(
        command("evaluate", tmp_path, "--model", model_path, "--json", "--report", tmp_path / "r.html").stdout
    )
    assert (scores["accuracy"], len(scores["clips"])) == (1, len(FORMS))
    shutil.copytree(clips / "left", tmp_path / "left")
    found = json.loads(command("check", tmp_path, "--json").stdout)
    assert {name: each["examples"] for name, each in found["classes"].items()} == {"left": 4, "up": len(FORMS)}
    assert {Path(each["videos"][0]).name for each in found["problems"] if each["kind"] == "damaged"} - {
        "resized.ts"
    } == {
        "damaged.mp4",
        "cut-off.mkv",
    }
    trained = json.loads(command("train", tmp_path, "-o", tmp_path / "model.kt", "--json").stdout)
    assert ([each["examples"] for each in trained["actions"]], trained["failed"]) == ([4, len(FORMS)], [])


def test_8k_is_read(tmp_path):
    path = write(tmp_path / "8k.mp4", [np.full((4320, 7680, 3), 90, np.uint8)] * 2)
    assert [
        (frame.pixels.shape, abs(frame.pixels.mean() - 90) < 2) for frame in read_frames(stored_at(path), View())
    ] == [((240, 428), True)] * 2


def huge_png():
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 16000, 16000, 8, 0, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(16001 * 50))) + chunk(b"IEND", b"")


def test_a_picture_above_the_limit_is_refused(tmp_path):
    damage = []
    (tmp_path / "huge.y4m").write_bytes(b"YUV4MPEG2 W16000 H16000 F25:1 C420\nFRAME\n" + bytes(1000))
    with pytest.raises(VideoError, match="above the limit of 8192"):
        list(read_frames(stored_at(tmp_path / "huge.y4m"), View()))
    (tmp_path / "1.png").write_bytes(huge_png())
    with pytest.raises(VideoError, match="no frame"):
        list(read_frames(stored_at(tmp_path, 25), View(), report=damage.append))
    assert "oversized" in str(damage[0])


@pytest.mark.parametrize(
    "text",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{}\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile {}\n",
        "v=0\no=- 0 0 IN IP4 127.0.0.1\ns={}\nc=IN IP4 127.0.0.1\nt=0 0\n",
    ],
)
def test_a_playlist_opens_nothing(command, model_path, tmp_path, text):

    write(tmp_path / "private.ts", CLIP)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        for target in ("private.ts", f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"):
            for name in ("list.mp4", "list.m3u8"):
                (tmp_path / name).write_text(text.format(target))
                assert "not a readable video" in command("predict", model_path, tmp_path / name).stderr
        with pytest.raises(BlockingIOError):
            server.accept()


def test_no_output_replaces_an_input_by_any_name(command, detector_path, recordings, tmp_path):
    video = Path(shutil.copy(recordings / "take0.mp4", tmp_path))
    (tmp_path / "link.mp4").symlink_to(video)
    (tmp_path / "hard.csv").hardlink_to(video)
    for output in (["--render", video], ["--render", tmp_path / "link.mp4"], ["-o", tmp_path / "hard.csv"]):
        assert command("detect", detector_path, video, *output).exit_code == 2
    assert video.read_bytes() == (recordings / "take0.mp4").read_bytes()
    labels = Path(shutil.copy(recordings / "labels.csv", tmp_path))
    assert command("train", recordings, "--labels", tmp_path, "-o", labels).exit_code == 2
