"""The accuracy of timelines, with the default settings."""

import argparse
import csv
import logging
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from common import cpu_seconds, frames_of, parser_for, report

import kinetrace
from kinetrace.video.files import VideoFile
from kinetrace.video.writer import write_video

FADE_FRAMES = 10


def scores_text(scores):
    return (
        f"frame accuracy {scores.frame_accuracy:.1%}, segment F1 {scores.segment_f1:.3f}, edit {scores.edit_score:.1f}"
    )


def suturing(data, work, recipe):
    folder, start = data / "suturing", cpu_seconds()
    with tempfile.TemporaryDirectory() as cache:
        scores = kinetrace.evaluate(folder, labels=folder / "labels.csv", folds="all", cache=cache, **recipe)
    report("suturing, one surgeon out", scores_text(scores))
    report("  with nothing cached", f"{cpu_seconds() - start:.0f} CPU s")


def causal(data, work, recipe):
    """Each trial's frames are pushed to a watcher. A moment has the label that was reported a second later."""
    folder, right, in_hindsight, delays = data / "suturing", [], [], []
    header, *rows = (folder / "labels.csv").read_text().splitlines()
    for surgeon in sorted({row[-1] for row in rows}):
        (work / "others.csv").write_text("\n".join([header, *(row for row in rows if row[-1] != surgeon)]))
        model = kinetrace.train(folder, labels=work / "others.csv", **recipe)
        own = list(csv.DictReader([header, *(row for row in rows if row[-1] == surgeon)]))
        videos = sorted({row["video"] for row in own})
        watched = ThreadPoolExecutor(2).map(partial(live_reports, model), [folder / video for video in videos])
        for video, reports in zip(videos, watched, strict=True):
            delays += [known - event.time for known, event in reports if event.event == "start"]
            for row in (row for row in own if row["video"] == video):
                for time, (found, wait) in product(
                    np.arange(float(row["start"]), float(row["end"]), 1 / 30), [(right, 1), (in_hindsight, np.inf)]
                ):
                    told = [event for known, event in reports if known <= time + wait and event.time <= time]
                    found.append(bool(told) and (told[-1].event, told[-1].label) == ("start", row["label"]))
    report("suturing, live, at most 1 s late", f"frame accuracy {np.mean(right):.1%}")
    report("  by the times in all the reports", f"frame accuracy {np.mean(in_hindsight):.1%}")
    report("  a start is reported after", "{:.2f} s (median), {:.2f} s (90%)".format(*np.quantile(delays, [0.5, 0.9])))


def live_reports(model, path):
    """Each event, after the time of the frame that settled it."""
    watcher, reports = model.watcher(), []
    for picture in VideoFile(path).pictures():
        reports += [(picture.time, event) for event in watcher.push_picture(picture)]
    return reports + [(picture.time, event) for event in watcher.finish()]


def badminton(data, work, recipe):
    labels = kinetrace.Labels(data / "badminton" / "sides.csv", all_watched=True)
    scores = kinetrace.evaluate(data / "badminton", labels=labels, folds="all", tolerance=0.2, **recipe)
    report("badminton, hits by side, one set out", f"F1 within 0.2 s {scores.segment_f1:.3f}")


def repetitions(data, work, recipe):
    """An event counts if its middle lies between the start of the first label and the end of the last."""
    scores = kinetrace.evaluate(data / "repetitions", labels=data / "repetitions" / "labels.csv", folds=5, **recipe)
    errors = []
    for recording in scores.recordings:
        middles = [(each.start + each.end) / 2 for each in scores.segments if each.video == recording.video.name]
        count = sum(recording.events[0].start <= middle <= recording.events[-1].end for middle in middles)
        errors.append(abs(count - len(recording.events)))
    exact, near = np.mean(np.array(errors)[:, None] <= [0, 1], axis=0)
    report("repetitions, 5 folds by group", f"{exact:.1%} of counts exact, {near:.1%} within one")


def joined(data, work, recipe):
    folder = data / "weizmann-joined"
    report(
        "weizmann-joined, one video out",
        scores_text(kinetrace.evaluate(folder, labels=folder / "labels.csv", folds="all", **recipe)),
    )


