from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax, logsumexp
from sklearn.model_selection import cross_val_score

from kinetrace.estimators import HCRF
from kinetrace.heads.hcrf import Hcrf, Sequences


def random_field(seed, scale=1.0):
    random = np.random.default_rng(seed)
    field = Hcrf(*(random.normal(0, scale, shape) for shape in [(3, 2), (4, 2), (4, 3), (4, 3, 3)]))
    return field, [random.normal(size=(length, 2)) for length in (1, 4, 2, 5)]


def enumerated(field, steps):
    def score(label, states):
        own = sum(
            (field.state_features[h] + field.class_features[label]) @ x for h, x in zip(states, steps, strict=True)
        )
        moves = sum(field.transitions[label, *pair] for pair in pairwise(states))
        return own + field.class_states[label, list(states)].sum() + moves

    paths = list(product(range(3), repeat=len(steps)))
    return log_softmax([logsumexp([score(label, states) for states in paths]) for label in range(4)])


@pytest.mark.parametrize(("seed", "scale"), [(0, 0.1), (1, 1), (2, 40)])
def test_the_likelihood_equals_enumeration(seed, scale):
    field, sequences = random_field(seed, scale)
    expected = [enumerated(field, steps) for steps in sequences]
    np.testing.assert_allclose(field.log_probabilities(Sequences.of(sequences)), expected, atol=1e-8)


@given(st.integers(0, 999))
def test_the_gradient_equals_finite_differences(seed):
    (field, steps), labels = random_field(seed), np.array([2, 0, 3, 0])
    flat, sequences = np.concatenate(list(vars(field).values()), axis=None), Sequences.of(steps)

    def loss(values):
        return field.with_values(values).loss_and_gradient(sequences, labels)[0]

    slopes = [(loss(flat + nudge) - loss(flat - nudge)) / 2e-6 for nudge in 1e-6 * np.eye(len(flat))]
    np.testing.assert_allclose(field.loss_and_gradient(sequences, labels)[1], slopes, atol=1e-6)


def test_a_very_long_sequence_neither_overflows_nor_underflows():
    field, _ = random_field(0, 5)
    loss, gradient = field.loss_and_gradient(
        Sequences.of([np.random.default_rng(0).normal(size=(20_000, 2))]), np.array([1])
    )
    assert np.isfinite([loss, *gradient]).all()


@pytest.mark.parametrize("seed", range(3))
def test_classes_that_differ_only_in_order_are_told_apart(seed):
    random, labels = np.random.default_rng(seed), ["sit down", "stand up"] * 30
    poses = [
        np.repeat(np.eye(3), random.integers(2, 7, 3), axis=0)[:: 1 if label == "sit down" else -1] for label in labels
    ]
    sequences = [steps + random.normal(0, 0.2, steps.shape) for steps in poses]
    assert cross_val_score(HCRF(random_state=seed), sequences, labels, cv=3).mean() > 0.95
    assert cross_val_score(HCRF(n_states=1), sequences, labels, cv=3).mean() < 0.7
