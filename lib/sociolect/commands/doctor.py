"""`doctor`: what the driver and each executor have and lack."""

from typing import Any

from pyspark.sql import SparkSession

from sociolect.encoder.folder import Encoder
from sociolect.encoder.spark.choice import open_encoder
from sociolect.errors import SociolectError
from sociolect.runtime.checkup import Finding, check_executors, check_process, java_fix
from sociolect.runtime.devices import Placement, place_tasks
from sociolect.runtime.jvm import java_version
from sociolect.runtime.progress import table
from sociolect.runtime.shipping import ship
from sociolect.settings.cluster import DoctorSettings
from sociolect.traits.spark.stored import open_model
from sociolect.traits.storage.manifest import read_manifest


def doctor(spark: SparkSession, settings: DoctorSettings) -> dict[str, Any]:
    """Check the driver, then the executors against it. `problems` counts the findings that have a fix."""
    java = java_version(spark)
    driver = [
        Finding("java", java, java_fix(java, spark.version)),
        Finding("spark", spark.version),
        *check_process(),
    ]
    try:
        placement = place_tasks(spark, settings.device)
    except SociolectError as error:
        placement = Placement()
        driver.append(Finding("--device", settings.device, str(error)))
    identifiers = {}
    try:
        if settings.model:
            stored = open_model(spark, settings.model)
            model = ship(spark, stored.folder, stored.manifest.model_id)
            identifiers["model"] = lambda: read_manifest(model.path).model_id
            driver.append(Finding("model", stored.manifest.model_id))
        if settings.encoder:
            opened = open_encoder(spark, settings, spark.range(0), None)  # Posts matter only to the default.
            encoder = ship(spark, opened.folder, opened.id)
            identifiers["encoder"] = lambda: Encoder(encoder.path).id
            driver.append(Finding("encoder", opened.id))
    except SociolectError as error:
        driver.append(Finding("model files", "cannot be opened", str(error)))
    machines = {"driver": driver, **check_executors(spark, driver, identifiers, placement)}
    return {
        "problems": sum(finding.fix is not None for findings in machines.values() for finding in findings),
        "machines": {
            name: [finding._asdict() for finding in findings] for name, findings in machines.items()
        },
    }


def render(result: dict[str, Any]) -> str:
    rows = [
        [machine, finding["check"], finding["found"], f"FIX: {finding['fix']}" if finding["fix"] else "ok"]
        for machine, findings in result["machines"].items()
        for finding in findings
    ]
    return f"{table(['where', 'check', 'found', 'verdict'], rows)}\n\n{result['problems']} problems"
