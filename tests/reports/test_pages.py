"""The report of an evaluation, in a real browser."""

import re
import shutil

import pytest
from browsing import MARKUP, needs_chromium
from footage import moving_patch, write
from playwright.sync_api import expect

import kinetrace

pytestmark = needs_chromium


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
