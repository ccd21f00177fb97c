"""CPU time of feature extraction per source frame, decoding included, through the API and the command line."""

import tempfile

from common import KINETRACE, Yardstick, cpu_seconds, frame_count, parser_for, per_frame, report, run

import kinetrace


def through_api(paths, yardstick, **settings):
    seconds = 0.0
    for path in paths:
        yardstick.sample(max(1, 100 // len(paths)))
        start = cpu_seconds()
        kinetrace.extract(path, jobs=1, **settings)
        seconds += cpu_seconds() - start
    return seconds


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--peer", help="a program that takes one video, such as iDT's DenseTrackStab")
    arguments = parser.parse_args()
    data, yardstick = arguments.data, Yardstick(arguments.data)
    ucf10 = sorted(data.glob("ucf10/*/*"))
    kinetrace.extract(ucf10[0])

    sets = {"ucf10": ucf10, "untouched UCF101 and HMDB51": sorted(data.glob("originals/*.avi"))}
    sets |= {"falls, 360p": sorted(data.glob("falls/*.mp4")), "720p": sorted(data.glob("originals/*.mp4"))}
    for name, paths in sets.items():
        seconds = through_api(paths, yardstick)
        report(f"kinetrace.extract, {name}", per_frame(seconds, frame_count(paths), yardstick.take()))

    some = ucf10[::5]
    with tempfile.TemporaryDirectory() as folder:
        result = run(*KINETRACE, "extract", *some, "-o", folder, "--jobs", 1, yardstick=yardstick)
    report("kinetrace extract, a fifth of ucf10, to .npz", per_frame(result.cpu, frame_count(some), yardstick.take()))

    some = sorted(data.glob("ucf10/*/*_g1[01]_c01.*"))
    kinetrace.extract(some[0], features="stip")
    seconds = through_api(some, yardstick, features="stip")
    report("kinetrace.extract, interest points", per_frame(seconds, frame_count(some), yardstick.take()))
    with tempfile.TemporaryDirectory() as folder:
        result = run(*KINETRACE, "extract", *some, "-o", folder, "--format", "stip", "--jobs", 1, yardstick=yardstick)
    report("kinetrace extract, as the text of stip-2.0", per_frame(result.cpu, frame_count(some), yardstick.take()))

    if arguments.peer:
        ours = theirs = 0.0
        paths = sorted(data.glob("ucf10/*/*_g1[01]_c01.*"))
        start_up = min(run("sh", "-c", '"$0" -h || true', arguments.peer).cpu for _ in range(3))
        for path in paths:
            theirs += run(arguments.peer, path).cpu - start_up
            start = cpu_seconds()
            kinetrace.extract(path, jobs=1)
            ours += cpu_seconds() - start
            yardstick.sample(3)
        report("The peer, 20 clips of ucf10", per_frame(theirs, frame_count(paths), yardstick.take()))
        report("kinetrace.extract on the same clips", f"{theirs / ours:.0f} times its speed")


if __name__ == "__main__":
    main()
