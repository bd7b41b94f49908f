"""Texts to vectors, on one device."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from sociolect.encoder.folder import Encoder
from sociolect.encoder.head import project
from sociolect.encoder.inference import cpu
from sociolect.encoder.network import Network, half_type
from sociolect.encoder.tokens import TokenIds, load_tokenizer, readable, tokenize
from sociolect.errors import SociolectError
from sociolect.settings.encoder import Precision

_CUDA_BATCH_TOKENS = 65_536
# Not cuDNN's, which builds a plan for every new shape.
_CUDA_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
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
        self.manifest, self.tokenizer, self.head = encoder.manifest, load_tokenizer(encoder), encoder.head()
        self.device, self.width = usable_device(device), encoder.config["dim"]
        dtype = torch.float32 if precision == "fp32" else half_type(self.device)
        self.precision = str(dtype).removeprefix("torch.")
        shape = encoder.config["n_layers"], encoder.config["n_heads"], self.manifest.pooling
        weights = {name: torch.from_numpy(array) for name, array in encoder.weights().items()}
        if self.device.type == "cuda":
            self.network = Network(
                {name: w.to(self.device, dtype) for name, w in weights.items()}, *shape, dtype
            )
            self.batch_tokens = _CUDA_BATCH_TOKENS
            return
        self.batch_tokens = cpu.BATCH_TOKENS
        # A batch for each core scales better than all cores on each product, and keeps sums in one order.
        self._cores = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
        exact = Network(weights, *shape)
        if precision == "int8" and cpu.has_int8():
            sample = tokenize(pa.array(_CALIBRATION), self.tokenizer)
            self.precision, network = "int8", self._cores.submit(cpu.int8_network, exact, sample)
        elif precision != "fp32" and cpu.prefers_int16():
            self.precision, network = "int16", self._cores.submit(cpu.int16_network, exact)
        else:
            network = self._cores.submit(cpu.float_network, exact, dtype)
        self.network = network.result()

    def embed(self, texts: pa.Array) -> np.ndarray:
        """A float32 vector for each text."""
        return next(self.stream([texts]))

    def stream(self, chunks: Iterable[pa.Array]) -> Iterator[np.ndarray]:
        """`embed` for each chunk, tokenising the next while the device works on this one."""
        with ThreadPoolExecutor(1) as reader:
            waiting = None
            for texts in chunks:
                waiting, ready = reader.submit(self._read, texts), waiting
                if ready:
                    yield self._vectors(*ready.result())
            if waiting:
                yield self._vectors(*waiting.result())

    def pooled(self, tokens: TokenIds) -> np.ndarray:
        """Each post's vector before the head."""
        vectors = np.empty((len(tokens), self.width), np.float32)
        if self.device.type == "cuda":
            self._fill_in_turn(vectors, tokens)
        else:

            def fill(posts: np.ndarray) -> None:
                with torch.inference_mode():
                    vectors[posts] = self.network(tokens.take(posts)).numpy()

            list(self._cores.map(fill, tokens.batches(self.batch_tokens)))
        return vectors

    def _read(self, texts: pa.Array) -> tuple[TokenIds, np.ndarray]:
        """The tokens of the distinct texts, and which of them each text is."""
        distinct = readable(texts, self.manifest).dictionary_encode()
        return tokenize(distinct.dictionary, self.tokenizer), distinct.indices.to_numpy()

    def _vectors(self, tokens: TokenIds, repeats: np.ndarray) -> np.ndarray:
        vectors = self.pooled(tokens)
        return (project(vectors, *self.head) if self.head else vectors)[repeats]

    def _fill_in_turn(self, vectors: np.ndarray, tokens: TokenIds) -> None:
        """Queue every batch before waiting for any. After running out of memory, batches stay smaller."""
        while batches := list(tokens.batches(self.batch_tokens)):
            try:
                with torch.inference_mode(), sdpa_kernel(_CUDA_ATTENTION):
                    found = torch.cat([self.network(tokens.take(posts)) for posts in batches])
                vectors[np.concatenate(batches)] = found.cpu().numpy()
                return
            except torch.OutOfMemoryError:
                if self.batch_tokens <= self.manifest.max_tokens:
                    raise SociolectError(
                        f"{self.device} has no memory left for even one post. Put fewer tasks on each GPU, "
                        "by raising spark.task.resource.gpu.amount."
                    ) from None
            self.batch_tokens //= 2
            torch.cuda.empty_cache()


def usable_device(name: str) -> torch.device:
    """The named device. A GPU that does not work is an error, never a quiet run on the CPU."""
    try:
        torch.ones(1, device=name).sum().item()
    except (RuntimeError, AssertionError) as error:  # The latter from a build of torch without CUDA.
        raise SociolectError(
            f"This task was given the GPU {name}, and torch cannot use it ({str(error).splitlines()[0]}). "
            "Install the NVIDIA driver and a CUDA build of torch there, or run without GPU resources."
        ) from None
    return torch.device(name)
