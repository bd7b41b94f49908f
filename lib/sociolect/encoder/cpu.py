"""The network for inference on a CPU: oneDNN's products, with compiled loops between them."""

import platform
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from sociolect.encoder import int16, kernels
from sociolect.encoder.folder import LINEARS
from sociolect.encoder.network import EPSILON, Network
from sociolect.encoder.tokens import Tokens

Linear = Callable[[Tensor, bool], Tensor]

BATCH_TOKENS = 512
# oneDNN compiles a kernel for each new shape, so the rows of a product are rounded up to a multiple of this.
_ROW_STEP = 16
# How far the spread between input channels moves into the weights (SmoothQuant's alpha).
_SMOOTHING = 0.5


@dataclass(frozen=True, eq=False)
class CpuNetwork(Network):
    """Everything but the products is in float32."""

    linears: Mapping[str, Linear] = field(default_factory=dict)

    def linear(self, name: str, rows: Tensor, gelu: bool = False) -> Tensor:
        return self.linears[name](rows, gelu)

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, tokens: Tokens) -> Tensor:
        queries, keys, values = queries.float(), keys.float(), values.float()
        if keys.shape[1] // self.heads % kernels.TILE_COLUMNS:
            return super().attend(queries, keys, values, tokens)
        out = torch.empty_like(queries)
        only_cls = len(queries) < len(keys)
        kernels.attend(
            queries.numpy(), keys.numpy(), values.numpy(), tokens.starts, self.heads, only_cls, out.numpy()
        )
        return out

    def norm(self, name: str, states: Tensor, update: Tensor) -> Tensor:
        weight, bias = (self.weights[f"{name}.{kind}"].numpy() for kind in ("weight", "bias"))
        kernels.add_and_normalise(states.numpy(), update.float().numpy(), weight, bias, EPSILON)
        return states


def has_int8() -> bool:
    """Whether the processor multiplies bytes quickly, and without saturating."""
    return _has_onednn() and torch.cpu._is_vnni_supported()


def prefers_int16(exact: Network) -> bool:
    """Whether the processor has AVX2 and nothing wider, and the network's sizes suit `int16`'s tiles."""
    sizes = {size for name in _linear_names(exact) for size in exact.weights[f"{name}.weight"].shape}
    avx2 = torch.backends.cpu.get_cpu_capability() == "AVX2"
    return avx2 and not any(size % int16.TILE_COLUMNS for size in sizes)


def int16_network(exact: Network) -> Network:
    """`exact` with products in int16, each token on its own grid."""
    return _with_linears(exact, lambda _, weight, bias: _int16_linear(weight.numpy(), bias.numpy()))


def float_network(exact: Network, dtype: torch.dtype) -> Network:
    """`exact` with products in `dtype`."""
    if not _has_onednn():
        return exact
    return _with_linears(exact, lambda _, weight, bias: _float_linear(weight.to(dtype), bias.to(dtype)))


def int8_network(exact: Network, sample: Tokens) -> Network:
    """`exact` with products in int8, each token on its own grid. `sample` shows the outlier channels."""
    observer = _Observer(exact.weights, exact.layers, exact.heads, "mean")
    observer(sample)
    return _with_linears(exact, lambda name, weight, bias: _int8_linear(weight, bias, *observer.inputs[name]))


@dataclass(frozen=True, eq=False)
class _Observer(Network):
    """Notes the mean and the spread of every input channel."""

    inputs: dict[str, tuple[Tensor, Tensor]] = field(default_factory=dict)

    def linear(self, name: str, rows: Tensor, gelu: bool = False) -> Tensor:
        self.inputs[name] = rows.mean(0), rows.std(0)
        return super().linear(name, rows, gelu)


def _has_onednn() -> bool:
    return torch.backends.mkldnn.is_available() and platform.machine() == "x86_64"


def _linear_names(network: Network) -> list[str]:
    return [f"transformer.layer.{layer}.{part}" for layer in range(network.layers) for part in LINEARS]


def _with_linears(exact: Network, build: Callable[[str, Tensor, Tensor], Linear]) -> Network:
    weights = dict(exact.weights)
    linears = {
        name: build(name, weights.pop(f"{name}.weight"), weights.pop(f"{name}.bias"))
        for name in _linear_names(exact)
    }
    return CpuNetwork(weights, exact.layers, exact.heads, exact.pooling, linears=linears)


def _padded(rows: Tensor, dtype: torch.dtype) -> Tensor:
    buffer = torch.empty(-(-len(rows) // _ROW_STEP) * _ROW_STEP, rows.shape[1], dtype=dtype)
    buffer[len(rows) :] = 0
    return buffer


def _float_linear(weight: Tensor, bias: Tensor) -> Linear:
    # Also for float32, where torch would call MKL, which runs at half this speed on AMD's processors.
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, BATCH_TOKENS)

    def apply(rows: Tensor, gelu: bool) -> Tensor:
        count = len(rows)
        if count % _ROW_STEP or rows.dtype != bias.dtype:
            rows, given = _padded(rows, bias.dtype), rows
            rows[:count] = given
        after: tuple[str, list[float], str] = ("gelu", [], "none") if gelu else ("none", [], "")
        return torch.ops.mkldnn._linear_pointwise(rows, packed, bias, *after)[:count]

    return apply


def _int16_linear(weight: np.ndarray, bias: np.ndarray) -> Linear:
    packed, steps = int16.pack(weight)
    columns = np.stack([steps, np.zeros_like(steps), bias])

    def apply(rows: Tensor, gelu: bool) -> Tensor:
        return torch.from_numpy(int16.linear(rows.numpy(), packed, columns, gelu))

    return apply


def _int8_linear(weight: Tensor, bias: Tensor, centre: Tensor, spread: Tensor) -> Linear:
    spread = spread + spread.mean() + 1e-12  # A small sample misses channels that seldom fire.
    smooth = (weight.std(0) + 1e-12) ** (1 - _SMOOTHING) / spread**_SMOOTHING
    scaled = weight / smooth
    steps = scaled.abs().amax(1).clamp(min=1e-20) / 127
    rounded = (scaled / steps[:, None]).round()
    # The inputs' mean goes through the exact weights, into the bias.
    columns = torch.stack([steps, rounded.sum(1) * steps, bias + weight @ centre]).numpy()
    packed = rounded.to(torch.int8).T.contiguous()
    shift, factor = centre.numpy(), smooth.numpy()

    def apply(rows: Tensor, gelu: bool) -> Tensor:
        small, grid = _padded(rows, torch.int8), np.empty((len(rows), 2), np.float32)
        kernels.quantise(rows.numpy(), shift, factor, small.numpy(), grid)
        products = torch._int_mm(small, packed)[: len(rows)].numpy()
        out = np.empty(products.shape, np.float32)
        kernels.dequantise(products, grid, columns, gelu, out)
        return torch.from_numpy(out)

    return apply
