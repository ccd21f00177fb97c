from dataclasses import replace

import numpy as np
import pytest
from planted import planted

import kinetrace
from kinetrace.data.dataset import Recording
from kinetrace.embedding.analysis import Analysis, Part
from kinetrace.embedding.sequence_store import embed_videos
from kinetrace.errors import DataError, UsageError
from kinetrace.io.examples import Examples
from kinetrace.options import Options
from kinetrace.runtime.spans import Span
from kinetrace.runtime.workers import Workers, open_workers
from kinetrace.training.detectors import fit_detector
from kinetrace.training.unlabelled import fit_embedder, fit_model, near_watched
from kinetrace.video.files import VideoFile


def sequences_of(embedder, recordings):
    with open_workers(cache=True) as workers:
        plans = embedder.analysis.plan([Part(each.video) for each in recordings], workers)
        return list(embed_videos(embedder, plans, workers))


@pytest.fixture(scope="module")
def labelled(recordings):
    examples = Examples(recordings, kinetrace.Labels(recordings / "labels.csv"), None, None, "name")
    return examples.load(None, Workers()).recordings


def test_a_bounded_embedder_reads_no_more_and_still_tells_the_actions_apart(labelled, monkeypatch, tmp_path):
    read, steps = set(), Analysis.steps
    monkeypatch.setattr(Analysis, "steps", lambda self, part, *rest: read.add(part.source) or steps(self, part, *rest))
    videos = [each.video for each in labelled]
    embedder = fit_embedder([VideoFile(tmp_path / "absent.mp4"), *videos], Workers(), max_seconds=20, max_videos=2)
    assert sum(source.duration() for source in read) == pytest.approx(20)
    assert len({source.path for source in read}) == 2

    sequences = sequences_of(embedder, labelled)
    model = fit_model(embedder, labelled[:2], sequences[:2], Workers())
    found = model.timeline(model.detector.scores("", sequences[2])).events
    assert sorted(each.label for each in found) == sorted(each.label for each in labelled[2].events)


def test_a_model_from_sequences_is_the_one_that_train_makes(detector, labelled, tmp_path):
    sequences = sequences_of(detector.embedder, labelled)
    gone = [replace(each, video=VideoFile(tmp_path / each.path.name)) for each in labelled]
    unwatched = Recording(VideoFile(tmp_path / "new.mp4"), 9.0, [], [])
    fit_model(detector.embedder, [*gone, unwatched], [*sequences, sequences[0]], Workers()).save(tmp_path / "model.kt")
    model = kinetrace.load(tmp_path / "model.kt")
    assert (model.actions, model.time_used) == (detector.actions, detector.time_used)
    assert model.detect(labelled[0].path) == detector.detect(labelled[0].path)


def test_clips_and_a_background_class_make_a_model_too(model, clips):
    recordings = [Recording.clip(VideoFile(path), path.parent.name) for path in sorted(clips.glob("*/*"))]
    fitted = fit_model(
        model.embedder, recordings, sequences_of(model.embedder, recordings), Workers(), background=["up"]
    )
    assert [(each.name, each.examples, each.background) for each in fitted.actions] == [
        ("left", 4, False),
        ("right", 4, False),
        ("up", 4, True),
    ]
    assert fitted.predict(clips / "right" / "a0.mp4").label == "right"


def test_leaving_out_what_is_far_from_the_labels_changes_no_score():
    recording, sequence = planted(0, 900, [("lift", at, at + 3) for at in (*range(100, 150, 8), *range(700, 750, 8))])
    recording = replace(recording, watched=[Span(95, 155), Span(695, 755)])
    near = near_watched(recording, sequence)
    whole, cut = (
        fit_detector([recording], [each], ["lift"], Options(), Workers(1)).scores("", sequence).probabilities
        for each in (sequence, near)
    )
    assert len(near) < len(sequence) / 3
    np.testing.assert_allclose(cut, whole, atol=1e-3)


def test_what_cannot_be_learned_from_is_refused(detector, tmp_path):
    with pytest.raises(DataError, match=r"absent\.mp4"):
        fit_embedder([VideoFile(tmp_path / "absent.mp4")], Workers())
    with pytest.raises(UsageError, match="needs labels"):
        fit_embedder([], Workers(), options=Options("inception"))
    with pytest.raises(DataError, match="no events"):
        fit_model(detector.embedder, *zip(planted(0, 10, []), strict=True), Workers())
