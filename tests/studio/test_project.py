"""The project's file: its edits, its videos, and the labels that the commands read from it."""

import shutil
import sqlite3
from contextlib import closing

import msgspec
import pytest
from footage import moving_patch, write
from PIL import Image
from studios import action, edit_of, mark

import kinetrace
from kinetrace.errors import DataError, UsageError
from kinetrace.io.annotations import load_annotations
from kinetrace.io.project_file import read_project
from kinetrace.io.project_items import Edit
from kinetrace.runtime.workers import Workers
from kinetrace.studio.exchange import labels_table
from kinetrace.studio.library import Library
from kinetrace.studio.project import ConflictError, Project


@pytest.fixture
def project(tmp_path):
    for seed, name in enumerate(["a.mp4", "day/a.mp4", "b.mp4"]):
        write(tmp_path / "videos" / name, moving_patch("up", seed), rate=5)
    with closing(Project(tmp_path / "videos" / "project.kinetrace", tmp_path / "videos")) as opened:
        scan(opened)
        add(opened, action("walk"))
        yield opened


def scan(project):
    """The ids of the videos that are there, by their paths."""
    library = Library(project)
    library.scan()
    while library.measure_some():
        pass
    return {video.path: video.id for video in project.contents.videos.values() if not video.missing}


def apply(project, edit):
    return project.apply(msgspec.convert(edit, Edit))


def add(project, *items):
    return apply(project, edit_of(*items))


def taught(folder, labels):
    recordings = load_annotations(folder, kinetrace.Labels(labels), None, Workers()).recordings
    return {
        each.path.relative_to(folder).as_posix(): (
            [(one.label, one.start, one.end) for one in each.events],
            [(start, round(end, 6)) for start, end in each.watched],
            each.group,
        )
        for each in (each.ending_at(6.0) for each in recordings)
    }


def test_an_edit_happens_once_whole_and_only_to_what_it_saw(project):
    label = mark(video := scan(project)["a.mp4"], "walk", 1, 2)
    edit = edit_of(label)
    assert apply(project, edit) == apply(project, edit) == 2
    with closing(Project(project.path, project.path.parent)) as other:
        apply(other, edit_of() | {"changes": [{"before": label, "after": label | {"end": 3}}]})
    stale = edit_of(mark(video, "walk", 4, 5))
    stale["changes"].append({"before": label, "after": None})
    with pytest.raises(ConflictError):
        apply(project, stale)
    assert [(each.start, each.end) for each in read_project(project.path).marks[video]] == [(1, 3)]
    history = project.edits(0, 99)
    assert [each["revision"] for each in history] == [1, 2, 3]
    assert msgspec.json.decode(history[2]["changes"]) == [{"before": label, "after": label | {"end": 3}}]


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (lambda video: mark(video, "run", 1, 2), "has been removed"),
        (lambda video: mark(video, "walk", 2, 1), "no span"),
        (lambda video: mark(video, "walk", 2, 60), "no span"),
        (lambda video: mark("other", "walk", 1, 2), "not in the project"),
        (lambda video: action(" WALK"), "Two actions"),
        (lambda video: action("Watched"), "needs a name other"),
    ],
)
def test_an_edit_that_would_spoil_the_project_changes_nothing(project, wrong, message):
    video, before = scan(project)["a.mp4"], project.path.read_bytes()
    with pytest.raises(UsageError, match=message):
        add(project, mark(video, None, 0, 1), wrong(video))
    assert (project.path.read_bytes(), project.contents.marks) == (before, {})


def test_an_action_with_labels_from_another_tab_is_not_removed(project):
    add(project, mark(scan(project)["a.mp4"], "walk", 1, 2))
    with pytest.raises(UsageError, match="still has labels"):
        apply(project, edit_of() | {"changes": [{"before": action("walk"), "after": None}]})


