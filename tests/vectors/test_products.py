import numpy as np
import pytest
from scipy.sparse import csr_array, hstack, random_array

from sociolect.vectors.gram import gram, split_columns
from sociolect.vectors.product import add_transposed, times


@pytest.mark.parametrize("shape", [(150, 2500), (1, 97), (70, 0)])
def test_the_gram_matrix_matches_scipys(shape):
    parts = [random_array(shape, density=each, rng=0, dtype=np.float32) for each in (0.001, 0.6, 0, 0.05)]
    matrix = csr_array(hstack(parts))
    np.testing.assert_allclose(gram(matrix), (matrix @ matrix.T).toarray(), rtol=1e-5)


def test_split_columns_are_the_matrix_again_side_by_side():
    matrix = csr_array(random_array((9, 40), density=0.3, rng=0, dtype=np.float32))
    parts = split_columns(matrix, np.array([0, 1, 25, 40]))
    assert [part.shape[1] for part in parts] == [1, 24, 15]
    np.testing.assert_array_equal(hstack(parts).toarray(), matrix.toarray())


@pytest.mark.parametrize("width", [1, 3, 7, 9, 35, 150])
@pytest.mark.parametrize("density", [0, 0.001, 0.9])
def test_the_products_match_scipys(width, density):
    vectors = csr_array(random_array((7, 2500), density=density, rng=0, dtype=np.float32))
    weights = np.random.default_rng(0).integers(1, 30_000, (2500, width)).astype(np.int16)
    for dense in (weights, weights / 7):
        np.testing.assert_allclose(times(vectors, dense), vectors @ dense, rtol=1e-5)
    sums = np.ones((2500, width), np.float32)
    add_transposed(vectors, weights[:7], sums)
    np.testing.assert_allclose(sums, 1 + vectors.T @ weights[:7], rtol=1e-5)
