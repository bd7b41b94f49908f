"""The GPUs of this machine."""

import os
import subprocess

lazy import torch

from sociolect.errors import SettingsError, SociolectError
from sociolect.runtime.progress import say
from sociolect.settings.devices import Device

VISIBLE = "CUDA_VISIBLE_DEVICES"
INSTALL = "Install a build of torch that suits the GPU and its NVIDIA driver (see pytorch.org)"


def machine_gpus(device: Device) -> int:
    """How many of this machine's GPUs to use. One that torch cannot use is reported; under `cuda`, an error."""
    if device == "cpu" or (device == "auto" and not has_nvidia_gpu()):
        return 0
    if problem := device_problem("cuda"):
        if device == "cuda":
            raise SettingsError(f"--device is cuda, and torch cannot use a GPU here ({problem}). {INSTALL}.")
        say(f"this machine has a GPU that torch cannot use ({problem}), so the CPU does the work. {INSTALL}.")
        return 0
    return torch.cuda.device_count()


def machine_device(device: Device) -> str:
    """Where this process computes, as torch names it."""
    return "cuda" if machine_gpus(device) else "cpu"


def has_nvidia_gpu() -> bool:
    """Whether NVIDIA's driver lists a GPU that is not hidden. This spares most jobs the import of torch."""
    if visible_gpus(os.environ.get(VISIBLE)) == []:
        return False
    try:
        listing = subprocess.run(
            ["nvidia-smi", "-L"], capture_output=True, text=True, timeout=60, check=False
        )
    except OSError, subprocess.TimeoutExpired:
        return False
    return listing.stdout.startswith("GPU ")


def visible_gpus(variable: str | None) -> list[str] | None:
    """The ids in a value of CUDA_VISIBLE_DEVICES; None if it is unset, so that all are visible."""
    if variable is None:
        return None
    return [entry.strip() for entry in variable.split(",") if entry.strip() not in ("", "-1")]


def device_problem(name: str) -> str | None:
    """Why torch cannot compute on the named device, if it cannot."""
    try:
        torch.ones(1, device=name).sum().item()
    except (RuntimeError, AssertionError) as error:  # The latter from a build of torch without CUDA.
        return str(error).splitlines()[0]
    return None


def usable_device(name: str) -> torch.device:
    """The device that a task was given. A GPU that does not work is an error, never a quiet run on the CPU."""
    if problem := device_problem(name):
        raise SociolectError(
            f"This task was given the GPU {name}, and torch cannot use it ({problem}). {INSTALL}, "
            "or run with --device cpu."
        )
    return torch.device(name)
