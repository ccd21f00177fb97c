"""Cross-validated accuracy on clips, with the default settings."""

import zlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
from common import frames_of, parser_for, report

import kinetrace
from kinetrace.video.writer import write_video


def wide_shots(weizmann, folder):
    """Each clip 216 lines high, at a place of its own in a grey 1080p frame."""

    def widened(path):
        random = np.random.default_rng(zlib.crc32(path.name.encode()))
        top, left = random.integers(1080 - 216), random.integers(1920 - 270)
        canvas = np.full((1080, 1920), 128, np.uint8)
        for frame in frames_of(path):
            canvas[top : top + 216, left : left + 270] = cv2.resize(frame, (270, 216), interpolation=cv2.INTER_CUBIC)
            yield canvas

    targets = {path: folder / path.parent.name / f"{path.stem}.mp4" for path in weizmann.glob("*/*")}
    missing = [path for path, target in targets.items() if not target.exists()]
    list(ThreadPoolExecutor(2).map(lambda path: write_video(targets[path], widened(path), 25), missing))
    return folder


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--sets", nargs="+", default=["ucf10", "weizmann", "weizmann-wide", "kth"])
    parser.add_argument("--method", default="motion")
    parser.add_argument("--voting")
    parser.add_argument("--backbone")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in arguments.sets:
        folder = arguments.data / name
        if name == "weizmann-wide":
            folder = wide_shots(arguments.data / "weizmann", arguments.work / name)
        scores = kinetrace.evaluate(
            folder, method=arguments.method, seed=arguments.seed, voting=arguments.voting, backbone=arguments.backbone
        )
        right, (low, high) = sum(clip.label == clip.truth for clip in scores.clips), scores.interval
        report(
            f"{name}, {scores.protocol.split(';')[0]}",
            f"{scores.accuracy:.1%} ({right} of {len(scores.clips)}; {low:.1%} to {high:.1%}), "
            f"calibration error {scores.calibration_error:.3f}, equal error rate {scores.equal_error_rate:.1%}",
        )


if __name__ == "__main__":
    main()
