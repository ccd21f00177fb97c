"""Several subjects in one picture, from their labels to every output."""

import csv
import json
import shutil

import cv2
import numpy as np
import pytest
from arenas import along, filmed, write_pair
from footage import performance, write

import kinetrace
from kinetrace.embedding import mapping
from kinetrace.errors import DataError, UsageError
from kinetrace.video import reader
from kinetrace.video.sources import as_source

SCRIPTS = {
    "left": [("", 1), ("shake", 2), ("", 1), ("nod", 2)],
    "right": [("nod", 2), ("", 1.4), ("spin", 2), ("", 0.6)],
}
REGIONS = ["--region", "left=0,0,160,120", "--region", "right=160,0,120,160,turn=270"]


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def share_right(events, rows):
    """Of the tenths of seconds of each subject of one video."""
    found = {
        (each.subject, at): each.label for each in events for at in range(round(10 * each.start), round(10 * each.end))
    }
    true = {(row["subject"], at): row["label"] for row in rows for at in range(10 * row["start"], 10 * row["end"])}
    return np.mean([found.get(key) == true.get(key) for key in found.keys() | true.keys()])


@pytest.fixture(scope="module")
def arenas(tmp_path_factory):
    """The right arena is filmed on its side."""
    left, right = (performance(script, seed)[0] for seed, script in enumerate(SCRIPTS.values(), 20))
    frames = np.concatenate([np.pad(left, ((0, 0), (0, 40), (0, 0))), np.rot90(right, -1, (1, 2))], axis=2)
    return write(tmp_path_factory.mktemp("arenas") / "both.mp4", frames)


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs")
    rows = [write_pair(folder / f"pair{seed}.mp4", seed) for seed in range(4)]
    model = kinetrace.train(folder, labels=kinetrace.Labels([*rows[0], *rows[1], *rows[2]], all_watched=True), follow=2)
    model.save(folder / "model.kt")
    return folder, rows


@pytest.fixture(scope="module")
def meeting(tmp_path_factory):
    """The first spins throughout, meets the second at 3 s, and has left at 7.2 s."""
    paths = [
        along((0, 30, 75), (3, 105, 75), (6, 30, 40), (8, -40, 40)),
        along((0, 190, 75), (3, 120, 75), (12, 190, 120)),
    ]
    frames = filmed(paths, 12, 25, (30, 90), acts=lambda number, _: "" if number else "spin")
    return write(tmp_path_factory.mktemp("meeting") / "meeting.mp4", frames)


def test_a_model_of_one_arena_runs_on_each_of_several_from_one_decoding(command, detector_path, arenas, monkeypatch):
    decodings, decode = [], reader.decoded_apart
    monkeypatch.setattr(reader, "decoded_apart", lambda *given: decodings.append(1) or decode(*given))
    found = json.loads(command("detect", detector_path, arenas, *REGIONS, "--json", "--no-cache").stdout)
    truth = [("left", "shake", 1), ("left", "nod", 4), ("right", "nod", 0), ("right", "spin", 3.4)]
    assert [(each["subject"], each["label"], pytest.approx(each["start"], abs=0.35)) for each in found] == truth
    assert len(decodings) == 1
    monkeypatch.setattr(mapping, "WAITING_BYTES", 1)
    assert json.loads(command("detect", detector_path, arenas, *REGIONS, "--json", "-j", 1).stdout) == found
    live = map(json.loads, command("watch", detector_path, arenas, *REGIONS, "--json").stdout.splitlines())
    assert {(each["subject"], each["label"]) for each in live} == {each[:2] for each in truth}


def test_an_example_of_one_subject_is_found_in_another(command, arenas):
    [best] = json.loads(
        command("search", arenas, 4, 6, arenas, *REGIONS, "--subject", "left", "--top", 1, "--json").stdout
    )
    assert (best["subject"], best["start"], best["end"]) == (
        "right",
        pytest.approx(0, abs=0.6),
        pytest.approx(2, abs=0.6),
    )
    assert "--subject: left, right" in command("search", arenas, 4, 6, arenas, *REGIONS).stderr


def test_regions_take_the_place_of_a_models_crop(recordings, arenas):
    model = kinetrace.train(recordings, labels=recordings / "labels.csv", crop=(0, 0, 1, 0.9))
    assert [each.label for each in model.detect(arenas, regions={"left": (0, 0, 160, 108)})] == ["shake", "nod"]
    with pytest.raises(UsageError, match="either it or the regions"):
        kinetrace.train(recordings, crop=(0, 0, 1, 0.9), regions={"left": (0, 0, 160, 108)})


