"""`estimates`: class shares and means, from a frame of profiles."""

from functools import partial
from typing import Unpack

import pyarrow.compute as pc

from sociolect.analysis.estimates.plan import make_plan
from sociolect.analysis.estimates.table import check_columns, estimate_table
from sociolect.inputs.frames import as_table
from sociolect.inputs.id_lists import no_match_error
from sociolect.library.frames import check_frame, is_spark, like
from sociolect.library.keywords import EstimateKeywords
from sociolect.library.model import Model
from sociolect.library.options import ESTIMATE
from sociolect.library.profiles import stored_profiles
from sociolect.library.reading import read_labels, tell
from sociolect.library.signatures import public
from sociolect.library.types import Frame, FrameT, Path
from sociolect.settings.estimates import EstimateSettings
from sociolect.tables import Labels
from sociolect.traits.class_values import with_class_spellings
from sociolect.traits.storage.manifest import ModelManifest

_NO_DRIFT = "this model has not measured their drift, so users unlike the training users may go unnoticed"


@public(ESTIMATE)
def estimates(
    profiles: FrameT,
    model: Model | Path,
    *,
    labels: Frame | Path | None = None,
    **options: Unpack[EstimateKeywords],
) -> FrameT:
    """Estimate class shares and means with 95% intervals, as `estimate` does, in the kind of frame that came in.

    There is a row for each group, target and class. Join the columns for `by` to the profiles first. `labels`
    are those of a random sample of these users, and make the estimates hold however unlike the training users
    they are. Unless `status` is `ok`, `estimate`, `low` and `high` are null.
    """
    settings = ESTIMATE.settings(options)
    check_frame(profiles, "profiles")
    model = model if isinstance(model, Model) else Model.load(model)
    manifest = model._manifest
    sample = None if labels is None else _random_sample(labels, manifest, settings)
    planned = partial(
        make_plan, manifest, model._models, settings.by, targets=settings.targets, labels=sample
    )
    if is_spark(profiles):
        from sociolect.library.spark import estimate_profiles

        tell("profiles", [] if sample else [_NO_DRIFT])
        return estimate_profiles(profiles, planned(), sample, manifest.class_values)  # type: ignore[return-value]

    plan = planned()
    check_columns(as_table(profiles, rows=1).column_names, plan)
    rows = stored_profiles(profiles, {"user_id", *plan.by, *plan.columns}, keep=plan.by)
    if sample:
        user_ids = rows["user_id"].unique()
        if not (matched := pc.sum(pc.is_in(sample.table["user_id"], user_ids)).as_py()):
            raise no_match_error(sample, user_ids.to_pylist())
        tell(
            "labels",
            [f"{matched:,} of {len(sample.table):,} users have a profile, as a random sample"],
        )
    drift = model._drift.find(rows)
    tell("profiles", [] if sample or drift is not None else [_NO_DRIFT])
    return like(
        profiles, with_class_spellings(estimate_table(rows, planned(drift=drift)), manifest.class_values)
    )


def _random_sample(labels: object, manifest: ModelManifest, settings: EstimateSettings) -> Labels:
    """`targets` may name more than the sample has labels for."""
    kinds = {t.name: t.kind for t in manifest.targets if t.name in settings.targets or not settings.targets}
    return read_labels(labels, settings.model_copy(update={"targets": ()}), None, known_kinds=kinds or None)
