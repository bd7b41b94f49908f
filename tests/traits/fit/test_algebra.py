import numpy as np
import pytest
from scipy.sparse import csr_array, hstack, random_array
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge

from sociolect.settings.traits import LearningOptions
from sociolect.traits.fit.stacking import StackedRecipe
from sociolect.traits.fit.svd import fit_basis
from sociolect.traits.linear import side_by_side, summed
from sociolect.vectors.gram import gram
from sociolect.vectors.product import times
from tests.traits.harness import corpus_of, outcomes_of


def test_the_gram_matrix_matches_scipys():
    rare, frequent = (random_array((80, 300), density=d, rng=0, dtype=np.float32) for d in (0.03, 0.6))
    matrix = csr_array(hstack([rare, frequent]))
    np.testing.assert_allclose(gram(matrix), (matrix @ matrix.T).toarray(), rtol=1e-5)


@pytest.mark.parametrize("width", [1, 3, 4, 9, 150])
@pytest.mark.parametrize("density", [0, 0.001, 0.9])
def test_the_product_matches_scipys(width, density):
    vectors = csr_array(random_array((7, 2500), density=density, rng=0, dtype=np.float32))
    weights = np.random.default_rng(0).random((2500, width))
    np.testing.assert_allclose(times(vectors, weights), vectors @ weights, rtol=1e-5)


@pytest.mark.parametrize("rank", [5, 30], ids=["randomised", "exact"])
def test_the_svd_from_dot_products_is_scikit_learns(rank):
    random = np.random.default_rng(0)
    vectors = (
        random.normal(size=(90, 40)) * 0.9 ** np.arange(40) * np.where(np.arange(40) < 5, 10, 1) + 1
    ).astype("f4")
    basis = fit_basis(vectors @ vectors.T, np.arange(70), rank)
    expected = PCA(5).fit(vectors[:70]).transform(vectors)
    np.testing.assert_allclose(np.abs(basis.coordinates[:, :5]), np.abs(expected), atol=0.02)


@pytest.fixture(scope="module")
def lesson(corpus):
    users = corpus_of(corpus[0])
    labels = outcomes_of(corpus[1], users)[1].matrix
    recipe = StackedRecipe(users, LearningOptions())
    return recipe, recipe.views[1].learn(np.arange(len(labels)), labels - labels.mean(axis=0))


def test_folded_weights_equal_the_unfolded_scikit_learn_prediction(lesson, strangers):
    recipe, learnt = lesson
    choice, new = {"rank": 60, "penalty": 0.3}, corpus_of(strangers[0][:2000]).whole
    old_vectors, new_vectors = (
        hstack([source.vectors(evidence) for source in recipe.sources]).toarray()
        for evidence in (recipe.corpus.whole, new)
    )
    svd = PCA(choice["rank"], svd_solver="full").fit(old_vectors)
    signs = np.sign((svd.transform(old_vectors) * learnt.basis.coordinates[:, : choice["rank"]]).sum(axis=0))
    unfolded = learnt.ensemble(choice, bags=10, seed=0).predict(svd.transform(new_vectors) * signs)
    np.testing.assert_allclose(learnt.bagged(choice, bags=10, seed=0).scores(new), unfolded, atol=2e-3)


def test_the_closed_form_in_cross_validation_is_scikit_learns_ridge(lesson):
    _, learnt = lesson
    coordinates = learnt.basis.coordinates[:, :40]
    ridge = Ridge(0.3 * learnt.basis.unit).fit(coordinates, learnt.labels)
    scores = learnt.scores(np.arange(len(coordinates)), {"rank": 40, "penalty": 0.3})
    np.testing.assert_allclose(scores, ridge.predict(coordinates), atol=1e-4)


def test_merging_maps_keeps_their_scores(lesson):
    recipe, learnt = lesson
    users, mix = recipe.corpus.whole, np.arange(9.0).reshape(3, 3)
    maps = [learnt.folded({"rank": rank, "penalty": 1.0}) for rank in (5, 50)]
    one, two = (each.scores(users) for each in maps)
    np.testing.assert_allclose(
        summed([maps[0].times(mix), maps[1]]).scores(users), one @ mix + two, atol=1e-4
    )
    np.testing.assert_allclose(side_by_side(maps).scores(users), np.hstack([one, two]), atol=1e-6)
