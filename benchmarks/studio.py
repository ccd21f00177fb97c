"""How quick the studio is for a person in Chromium, and what a hundred kills leave of their edits."""

import base64
import contextlib
import csv
import itertools
import os
import random
import re
import secrets
import shutil
import subprocess
import threading
import time

import av
import httpx
import numpy as np
from common import KINETRACE, frames_of, parser_for, report
from playwright.sync_api import expect, sync_playwright

from kinetrace.io.project_file import read_project

HOURS, EVENTS, ACTIONS = 10, 10_000, 10
# Resolves to the milliseconds from an input until `done` holds and a picture with its result has been painted.
TIMED = """(done) => { window.timed = new Promise((resolve) => {
    const holds = new Function(`return ${done}`);
    const begin = ({ timeStamp }) => {
        const painted = () => setTimeout(() => resolve(performance.now() - timeStamp));
        const look = () => requestAnimationFrame(() => (holds() ? painted() : look()));
        look();
    };
    const listening = new AbortController();
    for (const input of ["keydown", "pointerdown"]) {
        addEventListener(input, (event) => (listening.abort(), begin(event)), { signal: listening.signal });
    }
}); }"""
PICTURE = """((shown) => shown && (shown.dataset.frame ? `frame ${shown.dataset.frame}` === frame.textContent
    : shown.readyState > 1 && !shown.seeking))(document.querySelector("#screen > *"))"""


