import datetime
import json

import numpy as np
import openpyxl
import pympi
import pytest
from footage import SHARED, needs_shared, write
from hypothesis import given
from hypothesis import strategies as st

from kinetrace.data.watching import inferred_watching, usual_pause
from kinetrace.errors import DataError, KinetraceError, UsageError
from kinetrace.io.annotations import load_annotations
from kinetrace.io.label_files import Labels
from kinetrace.io.labels import read_rows
from kinetrace.io.labels.reading import Reading
from kinetrace.io.labels.rows import seconds
from kinetrace.runtime.spans import Span
from kinetrace.runtime.workers import Workers

EXPECTED = {"a": [("café", 1.5, 3), ("run", 62.5, 70)]}


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    """a lasts 100 s and b 50 s."""
    folder = tmp_path_factory.mktemp("videos")
    for name, length in {
        "a.mp4": 100,
        "day 2/b.mkv": 50,
        "x/twin.mp4": 5,
        "y/twin.mp4": 5,
        "-bcdefghijk_000010_000020.mp4": 5,
    }.items():
        write(folder / name, np.zeros((length, 16, 16), np.uint8), 1)
    return folder


@pytest.fixture
def load(videos, tmp_path):
    def loaded(name, content, **options):
        if content is not None:
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_annotations(videos, Labels(tmp_path / name, **options), None, Workers(1)).recordings

    return loaded


def events(recordings):
    return {each.path.stem: [(e.label, round(e.start, 3), round(e.end, 3)) for e in each.events] for each in recordings}


def studio(*results, **extra):
    ranges = [{"value": {"ranges": [{"start": a, "end": b}], "timelinelabels": [name]}} for name, a, b in results]
    return json.dumps(
        [{"data": {"video": "/data/upload/3/0a1b2c3d-a.mp4"}, "annotations": [{"result": ranges}], **extra}]
    )


