"""Checks of one Python process, and a job that makes them on every executor."""

import json
import os
import platform
import re
import socket
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from importlib.metadata import PackageNotFoundError, requires, version
from typing import Any, NamedTuple

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from sociolect.errors import SociolectError
from sociolect.runtime.devices import Placement
from sociolect.runtime.gpus import INSTALL, device_problem, has_nvidia_gpu
from sociolect.runtime.jvm import task_slots
from sociolect.runtime.session import plain_error
from sociolect.version import VERSION

_PACK = "Give the executors the driver's environment: `make package`, then --archives and PYSPARK_PYTHON"
_JAVA = "Use Java 25 with Spark 4.2 or later, or Java 21 with Spark 4.1, and set JAVA_HOME"

Identifiers = Mapping[str, Callable[[], str]]
"""For each shipped folder, a function that opens it on an executor and returns its id."""


class Finding(NamedTuple):
    check: str
    found: str
    fix: str | None = None


def java_fix(java: str, spark: str) -> str | None:
    """What to do about these versions of Java and Spark, if they do not work together."""
    major = int(re.split(r"\D", java.removeprefix("1."))[0])
    release = tuple(map(int, re.findall(r"\d+", spark)[:2]))
    if major < 17:
        return f"Spark 4 needs Java 17 or later. {_JAVA}"
    if major >= 23 and release < (4, 2):
        return f"Before Spark 4.2, Hadoop cannot run on Java 23 or later. {_JAVA}"
    return None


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
    spark: SparkSession, driver: list[Finding], identifiers: Identifiers, placement: Placement
) -> dict[str, list[Finding]]:
    """Each executor's findings. A version or an id that differs from the driver's is a problem."""
    expected = {finding.check: finding.found for finding in driver if finding.check != "temporary folder"}

    # A plain UDF, so that it runs even where pyarrow or pandas is what is missing.
    def examine(_: Any) -> str:
        return examine_executor(identifiers, placement)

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
    return machines | _arrow_problem(spark)


def _arrow_problem(spark: SparkSession) -> dict[str, list[Finding]]:
    """Pass a batch from an executor's JVM to Python and back. Its Java may not be the driver's."""
    try:
        spark.range(1, numPartitions=1).mapInArrow(lambda batches: batches, "id long").collect()
    except (PySparkException, Py4JJavaError) as failure:
        cause = str(plain_error(failure)).strip().splitlines()[-1]
        return {"executors": [Finding("Arrow batches", "do not reach Python", cause)]}
    return {}


def examine_executor(identifiers: Identifiers, placement: Placement) -> str:
    """The executor's name and findings, as JSON."""
    time.sleep(0.5)  # Holds the slot, so that the other tasks go to the other executors.
    findings = [*check_process(), _check_device(placement)]
    try:
        findings += [Finding(name, identify()) for name, identify in identifiers.items()]
    except (SociolectError, OSError) as error:
        findings.append(
            Finding("model files", "cannot be opened", f"{error} Check the executor's free disk.")
        )
    # Workers are forked from one daemon for each executor.
    return json.dumps([f"executor {socket.gethostname()}:{os.getppid()}", findings])


def _check_device(placement: Placement) -> Finding:
    try:
        import torch

        device = placement.device()
    except ImportError as error:
        return Finding("device", f"torch cannot be imported by {sys.executable}: {error}", _PACK)
    except SociolectError as error:
        return Finding("device", "the task's GPU is not visible", str(error))
    if device == "cpu" and (placement.cpu_chosen or not has_nvidia_gpu()):
        return Finding("device", "cpu")
    if problem := device_problem("cuda" if device == "cpu" else device):
        return Finding("device", f"the GPU cannot be used: {problem}", f"{INSTALL}, or use --device cpu")
    if device == "cpu":
        return Finding("device", "cpu", "Spark gives tasks no GPU here: see conf/spark/gpu.conf")
    return Finding("device", f"{device}, {torch.cuda.get_device_name(device)}")
