"""Sending an encoder to the executors, which load it once."""

from dataclasses import dataclass, field
from functools import lru_cache

from pyspark.sql import SparkSession

from sociolect.encoder.folder import Encoder
from sociolect.runtime.devices import Placement, task_cores
from sociolect.runtime.jvm import Shipped
from sociolect.runtime.shipping import ship
from sociolect.settings.encoder import Precision
lazy from sociolect.encoder.inference.embedder import Embedder


@dataclass(frozen=True)
class EncoderRef:
    """An encoder that tasks can load."""

    folder: Shipped = field(compare=False)
    name: str = field(compare=False)
    id: str
    precision: Precision
    placement: Placement

    def load(self) -> Embedder:
        """The encoder on this task's device. A Python worker keeps it from task to task."""
        return _load(self, self.placement.device(), task_cores())


def share(spark: SparkSession, encoder: Encoder, precision: Precision, placement: Placement) -> EncoderRef:
    """Send the encoder to the executors, once."""
    return EncoderRef(ship(spark, encoder.folder, encoder.id), encoder.name, encoder.id, precision, placement)


@lru_cache(maxsize=1)
def _load(encoder: EncoderRef, device: str, threads: int) -> Embedder:
    return Embedder(Encoder(encoder.folder.path, encoder.name), encoder.precision, device, threads)
