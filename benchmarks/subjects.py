"""Regions, following and overhead cameras: their accuracy, and what they cost."""

import csv
import logging
import time
from collections import Counter
from pathlib import Path

import composites
import numpy as np
from common import KINETRACE, cpu_seconds, parser_for, report, run
from sklearn.metrics import roc_auc_score
from timelines import scores_text

import kinetrace
from kinetrace.following.glances import Glancer
from kinetrace.runtime.spans import Span
from kinetrace.video.cutting import cut
from kinetrace.video.files import VideoFile
from kinetrace.video.subjects import Region, Subject

ACTORS = ["daria", "denis", "eli", "ido", "ira", "lena", "lyova", "moshe", "shahar"]
MOUSE_RATE, STROKE_SECONDS = 11, 1.4


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def of_actors(data, actors):
    return [row for row in composites.joined_labels(data) if row["video"][:-4] in actors]


def tiles(data, work):
    """Two rounds, each with a model of the five other actors."""
    folder = data / "weizmann-joined"
    for number, unseen in enumerate([ACTORS[:4], ACTORS[5:]]):
        model = kinetrace.train(folder, labels=of_actors(data, set(ACTORS) - set(unseen)))
        regions, tiled = composites.tiled(data, unseen, own := work / f"tiled{number}"), own / "labels.csv"
        report(
            f"{', '.join(unseen)} alone",
            scores_text(kinetrace.evaluate(folder, labels=of_actors(data, unseen), model=model)),
        )
        report(
            "  tiled, with regions", scores_text(kinetrace.evaluate(own, labels=tiled, model=model, regions=regions))
        )


def scenes(data, folder, casts):
    if not (folder / "labels.csv").exists():
        rows = [
            row
            for at, cast in enumerate(casts)
            for row in composites.moving_about(data, cast, folder / f"scene{at}.mp4", at)
        ]
        composites.write_labels(folder / "labels.csv", rows)
    return folder


def pairs(data, work):
    folder = scenes(data, work / "pairs", [ACTORS[at : at + 2] for at in range(0, 8, 2)] * 2)
    scores = kinetrace.evaluate(folder, labels=folder / "labels.csv", follow=2, folds="all")
    report("Two actors in 1080p, one pair out", scores_text(scores))
    report("  events marked as doubtful", f"{np.mean([each.doubtful for each in scores.segments]):.0%}")


def decoding_seconds(path, needs=None):
    start = time.process_time()
    for _ in VideoFile(path, needs=needs).pictures():
        pass
    return time.process_time() - start


def figure(data, work):
    """Following reads the video a second time, with frames left out. That decoding is set aside too."""
    folder = scenes(data, work / "figure", [[actor] for actor in ACTORS[:6]])
    videos, models = sorted(folder.glob("*.mp4"))[:2], {}
    for follow in (None, 1):
        scores = kinetrace.evaluate(folder, labels=folder / "labels.csv", follow=follow, folds=3)
        report(f"A 216-line figure in 1080p, {'followed' if follow else 'whole'}", scores_text(scores))
        models[follow] = kinetrace.train(folder, labels=folder / "labels.csv", follow=follow)
    times, needs = [], Glancer([Subject(None, (1920, 1080), Region("", 0, 0, 1920, 1080))], 1).needs
    for _ in range(3):
        times.append([sum(decoding_seconds(video, own) for video in videos) for own in (None, needs)])
        for model in models.values():
            start = cpu_seconds()
            model.detect(videos, cache=False, jobs=1)
            times[-1].append(cpu_seconds() - start)
    decoding, second, whole, followed = np.median(times, axis=0)
    report(
        "  CPU s: decoding, the second one, whole, followed",
        f"{decoding:.1f}, {second:.1f}, {whole:.1f}, {followed:.1f}",
    )
    report("  followed over whole, decoding aside", f"{(followed - decoding - second) / (whole - decoding):.2f}")


def hits(data, work):
    folder = data / "badminton"
    who = {"regions": folder / "regions.csv", "follow": 1}
    labels = kinetrace.Labels(folder / "hits.csv", all_watched=True)
    scores = kinetrace.evaluate(folder, labels=labels, folds="all", tolerance=0.2, **who)
    report("badminton, hits by subject, one set out", f"F1 within 0.2 s {scores.segment_f1:.3f}")
    paths, errors = {(Path(each.video).name, each.subject): each for each in kinetrace.track(folder, **who)}, []
    for row in (row for row in rows_of(folder / "strokes.csv") if row["feet_x"]):
        place = paths[row["video"], row["subject"]].track.at(float(row["start"]))
        errors.append(abs(place[0][0] - float(row["feet_x"])) if place else np.inf)
    report("  the box within 60 pixels of the feet", f"{(np.array(errors) <= 60).sum()} of {len(errors)}")