@pytest.mark.parametrize("ending", [".csv", ".json", ".tsv", ".vtt", ".srt", ".eaf"])
def test_every_timeline_reads_back_with_its_subjects(command, detector_path, detector, arenas, tmp_path, ending):
    assert command("detect", detector_path, arenas, *REGIONS, "-o", tmp_path / f"both{ending}").exit_code == 0
    read = kinetrace.read_labels(tmp_path / f"both{ending}", arenas.parent)
    assert [(each.subject, each.label) for each in read] == [
        ("right", "nod"),
        ("left", "shake"),
        ("right", "spin"),
        ("left", "nod"),
    ]


def test_clips_features_and_predictions_are_by_subject(command, detector_path, detector, arenas, tmp_path):
    assert command("detect", detector_path, arenas, *REGIONS, "--clips", tmp_path).exit_code == 0
    [clip] = (tmp_path / "spin").iterdir()
    assert (clip.name[:10], detector.predict(clip).label) == ("both_right", "spin")
    written = json.loads(command("extract", arenas, *REGIONS, "-o", tmp_path, "--json").stdout)
    across = {each["subject"]: np.load(each["output"])["points"][..., 0] for each in written}
    assert across["left"].max() < 160 < across["right"].min()
    assert [
        each["subject"] for each in json.loads(command("predict", detector_path, arenas, *REGIONS, "--json").stdout)
    ] == ["left", "right"]
    with pytest.raises(UsageError, match="2 subjects"):
        detector.scores(arenas, regions={"a": (0, 0, 0.5, 1), "b": (0.5, 0, 0.5, 1)})


def test_a_model_of_followed_subjects_follows_by_itself_in_files_and_live(pairs):
    (folder, rows), model = pairs, kinetrace.load(pairs[0] / "model.kt")
    assert share_right(model.detect(folder / "pair3.mp4"), rows[3]) > 0.8
    assert {"travel", "place"} <= set(model.embedder.columns)
    scores = kinetrace.evaluate(folder, labels=kinetrace.Labels(rows[3], all_watched=True), model=model)
    assert (scores.frame_accuracy > 0.85, scores.scored_seconds) == (True, pytest.approx(24))
    watcher = model.watcher(follow=["1", "2"])
    reports = [each for picture in as_source(folder / "pair3.mp4").pictures() for each in watcher.push_picture(picture)]
    reports = sorted([*reports, *watcher.finish()], key=lambda each: (each.subject, each.label))
    live = [
        kinetrace.Event(a.label, a.time, b.time, subject=a.subject)
        for a, b in zip(reports[::2], reports[1::2], strict=True)
    ]
    assert share_right(live, rows[3]) > 0.65


def test_doubt_and_absence_are_marked_in_every_output(command, pairs, meeting, tmp_path):
    files = {
        "-o": "e.csv",
        "--scores": "s.csv",
        "--paths": "p.csv",
        "--summary-file": "t.csv",
        "--clips": "clips",
        "--render": "r.mp4",
    }
    options = [word for flag, name in files.items() for word in (flag, tmp_path / name)]
    result = command(
        "detect",
        pairs[0] / "model.kt",
        meeting,
        *options,
        "--explain",
        "--bin",
        3,
        "--zone",
        "west=0,0,60,150",
        "--scale",
        "10=1cm",
    )
    assert result.exit_code == 0, result.stderr
    assert ("1", "spin", "1") in {
        (row["subject"], row["label"], row["doubtful"]) for row in rows_of(tmp_path / "e.csv")
    }
    for name in ("s.csv", "p.csv"):
        own = [row for row in rows_of(tmp_path / name) if row["subject"] == "1" and row["doubtful"]]
        doubts = [float(row["time"]) for row in own if row["doubtful"] == "1"]
        assert 2.4 < min(doubts) < 3 < max(doubts) < 4.5
        assert 6.5 < float(own[-1]["time"]) < 8.2
    table = {(row["subject"], row["label"], row["start"]): row for row in rows_of(tmp_path / "t.csv")}
    assert [table["1", "spin", "9.0"][name] for name in ("count", "total", "observed", "distance")] == [
        "",
        "",
        "0.0",
        "",
    ]
    assert [table["2", "in west", "9.0"][name] for name in ("count", "total", "observed", "unit")] == [
        "0",
        "0.0",
        "3.0",
        "cm",
    ]
    assert float(table["1", "in view", "0.0"]["distance"]) == pytest.approx(7.5, abs=0.5)
    assert float(table["1", "in west", "0.0"]["total"]) == pytest.approx(1.2, abs=0.15)
    assert float(table["1", "in view", "3.0"]["doubtful"]) > 0.3
    assert any("_1_" in each.name and "doubtful" in each.name for each in (tmp_path / "clips" / "spin").iterdir())
    shown = list(as_source(tmp_path / "r.mp4").pictures())[-1].frame.to_ndarray(format="rgb24").astype(int)
    y, x = np.nonzero((shown[..., 0] - shown[..., 2] > 120)[:138])  # the second subject's orange
    assert (x.mean(), y.mean()) == pytest.approx((190, 115), abs=12)
    assert command("detect", pairs[0] / "model.kt", meeting, "-o", tmp_path / "meeting.vtt").exit_code == 0
    assert "<v 1?>spin" in (tmp_path / "meeting.vtt").read_text()


