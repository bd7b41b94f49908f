"""What a fine-tuning run does."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class FineTuningPlan:
    """`TrainEncoderSettings` says what each field means."""

    method: str
    steps: int
    batch_authors: int
    anchors: int
    learning_rate: float
    freeze_layers: int
    seed: int
    checkpoint: Path
    checkpoint_steps: int