FILES = {
    "plain.csv": "video,start,end,label\na.mp4,1.5,3,café\na.mp4,62.5,70,run\n",
    "excel.csv": "\ufeffsep=;\r\nStudy 4;;;\r\n\r\nLabel;File Name;Onset (s);Offset (s)\r\n café ;C:\\v\\A.MP4;1,5;3\r\n;;;\r\nrun;a;1:02,5;0:01:10\r\n",
    "ansi.csv": "video,start,end,label\na.mp4,1.5,3,café\na.mp4,62.5,70,run\n".encode("cp1252"),
    "unicode.txt": "video\tstart_ms\tduration_ms\taction\na.mp4\t1500\t1500\tcafé\na.mp4\t62500\t7500\trun\n".encode(
        "utf-16"
    ),
    "spelt.csv": "video,start,end,label\na,1.5,3,cafe\u0301\na,62.5,66,run\na,65,68,Run\na,67,70,run\n",
    "a.csv": "begin,stop,behaviour\r1.5s,3 s,café\r1m2.5s,70,run",
    "aggregated.tsv": "Observation id\tMedia file\tTotal length\tSubject\tBehavior\tBehavior type\tStart (s)\tStop (s)\tDuration (s)\n"
    "o\ta.mp4\t100.0\tNo focal subject\tcafé\tSTATE\t1.5\t3\t1.5\no\ta.mp4\t100.0\ts1\trun\tSTATE\t62.5\t70\t7.5\n",
    "tabular.csv": "Observation id,o,,\n,,,\nPlayer #1,a.mp4,,\nTime offset (s),10.0,,\nTime,Media file path,Behavior,Status\n"
    "11.5,a.mp4,café,START\n13,a.mp4,café,STOP\n72.5,a.mp4,run,START\n80,a.mp4,run,STOP\n",
    "own.json": json.dumps([{"video": "a.mp4", "start": s, "end": e, "label": name} for name, s, e in EXPECTED["a"]]),
    "net.json": json.dumps(
        {
            "database": {
                "a": {
                    "subset": "training",
                    "annotations": [{"segment": [s, e], "label": name} for name, s, e in EXPECTED["a"]],
                }
            }
        }
    ),
    "studio.json": studio(("café", 16, 30), ("run", 626, 700), project={"label_config": '<Video frameRate="10"/>'}),
    "a.vtt": "\ufeffWEBVTT - x\n\nNOTE made\nby me\n\nfirst\n00:01.500 --> 00:03.000 align:start\n<v Ann>caf&eacute;</v>\n\n00:01:02.500 --> 00:01:10.000\nrun\n",
    "a.en.srt": "1\r\n00:00:01,500 --> 00:00:03,000\r\n<i>café</i>\r\n\r\n2\r\n00:01:02,500 --> 00:01:10,000\r\nrun\r\n",
    "a.txt": "moves\tAnn\t1500\t3000\t1500\tcafé\nmoves\t\t62500\t70000\t7500\trun\n",
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_events(load, name):
    assert events(load(name, FILES[name])) == EXPECTED


@given(st.sampled_from(sorted(FILES)), st.integers(0, 2**32 - 1))
def test_damaged_label_files_give_rows_or_our_own_error(tmp_path_factory, name, seed):
    random, path = np.random.default_rng(seed), tmp_path_factory.mktemp("damaged") / name
    for _ in range(10):
        content = bytearray(FILES[name] if isinstance(FILES[name], bytes) else FILES[name].encode())
        at = random.integers(len(content))
        content[at : at + random.integers(8)] = random.choice(
            list(b'",;\t\n:-{}[]0.e\xff\0'), random.integers(3)
        ).tolist()
        path.write_bytes(content)
        try:
            assert all(isinstance(row.label, str) for row in read_rows([path], Reading()))
        except KinetraceError as error:
            assert name in str(error)


def test_a_workbook_with_time_cells(load, tmp_path):
    book = openpyxl.Workbook()
    for row in [
        ["Scores"],
        ["Video", "Start", "End", "Label"],
        ["a.mp4", 1.5, 3, "café"],
        ["a.mp4", datetime.time(0, 1, 2, 500_000), datetime.timedelta(seconds=70), "run"],
    ]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    assert events(load("book.xlsx", None)) == EXPECTED


def test_elan_with_an_origin_references_untimed_slots_and_empty_values(load, tmp_path):
    document = pympi.Eaf()
    document.add_linked_file("file:///C:/old%20disk/a.mp4", mimetype="video/mp4", time_origin=1000)
    document.add_linguistic_type("note", "Symbolic_Association", timealignable=False)
    document.add_tier("moves", part="Ann")
    document.add_tier("notes", "note", "moves")
    for start, end, value in [(0, 1, "one"), (1, 2, "two"), (2, 6000, ""), (9000, 9500, "three")]:
        document.add_annotation("moves", start, end, value)
    document.add_ref_annotation("notes", "moves", 9200, "fast")
    first, second, third, _ = document.tiers["moves"][0]
    for earlier, later in [(first, second), (second, third)]:
        shared = document.tiers["moves"][0][earlier][1]
        document.tiers["moves"][0][later] = (shared, *document.tiers["moves"][0][later][1:])
        document.timeslots[shared] = None
    document.to_file(tmp_path / "session.eaf")
    assert events(load("session.eaf", None, only="ann")) == {"a": [("one", 1, 3), ("two", 3, 5), ("three", 10, 10.5)]}
    assert events(load("session.eaf", None, only="notes")) == {"a": [("fast", 10, 10.5)]}
    with pytest.raises(UsageError, match="Ann, moves, notes"):
        load("session.eaf", None, only="Bo")


@pytest.mark.parametrize(
    "header",
    [
        "Media file,Total length,Behavior,Behavior type,Start (s),Stop (s)",
        "Media file name,Source,Media duration (s),Behavior,Behavior type,Start (s),Stop (s)",
    ],
)
def test_boris_times_run_on_across_media_files(load, header):
    media = "150" if "Total" in header else "player #1:a.mp4;b.mkv,100;50"
    text = f"{header}\na.mp4,{media},run,STATE,90,110\nb.mkv,{media},peck,POINT,120,120\n"
    assert events(load("boris.csv", text)) == {"a": [("run", 90, 100)], "b": [("run", 0, 10), ("peck", 20, 20)]}


def test_boris_with_a_media_file_missing_is_not_guessed_at(load, caplog):
    with pytest.raises(DataError):
        load(
            "boris.csv",
            "Media file,Total length,Behavior,Behavior type,Start (s),Stop (s)\na.mp4,200,x,STATE,1,2\nb.mkv,200,x,STATE,160,161",
        )
    assert "row 2, row 3: times run on across a.mp4, b.mkv" in caplog.text


def test_a_folder_of_thumos_files_is_watched_in_full_except_where_ambiguous(load, tmp_path):
    for name, text in {
        "Dive_val.txt": "a  1.0 2.5\n",
        "Ambiguous_val.txt": "a  10.0 20.0\n",
        "readme.txt": "Hello there",
    }.items():
        (tmp_path / name).write_text(text)
    [recording] = load(".", None)
    assert (events([recording]), recording.watched) == ({"a": [("Dive", 1, 2.5)]}, [(0, 10), (20, 100)])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("video,label,group\na.mp4,run,ann\nx/twin.mp4,sit,bo", [("a", "run", "ann"), ("twin", "sit", "bo")]),
        ("a.mp4 0\nday 2/b.mkv 12\n", [("a", "0", None), ("b", "12", None)]),
        ("a 100 3\n", [("a", "3", None)]),
        (
            "label,youtube_id,time_start,time_end,split\nair drumming,-bcdefghijk,10,20,val",
            [("-bcdefghijk_000010_000020", "air drumming", "-bcdefghijk")],
        ),
    ],
)
def test_one_label_a_video_makes_clips(load, text, expected):
    assert [(clip.path.stem, clip.label, clip.group) for clip in load("list.txt", text)] == expected