def test_paths_need_no_model_and_boxes_can_be_checked_before_labelling(command, meeting, tmp_path):
    rows = json.loads(command("detect", "--follow", "ann,bob", meeting, "--json").stdout)
    assert [(row["subject"], row["label"], round(row["total"])) for row in rows] == [
        ("ann", "in view", 7),
        ("bob", "in view", 12),
    ]
    assert "Distance (px)" in command("detect", "--follow", meeting).stdout
    assert command("detect", meeting, "--follow", "-o", tmp_path / "a.csv").exit_code == 2
    assert command("check", meeting.parent, "--follow", 2, "--picture", tmp_path / "boxes.png").exit_code == 0
    sheet = cv2.imread(tmp_path / "boxes.png").astype(int)
    assert (sheet[..., 2] - sheet[..., 0] > 120).sum() > 4 * 100


def test_measuring_a_subject_leaves_a_whole_picture_models_events_as_they_are(
    command, detector_path, recordings, tmp_path
):
    video = min(recordings.glob("*.mp4"))
    plain, measured = (
        command("detect", detector_path, video, "--json", *more) for more in ([], ["--paths", tmp_path / "p.csv"])
    )
    assert json.loads(plain.stdout) == json.loads(measured.stdout) != []
    assert len(rows_of(tmp_path / "p.csv")) > 100


def test_a_label_with_no_subject_is_the_groups(pairs, tmp_path):
    folder, rows = pairs
    spinning = [
        {"video": own[0]["video"], "start": at, "end": at + 2, "label": "somebody spins", "subject": ""}
        for own in rows
        for at in range(0, 12, 2)
        if any(row["label"] == "spin" and row["start"] <= at < row["end"] for row in own)
    ]
    labels = [*rows[0], *rows[1], *rows[2], *(row for row in spinning if row["video"] != "pair3.mp4")]
    kinetrace.train(folder, labels=kinetrace.Labels(labels, all_watched=True), follow=2).save(tmp_path / "a.kt")
    events = kinetrace.load(tmp_path / "a.kt").detect(folder / "pair3.mp4")
    assert share_right([each for each in events if each.subject], rows[3]) > 0.8
    truth = [row | {"subject": None} for row in spinning if row["video"] == "pair3.mp4"]
    assert share_right([each for each in events if not each.subject], truth) > 0.6


def test_an_arena_with_no_labels_teaches_nothing(pairs):
    folder, rows = pairs
    halves = {"1": (0, 0, 110, 150), "2": (110, 0, 110, 150)}
    first = [row for row in rows[0] if row["subject"] == "1"]
    watched = {"video": "pair0.mp4", "start": 0, "end": 12, "label": "watched", "subject": "1"}
    assert kinetrace.train(folder, labels=[*first, watched], regions=halves).time_used.background == pytest.approx(4)


def test_subjects_are_never_merged_or_dropped_in_silence(pairs, caplog):
    folder, rows = pairs
    assert len(kinetrace.read_labels(rows[0], folder)) == len(rows[0])
    checkup = kinetrace.check(folder, labels=rows[0])
    assert ["1, 2" in each.message for each in checkup.problems if each.kind == "subjects"] == [True]
    with pytest.raises(DataError, match=r"no subject '[12]'. It has: ann, bob"):
        kinetrace.train(folder, labels=rows[0], follow=["ann", "bob"])


def test_elan_tiers_name_subjects_and_the_report_shows_each(command, pairs, tmp_path):
    import pympi

    folder, rows = pairs
    for own in rows[:2]:
        document = pympi.Eaf()
        document.add_linked_file(str(shutil.copy(folder / own[0]["video"], tmp_path)), mimetype="video/mp4")
        for name in ("Ann", "Bob"):
            document.add_tier(name)
        for row in own:
            document.add_annotation(
                ["Ann", "Bob"][row["subject"] == "2"], 1000 * row["start"], 1000 * row["end"], row["label"]
            )
        document.to_file(str(tmp_path / f"{own[0]['video'][:-4]}.eaf"))
    result = command(
        "evaluate",
        tmp_path,
        "--labels",
        tmp_path,
        "--follow",
        "ann,bob",
        "--all-watched",
        "--json",
        "--report",
        tmp_path / "r.html",
    )
    scores = json.loads(result.stdout)
    assert ({each["subject"] for each in scores["segments"]}, scores["frame_accuracy"] > 0.7) == ({"ann", "bob"}, True)
    assert "pair1.mp4, subject bob" in (tmp_path / "r.html").read_text()
