"""The encoders and classifiers as scikit-learn estimators, for `Pipeline` and `GridSearchCV`.

They only learn and hold arrays; a model uses the same code without importing scikit-learn.
"""

from collections.abc import Sequence
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, validate_data

from kinetrace.encoding.bag import BagChannel
from kinetrace.encoding.channelwise import ChannelEncoder
from kinetrace.encoding.fisher import FisherChannel
from kinetrace.heads import hcrf
from kinetrace.heads.folds import calibration_folds
from kinetrace.heads.svm import COST, Kernel, SoftmaxSVM
from kinetrace.runtime.arrays import Doubles, Floats
from kinetrace.runtime.channels import Channel
from kinetrace.runtime.threads import one_blas_thread
from kinetrace.runtime.workers import Workers


def _descriptor_sets(sets: Sequence[ArrayLike], width: int | None = None) -> list[Floats]:
    arrays = [check_array(rows, dtype=np.float32, ensure_min_samples=0) for rows in sets]
    widths = {rows.shape[1] for rows in arrays} | ({width} if width else set())
    if len(widths) != 1:
        raise ValueError(f"Every set of descriptors must have the same width; got {sorted(widths)}.")
    return arrays


class _SetEncoder(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """X is a list with one array (descriptors, width) for each clip, such as `extract(clip)["hof"]`."""

    channel_type: type[ChannelEncoder]

    def __init__(self, n_words: int | None = None, max_samples: int = 30_000, random_state: int = 0) -> None:
        self.n_words = n_words
        self.max_samples = max_samples
        self.random_state = random_state

    def fit(self, X: Sequence[ArrayLike], y: object = None) -> Self:
        """Learn the vocabulary from at most about `max_samples` descriptors."""
        sets, random = _descriptor_sets(X), np.random.default_rng(self.random_state)
        each = -(-self.max_samples // len(sets))
        sample = random.permutation(np.concatenate([rows[random.permutation(len(rows))[:each]] for rows in sets]))
        self.n_features_in_ = sample.shape[1]
        channel = Channel("descriptor", "descriptor", 0, self.n_features_in_)
        with one_blas_thread:
            self.vocabulary_ = self.channel_type.fit(sample, len(sets), channel, 1.0, self.n_words, self.random_state)
        return self

    def transform(self, X: Sequence[ArrayLike]) -> Floats:
        """(clips, values), each row of length 1."""
        check_is_fitted(self)
        vectors = np.empty((len(X), self.vocabulary_.statistics_length + 1), np.float32)
        for rows, vector in zip(_descriptor_sets(X, self.n_features_in_), vectors, strict=True):
            self.vocabulary_.fill(self.vocabulary_.statistics(rows), vector)
        return vectors


class FisherVectors(_SetEncoder):
    """PCA, a mixture of `n_words` Gaussians (64 by default) and normalised Fisher vectors, from sets of descriptors."""

    channel_type = FisherChannel


class BagOfWords(_SetEncoder):
    """PCA, `n_words` k-means words (1,024 by default) and the roots of their shares, from sets of descriptors."""

    channel_type = BagChannel


class CalibratedSVM(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """One-against-the-rest SVMs with balanced classes, and probabilities calibrated on held-out folds.

    X is (examples, features). The default `C` suits rows of length 1.
    """

    def __init__(
        self, C: float = COST, kernel: Kernel = "linear", random_state: int = 0, n_jobs: int | None = None
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, groups: Sequence[object] | None = None) -> Self:
        """`groups` names each example's person or source video, which calibration then keeps apart."""
        vectors, names = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(names)
        self.classes_, labels = np.unique(names, return_inverse=True)
        if len(self.classes_) < 2 or not self.C > 0 or self.kernel not in get_args(Kernel):
            raise ValueError("Training needs more than one class, C above zero, and the kernel 'linear' or 'rbf'.")
        folds = calibration_folds(labels, None if groups is None else [str(g) for g in groups], self.random_state)
        workers = Workers(None if self.n_jobs == -1 else self.n_jobs or 1)
        with one_blas_thread:
            self.svm_ = SoftmaxSVM.fit(vectors, labels, folds, workers, self.C, self.kernel)
        return self

    def predict_proba(self, X: ArrayLike) -> Doubles:
        """(examples, classes)"""
        check_is_fitted(self)
        return self.svm_.predict_proba(validate_data(self, X, dtype=np.float32, reset=False))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


class HCRF(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A hidden conditional random field with `n_states` hidden states, trained by L-BFGS under an L2 penalty `alpha`.

    X is a list with one array (steps, features) for each sequence, of any length.
    """

    def __init__(
        self,
        n_states: int = hcrf.STATES,
        alpha: float = hcrf.PENALTY,
        max_iter: int = hcrf.ITERATIONS,
        random_state: int = 0,
    ) -> None:
        self.n_states = n_states
        self.alpha = alpha
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Sequence[ArrayLike], y: ArrayLike) -> Self:
        check_consistent_length(X, y)
        check_classification_targets(y)
        sequences = hcrf.Sequences.of(_descriptor_sets(X))
        self.classes_, labels = np.unique(np.ravel(y), return_inverse=True)
        if len(self.classes_) < 2 or self.n_states < 1 or self.alpha < 0:
            raise ValueError("Training needs more than one class, a hidden state, and alpha from zero up.")
        self.n_features_in_ = sequences.steps.shape[1]
        prior = np.zeros((len(self.classes_), self.n_features_in_), np.float32)
        with one_blas_thread:
            self.field_ = hcrf.Hcrf.fit(
                sequences, labels, prior, self.random_state, self.n_states, self.alpha, self.max_iter
            )
        return self

    def predict_log_proba(self, X: Sequence[ArrayLike]) -> Doubles:
        """(sequences, classes)"""
        check_is_fitted(self)
        return self.field_.log_probabilities(hcrf.Sequences.of(_descriptor_sets(X, self.n_features_in_)))

    def predict_proba(self, X: Sequence[ArrayLike]) -> Doubles:
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Sequence[ArrayLike]) -> NDArray[Any]:
        best = self.predict_log_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])
