"""Real YARN and HDFS on loopback, from Hadoop's mini-cluster jars, set up as a managed cluster would be."""

import os
import shutil
import signal
import site
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from py4j.java_gateway import GatewayParameters, JavaGateway

from tests.cluster.standalone import HOST, SPARK_HOME, environment

ROOT = Path(__file__).parents[2]
INSTALLED = ROOT / ".venv" / "hadoop"
ARCHIVE = "/user/analyst/sociolect-env.tar.gz"
USER = "analyst"
"""Submits the jobs. Containers run as this process's user, whom HDFS keeps out of the analyst's home."""

_SETTINGS = {
    "dfs.replication": "1",
    "dfs.blocksize": str(64 << 20),
    # As YARN counts it: room for the driver and two executors of conf/spark/cpu.conf.
    "yarn.nodemanager.resource.memory-mb": str(32 << 10),
    "yarn.minicluster.yarn.nodemanager.resource.memory-mb": str(32 << 10),
    "yarn.scheduler.maximum-allocation-mb": str(32 << 10),
    "yarn.nodemanager.disk-health-checker.enable": "false",
    "yarn.nodemanager.env-whitelist": "JAVA_HOME,PATH,LANG,SOCIOLECT_PYTHON,SPARK_LOCAL_IP,HF_HUB_OFFLINE",
    "yarn.resourcemanager.am.max-attempts": "1",
    "yarn.scheduler.capacity.root.queues": "default",
    "yarn.scheduler.capacity.root.default.capacity": "100",
    "yarn.scheduler.capacity.maximum-am-resource-percent": "1",
}


@dataclass(frozen=True)
class Yarn:
    """A running cluster. Its `folder` holds the daemons' `log`, the containers' logs and the `conf` of clients."""

    folder: Path
    hadoop: Any
    hdfs: Any

    @property
    def environment(self) -> dict[str, str]:
        """That of a shell on the cluster's edge node, with the virtual environment active."""
        conf = str(self.folder / "conf")
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        edge = environment(
            {"HADOOP_CONF_DIR": conf, "SPARK_CONF_DIR": conf, "HADOOP_USER_NAME": USER, "PATH": path}
        )
        del edge["PYSPARK_PYTHON"]
        return edge

    def submit(self, mode: str, script, *flags) -> subprocess.CompletedProcess:
        """The command of docs/clusters.md. Standard output ends with that of a driver inside the cluster."""
        command = ["conf/spark/submit", "cpu", "--master", "yarn", "--deploy-mode", mode]
        command += ["--archives", f"hdfs://{ARCHIVE}#env", script, *flags]
        before = set(self.folder.rglob("container_*_000001/std*"))
        done = subprocess.run(
            list(map(str, command)),
            cwd=ROOT,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=1500,
        )
        drivers = set(self.folder.rglob("container_*_000001/stdout")) - before
        done.stdout += "".join(log.read_text() for log in drivers)
        return done

    def upload(self, local: Path, to: str) -> None:
        self.hdfs.copyFromLocalFile(self._path(f"file://{local}"), self._path(to))

    def download(self, location: str, local: Path) -> Path:
        self.hdfs.copyToLocalFile(False, self._path(location), self._path(f"file://{local}"), True)
        return local

    def names(self, location: str) -> list[str]:
        return sorted(status.getPath().getName() for status in self.hdfs.listStatus(self._path(location)))

    def _path(self, location: str) -> Any:
        return self.hadoop.fs.Path(location)


@contextmanager
def yarn_cluster(folder: Path) -> Iterator[Yarn]:
    """Start a name node, a data node, a resource manager and a node manager, in one JVM."""
    assert (INSTALLED / "ready").exists(), "Run: tests/cluster/install-hadoop.sh"
    with _daemons_jvm(folder) as jvm:
        hadoop = jvm.org.apache.hadoop
        configuration = hadoop.yarn.conf.YarnConfiguration()
        for key, value in _SETTINGS.items():
            configuration.set(key, value)
        builder = hadoop.hdfs.MiniDFSCluster.Builder(configuration, jvm.java.io.File(str(folder / "hdfs")))
        dfs = builder.numDataNodes(1).build()
        dfs.waitActive()
        yarn = hadoop.yarn.server.MiniYARNCluster("yarn", 1, 1, 1)
        yarn.init(configuration)
        yarn.start()
        assert yarn.waitForNodeManagersToConnect(120_000)

        home = hadoop.fs.Path(f"/user/{USER}")
        dfs.getFileSystem().mkdirs(home)
        dfs.getFileSystem().setOwner(home, USER, USER)
        dfs.getFileSystem().setPermission(home, hadoop.fs.permission.FsPermission("700"))
        hdfs = hadoop.fs.FileSystem.get(dfs.getURI(), configuration, USER)
        hdfs.mkdirs(hadoop.fs.Path("events"))
        hdfs.copyFromLocalFile(
            hadoop.fs.Path(f"file://{ROOT}/dist/sociolect-env.tar.gz"), hadoop.fs.Path(ARCHIVE)
        )
        _write_client_settings(
            folder / "conf", jvm, yarn.getConfig(), f"{dfs.getURI().toString()}/user/{USER}"
        )
        yield Yarn(folder, hadoop, hdfs)


