"""k-means++ seeding. Importing scikit-learn for it would take longer than the seeding does."""

import numpy as np

from kinetrace.runtime.arrays import Floats


def kmeans_plus_plus(points: Floats, count: int, seed: int) -> Floats:
    """Draw each seed with a chance in proportion to its squared distance from the nearest one so far."""
    draws, squares = np.random.default_rng(seed).random(count), np.square(points).sum(axis=1)
    chosen, nearest = [int(draws[0] * len(points))], np.full(len(points), np.inf)
    for draw in draws[1:]:
        np.minimum(nearest, squares - 2 * (points @ points[chosen[-1]]) + squares[chosen[-1]], out=nearest)
        running = np.cumsum(np.maximum(nearest, 1e-12))
        chosen.append(int(np.searchsorted(running, draw * running[-1])))
    return points[chosen]
