"""Saving and restoring fine-tuning's state, without pickle."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.optim import Optimizer

from sociolect.errors import SociolectError


def save_checkpoint(
    path: Path, step: int, weights: Mapping[str, Tensor], optimisers: Sequence[Optimizer]
) -> None:
    """Replace the file in one step, so that a kill leaves the earlier checkpoint whole."""
    tensors = {"step": torch.tensor(step), **weights}
    for number, optimiser in enumerate(optimisers):
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser{number}/{index}/{key}": torch.as_tensor(x) for key, x in state.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    save_file(tensors, partial)
    os.replace(partial, path)


def restore_checkpoint(path: Path, weights: Mapping[str, Tensor], optimisers: Sequence[Optimizer]) -> int:
    """Load the checkpoint into the weights and optimisers, if there is one, and return the steps done."""
    if not path.exists():
        return 0
    try:
        tensors = load_file(path)
    except SafetensorError:
        raise SociolectError(f"The checkpoint {path} is damaged. Delete it to start again.") from None
    with torch.no_grad():
        for name, weight in weights.items():
            weight.copy_(tensors[name])
    for number, optimiser in enumerate(optimisers):
        states: dict[int, dict[str, Tensor | int]] = defaultdict(dict)
        for name, tensor in tensors.items():
            if name.startswith(f"optimiser{number}/"):
                _, index, key = name.split("/")
                states[int(index)][key] = tensor.clone() if tensor.is_floating_point() else int(tensor)
        optimiser.load_state_dict({**optimiser.state_dict(), "state": states})
    return int(tensors["step"])