def test_two_labels_for_a_whole_video_overlap(load):
    assert events(load("list.txt", "a.mp4 0 3\n")) == {"a": [("0", 0, 100), ("3", 0, 100)]}


def test_rows_that_do_not_fit_are_reported_and_a_slight_overrun_is_clipped(load, caplog):
    rows = [
        "a,98,100.6,run",
        "gone.mp4,1,2,run",
        "a,101,102,run",
        "twin.mp4,1,2,run",
        "gone.mp4,3,4,run",
        "b,40,60,run",
    ]
    assert events(load("l.csv", "\n".join(["video,start,end,label", *rows]))) == {
        "a": [("run", 98, 100)],
        "b": [("run", 40, 50)],
    }
    for message in [
        "row 3, row 6: no video 'gone.mp4'",
        "row 4: it starts at 101 s",
        "row 5: 'twin.mp4' could be",
        "row 7: it ends at 60",
    ]:
        assert message in caplog.text
    assert "row 2" not in caplog.text


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("l.csv", "video,start,end,label\na,soon,3,run", "row 2: 'soon' is not a time"),
        ("l.csv", "video,start,end,label\na,5,3,run", "row 2: it runs from 5 s to 3 s"),
        ("l.csv", "video,start,end,label\na,1,5,3,5,run", "row 2: it has more cells"),
        ("l.csv", 'video,start,end,label\na,1.5,"1,234",run', "row 2: '1,234' could be"),
        ("l.csv", "video;start;end;label\na;1,5;1.234;run", "row 2: '1.234' could be"),
        ("l.csv", "Time,Media file path,Behavior,Status\n1,a,run,START", "row 2: 'run' starts but never stops"),
        ("l.csv", "video,start,end,label\na,1,2,run\na,5,,run", "row 3: it has no end"),
        ("l.csv", "some,other\ntable,here", "not a known label format"),
        ("l.json", studio(("run", 1, 10)), "--label-rate"),
        ("l.json", '{"a": 1', "line 1: not valid JSON"),
        ("l.eaf", "<ANNOTATION_DOCUMENT>", "not a readable ELAN"),
        ("l.xlsx", "no workbook", "not a readable spreadsheet"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(load, name, text, message):
    with pytest.raises(DataError, match=message):
        load(name, text)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1 234,5", 1234.5),
        ("1h", 3600),
        (".5", 0.5),
        ("250ms", 0.25),
        ("75:00", 4500),
    ],
)
def test_spellings_of_time(text, value):
    assert seconds(text, "") == value


