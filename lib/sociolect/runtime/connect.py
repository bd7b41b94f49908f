"""Spark Connect, whose client has no JVM: what a session can do there, and why not the rest."""

from pyspark.sql import SparkSession

from sociolect.errors import SettingsError

_CLASSIC = "Use a classic Spark session, such as spark-submit's or Databricks' dedicated compute"
_FITS = "it sends large arrays to the executors again and again, and Connect has no broadcasts"
_REFUSED = {
    "run": _FITS,
    "train": _FITS,
    "Model.fit": _FITS,
    "train-encoder": "it starts its training processes through the SparkContext, which Connect lacks",
    "doctor": "it examines the driver's JVM, which Connect hides",
}


def is_connect(spark: SparkSession) -> bool:
    """By the class's name, since importing the class needs gRPC."""
    return any(cls.__module__.startswith("pyspark.sql.connect.") for cls in type(spark).__mro__)


def check_connect(spark: SparkSession, job: str) -> None:
    """Refuse a command or a call that cannot work in this session."""
    if is_connect(spark) and job in _REFUSED:
        raise not_in_connect(job, _REFUSED[job])


def not_in_connect(what: str, why: str) -> SettingsError:
    return SettingsError(f"{what} cannot work in a Spark Connect session: {why}. {_CLASSIC}.")


def unshared_error(location: str) -> SettingsError:
    return SettingsError(
        f"In a Spark Connect session, files must be on a disk that this process and the server both have at one "
        f"path, such as a Databricks volume or NFS, and {location} is not. Posts may also be a catalog's table "
        "or a DataFrame, and Model.score and Encoder.embed need no shared disk."
    )
