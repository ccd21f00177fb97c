"""The second paper's geometry of a set of points: contributions, contextual distances, a walk and its Laplacian.

Everything works on a stack of sets of one size, each with its centre first. Equation numbers are the paper's.
"""

import numpy as np

from kinetrace.runtime.arrays import Floats, Mask

# No edge may vanish, or the walk would have no single stationary distribution.
MIN_EXPONENT = np.float32(-12)


def squared_distances(points: Floats, others: Floats) -> Floats:
    """(..., points, others)"""
    distances: Floats = points @ (-2 * others).swapaxes(-1, -2)
    distances += np.square(points).sum(axis=-1)[..., :, None]
    distances += np.square(others).sum(axis=-1)[..., None, :]
    return np.maximum(distances, 0, out=distances)


def soft_assignments(distances: Floats, spread: float) -> Floats:
    """Equation 1, exp(-d² / 2θ²), from squared `distances` (words, points). Each point's shares sum to one."""
    weights = np.exp(np.maximum((distances.min(axis=0) - distances) / np.float32(2 * spread**2), np.float32(-60)))
    return np.asarray(weights / weights.sum(axis=0))


def contexts(distances: Floats, links: int) -> Mask:
    """Row i marks the contextual set of point i: itself, its `links` nearest and the centre, whose own is all."""
    size = distances.shape[-1]
    if links >= size - 1:
        return np.ones(distances.shape, bool)
    members: Mask = distances <= np.partition(distances, links, axis=-1)[..., links, None]
    members[..., 0, :] = members[..., :, 0] = members[..., np.arange(size), np.arange(size)] = True
    return members


def contributions(distances: Floats, members: Mask) -> Floats:
    """Equations 3 and 4: [i, j] is how far the centroid of i's set moves without j.

    That is j's distance from the centroid over the number of the others, and it follows from the squared distances.
    """
    sizes = members.sum(axis=-1, keepdims=True, dtype=np.float32)
    shares = members / sizes
    squares = shares @ distances
    squares -= np.einsum("...j,...j->...", squares, shares)[..., None] / 2
    return np.asarray(np.sqrt(np.maximum(squares, 0, out=squares), out=squares) / (sizes - 1))


def contextual_distances(contributed: Floats) -> Floats:
    """Equation 5, from i to j within the set of i. It differs from that from j to i where their sets do."""
    return np.asarray(np.einsum("...ii->...i", contributed)[..., None] - contributed)


def random_walk(contextual: Floats, members: Mask, width: float) -> Floats:
    """Equations 6 and 7. The Gaussian's `width` counts root mean squares of each graph's own edges."""
    edges = members & ~np.eye(members.shape[-1], dtype=bool)
    weights = np.square(contextual) * edges
    typical = weights.sum(axis=(-2, -1), keepdims=True) / edges.sum(axis=(-2, -1), keepdims=True, dtype=np.float32)
    weights /= -(np.float32(width**2) * typical + np.float32(1e-12))
    np.exp(np.maximum(weights, MIN_EXPONENT, out=weights), out=weights)
    weights *= edges
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def walk_on(sets: Floats, links: int, width: float) -> Floats:
    """From sets (..., points, dimensions) of two or more points."""
    distances = squared_distances(sets, sets)
    members = contexts(distances, links)
    return random_walk(contextual_distances(contributions(distances, members)), members, width)


def stationary(walk: Floats) -> Floats:
    """The left eigenvector of the walk that sums to one: the solution of s (I - P + 1) = 1."""
    system = np.eye(walk.shape[-1]) + 1 - walk.swapaxes(-1, -2)
    return np.asarray(np.linalg.solve(system, np.ones((*walk.shape[:-1], 1)))[..., 0].clip(1e-12), np.float32)


def laplacian(walk: Floats) -> Floats:
    """Equation 8, Chung's: I - (S^½ P S^-½ + S^-½ P' S^½) / 2."""
    roots = np.sqrt(stationary(walk))
    half = (roots[..., :, None] / 2) * walk / roots[..., None, :]
    return np.asarray(np.eye(walk.shape[-1], dtype=np.float32) - half - half.swapaxes(-1, -2))