def _write_client_settings(conf: Path, jvm: Any, configuration: Any, home: str) -> None:
    conf.mkdir()
    configuration = jvm.org.apache.hadoop.conf.Configuration(configuration)
    configuration.unset("net.topology.node.switch.mapping.impl")  # A class of the mini-cluster's own.
    file = jvm.java.io.FileOutputStream(str(conf / "core-site.xml"))
    configuration.writeXml(file)
    file.close()
    shutil.copy(conf / "core-site.xml", conf / "yarn-site.xml")
    defaults = {
        "spark.yarn.jars": f"local:{SPARK_HOME}/jars/*",
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": f"{home}/events",
        "spark.sql.shuffle.partitions": "4",
        "spark.ui.enabled": "false",
        # These JVMs end before the optimising compiler has paid for itself.
        **{f"spark.{side}.defaultJavaOptions": "-XX:TieredStopAtLevel=1" for side in ("driver", "executor")},
    }
    (conf / "spark-defaults.conf").write_text("".join(f"{key} {value}\n" for key, value in defaults.items()))


@contextmanager
def _daemons_jvm(folder: Path) -> Iterator[Any]:
    java = Path(os.environ.get("JAVA_HOME") or Path(os.path.realpath(shutil.which("java"))).parents[1])
    machine = {
        "PATH": os.environ["PATH"],
        "LANG": "C.UTF-8",
        "JAVA_HOME": str(java),
        "HADOOP_USER_NAME": "hdfs",
        "SPARK_LOCAL_IP": HOST,
        "HF_HUB_OFFLINE": "1",
        "SOCIOLECT_PYTHON": str(_machines_python(folder / "image")),
    }
    command = [
        java / "bin/java",
        "-Xmx1g",
        "-XX:TieredStopAtLevel=1",
        "--add-opens=java.base/java.lang=ALL-UNNAMED",
    ]
    # Without libhadoop, YARN runs chmod for each of the archive's files, which takes minutes.
    command += ["-Djdk.lang.Process.launchMechanism=vfork"]
    command += [f"-Djava.io.tmpdir={folder}", f"-Dtest.build.data={folder}"]
    command += ["-Dlog4j2.configurationFile=org/apache/spark/log4j2-defaults.properties"]
    command += ["-cp", f"{INSTALLED}/jars/*:{SPARK_HOME}/jars/*", "py4j.GatewayServer"]
    command += ["--die-on-broken-pipe", "--enable-auth", "0"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with (
        open(folder / "log", "wb") as log,
        subprocess.Popen(command, cwd=folder, env=machine, stderr=log, **pipes) as process,
    ):
        try:
            port, token = int(process.stdout.readline()), process.stdout.readline().strip()
            # Or each object that is collected later would call a JVM that has gone.
            parameters = GatewayParameters(port=port, auth_token=token, enable_memory_management=False)
            yield JavaGateway(gateway_parameters=parameters).jvm
        finally:
            # Each container has a session of its own.
            for file in folder.rglob("container_*.pid"):
                with suppress(OSError, ValueError):
                    os.killpg(int(file.read_text()), signal.SIGKILL)
            os.killpg(process.pid, signal.SIGKILL)


def _machines_python(image: Path) -> Path:
    """Python outside the virtual environment, with torch, as an image would have it."""
    image.mkdir()
    for pattern in ("torch*", "nvidia*", "cuda*"):
        for path in Path(site.getsitepackages()[0]).glob(pattern):
            (image / path.name).symlink_to(path)
    python = image / "python"
    python.write_text(
        f'#!/bin/sh\nPYTHONPATH=$PYTHONPATH:{image} exec {os.path.realpath(sys.executable)} "$@"\n'
    )
    python.chmod(0o755)
    return python
