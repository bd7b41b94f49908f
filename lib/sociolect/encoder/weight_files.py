"""Reading weights in the forms in which models are published."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from sociolect.encoder.folder import WEIGHTS, Encoder

_TORCH_WEIGHTS = "pytorch_model.bin"
SHARD_INDEX = "model.safetensors.index.json"
WEIGHT_FILES = {
    WEIGHTS: WEIGHTS,
    SHARD_INDEX: "model-*-of-*.safetensors",
    _TORCH_WEIGHTS: _TORCH_WEIGHTS,
}
"""In order of preference: the file that shows a form, and the files that hold its weights."""


def numpy_reads(path: Path) -> bool:
    """Whether this is a safetensors file that needs no conversion."""
    try:
        with safe_open(path, "numpy") as stored:
            return all(stored.get_slice(key).get_dtype() != "BF16" for key in stored.keys())  # noqa: SIM118
    except SafetensorError, FileNotFoundError:
        return False


def read_weights(folder: Path, encoder: Encoder) -> dict[str, np.ndarray]:
    """The float32 weights in a folder. torch's own format is read without running what it may hold."""
    import torch
    from safetensors.torch import load_file

    name = next((name for name in WEIGHT_FILES if (folder / name).exists()), None)
    if name is None:
        raise encoder.unusable(f"it has neither {WEIGHTS} nor {_TORCH_WEIGHTS}")
    weights: dict[str, np.ndarray] = {}
    for path in sorted(folder.glob(WEIGHT_FILES[name])):
        try:
            is_pickle = name == _TORCH_WEIGHTS
            stored = torch.load(path, map_location="cpu", weights_only=True) if is_pickle else load_file(path)
            weights |= {key: value.detach().float().contiguous().numpy() for key, value in stored.items()}
        except Exception as error:  # torch.load has no error class of its own.
            raise encoder.unusable(f"its {path.name} is damaged") from error
    return weights
