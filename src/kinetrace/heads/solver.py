"""Many linear SVMs on the same long vectors at once, in memory that grows only with the data.

Each minimises |w|² / 2 + sum(cost * max(0, 1 - sign * score)²), by coordinate descent on its dual.
Rows are taken a block at a time. Within a block only their Gram matrix is needed, which all the machines
share; between blocks the weights carry the state, by two matrix products. One block needs one pass.
"""

from functools import partial

import numpy as np

from kinetrace.heads.machines import KernelSVM, LinearSVM
from kinetrace.runtime.arrays import Floats, Integers, Vectors
from kinetrace.runtime.kernels import kernel
from kinetrace.runtime.workers import Workers

BLOCK_ROWS = 1536
NEIGHBOURS = 16
SCORED_ROWS = 256
# The columns of a block are shared among threads in fixed slices, so that sums keep their order.
SLICES = 8
KERNEL_COLUMNS = 8192
MACHINES_PER_TASK = 8
TOLERANCE, LOOSE_TOLERANCE = 1e-3, 0.03
MAX_SWEEPS, MAX_PASSES = 300, 30
# The squared value of the constant feature that gives a bias, over the rows' mean squared length.
BIAS_FEATURE = 0.25


@kernel
def descend(gram: Floats, signs: Floats, costs: Floats, duals: Floats, scores: Floats, tolerance: float) -> float:
    """Sweep each machine's rows until no dual moves. Returns the largest violation of the first sweep.

    All arrays but `gram` are (machines, rows). `scores` is kept equal to the machines' outputs.
    """
    machines, rows = signs.shape
    worst_at_first = 0.0
    for machine in range(machines):
        for sweep in range(MAX_SWEEPS):
            worst = 0.0
            # A prime stride that changes with the sweep visits the rows in a new order each time.
            stride = (1_000_003, 1_299_709, 1_500_007, 1_750_009, 1_999_993)[sweep % 5] % rows
            row = sweep % rows
            for _ in range(rows):
                row = row + stride - (rows if row + stride >= rows else 0)
                if costs[machine, row] == 0:
                    continue
                dual, sign, softness = duals[machine, row], signs[machine, row], 0.5 / costs[machine, row]
                slope = sign * scores[machine, row] - 1 + softness * dual
                violation = abs(slope) if dual > 0 else -slope
                worst = max(worst, violation)
                if violation > tolerance / 2:
                    duals[machine, row] = max(dual - slope / (gram[row, row] + softness), 0.0)
                    change = np.float32((duals[machine, row] - dual) * sign)
                    for other in range(rows):
                        scores[machine, other] += change * gram[row, other]
            if sweep == 0:
                worst_at_first = max(worst_at_first, worst)
            if worst < tolerance:
                break
    return worst_at_first


def _descend_some(gram: Floats, state: tuple[Floats, ...], tolerance: float, first: int) -> float:
    signs, costs, duals, scores = (part[first : first + MACHINES_PER_TASK] for part in state)
    return descend(gram, signs, costs, duals, scores, tolerance)


