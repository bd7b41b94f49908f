"""Everything that needs `sparkContext` or the JVM gateway. No other module touches either."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyspark import Accumulator, AccumulatorParam, SparkFiles
from pyspark.sql import SparkSession


def silence_log(spark: SparkSession) -> None:
    """Turn off the driver's Java log: a failure reaches the user once, as an exception."""
    # SparkContext.setLogLevel would silence the executors too.
    log4j = spark._jvm.org.apache.logging.log4j  # type: ignore[union-attr]
    log4j.core.config.Configurator.setRootLevel(log4j.Level.OFF)


def java_version(spark: SparkSession) -> str:
    return spark._jvm.System.getProperty("java.version")  # type: ignore[union-attr]


def is_local(spark: SparkSession) -> bool:
    """Whether the executors are threads of the driver."""
    master = str(spark.sparkContext.master)
    return master == "local" or master.startswith("local[")


def task_slots(spark: SparkSession) -> int:
    """How many tasks can run at once."""
    return max(1, spark.sparkContext.defaultParallelism // int(spark.conf.get("spark.task.cpus", "1") or 1))


def broadcast(spark: SparkSession, value: Any) -> Any:
    """Send `value` to each executor once; tasks read the result's `.value`."""
    return spark.sparkContext.broadcast(value)


def accumulator(spark: SparkSession, zero: Any, merging: AccumulatorParam) -> Accumulator:
    """A value that tasks add to and the driver reads."""
    return spark.sparkContext.accumulator(zero, merging)


def add_archive(spark: SparkSession, archive: Path) -> "Shipped":
    """Have each executor fetch and unpack `archive` once."""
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
