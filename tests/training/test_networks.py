import json
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import groupby

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers
from footage import moving_patch, performance, write, write_clips

import kinetrace
from kinetrace.embedding.analysis import Part
from kinetrace.errors import ModelError, UsageError
from kinetrace.features.deep import backbones, fitting
from kinetrace.features.deep.inception import InceptionNet
from kinetrace.features.networks import Backbone
from kinetrace.heads.blend import Blend
from kinetrace.heads.clips import ClipHead
from kinetrace.heads.folds import NEVER_HELD_OUT
from kinetrace.heads.svm import SoftmaxSVM
from kinetrace.runtime.spans import Span
from kinetrace.runtime.workers import Workers
from kinetrace.training import trainer
from kinetrace.video import sources
from kinetrace.video.sources import as_source

SMALL = {"method": "inception", "size": 64, "width": 0.1}


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    """A real architecture with random weights, which is enough to tell colours."""
    torch.manual_seed(0)
    config = transformers.Dinov2Config(hidden_size=32, num_hidden_layers=1, num_attention_heads=2, image_size=56)
    transformers.Dinov2Model(config).save_pretrained(folder := tmp_path_factory.mktemp("backbone"))
    return folder


def tinted(direction, tint, seed):
    """The tints are equally bright in grey."""
    colours = {"red": (30, -15, 0), "green": (-30, 15, 0)}
    return np.clip(moving_patch(direction, seed)[..., None] + np.array(colours[tint]), 0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def fused(backbone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tinted")
    for number, (direction, tint) in enumerate([("left", "red"), ("left", "green"), ("up", "red"), ("up", "green")]):
        for actor in range(5):
            write(folder / f"{direction} {tint}" / f"a{actor}.mp4", tinted(direction, tint, 10 * number + actor))
    kinetrace.train(folder, method="fusion", backbone=backbone, size=120).save(folder / "model.kt")
    return folder / "model.kt"


def test_fusion_tells_what_neither_part_can_in_every_command(fused, command, tmp_path, monkeypatch):
    readings, stream_from_subprocess = [], sources.stream_from_subprocess
    monkeypatch.setattr(
        sources, "stream_from_subprocess", lambda *arguments: readings.append(1) or stream_from_subprocess(*arguments)
    )
    model = kinetrace.load(fused, device="cpu")
    for name in model.classes:
        frames = tinted(*name.split(), 99)
        assert model.predict(write(tmp_path / "clip.mp4", frames)).label == name
        watcher = model.watcher()
        live = [event for at, frame in enumerate(frames) for event in watcher.push(frame, at / 25)] + watcher.finish()
        assert {each.label for each in model.detect(frames, 25)} == {each.label for each in live} == {name}
    assert len(readings) == 4
    network = json.loads(command("info", fused, "--json").stdout)["network"]
    assert (len(network["revision"]), 0 < network["share_in_clips"] < 1) == (20, True)


def test_a_part_has_the_network_rows_of_one_pass(fused):
    analysis, source = kinetrace.load(fused).embedder.analysis, as_source(performance([("circle", 6)])[0], 25)
    whole = [step.descriptors["network"] for step in analysis.steps(Part(source))]
    assert [len(list(same)) for _, same in groupby(rows.tobytes() for rows in whole)] == [4] * 6 + [6]
    for step in analysis.steps(Part(source, (Span(14, 22),))):
        np.testing.assert_allclose(step.descriptors["network"].view("f2"), whole[step.index].view("f2"), atol=0.02)


@pytest.mark.parametrize(("useful", "low", "high"), [(slice(0, 4), 0, 0.3), (slice(300, 304), 0.5, 1)])
def test_a_blend_is_as_good_as_its_better_part(useful, low, high):
    random, labels = np.random.default_rng(0), np.arange(400) % 4
    vectors = random.normal(0, 1 / 300**0.5, (400, 600)).astype(np.float32)
    vectors[:, useful] += 0.2 * np.eye(4, dtype=np.float32)[labels]
    own = slice(useful.start, useful.start + 300)
    blend = SoftmaxSVM.fit(vectors[:200].copy(), labels[:200], np.arange(200) // 40, Workers(1), kernel=Blend(300))
    alone = SoftmaxSVM.fit(vectors[:200, own], labels[:200], np.arange(200) // 40, Workers(1))
    right = [
        (svm.predict_proba(rows).argmax(axis=1) == labels[200:]).mean()
        for svm, rows in ((blend, vectors[200:]), (alone, vectors[200:, own]))
    ]
    assert low <= blend.svm.network_share <= high
    assert right[0] > right[1] - 0.03 > 0.6


def test_a_changed_pickled_or_coded_backbone_is_refused(backbone, tmp_path):
    folder = shutil.copytree(backbone, tmp_path / "copy")
    network, pictures = Backbone.named(folder, 15), np.zeros((1, 56, 56, 3), np.uint8)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(
        json.dumps(config | {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}})
    )
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(ModelError, match="has changed"):
        network(pictures, "cpu")
    with pytest.raises(ModelError, match="cannot use this backbone"):
        Backbone.named(folder, 15)
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(ModelError, match=r"needs config\.json and model\.safetensors"):
        Backbone.named(folder, 15)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("name", "width"), [("microsoft/xclip-base-patch32", 512), ("facebook/dinov2-small", 384)])
def test_the_pretrained_backbones_work_offline_and_in_any_precision(name, width, monkeypatch):
    try:
        folder = huggingface_hub.snapshot_download(name, allow_patterns=backbones.FILES)
    except OSError:
        pytest.skip("needs Hugging Face")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    network = Backbone.named(name, 15)
    pictures = np.array([tinted("up", tint, 0)[0].repeat(2, 0).repeat(2, 1)[:224, :224] for tint in ("red", "green")])
    outputs = []
    for kind in (torch.float32, torch.bfloat16):
        monkeypatch.setattr(backbones, "quickest_type", lambda _, kind=kind: kind)
        monkeypatch.setattr("kinetrace.features.deep.running.quickest_type", lambda _, kind=kind: kind)
        outputs += [*network(pictures, "cpu")]
        backbones.loaded.cache_clear()
    likeness = np.corrcoef(outputs)
    assert (folder.endswith(network.revision), len(outputs[0])) == (True, width)
    assert min(likeness[0, 2], likeness[1, 3]) > 0.995 > likeness[0, 1]


def test_at_full_width_the_network_is_googlenet():
    network = InceptionNet(1, 101).eval()
    assert network(torch.zeros(1, 15, 240, 320)).shape == (1, 1024)
    assert sum(each.numel() for each in network.body.parameters()) == pytest.approx(6.0e6, rel=0.01)


def test_inception_learns_and_a_stopped_training_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    clips, seen = write_clips(tmp_path / "clips", {"right": 6, "up": 6}), []
    options = SMALL | {"epochs": 25, "jobs": 1}
    kinetrace.train(clips, cache=False, **options).save(tmp_path / "unbroken.kt")

    def progress(stage, done, total):
        if stage == "Training the network":
            seen.append(done)
            if seen == list(range(51)):
                raise KeyboardInterrupt

    monkeypatch.setattr(fitting, "CHECKPOINT_SECONDS", 0.3)
    with pytest.raises(KeyboardInterrupt):
        kinetrace.train(clips, cache=tmp_path / "cache", progress=progress, **options)
    kinetrace.train(clips, cache=tmp_path / "cache", progress=progress, **options).save(tmp_path / "resumed.kt")
    assert 0 < seen[51] <= 50
    assert (tmp_path / "resumed.kt").read_bytes() == (tmp_path / "unbroken.kt").read_bytes()
    model = kinetrace.load(tmp_path / "resumed.kt")
    assert [model.predict(moving_patch(name, 777), 25).label for name in ("right", "up", "still")] == [
        "right",
        "up",
        None,
    ]
    assert [segment.label for segment in model.detect(clips / "up" / "a0.mp4")] == ["up"]


def test_inception_is_calibrated_on_clips_that_its_network_never_saw(clips, monkeypatch):
    taught, calibrated, takes_of, fit = [], [], trainer.takes_of, ClipHead.fit
    monkeypatch.setattr(trainer, "takes_of", lambda *given: taught.extend(takes_of(*given)) or taught)
    monkeypatch.setattr(ClipHead, "fit", lambda *given: calibrated.extend(given[2]) or fit(*given))
    kinetrace.train(clips, epochs=1, **SMALL)
    paths = sorted(clips.glob("*/*"))
    held_out = {path for path, fold in zip(paths, calibrated, strict=True) if fold != NEVER_HELD_OUT}
    assert held_out == set(paths) - {part.source.path for part, _ in taught}
    assert len(held_out) >= 2


def test_inception_learns_from_recordings(recordings):
    model = kinetrace.train(recordings, labels=recordings / "labels.csv", epochs=6, jobs=1, **SMALL)
    found = model.detect(recordings / "take0.mp4")
    assert {each.label for each in found if each.start < 2 < each.end} == {"shake"}


def test_without_the_extra_the_rest_works_and_the_remedy_is_named(clips, model_path):
    script = "import sys; sys.modules['torch'] = None; from kinetrace.cli import main; main()"
    run = lambda *words: subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True)  # noqa: E731
    refused = run("train", clips, "-o", model_path.with_name("unused.kt"), "--method", "fusion")
    assert (refused.returncode, '".[deep]"' in refused.stderr) == (2, True)
    assert run("predict", model_path, clips / "up" / "a0.mp4").returncode == 0


@pytest.mark.skipif(torch.backends.mps.is_available(), reason="needs a machine without an Apple GPU")
def test_a_missing_device_is_named(fused):
    with pytest.raises(UsageError, match="no mps device"):
        kinetrace.load(fused, device="mps").predict(tinted("up", "red", 0), 25)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_gives_the_labels_of_the_cpu(fused, clips):
    for model in (kinetrace.load(fused), kinetrace.train(clips, device="cuda", epochs=40, **SMALL)):
        for frames in (tinted("up", "red", 5), tinted("left", "green", 6)):
            assert model.on("cuda").predict(frames, 25).label == model.on("cpu").predict(frames, 25).label


@pytest.mark.parametrize("share", [0.3, 0.5])
def test_a_still_clip_gets_a_cautious_label_only_where_looks_tell_much(fused, share):
    model = kinetrace.load(fused)
    svm = replace(model.clip_head.svm, network_share=share)
    found = replace(model, clip_head=replace(model.clip_head, svm=svm)).predict(tinted("still", "green", 0), 25)
    assert (found.label or "none").endswith("green" if share == 0.5 else "none")
    assert found.confidence < 0.5
