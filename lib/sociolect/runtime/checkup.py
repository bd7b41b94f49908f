"""Checks of one Python process, and a job that makes them on every executor."""

import json
import os
import platform
import re
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from importlib.metadata import PackageNotFoundError, requires, version
from typing import Any, NamedTuple

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from sociolect.errors import SociolectError
from sociolect.runtime.devices import task_device
from sociolect.runtime.jvm import task_slots
from sociolect.runtime.session import plain_error
from sociolect.version import VERSION

_PACK = "Give the executors the driver's environment: `make package`, then --archives and PYSPARK_PYTHON"

Identifiers = Mapping[str, Callable[[], str]]
"""For each shipped folder, a function that opens it on an executor and returns its id."""


class Finding(NamedTuple):
    check: str
    found: str
    fix: str | None = None


def check_process() -> list[Finding]:
    """This process's Python, packages and scratch space."""
    findings = [
        Finding("python", ".".join(platform.python_version_tuple()[:2])),
        Finding("sociolect", VERSION),
    ]
    for requirement in requires("sociolect") or ():
        name = re.split(r"[^\w.-]", requirement)[0]
        if "extra ==" in requirement or name == "pyspark":  # A cluster brings its own PySpark.
            continue
        try:
            findings.append(Finding(name, version(name)))
        except PackageNotFoundError:
            findings.append(Finding(name, "missing", f"pip install '{requirement}'"))
    try:
        findings.append(Finding("temporary folder", tempfile.gettempdir()))
    except FileNotFoundError:
        findings.append(
            Finding("temporary folder", "none is writable", "Set TMPDIR, through spark.executorEnv")
        )
    return findings


def check_executors(
    spark: SparkSession, driver: list[Finding], identifiers: Identifiers
) -> dict[str, list[Finding]]:
    """Each executor's findings. A version or an id that differs from the driver's is a problem."""
    expected = {finding.check: finding.found for finding in driver if finding.check != "temporary folder"}

    # A plain UDF, so that it runs even where pyarrow or pandas is what is missing.
    def examine(_: Any) -> str:

        return examine_executor(identifiers)

    tasks = 2 * task_slots(spark)
    try:
        rows = spark.range(tasks, numPartitions=tasks).select(F.udf(examine, useArrow=False)("id")).collect()
    except (PySparkException, Py4JJavaError) as failure:
        cause = str(plain_error(failure)).strip().splitlines()[-1]
        return {"executors": [Finding("starting sociolect", cause, _PACK)]}
    machines = {}
    for name, found in sorted((json.loads(row[0]) for row in rows), key=lambda report: report[0]):
        machines[name] = [
            Finding(
                check,
                value,
                fix
                or (
                    None
                    if expected.get(check, value) == value
                    else f"The driver has {expected[check]}. {_PACK}"
                ),
            )
            for check, value, fix in found
        ]
    return machines


def examine_executor(identifiers: Identifiers) -> str:
    """The executor's name and findings, as JSON."""
    time.sleep(0.5)  # Holds the slot, so that the other tasks go to the other executors.
    findings = [*check_process(), *_check_device()]
    try:
        findings += [Finding(name, identify()) for name, identify in identifiers.items()]
    except (SociolectError, OSError) as error:
        findings.append(
            Finding("model files", "cannot be opened", f"{error} Check the executor's free disk.")
        )
    # Workers are forked from one daemon for each executor.
    return json.dumps([f"executor {socket.gethostname()}:{os.getppid()}", findings])


def _check_device() -> Iterator[Finding]:
    try:
        import torch

        device = task_device()
        torch.zeros(1, device=device)
    except ImportError as error:
        yield Finding("device", f"torch cannot be imported by {sys.executable}: {error}", _PACK)
    except (SociolectError, RuntimeError, AssertionError) as error:
        fix = (
            "Install a CUDA build of torch and the NVIDIA driver, or remove the spark.*.resource.gpu settings"
        )
        yield Finding("device", f"the task's GPU cannot be used: {str(error).splitlines()[0]}", fix)
    else:
        idle = device == "cpu" and torch.cuda.is_available()
        found = "cpu" if device == "cpu" else f"{device}, {torch.cuda.get_device_name(device)}"
        yield Finding(
            "device", found, "Spark gives tasks no GPU here: see conf/spark/gpu.conf" if idle else None
        )