def test_stated_watching_is_taken_as_it_stands(load):
    found = load("l.csv", "video,start,end,label\na,0,30,watched\na,5,6,run\na,50,52,run\nb,,,Watched")
    assert [(len(each.events), each.watched) for each in found] == [(2, [(0, 30), (50, 52)]), (0, [(0, 50)])]
    assert load("l.csv", "video,start,end,label\na,5,6,run", all_watched=True)[0].watched == [(0, 100)]


@pytest.mark.parametrize(
    ("starts", "watched"),
    [
        (range(600, 1200, 30), [(600, 1175)]),
        ([*range(10, 300, 30), *range(2000, 2300, 30)], [(0, 285), (2000, 2275)]),
        (range(100, 3600, 400), [(0, 3600)]),
        ([1000], [(1000, 1005)]),
    ],
)
def test_unlabelled_parts_of_an_hour_are_not_background(starts, watched):
    spans = [Span(start, start + 5) for start in starts]
    assert inferred_watching(spans, 3600, usual_pause([spans])) == watched


@needs_shared
@pytest.mark.parametrize(
    ("name", "count", "last"),
    [
        ("activitynet/mmaction2_variant.json", 4, ("v_test2", 1, 2)),
        ("boris/aggregated_old.tsv", 18, ("video_test_25fps_360s.mp4", 317.39, 320.365)),
        ("boris/tabular_old.csv", 4, ("video_test_25fps_360s.mp4", 38.425, 46.1)),
        ("boris/tabular_old.tsv", 4, ("video_test_25fps_360s.mp4", 38.425, 46.1)),
        ("boris/tabular_v8_excerpt.csv", 4, ("videos/testExp/Video11.mp4", 15.549, 15.632)),
        ("elan/tab_export_excerpt.txt", 9, ("tab_export_excerpt", 95, 105)),
        ("elan/test.eaf", 10, ("test", 11.69, 26.461)),
        ("kinetics/kinetics-600_val_excerpt.csv", 6, ("--nQbRBEz2s_000104_000114", None, None)),
        ("label_studio/timeline_webhook_payload.json", 2, ("tests/opossum_snow_short.mp4", 0.16, 0.6)),
        ("mmaction2/rawframe_test_list.txt", 2, ("imgs", None, None)),
        ("mmaction2/rawframe_test_list_with_offset.txt", 2, ("imgs", 0.08, 0.28)),
        ("mmaction2/video_test_list_multi_label.txt", 5, ("test.mp4", None, None)),
        ("subtitles/sample.srt", 5, ("sample", 21.58, 23.88)),
        ("subtitles/sample.vtt", 16, ("sample", 61.35, 64.3)),
        ("thumos14/Ambiguous_val.txt", 178, None),
    ],
)
def test_real_samples(name, count, last):
    rows = read_rows([SHARED / "label-samples" / name], Reading(25))
    rows = [row for row in rows if row.label]
    assert len(rows) == count
    assert last in (None, (rows[-1].videos[0], rows[-1].start, rows[-1].end))


def test_a_row_of_units_and_a_row_of_totals_are_no_labels(tmp_path):
    (tmp_path / "a.csv").write_text("video,start,end,label\n,(ms),[ms],\na.mp4,1500,2000,walk\nTotal,1500,2000,\n")
    assert [(row.label, row.start, row.end) for row in read_rows([tmp_path / "a.csv"], Reading())] == [("walk", 1.5, 2)]