def faded(data, work, recipe):
    """Each cut becomes a cross-fade of 0.4 s, with the label changing in its middle."""
    folder, lines = work / "weizmann-faded", ["video,start,end,label"]
    rows = list(csv.DictReader((data / "weizmann-joined" / "labels.csv").read_text().splitlines()))
    for video in sorted({row["video"] for row in rows}):
        frames, output, edges = np.array(frames_of(data / "weizmann-joined" / video), float), [], [0.0]
        own = [row for row in rows if row["video"] == video]
        for row in own:
            clip = list(frames[round(25 * float(row["start"])) : round(25 * float(row["end"]))])
            if output:
                for at, share in enumerate((np.arange(FADE_FRAMES) + 0.5) / FADE_FRAMES):
                    output[at - FADE_FRAMES] = (1 - share) * output[at - FADE_FRAMES] + share * clip.pop(0)
                edges.append((len(output) - FADE_FRAMES / 2) / 25)
            output += clip
        write_video(folder / video, np.rint(output).astype(np.uint8), 25)
        ends = [*edges[1:], len(output) / 25]
        lines += [f"{video},{start},{end},{row['label']}" for start, end, row in zip(edges, ends, own, strict=True)]
    (folder / "labels.csv").write_text("\n".join(lines))
    report(
        "  with cross-fades",
        scores_text(kinetrace.evaluate(folder, labels=folder / "labels.csv", folds="all", **recipe)),
    )


def kth(data, work, recipe):
    with tempfile.TemporaryDirectory() as folder:
        for action in ("running", "walking"):
            shutil.copytree(data / "kth" / action, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
        scores = kinetrace.evaluate(folder, labels=data / "kth" / "00sequences.txt", folds=5, **recipe)
    report("kth running and walking, 5 folds by person", scores_text(scores))


def falls(data, work, recipe):
    scores = kinetrace.evaluate(
        data / "falls", labels=data / "falls" / "labels.csv", groups=r"subject(\d)", folds="all", **recipe
    )
    falling = scores.per_class["falling"]
    report("falls, one subject out", scores_text(scores))
    report("  falling", f"{falling.found} of {falling.events} found, {falling.false_alarms} false alarms")
    for name, own in scores.per_class.items():
        report(f"  {name}", f"precision {own.precision or 0:.0%}, recall {own.recall or 0:.0%}")


def unknown(data, work, recipe):
    """Models of five actions and six actors, shown the other three actors doing all ten, and a still scene."""
    paths, totals = sorted(data.glob("weizmann/*/*")), []
    actions, actors = sorted({path.parent.name for path in paths}), sorted({path.name.split("_")[0] for path in paths})
    for trial in range(12):
        if trial % 2 == 0:
            order = np.random.default_rng(100 + trial).permutation(actions).tolist()
        known, tested = (
            order[trial % 2 :: 2],
            [path for path in paths if path.name.split("_")[0] in actors[trial % 3 :: 3]],
        )
        with tempfile.TemporaryDirectory() as folder:
            for path in (path for path in paths if path.parent.name in known and path not in tested):
                Path(folder, path.parent.name).mkdir(exist_ok=True)
                shutil.copyfile(path, Path(folder, path.parent.name, path.name))
            model = kinetrace.train(folder, **recipe)
        seconds = np.zeros((3, 2))
        for path in tested:
            own = path.parent.name in known
            found = [each for each in model.detect(path) if not own or each.label == path.parent.name]
            seconds[int(own)] += sum(each.end - each.start for each in found), len(frames_of(path)) / 25
        still = np.clip(frames_of(tested[0])[0] + np.random.default_rng(0).normal(0, 2, (100, 144, 180)), 0, 255)
        seconds[2] = sum(each.end - each.start for each in model.detect(still.astype(np.uint8), 25)), 4
        totals.append(seconds)
        report(
            f"  {', '.join(sorted(known))}",
            "other actions {:.0%}, own {:.0%}, still {:.0%}".format(*np.divide(*seconds.T)),
        )
    report(
        "Time labelled by a model of five actions",
        "other actions {:.0%}, own {:.0%}, still {:.0%}".format(*np.divide(*sum(totals).T)),
    )


TRIALS = {
    trial.__name__: trial for trial in (suturing, causal, badminton, repetitions, joined, faded, kth, falls, unknown)
}


def main():
    parser = parser_for(__doc__, TRIALS)
    parser.add_argument("--method", default="motion")
    parser.add_argument("--hcrf", action=argparse.BooleanOptionalAction)
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    logging.disable()  # KTH's label file names many videos that are not here.
    for name in arguments.sets:
        TRIALS[name](arguments.data, arguments.work, {"method": arguments.method, "hcrf": arguments.hcrf})


if __name__ == "__main__":
    main()
