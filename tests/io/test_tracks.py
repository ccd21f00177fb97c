import pickle

import h5py
import numpy as np
import pandas as pd
import pytest
import sleap_io
from arenas import along, filmed
from footage import write

import kinetrace
from kinetrace.errors import DataError, UsageError, VideoError
from kinetrace.io.areas import parse_region, read_regions, read_zones

PATHS = {"ann": along((0, 30, 40), (2, 90, 40)), "bob": along((0, 180, 120), (2, 180, 60))}
PLACES = np.array([[path(at / 25) for path in PATHS.values()] for at in range(50)])
# (frames, animals, nose and tail, x and y), counted from the middle of the first pixel
POINTS = PLACES[:, :, None] + [[12, 0], [-12, 0]] - 0.5


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder, frames = tmp_path_factory.mktemp("tracked"), filmed(PATHS.values(), 2, 25)
    return [write(folder / name, frames) for name in ("day1.mp4", "day2.mp4")]


def deeplabcut_table(points, animals=tuple(PATHS)):
    levels = {
        "scorer": ["DLC_resnet50"],
        "individuals": animals,
        "bodyparts": ["nose", "tail"],
        "coords": ["x", "y", "likelihood"],
    }
    values = np.concatenate([points, np.ones((*points.shape[:3], 1))], axis=3).reshape(len(points), -1)
    return pd.DataFrame(values, columns=pd.MultiIndex.from_product(levels.values(), names=list(levels)))


def sleap_labels(videos):
    skeleton, tracks = sleap_io.Skeleton(["nose", "tail"]), [sleap_io.Track(name) for name in PATHS]
    frames = [
        sleap_io.LabeledFrame(
            video,
            at,
            [
                sleap_io.PredictedInstance.from_numpy(own + 2 * number, skeleton, np.ones(2), 1.0, track)
                for own, track in zip(points, tracks, strict=True)
            ],
        )
        for number, video in enumerate(sleap_io.Video(str(each), open_backend=False) for each in videos)
        for at, points in enumerate(POINTS)
    ]
    return sleap_io.Labels(frames)


def write_mot(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        "\n".join(
            f"{at + 1},{number + 1},{x - 12},{y - 8},24,16,1,-1,-1,-1"
            for at, own in enumerate(PLACES)
            for number, (x, y) in enumerate(own)
        )
    )
    return path


