import json
import pickle
import re
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import safetensors.numpy
from footage import moving_patch, performance

import kinetrace
from kinetrace.errors import ModelError
from kinetrace.features.deep import backbones
from kinetrace.io.model_file import _checksum
from kinetrace.io.model_schema import PARTS, stored_fields

STORED = Path(__file__).parent / "stored"
ANSWERS = json.loads((STORED / "answers.json").read_text())
SCRIPT = [
    ("nod", 2),
    ("", 2),
    ("shake", 3),
    ("", 1.6),
    ("flash", 0.4),
    ("", 2),
    ("spin", 2),
    ("", 1.6),
    ("nod spin", 2.4),
]


def test_a_loaded_model_gives_the_same_answer_and_the_same_file(model, model_path, tmp_path):
    loaded, frames = kinetrace.load(model_path), moving_patch("up", 5)
    assert loaded.predict(frames, 25) == model.predict(frames, 25)
    loaded.save(tmp_path / "again.kt")
    assert (tmp_path / "again.kt").read_bytes() == model_path.read_bytes()


@pytest.mark.parametrize("seed", range(30))
def test_any_flipped_bit_or_cut_is_noticed(model_path, tmp_path, seed):
    content, random = bytearray(model_path.read_bytes()), np.random.default_rng(seed)
    at = random.integers(4000 if seed % 3 else len(content))
    content[at] ^= 1
    (tmp_path / "bad.kt").write_bytes(content[:at] if seed % 5 == 0 else content)
    with pytest.raises(ModelError, match=r"bad\.kt"):
        kinetrace.load(tmp_path / "bad.kt")


def test_a_pickle_is_refused_and_not_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    (tmp_path / "trap.kt").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(ModelError, match="not a kinetrace model"):
        kinetrace.load(tmp_path / "trap.kt")
    assert not (tmp_path / "ran").exists()


def rewritten(source, target, change):
    """The model after `change(header, arrays)`, with a checksum that fits."""
    with safetensors.safe_open(source, "numpy") as file:
        header, arrays = json.loads(file.metadata()["kinetrace"]), safetensors.numpy.load_file(source)
    change(header, arrays)
    header["sha256"] = _checksum(header["model"], arrays)
    safetensors.numpy.save_file(arrays, target, {"kinetrace": json.dumps(header)})
    return target


def test_a_newer_format_asks_for_an_upgrade(model_path, tmp_path):
    with pytest.raises(ModelError, match="Upgrade"):
        kinetrace.load(rewritten(model_path, tmp_path / "new.kt", lambda header, _: header.update(format=99)))


def test_arrays_that_do_not_fit_are_refused(model_path, tmp_path):
    for name in safetensors.numpy.load_file(model_path):

        def shorten(_, arrays, name=name):
            arrays[name] = arrays[name][..., :-1]

        with pytest.raises(ModelError):
            kinetrace.load(rewritten(model_path, tmp_path / "odd.kt", shorten))


def answers_of(model):
    """The stored models were trained on the moving patches and the performances of these tests."""
    if "up" in model.classes:
        clip, recording = moving_patch("up", 777), moving_patch("up", 777, frames=36)
    else:
        clip, recording = performance([("nod", 2)], 77)[0], performance(SCRIPT, 50)[0]
    events = [] if model.detector is None else model.detect(recording, 25, cache=False)
    return model.predict(clip, 25).probabilities, [
        [each.label, each.start, each.end, each.confidence] for each in events
    ]


@pytest.mark.parametrize("name", ANSWERS)
def test_stored_models_keep_their_labels_and_timelines_also_when_saved_again(name, tmp_path):
    """`answers.json` has what the release that wrote each file answered."""
    model = kinetrace.load(STORED / f"{name}.safetensors")
    if model.method == "fusion":
        try:
            huggingface_hub.snapshot_download(model.embedder.analysis.network.source, allow_patterns=backbones.FILES)
        except OSError:
            pytest.skip("needs Hugging Face")
    (probabilities, events), expected = answers_of(model), ANSWERS[name]
    assert probabilities == pytest.approx(expected["probabilities"], abs=0.03)
    assert [each[0] for each in events] == [each[0] for each in expected["events"]]
    np.testing.assert_allclose([each[1:] for each in events], [each[1:] for each in expected["events"]], atol=0.05)
    model.save(tmp_path / "again.kt")
    assert answers_of(kinetrace.load(tmp_path / "again.kt")) == (probabilities, events)


def test_a_model_of_format_1_gives_its_embedder_to_a_new_one(recordings):
    earlier = kinetrace.load(STORED / "recordings-format-1.safetensors")
    model = kinetrace.train(recordings, labels=recordings / "labels.csv", from_model=earlier)
    assert model.embedder.encoder_key == earlier.embedder.encoder_key
    assert [each.label for each in model.detect(performance([("nod", 2), ("", 2), ("spin", 2)], 50)[0], 25)] == [
        "nod",
        "spin",
    ]


def test_the_written_schema_lists_every_part_and_key():
    page = (Path(__file__).parents[2] / "docs" / "model-format.md").read_text("utf-8")
    rows = re.findall(r"^\| `(\w+)` \| (.*) \|$", page.partition("## Parts")[2], re.MULTILINE)
    written = {tag: set(re.findall(r"\*\*(\w+)\*\*", keys)) for tag, keys in rows}
    assert written == {tag: set(stored_fields(kind)) for tag, kind in (PARTS | {"model": kinetrace.Model}).items()}


def test_a_stored_fusion_model_opens_without_its_backbone():
    model = kinetrace.load(STORED / "fusion-format-1.safetensors")
    assert (model.classes, model.embedder.analysis.network.source, model.embedder.encoder.network.length) == (
        ["nod", "shake"],
        "facebook/dinov2-small",
        384,
    )
