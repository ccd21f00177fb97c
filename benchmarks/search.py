"""Search by example: its precision among other people's videos, and its speed on 100 hours."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import parser_for, report
from embedded import SETS, embedded

from kinetrace.data.sequences import FeatureSequence, Steps
from kinetrace.errors import UsageError
from kinetrace.inference.search import find_similar
from kinetrace.runtime.files import Spool
from kinetrace.runtime.workers import Workers
from kinetrace.video.files import VideoFile

TOP, INSTANT_TOLERANCE = 10, 0.3
HOURS, STEPS_PER_HOUR, COLUMNS = 100, 18_000, 400


def overlap(match, event):
    """The IoU, if more than half of the match lies in the event, and otherwise 0. An instant must be near."""
    if not event.duration:
        return float(abs(match.start - event.start) <= INSTANT_TOLERANCE)
    shared = min(match.end, event.end) - max(match.start, event.start)
    whole = max(match.end, event.end) - min(match.start, event.start)
    return shared / whole if shared > (match.end - match.start) / 2 else 0.0


def precision(arguments, name):
    """Every labelled event is an example in turn, and the videos of the other groups are searched.

    A match is right if it lies in an event of the example's action that no better match has found.
    """
    _, recordings, sequences = embedded(arguments, name)
    truth, workers = {each.video.name: each.events for each in recordings}, Workers(arguments.jobs)
    right, possible, overlaps, repeats = [], [], [], []
    for recording, sequence in zip(recordings, sequences, strict=True):
        others = [
            (one.video, own) for one, own in zip(recordings, sequences, strict=True) if one.group != recording.group
        ]
        for example in recording.events:
            matches = []
            try:
                matches = find_similar((recording.video, sequence), example.start, example.end, others, TOP, workers)
            except UsageError as error:
                report("  an example that finds nothing", str(error))
            hits = [
                ((match.video, event), value)
                for match in matches
                for event in truth[match.video]
                if event.label == example.label and (value := overlap(match, event))
            ]
            found = dict(reversed(hits))
            right.append(len(found) / TOP)
            repeats.append((len(hits) - len(found)) / TOP)
            overlaps += found.values()
            alike = sum(event.label == example.label for video, _ in others for event in truth[video.name])
            possible.append(min(alike, TOP) / TOP)
    report(
        f"{name}, {len(right)} examples: precision at {TOP}", f"{np.mean(right):.3f} of at most {np.mean(possible):.3f}"
    )
    report("  second matches in one event", f"{np.mean(repeats):.3f}")
    report("  mean overlap (IoU) of the right ones", f"{np.mean(overlaps):.2f}")


def speed(arguments):
    """The sequences are smoothed noise, and lie in a temporary file as those of real videos do."""
    random, spool = np.random.default_rng(0), Spool()
    noise = random.standard_normal((2 * STEPS_PER_HOUR + 4, COLUMNS), np.float32)
    values = (0.02 * sum(noise[shift:][: 2 * STEPS_PER_HOUR] for shift in range(5))).astype(np.float16)
    index = np.arange(STEPS_PER_HOUR)
    steps = Steps(index, np.full(len(index), 0.2), np.ones(len(index), bool), np.full(len(index), 100))
    first = FeatureSequence(steps, values[:STEPS_PER_HOUR], {"motion": slice(0, COLUMNS)}, 0.2, 0)
    searched = [
        (
            VideoFile(Path(f"{hour}.mp4")),
            replace(first, values=spool.put(np.roll(values[hour:][: len(index)], hour, 1))),
        )
        for hour in range(HOURS)
    ]
    workers = Workers(arguments.jobs)
    find_similar(searched[0], 60, 63, searched[:2], TOP, workers)  # This loads the libraries.
    for seconds in (0, 3, 60):
        times = []
        for start in (100, 200, 300):
            wall, cpu = time.perf_counter(), time.process_time()
            find_similar(searched[0], start, start + seconds, searched, TOP, workers)
            times.append((time.perf_counter() - wall, time.process_time() - cpu))
        report(f"{HOURS} hours, an example of {seconds} s", "{:.2f} s, {:.2f} CPU s".format(*np.median(times, axis=0)))


if __name__ == "__main__":
    parser = parser_for(__doc__, ["speed", *SETS])
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    for name in arguments.sets:
        if name == "speed":
            speed(arguments)
        else:
            precision(arguments, name)
