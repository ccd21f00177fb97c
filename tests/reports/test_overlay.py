import numpy as np
import pytest
from footage import performance, write

import kinetrace
from kinetrace.embedding.analysis import Part
from kinetrace.errors import UsageError
from kinetrace.features.steps import Chunk
from kinetrace.reports.explanation import Explainer
from kinetrace.video.sources import as_source

FRAMES = performance([("", 1), ("nod spin", 3), ("", 1)], 31)[0]


def test_the_credits_of_all_descriptors_add_up_to_the_score(detector):
    rows = Chunk.of(list(detector.embedder.analysis.steps(Part(as_source(FRAMES, 25))))[10:13]).descriptors
    encoder, statistics = detector.embedder.encoder, detector.embedder.encoder.statistics(rows)
    vector = encoder.vector(statistics)
    vector[[values.stop - 1 for _, values in encoder.slices]] = 0
    for weights in Explainer(detector).weights(None).values():
        credits = encoder.credits(statistics, weights, rows)
        assert sum(map(sum, credits.values())) == pytest.approx(weights @ vector, abs=0.01)


@pytest.mark.parametrize(("action", "on_the_left"), [("nod", True), ("spin", False)])
def test_an_action_is_credited_to_the_square_that_does_it(detector, action, on_the_left):
    found = Explainer(detector).credited(as_source(FRAMES, 25), lambda time: [action] * (1.5 < time < 3.5))
    sides = np.array(
        [np.bincount((each.step.geometry["points"][:, 0, 0] < 80) == on_the_left, each.credits, 2) for each in found]
    )
    other, own = sides.sum(axis=0)
    assert (len(sides), own > 2 * abs(other)) == (9, True)


@pytest.mark.parametrize("explain", [False, True])
def test_the_video_is_rendered_with_labels_while_they_last(detector, tmp_path, explain):
    video = write(tmp_path / "take.mp4", FRAMES)
    # Spins touch in the training labels, so without a shortest gap a long one would be counted as repetitions.
    events = kinetrace.review(detector.adjusted(min_gap=0.4), video, render=tmp_path / "shown.mp4", explain=explain)
    assert sorted(event.label for event in events) == ["nod", "spin"]
    pictures = list(as_source(tmp_path / "shown.mp4").pictures())
    assert [picture.time for picture in pictures] == pytest.approx(np.arange(125) / 25)
    before, during = (pictures[at].frame.to_ndarray(format="rgb24").astype(int) for at in (5, 60))
    assert np.abs(before[:100, :, 1] - FRAMES[5, :100]).mean() < 3
    assert np.median(during[5:17, 9:40]) < 70
    assert ((during[36:100, :, 0] - during[36:100, :, 2] > 60).sum() > 50) == explain


def test_what_cannot_be_explained_is_refused_first(clips, tmp_path):
    with pytest.raises(UsageError, match="can be explained"):
        kinetrace.review(
            kinetrace.train(clips, method="hybrid", words=8), "none.mp4", render=tmp_path / "a.mp4", explain=True
        )
