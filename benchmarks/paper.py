"""The first paper's experiments on any folder of clips, with plots."""

import argparse
import time
from dataclasses import replace
from itertools import compress
from pathlib import Path

import cv2
import matplotlib.pyplot as plt
import numpy as np
from common import report

from kinetrace.data.dataset import Dataset
from kinetrace.data.folders import clips_by_folder
from kinetrace.data.groups import grouped
from kinetrace.embedding.analysis import Part
from kinetrace.embedding.clip_vectors import encode_clips
from kinetrace.evaluation.cross_validation import cross_validate
from kinetrace.evaluation.splits import split
from kinetrace.features import histograms, pyramid
from kinetrace.features.flow import FlowStream
from kinetrace.features.histograms import BINS, CELL, HOF, HOG, KNEES, MBHX
from kinetrace.heads.folds import calibration_folds
from kinetrace.heads.svm import SoftmaxSVM
from kinetrace.options import Options
from kinetrace.problems import log_problem
from kinetrace.runtime.workers import Workers, open_workers
from kinetrace.training.trainer import Trainer
from kinetrace.video.reader import read_frames
from kinetrace.video.view import View


def frame_pairs(clips, count):
    for clip in clips[:: max(1, len(clips) // count)]:
        frames = [frame.pixels for frame in read_frames(clip.video, View())]
        yield frames[len(frames) // 2 - 1], frames[len(frames) // 2]


def table_of(first, velocity, voting="magnitude"):
    table = np.zeros((len(first) // CELL + 1, first.shape[1] // CELL + 1, BINS), np.uint32)
    histograms.integral_histograms(first, velocity, table, 0, len(table) - 1, KNEES[voting])
    return table


def patches_of(table, centres, side):
    found = np.empty((len(centres), 2, 2, BINS), np.float32)
    histograms.read_patches(table, centres.astype(np.float32), np.full(len(centres), side), found)
    return found


def grid(shape, stride):
    return np.mgrid[stride // 2 : shape[1] : stride, stride // 2 : shape[0] : stride].reshape(2, -1).T


def regions(dataset, axes):
    """Sections 3.1 and 3.2: a 64-pixel region of a frame, against the same part of the resized frame."""
    for voting in KNEES:
        for zoom in (0.5, 2):
            cosines, ratios = {"HOG": [], "HOF": []}, []
            for pair in frame_pairs(dataset.recordings, 100):
                pair = [frame[: len(frame) // 8 * 8, : frame.shape[1] // 8 * 8].copy() for frame in pair]
                manner = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
                resized = [cv2.resize(frame, None, fx=zoom, fy=zoom, interpolation=manner) for frame in pair]
                own, other = (
                    patches_of(
                        table_of(first, FlowStream(first).to(second)[:2], voting),
                        scale * grid(pair[0].shape, 32),
                        round(8 * scale),
                    )
                    for scale, (first, second) in ((1, pair), (zoom, resized))
                )
                ratios.append(zoom**2 * other[..., HOG:HOF].sum() / own[..., HOG:HOF].sum())
                moving = own[..., HOF : MBHX - 1].sum(axis=(1, 2, 3)) > own[..., MBHX - 1].sum(axis=(1, 2))
                for name, bins, rows in (("HOG", slice(HOG, HOF), slice(None)), ("HOF", slice(HOF, MBHX), moving)):
                    one, two = (side[rows, ..., bins] + 1e-6 for side in (own, other))
                    sums = [values.sum(axis=(1, 2, 3)) for values in (one * two, one * one, two * two)]
                    cosines[name] += (sums[0] / np.sqrt(sums[1] * sums[2])).tolist()
            report(
                f"{voting} votes, image scaled by {zoom}",
                f"HOG sum x{np.mean(ratios):.3f} (sd {np.std(ratios):.3f}); cosine "
                + ", ".join(f"{name} {np.mean(values):.3f}" for name, values in cosines.items()),
            )
            for plot, (name, values) in zip(axes, cosines.items(), strict=True):
                plot.ecdf(values, label=f"{voting}, x{zoom}")
                plot.set(
                    title=f"{name}: scaled region against scaled image",
                    xlabel="cosine",
                    ylabel="share of patches",
                    xlim=(0.6, 1),
                )


def milliseconds(task):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        task()
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def stage_times(first, second, stride, scales):
    """(pyramid, scalable) by (flow, tables, descriptors), at the pyramid's locations."""
    levels = pyramid.levels_for(pyramid.Pyramid(scales=scales), first.shape)
    pyramid.load_levels(levels, first)
    places, stream = (
        [grid((level.height, level.width), stride).astype(np.float32) for level in levels],
        FlowStream(first),
    )
    velocity = stream.to(second)[:2].copy()
    table = table_of(first, velocity)

    def pyramid_flow():
        pyramid.load_levels(levels, second if levels[0].grey is first else first)
        pyramid.match_levels(levels)

    def pyramid_tables():
        for level in levels:
            histograms.level_histograms(level.grey, level.flow, level.table, level.unit, KNEES["magnitude"])

    def pyramid_descriptors():
        for level, centres in zip(levels, places, strict=True):
            alive, sums = np.ones(len(centres), int), np.zeros((len(centres), 4 * BINS), np.float32)
            histograms.add_rooted_patches(level.table, level.unit, centres, alive, 32, 2, 0.05, 1.0, sums)

    def scalable_descriptors():
        for level, centres in zip(levels, places, strict=True):
            found = patches_of(table, centres * level.scale, round(4 * level.scale))
            histograms.root_histograms(found.reshape(len(found), 1, -1), np.ones(len(found), int), 0.01)

    scalable = [lambda: stream.to(first), lambda: table_of(first, velocity), scalable_descriptors]
    return [list(map(milliseconds, tasks)) for tasks in ([pyramid_flow, pyramid_tables, pyramid_descriptors], scalable)]


def timing(dataset, axes):
    """Section 7.1."""
    cv2.setNumThreads(1)
    pairs = list(frame_pairs(dataset.recordings, 8))
    sweeps = {"stride": [(stride, 6) for stride in (2, 5, 10, 20)], "scales": [(5, scales) for scales in (1, 2, 4, 6)]}
    for at, (name, points) in enumerate(sweeps.items()):
        times = np.array([np.median([stage_times(*pair, *point) for pair in pairs], axis=0) for point in points])
        for (stride, scales), (slow, fast) in zip(points, times, strict=True):
            report(
                f"stride {stride}, {scales} scales: ms for flow, tables, descriptors",
                f"pyramid {slow.round(2)}, scalable {fast.round(2)}",
            )
        for kind, style in enumerate(["--", "-"]):
            for stage, title in enumerate(["flow", "tables", "descriptors"]):
                label = f"{['pyramid', 'scalable'][kind]} {title}"
                axes[at].semilogy(
                    [point[at] for point in points], times[:, kind, stage], f"C{stage}{style}o", label=label
                )
        axes[at].set(xlabel=name, ylabel="ms a frame")


def trained_folds(dataset, options):
    """Each fold's model, with its trainer, the workers and the mask of the clips that it has not seen."""
    plan = split(dataset, None, 0)
    with open_workers(cache=True) as workers, Trainer(options, workers, reusing=True) as trainer:
        for fold in range(plan.folds.max() + 1):
            training = dataset.with_recordings(compress(dataset.recordings, plan.folds != fold))
            yield trainer.fit(training, detecting=False), trainer, workers, plan.folds == fold


def descriptors(dataset, axes):
    """Table 1: a bag of words for each descriptor and an RBF SVM, with no camera compensation."""
    clips = dataset.recordings
    labels = np.unique([clip.label for clip in clips], return_inverse=True)[1]
    for at, kind in enumerate(["pyramid", "trajectories"]):
        options, right = (
            Options("hybrid", settings={"features": kind, "compensate_camera": False, "words": 256, "hcrf": False}),
            {},
        )
        for model, _, workers, tested in trained_folds(dataset, options):
            encoder = model.embedder.encoder
            plans = model.embedder.analysis.plan([Part(clip.video) for clip in clips], workers, identified=True)
            encoded = encode_clips(model.embedder, plans, None, workers, {}, log_problem)
            vectors = np.concatenate([each.vectors for each in encoded])
            parts = np.hsplit(vectors, np.cumsum([channel.statistics_length + 1 for channel in encoder.channels])[:-1])
            for name, part in zip(
                [*(channel.name for channel in encoder.channels), "all"], [*parts, vectors], strict=True
            ):
                svm = SoftmaxSVM.fit(
                    part[~tested], labels[~tested], calibration_folds(labels[~tested], None, 0), workers, kernel="rbf"
                )
                right[name] = right.get(name, 0) + np.sum(
                    svm.predict_proba(part[tested]).argmax(axis=1) == labels[tested]
                )
        shares = {name: count / len(clips) for name, count in right.items()}
        report(f"Accuracy by descriptor, {kind}", ", ".join(f"{name} {share:.1%}" for name, share in shares.items()))
        axes[0].bar(np.arange(len(shares)) + 0.4 * at - 0.2, shares.values(), 0.4, label=kind)
        axes[0].set(xticks=range(len(shares)), xticklabels=list(shares), ylabel="accuracy")


def sequences(dataset, axes):
    """The HCRF against the mean of the same windows' probabilities."""
    shares = {}
    for method in ("hybrid", "motion"):
        right = []
        for model, trainer, _, tested in trained_folds(dataset, Options(method, settings={"hcrf": True})):
            head, clips = model.clip_head, list(compress(dataset.recordings, tested))
            mean = replace(model, clip_head=replace(head, vote=replace(head.vote, hcrf=None)))
            both = (
                [own.label == clip.label for clip, own in trainer.predictions(each, clips)] for each in (model, mean)
            )
            right += zip(*both, strict=True)
        shares |= zip([f"{method}, HCRF", f"{method}, mean"], np.mean(right, axis=0), strict=True)
    shares["motion, whole clip"] = cross_validate(dataset, None, 0.5, None, Options(), Workers()).accuracy
    report("Accuracy", "; ".join(f"{name} {share:.1%}" for name, share in shares.items()))
    axes[0].barh(list(shares), shares.values(), label="accuracy")


EXPERIMENTS = {regions: 2, timing: 2, descriptors: 1, sequences: 1}


def main():
    names = [experiment.__name__ for experiment in EXPERIMENTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="a folder with one sub-folder of clips per class")
    parser.add_argument("-o", "--plots", type=Path, default=Path("plots"))
    parser.add_argument("--groups", help="as in kinetrace evaluate")
    parser.add_argument("--every", type=int, default=1, help="use only every so many clips")
    parser.add_argument("--only", nargs="+", default=names, choices=names)
    arguments = parser.parse_args()
    dataset = grouped(Dataset(clips_by_folder(arguments.clips)[:: arguments.every]), arguments.groups)
    arguments.plots.mkdir(parents=True, exist_ok=True)
    for experiment, panels in EXPERIMENTS.items():
        if experiment.__name__ in arguments.only:
            figure, [axes] = plt.subplots(1, panels, figsize=(6 * panels, 4), squeeze=False, layout="constrained")
            experiment(dataset, axes)
            axes[0].legend()
            figure.savefig(arguments.plots / f"{experiment.__name__}.png")


if __name__ == "__main__":
    main()
