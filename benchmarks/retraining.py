"""What a change of labels costs, what is stored, and the memory of training on many hours."""

import logging
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import KINETRACE, parser_for, report, run

import kinetrace
from kinetrace.data.dataset import Recording
from kinetrace.data.events import Event
from kinetrace.data.sequences import FeatureSequence, Steps
from kinetrace.options import Options
from kinetrace.runtime.files import Spool
from kinetrace.runtime.spans import Span
from kinetrace.runtime.workers import open_workers
from kinetrace.training.detectors import fit_detector
from kinetrace.video.files import VideoFile


def relabelled(source, target, label):
    """Every twentieth event gets another label."""
    rows = [row.split(",") for row in source.read_text().splitlines()]
    for row in rows[20::20]:
        row[3] = label
    target.write_text("\n".join(map(",".join, rows)))
    return target


def megabytes(folder):
    return sum(path.stat().st_size for path in Path(folder).iterdir()) / 1e6


def loop(data, work):
    folder, model = data / "suturing", work / "suturing.kt"
    with tempfile.TemporaryDirectory() as cache:
        costs = []
        for labels in (folder / "labels.csv", relabelled(folder / "labels.csv", work / "changed.csv", "G1")):
            commands = (["train", folder, "--labels", labels, "-o", model], ["detect", model, folder])
            costs.append(sum(run(*KINETRACE, *words, KINETRACE_CACHE=cache).cpu for words in commands))
        report("train and detect; again with other labels", "{:.0f}; {:.1f} CPU s".format(*costs))
        report("  share of the first time", f"{costs[1] / costs[0]:.3f}")

        seconds = []
        for label in ("G2", "G3", "G4", "G5"):
            labels, start = relabelled(folder / "labels.csv", work / "changed.csv", label), time.perf_counter()
            trained = kinetrace.train(folder, labels=labels, cache=cache)
            scores = [trained.scores(path, cache=cache) for path in sorted(folder.glob("*.avi"))]
            seconds.append(time.perf_counter() - start)
        report("kinetrace.train and Model.scores of all, again", f"{np.median(seconds[1:]):.1f} s")
    with tempfile.TemporaryDirectory() as cache:
        run(*KINETRACE, "detect", model, folder, KINETRACE_CACHE=cache)
        hours = sum(each.times[-1] for each in scores) / 3600
        report(
            "Stored for an hour; the model", f"{megabytes(cache) / hours:.1f} MB; {model.stat().st_size / 1e6:.1f} MB"
        )


def fit_generated(hours):
    """Ten actions of 2 to 12 s, in recordings of an hour. The sequences wait on disk, as those of videos do."""
    random, spool, recordings, sequences, count = np.random.default_rng(0), Spool(), [], [], 18_000
    streams = {
        "motion": slice(0, 256),
        "posture": slice(256, 304),
        "flow": slice(304, 336),
        "boundaries": slice(336, 400),
    }
    looks, classes = random.normal(0, 0.005, (11, 400)), list("abcdefghij")
    for hour in range(hours):
        edges = np.unique(np.r_[0, random.integers(10, 60, count // 10).cumsum()].clip(0, count))
        states = random.integers(1, 11, len(edges) - 1).cumsum() % 11
        events = [Event(classes[state], *(edges[at : at + 2] / 5)) for at, state in enumerate(states) if state < 10]
        recordings.append(Recording(VideoFile(Path(f"{hour}.mp4")), 3600, events, [Span(0, 3600)]))
        values = looks[states.repeat(np.diff(edges))] + random.normal(0, 0.05, (count, 400))
        steps = Steps(np.arange(count), np.full(count, 0.2), np.ones(count, bool), np.full(count, 99))
        sequences.append(FeatureSequence(steps, spool.put(values.astype(np.float16)), streams, 0.2, 0))
    with open_workers(cache=False) as workers:
        fit_detector(recordings, sequences, classes, Options(), workers)


def hundred_hours(data, work):
    result = run(
        sys.executable, "-c", "from retraining import *; fit_generated(100)", PYTHONPATH=str(Path(__file__).parent)
    )
    report("The heads, on 100 hours of generated sequences", f"{result.wall:.0f} s, {result.peak_megabytes:.0f} MB")


TRIALS = {trial.__name__: trial for trial in (loop, hundred_hours)}


def main():
    arguments = parser_for(__doc__, TRIALS).parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    logging.disable()
    for name in arguments.sets:
        TRIALS[name](arguments.data, arguments.work)


if __name__ == "__main__":
    main()
