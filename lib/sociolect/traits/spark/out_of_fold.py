"""Publishing the table that --out-of-fold names. It holds labels, so only its owner can read it."""

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

from sociolect.errors import SettingsError
from sociolect.runtime.permissions import set_readers
from sociolect.runtime.publishing import Draft, check_replacing, publishes, read_record
from sociolect.runtime.storage import Place, locate, scratch_folder
from sociolect.settings.base import OutputOptions
from sociolect.settings.run import RunSettings
from sociolect.settings.traits import TrainSettings

_COMMAND = "out-of-fold"
_TAKEN = ("posts", "encoder", "embeddings", "model", "profiles")


class _Settings(OutputOptions):
    model_id: str


def check_out_of_fold(spark: SparkSession, settings: TrainSettings | RunSettings) -> None:
    """Refuse now what would be refused after training."""
    if not settings.out_of_fold:
        return
    if not settings.labels:
        raise SettingsError("--out-of-fold comes from training, so it needs --labels.")
    place, out = locate(spark, settings.out_of_fold), locate(spark, settings.out)
    if (name := _name_inside(place, out)) is not None:
        if settings.shareable and isinstance(settings, TrainSettings):
            raise SettingsError("--out-of-fold holds labels, so it cannot be inside a shareable model.")
        if name.partition("/")[0] in ("", *_TAKEN):
            raise SettingsError(f"--out-of-fold {place} is taken by the result. Choose another.")
    elif _name_inside(out, place) is not None:
        raise SettingsError(f"--out-of-fold {place} holds --out. Choose another.")
    elif place.exists() and not (place.is_folder() and not place.children()):
        if (read_record(place) or {}).get("command") != _COMMAND:
            raise SettingsError(f"{place} exists and is no out-of-fold table. Choose another --out-of-fold.")
        check_replacing(place, settings.overwrite)


def write_out_of_fold(
    table: pa.Table, model_id: str, settings: TrainSettings | RunSettings, whole_result: Draft
) -> None:
    """Publish the table by itself, or as a part of the result if it is to lie inside that."""
    if not settings.out_of_fold:
        return
    spark = whole_result.folder.spark

    def write(draft: Draft) -> None:
        folder = scratch_folder()
        pq.write_table(table, folder / "part-00000.parquet")
        (draft.folder / "part-00000.parquet").write_bytes(b"")
        set_readers(draft.folder, private=True)
        draft.folder.upload(folder)
        set_readers(draft.folder, private=True)
        draft.record["model_id"], draft.counts["users"] = model_id, {"out": len(table)}

    @publishes
    def out_of_fold(spark: SparkSession, settings: _Settings, draft: Draft) -> None:
        write(draft)

    if name := _name_inside(locate(spark, settings.out_of_fold), locate(spark, settings.out)):
        whole_result.part(name, _COMMAND, write)
    else:
        out_of_fold(
            spark, _Settings(out=settings.out_of_fold, overwrite=settings.overwrite, model_id=model_id)
        )


def _name_inside(place: Place, folder: Place) -> str | None:
    """The path of `place` below `folder`, which is empty if they are one; None if it is elsewhere."""
    if not f"{place}/".startswith(f"{folder}/"):
        return None
    return place.location.removeprefix(folder.location).lstrip("/")
