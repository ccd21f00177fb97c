"""Stick figures that wave, squat, jump and walk: plainly synthetic footage for the demo."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from kinetrace.runtime.arrays import Bytes, Floats

WIDTH, HEIGHT, FRAME_RATE = 320, 240, 25.0

Point = complex  # x + iy, with y down


@dataclass(frozen=True)
class Pose:
    """Limb angles in radians from hanging straight down, as (upper, lower) for each side."""

    arms: tuple[tuple[float, float], tuple[float, float]] = ((-0.2, -0.1), (0.2, 0.1))
    legs: tuple[tuple[float, float], tuple[float, float]] = ((-0.1, -0.1), (0.1, 0.1))
    lift: float = 0.0  # in body heights
    pace: float = 0.0  # body heights a cycle


def _wave(swing: float) -> Pose:
    return Pose(arms=((-0.2, -0.1), (2.0 + 0.25 * swing, 2.7 + 0.7 * swing)))


def _squat(swing: float) -> Pose:
    bend = 0.6 + 0.55 * swing
    return Pose(arms=((-bend, -1.3 * bend), (bend, 1.3 * bend)), legs=((-bend, 0.5 * bend), (bend, -0.5 * bend)))


def _jumping_jack(swing: float) -> Pose:
    arm, leg = 1.5 + 1.25 * swing, 0.25 + 0.2 * swing
    return Pose(((-arm, -arm), (arm, arm)), ((-leg, -leg), (leg, leg)), lift=0.06 * (1 - swing**2))


def _walk(swing: float) -> Pose:
    arm, leg = 0.5 * swing, 0.45 * swing
    return Pose(((arm, arm + 0.4), (-arm, 0.4 - arm)), ((-leg, -leg - 0.2), (leg, leg - 0.2)), pace=0.45)


ACTIONS: dict[str, Callable[[float], Pose]] = {
    "jumping jack": _jumping_jack,
    "squat": _squat,
    "walk": _walk,
    "wave": _wave,
}


class Actor:
    """A figure with a build, tempo, colour and backdrop of its own."""

    def __init__(self, seed: int) -> None:
        random = np.random.default_rng(seed)
        self._height, self._tempo = random.uniform(115, 160), random.uniform(0.85, 1.25)
        self._facing, self._phase = random.choice([-1, 1]), random.uniform(0, 2 * np.pi)
        self._x, self._ground = random.uniform(0.35, 0.65) * WIDTH, random.uniform(0.88, 0.95) * HEIGHT
        self._colour = random.uniform(20, 120, 3).astype(np.float32)
        tiles = random.uniform(-10, 10, (HEIGHT // 16, WIDTH // 16, 1)).repeat(16, axis=0).repeat(16, axis=1)
        self.backdrop: Bytes = (random.uniform(190, 235, 3) + tiles).astype(np.uint8)
        self.backdrop[int(self._ground) :] -= 45

    def perform(self, action: str | None, seconds: float) -> Iterator[Bytes]:
        for index in range(round(seconds * FRAME_RATE)):
            cycles = self._tempo * index / FRAME_RATE
            pose = ACTIONS[action](float(np.sin(2 * np.pi * cycles + self._phase))) if action else Pose()
            travel = pose.pace * self._height * (cycles - self._tempo * seconds / 2)
            yield self._drawn(pose, self._x + self._facing * travel)

    def _drawn(self, pose: Pose, x: float) -> Bytes:
        def limb(root: Point, angles: tuple[float, float], length: float) -> list[Point]:
            upper, lower = (length * complex(self._facing * np.sin(angle), np.cos(angle)) for angle in angles)
            return [root, root + upper, root + upper + lower]

        unit = self._height
        legs = [limb(0, angles, 0.24 * unit) for angles in pose.legs]
        arms = [limb(-0.3j * unit, angles, 0.17 * unit) for angles in pose.arms]
        hip = complex(x, self._ground - max(leg[2].imag for leg in legs) - pose.lift * unit)
        picture = self.backdrop.copy()
        _stroke(picture, hip, hip - 0.3j * unit, 0.055 * unit, self._colour)
        _stroke(picture, hip - 0.43j * unit, hip - 0.45j * unit, 0.07 * unit, self._colour + 60)
        for root, joint, tip in [*legs, *arms]:
            _stroke(picture, hip + root, hip + joint, 0.032 * unit, self._colour + 20)
            _stroke(picture, hip + joint, hip + tip, 0.027 * unit, self._colour + 50)
        return picture


def _stroke(picture: Bytes, start: Point, end: Point, radius: float, colour: Floats) -> None:
    """A line with round ends and a soft edge."""
    left, right = np.clip(
        [min(start.real, end.real) - radius - 1, max(start.real, end.real) + radius + 2], 0, WIDTH
    ).astype(int)
    top, bottom = np.clip(
        [min(start.imag, end.imag) - radius - 1, max(start.imag, end.imag) + radius + 2], 0, HEIGHT
    ).astype(int)
    offsets = np.arange(left, right) + 1j * np.arange(top, bottom)[:, None] - start
    along = np.clip((offsets / (end - start)).real, 0, 1)
    cover = np.clip(radius + 0.5 - np.abs(offsets - along * (end - start)), 0, 1)[..., None]
    area = picture[top:bottom, left:right]
    area[:] = area + cover * (colour - area)
