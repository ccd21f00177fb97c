import csv

import numpy as np
import pympi
import pytest
from footage import write

from kinetrace.data.events import Event, Timeline
from kinetrace.io.annotations import load_annotations
from kinetrace.io.label_files import Labels
from kinetrace.io.timelines import WRITERS, files_for, write_timelines
from kinetrace.reports.clips import save_clips
from kinetrace.runtime.workers import Workers
from kinetrace.timeline.summary import summarize
from kinetrace.video.files import VideoFile

LABELS = ["=cmd|' /C calc'!A0", "<b>a&amp;b</b> --> {\\an8}", 'é, "quoted"; 猫', "007", "'+1", "../../up"]


def timeline(path, labels=LABELS):
    segments = [
        Event(label, 0.25 + at, 0.25 + at + 1.5 * (at % 3), 0.9, video=str(path)) for at, label in enumerate(labels)
    ]
    return Timeline(str(path), 10, segments)


@pytest.mark.parametrize("ending", WRITERS)
def test_whatever_is_written_reads_back_as_labels(tmp_path, ending):
    paths = [write(tmp_path / "videos" / name, np.zeros((10, 16, 16), np.uint8), 1) for name in ("-a b.mp4", "c.d.mkv")]
    timelines = [timeline(paths[0]), timeline(paths[1], LABELS[::-1])]
    write_timelines(files_for(tmp_path / "out" / f"found{ending}", list(map(str, paths))), timelines, {})
    recordings = load_annotations(tmp_path / "videos", Labels(tmp_path / "out"), None, Workers(1)).recordings
    assert [[(e.label, e.start, e.end) for e in each.events] for each in recordings] == [
        [(s.label, s.start, s.end) for s in each.events] for each in timelines
    ]


def test_no_cell_is_a_formula_or_a_mangled_number(tmp_path):
    write_timelines({"@SUM(1).mp4": tmp_path / "out.csv"}, [timeline("@SUM(1).mp4")], {})
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["label"][0] for row in rows] == ["'", "<", "é", "'", "'", "."]
    assert (rows[1]["video"], rows[1]["end"]) == ("'@SUM(1).mp4", "2.75")


def test_another_library_reads_the_elan_file(tmp_path):
    write_timelines({"a.mp4": tmp_path / "out.eaf"}, [timeline("a.mp4")], {})
    assert pympi.Eaf(tmp_path / "out.eaf").get_annotation_data_for_tier(LABELS[1]) == [(1250, 2750, LABELS[1])]


def test_summary_by_hand():
    found = Timeline("v", 25, [Event("run", start, end) for start, end in [(2, 4), (8, 22), (24, 24)]])

    def table(width):
        return [
            (t.label, t.end, t.count, t.total, t.mean, t.first_onset) for t in summarize(found, ["run", "sit"], width)
        ]

    assert table(None) == [("run", 25, 3, 16, 5.333, 2), ("sit", 25, 0, 0, None, None)]
    assert table(10)[:3] == [("run", 10, 2, 4, 8, 2), ("run", 20, 0, 10, None, None), ("run", 25, 1, 2, 0, 24)]


def test_clips_hold_the_right_frames_upright_and_stay_in_their_folder(tmp_path):
    frames = np.arange(100, dtype=np.uint8)[:, None, None] * np.full((1, 32, 48), 2, np.uint8)
    video = VideoFile(write(tmp_path / "v.mp4", frames, 10, rotation=90, options={"g": "7"}))
    save_clips(tmp_path / "clips", [(video, timeline(video.path))], [video.path], Workers(1))
    assert len(list((tmp_path / "clips").glob("*/*.mp4"))) == len(list(tmp_path.rglob("*.mp4"))) - 1 == 6
    [path] = (tmp_path / "clips").glob("*/v_00002.25s.mp4")
    pictures = list(VideoFile(path).pictures())
    assert [picture.frame.to_ndarray(format="rgb24").mean() for picture in pictures] == pytest.approx(
        range(46, 106, 2), abs=1.6
    )
    assert (pictures[0].upright_size, pictures[0].quarter_turns, pictures[-1].time) == ((32, 48), 0, pytest.approx(2.9))
