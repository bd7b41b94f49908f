import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfTransformer

from sociolect.vectors.weighting import Weighting, fit_tfidf


@pytest.fixture
def counts():
    random = np.random.default_rng(0)
    return (random.geometric(0.01, (12, 30)) * (random.random((12, 30)) < 0.4)).astype(np.float32)


def test_tfidf_equals_scikit_learns_in_each_block(counts):
    sparse = csr_array(counts)
    for block, weighting in zip(
        (slice(10), slice(10, 30)),
        fit_tfidf((counts > 0).sum(axis=0), len(counts), [range(10), range(10, 30)], 1),
        strict=True,
    ):
        expected = TfidfTransformer(sublinear_tf=True).fit_transform(counts[:, block]).toarray()
        np.testing.assert_allclose(
            weighting.apply(sparse).toarray(),
            expected[:, weighting.columns - block.indices(30)[0]],
            atol=1e-6,
        )


@pytest.mark.parametrize("counting", ["absolute", "log", "binary"])
@pytest.mark.parametrize("norm", ["none", "sum", "length"])
def test_pruned_columns_still_count_toward_the_norm(counts, counting, norm):
    kept, scales = np.array([6, 9, 17], np.int32), np.array([2, 3, 4, 5], np.float32)
    values = {"absolute": counts, "log": (1 + np.log(counts.clip(1))) * (counts > 0), "binary": counts > 0}[
        counting
    ]
    factors = np.zeros(30)
    factors[5:20], factors[kept] = scales[-1], scales[:-1]
    values = values * factors
    sizes = {"none": np.ones(12), "sum": values.sum(axis=1), "length": np.linalg.norm(values, axis=1)}[norm]
    found = Weighting(5, 20, kept, scales, counting, norm).apply(csr_array(counts)).toarray()
    np.testing.assert_allclose(found, values[:, kept] / sizes[:, None], rtol=1e-5)