def solve(vectors: Vectors, signs: Floats, costs: Floats, workers: Workers) -> LinearSVM:
    """Train one machine for each row of `signs` and `costs` (machines, vectors). A cost of zero leaves a vector out."""
    count, length = vectors.shape
    # Short runs of rows are dealt out in turn: every block sees every class, and alike neighbours stay together.
    block_count = -(-count // BLOCK_ROWS)
    blocks = [np.flatnonzero(np.arange(count) // NEIGHBOURS % block_count == block) for block in range(block_count)]
    slices = [
        _Slice(vectors, slice(part * length // SLICES, (part + 1) * length // SLICES), len(signs))
        for part in range(SLICES)
    ]
    grams = [sum(workers.map(partial(_Slice.gram, rows=rows), slices), np.float32(0)) for rows in blocks]
    bias_feature = np.float32(BIAS_FEATURE * max(sum(float(np.trace(gram)) for gram in grams) / count, 1e-6))
    duals, biases = np.zeros_like(signs), np.zeros(len(signs), np.float32)
    order = np.random.default_rng(0)
    passes, tolerance = (1, TOLERANCE) if len(blocks) == 1 else (MAX_PASSES, LOOSE_TOLERANCE / 3)
    for done in range(passes):
        workers.report("Training the classifier", done, passes)
        worst = 0.0
        for block in order.permutation(len(blocks)):
            rows = blocks[block]
            scores = sum(workers.map(partial(_Slice.scores, rows=rows), slices), biases[:, None])
            block_signs, block_costs, block_duals = (part.take(rows, axis=1) for part in (signs, costs, duals))
            state = (block_signs, block_costs, block_duals, scores)
            task = partial(_descend_some, grams[block] + bias_feature, state, tolerance)
            worst = max(worst, *workers.map(task, range(0, len(signs), MACHINES_PER_TASK)))
            changes = (block_duals - duals[:, rows]) * block_signs
            duals[:, rows] = block_duals
            biases += bias_feature * changes.sum(axis=1)
            list(workers.map(partial(_Slice.add, changes=changes), slices))
        if worst < LOOSE_TOLERANCE:
            break
    workers.report("Training the classifier", passes, passes)
    biases -= sum(part.weights @ part.mean for part in slices)
    return LinearSVM(np.hstack([part.weights for part in slices]), biases)


def solve_rbf(vectors: Vectors, signs: Floats, costs: Floats, workers: Workers) -> tuple[KernelSVM, Floats]:
    """The same with a Gaussian kernel, as wide as the vectors' mean squared distance. Returns their scores too.

    The whole kernel matrix is held, so this is for thousands of vectors.
    """
    count, support = len(vectors), vectors.astype(np.float16, copy=False)
    gram = np.zeros((count, count), np.float32)
    for start in range(0, support.shape[1], KERNEL_COLUMNS):
        wide = support[:, start : start + KERNEL_COLUMNS].astype(np.float32)
        list(workers.map(partial(_add_products, wide, gram), range(0, count, SCORED_ROWS)))
    squares = np.diag(gram).copy()
    for start in range(0, count, SCORED_ROWS):
        rows = slice(start, start + SCORED_ROWS)
        gram[:start, rows] = gram[rows, :start].T
    gram *= -2
    gram += squares
    gram += squares[:, None]
    gamma = 1 / max(float(gram.mean(dtype=float)), 1e-9)
    np.exp(np.multiply(gram, -gamma, out=gram), out=gram)
    gram += np.float32(BIAS_FEATURE)
    duals, scores = np.zeros_like(signs), np.zeros_like(signs)
    task = partial(_descend_some, gram, (signs, costs, duals, scores), LOOSE_TOLERANCE / 3)
    list(workers.map(task, range(0, len(signs), MACHINES_PER_TASK), "Training the classifier"))
    weights = duals * signs
    return KernelSVM(weights, np.float32(BIAS_FEATURE) * weights.sum(axis=1), support, gamma), scores.T


def _add_products(wide: Floats, gram: Floats, start: int) -> None:
    """Only up to the diagonal: the matrix is symmetric."""
    stop = start + SCORED_ROWS
    gram[start:stop, :stop] += wide[start:stop] @ wide[:stop].T


class _Slice:
    """Some columns of the vectors and of the weights. Centring them speeds up the descent many times."""

    def __init__(self, vectors: Vectors, columns: slice, machines: int) -> None:
        self._vectors = vectors[:, columns]
        self.mean = self._vectors[:: max(1, len(vectors) // 256)].mean(axis=0, dtype=np.float64).astype(np.float32)
        self.weights = np.zeros((machines, len(self.mean)), np.float32)
        self._rows: Integers | None = None

    def _load(self, rows: Integers) -> Floats:
        if rows is not self._rows:
            self._rows, self._block = rows, self._vectors[rows].astype(np.float32)
            self._block -= self.mean
        return self._block

    def gram(self, rows: Integers) -> Floats:
        block = self._load(rows)
        return block @ block.T

    def scores(self, rows: Integers) -> Floats:
        return self.weights @ self._load(rows).T

    def add(self, changes: Floats) -> None:
        self.weights += changes @ self._block
