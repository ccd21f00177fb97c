"""Generated feature sequences with events at known times."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from kinetrace.data.dataset import Recording
from kinetrace.data.events import Event
from kinetrace.data.sequences import FeatureSequence, Steps
from kinetrace.runtime.spans import Span
from kinetrace.video.files import VideoFile

STEP, WIDTH = 0.2, 24
AXES = np.eye(WIDTH)
# An action goes through its poses at an even pace. "lift" and "drop" differ only in their order.
POSES = {"lift": AXES[[0, 1, 2]], "drop": AXES[[2, 1, 0]], "walk": AXES[[3]], "wave": AXES[[4]], "tap": 2 * AXES[[5]]}


def planted(number, seconds, events, noise=0.15, group=None):
    """A watched recording and its sequence, from events (label, start, end). Nothing moves between them.

    Each video has an offset of its own, as a room or a person gives it.
    """
    random, count = np.random.default_rng(number), round(seconds / STEP)
    values, motion = random.normal(0, noise, (count, WIDTH)) + random.normal(0, 0.05, WIDTH), np.zeros(count, int)
    for label, start, end in events:
        first, stop = (
            (round(start / STEP), round(end / STEP)) if end > start else (int(start / STEP), int(start / STEP) + 1)
        )
        values[first:stop] += POSES[label][np.arange(stop - first) * len(POSES[label]) // (stop - first)]
        motion[first:stop] = 99
    steps = Steps(np.arange(count), np.full(count, STEP), np.ones(count, bool), motion)
    labels = [Event(*event) for event in sorted(events, key=lambda event: event[1])]
    return (
        Recording(VideoFile(Path(f"{number}.mp4")), seconds, labels, [Span(0, seconds)], group),
        FeatureSequence(steps, values.astype(np.float16), {"motion": slice(0, WIDTH)}, STEP, 0),
    )


def with_gap(sequence, start, end):
    """The same with some seconds missing."""
    steps = sequence.steps
    kept = (steps.index < round(start / STEP)) | (steps.index >= round(end / STEP))
    return replace(sequence, steps=steps[kept], values=sequence.values[kept])