@contextlib.contextmanager
def studio(folder, arguments):
    """Gives a client and the process."""
    command = [*KINETRACE, "studio", folder, "--no-browser", "--port", "0"]
    environment = os.environ | {"KINETRACE_CACHE": str(arguments.work / "studio-cache")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        address = next(found[0] for line in process.stdout if (found := re.search(r"http://\S+", line)))
        try:
            with httpx.Client(base_url=address, trust_env=False, timeout=600) as client:
                yield client, process
        finally:
            process.kill()


def linked(folder, videos, keep_analysis=False):
    """A folder of links to the videos, with no labels."""
    if not keep_analysis:
        shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    for video in videos:
        with contextlib.suppress(FileExistsError):
            (folder / video.name).symlink_to(video.resolve())
    return folder


def poll(client):
    return client.get(f"poll?revision={2**40}").json()


def replace_items(client, new, old=()):
    changes = [*({"before": each, "after": None} for each in old), *({"before": None, "after": each} for each in new)]
    client.post("edits", json={"id": secrets.token_hex(8), "title": "Benchmark", "changes": changes}).raise_for_status()


def action(name, key="", instant=False):
    return {"kind": "action", "id": name, "name": name, "colour": "#1a84c4", "key": key, "instant": instant}


def label(video, name, start, end):
    place = {"video": video, "subject": None, "start": start, "end": end}
    return {"kind": "label", "id": secrets.token_hex(8), "action": name, **place}


def opened(browser, client, answer=None):
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    if answer:
        page.route("**/answer?*", lambda route: route.fulfill(json=answer))
    page.goto(str(client.base_url))
    page.wait_for_function(f"() => {PICTURE}", timeout=120_000)
    return page


def spread(values, unit, digits=0):
    figures = (f"{each:.{digits}f}" for each in (np.median(values), np.quantile(values, 0.95), max(values)))
    return "median {} {unit}, 95% under {}, slowest {} of {count}".format(*figures, unit=unit, count=len(values))


def start(browser, arguments):
    sets = ("suturing", "badminton", "falls", "kth")
    videos = [
        each for name in sets for each in sorted((arguments.data / name).rglob("*")) if each.suffix in (".mp4", ".avi")
    ][:200]
    seconds = []
    for _ in range(5):
        folder, began = linked(arguments.work / "studio-start", videos), time.perf_counter()
        with studio(folder, arguments) as (client, _), opened(browser, client) as page:
            page.fill("#new-name", "groom")
            page.keyboard.press("Enter")
            page.keyboard.press("n")
            page.wait_for_function("() => state.textContent === 'Your label' && saved.textContent === 'Saved'")
            seconds.append(time.perf_counter() - began)
            assert (len(poll(client)["videos"]), len(read_project(folder / "project.kinetrace").marks)) == (200, 1)
    report("From the command to a saved label, 200 new videos", spread(seconds, "s", 2))


def retraining(browser, arguments):
    videos = sorted((arguments.data / "suturing").glob("*.avi"))
    folder = linked(arguments.work / "studio-suturing", videos, keep_analysis=True)
    rows = list(csv.DictReader((arguments.data / "suturing" / "labels.csv").read_text().splitlines()))
    with studio(folder, arguments) as (client, _):
        while (state := poll(client))["work"]["waiting"]:
            time.sleep(2)
        known = {each["name"]: each for each in state["videos"]}
        for what, some in (("a seventh", videos[::7]), ("all", videos)):
            names = {each.name for each in some}
            labels = [
                label(
                    known[row["video"]]["id"],
                    row["label"],
                    float(row["start"]),
                    min(float(row["end"]), known[row["video"]]["duration"]),
                )
                for row in rows
                if row["video"] in names
            ]
            actions = map(action, {row["label"] for row in rows})
            replace_items(client, [], client.get("items").json()["items"])
            replace_items(client, [*actions, *labels])
            with opened(browser, client) as page:
                seconds = []
                for _ in range(9):
                    expect(page.locator("#learning")).to_have_text("Model up to date", timeout=120_000)
                    page.wait_for_timeout(1500)
                    page.keyboard.press("k")
                    began = time.perf_counter()
                    # The server has predictions for every video before the page asks for those of its own.
                    with page.expect_request_finished(lambda request: "/answer" in request.url, timeout=120_000):
                        page.keyboard.press("d")
                    seconds.append(time.perf_counter() - began)
            minutes = sum(each["end"] - each["start"] for each in labels) / 60
            report(f"From an edit to new predictions, {what} labelled ({minutes:.0f} min)", spread(seconds, "s", 2))


def long_video(arguments):
    """A minute of suturing as H.264 with a key frame every two seconds, repeated."""
    if not (path := arguments.work / "ten-hours.mp4").exists():
        frames = frames_of(min((arguments.data / "suturing").glob("*.avi")), "rgb24")[:1800]
        with av.open(minute := arguments.work / "minute.mp4", "w") as output:
            stream = output.add_stream("h264", 30, options={"crf": "32", "preset": "veryfast", "g": "60"})
            stream.height, stream.width = frames[0].shape[:2]
            for frame in [*(av.VideoFrame.from_ndarray(each, "rgb24") for each in frames), None]:
                output.mux(stream.encode(frame))
        with av.open(partial := path.with_suffix(".part"), "w", format="mp4") as output:
            for number in range(60 * HOURS):
                with av.open(minute) as source:
                    stream = stream if number else output.add_stream_from_template(source.streams.video[0])
                    for packet in (each for each in source.demux() if each.size):
                        shift = round(60 * number / packet.time_base)
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                        output.mux(packet)
        partial.rename(path)
    return path


def timed(page, act, done="true"):
    page.wait_for_timeout(250)
    page.evaluate(TIMED, done)
    act()
    return page.evaluate("window.timed")


def latency(browser, arguments):
    """The worst case: all the hours and events in one video, beside as many predictions, which are made up."""
    other = max((arguments.data / "suturing").glob("*.avi"))
    shutil.rmtree(arguments.work / "studio-cache", ignore_errors=True)
    folder, each_seconds = linked(arguments.work / "studio-long", [long_video(arguments), other]), 3600 * HOURS / EVENTS
    chance, names = random.Random(0), [f"action {at}" for at in range(ACTIONS)]
    curve = base64.b64encode(bytes(chance.randrange(255) for _ in range(5 * 3600 * HOURS))).decode()
    predictions = [
        [names[at % ACTIONS], (at + 0.55) * each_seconds, (at + 0.9) * each_seconds, 0.8] for at in range(EVENTS)
    ]
    answer = {"events": predictions, "step_seconds": 0.2, "curves": dict.fromkeys(names, curve)}
    with studio(folder, arguments) as (client, _):
        video = next(each["id"] for each in poll(client)["videos"] if each["name"] == "ten-hours.mp4")
        labels = [
            label(video, names[at % ACTIONS], round(at * each_seconds, 3), round((at + 0.5) * each_seconds, 3))
            for at in range(EVENTS)
        ]
        replace_items(client, [*map(action, names), action("instant", "1", True), *labels])
        with opened(browser, client, answer) as page:

            def seek():
                box = page.locator("#overview").bounding_box()
                where = (box["x"] + chance.uniform(0.01, 0.99) * box["width"], box["y"] + 5)
                return timed(page, lambda: page.mouse.click(*where), PICTURE)

            def press(key, done="true"):
                return timed(page, lambda: page.keyboard.press(key), done)

            while not (poll(client)["work"]["progress"] or [""])[0].startswith(("Extracting", "Describing")):
                time.sleep(0.2)
            times = {"A seek in an AVI, which the server decodes": [seek() for _ in range(30)]}
            page.get_by_title("ten-hours.mp4").click()
            page.wait_for_function(f"() => document.querySelector('video') && {PICTURE}", timeout=120_000)
            saved = "saved.textContent === 'Saved'"
            pairs = [(seek(), press("1", saved)) for _ in range(30)]
            times["A seek in ten hours of MP4"], times["An edit, until it is shown as saved"] = zip(*pairs, strict=True)
            times["A zoom, out to all ten hours and in again"] = [press(key) for key in "-" * 15 + "+" * 15]
            assert poll(client)["work"]["progress"], "the analysis must be under way throughout"
    for what, values in times.items():
        report(what, spread(values, "ms"))


def kills(browser, arguments):
    folder = linked(arguments.work / "studio-kills", [min((arguments.data / "suturing").glob("*.avi"))])
    saved, numbers, chance, lost, halves, journals = set(), itertools.count(), random.Random(0), set(), 0, 0
    for round_ in range(100):
        with studio(folder, arguments) as (client, process):
            [video] = poll(client)["videos"]
            if not round_:
                replace_items(client, [action("groom")])
            threading.Timer(chance.uniform(0.02, 0.3), process.kill).start()
            with contextlib.suppress(httpx.TransportError):
                while True:
                    pair = [label(video["id"], "groom", *[next(numbers) / 1000] * 2) for _ in range(2)]
                    replace_items(client, pair)
                    saved.update(each["id"] for each in pair)
        journals += (folder / "project.kinetrace-journal").exists()
        kept = read_project(folder / "project.kinetrace").items.keys() - {"groom"}
        lost, halves = lost | (saved - kept), halves + len(kept) % 2
    report(
        "100 kills", f"{len(lost) // 2} of {len(saved) // 2:,} saved edits lost, {halves} torn; {journals} hit a write"
    )


if __name__ == "__main__":
    measures = {each.__name__: each for each in (start, retraining, latency, kills)}
    parser = parser_for(__doc__)
    parser.add_argument("--only", nargs="+", choices=list(measures), default=list(measures))
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name in given.only:
            measures[name](chromium, given)
