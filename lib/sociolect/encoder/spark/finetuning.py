"""Running fine-tuning on the driver, or in Spark tasks through TorchDistributor."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pyspark.sql import SparkSession

from sociolect.encoder.training.plan import FineTuningPlan
from sociolect.errors import SettingsError
from sociolect.runtime.devices import TASK_GPUS, Placement, place_tasks
from sociolect.runtime.gpus import VISIBLE, machine_device, usable_device, visible_gpus
from sociolect.runtime.jvm import is_local, task_slots
from sociolect.runtime.shipping import ship
from sociolect.settings.devices import Device

# How a task tells its child process which GPU is theirs.
_OWN_GPU = "SOCIOLECT_TASK_GPU"


def run_plan(
    spark: SparkSession, folder: Path, plan: FineTuningPlan, processes: int, device: Device
) -> dict[str, np.ndarray]:
    """The weights after training the encoder in `folder` on the examples there."""
    from sociolect.encoder.training.finetune import fine_tune

    if processes == 1:
        return fine_tune(folder, plan, usable_device(machine_device(device)))

    from pyspark.ml.torch.distributor import TorchDistributor

    placement = place_tasks(spark, device)

    class Distributor(TorchDistributor):
        def _get_spark_task_function(self, *arguments: Any, **options: Any) -> Callable[..., Any]:
            return partial(on_own_gpu, placement, super()._get_spark_task_function(*arguments, **options))

    shipped = ship(spark, folder, f"examples-{plan.checkpoint.stem}")
    distributor = Distributor(processes, local_mode=False, use_gpu=False)
    with redirect_stdout(sys.stderr):  # It relays the processes' progress to standard output.
        weights: Any = distributor.run(_train_in_group, shipped.name, plan)
    return weights


def on_own_gpu(placement: Placement, task: Callable[[Any], Iterator[Any]], batches: Any) -> Iterator[Any]:
    """Run TorchDistributor's `task` with this task's GPU noted, and leave the worker's environment as it was.

    By itself it ignores Spark's choice if CUDA_VISIBLE_DEVICES is set, and leaves that changed for later tasks.
    """
    before, number = dict(os.environ), placement.device().partition(":")[2]
    visible = visible_gpus(os.environ.get(VISIBLE))
    os.environ[_OWN_GPU] = visible[int(number)] if number and visible else number
    try:
        yield from task(batches)
    finally:
        os.environ.clear()
        os.environ.update(before)


def check_processes(spark: SparkSession, processes: int, device: Device) -> None:
    """Refuse at once what would fail only after the head is fitted, or after Spark has waited ten minutes."""
    if processes == 1:
        return
    if spark.conf.get("spark.dynamicAllocation.enabled", "false") == "true":
        raise SettingsError("--processes needs a fixed set of executors. Turn off spark.dynamicAllocation.")
    placement = place_tasks(spark, device)
    if placement.assigned and float(spark.conf.get(TASK_GPUS) or 0) != 1:
        raise SettingsError(f"--processes needs one whole GPU for each task. Set {TASK_GPUS} to 1.")
    if 0 < placement.local_gpus < processes:
        raise SettingsError(
            f"--processes is {processes}, and each needs a GPU of its own, of which this machine has "
            f"{placement.local_gpus}. Lower it, or give --device cpu."
        )
    # A cluster's executors may still be starting, so there the count is left to Spark.
    if is_local(spark) and processes > (slots := task_slots(spark)):
        raise SettingsError(f"--processes is {processes}, but Spark can run only {slots} tasks at once.")


def _train_in_group(folder: str, plan: FineTuningPlan) -> dict[str, np.ndarray]:
    """Runs in a child of a task. It starts in the executor's working folder, where shipped folders are."""
    os.environ[VISIBLE] = os.environ[_OWN_GPU]  # Before torch starts CUDA.
    import torch

    from sociolect.encoder.training.finetune import fine_tune

    use_gpu = bool(os.environ[VISIBLE])
    device = usable_device("cuda:0" if use_gpu else "cpu")
    torch.distributed.init_process_group("nccl" if use_gpu else "gloo")
    try:
        return fine_tune(Path(folder), plan, device)
    finally:
        torch.distributed.destroy_process_group()
