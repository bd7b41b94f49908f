"""Publishing a model as `train` does. On this machine's disk that takes no JVM."""

import hashlib
import platform
from datetime import UTC, datetime
from pathlib import Path
from typing import cast

from pyspark.sql import SparkSession

from sociolect.errors import SettingsError, SociolectError
from sociolect.library.folders import on_this_machine
from sociolect.reporting.card import model_card
from sociolect.runtime.publishing import Draft, RunRecord, publish, read_record
from sociolect.runtime.storage import Place, locate
from sociolect.traits.spark.stored import upload_model
from sociolect.traits.storage.manifest import CARD, MANIFEST, ModelManifest
from sociolect.version import VERSION


def save_folder(
    folder: Path, manifest: ModelManifest, path: str, overwrite: bool, spark: SparkSession | None
) -> None:
    """Publish the model in `folder` at `path`, unless it is there already."""
    # A local place never uses its session.
    place = locate(spark, path) if spark else Place(cast(SparkSession, None), str(on_this_machine(path)))
    content = (folder / MANIFEST).read_bytes()
    if not (folder / CARD).exists():
        (folder / CARD).write_text(model_card(manifest), encoding="utf-8")

    def new_record(out: Place) -> RunRecord:
        return {
            "command": "save",
            "out": out.location,
            "fingerprint": hashlib.sha256(content).hexdigest()[:16],
            "started_at": datetime.now(UTC).isoformat(timespec="seconds"),
            "versions": {"sociolect": VERSION, "python": platform.python_version()},
            "model_id": manifest.model_id,
            **{name: {} for name in ("settings", "inputs", "timings", "counts")},
        }

    def write(draft: Draft) -> None:
        upload_model(folder, manifest, draft.folder)

    try:
        if read_record(place) and (place / MANIFEST).exists() and (place / MANIFEST).read_bytes() == content:
            return  # As `train` wrote it.
        publish(place, new_record, write, overwrite)
    except SettingsError as error:
        raise SettingsError(str(error).replace("--out", "path")) from None
    except OSError as error:
        raise SociolectError(f"{error}. Nothing was saved.") from error
