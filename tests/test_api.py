"""The calls that take many videos give what one call for each would."""

import json

import numpy as np
import pytest
from footage import performance, write

import kinetrace


def test_extracting_many_gives_each_ones_features_and_goes_on_after_a_failure(clips, tmp_path):
    paths = sorted(clips.glob("*/a0.mp4"))
    found = kinetrace.extract_all([tmp_path / "gone.mp4", *paths], size=120, jobs=2)
    with pytest.raises(kinetrace.KinetraceError, match=r"gone\.mp4: no such file"):
        next(found)
    for path, features in zip(paths, found, strict=True):
        assert len(features) > 0
        np.testing.assert_array_equal(features["hof"], kinetrace.extract(path, size=120)["hof"])


def test_many_videos_are_reviewed_in_one_file(detector, tmp_path, caplog):
    paths = [write(tmp_path / f"{name}.mp4", performance([("", 1), (name, 2)], 9)[0]) for name in ("nod", "shake")]
    segments = kinetrace.review(detector, [tmp_path / "gone.mp4", *paths, paths[0]], tmp_path / "events.json")
    assert "gone.mp4: no such file" in caplog.text
    with pytest.raises(kinetrace.KinetraceError, match="no such file"):
        kinetrace.review(detector, tmp_path / "gone.mp4", tmp_path / "events.json")
    assert segments == [*detector.detect(paths[0]), *detector.detect(paths[1])]
    assert [each["label"] for each in json.loads((tmp_path / "events.json").read_text())] == ["nod", "shake"]
