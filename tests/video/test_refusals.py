"""A video that cannot be analysed is an error, and never an empty or a wrong result."""

import cv2
import pytest
from footage import moving_patch, performance, write

from kinetrace.embedding.analysis import Part
from kinetrace.errors import VideoError
from kinetrace.inference.scoring import scores_of
from kinetrace.runtime.cache import Cache
from kinetrace.runtime.workers import Workers
from kinetrace.video.sources import stored_at

FRAMES = performance([("", 1), ("shake", 2), ("", 1)], 7)[0]


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("refused")
    write(folder / "short.mp4", FRAMES[30:38])
    write(folder / "still.mp4", moving_patch("still"))
    for rate in (1, 5):
        write(folder / f"rate{rate}.mp4", FRAMES[:: 25 // rate], rate)
    write(folder / "rate8.mp4", FRAMES[::3], 8)
    (folder / "frames").mkdir()
    for number, picture in enumerate(FRAMES[25:55]):
        cv2.imwrite(str(folder / "frames" / f"{number}.png"), picture)
    return folder


def test_no_timeline_is_made_of_them(videos, detector):
    expected = {
        "frames": "Give --frame-rate",
        "short.mp4": "could not be analysed, as it is too short",
        "still.mp4": None,
        "rate1.mp4": "frame rate of 1 is too low",
        "rate5.mp4": "frame rate of 5 is too low",
        "rate8.mp4": None,
    }
    wanted = [Part(stored_at(videos / name)) for name in expected]
    for _ in ("afresh", "from the cache"):
        results = scores_of(detector.embedder, detector.detector_for, wanted, Workers(2, cache=Cache(True)))
        for cause, result in zip(expected.values(), results, strict=True):
            assert cause in str(result) if cause else not isinstance(result, VideoError)


def test_a_slow_clip_gets_no_label_and_a_folder_needs_no_rate_for_one(videos, model):
    slow, folder = model.predict_all([videos / "rate5.mp4", videos / "frames"])
    assert (slow.label, "too low for this model" in slow.reason) == (None, True)
    assert folder.label is not None


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("short.mp4", [], "could not be analysed"),
        ("short.mp4", ["--format", "dt"], "could not be analysed"),
        ("rate1.mp4", [], "could not be analysed"),
        ("frames", [], "Give --frame-rate"),
        ("frames", ["--frame-rate", 20], None),
        ("frames", ["--format", "dt"], None),
        ("still.mp4", [], None),
    ],
)
def test_extract(videos, command, tmp_path, name, options, cause):
    result = command("extract", videos / name, "-o", tmp_path, *options)
    assert (result.exit_code, len(list(tmp_path.iterdir()))) == ((1, 0) if cause else (0, 1))
    assert (cause or "") in " ".join(result.stderr.split())
