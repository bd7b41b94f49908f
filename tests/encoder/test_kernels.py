import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sociolect.encoder import kernels
from sociolect.encoder.tokens import bounds


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def plain_attention(queries, keys, values, heads):
    mixed = []
    for query, key, value in zip(*(np.split(x, heads, axis=1) for x in (queries, keys, values)), strict=True):
        scores = query.astype(float) @ key.T / math.sqrt(key.shape[1])
        weights = np.exp(scores - scores.max(1, keepdims=True))
        mixed.append(weights / weights.sum(1, keepdims=True) @ value)
    return np.hstack(mixed)


@given(
    st.lists(st.integers(1, 70), min_size=1, max_size=4),
    st.sampled_from([(1, 32), (2, 64), (3, 32)]),
    st.booleans(),
    st.sampled_from([1, 20]),
)
def test_attention_stays_within_each_post_and_within_its_output(lengths, shape, only_cls, sharpness):
    (heads, size), starts = shape, bounds(np.array(lengths))
    queries, keys, values = normal(0, 3, starts[-1], heads * size)
    queries *= sharpness
    posts = zip(*(np.split(x, starts[1:-1]) for x in (queries, keys, values)), strict=True)
    expected = np.vstack([plain_attention(*post, heads) for post in posts])
    if only_cls:
        queries, expected = queries[starts[:-1]], expected[starts[:-1]]
    out = np.full((len(queries) + 4, heads * size), 7, np.float32)
    kernels.attend(queries, keys, values, starts, heads, only_cls, out[:-4])
    np.testing.assert_allclose(out[:-4], expected, atol=1e-4)
    assert (out[-4:] == 7).all()


def test_add_and_normalise_is_layer_norm_of_the_sum():
    (states, update), (weight, bias) = normal(0, 2, 5, 77), normal(1, 2, 77)
    total = states + update
    expected = (total - total.mean(1, keepdims=True)) / total.std(1, keepdims=True) * weight + bias
    kernels.add_and_normalise(states, update, weight, bias, 1e-12)
    np.testing.assert_allclose(states, expected, atol=1e-5)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1, 50), (1, -50), (0, 0), (1e4, 0)])
def test_quantising_is_within_half_a_step(scale, shift):
    centre, smooth = normal(1, 99), np.abs(normal(2, 99))
    rows = normal(0, 6, 99) * scale + shift + centre
    out, grid = np.empty(rows.shape, np.int8), np.empty((6, 2), np.float32)
    kernels.quantise(rows, centre, smooth, out, grid)
    expected = (rows - centre) * smooth
    steps = (expected.max(1).clip(min=0) - expected.min(1).clip(max=0))[:, None] / 254
    assert (np.abs(out * grid[:, :1] + grid[:, 1:] - expected) <= 0.501 * steps + 1e-12).all()


@pytest.mark.parametrize("gelu", [False, True])
def test_dequantising_applies_the_grids_and_the_exact_gelu(gelu):
    products = (normal(0, 4, 99) * 1000).astype(np.int32)
    grid, columns = normal(1, 4, 2) * np.float32([0.01, 1]), normal(2, 3, 99)
    expected = products * grid[:, :1] * columns[0] + grid[:, 1:] * columns[1] + columns[2]
    if gelu:
        expected *= (1 + np.vectorize(math.erf)(expected / math.sqrt(2))) / 2
    out = np.empty(products.shape, np.float32)
    kernels.dequantise(products, grid, columns, gelu, out)
    np.testing.assert_allclose(out, expected, atol=1e-5)
