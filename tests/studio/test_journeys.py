"""Whole journeys through the studio, in Chromium."""

import json
import shutil
import sys
from fractions import Fraction

import numpy as np
import psutil
import pytest
from browsing import MARKUP, SHOWN_NUMBER, Editor, needs_chromium, numbered_frames, rows_in, table_in
from footage import moving_patch, performance, write
from PIL import Image
from playwright.sync_api import expect
from studios import learned, until

import kinetrace

pytestmark = needs_chromium
SCRIPT = [("", 1), ("shake", 2), ("", 1), ("nod", 2), ("", 1), ("shake", 2), ("", 1)]
CIRCLING = [("", 1), ("circle", 2), ("", 1), ("nod", 2), ("", 1), ("circle", 2), ("", 1)]


def counts(editor, path):
    rows = table_in(editor.download("Table", path))
    return {
        (row["video"], row["label"]): (row["count"], round(float(row["checked_share"] or "nan"), 1)) for row in rows
    }


def test_from_raw_videos_to_a_table_and_a_model_that_has_learned_the_correction(context, studio, command, tmp_path):
    folder, table = tmp_path / "videos", tmp_path / "table.csv"
    for seed, (name, script) in enumerate({"a": SCRIPT, "b": SCRIPT, "c": CIRCLING}.items()):
        write(folder / f"{name}.mp4", performance(script, seed)[0])
    served = studio(folder)
    editor = Editor(context, served.address).ready()
    editor.add_action("shake")
    editor.add_action("nod")
    second = "Shift+ArrowRight"
    editor.press(second, "1", second, second, "1", second, "2", second, second, "2")
    editor.button("Results").click()
    expect(editor("#rows tr").last).to_contain_text("Not checked, and not scored")
    editor.button("Model").click()
    expect(editor("#notices")).to_contain_text("has yet to reach 1 labelled video")
    editor.button("Label").click()
    editor.button("Resume").click()
    learned(editor, served)

    editor.click("shake", 2)
    editor.press("f")
    expect(editor("#places button").first).to_contain_text("alike")
    editor("#places button").filter(has_text="a.mp4").first.click()
    editor.drawn()
    editor.press("m")
    expect(editor("#label option:checked")).to_have_text("shake")
    assert [float(editor(edge).input_value()) for edge in ("#start", "#end")] == pytest.approx([7, 9], abs=0.45)
    editor.button("End the search").click()
    editor.button("All watched").click()
    learned(editor, served)
    expect(editor("#places button").first).not_to_contain_text("a.mp4")
    editor.press("g")
    expect(editor("#watching")).to_contain_text("of this stretch, not yet marked")
    expect(editor("#videos [aria-current]")).not_to_contain_text("a.mp4")
    editor.press("Escape", "ArrowLeft")
    editor.open("a.mp4").open("b.mp4")
    until(lambda: editor.press("k") or "Predicted" in editor("#state").inner_text())
    editor.press("a")

    # The model has never seen circling. It is told of one, and finds the other.
    editor.open("c.mp4").add_action("circle")
    editor.drag("circle", 1, 3)
    editor.drag("watched time", 0, 3.9)
    learned(editor, served)
    editor.button("Results").click()
    write(tmp_path / "d.avi", performance(CIRCLING, 7)[0], codec="mpeg4").rename(folder / "d.avi")
    expect(editor("#strips .strip")).to_have_count(4)
    learned(editor, served)
    expected = {
        (video, label): (str(count), share)
        for video, share, own in [
            ("a.mp4", 1, (2, 1, 0)),
            ("b.mp4", 0.2, (2, 1, 0)),
            ("c.mp4", 0.4, (0, 1, 2)),
            ("d.avi", 0, (0, 1, 2)),
        ]
        for label, count in zip(("shake", "nod", "circle"), own, strict=True)
    }
    assert counts(editor, table) == expected
    expect(editor("#rows tr").last.locator("td").nth(1)).to_have_text("2")
    events = table_in(editor.download("Events", tmp_path / "events.csv"))
    found = kinetrace.load(model := editor.download("Model", tmp_path / "model.kt")).detect(folder / "d.avi")
    assert [(each.label, each.start) for each in found] == [
        (row["label"], float(row["start"])) for row in events if row["video"] == "d.avi"
    ]
    for labels in (editor.download("Labels", tmp_path / "labels.csv"), folder / "project.kinetrace"):
        assert command("train", folder, "--labels", labels, "--from", model, "-o", tmp_path / "again.kt").exit_code == 0
        again = json.loads(command("detect", tmp_path / "again.kt", folder / "d.avi", "--json").stdout)
        assert [each["label"] for each in again] == ["circle", "nod", "circle"]

    editor.button("Quality").click()
    expect(editor("#protocol")).to_contain_text("Tested on labels that the model had not seen")
    expect(editor("#scores tr").filter(has_text="circle")).to_contain_text("Not tested")
    expect(editor("#growth .line")).to_have_count(1)
    editor("#threshold-choice").select_option("0.25")
    editor.button("Results").click()
    exported = kinetrace.load(editor.download("Model", model))
    assert (exported.timings["shake"].threshold, exported.detector.causal_head is None) == (0.25, False)
    before = editor.download("Table", table).read_text()

    served.kill()
    shutil.move(folder, moved := tmp_path / "moved")
    served = studio(moved, analysing=True)
    editor = Editor(context, served.address).ready()
    learned(editor, served)
    editor.button("Results").click()
    assert editor.download("Table", table).read_text() == before
    editor.button("History").click()
    editor("#edits li").filter(has_text="Label circle").get_by_role("button").click()
    editor.press("Escape")
    assert counts(editor, table)["c.mp4", "circle"] == ("0", 1)


