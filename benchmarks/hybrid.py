"""The cost of the first paper's parts: pyramid features, the hybrid method, its word search and its HCRF."""

import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
from common import KINETRACE, Yardstick, cpu_seconds, frame_count, parser_for, per_frame, report, run
from extraction import through_api

import kinetrace
from kinetrace.embedding.analysis import Part
from kinetrace.encoding.words import nearest_exactly
from kinetrace.heads.hcrf import Hcrf, Sequences
from kinetrace.runtime.cache import Cache
from kinetrace.runtime.threads import one_blas_thread
from kinetrace.video.sources import as_source


def hcrf():
    random = np.random.default_rng(0)
    field = Hcrf(*(random.normal(0, 0.1, shape) for shape in [(10, 100), (6, 100), (6, 10), (6, 10, 10)]))
    for count in (1, 100):
        sequences, labels = Sequences.of(list(random.normal(size=(count, 30, 100)))), random.integers(6, size=count)
        seconds = np.median(
            timeit.repeat(lambda s=sequences, y=labels: field.loss_and_gradient(s, y), number=1, repeat=101)
        )
        report(f"HCRF likelihood and gradient, {count} at a time", f"{1e3 * seconds / count:.3f} ms a sequence")


def word_search(model, paths):
    rows = np.concatenate(
        [
            chunk.descriptors["motion"]
            for path in paths
            for chunk in model.embedder.analysis.chunks(Part(as_source(path)), Cache())
        ]
    )
    agreement, seconds = [], np.zeros(2)
    for channel in model.embedder.encoder.channels:
        points, marks = channel.projection(rows), [time.process_time()]
        approximate = channel.vocabulary.nearest(points)
        marks.append(time.process_time())
        agreement.append(np.mean(approximate == nearest_exactly(points, channel.vocabulary.words)))
        seconds += np.diff([*marks, time.process_time()])
    report(
        "Word search: recall of the nearest word",
        f"{np.mean(agreement):.1%}, in {seconds[0] / seconds[1]:.2f} of the exact search's time",
    )


def main():
    data = parser_for(__doc__).parse_args().data
    yardstick, paths = Yardstick(data), sorted(data.glob("ucf10/*/*_g1[01]_c01.*"))
    frames = frame_count(paths)
    kinetrace.extract(paths[0], features="pyramid")
    report(
        "kinetrace.extract, pyramid",
        per_frame(through_api(paths, yardstick, features="pyramid"), frames, yardstick.take()),
    )
    with tempfile.TemporaryDirectory() as folder, one_blas_thread:
        text = run(
            *KINETRACE,
            "extract",
            *paths,
            "--features",
            "pyramid",
            "--format",
            "dt",
            "-o",
            folder,
            "-j",
            1,
            yardstick=yardstick,
        )
        report("kinetrace extract, pyramid, as Wang's text", per_frame(text.cpu, frames, yardstick.take()))

        labels, model = Path(folder, "labels.csv"), Path(folder, "model.kt")
        others = [
            path for path in sorted(data.glob("ucf10/*/*")) if "_g10_" not in path.name and "_g11_" not in path.name
        ]
        labels.write_text("\n".join(["video,label", *(f"{path.name},{path.parent.name}" for path in others)]))
        training = run(*KINETRACE, "train", data / "ucf10", "--labels", labels, "--method", "hybrid", "-o", model)
        report(
            "train --method hybrid, 460 clips",
            f"{training.wall:.0f} s, {training.peak_megabytes:.0f} MB; model {model.stat().st_size / 1e6:.0f} MB",
        )
        result = run(*KINETRACE, "predict", model, *paths, "--jobs", 1, yardstick=yardstick)
        report("kinetrace predict, hybrid", per_frame(result.cpu, frames, yardstick.take()))
        loaded = kinetrace.load(model)
        word_search(loaded, paths)
        start = cpu_seconds()
        for path in paths:
            loaded.predict(path, jobs=1)
        seconds = cpu_seconds() - start
        yardstick.sample(40)
        report("Model.predict, hybrid", per_frame(seconds, frames, yardstick.take()))
        hcrf()


if __name__ == "__main__":
    main()
