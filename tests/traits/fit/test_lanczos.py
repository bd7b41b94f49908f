import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import Ridge

from sociolect.traits.fit.lanczos import regressions_on, solve_ridge


def solved(n_features, penalty, rank):
    random = np.random.default_rng(0)
    vectors = (random.normal(size=(60, n_features)) + 0.5).astype(np.float32)
    labels, trains = random.normal(size=(60, 2)), np.arange(60) < 45
    solutions = solve_ridge(
        lambda duals: vectors @ (vectors.T @ duals),
        regressions_on(labels, trains),
        np.full((1, 2), penalty),
        rank,
    )
    return vectors, labels - labels[trains].mean(axis=0), solutions.values[0], solutions.biases[0]


@pytest.mark.parametrize("n_features", [3, 12, 200], ids=["fewer features than steps", "as many", "wide"])
def test_enough_steps_give_scikit_learns_ridge(n_features):
    vectors, labels, values, biases = solved(n_features, 3.0, 16)
    ridge = Ridge(3.0).fit(vectors[:45], labels[:45])
    np.testing.assert_allclose(values[45:], ridge.predict(vectors[45:]), atol=2e-3)
    np.testing.assert_allclose(values[:45].T @ vectors[:45], ridge.coef_, atol=2e-3)
    np.testing.assert_allclose(biases, ridge.intercept_, atol=2e-3)


def test_few_steps_without_a_penalty_are_partial_least_squares():
    vectors, labels, values, _ = solved(30, 0.0, 2)
    expected = PLSRegression(2, scale=False).fit(vectors[:45], labels[:45, 0]).predict(vectors[45:])
    np.testing.assert_allclose(values[45:, 0], expected, atol=1e-3)


def test_a_regression_stops_once_it_has_converged_whatever_is_solved_beside_it():
    random = np.random.default_rng(0)
    vectors, labels = random.normal(size=(60, 200)).astype(np.float32), random.normal(size=(60, 2))
    regressions, products = regressions_on(labels, np.ones(60, bool)), []

    def kernel(duals):
        products.append(duals)
        return vectors @ (vectors.T @ duals)

    alone = solve_ridge(kernel, regressions[:1], np.array([[2000.0]]), 32).values[0, :, 0]
    assert len(products) <= 5
    np.testing.assert_allclose(alone @ vectors, Ridge(2000.0).fit(vectors, labels[:, 0]).coef_, atol=2e-5)
    beside = solve_ridge(kernel, regressions, np.array([[2000.0, 1.0]]), 32).values[0, :, 0]
    assert len(products) > 10
    np.testing.assert_allclose(beside, alone, atol=1e-8)
