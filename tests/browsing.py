"""Chromium, and the editor as a person uses it."""

import csv
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_chromium = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")
MARKUP = "<script>document.title=1<\\script><img src=x onerror=alert(1)>"
BITS = 10
# The number that the picture on the screen shows, as `numbered_frames` drew it.
SHOWN_NUMBER = f"""() => {{
    const picture = document.querySelector("#screen > *");
    if (!picture || picture.seeking || picture.readyState < 2) return null;
    const pen = new OffscreenCanvas({BITS}, 1).getContext("2d");
    pen.imageSmoothingEnabled = false;
    pen.drawImage(picture, 0, 0, {BITS}, 1);
    const values = pen.getImageData(0, 0, {BITS}, 1).data.filter((_, at) => at % 4 === 0);
    return values.reduce((number, value, bit) => number + (value > 128) * 2 ** bit, 0);
}}"""

expect.set_options(timeout=30_000)


def numbered_frames(count):
    """Each shows its own number, in stripes."""
    bits = np.arange(count)[:, None] >> np.arange(BITS) & 1
    return np.repeat(np.repeat(20 + 210 * bits, 16, axis=1)[:, None], 96, axis=1).astype(np.uint8)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def context(browser):
    """A laptop's window. Any script error, alert or request to another machine fails the test."""
    troubles = []
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        context.set_default_timeout(30_000)
        context.on("weberror", lambda error: troubles.append(error.error))
        context.on("dialog", lambda dialog: (dialog.type == "beforeunload" or troubles.append(dialog), dialog.accept()))
        local = ("file:", "data:", "blob:", "http://127.0.0.1:")
        context.on("request", lambda request: request.url.startswith(local) or troubles.append(request))
        yield context
    assert troubles == []


@pytest.fixture
def page(context):
    return context.new_page()


class Editor:
    """A tab with the review page or the studio."""

    def __init__(self, context, address):
        self.page = context.new_page()
        self.page.goto(address)
        self.drawn()

    def __call__(self, selector):
        return self.page.locator(selector)

    def drawn(self):
        self.page.evaluate("() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def ready(self):
        self.page.wait_for_function(
            f"() => ({SHOWN_NUMBER})() !== null"
            if self.is_studio
            else "() => document.querySelector('video')?.readyState > 1"
        )
        self.drawn()
        return self

    @property
    def is_studio(self):
        return self.page.url.startswith("http")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.drawn()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def open(self, name):
        self("#videos button").filter(has_text=name).first.click()
        self.drawn()
        return self.ready()

    def add_action(self, name, instant=False):
        self("#new-instant").set_checked(instant)
        self("#new-name").fill(name)
        self.press("Enter")

    @property
    def view(self):
        return [float(self("#timeline").get_attribute(f"data-{edge}")) for edge in ("start", "end")]

    def _point(self, lane, time):
        self.drawn()
        canvas = self.page.get_by_role("img", name=f"Lane of {lane}" if lane else "Time", exact=True)
        box, (start, end) = canvas.bounding_box(), self.view
        return box["x"] + min(box["width"] - 1, box["width"] * (time - start) / (end - start)), box["y"] + box[
            "height"
        ] / 3

    def click(self, lane, time):
        """With no lane, on the ruler."""
        self.page.mouse.click(*self._point(lane, time))
        self.drawn()

    def drag(self, lane, start, end):
        self.page.mouse.move(*self._point(lane, start))
        self.page.mouse.down()
        self.page.mouse.move(*self._point(lane, end), steps=2)
        self.page.mouse.up()
        self.drawn()

    def download(self, name, path):
        with self.page.expect_download() as download:
            self.button(name).click()
        download.value.save_as(path)
        return path


def table_in(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def rows_in(path, digits=1):
    return sorted(
        (round(float(row["start"]), digits), round(float(row["end"]), digits), row["label"]) for row in table_in(path)
    )
