"""The loop of labelling, training, correcting and training again."""

import json
import shutil

import numpy as np
import pytest
from footage import SHARED, needs_shared, patch_along, performance, write

import kinetrace
from kinetrace.errors import UsageError
from kinetrace.video.sources import as_source


def labels_of(events):
    return [event.label for event in events]


def saved(model, path):
    model.save(path)
    return path.read_bytes()


@pytest.fixture(scope="module")
def swings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("swings")
    for action in ("shake", "nod"):
        for actor in range(4):
            write(folder / action / f"a{actor}.mp4", performance([(action, 2)], actor)[0])
    return folder


def test_other_labels_need_no_video_and_give_the_model_of_a_fresh_training(recordings, tmp_path, extractions):
    cache, text = tmp_path / "cache", (recordings / "labels.csv").read_text()
    kinetrace.train(recordings, labels=recordings / "labels.csv", cache=cache)
    kept = [line for line in text.replace("shake", "wobble").splitlines() if "spin" not in line]
    (tmp_path / "new.csv").write_text("\n".join(kept))
    extractions.clear()
    stages = set()
    model = kinetrace.train(
        recordings, labels=tmp_path / "new.csv", cache=cache, progress=lambda *at: stages.add(at[0])
    )
    assert labels_of(model.detect(recordings / "take0.mp4", cache=cache)) == ["wobble", "nod", "nod", "wobble"]
    assert (extractions, stages & {"Learning the vocabulary", "Learning the projections"}) == ([], set())
    fresh = kinetrace.train(recordings, labels=tmp_path / "new.csv", cache=False)
    assert saved(fresh, tmp_path / "fresh.kt") == saved(model, tmp_path / "model.kt")


def test_with_an_earlier_model_only_a_new_video_is_read(recordings, command, tmp_path, extractions):
    folder, options = shutil.copytree(recordings, tmp_path / "videos"), ["--cache", tmp_path / "cache"]
    options += ["--labels", folder / "labels.csv"]
    command("train", folder, "-o", tmp_path / "m.kt", *options)
    frames, events = performance([("", 1), *[("circle", 2), ("", 2)] * 3], 7)
    write(folder / "new.mp4", frames)
    with (folder / "labels.csv").open("a") as file:
        file.writelines(f"\nnew.mp4,{start},{end},{label}" for label, start, end in events)
    extractions.clear()
    assert command("train", folder, "-o", tmp_path / "m.kt", "--from", tmp_path / "m.kt", *options).exit_code == 0
    assert [name[-7:] for name, _ in extractions] == ["new.mp4"]
    found = kinetrace.load(tmp_path / "m.kt").detect(performance([("circle", 2), ("", 2), ("nod", 2)], 7)[0], 25)
    assert labels_of(found) == ["circle", "nod"]


@pytest.mark.parametrize("options", [{"size": 120}, {"method": "hybrid"}, {"words": 8}])
def test_what_an_earlier_model_fixes_cannot_be_changed(detector, options):
    with pytest.raises(UsageError, match="earlier model"):
        kinetrace.train("nowhere", from_model=detector, **options)


def test_a_model_of_clip_folders_takes_corrections_twice(swings, tmp_path):
    frames, _ = performance([("", 1), *[("circle", 2), ("", 1), ("nod", 2), ("", 1)] * 2], 8)
    video, review = write(tmp_path / "new" / "take.mp4", frames), tmp_path / "review.csv"
    header, model = "video,start,end,label\nnew/take.mp4,0,13,watched\n", kinetrace.train(swings)
    nods = "new/take.mp4,4,6,nod\nnew/take.mp4,10,12,nod\n"
    for circles, expected in (
        ("new/take.mp4,1,3,shake\nnew/take.mp4,7,9,shake", ["shake", "nod"] * 2),
        ("", ["nod"] * 2),
    ):
        review.write_text(header + nods + circles)
        model = kinetrace.train(swings, corrections=review, from_model=model)
        assert labels_of(model.detect(video)) == expected
        assert model.predict(performance([("shake", 2)], 9)[0], 25).label == "shake"


