import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sociolect.encoder import int16, kernels
from sociolect.encoder.tokens import bounds
from tests.encoder.corpus import needs_avx2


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


@needs_avx2
@given(st.integers(1, 70), st.sampled_from([16, 48, 3072]), st.sampled_from([0, 1e-6, 1, 1e6]))
def test_int16_products_are_close_and_never_overflow(count, depth, scale):
    weight, bias, rows = normal(0, 32, depth), normal(1, 32), normal(2, count, depth)
    weight[0], weight[1] = rows[0], np.eye(1, depth)  # The largest sum, and the largest value.
    rows *= np.float32(scale)
    packed, steps = int16.pack(weight)
    found = int16.linear(rows, packed, np.stack([steps, 0 * steps, bias]), False)
    lengths = np.outer(np.linalg.norm(rows, axis=1), np.linalg.norm(weight, axis=1))
    assert (np.abs(found - (rows.astype(float) @ weight.T + bias)) <= 2e-4 * lengths + 1e-6).all()
