"""Everything that needs `sparkContext` or the JVM gateway. No other module touches either."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from pyspark import Accumulator, AccumulatorParam, SparkFiles
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from sociolect.runtime.connect import is_connect
from sociolect.runtime.hadoop import Access, Hadoop

_SHUFFLE_PARTITIONS = 200


def silence_log(spark: SparkSession) -> None:
    """Turn off the driver's Java log: a failure reaches the user once, as an exception."""
    # SparkContext.setLogLevel would silence the executors too.
    log4j = spark._jvm.org.apache.logging.log4j  # type: ignore[union-attr]
    log4j.core.config.Configurator.setRootLevel(log4j.Level.OFF)


def java_version(spark: SparkSession) -> str:
    return spark._jvm.System.getProperty("java.version")  # type: ignore[union-attr]


def is_local(spark: SparkSession) -> bool:
    """Whether the executors are threads of the driver."""
    if is_connect(spark):
        return False
    master = str(spark.sparkContext.master)
    return master == "local" or master.startswith("local[")


def task_slots(spark: SparkSession) -> int:
    """How many tasks can run at once."""
    if is_connect(spark):  # A range has a partition for each core, and a single row is in the last.
        cores = spark.range(1).select(F.spark_partition_id()).collect()[0][0] + 1
    else:
        cores = spark.sparkContext.defaultParallelism
    return max(1, cores // _number(spark, "spark.task.cpus", 1))


def possible_slots(spark: SparkSession) -> int:
    """How many tasks to cut work into. With dynamic allocation, only waiting tasks make the cluster grow."""
    slots = task_slots(spark)
    most = _number(spark, "spark.sql.shuffle.partitions", _SHUFFLE_PARTITIONS)
    if is_connect(spark):  # It does not say whether its cluster grows.
        return max(slots, most)
    if is_local(spark) or str(spark.conf.get("spark.dynamicAllocation.enabled", "false")).lower() != "true":
        return slots
    executors = _number(spark, "spark.dynamicAllocation.maxExecutors", most)
    each = _number(spark, "spark.executor.cores", most) // _number(spark, "spark.task.cpus", 1)
    return max(slots, min(most, executors * each))


def _number(spark: SparkSession, key: str, default: int) -> int:
    value = str(spark.conf.get(key, str(default)))
    return int(value) if value.isdecimal() else default  # Databricks has "auto".


def broadcast(spark: SparkSession, value: Any) -> Any:
    """Send `value` to each executor once; tasks read the result's `.value`."""
    if is_connect(spark):  # It travels with the tasks' function instead.
        return SimpleNamespace(value=value)
    return spark.sparkContext.broadcast(value)


def accumulator(spark: SparkSession, zero: Any, merging: AccumulatorParam) -> Accumulator:
    """A value that tasks add to and the driver reads."""
    return spark.sparkContext.accumulator(zero, merging)


def add_archive(spark: SparkSession, archive: Path) -> Shipped:
    """Have each executor fetch and unpack `archive` once."""
    if is_connect(spark):
        spark.addArtifacts(f"{archive}#{archive.stem}", archive=True)
    else:
        spark.sparkContext.addArchive(f"{archive}#{archive.stem}")
    return Shipped(archive.stem)


@dataclass(frozen=True)
class Shipped:
    """A folder that tasks can open. `name` is absolute where they share the driver's disk."""

    name: str

    @property
    def path(self) -> Path:
        """The folder, on the machine that asks."""
        return Path(self.name if Path(self.name).is_absolute() else SparkFiles.get(self.name))


def executor_jars() -> str:
    """In a task, the class path of the jars that came with the job, as from --jars and --packages."""
    return f"{SparkFiles.getRootDirectory()}/*"


def driver_hadoop(spark: SparkSession) -> Hadoop:
    return Hadoop(spark._jvm, _hadoop_configuration(spark))


def hadoop_access(spark: SparkSession) -> Access:
    """What another JVM needs to reach the session's storage as the executors do."""
    jvm: Any = spark._jvm

    def written(writable: Any) -> bytes:
        writable.write(jvm.java.io.DataOutputStream(content := jvm.java.io.ByteArrayOutputStream()))
        return bytes(content.toByteArray())

    user = jvm.org.apache.hadoop.security.UserGroupInformation.getCurrentUser()
    side = "driver" if is_local(spark) else "executor"
    options = " ".join(
        str(spark.conf.get(f"spark.{side}.{kind}JavaOptions", "")) for kind in ("default", "extra")
    )
    properties = tuple(option for option in shlex.split(options) if option.startswith("-D"))
    return Access(
        written(_hadoop_configuration(spark)),
        written(user.getCredentials()),
        user.getShortUserName(),
        properties,
    )


def read_stream(spark: SparkSession, stream: Any, limit: int) -> bytes:
    """A Java stream's content, or with a `limit` that is not negative, its start."""
    commons = spark._jvm.org.apache.commons.io  # type: ignore[union-attr]
    return bytes(commons.IOUtils.toByteArray(commons.input.BoundedInputStream(stream, limit)))


def hadoop_path(spark: SparkSession, location: str) -> tuple[Any, Any]:
    """Hadoop's `FileSystem` and `Path` for a location."""
    path = spark._jvm.org.apache.hadoop.fs.Path(location)  # type: ignore[union-attr]
    return path.getFileSystem(_hadoop_configuration(spark)), path


def create_file(system: Any, path: Any, exclusive: bool) -> Any:
    """A stream to a new file. Where S3A can (Hadoop 3.4.2 on), the store itself refuses a second writer."""
    builder = system.createFile(path).recursive().overwrite(not exclusive)
    return (builder.opt("fs.option.create.conditional.overwrite", "true") if exclusive else builder).build()


def set_permission(spark: SparkSession, location: str, mode: int) -> None:
    """Set a file's or a folder's mode, where its file system has modes."""
    system, path = hadoop_path(spark, location)
    hadoop = spark._jvm.org.apache.hadoop  # type: ignore[union-attr]
    system.setPermission(path, hadoop.fs.permission.FsPermission(f"{mode:o}"))


def hadoop_setting(spark: SparkSession, key: str) -> str | None:
    """A value from the cluster's Hadoop configuration."""
    return _hadoop_configuration(spark).get(key)


def _hadoop_configuration(spark: SparkSession) -> Any:
    return spark._jsparkSession.sessionState().newHadoopConf()


def tag_jobs(spark: SparkSession, tag: str) -> None:
    """Mark the jobs that this thread starts from now on."""
    spark.sparkContext.addJobTag(tag)


def untag_jobs(spark: SparkSession, tag: str) -> None:
    spark.sparkContext.removeJobTag(tag)


def cancel_jobs(spark: SparkSession, tag: str) -> int:
    """Cancel the jobs with this tag. Returns how many tasks, of any job, are still running."""
    spark.sparkContext.cancelJobsWithTag(tag)
    executors = spark.sparkContext._jsc.sc().statusTracker().getExecutorInfos()
    return sum(executor.numRunningTasks() for executor in executors)


def running_stages(spark: SparkSession) -> dict[int, tuple[int, int]]:
    """For each stage that is running, how many of its tasks are done and how many it has."""
    tracker = spark.sparkContext.statusTracker()
    stages = filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds()))
    return {stage.stageId: (stage.numCompletedTasks, stage.numTasks) for stage in stages}