@pytest.mark.parametrize(("folder", "options"), [("Background", []), ("other", ["--background", "other"])])
def test_a_background_class_is_an_answer_and_no_event(swings, command, tmp_path, folder, options):
    clips = shutil.copytree(swings, tmp_path / "clips")
    for actor in range(4):
        write(clips / folder / f"a{actor}.mp4", performance([("circle", 2)], actor)[0])
    assert command("train", clips, "-o", tmp_path / "m.kt", *options).exit_code == 0
    video = write(tmp_path / "take.mp4", performance([("nod", 2), ("circle", 3), ("shake", 2)], 9)[0])
    model = kinetrace.load(tmp_path / "m.kt")
    assert model.predict(performance([("circle", 2)], 9)[0], 25).label == folder
    assert labels_of(model.detect(video)) == ["nod", "shake"]
    summary = json.loads(command("detect", tmp_path / "m.kt", video, "--summary", "--json").stdout)
    assert [row["label"] for row in summary] == ["nod", "shake"]


def test_a_class_of_one_clip_is_detected(swings, tmp_path):
    clips = shutil.copytree(swings, tmp_path / "clips")
    write(clips / "spin" / "a0.mp4", performance([("spin", 2)])[0])
    model = kinetrace.train(clips, groups=r"a(\d)")
    assert [labels_of(model.detect(clips / name / "a0.mp4")) for name in model.classes] == [
        ["nod"],
        ["shake"],
        ["spin"],
    ]


@needs_shared
def test_a_class_whose_groups_would_share_a_fold_is_detected(tmp_path):
    people = {"boxing": "01 04 16 20 21 25", "handclapping": "01 19", "handwaving": "01 07 18"}
    for action, numbers in people.items():
        for path in (path for path in (SHARED / "kth" / action).iterdir() if path.name[6:8] in numbers):
            frames = [picture.frame.to_ndarray(format="gray") for picture in as_source(path).pictures()]
            write(tmp_path / action / f"{path.stem}.mp4", frames[:150])
    model = kinetrace.train(tmp_path)
    for path in tmp_path.glob("*/*"):
        assert sum(event.duration for event in model.detect(path) if event.label == path.parent.name) > 4, path


def lifts(lengths, seed):
    """A square that goes round once for each length, in frames, with a rest before and after."""
    angles = np.concatenate([np.zeros(25), *(np.arange(each) * 2 * np.pi / each for each in lengths), np.zeros(25)])
    return patch_along(np.c_[60 + 25 * np.sin(angles), 42 + 25 * np.cos(angles)], seed)


def test_repetitions_that_touch_are_counted_in_training_detection_and_live(tmp_path):
    random, lines = np.random.default_rng(0), ["video,start,end,label"]
    for take in range(4):
        write(tmp_path / f"{take}.mp4", lifts(lengths := random.integers(30, 45, 6), take))
        edges = 1 + np.cumsum([0, *lengths]) / 25
        lines += [f"{take}.mp4,,,watched", *(f"{take}.mp4,{edges[at]},{edges[at + 1]},lift" for at in range(6))]
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    model = kinetrace.train(tmp_path, labels=tmp_path / "labels.csv")
    assert model.actions[0].examples == 24
    for count in (1, 10):
        frames = lifts(lengths := random.integers(30, 45, count), 20 + count)
        np.testing.assert_allclose(
            [event.end for event in model.detect(frames, 25)], 1 + lengths.cumsum() / 25, atol=0.4
        )
        watcher = model.watcher()
        live = [event for at, frame in enumerate(frames) for event in watcher.push(frame, at / 25)] + watcher.finish()
        assert [event.event for event in live] == ["start", "end"] * count
