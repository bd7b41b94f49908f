import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sociolect.encoder.inference import cpu, integers, kernels
from sociolect.encoder.tokens import bounds
from tests.encoder.corpus import needs_avx2

needs_vnni = pytest.mark.skipif(not cpu.has_int8(), reason="no AVX-512 VNNI")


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
    layer = integers.pack("int8", normal(3, 2, 99), normal(4, 2), centre, smooth)
    integers._quantise(rows, layer, out, grid)
    expected = (rows - centre) * smooth
    steps = (expected.max(1).clip(min=0) - expected.min(1).clip(max=0))[:, None] / 255
    assert (np.abs(out.view(np.uint8) * grid[:, :1] + grid[:, 1:] - expected) <= 0.501 * steps + 1e-12).all()


@pytest.mark.parametrize("gelu", [False, True])
def test_dequantising_applies_the_grids_and_the_exact_gelu(gelu):
    products = (normal(0, 4, 99) * 1000).astype(np.int32)
    grid, (steps, sums, bias) = normal(1, 4, 2) * np.float32([0.01, 1]), normal(2, 3, 99)
    expected = products * grid[:, :1] * steps + grid[:, 1:] * sums + bias
    if gelu:
        expected *= (1 + np.vectorize(math.erf)(expected / math.sqrt(2))) / 2
    layer = integers.pack("int8", normal(3, 99, 4), bias, *normal(4, 2, 4))
    out = np.empty(products.shape, np.float32)
    integers._dequantise(products, grid, layer._replace(steps=steps, sums=sums, bias=bias), 0, gelu, out)
    np.testing.assert_allclose(out, expected, atol=1e-5)


def test_gelu_is_the_exact_one():
    values = normal(0, 500) * 4
    expected = [x * (1 + math.erf(x / math.sqrt(2))) / 2 for x in values]
    np.testing.assert_allclose([kernels.gelu(x) for x in values], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "error"),
    [pytest.param("int8", 2e-2, marks=needs_vnni), pytest.param("int16", 2e-4, marks=needs_avx2)],
)
@given(
    count=st.integers(1, 70),
    depth=st.sampled_from([15, 48, 3072]),
    width=st.sampled_from([2, 64, 77]),
    scale=st.sampled_from([0, 1e-6, 1, 1e6]),
    shift=st.sampled_from([0, -3, 3]),
)
def test_integer_products_are_close_and_never_overflow(kind, error, count, depth, width, scale, shift):
    weight, bias, moved = normal(0, width, depth), normal(1, width), normal(2, count, depth) + shift
    weight[0], weight[1] = moved[0], np.eye(1, depth)  # The largest sum, and the largest value.
    centre, smooth = normal(3, depth) * scale, 1 + np.abs(normal(4, depth)) / 4
    rows = moved * scale + centre
    layer = integers.pack(kind, weight, bias, centre, smooth)
    found = integers.linear(rows, layer, False)
    lengths = np.outer(np.linalg.norm(moved * scale, axis=1), np.linalg.norm(weight, axis=1))
    assert (np.abs(found - (rows.astype(float) @ weight.T + bias)) <= error * lengths + 1e-6).all()
    last = integers.linear(rows[-1:], layer, True)[0]
    np.testing.assert_allclose(last, [kernels.gelu(x) for x in found[-1]], rtol=1e-5, atol=1e-6)
