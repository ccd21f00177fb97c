"""The review page, and with it the editor that the studio shares, in a real browser."""

import json
import shutil
from fractions import Fraction

import pytest
from browsing import MARKUP, Editor, needs_chromium, rows_in, table_in
from footage import moving_patch, performance, write
from playwright.sync_api import expect

import kinetrace
from kinetrace.data.events import Event, Timeline
from kinetrace.reports.editor import save_editor
from kinetrace.runtime.workers import Workers
from kinetrace.video.files import VideoFile

pytestmark = needs_chromium
SCRIPT = [("", 1), ("shake", 2), ("", 2), ("nod", 2), ("", 2), ("spin", 2), ("", 1), ("shake", 2), ("", 1)]
TWO = [(1, 3, "a", 0.9), (5, 7, "b", 0.6)]


def video_at(path, seed=0, duration=10):
    return write(path, moving_patch("up", seed, frames=100, speed=0.5), rate=Fraction(100, duration))


def page_of(path, videos, segments):
    events = [Event(label, start, end, sure) for start, end, label, sure in segments]
    found = [(VideoFile(video), Timeline(str(video), VideoFile(video).duration(), events)) for video in videos]
    save_editor(path, found, sorted({each[2] for each in segments}), Workers(1))
    return path.as_uri()


@pytest.fixture
def review(context, tmp_path):
    def opened(segments, duration=10):
        address = page_of(tmp_path / "page.html", [video_at(tmp_path / "take.mp4", 0, duration)], segments)
        return Editor(context, address).ready()

    return opened


@pytest.fixture
def saved(tmp_path):
    return lambda editor, digits=1: rows_in(editor.download("Save labels", tmp_path / "labels.csv"), digits)


def test_reviewing_and_training_on_what_was_saved(context, command, detector_path, saved, tmp_path):
    video = write(tmp_path / "videos" / "new #1 é.avi", performance(SCRIPT, 9)[0], codec="mpeg4")
    found = json.loads(command("detect", detector_path, video, "-o", tmp_path / "page.html", "--json").stdout)
    assert [each["label"] for each in found] == ["shake", "nod", "spin", "shake"]
    editor = Editor(context, (tmp_path / "page.html").as_uri()).ready()
    expect(editor.button("Save labels")).to_be_disabled()
    editor.click(None, 4)
    assert editor("video").evaluate("video => video.currentTime") == pytest.approx(4, abs=0.05)
    editor.press(*"eja")
    editor.click("nod", 6)
    editor("#label").select_option(label="spin")
    editor.click("spin", 10)
    editor.press("d")
    expect(editor("#progress")).to_have_text("3 of 4 reviewed, not saved")
    spans = [(each["start"], each["end"]) for each in found]
    assert saved(editor, 3) == [
        (*spans[0], "shake"),
        (spans[0][0], spans[1][1], "watched"),
        (*spans[1], "spin"),
        (*spans[2], "watched"),
    ]
    model = kinetrace.train(video.parent, labels=tmp_path / "labels.csv")
    assert [(each.name, each.examples) for each in model.actions] == [("shake", 1), ("spin", 1)]
    assert model.time_used.background == pytest.approx(4, abs=0.6)
    assert model.time_used.unused == pytest.approx(7, abs=0.6)
    assert [each.label for each in model.detect(video) if each.start < 6 < each.end] == ["spin"]

    # Beside the labels that it corrects, the saved file replaces the nod and the spin.
    rows = [f"{video.name},{each['start']},{each['end']},{each['label']}" for each in found]
    (tmp_path / "earlier.csv").write_text("\n".join(["video,start,end,label", *rows]), "utf-8")
    model = kinetrace.train(video.parent, labels=[tmp_path / "earlier.csv", tmp_path / "labels.csv"])
    assert [each.label for each in model.detect(video)] == ["shake", "spin", "shake"]


def test_dragging_undoing_and_what_is_not_reviewed(review, saved, tmp_path):
    editor = review([(1, 3, "=a", 0.9), (2.5, 7, MARKUP, 0.6), (9, 9, MARKUP, 0.3)])
    assert not (tmp_path / "page_files").exists()
    editor.click("=a", 2)
    editor.press("a")
    assert saved(editor) == [(1, 3, "'=a"), (1, 3, "watched"), (2.5, 3, "ignore")]
    editor.drag("=a", 1.02, 0.52)
    editor.drag("=a", 2, 3)
    editor.press("Control+z", "Control+z", "Control+y")
    editor.click(MARKUP, 5)
    editor.press("d")
    editor.page.reload()
    assert saved(editor.ready()) == [(0.5, 3, "'=a"), (0.5, 7, "watched")]
    expect(editor("#progress")).to_have_text("2 of 3 reviewed")
    editor("#threshold").fill("50")
    expect(editor("#progress")).to_have_text("2 of 2 reviewed")
    expect(editor("#lanes .name").first).to_have_text(MARKUP)


