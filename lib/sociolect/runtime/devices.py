"""The device and the cores that Spark gave a task."""

import os
from collections.abc import Sequence

from pyspark import TaskContext

from sociolect.errors import SociolectError


def task_cores() -> int:
    context = TaskContext.get()
    return context.cpus() if context else 1


def task_device() -> str:
    """The task's GPU as torch names it, or `cpu` if Spark gave it none."""
    context = TaskContext.get()
    gpus = context.resources().get("gpu") if context else None
    return device_name(gpus.addresses if gpus else [], os.environ.get("CUDA_VISIBLE_DEVICES"))


def device_name(addresses: Sequence[str], visible: str | None) -> str:
    """The device for Spark's GPU `addresses`, where CUDA_VISIBLE_DEVICES is `visible`.

    An address is an id as the discovery script printed it, while CUDA numbers the visible devices from 0.
    An address that is not among them is taken as already renumbered, as a container's are.
    """
    if not addresses:
        return "cpu"
    address = addresses[0]
    listed = [entry.strip() for entry in (visible or "").split(",") if entry.strip() not in ("", "-1")]
    if address in listed:
        return f"cuda:{listed.index(address)}"
    if address.isdecimal() and (visible is None or int(address) < len(listed)):
        return f"cuda:{int(address)}"
    raise SociolectError(
        f"Spark gave this task GPU {address}, but CUDA_VISIBLE_DEVICES is "
        f"{'unset' if visible is None else repr(visible)}. Have the discovery script print the devices that "
        "executors see, as conf/spark/find-gpus.sh does."
    )
