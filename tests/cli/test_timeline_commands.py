import csv
import json

import numpy as np
import pytest
from footage import performance, write


def test_train_prints_the_time_used_and_takes_several_label_files(command, recordings, tmp_path):
    header, *rows = (recordings / "labels.csv").read_text().splitlines()
    (tmp_path / "one.csv").write_text("\n".join([header, *(row for row in rows if row.startswith("take0"))]))
    (tmp_path / "two.csv").write_text(f"{header}\ntake1.mp4,1,3,nod\nlost.mp4,1,2,nod")
    result = command(
        "train", recordings, "--labels", tmp_path / "one.csv", tmp_path / "two.csv", "-o", tmp_path / "m.kt"
    )
    assert (result.exit_code, (tmp_path / "m.kt").exists()) == (1, True)
    assert "two.csv, row 3: no video 'lost.mp4'" in result.stderr
    table = [line.split() for line in result.stdout.splitlines()]
    assert ["nod", "3", "6.00"] in [row[:3] for row in table]
    assert ["(background)", "6.20"] in table
    assert ["(not", "used)", "13.40"] in table


def test_detect_writes_the_timeline_the_summary_and_the_clips(command, recordings, detector_path, tmp_path):
    outputs = [
        "-o",
        tmp_path / "t.csv",
        "--summary-file",
        tmp_path / "s.csv",
        "--bin",
        10,
        "--clips",
        tmp_path / "clips",
    ]
    result = command("detect", detector_path, recordings / "take0.mp4", tmp_path / "lost.mp4", *outputs, "--json")
    segments = json.loads(result.stdout)
    assert result.exit_code == 1
    assert sorted(segment["label"] for segment in segments) == ["nod", "nod", "shake", "shake", "spin", "spin"]
    timeline, summary = (
        list(csv.DictReader((tmp_path / name).read_text().splitlines())) for name in ("t.csv", "s.csv")
    )
    assert timeline == [
        {key: str(value) for key, value in segment.items() if key not in ("subject", "doubtful")}
        for segment in segments
    ]
    assert (len(summary), sum(int(row["count"]) for row in summary)) == (6, 6)
    assert len(list(tmp_path.glob("clips/*/take0_*.mp4"))) == 6
    assert command("detect", detector_path, recordings / "take0.mp4", "--summary").stdout.splitlines()[1].split()[
        1:5
    ] == ["nod", "0.00", "15.40", "2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "t.doc"], "cannot tell the format"),
        (["--min-gap", "-1"], "from zero up"),
        (["--threshold", "80"], "from 0 to 1"),
        (["--threshold", "nodd=0.8"], "nodd"),
        (["--threshold", "nod"], "walk=0.8"),
        (["--scores", "scores.mp4"], ".csv"),
        (["-o", "t.csv", "--summary-file", "t.csv"], "another output"),
    ],
)
def test_wrong_usage(command, recordings, detector_path, arguments, message):
    result = command("detect", detector_path, recordings, *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_evaluate_prints_timeline_scores(command, recordings, detector_path):
    arguments = ["evaluate", recordings, "--labels", recordings / "labels.csv", "--model", detector_path]
    scores = json.loads(command(*arguments, "--json").stdout)
    assert {"protocol", "frame_accuracy", "segment_f1", "per_class", "confusion"} < set(scores)
    assert f"Frame accuracy: {scores['frame_accuracy']:.1%}" in command(*arguments).stdout


def test_the_scores_file_holds_the_scores_of_python_and_no_rows_for_missing_time(
    command, detector_path, detector, tmp_path
):
    frames = performance([("nod", 3), ("", 2), ("shake", 3)], 50)[0]
    video = write(tmp_path / "gap.mkv", frames, times=np.arange(200) / 25 + 10 * (np.arange(200) >= 100))
    assert command("detect", detector_path, video, "--scores", tmp_path / "scores.csv").exit_code == 0
    header, *rows = csv.reader((tmp_path / "scores.csv").read_text().splitlines())
    table, scores = np.array([row[1:] for row in rows], float), detector.scores(video)
    assert header == ["video", "time", "nod", "shake", "spin"]
    np.testing.assert_allclose(table, np.c_[scores.times, scores.probabilities], atol=1e-4)
    assert not ((scores.times > 4.2) & (scores.times < 13.8)).any()
    assert min(scores["nod"][scores.times < 2.5]) > 0.5 > max(scores["nod"][scores.times > 3.5])


def test_a_threshold_applies_in_detect_watch_and_evaluate(command, recordings, detector_path, tmp_path):
    video = write(tmp_path / "take.mp4", performance([("nod", 1.6), ("shake", 1.6)], 50)[0])
    options = ["--threshold", "1", "--threshold", "shake=0.5", "--json"]
    assert [each["label"] for each in json.loads(command("detect", detector_path, video, *options).stdout)] == ["shake"]
    live = command("watch", detector_path, video, *options).stdout.splitlines()
    assert [json.loads(line)["label"] for line in live] == ["shake"] * 2
    scored = command("evaluate", recordings, "--labels", recordings / "labels.csv", "--model", detector_path, *options)
    scores = json.loads(scored.stdout)
    assert {name: own["found"] for name, own in scores["per_class"].items()} == {"nod": 0, "shake": 6, "spin": 0}
    recalls = {point["threshold"]: point["recall"] for point in scores["operating_points"]}
    assert recalls[0.5] == 1
