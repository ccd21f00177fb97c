"""Animals in an arena, drawn so that where they are and what they do is known exactly."""

import cv2
import numpy as np
from footage import as_bytes, texture, write

SHAPE, RADIUS = (150, 220), 12
FLOOR = 170 + (texture(*SHAPE, seed=5, grain=3) - 128) / 8


def along(*waypoints):
    """A path through (time, x, y)."""
    times, *places = np.transpose(waypoints)
    return lambda time: np.array([np.interp(time, times, each) for each in places])


def draw(picture, place, time, action="", shade=40, shadow=False):
    """A spotted disc. It can "spin", or "pulse" in size."""
    radius = RADIUS * (1 + 0.25 * np.sin(12 * time) * (action == "pulse"))
    y, x = np.indices(picture.shape) + 0.5
    offsets = x - place[0] + 1j * (y - place[1])
    if shadow:
        picture *= 1 - 0.3 * np.clip(4 - np.abs(offsets - 1.4 * RADIUS) / 4, 0, 1)
    own = offsets * np.exp(-5j * time * (action == "spin")) * RADIUS / radius
    coat = shade + 25 * np.sin(own.real * 0.9) * np.sin(own.imag * 0.7 + 1)
    picture += np.clip(radius + 0.5 - np.abs(offsets), 0, 1) * (coat - picture)


def filmed(paths, seconds, rate=12.5, shades=(40, 250), light=lambda time: 1, acts=None, shadow=False):
    frames, random = [], np.random.default_rng(0)
    for time in np.arange(round(seconds * rate)) / rate:
        picture = FLOOR.astype(np.float32)
        for number, (path, shade) in enumerate(zip(paths, shades, strict=False)):
            draw(picture, path(time), time, acts(number, time) if acts else "", shade, shadow)
        frames.append(as_bytes(picture * light(time) + 1.5 * random.standard_normal(SHAPE, np.float32)))
    return np.array(frames)


def write_pair(path, seed):
    """Two animals wander, each in its half, and act in turns of 2 s. Returns their labels."""
    random = np.random.default_rng(seed)
    scripts = [random.permutation(["spin", "pulse", "spin", "pulse", "", ""]) for _ in range(2)]
    paths = [
        along(*((3 * at, left + random.uniform(0, 40), 35 + 80 * ((at + side) % 2)) for at in range(5)))
        for side, left in enumerate((30, 150))
    ]
    frames = filmed(paths, 12, 25, (40, 70), acts=lambda number, time: scripts[number][int(time // 2)])
    write(path, [cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB) for frame in frames])
    rows = []
    for number, script in enumerate(scripts):
        for at, action in enumerate(script):
            if at and action and action == script[at - 1]:
                rows[-1]["end"] += 2
            elif action:
                rows.append(
                    {
                        "video": path.name,
                        "start": 2 * at,
                        "end": 2 * at + 2,
                        "label": str(action),
                        "subject": str(number + 1),
                    }
                )
    return rows
