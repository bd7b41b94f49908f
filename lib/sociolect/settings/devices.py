"""Where neural networks run."""

from typing import Literal

from pydantic import Field

from sociolect.settings.base import Settings

Device = Literal["auto", "cpu", "cuda"]


class DeviceOptions(Settings):
    """Which hardware runs the network."""

    device: Device = Field(
        "auto",
        description="`auto` uses the task's GPU, or in local mode the machine's; `cuda` fails without one",
    )