def test_an_action_that_is_added_later_need_not_count_as_absent_from_watched_time(context, studio, tmp_path):
    write(tmp_path / "videos" / "a.mp4", performance(SCRIPT)[0])
    editor = Editor(context, studio(tmp_path / "videos").address).ready()
    editor.add_action("shake")
    editor.press("1", "Shift+ArrowRight", "1")
    editor.button("All watched").click()
    editor.add_action("nod")
    editor.button("Perhaps: uncheck that time").click()
    editor.button("Results").click()
    expect(editor("#rows tr").last).to_contain_text("Not checked, and not scored")
    expect(editor("#rows tr").first).to_contain_text("100%")
    editor.button("Label").click()
    editor.button("All watched").click()
    editor.button("Results").click()
    expect(editor("#rows tr").last).to_contain_text("100%")


def test_every_kind_of_source_shows_exactly_the_frame_that_it_names(context, studio, tmp_path):
    frames, uneven = numbered_frames(90), np.cumsum([0, *np.random.default_rng(0).uniform(0.02, 0.09, 89)])
    write(tmp_path / "native.mp4", frames, rate=Fraction(30000, 1001), options={"bf": "2", "preset": "veryfast"})
    write(tmp_path / "uneven.mp4", frames, times=uneven)
    write(tmp_path / "old.avi", frames, codec="mpeg4", options={"bf": "2"})
    write(tmp_path / "uneven.mkv", frames, times=uneven)
    write(tmp_path / "camera.ts", frames, rate=2, options={"g": "10"})
    (tmp_path / "images").mkdir()
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(tmp_path / "images" / f"{number}.png")
    served = studio(tmp_path, "--frame-rate", 10)
    editor = Editor(context, served.address).ready()

    def shown():
        number = int(editor("#frame").inner_text().split()[1])
        editor.page.wait_for_function(f"() => ({SHOWN_NUMBER})() === {number}")
        return number

    editor.press(*["ArrowUp"] * 4)
    for name in ("camera.ts", "images", "native.mp4", "old.avi", "uneven.mkv", "uneven.mp4", "camera.ts"):
        editor.open(name)
        assert editor("#screen video").count() == name.endswith(".mp4")
        editor.click(None, 0.7 * editor.view[1])
        middle = shown()
        assert 55 < middle < 70
        for key, step in (("ArrowLeft", -1), ("ArrowLeft", -2), ("ArrowRight", -1)):
            editor.press(key)
            assert shown() == middle + step
        editor.press("Space")
        expect(editor("#frame")).to_have_text("frame 89")
        assert shown() == 89
    assert len(list(tmp_path.glob(".project.kinetrace-work/copies/*.mp4"))) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's files")