def test_a_review_outlives_its_page_and_stays_with_its_own_video(context, saved, tmp_path):
    one, namesake = (video_at(tmp_path / day / "take.mp4", seed) for seed, day in enumerate(["day1", "day2"]))
    editor = Editor(context, page_of(tmp_path / "page.html", [one], TWO)).ready()
    editor.press(*"ka")
    editor.add_action("mine")
    editor.drag("mine", 8, 9)

    newer = [(1.1, 2.9, "a", 0.8), (5, 7, "c", 0.7), (9.5, 9.9, "mine", 0.7)]
    for name in ("page.html", "other.html"):
        editor = Editor(context, page_of(tmp_path / name, [namesake, one], newer)).ready()
        expect(editor("#progress")).to_contain_text("1 of 6 reviewed")
        expect(editor("#lanes .name")).to_have_count(3)
        assert saved(editor) == [(1, 3, "a"), (1, 3, "watched"), (8, 9, "mine"), (8, 9, "watched")]
        assert {row["video"] for row in table_in(tmp_path / "labels.csv")} == {str(one)}

    video_at(one, seed=5)
    editor = Editor(context, page_of(tmp_path / "page.html", [one], TWO)).ready()
    expect(editor("#progress")).to_have_text("0 of 2 reviewed")


def test_two_tabs_add_up(context, review, saved):
    first = review(TWO)
    second = Editor(context, first.page.url).ready()
    first.press(*"ka")
    second.click("b", 6)
    second.press("d")
    for editor in (first, second):
        expect(editor("#progress")).to_contain_text("2 of 2 reviewed")
        assert saved(editor) == [(1, 3, "a"), (1, 3, "watched"), (5, 7, "watched")]


def test_saved_files_load_again_also_those_of_the_last_release(review, saved, tmp_path):
    editor, name = review([*TWO, (8, 9, "=c", 0.5)]), str(tmp_path / "take.mp4")
    rows = [(1, 2.5, 'say ""hi"", twice'), (1, 2.5, "watched"), (2, 2.5, "ignore"), (5, 7, "watched"), (8, 9, "'=c")]
    lines = [f'"{name}",{start:.3f},{end:.3f},"{label}","kinetrace review"' for start, end, label in rows]
    old = "\r\n".join(["\ufeffvideo,start,end,label,origin", *lines, '"gone.mp4",1,2,"a","kinetrace review"', ""])
    (tmp_path / "old.csv").write_text(old, "utf-8", newline="")
    editor.drag("b", 4, 6)
    editor("#saved-file").set_input_files(tmp_path / "old.csv")
    expect(editor("#notices")).to_contain_text("Loaded 2 labels. Left out 1 video not on this page, such as gone.mp4")
    expected = [(1, 2.5, 'say "hi", twice'), (1, 2.5, "watched"), (2, 2.5, "ignore"), (4, 5, "b"), (4, 7, "watched")]
    assert saved(editor) == (expected := [*expected, (8, 9, "'=c"), (8, 9, "watched")])

    editor.page.evaluate("localStorage.clear()")
    editor.page.reload()
    (tmp_path / "bad.csv").write_text("video,start,end,label\ntake.mp4,1,2,a\ntake.mp4,3,soon,a")
    editor.ready()("#saved-file").set_input_files(tmp_path / "bad.csv")
    expect(editor("#notices")).to_contain_text("Row 3")
    expect(editor.button("Save labels")).to_be_disabled()
    editor("#saved-file").set_input_files(tmp_path / "labels.csv")
    assert saved(editor) == expected


def test_a_typed_time_goes_to_its_own_segment(review, saved):
    editor = review(TWO)
    editor.click("a", 2)
    editor("#end").fill("3.5")
    editor.click("b", 6)
    expect(editor("#state")).to_have_text("Predicted, 60% sure")
    assert saved(editor) == [(1, 3.5, "a"), (1, 3.5, "watched")]
    editor("#end").fill("4")
    editor.press("Enter")
    expect(editor("#notices")).to_contain_text("end no earlier")
    expect(editor("#end")).to_have_value("7")


def test_keys_work_after_buttons_and_lists(review, saved):
    editor = review([*TWO, (8, 9, "jump", 0.7)])
    editor.press("k")
    editor.button("Reject D").click()
    editor.button("Undo").focus()
    editor.press("Space")
    expect(editor("video")).to_have_js_property("paused", False)
    editor.press("Space")
    editor.click("b", 6)
    editor("#label").focus()
    editor("#label").select_option(label="a")
    editor("#label").focus()
    editor.press(*"jka")
    assert saved(editor) == [(1, 3, "watched"), (5, 7, "a"), (5, 7, "watched"), (8, 9, "jump"), (8, 9, "watched")]


