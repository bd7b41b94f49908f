"""The network for inference on a CPU: oneDNN's products or integer ones, with compiled loops between."""

import platform
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor

from sociolect.encoder.architectures import LINEARS, POSITIONS, WORDS
from sociolect.encoder.inference import integers, kernels
from sociolect.encoder.inference.first_layer import FirstLayer
from sociolect.encoder.network import Batch, Network
from sociolect.encoder.tokens import TokenIds

Linear = Callable[[Tensor, bool], Tensor]

BATCH_TOKENS = 512
STATIC_BATCH_TOKENS = 16_384
# oneDNN compiles a kernel for each new shape, so the rows of a product are rounded up to a multiple of this.
_ROW_STEP = 16
# How far the spread between input channels moves into the weights (SmoothQuant's alpha).
_SMOOTHING = 0.5


@dataclass(frozen=True, eq=False)
class CpuNetwork(Network):
    """Everything but the products is in float32."""

    linears: Mapping[str, Linear] = field(default_factory=dict)
    first_layer: FirstLayer | None = None

    def linear(self, name: str, rows: Tensor, gelu: bool = False) -> Tensor:
        return self.linears[name](rows, gelu)

    def attention_inputs(
        self, name: str, states: Tensor, batch: Batch, kept: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        if self.first_layer and name == "transformer.layer.0" and kept is None:
            return self.first_layer(batch.tokens)
        return super().attention_inputs(name, states, batch, kept)

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, batch: Batch) -> Tensor:
        queries, keys, values = queries.float(), keys.float(), values.float()
        if keys.shape[1] // self.shape.heads % kernels.TILE_COLUMNS:
            return super().attend(queries, keys, values, batch)
        out = torch.empty_like(queries)
        only_cls = len(queries) < len(keys)
        kernels.attend(
            queries.numpy(),
            keys.numpy(),
            values.numpy(),
            batch.tokens.starts,
            self.shape.heads,
            only_cls,
            out.numpy(),
        )
        return out

    def norm(self, name: str, states: Tensor, update: Tensor) -> Tensor:
        weight, bias = (self.weights[f"{name}.{kind}"].numpy() for kind in ("weight", "bias"))
        kernels.add_and_normalise(states.numpy(), update.float().numpy(), weight, bias, self.shape.epsilon)
        return states


class StaticNetwork(Network):
    """A network without layers, in one pass that never stores the tokens' vectors."""

    def __call__(self, tokens: TokenIds) -> Tensor:
        names = WORDS, POSITIONS, "embeddings.LayerNorm.weight", "embeddings.LayerNorm.bias"
        words, positions, weight, bias = (self.weights[name].numpy() for name in names)
        means = kernels.mean_embedding(tokens.ids, tokens.starts, words, positions, self.shape.epsilon)
        return torch.from_numpy(means * weight + bias)


def has_int8() -> bool:
    """Whether the processor has AVX-512 VNNI, and not AMX, whose bfloat16 outruns that."""
    return torch.cpu._is_vnni_supported() and not torch.cpu._is_amx_tile_supported()


def prefers_int16() -> bool:
    """Whether the processor has AVX2 and nothing wider."""
    return torch.backends.cpu.get_cpu_capability() == "AVX2"


def int16_network(exact: Network) -> Network:
    """`exact` with products in int16, each token on its own grid."""
    return _with_linears(exact, lambda _, weight, bias: _int16_linear(weight, bias))


def float_network(exact: Network, dtype: torch.dtype) -> Network:
    """`exact` with products in `dtype`."""
    if not _has_onednn():
        return exact
    return _with_linears(exact, lambda _, weight, bias: _float_linear(weight.to(dtype), bias.to(dtype)))


def int8_network(exact: Network, sample: TokenIds) -> Network:
    """`exact` with products in int8, each token on its own grid. `sample` shows the outlier channels."""
    observer = _Observer(exact.weights, exact.shape, "mean")
    observer(sample)
    return _with_linears(exact, lambda name, weight, bias: _int8_linear(weight, bias, *observer.inputs[name]))


def with_lookups(network: Network, exact: Network) -> Network:
    """`network`, a quicker form of `exact`, with its first queries, keys and values looked up."""
    if not isinstance(network, CpuNetwork) or not _has_onednn():
        return network
    return replace(network, first_layer=FirstLayer(exact.weights, exact.shape.epsilon, _float_linear))


def _has_onednn() -> bool:
    return torch.backends.mkldnn.is_available() and platform.machine() == "x86_64"


@dataclass(frozen=True, eq=False)
class _Observer(Network):
    """Notes the mean and the spread of every input channel."""

    inputs: dict[str, tuple[Tensor, Tensor]] = field(default_factory=dict)

    def linear(self, name: str, rows: Tensor, gelu: bool = False) -> Tensor:
        self.inputs[name] = rows.mean(0), rows.std(0)
        return super().linear(name, rows, gelu)


def _with_linears(exact: Network, build: Callable[[str, Tensor, Tensor], Linear]) -> Network:
    weights = dict(exact.weights)
    names = [f"transformer.layer.{layer}.{part}" for layer in range(exact.shape.layers) for part in LINEARS]
    linears = {
        name: build(name, weights.pop(f"{name}.weight"), weights.pop(f"{name}.bias")) for name in names
    }
    return CpuNetwork(weights, exact.shape, exact.pooling, linears=linears)


def _float_linear(weight: Tensor, bias: Tensor) -> Linear:
    # Also for float32, where torch would call MKL, which runs at half this speed on AMD's processors.
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, BATCH_TOKENS)

    def apply(rows: Tensor, gelu: bool) -> Tensor:
        count = len(rows)
        if count % _ROW_STEP or rows.dtype != bias.dtype:
            rows, given = bias.new_empty(count + -count % _ROW_STEP, rows.shape[1]), rows
            rows[:count], rows[count:] = given, 0
        after: tuple[str, list[float], str] = ("gelu", [], "none") if gelu else ("none", [], "")
        return torch.ops.mkldnn._linear_pointwise(rows, packed, bias, *after)[:count]

    return apply


def _integer_linear(kind: str, *parts: Tensor) -> Linear:
    layer = integers.pack(kind, *(part.numpy() for part in parts))
    return lambda rows, gelu: torch.from_numpy(integers.linear(rows.numpy(), layer, gelu))


def _int16_linear(weight: Tensor, bias: Tensor) -> Linear:
    return _integer_linear("int16", weight, bias, torch.zeros_like(weight[0]), torch.ones_like(weight[0]))


def _int8_linear(weight: Tensor, bias: Tensor, centre: Tensor, spread: Tensor) -> Linear:
    spread = spread + spread.mean() + 1e-12  # A small sample misses channels that seldom fire.
    smooth = (weight.std(0) + 1e-12) ** (1 - _SMOOTHING) / spread**_SMOOTHING
    return _integer_linear("int8", weight, bias, centre, smooth)
