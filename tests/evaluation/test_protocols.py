import json
import struct

import cv2
import pytest
from footage import SHARED, moving_patch, needs_shared, write

import kinetrace
from kinetrace.errors import DataError
from kinetrace.evaluation.protocols import Request, plan_for

SPLITS = SHARED / "splits"


def planned(name, folder, names=(), variant="standard", lists=None):
    for each in names:
        (folder / each).parent.mkdir(parents=True, exist_ok=True)
        (folder / each).touch()
    return plan_for(name, Request(folder, variant, lists, [], 0))


def names_of(clips):
    return {f"{clip.path.parent.name}/{clip.path.name}" for clip in clips}


@needs_shared
def test_ucf101s_splits_are_the_official_lists(tmp_path):
    listed = {
        path.stem: {line.split()[0] for line in path.read_text().splitlines()} for path in SPLITS.glob("ucf101/t*")
    }
    plan = planned("ucf101", tmp_path, listed["trainlist01"] | listed["testlist01"])
    assert "only a part" not in plan.description
    for number, each in enumerate(plan.rounds, 1):
        assert (names_of(each.training), names_of(each.testing)) == (
            listed[f"trainlist0{number}"],
            listed[f"testlist0{number}"],
        )


@needs_shared
def test_hmdb51_has_70_and_30_clips_of_each_class_in_each_split(tmp_path, caplog):
    names = [
        f"{path.name[:-16]}/{line.rsplit(maxsplit=1)[0]}"
        for path in SPLITS.glob("hmdb51/*1.txt")
        for line in path.read_text().splitlines()
    ]
    plan = planned("hmdb51", tmp_path, names, lists=SPLITS)
    assert [(len(each.training), len(each.testing)) for each in plan.rounds] == [(70 * 51, 30 * 51)] * 3
    assert (plan.description, caplog.text) == ("hmdb51, the official splits", "")


@needs_shared
def test_ixmas_keeps_cameras_and_actors_apart(tmp_path):
    names = (SPLITS / "ixmas_clip_names.txt").read_text().split()
    for variant, actions in (("standard", 12), ("paper", 10)):
        plan = planned("ixmas", tmp_path, names, variant)
        assert {(len(each.training), len(each.testing)) for each in plan.rounds} == {(27 * actions, 3 * actions)}
        assert all(each.section in clip.path.name for each in plan.rounds for clip in each.training + each.testing)
        assert (len(plan.rounds), "only a part" in plan.description) == (40, False)


@needs_shared
def test_kth_is_tested_by_repetition_on_the_official_persons():
    plan = planned("kth", SHARED / "kth")
    assert {int(clip.group) for clip in plan.rounds[0].testing} == {2, 3, 5, 6, 7, 8, 9, 10, 22}
    assert "only a part of the data set: 118 of 599 videos" in plan.description
    second = [clip for clip in plan.rounds[0].training if "person01_running_d1" in clip.path.name][1]
    assert len(list(second.video.pictures())) == len(range(95, 131))
    assert len(planned("kth", SHARED / "kth", variant="paper").rounds) == 25


def test_the_papers_split_is_60_40_in_each_class_and_says_that_it_leaks(tmp_path):
    names = [f"{name}/v_{name}_g{group:02}_c0{take}.avi" for name in "AB" for group in range(1, 6) for take in (1, 2)]
    plan = planned("ucf50", tmp_path, names, "paper")
    assert (sorted(clip.label for clip in plan.rounds[0].testing), len(plan.rounds[0].training)) == (
        list("AAAABBBB"),
        12,
    )
    assert "too high" in plan.description
    assert [{clip.group for clip in each.testing} for each in planned("ucf50", tmp_path).rounds] == [
        {f"0{n}"} for n in range(1, 6)
    ]
    assert "1 of 3 rounds" in planned("ucf101", tmp_path, ["A/v_A_g22_c01.avi", "B/v_B_g22_c01.avi"]).description


def test_missing_lists_and_foreign_names_are_explained(tmp_path):
    with pytest.raises(DataError, match="--lists"):
        planned("hmdb51", tmp_path / "deep" / "hmdb", ["run/a_run_f_cm_np1_le_med_0.avi"])
    with pytest.raises(DataError, match="named like person01"):
        planned("kth", tmp_path)


def test_olympic_sports_from_norpix_files(command, tmp_path):
    for number, (folder, listed, direction) in enumerate(
        [("diving_platfrom_10m", "platform 10m", "down"), ("high_jump", "high jump", "up")]
    ):
        (tmp_path / folder).mkdir()
        for take in range(4):
            jpegs = [cv2.imencode(".jpg", frame)[1].tobytes() for frame in moving_patch(direction, 10 * number + take)]
            frames = b"".join(struct.pack("<I", len(jpeg) + 4) + jpeg + bytes(8 + take % 2 * 8) for jpeg in jpegs)
            (tmp_path / folder / f"abcdefghi{number}{take}_00001_00030.seq").write_bytes(bytes(1024) + frames)
        for side, takes in {"train": range(3), "test": [3]}.items():
            (tmp_path / "train_test_split" / side).mkdir(parents=True, exist_ok=True)
            (tmp_path / "train_test_split" / side / f"{listed}.txt").write_text(
                "".join(f"abcdefghi{number}{take}_00001_00030\n" for take in takes)
            )
    scores = json.loads(command("evaluate", tmp_path, "--protocol", "olympic", "--json").stdout)
    assert (scores["accuracy"], scores["mean_average_precision"], len(scores["clips"])) == (1, 1, 2)
    assert "8 of 783 videos, 2 of 16 classes" in scores["protocol"]


def test_ballet_from_folders_of_frames_and_a_table(tmp_path):
    lines = ["video,start_frame,end_frame,label"]
    for sequence in range(3):
        (folder := tmp_path / f"seq_{sequence:06}").mkdir()
        for number, frame in enumerate([*moving_patch("left", sequence), *moving_patch("up", sequence)]):
            cv2.imwrite(str(folder / f"{number}.jpg"), frame)
        lines += [f"{folder.name},0,30,left", f"{folder.name},30,60,up"]
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    scores = kinetrace.evaluate(tmp_path, protocol="ballet", labels=tmp_path / "labels.csv", frame_rate=25)
    assert (scores.accuracy, len(scores.clips), scores.protocol[:24]) == (1, 6, "ballet, one sequence out")


def test_the_best_and_worst_classes_and_each_split_are_printed(command, tmp_path):
    for number, direction in enumerate(["left", "right", "up", "down", "still", "up"]):
        for group in (1, 8, 22):
            write(
                tmp_path / f"C{number}" / f"v_C{number}_g{group:02}_c01.mp4",
                moving_patch(direction, 9 * number + group, frames=24),
            )
    lines = command("evaluate", tmp_path, "--protocol", "ucf101", "--size", 120).stdout.splitlines()
    assert lines[2].startswith("  the mean of split 1")
    assert (lines[6].split()[:3], lines[7].split()[2] in ("C2", "C5")) == (["Best", "classes:", "C0"], True)
