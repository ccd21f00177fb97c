"""What labs really save. pen.mp4 and yard.mp4 last 60 s at 25 frames a second."""

import json
from fractions import Fraction
from xml.etree import ElementTree

import av
import numpy as np
import pandas as pd
import pytest
from footage import SHARED, needs_shared, write
from lab_files import FILES, USUAL

import kinetrace
from kinetrace.errors import DataError, UsageError
from kinetrace.io.annotations import load_annotations
from kinetrace.runtime.workers import Workers

FAULTS = SHARED / "label-faults"
DIG, AGAIN, YARD = USUAL[:1], [("pen", "dig", 20, 24)], [("yard", "hop", 8, 12)]
FRAMED = [("pen", "dig", 1, 4), ("pen", "hop", 4, 6)]


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    for name in ("pen", "yard"):
        write(folder / f"{name}.mp4", np.zeros((1500, 16, 16), np.uint8))
    return folder


def read(labels, videos, **options):
    events = kinetrace.read_labels(kinetrace.Labels(labels, **options), videos)
    return [
        (each.video.rpartition("/")[2][:-4], each.label, round(each.start, 3), round(each.end, 3)) for each in events
    ]


def saved(folder, name, text):
    (folder / name).write_text(text, "utf-8")
    return folder / name


RIGHT = dict.fromkeys(
    "totals-in-label-column.pen.csv start-stop-rows.csv elan-three-formats.pen.txt boris-variable-status.csv "  # noqa: SIM905
    "excel-mmss-heading.xlsx datavyu-ms.csv boris-variable-time.csv labelstudio-segments.json audacity.pen.txt "
    "from-to-type.csv".split(),
    USUAL,
)
RIGHT |= dict.fromkeys(["project.boris", "elan-multi-file.txt", "observer.pen.txt", "via.csv", "bento.pen.annot"], DIG)
RIGHT |= {
    "unknown-time-headings.csv": [*DIG, *AGAIN, ("yard", "hop", 3, 4), ("yard", "hop", 30, 33)],
    "boris-negative-offset.csv": [*DIG, ("pen", "hop", 12, 15)],  # BORIS adds the offset of -10 to every time.
    "json-other-keys.json": DIG + YARD,
    "unknown-end-heading.csv": USUAL + AGAIN,
    "unit-mm-dot-ss.csv": [("pen", "dig", 10, 25), ("pen", "hop", 40, 55)],
    "solomon-per-frame.pen.csv": FRAMED,
    "per-frame-01.pen.csv": FRAMED,
    "labelstudio-segments-and-choice.json": [*USUAL, ("yard", "hop", 3, 4)],
    "elan-added-blank.eaf": [*DIG, ("pen", "dig", 6, 7.5), USUAL[1], *AGAIN],
    "sheets-skipped-and-hidden.xlsx": DIG,
    "sheet-per-video.pen.xlsx": DIG + YARD,
    "excel-merged-label.xlsx": USUAL + AGAIN,
    "boris-offset-not-found.csv": [*DIG, ("pen", "hop", 40, 45)],
    "elan-column-per-tier.pen.txt": [*USUAL, ("pen", "upright", 14, 18)],
    "audacity-digit-labels.pen.txt": [("pen", "1", 2, 5), ("pen", "2", 8, 12), ("pen", "1", 20, 24)],
    "mstcn.pen.txt": [("pen", "dig", 0.2, 0.6), ("pen", "hop", 0.6, 1)],
}


@needs_shared
@pytest.mark.parametrize("name", RIGHT)
def test_files_that_are_easily_misread(videos, name):
    assert read(FAULTS / name, videos) == RIGHT[name]


@needs_shared
@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("boris-modifiers.csv", {"modifiers": True}, [("pen", "move/walk", 2, 5), ("pen", "move/run", 8, 12)]),
        ("labelstudio-min.json", {"rate": 25}, [*DIG, ("yard", "hop", 1, 2)]),
        ("labelstudio-relation.json", {"rate": 25}, USUAL),
        ("side-by-side.csv", {"columns": {"start": 5, "end": 6}}, [*AGAIN, ("pen", "hop", 30, 34)]),
        ("elan-column-per-tier.pen.txt", {"only": "Posture"}, [("pen", "upright", 14, 18)]),
        (
            "whole-second-list.txt",
            {"format": "thumos"},
            [("pen", "whole-second-list", 2, 5), ("yard", "whole-second-list", 8, 12)],
        ),
        ("encoding-shift-jis.csv", {"encoding": "shift-jis"}, [("pen", "歩く", 2, 5), ("pen", "掘る", 8, 12)]),
        ("encoding-gbk.csv", {"encoding": "gbk"}, [("pen", "行走", 2, 5), ("pen", "挖掘", 8, 12)]),
        ("encoding-cp1251.csv", {"encoding": "windows-1251"}, [("pen", "ходьба", 2, 5), ("pen", "копание", 8, 12)]),
        ("encoding-cp1250.csv", {"encoding": "cp1250"}, [("pen", "chůze", 2, 5), ("pen", "hrabání", 8, 12)]),
    ],
)
def test_files_that_need_an_option(videos, name, options, expected):
    assert read(FAULTS / name, videos, **options) == expected


