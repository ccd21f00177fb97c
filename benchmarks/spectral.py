"""The second paper's experiments on any folder of clips, with plots. Its claims are in docs/methods.md."""

import argparse
import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from common import KINETRACE, report, run

from kinetrace.data.dataset import Dataset
from kinetrace.data.folders import clips_by_folder
from kinetrace.data.groups import grouped
from kinetrace.embedding.analysis import Part
from kinetrace.embedding.descriptor_store import DescriptorStore
from kinetrace.encoding import graphs
from kinetrace.encoding.encoder import Choices
from kinetrace.encoding.spectral import SOFTNESS, LaplacianEncoder, OffsetEncoder
from kinetrace.evaluation.splits import split
from kinetrace.features.steps import Chunk
from kinetrace.heads.folds import calibration_folds
from kinetrace.heads.svm import SoftmaxSVM
from kinetrace.options import Options
from kinetrace.problems import log_problem
from kinetrace.runtime.cache import Cache
from kinetrace.runtime.workers import open_workers
from kinetrace.video.reader import read_frames
from kinetrace.video.sources import VideoArray

WORDS, NEIGHBOURS, NOISES = range(25, 51, 5), range(100, 221, 20), (0, 4, 8, 16)


def bag(spread):
    """Roots of the shares, of all a clip's points. A tiny `spread` assigns them hard."""

    def encode(encoder, rows):
        distances = graphs.squared_distances(encoder.words, encoder.projection(rows))
        return np.sqrt(graphs.soft_assignments(distances, spread * encoder.spread).sum(axis=1) / max(1, len(rows)))

    return encode


def own(**changes):
    return lambda encoder, rows: replace(encoder, **changes).vector(encoder.statistics({"motion": rows}))


def without_graph(assigned):
    def encode(encoder, rows):
        offsets, weights = encoder.sets(points := encoder.statistics({"motion": rows}))
        return encoder.pooled(offsets, weights if assigned else np.ones_like(weights), len(points))

    return encode


def eigenvalues(encoder, rows):
    """The graph alone: the ends of each Laplacian's spectrum."""
    offsets = encoder.sets(encoder.statistics({"motion": rows}))[0]
    if offsets.shape[1] < 10:
        return np.zeros(10 * len(offsets))
    spectra = np.linalg.eigvalsh(graphs.laplacian(graphs.walk_on(offsets, encoder.links, encoder.width)))
    return (spectra[:, [1, 2, 3, 4, 5, -5, -4, -3, -2, -1]] - 1).ravel()


# Whose words each one uses, how it encodes, and its kernel.
MAIN = {
    "hard bag": (OffsetEncoder, bag(1e-3), "rbf"),
    "soft bag": (OffsetEncoder, bag(1), "rbf"),
    "spectral-paper": (LaplacianEncoder, own(), "rbf"),
    "spectral": (OffsetEncoder, own(), "linear"),
}
ABLATIONS = {
    "soft bag, half as wide": (OffsetEncoder, bag(0.5), "rbf"),
    "Laplacians of complete graphs": (LaplacianEncoder, own(links=999), "rbf"),
    "Laplacians, 10 links": (LaplacianEncoder, own(links=10), "rbf"),
    "eigenvalues": (OffsetEncoder, eigenvalues, "rbf"),
    "offsets, unweighted": (OffsetEncoder, without_graph(False), "linear"),
    "offsets, no graph": (OffsetEncoder, without_graph(True), "linear"),
    "offsets, complete graphs": (OffsetEncoder, own(links=999), "linear"),
}


