"""What a scorer gains by labelling the suggested stretches, and how long suggestions take."""

import logging
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import parser_for, report
from embedded import embedded

from kinetrace.data.dataset import Recording
from kinetrace.data.events import Event
from kinetrace.data.sequences import Steps
from kinetrace.errors import DataError
from kinetrace.evaluation.label_folds import labelled_within
from kinetrace.evaluation.timelines import Detected, TimelineScores
from kinetrace.runtime.files import Spool
from kinetrace.runtime.spans import Span, union
from kinetrace.runtime.workers import Workers
from kinetrace.training.suggestions import DEFAULT_SECONDS, suggest
from kinetrace.training.unlabelled import fit_model
from kinetrace.video.files import VideoFile

ROUNDS = 5
# The seconds that are labelled, and the groups that are tested at a time.
BUDGETS = {"suturing": (600, 2), "weizmann-joined": (80, 3), "repetitions": (90, 5)}
IDLE_HOURS, IDLE_BUDGET, PAUSE_SECONDS, RARE_EVERY = 2, 175, 56, 15


def labelled(recordings, seen):
    """The scorer labels only what lies within the stretches, and nothing where the data set has no labels."""
    return [labelled_within(recording, union(spans)) for recording, spans in zip(recordings, seen, strict=True)]


def scores_on(model, sequences):
    return [model.detector.scores("", sequence) for sequence in sequences]


def spent_on(pieces, seconds, seen):
    """Adds (recording's number, start, end) to what was `seen`, until that is so many seconds."""
    left = seconds - sum(end - start for spans in seen for start, end in spans)
    for index, start, end in pieces:
        if left > 0.01:
            seen[index].append(Span(start, min(end, start + left)))
            left -= end - start
    return seen


def suggested(embedder, recordings, sequences, seconds, workers):
    """The model is trained again after each fifth of the time."""
    seen = [[] for _ in recordings]
    for done in range(ROUNDS):
        known = labelled(recordings, seen)
        try:
            scores = scores_on(fit_model(embedder, known, sequences, workers), sequences)
        except DataError:
            scores = None
        skip = {recording.video: spans for recording, spans in zip(recordings, seen, strict=True)}
        found = suggest(known, sequences, scores, round(1.5 * seconds / ROUNDS / DEFAULT_SECONDS), skip=skip)
        spent_on([(each.index, each.start, each.end) for each in found], seconds * (done + 1) / ROUNDS, seen)
    return seen


def at_random(embedder, recordings, sequences, seconds, workers):
    pieces = [
        (index, start, min(start + DEFAULT_SECONDS, recording.duration))
        for index, recording in enumerate(recordings)
        for start in np.arange(0, recording.duration, DEFAULT_SECONDS).tolist()
    ]
    shuffled = [pieces[at] for at in np.random.default_rng(0).permutation(len(pieces))]
    return spent_on(shuffled, seconds, [[] for _ in recordings])


def from_the_start(embedder, recordings, sequences, seconds, workers):
    return spent_on([(at, 0, each.duration) for at, each in enumerate(recordings)], seconds, [[] for _ in recordings])


def accuracy(arguments, name):
    """Each group is tested with those that follow it, and their videos are never suggested."""
    (embedder, recordings, sequences), (seconds, at_a_time) = embedded(arguments, name), BUDGETS[name]
    groups, workers = sorted({each.group for each in recordings}), Workers(arguments.jobs)
    for policy in (suggested, at_random, from_the_start):
        accuracies = []
        for first in range(0, len(groups), 1 if name == "suturing" else at_a_time):
            tested, pairs = (groups * 2)[first : first + at_a_time], list(zip(recordings, sequences, strict=True))
            pool, own = zip(*(pair for pair in pairs if pair[0].group not in tested), strict=True)
            model = fit_model(embedder, labelled(pool, policy(embedder, pool, own, seconds, workers)), own, workers)
            results = [
                Detected(recording, model.timeline(model.detector.scores("", sequence)).events)
                for recording, sequence in pairs
                if recording.group in tested
            ]
            accuracies.append(100 * TimelineScores.of("", results).frame_accuracy)
        each = " ".join(f"{value:.1f}" for value in accuracies)
        report(f"{name}, {seconds} s, {policy.__name__.replace('_', ' ')}", f"{np.mean(accuracies):.1f}% ({each})")


