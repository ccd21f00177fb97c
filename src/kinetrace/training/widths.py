"""Cross-validates the widths of the second paper's two Gaussians, inside the training set."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from kinetrace.embedding.analysis import Part
from kinetrace.embedding.clip_vectors import encode_clip
from kinetrace.embedding.descriptor_store import DescriptorStore
from kinetrace.encoding.spectral import SOFTNESS, WIDTH, LaplacianEncoder
from kinetrace.heads.blend import soft_error
from kinetrace.heads.svm import COST, one_against_rest
from kinetrace.runtime.arrays import Integers
from kinetrace.runtime.channels import Sample
from kinetrace.runtime.workers import Workers

SOFTNESSES, WIDTHS = (SOFTNESS, SOFTNESS / 2, SOFTNESS * 1.4), (WIDTH, WIDTH / 2, WIDTH * 2)
MAX_CLIPS = 120


def cross_validated(
    hard: LaplacianEncoder,
    sample: Sample,
    store: DescriptorStore,
    videos: Sequence[Sequence[Part]],
    labels: Integers,
    folds: Integers,
    workers: Workers,
) -> LaplacianEncoder:
    """First the assignment's width, and then the edges', on a spread of the clips."""
    rows = np.unique(np.linspace(0, len(videos) - 1, MAX_CLIPS).astype(int))
    rows = np.argsort(labels, kind="stable")[rows]
    labels = np.unique(labels[rows], return_inverse=True)[1]

    def error(encoder: LaplacianEncoder) -> float:
        clips = store.per_video(
            partial(encode_clip, encoder, None), [videos[row] for row in rows], "Choosing the widths"
        )
        vectors = np.concatenate([clip.vectors for clip in clips])
        held_out = one_against_rest(vectors, labels, folds[rows], workers, COST, "rbf")[1]
        return soft_error(held_out, labels[:, None] == np.arange(held_out.shape[1]))

    tried = [(error(encoder), encoder) for encoder in (hard.softened(sample, softness) for softness in SOFTNESSES)]
    best = min(tried, key=lambda pair: pair[0])[1]
    tried += [(error(encoder), encoder) for encoder in (replace(best, width=width) for width in WIDTHS[1:])]
    return min(tried, key=lambda pair: pair[0])[1]
