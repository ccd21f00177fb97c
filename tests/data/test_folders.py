from pathlib import Path

import pytest
from footage import SHARED, needs_shared

from kinetrace.data.dataset import Dataset, Recording
from kinetrace.data.folders import clips_by_folder
from kinetrace.data.groups import grouped
from kinetrace.errors import DataError, UsageError
from kinetrace.video.files import VideoFile


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def clips_named(*names):
    return Dataset([Recording.clip(VideoFile(Path(name)), Path(name).parent.name) for name in names])


def test_only_videos_count_in_natural_order_at_any_depth(tmp_path, caplog):
    touch(tmp_path, "run/10.MOV", "run/2.Mp4", "run/._2.mp4", "run/.DS_Store", "run/Thumbs.db", "run/notes.txt")
    touch(tmp_path, "cafe\u0301/ann/1.avi", "__MACOSX/run/2.mp4", "stray.mp4", "empty/notes.txt")
    found = [(clip.label, clip.path.name) for clip in clips_by_folder(tmp_path)]
    assert found == [("café", "1.avi"), ("run", "2.Mp4"), ("run", "10.MOV")]
    assert "stray.mp4" in caplog.text
    assert "empty: no videos" in caplog.text


def test_a_link_in_a_circle_is_followed_once(tmp_path):
    touch(tmp_path, "run/1.mp4")
    (tmp_path / "run" / "back").symlink_to(tmp_path)
    assert len(clips_by_folder(tmp_path)) == 1


def test_a_folder_without_classes_gets_the_remedy(tmp_path):
    touch(tmp_path, "1.mp4")
    with pytest.raises(DataError, match="sub-folder named after it"):
        clips_by_folder(tmp_path)
    with pytest.raises(DataError, match="missing: cannot read"):
        clips_by_folder(tmp_path / "missing")


@pytest.mark.parametrize(
    ("names", "groups"),
    [
        (["HandstandPushups/v_HandStandPushups_g01_c02.avi", "Yo/v_Yo_g12_c01.avi"], ["01", "12"]),
        (["golf/v_golf_03_01.mpg", "golf/v_golf_04_01.mpg"], ["03", "04"]),
        (["boxing/person01_boxing_d1_uncomp.avi", "boxing/person22_boxing_d4.avi"], ["01", "22"]),
        (["wave1/ann_wave1.avi", "run/bo_run2.avi", "run/extra take.avi"], ["ann", "bo", "extra take"]),
        (["kick/ann1_10_kick_cam0_frames_0001_0050.avi", "kick/bo3_10_kick_cam4_frames_0001_0050.avi"], ["ann", "bo"]),
        (["sit/My_Film_sit_f_cm_np1_le_med_2.avi", "eat/Lunch!_eat_h_nm_np2_fr_goo_10.avi"], ["My_Film", "Lunch!"]),
        (["vault/-bc_efGhijk_00017_00240.avi", "vault/abcdefghijk_00017_00240.avi"], ["-bc_efGhijk", "abcdefghijk"]),
        (["run/IMG_0001.mov", "run/IMG_0002.mov"], [None, None]),
        (["run/clip_run1.mp4", "run/clip_run2.mp4"], [None, None]),
    ],
)
def test_data_set_names_are_recognised(names, groups):
    assert [clip.group for clip in grouped(clips_named(*names)).recordings] == groups


@needs_shared
def test_every_real_name_of_ixmas_hmdb51_and_olympic_sports_is_recognised():
    splits = SHARED / "splits"
    hmdb = [
        f"{path.name.removesuffix('_test_split1.txt')}/{line.rsplit(maxsplit=1)[0]}"
        for path in (splits / "hmdb51").glob("*split1.txt")
        for line in path.read_text().splitlines()
    ]
    lists = [(splits / f"{name}_clip_names.txt").read_text().split() for name in ("ixmas", "olympic_sports")]
    for origin, names in zip(["IXMAS", "Olympic Sports", "HMDB51"], [*lists, hmdb], strict=True):
        grouping = grouped(clips_named(*names))
        assert grouping.group_origin == f"{origin} file names"
        assert [clip.path for clip in grouping.recordings if clip.group == clip.path.stem] == []


def test_a_pattern_on_the_name_or_the_path():
    clips = clips_named("run/ann/take1.mp4")
    assert grouped(clips, r"take(\d)").recordings[0].group == "1"
    assert grouped(clips, r"/(\w+)/take", "path").recordings[0].group == "ann"
    with pytest.raises(DataError, match=r"take1\.mp4"):
        grouped(clips, r"person(\d)")
    for pattern in ("take", "(take"):
        with pytest.raises(UsageError):
            grouped(clips, pattern)