def strokes(data, work):
    """Each clip is of the whole picture, and its label names the hitter."""
    folder, rows = (
        work / "strokes",
        [row for row in rows_of(data / "badminton" / "strokes.csv") if row["label"] != "unknown"],
    )
    common = dict(Counter(row["label"] for row in rows).most_common(10))
    rows = [row | {"clip": f"{at:03}.mp4"} for at, row in enumerate(rows) if row["label"] in common]
    for video in {row["video"] for row in rows if not (folder / row["clip"]).exists()}:
        starts = {
            row["clip"]: max(0, float(row["start"]) - STROKE_SECONDS / 2) for row in rows if row["video"] == video
        }
        cut(
            VideoFile(data / "badminton" / video),
            [(Span(at, at + STROKE_SECONDS), folder / name) for name, at in starts.items()],
        )
    labels = [{"video": row["clip"]} | {key: row[key] for key in ("label", "subject", "group")} for row in rows]
    scores = kinetrace.evaluate(
        folder, labels=labels, regions=data / "badminton" / "regions.csv", follow=1, folds="all"
    )
    report(f"The ten commonest strokes, {len(rows)} clips, one set out", f"{scores.accuracy:.1%}")
    scores = kinetrace.evaluate(folder, labels=labels, folds="all")
    report("  from the whole picture", f"{scores.accuracy:.1%}")


def overhead(data, work):
    """Three rounds, each with models of six upright actors. The three others are turned by three random angles each."""
    random, totals = np.random.default_rng(0), Counter()
    sets = {"upright": dict.fromkeys(ACTORS, 0)} | {
        f"turned{at}": {name: random.uniform(0, 360) for name in ACTORS} for at in range(3)
    }
    for name, angles in sets.items():
        if not (work / name / "labels.csv").exists():
            composites.turned(data, work / name, {f"{actor}.mp4": angle for actor, angle in angles.items()})
    for unseen in (ACTORS[at::3] for at in range(3)):
        for flag in (False, True):
            model = kinetrace.train(work / "upright", labels=of_actors(data, set(ACTORS) - set(unseen)), overhead=flag)
            for name in list(sets)[: None if flag else 2]:
                scores = kinetrace.evaluate(work / name, labels=of_actors(data, unseen), model=model)
                totals[flag, name != "upright"] += np.array([scores.frame_accuracy, 1]) * scores.scored_seconds
    for (flag, turned), (right, seconds) in totals.items():
        report(
            f"{'With' if flag else 'Without'} --overhead, {'turned' if turned else 'upright'}",
            f"frame accuracy {right / seconds:.1%}",
        )


def mouse(data, work):
    [path], checks = kinetrace.track(data / "mouse" / "m004_00", MOUSE_RATE), rows_of(data / "mouse" / "checks.csv")
    motion = np.interp([(int(row["frame"]) - 1) / MOUSE_RATE for row in checks], path.times, path.motion)
    area = roc_auc_score([row["label"] != "freezing" for row in checks], np.nan_to_num(motion))
    report("mouse, the amount of motion against 50 checks", f"area under the ROC curve {area:.3f}")


def arenas(data, work):
    """Eight regions of 480x540 in 1080p, against one of them."""
    video = scenes(data, work / "pairs", [ACTORS[at : at + 2] for at in range(0, 8, 2)] * 2) / "scene0.mp4"
    kinetrace.train(data / "weizmann-joined", labels=of_actors(data, ACTORS[:5])).save(model := work / "joined.kt")
    regions = [f"--region=a{at}={at % 4 * 480},{at // 4 * 540},480,540" for at in range(8)]
    report("One decoding", f"{decoding_seconds(video):.1f} CPU s")
    for count in (1, 8):
        done = run(*KINETRACE, "detect", model, video, *regions[:count])
        report(f"detect, {count} of the regions", f"{done.cpu:.1f} CPU s, {done.peak_megabytes:.0f} MB")


TRIALS = {trial.__name__: trial for trial in (tiles, pairs, figure, hits, strokes, overhead, mouse, arenas)}


def main():
    arguments = parser_for(__doc__, TRIALS).parse_args()
    logging.disable(logging.WARNING)  # Each model leaves some actors' videos unlabelled.
    for name in arguments.sets:
        TRIALS[name](arguments.data, arguments.work)


if __name__ == "__main__":
    main()
