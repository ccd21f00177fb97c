"""The studio as its own process, started as a person starts it."""

import re
import secrets
import subprocess
import sys
import time

import httpx
import pytest
from playwright.sync_api import expect


def until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def action(name):
    return {"kind": "action", "id": name, "name": name, "colour": "#1a84c4"}


def mark(video, label, start, end, subject=None):
    """With no label, watched time."""
    kind = "label" if label else "watched"
    place = {"video": video, "subject": subject, "start": start, "end": end}
    return {"kind": kind, "id": secrets.token_hex(8), "action": label, **place}


def edit_of(*items):
    return {"id": secrets.token_hex(8), "title": "Test", "changes": [{"before": None, "after": each} for each in items]}


class Studio:
    """Unless it is `analysing`, its analysis is stopped at once, which spares the tests that do not need it."""

    def __init__(self, folder, *options, port=0, analysing=False):
        command = [sys.executable, "-m", "kinetrace", "studio", folder, "--no-browser", "--port", port, *options]
        self.process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True)
        self.address = next(found[0] for line in self.process.stdout if (found := re.search(r"http://\S+", line)))
        self.client = httpx.Client(base_url=self.address, trust_env=False, timeout=300)
        self.port = self.client.base_url.port
        if not analysing:
            self.client.post("pause", json=True).raise_for_status()

    def get(self, path):
        return self.client.get(path).raise_for_status().json()

    def poll(self):
        return self.get(f"poll?revision={2**40}")

    @property
    def videos(self):
        return {video["name"]: video for video in self.poll()["videos"]}

    def add(self, *items):
        self.client.post("edits", json=edit_of(*items)).raise_for_status()

    def settled(self):
        """Waits for the analysis and the training."""
        return until(lambda: (work := self.poll()["work"]) and not (work["waiting"] or work["learning"]) and work)

    def kill(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def studio():
    """Starts studios, and ends them with the test."""
    started = []

    def start(*arguments, **options):
        started.append(Studio(*arguments, **options))
        return started[-1]

    yield start
    for each in started:
        each.client.close()
        if each.process.returncode is None:
            each.kill()


def learned(editor, served):
    """Waits until the page shows the predictions of a model that has learned every edit."""
    expect(editor("#saved")).to_have_text("Saved")
    expect(editor("#learning")).to_have_attribute("data-model", served.settled()["model"])
    editor.page.wait_for_timeout(200)