def test_the_commands_read_the_project_as_its_export(project, command, tmp_path):
    ids, folder = scan(project), project.path.parent
    marks = [mark(ids["a.mp4"], "walk", 1, 2), mark(ids["a.mp4"], "walk", 3, 4), mark(ids["day/a.mp4"], "=1+1", 0, 6)]
    marks += [mark(ids["b.mp4"], None, 0, 5), mark(ids["b.mp4"], None, 1, 2) | {"kind": "ignored"}]
    add(project, action("=1+1"), *marks, {"kind": "group", "id": "g", "video": ids["b.mp4"], "name": "mouse"})
    (tmp_path / "labels.csv").write_bytes(labels_table(project.contents))
    assert (
        taught(folder, project.path)
        == taught(folder, tmp_path / "labels.csv")
        == {
            "a.mp4": ([("walk", 1, 2), ("walk", 3, 4)], [(1, 2), (3, 4)], None),  # The pause was not watched.
            "b.mp4": ([], [(0, 1), (2, 5)], "mouse"),
            "day/a.mp4": ([("=1+1", 0, 6)], [(0, 6)], None),
        }
    )
    assert "format studio" in command("labels", project.path).stdout


def test_labels_follow_a_video_and_never_fall_to_another(project, tmp_path, caplog):
    ids, folder = scan(project), project.path.parent
    add(project, mark(ids["a.mp4"], "walk", 1, 2), mark(ids["b.mp4"], "walk", 3, 4))
    (folder / "a.mp4").rename(folder / "day" / "renamed.mp4")
    (folder / "b.mp4").rename(tmp_path / "b.mp4")
    write(folder / "b.mp4", moving_patch("left"), rate=5)
    now = scan(project)
    assert (now["day/renamed.mp4"], now["b.mp4"] in ids.values()) == (ids["a.mp4"], False)
    assert list(taught(folder, project.path)) == ["day/renamed.mp4"]
    assert "another video has taken the name of b.mp4" in caplog.text

    (tmp_path / "b.mp4").rename(folder / "back.mp4")
    project.close()
    moved = shutil.move(folder, tmp_path / "elsewhere")
    with closing(Project(moved / project.path.name, moved)) as again:
        assert scan(again)["back.mp4"] == ids["b.mp4"]
    assert {name: each[0] for name, each in taught(moved, moved / project.path.name).items()} == {
        "back.mp4": [("walk", 3, 4)],
        "day/renamed.mp4": [("walk", 1, 2)],
    }


def test_a_newer_or_foreign_file_is_refused_and_left_alone(project, tmp_path):
    newer, foreign, text = (tmp_path / f"{name}.kinetrace" for name in ("newer", "foreign", "text"))
    for path, statement in (
        (shutil.copy(project.path, newer), "PRAGMA user_version = 2"),
        (foreign, "CREATE TABLE t (x)"),
    ):
        with closing(sqlite3.connect(path)) as database:
            database.execute(statement)
    text.write_text("video,label\n" * 99)
    for path, message in ((newer, "newer kinetrace"), (foreign, "not a kinetrace project"), (text, "not a kinetrace")):
        before = path.read_bytes()
        for use in (read_project, lambda path: Project(path, tmp_path)):
            with pytest.raises(DataError, match=message):
                use(path)
        assert path.read_bytes() == before


def test_the_frame_rate_is_remembered_and_never_shifts_labels(project):
    (frames := project.path.parent / "frames").mkdir()
    for number, frame in enumerate(moving_patch("up")):
        Image.fromarray(frame).save(frames / f"{number}.png")
    for rate in (20, 10, None):
        Project(project.path, frames.parent, rate).close()
    add(project, mark(video := scan(project)["frames"], "walk", 1, 2))
    with pytest.raises(UsageError, match="labelled at 10 frames a second"):
        Project(project.path, frames.parent, 20)
    assert (project.contents.frame_rate, project.contents.videos[video].duration) == (10, 3)