def test_edits_survive_two_tabs_a_full_disk_and_a_kill(context, studio, tmp_path):
    write(tmp_path / "videos" / f"{MARKUP}.mp4", moving_patch("up"), rate=3)
    served = studio(tmp_path / "videos")
    first, second = (Editor(context, served.address).ready() for _ in range(2))

    def on_disk():
        return [
            (round(each.start), round(each.end))
            for each in kinetrace.read_labels(tmp_path / "videos" / "project.kinetrace")
        ]

    first.add_action(MARKUP)
    first.drag(MARKUP, 1, 2)
    expect(second("#watched-share")).to_have_text("10%")
    second.drag(MARKUP, 3, 4)
    expect(first("#watched-share")).to_have_text("20%")

    # Both change one label, the second without having heard of the first's change.
    second.page.route("**/poll*", lambda route: route.abort())
    first.drag(MARKUP, 1.03, 0.03)
    until(lambda: on_disk() == [(0, 2), (3, 4)])
    second.click(MARKUP, 1.5)
    second.press("d")
    expect(second("#notices")).to_contain_text("changed in another tab")
    second.page.unroute("**/poll*")
    expect(second("#watched-share")).to_have_text("30%")
    second.page.close()

    server = psutil.Process(served.process.pid)
    for free_again in (True, False):
        server.rlimit(psutil.RLIMIT_FSIZE, (0, psutil.RLIM_INFINITY))
        first.drag(MARKUP, *((5, 6) if free_again else (7, 8)))
        expect(first("#saved")).to_have_text("Not saved")
        expect(first("#alarm")).to_contain_text("Free some space")
        if free_again:
            assert len(on_disk()) == 2
            server.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
            expect(first("#saved")).to_have_text("Saved")
    served.kill()
    expect(first("#alarm")).to_contain_text("not running")
    first.page.close()
    third = Editor(context, studio(tmp_path / "videos", port=served.port).address).ready()
    expect(third("#watched-share")).to_have_text("50%")
    expect(third("#saved")).to_have_text("Saved")
    assert on_disk() == [(0, 2), (3, 4), (5, 6), (7, 8)]
    third.button("Results").click()
    expect(third("#rows tr")).to_contain_text(f"{MARKUP}.mp4{MARKUP}4")
    assert third("img").count() == 0


def test_importing_and_giving_labels_to_a_converted_video(context, studio, tmp_path):
    video = write(tmp_path / "videos" / "take.avi", moving_patch("up"), rate=3, codec="mpeg4")
    editor = Editor(context, studio(video.parent).address).ready()
    (tmp_path / "take.csv").write_text("Was;Anfang_x;Schluss_x\ngroom;1;2,5\ngroom;4;5\nrear;20;21")
    (tmp_path / "take.srt").write_text("1\n00:00:07,000 --> 00:00:08,000\nGroom\n")
    editor.button("Import").first.click()
    editor("[name=files]").set_input_files(tmp_path / "take.csv")
    editor("#import-run").click()
    expect(editor("#import-report")).to_contain_text("take.csv: not a known label format")
    editor("#import summary").click()
    for role, heading in {"label": "Was", "start": "Anfang_x", "end": "Schluss_x"}.items():
        editor(f"[name=column-{role}]").fill(heading)
    for summary in ("Imported 2 labels of 1 video.", "All 2 labels are here already."):
        editor("#import-run").click()
        expect(editor("#import-report")).to_contain_text(f"{summary}take.csv, row 4: it starts at 20 s, past the end")
    editor("[name=files]").set_input_files(tmp_path / "take.srt")
    editor("#import-run").click()
    expect(editor("#import")).to_be_hidden()
    expect(editor("#lanes .name")).to_have_text(["groom"])

    write(tmp_path / "take.mp4", moving_patch("up"), rate=3).rename(video.with_suffix(".mp4"))
    video.unlink()
    expect(editor("#videos small")).to_have_text(["0:10 · to analyse", "0:10 · 60% checked · missing"])
    expect(editor("#trouble")).to_contain_text("no longer in the folder")
    editor.button("Move the labels").click()
    expect(editor("#videos b")).to_have_text(["take.mp4"])
    editor.button("Results").click()
    labels = rows_in(editor.download("Labels", tmp_path / "labels.csv"))
    assert [row[:2] for row in labels if row[2] == "groom"] == [(1, 2.5), (4, 5), (7, 8)]


def test_folders_of_clips_become_labels_and_a_new_clip_is_scored(context, studio, clips, tmp_path):
    folder = shutil.copytree(clips, tmp_path / "clips")
    write(folder / "new.mp4", moving_patch("up", 77))
    (folder / "broken.mp4").write_bytes(b"not a video")
    served = studio(folder, analysing=True)
    editor = Editor(context, served.address)
    editor.button("Yes, use the names as labels").click()
    expect(editor("#lanes .name")).to_have_text(["left", "right", "up"])
    learned(editor, served)
    editor.button("Results").click()
    found = {key: count for key, (count, _) in counts(editor, tmp_path / "table.csv").items() if "/" not in key[0]}
    assert [found["new.mp4", name] for name in ("left", "right", "up")] == ["0", "0", "1"]
    assert {count for (video, _), count in found.items() if video == "broken.mp4"} == {""}
    assert table_in(editor.download("Labels", tmp_path / "labels.csv"))[0] == {"video": "left/a0.mp4", "label": "left"}
