"""Runs the examples in the README and the manual, on stand-ins for the files that they name."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer
from arenas import write_pair
from footage import moving_patch, performance, write

from kinetrace.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These need a cluster, a camera or a public data set, or have a test of their own, so they are only parsed.
ELSEWHERE = re.compile(r"--scheduler|--protocol|model.kt 0$|^demo$|^studio |project.kinetrace")
# No example may reach for a real stream, and no network is trained to the end.
STAND_INS = [
    (r"rtsp://[^\s'\"]+", "clip.mp4"),
    (r"--method inception", r"\g<0> --epochs 1"),
    ("-S 100 -E 400", "-S 1 -E 25"),
]


@pytest.fixture(scope="module")
def files(tmp_path_factory, model_path):
    folder, lines = tmp_path_factory.mktemp("manual"), ["video,start,end,label,subject,tier"]
    for number in range(6):
        for action in ("shake", "nod"):
            place = "held-out" if number > 3 else "clips"
            write(
                folder / place / action / f"person{number}.mp4", performance([(action, 1.2)], number)[0][:, 20:100, :80]
            )
    for number in range(2):
        frames, events = performance([("", 1), ("shake", 1.4), ("", 1), ("nod", 1.4)], number)
        write(folder / "recordings" / f"mouse{number}.mp4", frames[:, 20:100, :80])
        lines += [f"mouse{number}.mp4,{start},{end},{name},mouse1,behaviour" for name, start, end in events]
        lines += [f"mouse{number}.mp4,,,watched,,"]
    for name in ("labels.csv", "annotations/a.csv", "boris.tsv", "review-labels.csv"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("\n".join(lines))
    for name in ("clip.mp4", "clip.avi", "new.mp4", "another.mp4", "hour.mp4", "new/one.mp4"):
        write(folder / name, moving_patch("up"))
    pair = write_pair(folder / "cages" / "day1.mp4", 0)
    (folder / "pairs.csv").write_text(
        "\n".join([",".join(pair[0]), *(",".join(map(str, row.values())) for row in pair)])
    )
    shutil.copy(model_path, folder / "model.kt")
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run_and_the_links_lead_somewhere(page, files, command, tmp_path, monkeypatch):
    text = page.read_text()
    for target, heading in re.findall(r"\]\((?!https)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
    for pattern, stand_in in STAND_INS:
        text = re.sub(pattern, stand_in, text)
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "files"))
    for line in re.findall(r"^    kinetrace (.*)", text, re.MULTILINE):
        name, *words = shlex.split(line, comments=True)
        if ELSEWHERE.search(" ".join([name, *words])):
            assert typer.main.get_command(app).commands[name].make_context(name, words).args == []
        else:
            assert (result := command(name, *words)).exit_code == 0, f"{line}\n{result.stderr}"
    frames, paths = moving_patch("up"), sorted(Path("clips").glob("*/*"))
    names = {"frames": frames, "paths": paths, "labels": [path.parent.name for path in paths]}
    names["camera"] = [(frame, at / 25) for at, frame in enumerate(frames)]
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(block, names)
