"""What a report needs to know of a profiles table: counts and estimates, and nothing of any one user."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sociolect.analysis.estimates.unlike import unlike_training_line
from sociolect.analysis.spark.scoring_job import estimates_by_language
from sociolect.errors import SettingsError
from sociolect.inputs.spark.labels import of_users
from sociolect.reporting.card import model_card, summary_lines
from sociolect.reporting.page import Findings, UserCount, render_page
from sociolect.runtime.parquet import read_table
from sociolect.runtime.progress import say, warn
from sociolect.runtime.publishing import Draft, RunRecord
from sociolect.runtime.storage import Place
from sociolect.tables import PROFILES_OF_ANY_FORMAT, Labels
from sociolect.traits.spark.stored import open_model
from sociolect.traits.storage.manifest import CARD, ModelManifest


def write_card(manifest: ModelManifest, draft: Draft) -> None:
    """Add the card to a model's draft, and say its results in brief."""
    (draft.folder / CARD).write_bytes(model_card(manifest).encode())
    for lang, figures in manifest.figures.items():
        for line in summary_lines(lang, figures):
            say(line)


def report_page(
    place: Place, model: str | None, labels: Labels | None, record: RunRecord, title: str
) -> bytes:
    """The page on the profiles at `place`, which the job of `record` wrote. `labels` are the training labels.

    If the users are unlike the training users, the terminal is told too.
    """
    profiles = read_table(place, PROFILES_OF_ANY_FORMAT, "profiles")
    if not model:
        return render_page(Findings(title, _count_users(place, profiles, None), record, None, [])).encode()
    stored, drift = open_model(place.spark, model), record.get("drift", {})
    users = _count_users(place, profiles, stored.manifest)
    seen = labels if stored.manifest.format_version == 1 else None
    unseen = of_users(profiles, seen.table["user_id"], "left_anti") if seen else profiles
    estimates = estimates_by_language(unseen, stored, drift)
    if line := unlike_training_line(estimates, drift):
        warn(line)
    return render_page(Findings(title, users, record, stored.manifest, estimates, seen is not None)).encode()


def _count_users(place: Place, profiles: DataFrame, manifest: ModelManifest | None) -> list[UserCount]:
    groups = profiles.groupBy("lang", "status", "model_id")
    counts = []
    for lang, status, model_id, users, quartiles in groups.agg(
        F.count("*"), F.percentile("n_words", [0.25, 0.5, 0.75])
    ).collect():
        if manifest and model_id != manifest.model_id:
            raise SettingsError(
                f"{place} was scored by the model {model_id}, and --model is {manifest.model_id}. "
                "Give the model that made the profiles."
            )
        counts.append(UserCount(lang, status, users, tuple(quartiles)))
    return counts