@needs_shared
@pytest.mark.parametrize(
    ("name", "status", "words"),
    [
        ("blank-times.csv", 1, ["row 3", "no times"]),
        ("side-by-side.csv", 1, ["'start' repeats"]),
        ("excel-mmss-as-hhmm.xlsx", 1, ["h:mm"]),
        ("sheets-skipped-and-hidden.xlsx", 1, ["day2", "'behav.'", "'old' is hidden"]),
        ("encoding-cp1251.csv", 0, ["Windows-1252", "--label-encoding"]),
        ("whole-second-list.txt", 0, ["MMAction2", "--label-format"]),
        ("solomon-per-frame.pen.csv", 0, ["'Lamp', 'Place'"]),
        ("boris-modifiers.csv", 0, ["--modifiers"]),
    ],
)
def test_what_is_passed_over_or_assumed_is_named(command, videos, name, status, words):
    result = command("labels", FAULTS / name, "--videos", videos)
    assert (result.exit_code, [word for word in words if word not in result.stderr]) == (status, [])


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_events(videos, tmp_path, name):
    assert read(saved(tmp_path, name, FILES[name]), videos) == USUAL


@pytest.mark.parametrize(
    ("text", "message", "options"),
    [
        (
            "video,label,Anfang,Ende\npen,dig,2,5\npen,hop,8,12",
            "'Anfang' looks like times",
            {"columns": {"start": "anfang", "end": "Ende"}},
        ),
        ("video,label,start,Ende\npen,dig,2,5\npen,hop,8,12", "'Ende' looks like times", {"columns": {"end": "Ende"}}),
        (
            "Film;von;bis;Was\npen;2000;5000;dig\npen;8000;12000;hop",
            "'Film', 'von', 'bis', 'Was'.*--label-column",
            {"columns": {"video": "Film", "start": "von", "end": "bis", "label": "Was"}, "unit": "ms"},
        ),
        ("pen,dig,2,5\npen,hop,8,12", "--label-column", {"columns": {"video": 1, "label": 2, "start": 3, "end": 4}}),
    ],
)
def test_no_table_is_a_dead_end(videos, tmp_path, text, message, options):
    with pytest.raises(DataError, match=message):
        read(saved(tmp_path, "l.csv", text), videos)
    assert read(tmp_path / "l.csv", videos, **options) == USUAL


def test_instants_with_coordinates_stay_instants(videos, tmp_path):
    text = "video,time,label,x,y\n" + "\n".join(f"pen,{time},peck,{x},300" for time, x in [(1, 640), (7, 90), (9, 300)])
    assert read(saved(tmp_path, "l.csv", text), videos) == [("pen", "peck", time, time) for time in (1, 7, 9)]


def test_frames_have_their_own_times_unless_a_rate_is_given(tmp_path):
    write(
        tmp_path / "pen.mkv", np.zeros((20, 16, 16), np.uint8), times=np.r_[np.arange(10) / 10, 1 + np.arange(10) / 5]
    )
    table = saved(
        tmp_path, "pen.csv", "frame,dig\n" + "\n".join(f"{at},{int(5 <= at < 15) - (at > 17)}" for at in range(20))
    )
    assert read(table, tmp_path) == [("pen", "dig", 0.5, 2)]
    assert read(table, tmp_path, rate=10) == [("pen", "dig", 0.5, 1.5)]
    assert load_annotations(tmp_path, kinetrace.Labels(table), None, Workers(1)).recordings[0].watched == [(0, 2.6)]


def test_labels_for_half_of_the_frames_are_not_squeezed_into_half_of_the_video(videos, tmp_path):
    with pytest.raises(DataError, match=r"750 frames.*1,500.*--label-rate"):
        read(saved(tmp_path, "pen.txt", "dig\n" * 375 + "hop\n" * 375), videos)


ROWS = [{"video": "pen.mp4", "start": start, "end": end, "label": label} for _, label, start, end in USUAL]


@pytest.mark.parametrize(
    "labels",
    [
        ROWS,
        pd.DataFrame(ROWS),
        pd.DataFrame(ROWS).to_dict("list"),
        [tuple(row.values()) for row in ROWS],
        {"pen.mp4": [(2, 5, "dig"), (8, 12, "hop")]},
        [kinetrace.Event(label, start, end, video="pen") for _, label, start, end in USUAL],
    ],
)
def test_labels_in_memory(videos, labels):
    assert read(labels, videos) == USUAL


