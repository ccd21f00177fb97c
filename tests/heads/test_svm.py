import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.svm import LinearSVC

from kinetrace.heads import solver
from kinetrace.heads.calibration import fit_softmax
from kinetrace.heads.folds import calibration_folds, folds_by_class, folds_by_group
from kinetrace.heads.svm import SoftmaxSVM, solve_with_folds
from kinetrace.runtime.workers import Workers


def blobs(sizes, seed=0, features=300, apart=0.25):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    centres = np.random.default_rng(99).normal(0, apart, (len(sizes), features))
    vectors = centres[labels] + np.random.default_rng(seed).normal(0.5, 1, (len(labels), features))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32), labels


@pytest.mark.parametrize(("block_rows", "margin"), [(1024, 0.01), (64, 0.06)])
def test_the_solver_agrees_with_liblinear_in_one_block_and_in_many(monkeypatch, block_rows, margin):
    monkeypatch.setattr(solver, "BLOCK_ROWS", block_rows)
    vectors, labels = blobs([60, 140])
    signs, costs = (2 * labels[None] - 1).astype(np.float32), np.where(labels[None], 5, 10).astype(np.float32)
    centred = vectors - vectors.mean(axis=0)
    bias = (solver.BIAS_FEATURE * np.square(centred).sum(axis=1).mean()) ** 0.5
    reference = LinearSVC(intercept_scaling=bias, tol=1e-7).fit(centred, labels, sample_weight=costs[0])
    found = solver.solve(vectors, signs, costs, Workers(2))
    np.testing.assert_allclose(found.transform(vectors)[:, 0], reference.decision_function(centred), atol=margin)
    assert np.array_equal(found.coef, solver.solve(vectors, signs, costs, Workers(1)).coef)


def test_held_out_scores_know_nothing_of_their_own_labels():
    vectors, _ = blobs([200], apart=0)
    signs = np.random.default_rng(0).choice(np.float32([-1, 1]), (1, 200))
    machines, held_out = solve_with_folds(vectors, signs, np.full_like(signs, 20), np.arange(200) % 5, Workers(1))
    assert np.mean(np.sign(machines.transform(vectors).T) == signs) == 1
    assert np.mean(np.sign(held_out.T) == signs) < 0.6


def test_a_known_sharpness_is_recovered():
    random = np.random.default_rng(0)
    scores = random.normal(0, 0.5, (6000, 4)).astype(np.float32)
    labels = (softmax(3 * scores, axis=1).cumsum(axis=1) < random.random((6000, 1))).sum(axis=1)
    assert fit_softmax(scores, labels, np.full(4, 9)).sharpness == pytest.approx(3, rel=0.06)


def learned(sizes, **options):
    vectors, labels = blobs(sizes, **options)
    return SoftmaxSVM.fit(vectors, labels, calibration_folds(labels, None, 0), Workers(1))


def test_confidence_matches_accuracy_on_new_examples():
    vectors, labels = blobs([500] * 4, seed=1, apart=0.13)
    probabilities = learned([60] * 4, apart=0.13).predict_proba(vectors)
    accuracy = np.mean(probabilities.argmax(axis=1) == labels)
    assert 0.5 < accuracy < 0.9
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.06)


def test_a_rare_class_is_not_drowned():
    vectors, labels = blobs([200, 200], seed=1)
    found = learned([4, 80]).predict_proba(vectors).argmax(axis=1)
    assert min(np.mean(found[labels == label] == label) for label in (0, 1)) > 0.7
    assert np.mean(learned([4, 80]).svm.transform(vectors[:200]).argmax(axis=1) == 0) < 0.2


@pytest.mark.parametrize("size", [1, 2, 3])
def test_a_few_examples_never_give_certainty(size):
    vectors, labels = blobs([50, 50], seed=1, apart=2)
    probabilities = learned([size, size], apart=2).predict_proba(vectors)
    assert np.array_equal(probabilities.argmax(axis=1), labels)
    assert probabilities.max() < 0.95


def test_group_i_in_natural_order_goes_to_fold_i_mod_k():
    assert folds_by_group(["p10", "p2", "p1", "p2", "p3"], 3).tolist() == [0, 1, 0, 1, 2]


def test_folds_by_class_spread_every_class():
    labels = np.repeat([0, 1, 2], [3, 5, 10])
    folds = folds_by_class(labels, 5, 0)
    assert [np.bincount(folds[labels == label]).max() for label in range(3)] == [1, 1, 2]


def test_calibration_gives_up_groups_that_hold_whole_classes():
    labels = np.repeat([0, 1], 4)
    assert len(set(calibration_folds(labels, list("aaaabbbb"), 0))) == 5
    assert len(set(calibration_folds(labels, list("aabbaabb"), 0))) == 2


def test_the_rbf_solver_agrees_with_liblinear_on_the_kernels_square_root():
    vectors, labels = blobs([150, 150], features=20)
    vectors, signs = vectors.astype(np.float16), (2 * labels[None] - 1).astype(np.float32)
    machines, scores = solver.solve_rbf(vectors, signs, np.full_like(signs, 2), Workers(2))
    distances = cdist(vectors, vectors, "sqeuclidean")
    strengths, axes = np.linalg.eigh(np.exp(-distances / distances.mean()) + solver.BIAS_FEATURE)
    features = axes * np.sqrt(strengths.clip(0))
    expected = LinearSVC(C=2, fit_intercept=False, tol=1e-7).fit(features, labels).decision_function(features)
    np.testing.assert_allclose(scores[:, 0], expected, atol=0.03)
    np.testing.assert_allclose(machines.first(1).transform(vectors), scores, atol=1e-3)
