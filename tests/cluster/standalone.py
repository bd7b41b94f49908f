"""A real standalone cluster on loopback: a master and workers, each a JVM run from PySpark's own classes."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pyspark

SPARK_HOME = Path(pyspark.__file__).parent
HOST = "127.0.0.1"
_STARTUP_SECONDS = 240


@dataclass(frozen=True)
class Cluster:
    """A running cluster. Each daemon has a folder of its name in `folder`, with its `log` and its `work`."""

    url: str
    folder: Path
    master: subprocess.Popen
    workers: list[subprocess.Popen]

    def submit_command(self, script, *flags, conf: Mapping[str, str] | None = None, options=()) -> list[str]:
        """The spark-submit line for `script`. `options`, such as --archives, go to spark-submit itself."""
        settings = {
            "spark.driver.host": HOST,
            "spark.driver.bindAddress": HOST,
            "spark.executor.memory": "600m",
            "spark.sql.shuffle.partitions": "4",
            "spark.ui.enabled": "false",
            **(conf or {}),
        }
        pairs = [part for key, value in settings.items() for part in ("--conf", f"{key}={value}")]
        line = [SPARK_HOME / "bin" / "spark-submit", "--master", self.url, *options, *pairs, script, *flags]
        return [str(part) for part in line]

    def submit(self, script, *flags, env: Mapping[str, str] | None = None, timeout=900, **how):
        """Run `submit_command` to its end, capturing its output."""
        command = self.submit_command(script, *flags, **how)
        return subprocess.run(command, env=environment(env), capture_output=True, text=True, timeout=timeout)


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """This process's environment, less its own Spark session, for a daemon or for spark-submit."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYSPARK_")}
    spark = {"SPARK_HOME": str(SPARK_HOME), "SPARK_LOCAL_IP": HOST, "PYSPARK_PYTHON": sys.executable}
    return inherited | spark | {"SPARK_DAEMON_MEMORY": "256m", **(extra or {})}


@contextmanager
def standalone(
    folder: Path,
    *,
    workers: int = 2,
    cores: int = 1,
    memory: str = "2g",
    worker_conf: Mapping[str, str] | None = None,
    worker_env: Mapping[str, str] | None = None,
) -> Iterator[Cluster]:
    """Start a cluster, wait for its workers, and at the end kill it with all that it started.

    Executors inherit `worker_env`. `worker_conf` holds settings such as spark.worker.resource.gpu.amount.
    """
    port = free_port()
    url = f"spark://{HOST}:{port}"
    with ExitStack() as stack:
        no_rest = {"spark.master.rest.enabled": "false"}
        master = stack.enter_context(_daemon(folder / "master", "master.Master", ["--port", port], no_rest))
        wait_for(folder / "master", master, lambda log: "I have been elected leader" in log)
        homes = [folder / f"worker-{number}" for number in range(workers)]
        flags = ["--cores", cores, "--memory", memory, "--work-dir"]
        started = [
            stack.enter_context(
                _daemon(home, "worker.Worker", [*flags, home / "work", url], worker_conf, worker_env)
            )
            for home in homes
        ]
        for home, worker in zip(homes, started, strict=True):
            wait_for(home, worker, lambda log: "Successfully registered with master" in log)
        yield Cluster(url, folder, master, started)


@contextmanager
def _daemon(home: Path, name: str, flags: list, conf=None, env=None) -> Iterator[subprocess.Popen]:
    home.mkdir(parents=True)
    (home / "conf").write_text("".join(f"{key} {value}\n" for key, value in (conf or {}).items()))
    command = [SPARK_HOME / "bin" / "spark-class", f"org.apache.spark.deploy.{name}", "--host", HOST]
    command += ["--webui-port", 0, "--properties-file", home / "conf", *flags]
    with open(home / "log", "wb") as log:
        process = subprocess.Popen(
            [str(part) for part in command],
            env=environment({"SPARK_LOCAL_DIRS": str(home / "local"), **(env or {})}),
            cwd=home,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_for(home: Path, process: subprocess.Popen, is_ready: Callable[[str], bool]) -> None:
    deadline = time.monotonic() + _STARTUP_SECONDS
    while not is_ready(log := (home / "log").read_text()):
        if process.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"The {home.name} did not start:\n{log[-3000:]}")
        time.sleep(0.2)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]
