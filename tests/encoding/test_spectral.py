import networkx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from kinetrace.encoding import graphs
from kinetrace.encoding.encoder import Choices, encoded
from kinetrace.encoding.spectral import LaplacianEncoder, OffsetEncoder
from kinetrace.features.stip import InterestPoints
from kinetrace.runtime.channels import Sample
from kinetrace.runtime.workers import Workers

ROWS = np.random.default_rng(0).integers(0, 256, (400, 162), np.uint8)


def on_a_line(*places):
    points = np.array(places, np.float32)[:, None]
    return graphs.squared_distances(points, points)


def learned(kind, **choices):
    return kind.fit(Sample({"motion": ROWS}, 4), InterestPoints().channels, Choices(**choices), Workers(1))


def test_equation_1():
    """A point 1 and 3 from two words, with θ = 2: exp(-1/8) against exp(-9/8)."""
    shares = graphs.soft_assignments(np.array([[1], [9]], np.float32), 2)
    np.testing.assert_allclose(shares[:, 0], [1 / (1 + 1 / np.e), 1 / (1 + np.e)], rtol=1e-6)


def test_equations_3_to_5():
    """The centroid of 0, 1, 5 is 2. Without each in turn it is 3, 2.5 and 0.5."""
    contributed = graphs.contributions(on_a_line(0, 1, 5), np.ones((3, 3), bool))
    np.testing.assert_allclose(contributed, [[1, 0.5, 1.5]] * 3, atol=1e-6)
    np.testing.assert_allclose(
        graphs.contextual_distances(contributed), [[0, 0.5, -0.5], [-0.5, 0, -1], [0.5, 1, 0]], atol=1e-6
    )


def test_equations_6_and_7():
    """The squares are 1/4, 1/4 and 1, with a mean of 1/2. So the weights are exp(-1/2), exp(-1/2) and exp(-2)."""
    near = 1 / (1 + np.exp(-1.5))
    walk = graphs.walk_on(np.array([[0], [1], [5]], np.float32), 2, 1)
    np.testing.assert_allclose(walk, [[0, 0.5, 0.5], [near, 0, 1 - near], [near, 1 - near, 0]], atol=1e-6)


def test_equation_8():
    """A walk a -> b -> a or c -> a dwells 2/5, 2/5 and 1/5."""
    walk = np.array([[0, 1, 0], [0.5, 0, 0.5], [1, 0, 0]], np.float32)
    np.testing.assert_allclose(graphs.stationary(walk), [0.4, 0.4, 0.2], atol=1e-6)
    edge = -(0.5**0.5) / 2
    np.testing.assert_allclose(graphs.laplacian(walk), [[1, -0.75, edge], [-0.75, 1, edge], [edge, edge, 1]], atol=1e-6)


def test_nearest_neighbours_make_the_graph_directed():
    members = graphs.contexts(on_a_line(0, 10, 11, 14), 1)
    assert members.astype(int).tolist() == [[1, 1, 1, 1], [1, 1, 1, 0], [1, 1, 1, 0], [1, 0, 1, 1]]


@given(st.integers(2, 30), st.integers(1, 12), st.integers(0, 99))
def test_contributions_by_removal_and_the_laplacian_by_networkx(size, links, seed):
    points = np.random.default_rng(seed).normal(size=(size, 5)).astype(np.float32)
    members = graphs.contexts(distances := graphs.squared_distances(points, points), links)
    for own, contributed in zip(members, graphs.contributions(distances, members), strict=True):
        shifts = [points[own].mean(axis=0) - np.delete(points[own], at, 0).mean(axis=0) for at in range(own.sum())]
        np.testing.assert_allclose(contributed[own], np.linalg.norm(shifts, axis=1), atol=1e-4)
    if size > 2:
        graph = networkx.DiGraph((walk := graphs.walk_on(points, links, 2)).astype(float))
        expected = networkx.directed_laplacian_matrix(graph, walk_type="random")
        np.testing.assert_allclose(graphs.laplacian(walk), expected, atol=1e-4)


def test_the_vectors_are_as_far_apart_as_the_whole_laplacians():
    encoder, clips = learned(LaplacianEncoder, words=3, neighbours=50), (ROWS[:200], ROWS[200:230])
    wholes = np.zeros((2, 3, 51, 51))
    for whole, rows in zip(wholes, clips, strict=True):
        for matrix, word in zip(whole, encoder.words, strict=True):
            own = np.vstack([word, (rows / 255)[np.argsort(cdist([word], rows / 255)[0])[:50]]]).astype(np.float32)
            matrix[: len(own), : len(own)] = graphs.laplacian(graphs.walk_on(own, encoder.links, encoder.width))
    one, other = (encoded(encoder, [{"motion": rows}]) for rows in clips)
    assert np.linalg.norm(one - other) == pytest.approx(np.linalg.norm(wholes[0] - wholes[1]), rel=1e-3)


@pytest.mark.parametrize("kind", [LaplacianEncoder, OffsetEncoder])
def test_pieces_join_to_the_whole_in_bounded_memory_and_any_number_of_points_will_do(kind):
    encoder = learned(kind, words=4, neighbours=10)
    pieces = [{"motion": rows} for rows in np.array_split(ROWS, 7)]
    np.testing.assert_allclose(encoded(encoder, pieces), encoded(encoder, [{"motion": ROWS}]), atol=1e-4)
    assert len(encoder.statistics({"motion": ROWS})) <= 40
    for rows in (ROWS[:0], ROWS[:1], ROWS[:2], ROWS[[0] * 30]):
        vector = encoded(encoder, [{"motion": rows}])
        assert (vector.shape, vector.dtype, np.isfinite(vector).all()) == ((encoder.length,), np.float32, True)
