"""The device and the cores that a task computes on."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from pyspark import TaskContext
from pyspark.sql import SparkSession

from sociolect.errors import SettingsError, SociolectError
from sociolect.runtime.gpus import VISIBLE, machine_gpus, visible_gpus
from sociolect.runtime.jvm import is_local, task_slots
from sociolect.settings.devices import Device

TASK_GPUS = "spark.task.resource.gpu.amount"
# While one task waits for Spark, the other keeps the GPU busy. More would only take its memory.
_TASKS_A_GPU = 2


@dataclass(frozen=True)
class Placement:
    """Where a job's tasks compute. The driver decides, and each task asks for its own `device`."""

    assigned: bool = False
    """Whether tasks use the GPUs that Spark gives them."""
    local_gpus: int = 0
    """The machine's GPUs that tasks share in local mode, where Spark schedules none."""
    cpu_chosen: bool = False

    @property
    def has_gpus(self) -> bool:
        return self.assigned or self.local_gpus > 0

    def device(self) -> str:
        """This task's device, as torch names it."""
        if self.local_gpus:
            context = TaskContext.get()
            return f"cuda:{context.partitionId() % self.local_gpus if context else 0}"
        return task_device() if self.assigned else "cpu"

    def tasks(self, wanted: int) -> int:
        """How many tasks a stage may have. In local mode nothing else keeps them from crowding a GPU."""
        return min(wanted, _TASKS_A_GPU * self.local_gpus) if self.local_gpus else wanted

    def slots(self, spark: SparkSession) -> int:
        """How many tasks compute at once."""
        return self.tasks(task_slots(spark))


def place_tasks(spark: SparkSession, device: Device) -> Placement:
    """What --device means in this session."""
    if device == "cpu":
        return Placement(cpu_chosen=True)
    if is_local(spark):
        return Placement(local_gpus=machine_gpus(device))
    offered = float(spark.conf.get(TASK_GPUS, "0") or 0) > 0
    if device == "cuda" and not offered:
        raise SettingsError(
            f"--device is cuda, and Spark gives tasks no GPU. Set {TASK_GPUS}, as conf/spark/gpu.conf does."
        )
    return Placement(assigned=offered)


def task_cores() -> int:
    context = TaskContext.get()
    return context.cpus() if context else 1


def task_device() -> str:
    """The task's GPU as torch names it, or `cpu` if Spark gave it none."""
    context = TaskContext.get()
    gpus = context.resources().get("gpu") if context else None
    return device_name(gpus.addresses if gpus else [], os.environ.get(VISIBLE))


def device_name(addresses: Sequence[str], visible: str | None) -> str:
    """The device for Spark's GPU `addresses`, where CUDA_VISIBLE_DEVICES is `visible`.

    An address is an id as the discovery script printed it, while CUDA numbers the visible devices from 0.
    An address that is not among them is taken as already renumbered, as a container's are.
    """
    if not addresses:
        return "cpu"
    address = addresses[0]
    listed = visible_gpus(visible) or []
    if address in listed:
        return f"cuda:{listed.index(address)}"
    if address.isdecimal() and (visible is None or int(address) < len(listed)):
        return f"cuda:{int(address)}"
    raise SociolectError(
        f"Spark gave this task GPU {address}, but CUDA_VISIBLE_DEVICES is "
        f"{'unset' if visible is None else repr(visible)}. Have the discovery script print the devices that "
        "executors see, as conf/spark/find-gpus.sh does."
    )
