"""Whatever a model or a label file holds, the outcome is a result or the project's own error."""

import contextlib
import json
import os
import random
import zipfile
from pathlib import Path

import lab_files
import openpyxl
import pytest
import safetensors.numpy
from footage import performance

import kinetrace
from kinetrace.data.events import Event, Timeline
from kinetrace.errors import DataError, KinetraceError, ModelError
from kinetrace.io.labels import read_rows
from kinetrace.io.labels.reading import Reading
from kinetrace.io.model_file import _checksum
from kinetrace.io.timelines import WRITERS

ROUNDS = int(os.environ.get("KINETRACE_FUZZ_ROUNDS", 100))
ODD_VALUES = [
    None,
    True,
    0,
    1,
    -1,
    3,
    10**9,
    10**30,
    1e308,
    -0.5,
    float("nan"),
    "",
    "array1",
    "motion",
    [],
    [[]],
    {},
    [1e9, 2],
]
ODD_BYTES = [
    b"",
    b'"',
    b",",
    b";",
    b"\t",
    b"\n",
    b"\0",
    b"-",
    b"9" * 400,
    b"9" * 5000,
    b"1e999",
    b"nan",
    b":",
    b"<",
    b"[" * 3000,
    b"\xff",
    "²٣".encode(),
]
TIMELINE = [Timeline("a.mp4", 9, [Event("walk", 1, 2.5, 0.9, video="a.mp4"), Event("jump", 4, 4, 0.5, video="a.mp4")])]
LABELS = {f"a{ending}": write(TIMELINE, Path("a")) for ending, write in WRITERS.items()} | {
    **{f"lab-{name}": text.encode() for name, text in lab_files.FILES.items()},
    "boris.tsv": b"Observation id\tMedia file\tTotal length\tMedia duration (s)\tBehavior\tBehavior type\tStart (s)\tStop (s)\n1\ta.mp4;b.mp4\t20\t9;11\twalk\tSTATE\t1\t2\n",
    "events.csv": b"Time offset (s),0\n\nTime,Media file path,Behavior,Status\n1,a.mp4,walk,START\n2,a.mp4,walk,STOP\n",
    "kinetics.csv": b"label,youtube_id,time_start,time_end,split\nwalk,abcdefghijk,10,20,train\n",
    "net.json": b'{"database": {"a": {"subset": "training", "annotations": [{"segment": [1, 2], "label": "walk"}]}}}',
    "studio.json": b'[{"data": {"video": "a.mp4"}, "annotations": [{"result": [{"value": {"ranges": [{"start": 1, "end": 9}], "timelinelabels": ["walk"]}}]}]}]',
    "walk_test.txt": b"a  1.0 2.5\nb  3.0 4.0\n",
    "list.txt": b"a 30 1\nb 40 2\n",
    "00sequences.txt": b"person01_boxing_d1\t\tframes\t1-95, 96-185\n",
    "elan.txt": b"tier\t\t00:00:01.000\t1.0\t00:00:02.000\t2.0\t00:00:01.000\t1.0\twalk\n",
}


def mutated_bytes(content, chance):
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(content) + 1)
        other = content[chance.randrange(len(content) + 1) :][:20]
        content = content[:at] + chance.choice([*ODD_BYTES, other]) + content[at + chance.choice([0, 1, 1, 5]) :]
    return content


def mutate_tree(tree, chance):
    places = []
    waiting = [tree]
    for node in waiting:
        for key in node if isinstance(node, dict) else range(min(len(node), 2)):
            places.append((node, key))
            waiting += [node[key]] if isinstance(node[key], dict | list) else []
    node, key = chance.choice(places)
    node[key] = chance.choice(ODD_VALUES)


@pytest.mark.parametrize("name", LABELS)
def test_label_files(name, tmp_path):
    (path := tmp_path / name).write_bytes(LABELS[name])
    assert read_rows([path], Reading(25))
    for seed in range(ROUNDS):
        chance = random.Random(seed)
        if name.endswith((".json", ".boris")) and seed % 2:
            mutate_tree(tree := json.loads(LABELS[name]), chance)
            path.write_text(json.dumps(tree))
        else:
            path.write_bytes(mutated_bytes(LABELS[name], chance))
        with contextlib.suppress(KinetraceError):
            assert all(
                isinstance(row.label, str) and abs((row.start or 0) + (row.end or 0)) < 1e300
                for row in read_rows([path], Reading(25))
            )


def workbook(path, change=lambda name, content: content):
    book = openpyxl.Workbook()
    for row in (["video", "start", "end", "label"], ["a.mp4", 1, 2.5, "walk"]):
        book.active.append(row)
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, change(name, content))
    return path


def test_workbooks(tmp_path):
    assert read_rows([workbook(tmp_path / "a.xlsx")], Reading())
    for seed in range(ROUNDS // 3):
        chance = random.Random(seed)
        path = workbook(
            tmp_path / "a.xlsx",
            lambda name, content, c=chance: mutated_bytes(content, c) if "sheet1" in name else content,
        )
        with contextlib.suppress(KinetraceError):
            read_rows([path], Reading())


@pytest.mark.parametrize(
    "change",
    [
        lambda content: content.replace(b'r="D2"', b'r="XFD1048576"'),
        lambda content: content.replace(b'r="D2"', b'r="CA1048576"'),
        lambda content: content.replace(b"<sheetData>", b"<sheetData>" + b" " * 140_000_000),
    ],
)
def test_a_small_workbook_that_unfolds_without_end_is_refused(tmp_path, change):
    with pytest.raises(DataError, match="limit"):
        read_rows([workbook(tmp_path / "a.xlsx", lambda name, content: change(content))], Reading())


def test_files_above_the_limits_are_refused_unread(tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(5 * 2**30)
    with pytest.raises(ModelError, match="limit of 4 GB"):
        kinetrace.load(tmp_path / "big")
    with pytest.raises(DataError, match="limit of 64 MB"):
        read_rows([tmp_path / "big"], Reading())


@pytest.mark.parametrize(
    "source", sorted((Path(__file__).parent / "io" / "stored").glob("*.safetensors")), ids=lambda path: path.stem
)
def test_models_whose_checksum_fits(source, tmp_path):
    with safetensors.safe_open(source, "numpy") as file:
        text, frames, loaded = file.metadata()["kinetrace"], performance([("nod", 0.8)])[0], 0
    for seed in range(ROUNDS):
        chance, header, arrays = random.Random(seed), json.loads(text), safetensors.numpy.load_file(source)
        if seed % 4:
            mutate_tree(header["model"], chance)
        else:
            array = arrays[name := chance.choice(sorted(arrays))]
            arrays[name] = chance.choice(
                [array[:0], array[:1], array[None], array.T, array.ravel(), array * 0, -array, array.astype("f8")]
            ).copy()
        header["sha256"] = _checksum(header["model"], arrays)
        safetensors.numpy.save_file(arrays, tmp_path / "odd.kt", {"kinetrace": json.dumps(header)})
        with contextlib.suppress(KinetraceError):
            model, loaded = kinetrace.load(tmp_path / "odd.kt"), loaded + 1
            if model.method == "fusion":  # It would look its backbone up.
                continue
            assert 0 <= model.predict(frames, 25).confidence <= 1, seed
            assert all(0 <= each.confidence <= 1 for each in model.detect(frames, 25, cache=False)), seed
    assert 0 < loaded < ROUNDS