def test_a_dict_of_clips_and_rows_that_are_none(videos):
    assert read({"pen": "dig", "yard": "hop"}, videos) == [("pen", "dig", 0, 60), ("yard", "hop", 0, 60)]
    with pytest.raises(UsageError, match="A label is"):
        read([("pen", 2, 5)], videos)
    with pytest.raises(DataError, match="row 2"):
        read(pd.DataFrame([ROWS[0], ROWS[1] | {"start": None, "end": None}]), videos)


@pytest.mark.parametrize(
    ("root", "names", "matched"),
    [
        (".", ["mouse2/cam.mp4"], []),
        (".", ["control/cam.mp4"], []),
        (".", ["D:\\\\study\\\\mouse2\\\\cam.mp4"], []),
        (".", ["C:/Users/ann/Desktop/cam.mp4"], [0]),
        (".", ["/mnt/old/mouse1/cam.mp4", "/mnt/old/control/cam.mp4"], [0]),
        ("mouse1", ["mouse2/cam.mp4"], []),
        ("mouse1", ["/data/control/cam.mp4", "/data/mouse1/cam.mp4"], [1]),
        ("mouse1", ["videos/cam.mp4"], [0]),
    ],
)
def test_folders_that_contradict_are_no_match(tmp_path, root, names, matched):
    for name in ("cam", "other"):
        write(tmp_path / "mouse1" / f"{name}.mp4", np.zeros((10, 16, 16), np.uint8), 1)
    rows = [("other", 8, 9, "hop"), *((name, at, at + 0.5, "dig") for at, name in enumerate(names))]
    assert [start for video, _, start, _ in read(rows, tmp_path / root) if video == "cam"] == matched


@pytest.mark.parametrize("name", ["l.csv", "l.json", "l.tsv", "l.eaf", "l.vtt", "frames.csv"])
def test_converted_labels_read_back_with_their_watched_time(command, videos, tmp_path, name):
    rows = ["pen,0,30,watched", "pen,2,5,dig", "pen,4,12,=hop", "pen,10,11,ignore"]
    source = saved(tmp_path, "source.csv", "\n".join(["video,start,end,label", *rows]))
    options = ["--per-frame"] * (name == "frames.csv")
    assert command("labels", source, "--videos", videos, "-o", tmp_path / name, *options).exit_code == 0
    before, after = (
        load_annotations(videos, kinetrace.Labels(each), None, Workers(1)).recordings[0]
        for each in (source, tmp_path / name)
    )
    assert after.watched == before.watched == [(0, 10), (11, 30)]
    assert after.events == before.events or (options and after.spans("=hop") == [(4, 10), (11, 12)])


def test_the_command_shows_events_format_and_unit_without_videos(command, tmp_path):
    source = saved(tmp_path, "l.csv", "video,start_ms,end_ms,label,subject\npen.mp4,2000,5000,dig,A")
    assert "format table, times in ms" in command("labels", source).stdout
    assert json.loads(command("labels", source, "--json").stdout) == [
        {"video": "pen.mp4", "subject": "A", "start": 2, "end": 5, "label": "dig"}
    ]
    assert command("labels", source, "-o", source).exit_code == 2


def test_elan_links_are_not_percent_encoded(command, tmp_path):
    video = write(tmp_path / "videos" / "Maus Käfig 100%25.mp4", np.zeros((10, 16, 16), np.uint8), 1)
    source = saved(tmp_path, "l.csv", f"video,start,end,label\n{video.name},2,5,dig")
    command("labels", source, "--videos", video.parent, "-o", tmp_path / "out.eaf")
    links = ElementTree.parse(tmp_path / "out.eaf").find(".//MEDIA_DESCRIPTOR").attrib
    assert (links["MEDIA_URL"], links["RELATIVE_MEDIA_URL"]) == (f"file://{video}", f"./videos/{video.name}")
    assert read(tmp_path / "out.eaf", video.parent) == [(video.stem, "dig", 2, 5)]


def test_a_picture_that_starts_after_the_sound_shifts_the_players_formats_both_ways(command, tmp_path):
    with av.open(tmp_path / "pen.mkv", "w") as container:
        picture, sound = (
            container.add_stream("ffv1", 5, width=16, height=16),
            container.add_stream("pcm_s16le", 8000, layout="mono"),
        )
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), "s16", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        container.mux(sound.encode(silence))
        for index in range(50):
            frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
            frame.pts, frame.time_base = 10 + index, Fraction(1, 5)
            container.mux(picture.encode(frame))
    subtitles = saved(tmp_path, "pen.srt", "1\n00:00:04,000 --> 00:00:07,000\ndig\n")
    assert read(subtitles, tmp_path) == read([("pen", 2, 5, "dig")], tmp_path) == DIG
    command("labels", subtitles, "--videos", tmp_path, "-o", tmp_path / "out.vtt")
    assert "00:00:04.000 --> 00:00:07.000\ndig" in (tmp_path / "out.vtt").read_text()
