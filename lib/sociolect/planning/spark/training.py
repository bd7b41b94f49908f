"""How long training would take."""

import hashlib
from collections.abc import Callable
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from sociolect.encoder.spark.stored import Embeddings
from sociolect.inputs.spark.labels import no_match
from sociolect.planning.extrapolation import Sample, extrapolate
from sociolect.planning.spark.forecast import Forecast
from sociolect.runtime.progress import counted
from sociolect.settings.run import RunSettings
from sociolect.settings.traits import TrainSettings
from sociolect.tables import Labels
from sociolect.traits.fit.plan import count_folds
from sociolect.traits.fit.training import FEWEST_USERS
from sociolect.traits.spark.stored import StoredModel, open_model
from sociolect.traits.spark.training import TrainingData, write_model

_FEWEST_USERS = 5 * FEWEST_USERS
_ENOUGH_SECONDS = 5.0


def time_training(
    data_for: Callable[[Labels], TrainingData],
    labels: Labels,
    embeddings: Embeddings | None,
    settings: TrainSettings | RunSettings,
    forecast: Forecast,
) -> StoredModel:
    """Train on samples of the labelled users, with the folds and the solver that all of them would get.

    Returns the last of those models, which is as slow to score with as the real one.
    """
    everyone = data_for(labels)
    found = [row[0] for row in everyone.rows.select("user_id").distinct().collect()]
    if not found:
        raise no_match(labels, everyone.source)
    found.sort(key=lambda user_id: hashlib.sha256(user_id.encode()).digest())
    is_xrce = settings.recipe == "xrce"
    n_users = min(len(found), settings.driver_users) if is_xrce else len(found)
    pinned = {"folds": settings.folds or count_folds(n_users, settings)}
    if n_users > settings.driver_users:
        pinned["driver_users"] = FEWEST_USERS
    pinned_settings, drafts = settings.model_copy(update=pinned), []

    def train(some: Labels) -> None:
        drafts.append(forecast.scratch_draft())
        write_model(data_for(some), some, embeddings, pinned_settings, drafts[-1])

    def sample_of(count: int) -> Sample:
        is_chosen = pc.is_in(labels.table["user_id"], pa.array(found[:count], labels.table["user_id"].type))
        return Sample(count / n_users, lambda: train(replace(labels, table=labels.table.filter(is_chosen))))

    forecast.counts["labelled_users"] = len(found)
    forecast.add(
        f"training on {counted(n_users, 'user')}, for {', '.join(target.name for target in labels.targets)}",
        lambda: extrapolate(sample_of, _FEWEST_USERS, n_users, _ENOUGH_SECONDS),
    )
    return open_model(forecast.spark, drafts[-1].folder.uri)
