"""Who is let in, what is served, and what a kill leaves."""

import errno
import itertools
import threading
from contextlib import suppress

import httpx
import psutil
import pytest
from footage import moving_patch, write
from studios import action, edit_of, mark, until

from kinetrace.errors import OutputError
from kinetrace.io.project_file import read_project
from kinetrace.studio import project


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "videos" / "a.mp4", moving_patch("up")).parent


def test_only_its_own_page_with_the_token_is_let_in(studio, folder):
    served = studio(folder)
    client, root = served.client, f"http://127.0.0.1:{served.port}"
    listening = [
        each.laddr.ip for each in psutil.Process(served.process.pid).net_connections() if each.status == "LISTEN"
    ]
    assert listening == ["127.0.0.1"]
    for path in ("/", "/items", "/wrong/items", "/é/", served.address.removeprefix(root)[:-2] + "/items"):
        assert client.get(root + path).status_code == 403
    for headers in (
        {"Host": "studio.example"},
        {"Host": "localhost.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
    ):
        assert client.post("edits", json=edit_of(action("walk")), headers=headers).status_code == 403
    assert served.get("items")["items"] == []
    assert client.get("", headers={"Host": "localhost:9000", "Origin": "http://localhost:9000"}).status_code == 200


def test_it_serves_videos_and_nothing_else_and_answers_bad_input(studio, folder, tmp_path):
    (tmp_path / "secret.txt").write_text("secret")
    (folder / "link.mp4").symlink_to(tmp_path / "secret.txt")
    served = studio(folder)
    client, videos = served.client, served.videos
    part = client.get(f"videos/{videos['a.mp4']['id']}/file", headers={"Range": "bytes=10-19"})
    assert (part.status_code, part.content) == (206, (folder / "a.mp4").read_bytes()[10:20])
    assert "not a readable video" in client.get(f"videos/{videos['link.mp4']['id']}/file").json()["error"]
    assert served.videos["link.mp4"]["status"] == "unreadable"
    for path in (
        "videos/a.mp4/file",
        "export/..%2Fsecret.txt",
        "project.kinetrace",
        "..%2Fsecret.txt",
        "poll?revision=x",
    ):
        assert client.get(path).status_code in (400, 404)
    assert client.get(f"videos/{videos['a.mp4']['id']}/frames?start=nan&count=1").status_code == 400
    for path, body in (("edits", b"{"), ("edits", b"[]"), ("import", b'{"files": {"../labels.csv": ""}}')):
        assert client.post(path, content=body).status_code == 400
    assert "no labels" in client.get("export/labels.csv").json()["error"]


def test_kills_during_edits_lose_none_that_was_saved_and_leave_no_process(studio, folder):
    saved, starts = set(), itertools.count()

    def edit_on(served):
        video = served.videos["a.mp4"]["id"]
        with suppress(httpx.TransportError):
            while True:
                pair = [mark(video, None, start, start + 0.001) for start in [next(starts) % 1000 / 1000] * 2]
                served.add(*pair)
                saved.update(each["id"] for each in pair)

    for round_ in range(1, 4):
        served = studio(folder, analysing=True)
        (editing := threading.Thread(target=edit_on, args=[served])).start()
        until(lambda: len(saved) > 60 * round_ and (round_ < 3 or served.poll()["work"]["progress"]))  # noqa: B023
        children = psutil.Process(served.process.pid).children(recursive=True)
        served.kill()
        editing.join()
        kept = set(read_project(folder / "project.kinetrace").items)
        assert saved <= kept
        assert len(kept) % 2 == 0
    until(lambda: not any(each.is_running() and each.status() != "zombie" for each in children), 30)


def test_a_folder_that_cannot_be_written_gets_its_project_elsewhere(studio, folder, tmp_path, monkeypatch):
    def refuse(path):
        raise OutputError(f"{path}: {errno.EROFS}")

    with monkeypatch.context() as patch:  # Root, as in CI, may write to any folder.
        patch.setattr(project, "check_writable", refuse)
        patch.setattr(project, "user_data_path", lambda *_: tmp_path / "data")
        elsewhere = project.project_path(folder)
    assert elsewhere.parent == tmp_path / "data"
    before = {path: (path.stat().st_mtime_ns, path.stat().st_ctime_ns) for path in [folder, *folder.iterdir()]}
    served = studio(folder, "--project", elsewhere)
    served.add(action("walk"), mark(video := served.videos["a.mp4"]["id"], "walk", 0, 1))
    served.get(f"videos/{video}/playback")
    assert {path: (path.stat().st_mtime_ns, path.stat().st_ctime_ns) for path in [folder, *folder.iterdir()]} == before
    assert read_project(elsewhere).folder == folder


def test_wrong_arguments_are_explained(command, studio, folder, tmp_path):
    for arguments, message in (
        ([tmp_path / "none"], "no such folder"),
        ([folder, "--project", folder / "a.mp4", "--port", 0], "end the project's name with .kinetrace"),
        ([folder, "--port", studio(folder).port], "is taken"),
    ):
        result = command("studio", *arguments, "--no-browser")
        assert result.exit_code != 0
        assert message in result.stderr


def test_stopping_ends_the_analysis_and_ctrl_c_ends_everything(studio, folder):
    served = studio(folder, analysing=True)
    until(lambda: served.poll()["work"]["progress"])
    server = psutil.Process(served.process.pid)
    busiest = max(server.children(), key=lambda each: each.memory_info().rss)
    served.client.post("pause", json=True)
    assert not busiest.is_running()
    assert [served.poll()["work"][name] for name in ("paused", "waiting", "problem")] == [True, 1, None]
    served.client.post("pause", json=False)
    assert served.settled()["analysed"] == 1
    served.process.terminate()
    assert served.process.wait(30) == 0
