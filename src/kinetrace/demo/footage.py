"""The demo's small data set."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from kinetrace.demo.figures import ACTIONS, FRAME_RATE, HEIGHT, WIDTH, Actor
from kinetrace.errors import OutputError
from kinetrace.runtime.arrays import Bytes
from kinetrace.runtime.files import atomic_write
from kinetrace.runtime.workers import Workers
from kinetrace.video.writer import write_video

TRAINING_ACTORS, UNSEEN_ACTORS, CLIP_SECONDS = 6, 2, 2.4
RECORDING = ["wave", "squat", None, "jumping jack", "wave", None, "walk"]  # None stands still
TAKES = 3
ROOMS = ("left", "middle", "right")
MARKER = "kinetrace-demo.txt"


def render_demo(folder: Path, workers: Workers) -> None:
    """Write `clips/ACTION/` to train on and, by other figures, `unseen/` to label and two recordings to search.

    `recordings/` is for the studio.
    """
    if folder.is_dir() and any(folder.iterdir()) and not (folder / MARKER).exists():
        raise OutputError(f"{folder}: this folder holds other files. Give the demo a new or empty one.")
    with atomic_write(folder / MARKER) as file:
        file.write(b"Synthetic clips drawn by 'kinetrace demo', which overwrites them each time it runs.\n")

    def render(take: tuple[int, str]) -> None:
        actor, action = take
        name = f"clips/{action}/figure{actor}.mp4" if actor <= TRAINING_ACTORS else f"unseen/figure{actor} {action}.mp4"
        write_video(folder / name, Actor(actor).perform(action, CLIP_SECONDS), FRAME_RATE)

    takes = [(actor, action) for actor in range(1, TRAINING_ACTORS + UNSEEN_ACTORS + 1) for action in ACTIONS]
    list(workers.map(render, takes, "Drawing figures"))
    actor = Actor(TRAINING_ACTORS + 2)
    scenes = (actor.perform(action, CLIP_SECONDS + number % 3 / 2) for number, action in enumerate(RECORDING))
    write_video(folder / "recording.mp4", chain.from_iterable(scenes), FRAME_RATE)
    _render_rooms(folder)
    list(workers.map(partial(_render_take, folder / "recordings"), range(TAKES), "Drawing recordings"))


def _render_take(folder: Path, number: int) -> None:
    """A recording to label in the studio. Each has another figure, and the actions in another order."""
    actor, script = Actor(number + 1), RECORDING[2 * number :] + RECORDING[: 2 * number]
    frames = chain.from_iterable(actor.perform(action, CLIP_SECONDS) for action in script)
    write_video(folder / f"figure{number + 1}.mp4", frames, FRAME_RATE)


def _render_rooms(folder: Path) -> None:
    """Several figures in one picture, each in a room of its own, and the table of those regions."""

    def room(number: int) -> Iterator[Bytes]:
        actor, script = Actor(TRAINING_ACTORS + 3 + number), RECORDING[2 * number :] + RECORDING[: 2 * number]
        return chain.from_iterable(actor.perform(action, CLIP_SECONDS) for action in script[:4])

    frames = zip(*map(room, range(len(ROOMS))), strict=True)
    write_video(folder / "rooms.mp4", (np.hstack(pictures) for pictures in frames), FRAME_RATE)
    rows = [f"{name},{number * WIDTH},0,{WIDTH},{HEIGHT}\n" for number, name in enumerate(ROOMS)]
    with atomic_write(folder / "rooms.csv") as file:
        file.write("".join(["name,x,y,width,height\n", *rows]).encode())
