"""Running fine-tuning on the driver, or in Spark tasks through TorchDistributor."""

import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
from pyspark.sql import SparkSession

from sociolect.encoder.training.plan import Plan
from sociolect.errors import SettingsError
from sociolect.runtime.jvm import is_local, task_slots
from sociolect.runtime.shipping import ship

_TASK_GPUS = "spark.task.resource.gpu.amount"


def run_plan(spark: SparkSession, folder: Path, plan: Plan, processes: int) -> dict[str, np.ndarray]:
    """The weights after training the encoder in `folder` on the examples there."""
    import torch

    from sociolect.encoder.training.finetune import fine_tune

    if processes == 1:
        return fine_tune(folder, plan, torch.device("cuda" if torch.cuda.is_available() else "cpu"))

    from pyspark.ml.torch.distributor import TorchDistributor

    use_gpu = spark.conf.get(_TASK_GPUS, None) is not None
    shipped = ship(spark, folder, f"examples-{plan.checkpoint.stem}")
    distributor = TorchDistributor(processes, local_mode=False, use_gpu=use_gpu)
    with redirect_stdout(sys.stderr):  # It relays the processes' progress to standard output.
        weights: Any = distributor.run(_train_in_group, shipped.name, plan, use_gpu)
    return weights


def check_processes(spark: SparkSession, processes: int) -> None:
    """Refuse at once what Spark would wait ten minutes to refuse."""
    elastic = spark.conf.get("spark.dynamicAllocation.enabled", "false") == "true"
    if processes > 1 and elastic:
        raise SettingsError("--processes needs a fixed set of executors. Turn off spark.dynamicAllocation.")
    if processes > 1 and spark.conf.get(_TASK_GPUS, "1") != "1":
        raise SettingsError(f"--processes needs one whole GPU for each task. Set {_TASK_GPUS} to 1.")
    # A cluster's executors may still be starting, so there the count is left to Spark.
    if is_local(spark) and processes > (slots := task_slots(spark)):
        raise SettingsError(f"--processes is {processes}, but Spark can run only {slots} tasks at once.")


def _train_in_group(folder: str, plan: Plan, use_gpu: bool) -> dict[str, np.ndarray]:
    """Runs in a child of a task. It starts in the executor's working folder, where shipped folders are."""
    import torch

    from sociolect.encoder.inference.embedder import usable_device
    from sociolect.encoder.training.finetune import fine_tune

    device = usable_device(f"cuda:{os.environ['LOCAL_RANK']}" if use_gpu else "cpu")
    if use_gpu:
        torch.cuda.set_device(device)
    torch.distributed.init_process_group("nccl" if use_gpu else "gloo")
    try:
        return fine_tune(Path(folder), plan, device)
    finally:
        torch.distributed.destroy_process_group()
