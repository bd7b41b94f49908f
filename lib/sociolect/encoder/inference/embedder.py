"""Texts to vectors, on one device."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.attention import sdpa_kernel

from sociolect.encoder.after_pooling import post_vectors
from sociolect.encoder.architectures import LINEARS
from sociolect.encoder.characters import character_bags
from sociolect.encoder.folder import TABLE, Encoder
from sociolect.encoder.inference import cpu
from sociolect.encoder.inference.groups import group_means, one_each
from sociolect.encoder.inference.reading import Reader, TextReading
from sociolect.encoder.network import CUDA_ATTENTION, GpuNetwork, Network, half_type
from sociolect.encoder.tokens import TokenIds, bounds
from sociolect.errors import SociolectError
from sociolect.runtime.gpus import usable_device
from sociolect.settings.encoder import Precision

_CUDA_BATCH_TOKENS = 65_536
# On a CPU, the posts that go through the head together.
_HEAD_POSTS = 256
_MOST_LOOKUP_LAYERS = 2
# Made-up posts that show int8 the network's outlier channels. They are fixed, so that a post's vector
# never depends on the other posts of a job.
_CALIBRATION = [
    "ok",
    "@user thanks so much!! Can't wait to see you all on Friday :) http",
    "Council votes 7-2 to close the old bridge after inspectors find cracks http #news",
    "lol why is my cat screaming at the wall at 3am 😂😂",
    "What a goal. Best match I've seen in years, and we still lost...",
    "Does anyone know if it's too late to change classes? I emailed my advisor, but she hasn't replied.",
    "I think it depends on what you want. If money matters most, take the job; if not, stay in school "
    "(that's what I did), and don't let your parents decide for you.\nGood luck!",
    'RT @user: "Never give up" - my grandmother, who gave up on the crossword',
    "NEW POST: 10 easy dinners under $5 & how to freeze them http via @user",
    "i hate mondays so much, honestly just want to sleep",
    "The results were published in March 2019. They show that prices rose faster than wages in every region.",
    "Hoy hace un día precioso, ¿vamos a la playa? Ik weet het niet, maar è una buona idea.",
]


class Embedder:
    """An encoder on a device. `precision` is that of its products: higher than asked if the device must."""

    def __init__(
        self, encoder: Encoder, precision: Precision = "auto", device: str = "cpu", threads: int = 1
    ) -> None:
        self.manifest, self.reader, self.device = encoder.manifest, Reader(encoder), usable_device(device)
        self.head = {name: torch.from_numpy(x).to(self.device) for name, x in encoder.head_weights().items()}
        self.on_gpu, self.is_packed = self.device.type == "cuda", encoder.is_packed
        self.batch_tokens = _CUDA_BATCH_TOKENS if self.on_gpu else cpu.BATCH_TOKENS
        # A batch for each core scales better than all cores on each product, and keeps sums in one order.
        self._cores = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
        self.precision, self.network = self._cores.submit(self._load, encoder, precision).result()

    def _load(self, encoder: Encoder, precision: Precision) -> tuple[str, Callable[[TokenIds], Tensor]]:
        """The type of the products, and the network in the form that is quickest here."""
        dtype = torch.float32 if precision == "fp32" else half_type(self.device)
        if not encoder.is_packed:
            from sociolect.encoder.inference.unpacked import TransformersNetwork

            # Many of these models overflow in float16, and in bfloat16 a vector depends on its batch.
            dtype = dtype if self.on_gpu and dtype == torch.bfloat16 else torch.float32
            return _name(dtype), TransformersNetwork(encoder, self.device, dtype)
        shape, pooling = encoder.architecture, self.manifest.pooling
        weights = {name: torch.from_numpy(array) for name, array in encoder.weights().items()}
        if self.on_gpu:
            return _name(dtype), gpu_network(Network(weights, shape, pooling), self.device, dtype)
        if not shape.layers:
            self.batch_tokens = cpu.STATIC_BATCH_TOKENS
            return "float32", cpu.StaticNetwork(weights, shape, pooling)
        exact = Network(weights, shape, pooling)
        if precision == "int8" and cpu.has_int8():
            name, network = "int8", cpu.int8_network(exact, self.reader.tokenize(pa.array(_CALIBRATION)))
        elif precision != "fp32" and cpu.prefers_int16():
            name, network = "int16", cpu.int16_network(exact)
        else:
            name, network = _name(dtype), cpu.float_network(exact, dtype)
        # A deep network would gain too little for the memory, and format 1 keeps its tables' rounding.
        looks_up = shape.layers <= _MOST_LOOKUP_LAYERS and self.manifest.format > 1
        return name, cpu.with_lookups(network, exact) if looks_up else network

    def embed(self, texts: pa.Array) -> np.ndarray:
        """A float32 vector for each text."""
        return np.concatenate(list(group_means(self, [one_each(texts)])))

    def stream(self, chunks: Iterable[pa.ListArray], means: bool = False) -> Iterator[np.ndarray]:
        """For each chunk of groups of texts, the vector of each text, or with `means` the mean of each group.

        The next chunk is tokenised while the device works on this one.
        """
        with ThreadPoolExecutor(1) as reader:
            waiting = None
            for groups in chunks:
                waiting, ready = reader.submit(self.reader, groups), waiting
                if ready:
                    yield self._vectors(ready.result(), means)
            if waiting:
                yield self._vectors(waiting.result(), means)
        if self.on_gpu:  # An idle worker would keep this memory from the next task's.
            torch.cuda.empty_cache()

    @torch.inference_mode()
    def _vectors(self, reading: TextReading, means: bool) -> np.ndarray:
        distinct = self._distinct_on_gpu(reading) if self.on_gpu else self._distinct_on_cpu(reading)
        posts = _means(distinct, reading.repeats, reading.windows)
        if self.manifest.is_unit and self.manifest.windows > 1:
            posts = F.normalize(posts)
        return (_means(posts, np.arange(len(posts)), reading.sizes) if means else posts).cpu().numpy()

    def _distinct_on_cpu(self, reading: TextReading) -> Tensor:
        pooled = self._pooled(reading.tokens, self._cores.map)
        if not self.head and not self.manifest.normalise:
            return pooled
        texts = (reading.texts[first : first + _HEAD_POSTS] for first in range(0, len(pooled), _HEAD_POSTS))
        return torch.cat(list(self._cores.map(self._after_pooling, pooled.split(_HEAD_POSTS), texts)))

    def _distinct_on_gpu(self, reading: TextReading) -> Tensor:
        """Queues all work without waiting for any. After running out of memory, batches stay smaller."""
        while True:
            try:
                with sdpa_kernel(CUDA_ATTENTION):
                    return self._after_pooling(self._pooled(reading.tokens, map), reading.texts)
            except torch.OutOfMemoryError:
                if self.batch_tokens <= self.manifest.max_tokens:
                    raise SociolectError(
                        f"{self.device} has no memory left for even one post. Put fewer tasks on each GPU, "
                        "by raising spark.task.resource.gpu.amount, or run with --device cpu."
                    ) from None
            self.batch_tokens //= 2
            torch.cuda.empty_cache()

    def _pooled(self, tokens: TokenIds, run_each: Callable[..., Iterable[Tensor]]) -> Tensor:
        batches = list(tokens.batches(self.batch_tokens, padded=self.on_gpu or not self.is_packed))
        pooled = torch.cat(list(run_each(partial(self._pool_batch, tokens), batches)))
        places = torch.from_numpy(np.argsort(np.concatenate(batches)))
        return pooled[places.to(pooled.device, non_blocking=True)]

    @torch.inference_mode()
    def _pool_batch(self, tokens: TokenIds, posts: np.ndarray) -> Tensor:
        return self.network(tokens.take(posts))

    @torch.inference_mode()
    def _after_pooling(self, pooled: Tensor, texts: pa.Array) -> Tensor:
        bags = None
        if self.manifest.characters:
            bags = character_bags(texts, len(self.head[TABLE]), self.manifest.max_tokens)
        return post_vectors(self.manifest, self.head, pooled, bags)


def gpu_network(exact: Network, device: torch.device, dtype: torch.dtype) -> GpuNetwork:
    """`exact` on the device. Only the products' weights are rounded to `dtype`."""
    weights = {
        name: weight.to(device, dtype if name.rpartition(".")[0].endswith(LINEARS) else torch.float32)
        for name, weight in exact.weights.items()
    }
    return GpuNetwork(weights, exact.shape, exact.pooling, dtype)


def _means(vectors: Tensor, rows: np.ndarray, sizes: np.ndarray) -> Tensor:
    """The mean of the `vectors` at each run of `sizes` consecutive `rows`."""
    indices, starts = (torch.from_numpy(array).to(vectors.device) for array in (rows, bounds(sizes)[:-1]))
    return F.embedding_bag(indices, vectors, starts, mode="mean")


def _name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")
