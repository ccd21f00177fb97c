import cv2
import numpy as np
import pytest
from footage import performance, write, write_recordings

import kinetrace
from kinetrace.embedding import analysis
from kinetrace.embedding.analysis import Part
from kinetrace.errors import DataError, UsageError
from kinetrace.runtime.cache import Cache
from kinetrace.runtime.spans import Span
from kinetrace.video.sources import as_source

SCRIPT = [("nod", 2), ("", 2), ("shake", 3), ("spin", 2), ("", 1.6), ("nod spin", 2.4)]


def assert_found(segments, events, margin=0.35):
    found = sorted((segment.label, segment.start, segment.end) for segment in segments)
    assert [label for label, *_ in found] == [label for label, *_ in sorted(events)]
    np.testing.assert_allclose([times for _, *times in found], [times for _, *times in sorted(events)], atol=margin)


def trained(folder, script, **options):
    return kinetrace.train(folder, labels=write_recordings(folder, script, **options) / "labels.csv")


def test_overlapping_actions_are_found_from_the_first_second_to_the_last(detector):
    frames, events = performance(SCRIPT, seed=50)
    segments = detector.detect(frames, 25)
    assert_found(segments, events)
    assert (segments[0].start, segments[-1].end) == (0, 13)
    assert [segment.label for segment in detector.detect(frames, 25, min_event=2.8)] == ["shake"]
    assert [segment.label for segment in detector.detect(frames, 25, min_gap=2.5)].count("spin") == 1


def test_the_time_used_is_counted(detector):
    assert [(action.name, action.examples, action.seconds) for action in detector.actions] == [
        ("nod", 6, 12),
        ("shake", 6, 10.8),
        ("spin", 6, 10.8),
    ]
    assert (detector.time_used.background, detector.time_used.unused) == (pytest.approx(18.6), 0)


def test_a_model_of_recordings_labels_clips_too(detector):
    assert detector.predict(performance([("shake", 2)], 50)[0], 25).label == "shake"
    assert "nothing moves" in detector.predict(performance([("", 2)], 50)[0], 25).reason


def test_the_timeline_is_the_same_in_parts_and_on_any_number_of_threads(detector, tmp_path, monkeypatch, extractions):
    frames = performance(SCRIPT, seed=50)[0]
    noisy = frames + np.random.default_rng(0).integers(0, 3, frames.shape, np.uint8) * (frames < 250)
    path = write(tmp_path / "long.mp4", noisy, options={"g": "20", "crf": "8"})
    whole = detector.detect(path, jobs=1, cache=False)
    monkeypatch.setattr(analysis, "PART_SECONDS", 3)
    assert len(detector.embedder.analysis.parts(Part(as_source(path)), Cache())) == 4
    assert detector.detect(path, jobs=1, cache=False) == detector.detect(path, jobs=3, cache=False) == whole
    assert len(extractions) == 1 + 4 + 4


def test_a_model_of_clips_leaves_other_activities_and_empty_scenes_alone(tmp_path):
    for name in ("shake", "nod"):
        for seed in range(6):
            write(tmp_path / name / f"{seed}.mp4", performance([(name, 2)], seed)[0])
    frames, events = performance(
        [("shake", 3), ("", 3), ("flash", 0.4), ("", 1), ("circle", 3), ("", 1), ("nod", 3)], seed=2
    )
    assert_found(kinetrace.train(tmp_path).detect(frames, 25), [events[0], events[-1]], margin=0.55)


def test_resting_is_told_from_an_empty_scene(tmp_path):
    script = [("rest", 3), ("", 3), ("shake", 2), ("rest", 2), ("", 2), ("shake", 2)]
    frames, events = performance([("", 3), ("rest", 4), ("", 3), ("shake", 2)], seed=1)
    assert_found(trained(tmp_path, script).detect(frames, 25), events, margin=0.6)


def test_instants_come_out_as_instants(tmp_path):
    model = trained(tmp_path, [("flash", 0.4), ("", 3), ("flash", 0.4), ("", 2), ("nod", 2), ("", 2)])
    frames, events = performance([("", 2), ("flash", 0.4), ("", 1.6), ("flash", 0.4), ("", 3), ("nod", 2)], seed=50)
    segments = model.detect(frames, 25)
    assert_found(segments, events)
    assert [segment.start == segment.end for segment in segments] == [True, True, False]


def test_quick_repeats_stay_apart_and_a_long_event_stays_whole(tmp_path):
    model = trained(tmp_path, [("nod", 0.8), ("", 0.4)] * 5)
    frames, events = performance([("", 1), *[("nod", 0.8), ("", 0.4)] * 4, ("nod", 5), ("", 1)], seed=50)
    assert_found(model.detect(frames, 25), events)


def test_what_was_not_watched_is_not_learned_as_background(tmp_path):
    frames, events = performance([("shake", 2), ("", 2), ("nod", 2), ("", 2)] * 6)
    write(tmp_path / "hour.mp4", frames)
    (tmp_path / "hour.csv").write_text(
        "\n".join(["label,start,end", *(",".join(map(str, event)) for event in events[:4])])
    )
    model = kinetrace.train(tmp_path, labels=tmp_path / "hour.csv")
    assert (model.time_used.background, model.time_used.unused) == (6, 34)
    assert_found(model.detect(tmp_path / "hour.mp4"), events)


def test_one_action_with_no_background_is_refused_with_the_remedy(tmp_path):
    with pytest.raises(DataError, match="labelled 'watched'"):
        trained(tmp_path, [("nod", 3), ("", 3)], count=1, watched=False)


def test_a_sample_of_steps_equals_those_of_a_whole_pass(detector):
    source = as_source(performance(SCRIPT)[0], 25)
    whole = {step.index: step.descriptors["motion"] for step in detector.embedder.analysis.steps(Part(source))}
    some = list(detector.embedder.analysis.steps(Part(source, (Span(3, 5), Span(25, 28), Span(60, 62)))))
    assert [step.index for step in some] == [3, 4, 25, 26, 27, 60, 61]
    assert all(np.array_equal(step.descriptors["motion"], whole[step.index]) for step in some)


def test_frames_pushed_one_at_a_time_give_the_same_events_promptly(detector):
    (frames, events), watcher, reports = performance(SCRIPT, seed=50), detector.watcher(), []
    for index, frame in enumerate(frames):
        reports += [(event, index / 25) for event in watcher.push(frame, index / 25)]
    reports += [(event, 13) for event in watcher.finish()]
    for label, start, end in events:
        [(began, known)] = [
            (e, now) for e, now in reports if (e.event, e.label) == ("start", label) and abs(e.time - start) < 0.4
        ]
        assert began.time < known < start + 1.5
        assert any((e.event, e.label) == ("end", label) and abs(e.time - end) < 0.4 for e, _ in reports)
    assert len(reports) == 2 * len(events)
    with pytest.raises(UsageError, match="must not go back"):
        watcher.push(frames[0], 1.0)


def test_a_folder_of_frames_is_a_video(detector, tmp_path):
    frames = performance([("", 1), ("nod", 2)], seed=50)[0]
    for number, frame in enumerate(frames, 1):
        cv2.imwrite(str(tmp_path / f"{number}.png"), frame)
    by_folder, by_array = detector.detect(tmp_path, 25), detector.detect(frames, 25)
    assert [(s.label, s.start, s.end) for s in by_folder] == [(s.label, s.start, s.end) for s in by_array] != []
