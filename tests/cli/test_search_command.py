import csv
import json
import shutil
from dataclasses import asdict

import numpy as np
import pytest
from footage import SHARED, needs_shared

import kinetrace


def events_of(folder, label):
    with (folder / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["label"] == label]
    return [(str(folder / row["video"]), float(row["start"]), float(row["end"])) for row in rows]


def middles_in(matches, events):
    """The events that hold the middle of a match."""
    middles = [(each.video, (each.start + each.end) / 2) for each in matches]
    return {event for event in events for video, time in middles if video == event[0] and event[1] < time < event[2]}


def test_a_search_needs_no_model_and_the_next_one_reads_no_video(recordings, command, extractions):
    example, *others = events_of(recordings, "shake")
    result = command("search", example[0], f"0:0{example[1]}", example[2], recordings, "--top", len(others), "--json")
    matches = [kinetrace.Match(**each) for each in json.loads(result.stdout)]
    assert list(asdict(matches[0])) == ["video", "subject", "start", "end", "score"]
    np.testing.assert_allclose(
        [(each.start, each.end) for each in sorted(matches, key=lambda each: (each.video, each.start))],
        [event[1:] for event in others],
        atol=0.6,
    )

    extractions.clear()
    assert kinetrace.search(*example, recordings, top=len(others), jobs=1) == matches
    *others, example = events_of(recordings, "nod")
    in_reverse = sorted(recordings.glob("*.mp4"), reverse=True)
    assert middles_in(kinetrace.search(*example, in_reverse, top=len(others)), others) == set(others)
    assert extractions == []


def test_a_copy_is_the_same_video_and_a_broken_one_costs_only_itself(recordings, detector_path, command, tmp_path):
    video, start, end = events_of(recordings, "shake")[0]
    for name in ("a.mp4", "b.mp4"):
        shutil.copy(video, tmp_path / name)
    (tmp_path / "broken.mp4").write_bytes(b"no video")
    result = command("search", video, start, end, tmp_path, "--model", detector_path, "--json")
    matches = json.loads(result.stdout)
    assert (result.exit_code, result.stderr.count("broken.mp4")) == (1, 1)
    assert {each["video"] for each in matches} == {str(tmp_path / "a.mp4")}
    assert all(each["start"] >= end or each["end"] <= start for each in matches)


def test_the_example_need_not_be_among_the_videos(recordings, detector):
    (example, *_), searched = events_of(recordings, "shake"), recordings / "take1.mp4"
    there = {event for event in events_of(recordings, "shake") if event[0] == str(searched)}
    assert middles_in(kinetrace.search(*example, searched, top=len(there), model=detector), there) == there


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("take0.mp4 soon 3 .", 2, "START: 'soon' is not a time"),
        ("take0.mp4 3 2 .", 2, "end no earlier"),
        ("take0.mp4 1:00 1:02 .", 2, "it ends at 15.4"),
        ("take0.mp4 1 2 . --top 0", 2, "1 match or more"),
        (". 1 2 .", 2, "folder of videos"),
        ("absent.mp4 1 2 .", 1, "absent.mp4"),
        ("take0.mp4 1 2 absent.mp4", 1, "absent.mp4"),
        ("take0.mp4 1 2 . --model labels.csv", 1, "labels.csv"),
    ],
)
def test_bad_input_is_named(recordings, command, monkeypatch, words, status, message):
    monkeypatch.chdir(recordings)
    result = command("search", *words.split())
    assert (result.exit_code, result.stdout) == (status, "")
    assert message in result.stderr


@needs_shared
def test_one_persons_bend_finds_those_of_the_others():
    bends = events_of(SHARED / "weizmann-joined", "bend")[:3]
    matches = kinetrace.search(*bends[0], [video for video, _, _ in bends], top=2)
    assert middles_in(matches, bends) == set(bends[1:])
