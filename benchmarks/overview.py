"""The wall time of every command and method, through the command line and the API, on small and large inputs."""

import shutil
import tempfile
import time
from pathlib import Path

from common import KINETRACE, divided, frames_of, parser_for, report, run
from detection import recoded, reel

import kinetrace
from kinetrace.recognizer.methods import METHODS
from kinetrace.video.writer import write_video

SIZES = ("clip", "1080p", "hour", "thousand")


def inputs(data, work):
    """KTH's boxing, clapping and waving at 320x240: four seconds, twelve at 1080p, an hour, and clips of one second."""
    kth, folder = sorted(data.glob("kth/*/*")), work / "overview"
    made = {
        "clip": folder / "clip.mp4",
        "1080p": folder / "1080p.mp4",
        "hour": folder / "hour.mp4",
        "thousand": folder / "thousand",
    }
    if not made["hour"].exists():
        clips = recoded(
            [path for path in kth if path.parent.name.startswith(("box", "hand"))], folder / "320x240", (320, 240)
        )
        for number, path in enumerate(clips):
            frames = frames_of(path)
            for cut in range(number, 1000, len(clips)):
                first = cut // len(clips) * 4
                write_video(
                    made["thousand"] / path.parent.name / f"{path.stem}-{cut}.mp4", frames[first : first + 25], 25
                )
        write_video(made["clip"], frames[:100], 25)
        reel(recoded([made["clip"]], folder / "large", (1920, 1080)), made["1080p"], 12)
        reel(clips, made["hour"], 3600)
    return made


def timed(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def compare(what, words, call, through_api):
    result = run(*KINETRACE, *words)
    report(
        what,
        f"{result.wall:7.1f} s {result.peak_megabytes:5.0f} MB" + (f"; API {timed(call):.2f} s" if through_api else ""),
    )
    return result.wall


def methods(made, scratch, arguments):
    few = divided(sorted(made["thousand"].glob("*/*"))[::42], [], scratch / "few")
    for method in arguments.methods:
        stored, settings = scratch / f"{method}.kt", {"size": 120} if method == "inception" else {}
        model = kinetrace.train(few, method=method, cache=False, **settings)
        words = ["train", few, "--method", method, "-o", stored, *(["--size", 120] if settings else [])]
        compare(
            f"train {method}, 24 clips",
            words,
            lambda m=method, s=settings: kinetrace.train(few, method=m, cache=False, **s),
            not settings,
        )
        for size in arguments.sizes:
            command, path = "detect" if size == "hour" else "predict", made[size]
            if command == "predict" or METHODS[method].detects:

                def call(model=model, path=path, command=command):
                    paths = sorted(path.glob("*/*")) or [path]
                    return (
                        model.detect(path, cache=False)
                        if command == "detect"
                        else model.predict_all(paths, cache=False)
                    )

                compare(
                    f"{command} {method}, {size}",
                    [command, stored, path],
                    call,
                    method == "motion" or size in SIZES[:2],
                )


def commands(made, scratch, arguments):
    thousand, stored = made["thousand"], scratch / "model.kt"
    compare("train, thousand", ["train", thousand, "-o", stored], lambda: kinetrace.train(thousand, cache=False), True)
    compare("check, thousand", ["check", thousand], lambda: kinetrace.check(thousand, cache=False), True)
    compare("evaluate, thousand", ["evaluate", thousand], lambda: kinetrace.evaluate(thousand, cache=False), True)
    compare("info", ["info", stored], lambda: kinetrace.load(stored), True)
    compare("cache", ["cache"], None, False)
    compare("demo", ["demo", scratch / "demo"], None, False)
    for size in arguments.sizes:
        paths = sorted(made[size].glob("*/*")) or [made[size]]
        words = ["extract", made[size], "-o", scratch / "arrays"]
        compare(
            f"extract, {size}",
            words,
            lambda paths=paths: [len(kinetrace.extract(path)) for path in paths],
            size != "hour",
        )
        shutil.rmtree(scratch / "arrays")
    model = kinetrace.load(stored)
    for size in SIZES[:2]:
        words, page = ["detect", stored, made[size], "-o", scratch / "page.html"], scratch / "page.html"
        compare(
            f"detect to a page, {size}",
            words,
            lambda size=size, page=page: kinetrace.review(model, made[size], page, cache=False),
            True,
        )


def showing(made, scratch, arguments):
    """On ucf10, whose many trajectories are the most to draw."""
    ucf10, video = arguments.data / "ucf10", scratch / "two-minutes.mp4"
    cached = {"KINETRACE_CACHE": str(scratch / "cache")}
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
    seconds = reel(recoded(sorted(ucf10.glob("*/*_g1[23]_c01.*")), arguments.work / "320x240", (320, 240)), video, 120)[
        -1
    ][1]
    for more in ([], ["--explain"]):
        wall = run(*KINETRACE, "detect", scratch / "model.kt", video, "--render", scratch / "shown.mp4", *more).wall
        report(" ".join(["detect --render", *more]) + ", 320x240", f"{seconds / wall:.1f} times real time")


TRIALS = {trial.__name__: trial for trial in (methods, commands, showing)}


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--sets", nargs="+", default=list(TRIALS), choices=list(TRIALS))
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=list(METHODS))
    parser.add_argument("--sizes", nargs="+", default=SIZES, choices=SIZES)
    arguments = parser.parse_args()
    made = inputs(arguments.data, arguments.work)
    for name in arguments.sets:
        with tempfile.TemporaryDirectory() as scratch:
            TRIALS[name](made, Path(scratch), arguments)


if __name__ == "__main__":
    main()