def test_an_added_label_teaches_and_everything_can_be_taken_back(review, saved):
    editor = review(TWO)
    editor.drag("b", 1.5, 2.5)
    assert saved(editor) == [(1.5, 2.5, "b"), (1.5, 2.5, "watched")]
    for keys in ("d", "kau", "du"):
        editor.press(*keys)
        expect(editor.button("Save labels")).to_be_disabled()
        expect(editor("#progress")).to_contain_text("0 of 2 reviewed")


def test_the_chosen_segment_is_always_on_the_screen(review):
    editor = review([(3.6 * at, 3.6 * at + 2, f"action {7 * at % 24:02}", at / 1000) for at in range(1000)], 3600)
    editor("#threshold").fill("90")
    expect(editor("#progress")).to_have_text("0 of 105 reviewed")
    for at in range(895, 901):
        editor.press("k")
        start, end = editor.view
        assert start <= 3.6 * at < 3.6 * at + 2 <= end < start + 400
        expect(editor.page.get_by_role("img", name=f"Lane of action {7 * at % 24:02}")).to_be_in_viewport(ratio=0.95)
        editor.press("+")
    expect(editor("video")).to_be_in_viewport(ratio=0.99)
    assert editor.page.evaluate("document.documentElement.scrollHeight") == 720


def test_a_folder_that_is_sent_on_has_its_videos_and_takes_no_wrong_one(context, tmp_path):
    video, wrong = (video_at(tmp_path / name / "take.mp4", seed) for seed, name in enumerate(["videos", "others"]))
    page_of(tmp_path / "review" / "page.html", [video], TWO)
    sent = shutil.move(tmp_path / "review", tmp_path / "others" / "sent")
    editor = Editor(context, (sent / "page.html").as_uri()).ready()
    shutil.rmtree(sent / "page_files")
    editor.page.reload()
    expect(editor("#trouble")).to_contain_text("is not where it was")
    editor("#find").set_input_files(wrong)
    expect(editor("#notices")).to_contain_text("is not the video")
    expect(editor("#trouble")).to_be_visible()
    editor("#find").set_input_files(video)
    expect(editor.ready()("#trouble")).to_be_hidden()


def test_keys_toggle_hold_and_mark_instants_and_actions_merge(review, saved):
    editor = review([(8, 9, "a", 0.9)])
    editor.add_action("groom")
    editor.add_action("peck", instant=True)
    editor.press("ArrowRight", "2", "Shift+ArrowRight", "3", "ArrowRight", "2")
    editor.click(None, 4.05)
    editor.page.keyboard.down("1")
    editor.press("Shift+ArrowRight")
    editor.page.wait_for_timeout(350)
    editor.page.keyboard.up("1")
    labels = [row for row in saved(editor) if row[2] != "watched"]
    assert labels == [(0.1, 1.2, "groom"), (1.1, 1.1, "peck"), (4, 5, "a")]

    editor.button("Edit groom").click()
    editor("#action-name").fill("PECK")
    editor.button("Save").click()
    expect(editor("#notices")).to_contain_text("already")
    editor("#action-name").fill("wash")
    editor("#action-key").fill("a")
    editor.button("Save").click()
    editor.button("Edit a").click()
    editor.button("Merge").click()
    editor.click("wash", 8.5)
    expect(editor("[data-command=accept] kbd")).to_have_text("⇧A")
    editor.press("Shift+A")
    labels = [row for row in saved(editor) if row[2] != "watched"]
    assert labels == [(0.1, 1.2, "wash"), (1.1, 1.1, "peck"), (4, 5, "wash"), (8, 9, "wash")]


def test_what_was_played_is_watched_when_one_says_so_and_a_bout_stays_one_event(review, saved):
    editor = review([(0.2, 2, "a", 0.9), (5, 7, "b", 0.6)])
    editor.press("Space")
    editor.page.wait_for_function("() => document.querySelector('video').currentTime > 1.2")
    editor.press("Space", "c")
    expect(editor("#progress")).to_contain_text("0 of 2 reviewed")
    editor.press("ArrowUp", "ArrowUp", "ArrowUp", "Space")
    editor.page.wait_for_function("() => document.querySelector('video').currentTime > 2.2")
    editor.press("Space", "c")
    editor.click(None, 9.02)
    editor.press("Space")
    expect(editor("#frame")).to_have_text("frame 99")
    editor.press("w")
    label, played, end = sorted(saved(editor), key=lambda row: (row[2], row[0]))
    assert (label, played[0], end) == ((0.2, 2, "a"), 0, (9, 10, "watched"))
    assert 2.2 <= played[1] < 5


def test_a_label_by_hand_carries_on_one_that_stopped_with_the_playing(review, saved):
    editor = review([(0.2, 6, "a", 0.9)])
    editor.press("Space")
    editor.page.wait_for_function("() => document.querySelector('video').currentTime > 0.6")
    editor.press("Space", "c", "1")
    editor.click(None, 7.05)
    editor.press("1")
    assert saved(editor) == [(0, 7, "watched"), (0.2, 7, "a")]
