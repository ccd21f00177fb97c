"""Makes scenes of several subjects from the Weizmann clips: tiled, turned, and cut out to move about in 1080p."""

import csv
from functools import cache

import cv2
import numpy as np
from common import frames_of

from kinetrace.video.writer import write_video

RATE, WIDTH, HEIGHT, FIGURE_LINES = 25, 1920, 1080, 216
TRAVELLING = ("jump", "run", "side", "skip", "walk")


def joined_labels(data):
    return list(csv.DictReader((data / "weizmann-joined" / "labels.csv").read_text().splitlines()))


def write_labels(path, rows):
    with path.open("w", newline="") as file:
        table = csv.DictWriter(file, list(rows[0]))
        table.writeheader()
        table.writerows(rows)


def tiled(data, actors, folder, columns=2):
    """One video with the joined recordings of some actors side by side. Returns their regions."""
    videos = [frames_of(data / "weizmann-joined" / f"{actor}.mp4") for actor in actors]
    (height, width), count = videos[0][0].shape, max(map(len, videos))
    rows = [videos[at : at + columns] for at in range(0, len(videos), columns)]
    frames = (np.block([[own[min(at, len(own) - 1)] for own in row] for row in rows]) for at in range(count))
    write_video(folder / "tiled.mp4", frames, RATE)
    labels = [row | {"video": "tiled.mp4", "subject": row["video"][:-4]} for row in joined_labels(data)]
    write_labels(folder / "labels.csv", [row for row in labels if row["subject"] in actors])
    return {name: (at % columns * width, at // columns * height, width, height) for at, name in enumerate(actors)}


def turned(data, folder, angles):
    """Each joined recording, turned by its angle about its middle, in a square that holds all of it."""
    for video, angle in angles.items():
        frames = frames_of(data / "weizmann-joined" / video)
        (height, width), side = frames[0].shape, 232
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), angle, 1)
        matrix[:, 2] += (side - width) / 2, (side - height) / 2
        squares = (
            cv2.warpAffine(each, matrix, (side, side), flags=cv2.INTER_CUBIC, borderValue=128) for each in frames
        )
        write_video(folder / video, squares, RATE)
    write_labels(folder / "labels.csv", [row for row in joined_labels(data) if row["video"] in angles])


@cache
def _backdrops(data):
    paths = [path for action in TRAVELLING for path in sorted((data / "weizmann" / action).iterdir())]
    return [np.median(frames_of(path, "rgb24")[::4], axis=0).astype(np.float32) for path in paths]


def _cut_out(data, path):
    """For each frame: the picture, the actor's mask, and the x of the actor's middle."""
    frames = np.array(frames_of(path, "rgb24"))
    middle = frames[len(frames) // 2].astype(np.float32)
    backdrop = min(_backdrops(data), key=lambda each: np.abs(each - middle).mean())
    backdrop = backdrop + np.median(middle - backdrop, axis=(0, 1))
    for frame in frames:
        differs = (np.abs(cv2.GaussianBlur(frame - backdrop, (3, 3), 0)).max(axis=2) > 22).astype(np.uint8)
        _, labels, statistics, centres = cv2.connectedComponentsWithStats(
            cv2.morphologyEx(differs, cv2.MORPH_CLOSE, np.ones((5, 3), np.uint8))
        )
        if len(statistics) > 1 and statistics[(largest := 1 + statistics[1:, 4].argmax()), 4] > 250:
            yield frame, labels == largest, centres[largest][0]


def _performance(data, actor, random, x, ground):
    """All of an actor's clips in random order, each from where the last ended: (action, picture, mask, left, top)."""
    for path in random.permutation(sorted(data.glob(f"weizmann/*/{actor}_*"))):
        cut = list(_cut_out(data, path))
        rows = np.array([np.flatnonzero(mask.any(axis=1))[[0, -1]] for _, mask, _ in cut])
        zoom, feet, travel = FIGURE_LINES / 72, np.quantile(rows[:, 1], 0.9), cut[-1][2] - cut[0][2]
        wanted = 1 if x < 0.3 * WIDTH else -1 if x > 0.7 * WIDTH else random.choice([-1, 1])
        if travel * wanted < 0:
            cut = [(frame[:, ::-1], mask[:, ::-1], frame.shape[1] - 1 - middle) for frame, mask, middle in cut]
        left = x - zoom * cut[0][2]
        for frame, mask, middle in cut:
            picture, cover = (cv2.resize(each, None, fx=zoom, fy=zoom) for each in (frame, mask.astype(np.float32)))
            x = left + zoom * middle
            yield path.parent.name, picture, cover, round(left), round(ground - zoom * feet)


def _scene(data, random):
    wall = cv2.resize(_backdrops(data)[random.integers(len(_backdrops(data)))][:90, :150], (WIDTH, HEIGHT))
    grain = cv2.resize(random.normal(0, 7, (HEIGHT // 6, WIDTH // 6)).astype(np.float32), (WIDTH, HEIGHT))
    return (wall + grain[..., None]).clip(0, 255).astype(np.uint8)


def moving_about(data, actors, path, seed):
    """Writes the video, and returns its labels. The subjects are numbered from the left, and their paths cross."""
    random, rows = np.random.default_rng(seed), []
    scene, starts = _scene(data, random), np.linspace(0, WIDTH, len(actors) + 2)[1:-1]
    grounds = random.permutation(560 + 130 * np.arange(len(actors)))
    plays = [_performance(data, *own) for own in zip(actors, random.spawn(len(actors)), starts, grounds, strict=True)]

    def frames():
        latest = {}
        for number, shown in enumerate(zip(*plays, strict=False)):
            frame = scene.copy()
            for subject in np.argsort(grounds):
                action, picture, cover, left, top = shown[subject]
                x, y, width, height = cv2.boundingRect((cover > 0).astype(np.uint8))
                area, own = (
                    frame[top + y : top + y + height, left + x : left + x + width],
                    np.s_[y : y + height, x : x + width],
                )
                area[:] = area + cover[own][..., None] * (picture[own].astype(np.float32) - area)
                if subject not in latest or latest[subject]["label"] != action:
                    latest[subject] = {
                        "video": path.name,
                        "start": number / RATE,
                        "label": action,
                        "subject": subject + 1,
                    }
                    rows.append(latest[subject])
                latest[subject]["end"] = (number + 1) / RATE
            yield frame

    write_video(path, frames(), RATE)
    return [row | {"group": actors[0]} for row in rows]
