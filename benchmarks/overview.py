"""The wall time of every command and method, through the command line and the API, on small and large inputs."""

import shutil
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import av
from common import KINETRACE, Yardstick, divided, frames_of, parser_for, report, run
from detection import recoded, reel

import kinetrace
from kinetrace.methods import METHODS
from kinetrace.video.writer import write_video

SIZES = ("clip", "1080p", "hour", "thousand")
HOUR, THOUSAND = 3600, 1000
# The time of the usual epochs grows with the data, and networks.py has it.
SETTINGS = {"inception": {"size": 120, "epochs": 1}}


@dataclass(frozen=True)
class Input:
    """What to recognise; and `data` to learn from, with any `labels`."""

    path: Path
    data: Path
    labels: Path | None = None

    @property
    def videos(self):
        return sorted(self.path.glob("*/*")) or [self.path]


def inputs(data, folder):
    """Of KTH's boxing, clapping and waving; see docs/benchmarks.md."""
    made = {
        "clip": Input(folder / "clip.mp4", folder / "few"),
        "1080p": Input(folder / "1080p.mp4", folder / "few-1080p"),
        "hour": Input(folder / "hour.mp4", folder / "quarters", folder / "quarters" / "labels.csv"),
        "thousand": Input(folder / "thousand", folder / "thousand"),
    }
    if made["hour"].labels.exists():
        return made
    clips = recoded(sorted([*data.glob("kth/box*/*"), *data.glob("kth/hand*/*")]), folder / "320x240", (320, 240))
    for number, path in enumerate(clips):
        frames = frames_of(path)
        for cut in range(number, THOUSAND, len(clips)):
            if not (target := made["thousand"].path / path.parent.name / f"{path.stem}-{cut}.mp4").exists():
                write_video(target, frames[cut // len(clips) * 4 :][:25], 25)
    write_video(made["clip"].path, frames[:100], 25)
    reel(recoded([made["clip"].path], folder / "large", (1920, 1080)), made["1080p"].path, 12)
    reel(clips, made["hour"].path, HOUR)
    divided(made["thousand"].videos[:: -(-THOUSAND // 24)], [], made["clip"].data)
    recoded(sorted(made["clip"].data.glob("*/*")), made["1080p"].data, (1920, 1080))
    made["hour"].data.mkdir(exist_ok=True)
    lines = ["video,start,end,label"]
    for quarter in range(4):
        spans = reel(clips[quarter::4], made["hour"].data / f"{quarter}.mp4", HOUR / 4)
        lines += [f"{quarter}.mp4,{start},{end},{clip.parent.name}" for start, end, clip in spans]
    made["hour"].labels.write_text("\n".join(lines))
    return made


class Bench:
    def __init__(self, arguments, scratch):
        self.arguments, self.scratch, self._yardstick = arguments, scratch, Yardstick(arguments.data)
        self.inputs = inputs(arguments.data, arguments.work / "overview")
        self.chosen = [(size, self.inputs[size]) for size in arguments.sizes]

    def compare(self, what, words, call):
        """Either may be None."""
        self._yardstick.sample(20)
        figures = []
        if words:
            result = run(*KINETRACE, *words)
            figures.append(f"{result.wall:.2f} s, {result.cpu:.1f} s of CPU, {result.peak_megabytes:.0f} MB")
        if call:
            start = time.perf_counter()
            call()
            figures.append(f"API {time.perf_counter() - start:.2f} s")
        report(what, "; ".join([*figures, f"yardstick {1e3 * self._yardstick.take():.1f} ms"]))

    def model(self, method):
        """Of the few clips. Training it also loads what the API then needs."""
        model = kinetrace.train(self.inputs["clip"].data, method=method, cache=False, **SETTINGS.get(method, {}))
        model.save(path := self.scratch / f"{method}.kt")
        return model, path

    def learning(self, command, size, given, /, *words, **settings):
        options = [word for name, value in settings.items() for word in (f"--{name}", value)]
        self.compare(
            f"{command} {settings.get('method', '')}, {size}",
            [command, given.data, *(["--labels", given.labels] if given.labels else []), *options, *words],
            partial(getattr(kinetrace, command), given.data, labels=given.labels, cache=False, **settings),
        )


def recognising(bench):
    for method in bench.arguments.methods:
        model, stored = bench.model(method)
        for size, given in bench.chosen:
            if size != "hour":
                call = partial(model.predict_all, given.videos, cache=False)
                bench.compare(f"predict {method}, {size}", ["predict", stored, given.path], call)
            elif METHODS[method].detects:
                call = partial(model.detect, given.path, cache=False)
                bench.compare(f"detect {method}, {size}", ["detect", stored, given.path], call)


def training(bench):
    for method in bench.arguments.methods:
        _, stored = bench.model(method)
        for size, given in bench.chosen:
            if size != "hour" or METHODS[method].detects:
                bench.learning("train", size, given, "-o", stored, method=method, **SETTINGS.get(method, {}))


def row_counts(videos):
    return list(map(len, kinetrace.extract_all(videos)))


def pushed(model, path):
    watcher = model.watcher()
    with av.open(path) as container:
        for frame in container.decode(video=0):
            watcher.push(frame.to_ndarray(format="gray"), frame.time)


def commands(bench):
    (model, stored), arrays, page = bench.model("motion"), bench.scratch / "arrays", bench.scratch / "page.html"
    bench.compare("info", ["info", stored], partial(kinetrace.load, stored))
    bench.compare("cache", ["cache"], None)
    bench.compare("demo", ["demo", bench.scratch / "demo"], None)
    for size, given in bench.chosen:
        videos = given.videos
        bench.learning("check", size, given)
        bench.learning("evaluate", size, given)
        bench.compare(f"extract, {size}", ["extract", given.path, "-o", arrays], partial(row_counts, videos))
        shutil.rmtree(arrays)
        review = partial(kinetrace.review, model, videos, page, cache=False)
        bench.compare(f"detect to a page, {size}", ["detect", stored, given.path, "-o", page], review)
        if size != "thousand":  # It takes one source, and the command plays that in real time.
            words = ["watch", stored, given.path] if size != "hour" else None
            bench.compare(f"watch, {size}", words, partial(pushed, model, given.path))


def showing(bench):
    """On ucf10, whose many trajectories are the most to draw."""
    ucf10, scratch = bench.arguments.data / "ucf10", bench.scratch
    cached, video = {"KINETRACE_CACHE": str(scratch / "cache")}, scratch / "two-minutes.mp4"
    cold, warm, reported = (
        run(*KINETRACE, "evaluate", ucf10, *more, **cached).wall
        for more in ([], [], ["--report", scratch / "report.html"])
    )
    extra = reported - warm
    report(
        "evaluate ucf10: new; cached; a report's extra time",
        f"{cold:.1f} s; {warm:.1f} s; {extra:.1f} s, or {extra / cold:.0%} and {extra / warm:.0%}",
    )
    run(*KINETRACE, "train", ucf10, "-o", scratch / "model.kt", **cached)
    clips = recoded(sorted(ucf10.glob("*/*_g1[23]_c01.*")), bench.arguments.work / "320x240", (320, 240))
    _, seconds, _ = reel(clips, video, 120)[-1]
    for more in ([], ["--explain"]):
        wall = run(*KINETRACE, "detect", scratch / "model.kt", video, "--render", scratch / "shown.mp4", *more).wall
        report(" ".join(["detect --render", *more]) + ", 320x240", f"{seconds / wall:.1f} times real time")


TRIALS = {trial.__name__: trial for trial in (recognising, training, commands, showing)}


def main():
    parser = parser_for(__doc__, TRIALS)
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=list(METHODS))
    parser.add_argument("--sizes", nargs="+", default=SIZES, choices=SIZES)
    arguments = parser.parse_args()
    for name in arguments.sets:
        with tempfile.TemporaryDirectory() as scratch:
            TRIALS[name](Bench(arguments, Path(scratch)))


if __name__ == "__main__":
    main()
