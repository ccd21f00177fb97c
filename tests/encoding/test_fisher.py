import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax
from scipy.stats import norm
from sklearn.decomposition import PCA

from kinetrace.encoding.fisher import MIRROR_SHARE, FisherChannel, gradients
from kinetrace.encoding.kmeans import kmeans_plus_plus
from kinetrace.encoding.mixture import Mixture, fit_mixture
from kinetrace.encoding.projection import fit_projection
from kinetrace.runtime.channels import Channel, Mirror

MIRROR = Mirror(np.array([1, 0, 2, 3, 5, 4, 6, 7, 8, 9]), np.array([1, 1, -1, 1, -1, -1, 1, 1, -1, 1]))
CHANNEL = Channel("test", "motion", 0, 8, 2, MIRROR)


def random_mixture(random):
    parts = random.dirichlet([9] * 4), random.normal(0, 0.5, (4, 3)), random.uniform(0.8, 2, (4, 3))
    return Mixture(*(part.astype(np.float32) for part in parts))


def log_densities(points, weights, means, deviations):
    return np.log(weights) + norm.logpdf(points[:, None], means, deviations).sum(axis=2)


def random_rows(seed, count=2000):
    random = np.random.default_rng(seed)
    return np.clip(140 + random.normal(size=(count, 10)) @ random.normal(0, 8, (10, 10)), 1, 255).astype(np.uint8)


@given(st.integers(0, 999), st.integers(0, 2500))
def test_statistics_are_posterior_sums_and_add_up(seed, count):
    random = np.random.default_rng(seed)
    mixture, points = random_mixture(random), random.normal(size=(count, 3)).astype(np.float32)
    posteriors = softmax(log_densities(points, mixture.weights, mixture.means, mixture.variances**0.5), axis=1)
    found = mixture.statistics(points)
    np.testing.assert_allclose(found, posteriors.T @ np.c_[np.ones(count), points, points**2], atol=0.05 + 1e-3 * count)
    np.testing.assert_allclose(found, sum(map(mixture.statistics, np.array_split(points, 3))), atol=5e-3)


def test_the_vector_is_the_normalised_gradient_of_the_likelihood():
    random = np.random.default_rng(0)
    mixture, points = random_mixture(random), random.normal(0.3, 0.7, (200, 3)).astype(np.float32)
    parameters, slopes = np.stack([mixture.means, mixture.variances**0.5], axis=1).astype(float), np.empty((4, 2, 3))
    for index in np.ndindex(slopes.shape):
        nudge = np.zeros_like(parameters)
        nudge[index] = 1e-5
        moved = (
            log_densities(points, mixture.weights, *p.swapaxes(0, 1)) for p in (parameters + nudge, parameters - nudge)
        )
        slopes[index] = np.subtract(*(logsumexp(each, axis=1).sum() for each in moved)) / 2e-5
    whitened = slopes * parameters[:, 1:] / np.sqrt(mixture.weights[:, None, None] * [[1], [2]])
    roots = np.sign(whitened) * np.abs(whitened) ** 0.5
    found = np.empty((4, 2, 3), np.float32)
    gradients(mixture.statistics(points), mixture.weights, mixture.means, mixture.variances, found)
    np.testing.assert_allclose(found, roots / np.linalg.norm(roots, axis=(1, 2), keepdims=True) ** 0.5, atol=0.01)


def test_a_known_mixture_is_recovered():
    random = np.random.default_rng(0)
    points = np.vstack([random.normal(-2, 0.5, (3000, 2)), random.normal(2, 1, (1000, 2))]).astype(np.float32)
    mixture = fit_mixture(points, 2, seed=0)
    order = mixture.means[:, 0].argsort()
    assert mixture.weights[order] == pytest.approx([0.75, 0.25], abs=0.01)
    np.testing.assert_allclose(mixture.means[order], [[-2, -2], [2, 2]], atol=0.1)
    np.testing.assert_allclose(mixture.variances[order], [[0.25, 0.25], [1, 1]], rtol=0.1)


def test_the_projection_is_pca_of_the_rows_and_their_mirror_images():
    rows = random_rows(0)
    both = np.vstack([rows, (rows[:, MIRROR.sources] - 128.0) * MIRROR.signs + 128]).astype(np.uint8)
    projection = fit_projection(rows, CHANNEL)
    points, expected = projection(both), PCA(4).fit_transform(both[:, :8].astype(float))
    assert np.abs(np.diag(np.corrcoef(points[:, :4].T, expected.T)[:4, 4:])) == pytest.approx(1, abs=1e-3)
    assert points.var(axis=0).mean() == pytest.approx(1, abs=0.01)
    np.testing.assert_allclose(points[2000:], points[:2000] * projection.parity, atol=1e-3)


def encoded(vocabulary, rows):
    vector = np.empty(vocabulary.statistics_length + 1, np.float32)
    vocabulary.fill(vocabulary.statistics(rows), vector)
    return vector


def test_a_mirror_image_is_brought_nearer_but_stays_apart(monkeypatch):
    vocabulary, rows = FisherChannel.fit(random_rows(0), 9, CHANNEL, 1.0, 8, 0), random_rows(1)
    flipped = ((rows[:, MIRROR.sources] - 128.0) * MIRROR.signs + 128).astype(np.uint8)

    def odd_over_even():
        one, other = encoded(vocabulary, rows), encoded(vocabulary, flipped)
        return np.linalg.norm(one[:-9] - other[:-9]) / np.linalg.norm(one[:-9] + other[:-9])

    blended = odd_over_even()
    monkeypatch.setattr("kinetrace.encoding.fisher._blend_with_mirror", lambda *arguments: None)
    assert blended / odd_over_even() == pytest.approx((1 - MIRROR_SHARE) / (1 + MIRROR_SHARE), abs=0.005)


@pytest.mark.parametrize("learned_from", [0, 1, 3, 500])
@pytest.mark.parametrize("count", [0, 1, 500])
def test_vectors_have_length_one_however_few_the_descriptors(learned_from, count):
    vector = encoded(FisherChannel.fit(random_rows(0, learned_from), 9, CHANNEL, 1.0, 8, 0), random_rows(1, count))
    assert np.linalg.norm(vector) == pytest.approx(1, abs=1e-4)
    assert (vector[-1] == 1) == (count == 0)


def test_seeds_find_every_far_cluster_however_small():
    points = np.repeat(np.eye(5, dtype=np.float32), [1000, 1, 50, 2, 1], axis=0)
    assert all(sorted(kmeans_plus_plus(points, 5, seed).argmax(axis=1)) == list(range(5)) for seed in range(10))
