"""A real Spark Connect server on loopback, run from PySpark's own classes."""

import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.cluster.standalone import HOST, SPARK_HOME, environment, free_port, wait_for


@contextmanager
def connect_server(folder: Path) -> Iterator[str]:
    """Gives the server's address. Its `log` is in `folder`."""
    port = free_port()
    settings = {
        "spark.connect.grpc.binding.address": HOST,
        "spark.connect.grpc.binding.port": port,
        "spark.driver.host": HOST,
        "spark.sql.shuffle.partitions": 4,
        "spark.ui.enabled": "false",
    }
    command = [SPARK_HOME / "bin" / "spark-submit", "--master", "local[2]"]
    command += [part for key, value in settings.items() for part in ("--conf", f"{key}={value}")]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
    with (
        open(folder / "log", "wb") as log,
        subprocess.Popen(
            command,
            env=environment({"SPARK_DAEMON_MEMORY": "1g"}),
            cwd=folder,
            stdout=log,
            stderr=log,
            start_new_session=True,
        ) as server,
    ):
        try:
            wait_for(folder, server, lambda log: "Spark Connect server started" in log)
            yield f"sc://{HOST}:{port}"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
