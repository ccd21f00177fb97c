"""Where a long video is divided, so that several workers can read it."""

import math

MANY_PARTS, MAX_PARTS = 32, 4096


def even_cuts(part_seconds: float, duration: float) -> list[float]:
    """Each part costs an overlap and a reading of the file's index, so a longer video gets longer parts too."""
    count = max(0.0, duration) / part_seconds
    count = min(count, math.sqrt(count * MANY_PARTS), MAX_PARTS)
    parts = 4 * round(count / 4) if count > 3 else 2 if count > 1.5 else 1  # These share out evenly.
    return [duration * cut / parts for cut in range(1, parts)]
