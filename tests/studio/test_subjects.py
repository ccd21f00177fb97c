"""Regions, zones and followed subjects in the studio and on the review page, in Chromium."""

import cv2
import numpy as np
import pytest
from arenas import SHAPE, along, filmed
from browsing import Editor, needs_chromium, table_in
from footage import performance, write
from playwright.sync_api import expect
from studios import learned

import kinetrace
from kinetrace.io.studio_subjects import with_project_subjects
from kinetrace.io.subjects import Subjects

pytestmark = needs_chromium
EARLY, LATE = [("", 1), ("shake", 2), ("", 3)], [("", 3), ("shake", 2), ("", 1)]


def on_picture(editor, size, *points):
    """Where pixels of the video are on the screen."""
    box = editor("#areas").bounding_box()
    zoom = min(box["width"] / size[0], box["height"] / size[1])
    middle = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
    return [(middle + (np.array(point) - np.array(size) / 2) * zoom).tolist() for point in points]


def drag_on(editor, size, *points):
    editor.drawn()
    start, end = on_picture(editor, size, *points)
    editor.page.mouse.move(*start)
    editor.page.mouse.down()
    editor.page.mouse.move(*end, steps=2)
    editor.page.mouse.up()
    editor.drawn()


def test_regions_are_drawn_labelled_scored_and_reviewed_each_on_its_own(context, studio, command, tmp_path):
    folder, size = tmp_path / "videos", (160, 120)
    for seed, (name, scripts) in enumerate({"a": (EARLY, LATE), "b": (LATE, [("", 6)])}.items()):
        write(
            folder / f"{name}.mp4", np.concatenate([performance(each, seed)[0][..., :80] for each in scripts], axis=2)
        )
    served = studio(folder)
    editor = Editor(context, served.address).ready()
    editor.add_action("shake")
    editor.drag("shake", 1, 3)
    editor.button("All watched").click()
    editor.button("Subjects").click()
    for corners in ([(0, 0), (80, 120)], [(80, 0), (140, 100)]):
        editor.button("Draw a region").click()
        drag_on(editor, size, *corners)
    drag_on(editor, size, (140, 100), (160, 120))
    editor.button("Done").click()

    editor.button("Whole picture").click()
    editor.button("In this video").click()
    expect(editor("#subjects button")).to_have_text(["arena 1", "arena 2"])
    editor.button("Subjects").click()
    editor.page.get_by_label("Name of arena 1").fill("left")
    editor.press("Enter")
    editor.button("Done").click()
    (tmp_path / "more.csv").write_text(
        "video,start,end,label,subject\na.mp4,3,5,shake,Arena 2\na.mp4,,,watched,Arena 2"
    )
    editor.button("Import").first.click()
    editor("[name=files]").set_input_files(tmp_path / "more.csv")
    editor("#import-run").click()
    expect(editor("#import")).to_be_hidden()
    editor.button("Resume").click()
    learned(editor, served)
    editor.button("Results").click()
    rows = table_in(editor.download("Table", tmp_path / "table.csv"))
    assert [(row["video"], row["subject"], row["count"], row["checked_share"]) for row in rows] == [
        ("a.mp4", "arena 2", "1", "1.0"),
        ("a.mp4", "left", "1", "1.0"),
        ("b.mp4", "arena 2", "0", "0.0"),
        ("b.mp4", "left", "1", "0.0"),
    ]
    regions, model = (
        editor.download("Regions", tmp_path / "regions.csv"),
        editor.download("Model", tmp_path / "model.kt"),
    )
    boxes = {row["name"]: [float(row[name]) for name in ("x", "y", "width", "height")] for row in table_in(regions)}
    assert boxes == {"left": [0, 0, 80, 120], "arena 2": [80, 0, 80, 120]}
    again = kinetrace.train(folder, labels=folder / "project.kinetrace", from_model=model)
    assert [(each.subject, round(each.start)) for each in again.detect(folder / "b.mp4", regions=regions)] == [
        ("left", 3)
    ]

    assert command("detect", model, folder / "a.mp4", "--regions", regions, "-o", tmp_path / "page.html").exit_code == 0
    editor = Editor(context, (tmp_path / "page.html").as_uri()).ready()
    editor("#boxes [data-name='arena 2']").click()
    editor.drawn()
    editor.press("k", "a")
    expect(editor("#progress")).to_contain_text("1 of 2 reviewed")
    [event] = kinetrace.read_labels(editor.download("Save labels", tmp_path / "review.csv"))
    assert (event.subject, round(event.start)) == ("arena 2", 3)


def test_identities_are_mended_with_their_labels_and_zones_are_timed(context, studio, tmp_path):
    paths = [along((0, 30, 70), (8, 190, 70)), along((0, 190, 80), (8, 30, 80))]
    frames = [cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB) for frame in filmed(paths, 8, 10, (40, 40))]
    served, size = studio(write(tmp_path / "videos" / "pair.mp4", frames, 10).parent), SHAPE[::-1]
    editor = Editor(context, served.address).ready()
    editor.add_action("run")
    editor.button("Subjects").click()
    editor("#follow").fill("2")
    editor("#scale").fill("10=1cm")
    editor.button("Draw a zone").click()
    editor.drawn()
    for point in on_picture(editor, size, (1, 1), (70, 1), (70, 149), (1, 149), (1, 1)):
        editor.page.mouse.click(*point)
    expect(editor("#zones input")).to_have_value("zone 1")
    expect(editor("#contacts .row")).to_have_text(["▶ 0:03 1 meets 2RightSwap"])
    editor.button("Done").click()
    editor.drawn()
    editor.drag("run", 6, 7)

    def table():
        editor.button("Results").click()
        rows = table_in(editor.download("Table", tmp_path / "table.csv"))
        editor.button("Label").click()
        return {(row["subject"], row["label"]): row for row in rows}

    def box_of_first():
        editor.click(None, 7.05)
        return float(editor("#boxes [data-name='1'] rect").get_attribute("x"))

    before, place = table(), box_of_first()
    assert [float(before[name, "in zone 1"]["total"]) for name in "12"] == pytest.approx([2, 2], abs=0.3)
    assert float(before["1", "in view"]["distance"]) == pytest.approx(16, abs=1.5)
    assert (before["1", "run"]["count"], before["2", "run"]["count"]) == ("1", "")
    assert float(before["1", "in view"]["doubtful"]) > 0

    editor.button("Subjects").click()
    editor.button("Swap").click()
    expect(editor("#contacts-text")).to_have_text("No meeting in this video is in doubt.")
    editor.page.wait_for_function(
        "(x) => Math.abs(document.querySelector('#boxes rect')?.x.baseVal.value - x) > 80", arg=place
    )
    after = table()
    assert sorted(float(after[name, "in zone 1"]["total"]) for name in "12") == pytest.approx([0, 4], abs=0.5)
    assert (after["1", "run"]["count"], after["2", "run"]["count"]) == ("", "1")
    assert after["2", "run"]["distance"] == before["1", "run"]["distance"]

    # The commands follow the project's subjects, with its mends.
    project = kinetrace.Labels(tmp_path / "videos" / "project.kinetrace")
    subjects = with_project_subjects(Subjects(), project)
    assert (subjects.names, [(each.video, each.swap) for each in subjects.mends]) == (["1", "2"], [("pair.mp4", True)])
