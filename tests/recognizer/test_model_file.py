import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from footage import moving_patch, performance

import kinetrace
from kinetrace.errors import ModelError
from kinetrace.recognizer.model_file import _checksum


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


@pytest.mark.parametrize(("method", "confidence"), [("motion", 0.915), ("hybrid", 0.9)])
def test_stored_models_keep_their_answers(method, confidence):
    """They were trained on the moving patches of these tests."""
    model = kinetrace.load(Path(__file__).parent / "stored" / f"{method}-format-1.safetensors")
    frames = moving_patch("up", 777)
    assert model.predict(frames, 25).probabilities["up"] == pytest.approx(confidence, abs=0.03)
    assert (model.classes, model.timings[0].shortest_event) == (["left", "up"], 0.6)


@pytest.mark.parametrize(
    ("method", "confidence"), [("spectral", 0.934), ("spectral-paper", 0.923), ("inception", 0.892)]
)
def test_stored_models_of_nodding_and_shaking_keep_their_answers(method, confidence):
    model = kinetrace.load(Path(__file__).parent / "stored" / f"{method}-format-1.safetensors")
    assert model.predict(performance([("nod", 2)], 77)[0], 25).probabilities["nod"] == pytest.approx(
        confidence, abs=0.03
    )


def test_a_stored_fusion_model_opens_without_its_backbone():
    model = kinetrace.load(Path(__file__).parent / "stored" / "fusion-format-1.safetensors")
    assert (model.classes, model.analysis.network.source, model.encoder.network.length) == (
        ["nod", "shake"],
        "facebook/dinov2-small",
        384,
    )