class Experiment:
    """The widths stay at their defaults here, where `evaluate --method spectral-paper` cross-validates them."""

    def __init__(self, dataset, folds, workers):
        self.clips, self.workers, self.analysis = dataset.recordings, workers, Options("spectral").analysis()
        self.folds, self.labels = (
            split(dataset, folds, 0).folds,
            np.unique([clip.label for clip in self.clips], return_inverse=True)[1],
        )
        self.store = DescriptorStore(self.analysis, workers, log_problem, set())
        self.plans = self.analysis.plan([Part(clip.video) for clip in self.clips], workers, identified=True)
        self.store.add(self.plans)
        self.rows = list(
            self.store.per_video(
                lambda chunks: np.concatenate([each.descriptors["motion"] for each in chunks]), self.plans
            )
        )

    def noisy(self, deviation):
        """Gaussian noise on every analysed pixel, in grey levels."""

        def rows(at):
            frames = np.array([frame.pixels for frame in read_frames(self.clips[at].video, self.analysis.view)])
            frames = np.rint(frames + deviation * np.random.default_rng(at).standard_normal(frames.shape, np.float32))
            source = VideoArray(len(frames) / self.clips[at].video.duration(), frames.clip(0, 255).astype(np.uint8))
            return Chunk.of(list(self.analysis.steps(Part(source)))).descriptors["motion"]

        return list(self.workers.map(rows, range(len(self.clips)))) if deviation else self.rows

    def accuracies(self, encodings, choices, test_sets):
        """For each encoding, in percent on each of the `test_sets`. Training is always on the clean clips."""
        right = defaultdict(float)
        for fold in np.unique(self.folds):
            training, tested = np.flatnonzero(self.folds != fold), np.flatnonzero(self.folds == fold)
            learning = (
                (sample := self.store.sample([part for at in training for part in self.plans[at]], 0)),
                self.analysis.extractor.channels,
                choices,
                self.workers,
            )
            encoders = {
                OffsetEncoder: OffsetEncoder.fit(*learning),
                LaplacianEncoder: LaplacianEncoder.fit(*learning).softened(sample, SOFTNESS),
            }
            for name, (kind, encode, kernel) in encodings.items():

                def vectors(rows, chosen, encode=encode, encoder=encoders[kind]):
                    return np.array(
                        list(self.workers.map(lambda one: encode(encoder, rows[one]).astype(np.float16), chosen))
                    )

                labels = self.labels[training]
                svm = SoftmaxSVM.fit(
                    vectors(self.rows, training),
                    labels,
                    calibration_folds(labels, None, 0),
                    self.workers,
                    kernel=kernel,
                )
                right[name] += np.array(
                    [
                        np.sum(svm.predict_proba(vectors(rows, tested)).argmax(axis=1) == self.labels[tested])
                        for rows in test_sets
                    ]
                )
        return {name: 100 * counts / len(self.clips) for name, counts in right.items()}

    def sweep(self, name, values, encodings):
        runs = [self.accuracies(encodings, Choices(**{name: value}), [self.rows]) for value in values]
        return values, {encoding: np.concatenate([each[encoding] for each in runs]) for encoding in encodings}


def memory(arguments):
    """The real command, with its cross-validation of the widths."""
    groups = ["--groups", arguments.groups] if arguments.groups else []
    result = run(
        *KINETRACE,
        "evaluate",
        arguments.clips,
        "--method",
        "spectral-paper",
        "--json",
        *groups,
        KINETRACE_CACHE=str(Cache(True).folder),
    )
    scores = json.loads(result.output)
    report(
        "evaluate --method spectral-paper",
        f"{scores['accuracy']:.1%}, equal error rate {scores['equal_error_rate']:.1%}, {result.peak_megabytes:.0f} MB",
    )


EXPERIMENTS = {
    "words": lambda trial: trial.sweep("words", WORDS, MAIN),
    "neighbours": lambda trial: trial.sweep("neighbours", NEIGHBOURS, dict(list(MAIN.items())[2:])),
    "noise": lambda trial: (NOISES, trial.accuracies(MAIN, Choices(), list(map(trial.noisy, NOISES)))),
    "ablation": lambda trial: ((), trial.accuracies(MAIN | ABLATIONS, Choices(), [trial.rows])),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="a folder with one sub-folder of clips per class")
    parser.add_argument("-o", "--plots", type=Path, default=Path("plots"))
    parser.add_argument("--groups", help="as in kinetrace evaluate")
    parser.add_argument("--folds", type=int, help="by default, as in kinetrace evaluate")
    parser.add_argument("--every", type=int, default=1, help="use only every so many clips")
    parser.add_argument("--only", nargs="+", default=list(EXPERIMENTS), choices=list(EXPERIMENTS))
    parser.add_argument("--memory", action="store_true", help="instead, run evaluate --method spectral-paper")
    arguments = parser.parse_args()
    if arguments.memory:
        memory(arguments)
        return
    arguments.plots.mkdir(parents=True, exist_ok=True)
    with open_workers(cache=True) as workers:
        trial = Experiment(
            grouped(Dataset(clips_by_folder(arguments.clips)[:: arguments.every]), arguments.groups),
            arguments.folds,
            workers,
        )
        for name in arguments.only:
            (values, results), (figure, axes) = (
                EXPERIMENTS[name](trial),
                plt.subplots(figsize=(7, 4), layout="constrained"),
            )
            report(name, "  ".join(f"{value:4}" for value in values))
            for (encoding, shares), marker in zip(results.items(), "os^Dv<>ph*x", strict=False):
                report(f"  {encoding}", "  ".join(f"{share:4.1f}" for share in shares))
                axes.plot(values, shares, marker=marker, label=encoding) if values else axes.barh(
                    encoding, shares, color="C0"
                )
            axes.set(xlabel=name, ylabel="accuracy (%)") if values else axes.set(xlabel="accuracy (%)")
            if values:
                axes.legend()
            figure.savefig(arguments.plots / f"spectral-{name}.png")


if __name__ == "__main__":
    main()
