"""`estimate`: class shares and means, for everyone or by group."""

from pyspark.sql import DataFrame, SparkSession

from sociolect.analysis.estimates.intervals import EstimateStatus
from sociolect.analysis.estimates.plan import make_plan
from sociolect.analysis.spark.estimate_groups import join_groups, read_groups
from sociolect.analysis.spark.estimates import count_members, estimate_frame
from sociolect.analysis.spark.scoring_job import labels_of_run, scoring_record
from sociolect.errors import DataError
from sociolect.inputs.spark.labels import load_labels, no_match, of_labelled_users, of_users
from sociolect.runtime.parquet import read_table, write_table
from sociolect.runtime.progress import counted, say
from sociolect.runtime.publishing import Draft, find_result, publishes
from sociolect.runtime.storage import locate
from sociolect.settings.estimates import EstimateSettings
from sociolect.tables import Labels
from sociolect.traits.spark.stored import open_model
from sociolect.traits.storage.manifest import ModelManifest
from sociolect.traits.storage.weights import load_models

_ADVICE = {
    EstimateStatus.TOO_FEW_USERS: "a group needs 10 scored users, or with --labels 10 labelled ones",
    EstimateStatus.WEAK_MODEL: "the model tells too little of these; --labels does not depend on it",
    EstimateStatus.UNLIKE_TRAINING: "these users are unlike the training users; give a random sample's --labels",
}


@publishes
def estimate(spark: SparkSession, settings: EstimateSettings, draft: Draft) -> None:
    """Write the estimates table."""
    place = find_result(spark, settings.profiles, "--profiles", "profiles")
    profiles, scoring = read_table(place, ["user_id", "status"], "profiles"), scoring_record(place)
    model = open_model(spark, settings.model)
    manifest = model.manifest
    labels = _random_sample(profiles, manifest, settings, draft)
    if not labels and "drift" not in scoring:
        say(
            f"estimate: {place} has no record of its drift, so users unlike the training users may go unnoticed"
        )
    if not labels and manifest.format_version == 1:
        say(
            "estimate: a model of format 1 gives class shares, and means only with --labels or once retrained"
        )
        if seen := labels_of_run(place, scoring):
            left_out = draft.counts["scored_in_sample"] = of_labelled_users(profiles, seen).count()
            say(f"estimate: left out {counted(left_out, 'user')} whom that model was trained on")
            profiles = of_users(profiles, seen.table["user_id"], "left_anti")

    by_predictions = set(settings.by)
    if settings.groups:
        groups_place = locate(spark, settings.groups)
        groups = read_groups(groups_place, settings, profiles.columns)
        profiles, draft.counts["groups"] = join_groups(profiles, groups, groups_place)
        by_predictions -= set(groups.columns)
        if ungrouped := draft.counts["groups"]["without_group"]:
            say(f"groups: {counted(ungrouped, 'user')} in none, estimated under null")

    plan = make_plan(
        manifest,
        load_models(model.folder, manifest.model_id),
        settings.by,
        targets=settings.targets,
        drift=scoring.get("drift"),
        labels=labels,
        by_predictions=sorted(by_predictions),
    )
    with draft.step("estimating"):
        estimates = estimate_frame(profiles, plan)
        draft.counts["users"] = count_members(profiles, plan)
        if not draft.counts["users"]:
            raise DataError(
                f"{place} has no users to estimate from. Score the users whom you want to describe."
            )
        write_table(estimates, draft.folder)
    draft.record["model_id"] = manifest.model_id
    _count_estimates(draft)


def _random_sample(
    profiles: DataFrame, manifest: ModelManifest, settings: EstimateSettings, draft: Draft
) -> Labels | None:
    if not settings.labels:
        return None
    kinds = {t.name: t.kind for t in manifest.targets if t.name in settings.targets or not settings.targets}
    # --targets may name more than the sample has labels for.
    reading = settings.model_copy(update={"targets": ()})
    labels = load_labels(profiles.sparkSession, settings.labels, reading, known_kinds=kinds or None)
    matched = of_labelled_users(profiles, labels).select("user_id").distinct().count()
    if not matched:
        raise no_match(labels, profiles)
    say(
        f"labels: {matched:,} of {labels.table.num_rows:,} users have a profile, and are taken as a random sample"
    )
    draft.counts["labels"] = {"in": labels.table.num_rows, "with_profile": matched}
    return labels


def _count_estimates(draft: Draft) -> None:
    rows = read_table(draft.folder, [], "estimates").groupBy("status").count().collect()
    statuses = {row["status"]: row["count"] for row in rows}
    draft.counts["estimates"] = {status.value: statuses.get(status, 0) for status in EstimateStatus}
    say("users: " + ", ".join(f"{count:,} {status}" for status, count in draft.counts["users"].items()))
    say(f"estimates: {statuses.get(EstimateStatus.OK, 0):,} of {sum(statuses.values()):,} rows are ok")
    for status, advice in _ADVICE.items():
        if status in statuses:
            say(f"estimates: {statuses[status]:,} {status}: {advice}")