def idle_footage(recordings, sequences):
    """Real steps of KTH, spliced: the empty scene, somebody who walks through once a minute, and seldom a runner."""
    pauses, passes, random = [], {"walking": [], "running": []}, np.random.default_rng(0)
    for recording, sequence in zip(recordings, sequences, strict=True):
        step = sequence.step_seconds
        for event in recording.events:
            passes[event.label].append(sequence[round(event.start / step) : round(event.end / step)])
        for before, after in zip(recording.events, recording.events[1:], strict=False):
            if after.start - before.end > 2:
                pauses.append(sequence[round(before.end / step) + 3 : round(after.start / step) - 3])
    pieces, events, now = [], [], 0
    while now * step < IDLE_HOURS * 3600:
        until = now + random.uniform(0.5, 1.5) * PAUSE_SECONDS / step
        while now < until:
            pieces.append(pauses[random.integers(len(pauses))])
            now += len(pieces[-1])
        label = "running" if len(events) % RARE_EVERY == RARE_EVERY // 2 else "walking"
        pieces.append(passes[label][random.integers(len(passes[label]))])
        events.append(Event(label, now * step, (now := now + len(pieces[-1])) * step))
    motion = np.concatenate([each.steps.motion_rows for each in pieces])
    steps = Steps(np.arange(now), np.full(now, step), np.ones(now, bool), motion)
    whole = replace(sequences[0], steps=steps, values=np.concatenate([each.values for each in pieces]))
    return Recording(VideoFile(Path("idle.mp4")), now * step, events, [Span(0, now * step)]), whole


def rare(arguments):
    embedder, *kth = embedded(arguments, "kth", r"person0[1-6]_(walking|running)_d1")
    recording, sequence = idle_footage(*kth)
    for policy in (suggested, at_random):
        [seen] = policy(embedder, [recording], [sequence], IDLE_BUDGET, Workers(arguments.jobs))
        shown = [event for event in recording.events if any(a < event.end and b > event.start for a, b in seen)]
        counts = [
            "{} of {} {}".format(
                *(sum(each.label == label for each in side) for side in (shown, recording.events)), label
            )
            for label in ("running", "walking")
        ]
        report(f"{IDLE_HOURS} idle hours, {IDLE_BUDGET} s, {policy.__name__.replace('_', ' ')}", ", ".join(counts))


def speed(arguments):
    """Suturing's sequences are repeated, in a temporary file, with a tenth of the first copy watched."""
    embedder, recordings, sequences = embedded(arguments, "suturing")
    known = labelled(recordings, at_random(embedder, recordings, sequences, 440, None))
    scores, spool = scores_on(fit_model(embedder, known, sequences, Workers(arguments.jobs)), sequences), Spool()
    unwatched = labelled(recordings, [[] for _ in recordings])
    for copies in (1, 8, 80):
        stored = [replace(each, values=spool.put(np.asarray(each.values))) for each in sequences * copies]
        fresh = [replace(each) for each in scores * copies]  # A new model's probabilities are not worked out yet.
        wall, cpu = time.perf_counter(), time.process_time()
        suggest(known + unwatched * (copies - 1), stored, fresh)
        hours = copies * sum(each.duration for each in recordings) / 3600
        report(
            f"suggestions in {hours:.0f} h",
            f"{time.perf_counter() - wall:.2f} s, {time.process_time() - cpu:.2f} CPU s",
        )


if __name__ == "__main__":
    parser = parser_for(__doc__, [*BUDGETS, "rare", "speed"])
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    logging.disable()  # Few labels, and the labels of absent KTH videos, would fill the screen.
    for name in arguments.sets:
        if name in BUDGETS:
            accuracy(arguments, name)
        else:
            {"rare": rare, "speed": speed}[name](arguments)