WRITERS = {
    "day1.txt": lambda path, _: write_mot(path),
    "day1/gt/gt.txt": lambda path, _: write_mot(path),
    "day1DLC_resnet50_el.csv": lambda path, _: deeplabcut_table(POINTS).to_csv(path),
    "day1DLC_resnet50_el.h5": lambda path, _: deeplabcut_table(POINTS).to_hdf(
        path, key="df_with_missing", format="table"
    ),
    "day1DLC_fixed.h5": lambda path, _: deeplabcut_table(POINTS).to_hdf(path, key="df_with_missing"),
    "day1.csv": lambda path, video: sleap_io.save_csv(sleap_labels([video]), str(path), format="dlc"),
    "labels.000_day1.analysis.csv": lambda path, video: sleap_io.save_csv(sleap_labels([video]), str(path)),
    "predictions.slp": lambda path, video: sleap_io.save_slp(sleap_labels([video]), str(path)),
    "labels.000_day1.analysis.h5": lambda path, video: sleap_io.save_analysis_h5(sleap_labels([video]), str(path)),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_paths_to_the_video_that_it_is_of(videos, tmp_path, name, caplog):
    WRITERS[name](tmp_path / name, videos[0])
    found = kinetrace.track(videos, tracks=tmp_path)
    assert [(each.video, each.subject) for each in found] == [
        (str(videos[0]), who) for who in ("12" if name.endswith("txt") else PATHS)
    ]
    assert np.stack([np.c_[each.x, each.y] for each in found], axis=1) == pytest.approx(PLACES, abs=0.2)
    assert [each.track.lengths[0] for each in found] == pytest.approx([24, 24])
    assert min(np.median(each.motion) for each in found) > 100
    assert "day2.mp4: no file has its tracks" in caplog.text


def test_one_sleap_file_serves_several_videos(videos, tmp_path):
    sleap_io.save_slp(sleap_labels(videos), str(tmp_path / "all.slp"))
    assert [each.y[0] for each in kinetrace.track(videos, tracks=tmp_path / "all.slp")] == pytest.approx(
        [40, 120, 42, 122], abs=0.2
    )


def test_unsure_points_are_bridged_if_they_are_few_and_unseen_if_many(videos, tmp_path):
    table = deeplabcut_table(POINTS[:, :1], ["one"]).droplevel("individuals", axis=1)
    table.iloc[[5, 6, *range(20, 45)]] = 0.1
    table.to_csv(tmp_path / "a.csv")
    [found] = kinetrace.track(videos[0], tracks=tmp_path / "a.csv")
    assert np.flatnonzero(np.isnan(found.x)).tolist() == list(range(20, 45))
    assert found.x[:20] == pytest.approx(PLACES[:20, 0, 0], abs=0.2)


def test_tracks_of_another_video_and_other_files_are_refused(videos, tmp_path):
    deeplabcut_table(POINTS[:25]).to_csv(tmp_path / "half.csv")
    with pytest.raises(VideoError, match=r"50 frames, but .* counts 25"):
        kinetrace.track(videos[0], tracks=tmp_path / "half.csv")
    for name, text, cause in [
        ("a.csv", "video,label", "not tracks"),
        ("a.txt", "1,-1,5,5,9,9,0.9", "no identity"),
        ("b.txt", "1,1,5,5,9,9\n2,1,5", "same numbers"),
        ("c.txt", "1,1,5,5,9,9\n999999999,1,5,5,9,9", "limit"),
        ("a.slp", "text", "cannot be read"),
    ]:
        (tmp_path / name).write_text(text)
        with pytest.raises(DataError, match=cause):
            kinetrace.track(videos[0], tracks=tmp_path / name)


def test_no_code_in_a_file_of_tracks_is_run(videos, tmp_path, capsys):
    class Printing:
        def __reduce__(self):
            return print, ("it ran",)

    deeplabcut_table(POINTS).to_hdf(tmp_path / "a.h5", key="df_with_missing", format="table")
    with h5py.File(tmp_path / "a.h5", "a") as file:
        file["df_with_missing"].attrs["info"] = np.bytes_(pickle.dumps(Printing(), 0))
    with pytest.raises(DataError, match="could run code"):
        kinetrace.track(videos[0], tracks=tmp_path / "a.h5")
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    "content",
    [
        b"sep=,\nArenas of May\nsubject,x,y,width,height,turn,flip\nK\xc3\xa4fig,10,20.5,30,40,90,yes\n",
        "\ufeffName;Left;Top;Width (px);Height (px);Rotation;Flip\r\n\r\n"
        "Käfig; 10;20,5;30;40;90°;TRUE\r\n;;;;;;\r\n".encode(),
        "arena\tx\ty\tw\th\tflip\tturn\tnote\nKäfig\t10\t20.5\t30\t40\tvertical\t-90\tnew\n".encode("utf-16"),
    ],
)
def test_regions_as_people_save_them(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content)
    assert read_regions(tmp_path / "a.csv") == [parse_region("Käfig = 10, 20.5, 30, 40, turn=90, flip")]
    assert parse_region("Käfig=10,20.5,30,40,hflip,90") == kinetrace.Region(
        "Käfig", 10, 20.5, 30, 40, turn=90, flip=True
    )


@pytest.mark.parametrize(
    "text",
    ["0,0,9,9", "a=0,0,9", "a=0,0,9,0", "a=0,0,9,x", "a=0,0,9,9,45", "a=0,0,9,9,90,90", "a=nan,0,9,9", "a=0,0,1.200,9"],
)
def test_a_mistyped_region_is_refused(text):
    with pytest.raises(UsageError):
        parse_region(text)


def test_regions_by_video_replace_those_for_all(videos, tmp_path):
    (tmp_path / "a.csv").write_text("name,x,y,width,height,video\nall,0,0,120,90,\nown,140,30,80,120,day2\n")
    assert [each.subject for each in kinetrace.track(videos, regions=tmp_path / "a.csv")] == ["all", "own"]
    with pytest.raises(VideoError, match="reaches to 300,90, outside its 220x150 picture"):
        kinetrace.track(videos[0], regions={"wide": (100, 0, 200, 90)})
    with pytest.raises(UsageError, match="name of its own"):
        read_regions([parse_region("a=0,0,9,9"), parse_region("A=9,0,9,9")])


def test_time_in_boxes_circles_and_polygons(videos, tmp_path):
    (tmp_path / "a.csv").write_text(
        "zone,x,y,width,height,radius\nbox,45,0,30,90\ndisc,180,90,,,15\nroof,30,50\nroof,90,50\nroof,90,20\n"
    )
    zones = [*read_zones(tmp_path / "a.csv"), kinetrace.Zone.box("low", 0, 0.7, 1, 0.3)]
    ann, bob = kinetrace.track(videos[0], tracks=write_mot(tmp_path / "a.txt"), zones=zones)
    times = [[each.time_in(zone) for zone in ("box", "disc", "roof", "low")] for each in (ann, bob)]
    assert np.array(times) == pytest.approx(np.array([[1, 0, 4 / 3, 0], [0, 1, 0, 0.5]]), abs=0.05)
    assert (ann.distance, np.median(bob.speed)) == pytest.approx((58.8, 30), abs=1.2)
