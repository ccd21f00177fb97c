"""Where the features of a subject lie in the whole picture."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinetrace.runtime.arrays import Floats
from kinetrace.video.sources import Source, subject_of
from kinetrace.video.view import View


def in_picture(geometry: dict[str, Floats], source: Source, view: View) -> dict[str, Floats]:
    """From the geometry of some steps, which for a subject is in the pixels of its own picture."""
    if (subject := subject_of(source)) is None or not len(next(iter(geometry.values()), [])):
        return geometry
    size, placed = np.array(subject.picture_size(view.size)), dict[str, NDArray[Any]](geometry)
    if "points" in placed:
        times = np.linspace(placed["start"], placed["end"], placed["points"].shape[1], axis=1)
        placed["points"] = subject.to_picture(placed["points"] / size, times)
        placed["patch"] = placed["patch"] * subject.zoom_at(placed["start"], size[0])
    else:  # Interest points count from the middle of a pixel.
        placed["point"] = subject.to_picture((placed["point"] + 0.5) / size, placed["time"]) - 0.5
        placed["sigma2"] = placed["sigma2"] * subject.zoom_at(placed["time"], size[0]) ** 2
    return {name: np.asarray(values, np.float32) for name, values in placed.items()}
