"""The pages in a real browser."""

import csv
import json
import re
import shutil

import pytest
from footage import moving_patch, performance, write
from playwright.sync_api import expect, sync_playwright

import kinetrace
from kinetrace.data.events import Event, Timeline
from kinetrace.reports.editor import save_editor
from kinetrace.runtime.workers import Workers
from kinetrace.video.files import VideoFile

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")
MARKUP = "<script>document.title=1<\\script><img src=x onerror=alert(1)>"
SCRIPT = [("", 1), ("shake", 2), ("", 2), ("nod", 2), ("", 2), ("spin", 2), ("", 1), ("shake", 2), ("", 1)]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    """Fails the test on any script error, alert or use of the network."""
    troubles = []
    with browser.new_context(viewport={"width": 1280, "height": 860}, offline=True) as context:
        page = context.new_page()
        page.set_default_timeout(10_000)
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", lambda dialog: (dialog.type == "beforeunload" or troubles.append(dialog), dialog.accept()))
        page.on("request", lambda request: request.url.startswith("http") and troubles.append(request))
        yield page
    assert troubles == []


def edit(page, path):
    page.goto(path.as_uri())
    expect(page.locator("video")).to_have_js_property("readyState", 4)


def saved(page, path):
    with page.expect_download() as download:
        page.keyboard.press("Control+s")
    download.value.save_as(path)
    return [
        (float(start), float(end), label)
        for _, start, end, label, _ in list(csv.reader(path.read_text("utf-8-sig").splitlines()))[1:]
    ]


def editor_of(folder, segments, duration=10, video=None):
    video = video or write(folder / "take.mp4", moving_patch("up"), times=[at * duration / 29 for at in range(30)])
    timeline = Timeline(
        str(video), duration, [Event(label, start, end, sure, video=str(video)) for start, end, label, sure in segments]
    )
    save_editor(
        folder / "page.html", [(VideoFile(video), timeline)], sorted({each[2] for each in segments}), Workers(1)
    )
    return folder / "page.html"


def test_a_cell_opens_its_clips_moving_and_a_wrong_label_comes_first(page, command, clips, tmp_path):
    data = shutil.copytree(clips, tmp_path / "data")
    write(data / "left" / f"a0 {MARKUP}.mp4", moving_patch("up", 808))
    (data / "right").rename(data / MARKUP)
    assert command("evaluate", data, "--groups", r"a(\d)", "--folds", 2, "--report", tmp_path / "r.html").exit_code == 0
    shutil.rmtree(data)
    page.goto((tmp_path / "r.html").as_uri())
    expect(page.locator(".tile b").first).to_have_text("92.3%")
    expect(page.locator("#protocol")).to_contain_text("2 folds by group")
    expect(page.locator("#mistakes figcaption")).to_have_text([re.compile(r"up \d+%Truth: left")])
    page.get_by_role("button", name=f"{MARKUP} labelled {MARKUP}: 4").press("Enter")
    expect(page.locator("#cell-cases figure")).to_have_count(4)
    preview = page.locator("#cell-cases .preview").first
    assert len({preview.screenshot() for _ in range(6) if page.wait_for_timeout(170) is None}) > 1
    page.keyboard.press("Escape")
    assert (page.locator("#cell").is_visible(), page.title(), page.locator("img").count()) == (
        False,
        "Evaluation of data · kinetrace",
        0,
    )
    assert page.locator("#calibration circle").count() > 0


def test_a_report_on_recordings_lays_the_found_over_the_true(page, recordings, detector, tmp_path):
    scores = kinetrace.evaluate(
        recordings, labels=recordings / "labels.csv", model=detector, report=tmp_path / "r.html"
    )
    page.goto((tmp_path / "r.html").as_uri())
    assert page.locator(".found i").count() == len(scores.segments)
    found, truth = (page.locator(f".{side} i").first.bounding_box() for side in ("found", "truth"))
    assert found["y"] < truth["y"]
    assert (found["x"], found["width"]) == pytest.approx((truth["x"], truth["width"]), abs=20)
    page.get_by_role("button", name="shake labelled shake").click()
    expect(page.locator("#cell-cases .moving")).to_have_count(6)


def test_reviewing_and_training_on_what_was_saved(page, command, detector_path, tmp_path):
    video = write(tmp_path / "videos" / "new #1 é.avi", performance(SCRIPT, 9)[0], codec="mpeg4")
    found = json.loads(command("detect", detector_path, video, "-o", tmp_path / "page.html", "--json").stdout)
    assert [each["label"] for each in found] == ["shake", "nod", "spin", "shake"]
    edit(page, tmp_path / "page.html")
    expect(page.locator("#save")).to_be_disabled()
    track = page.locator("#ruler").bounding_box()
    page.mouse.click(track["x"] + track["width"] * 4 / 15, track["y"] + 5)
    assert page.locator("video").evaluate("video => video.currentTime") == pytest.approx(4, abs=0.05)
    for key in "ejja":
        page.keyboard.press(key)
    page.get_by_role("button", name="nod, ").click()
    page.locator("#label").select_option("spin")
    page.locator(".segment.open[title^=spin]").click()
    page.locator("#delete").click()
    spans = [(each["start"], each["end"]) for each in found]
    gap = (spans[0][1], spans[1][0])
    assert saved(page, tmp_path / "labels.csv") == [
        (*spans[0], "shake"),
        (*spans[0], "watched"),
        (*gap, "watched"),
        (*spans[1], "spin"),
        (*spans[1], "watched"),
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


def test_dragging_undoing_and_what_is_not_reviewed(page, tmp_path):
    edit(page, editor_of(tmp_path, [(1, 3, "=a", 0.9), (4, 7, MARKUP, 0.6), (9, 9, MARKUP, 0.3)]))
    assert not (tmp_path / "page_files").exists()
    second = page.locator("#track").bounding_box()["width"] / 10

    def drag(within, seconds):
        box = page.locator("button.segment[title^='=a']").bounding_box()
        page.mouse.move(x := box["x"] + 2 + within * (box["width"] - 4), y := box["y"] + 9)
        page.mouse.down()
        page.mouse.move(x + seconds * second, y, steps=3)
        page.mouse.up()

    drag(0.5, 1)
    drag(1, 1)
    drag(0, -1.5)
    page.keyboard.press("Control+z")
    page.reload()
    rows = saved(page, tmp_path / "labels.csv")
    assert [(round(start, 1), round(end, 1), label) for start, end, label in rows] == [
        (2, 5, "'=a"),
        (2, 5, "watched"),
        (4, 5, "ignore"),
    ]
    page.locator("#threshold").fill("50")
    expect(page.locator("button.segment")).to_have_count(2)
    expect(page.locator("#names div").first).to_have_text(MARKUP)


def test_an_hour_of_a_thousand_segments_zooms_around_the_playhead(page, tmp_path):
    edit(
        page, editor_of(tmp_path, [(3.6 * at, 3.6 * at + 2, f"action {at % 9}", at / 1000) for at in range(1000)], 3600)
    )
    page.locator("#threshold").fill("90")
    expect(page.locator("button.segment")).to_have_count(105)
    page.keyboard.press("k")
    page.locator("#zoom").fill("100")
    chosen = page.locator("[aria-pressed=true]")
    expect(chosen).to_be_in_viewport()
    assert chosen.bounding_box()["width"] == pytest.approx(page.locator("#window").bounding_box()["width"] / 2, abs=2)
    expect(page.locator("#time")).to_have_text("53:42.0")
