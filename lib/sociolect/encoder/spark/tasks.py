"""What an executor does with an encoder: load it once, and stream groups of texts through it."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from pyspark.sql import SparkSession

from sociolect.encoder.folder import Encoder
from sociolect.runtime.devices import task_cores, task_device
from sociolect.runtime.jvm import Shipped
from sociolect.runtime.shipping import ship
from sociolect.settings.encoder import Precision

if TYPE_CHECKING:
    from sociolect.encoder.inference.embedder import Embedder

# Posts that are sorted by length, and searched for repeats, together.
_CHUNK_POSTS = 16_384


@dataclass(frozen=True)
class EncoderRef:
    """An encoder that tasks can load."""

    folder: Shipped = field(compare=False)
    id: str
    precision: Precision

    def load(self) -> "Embedder":
        """The encoder on this task's device. A Python worker keeps it from task to task."""
        return _load(self, task_device(), task_cores())


def share(spark: SparkSession, encoder: Encoder, precision: Precision) -> EncoderRef:
    """Send the encoder to the executors, once."""
    return EncoderRef(ship(spark, encoder.folder, encoder.id), encoder.id, precision)


def embed_groups(
    encoder: EncoderRef, batches: Iterable[pa.ListArray]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The posts' vectors and the groups' sizes, for a few whole groups of texts at a time."""
    sizes: deque[np.ndarray] = deque()

    def chunks() -> Iterator[pa.Array]:
        for groups in batches:
            lengths = groups.value_lengths().to_numpy()
            firsts = np.flatnonzero(np.diff(np.cumsum(lengths) // _CHUNK_POSTS, prepend=-1))
            for first, last in zip(firsts, [*firsts[1:], len(groups)], strict=False):
                sizes.append(lengths[first:last])
                yield groups[first:last].flatten()

    for vectors in encoder.load().stream(chunks()):
        yield vectors, sizes.popleft()


@lru_cache(maxsize=1)
def _load(encoder: EncoderRef, device: str, threads: int) -> "Embedder":
    from sociolect.encoder.inference.embedder import Embedder  # Only executors need torch.

    return Embedder(Encoder(encoder.folder.path), encoder.precision, device, threads)
