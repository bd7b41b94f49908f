"""`correlate`: the words, phrases or dictionary categories that go with each target."""

import io

import pyarrow.parquet as pq
from pyspark.sql import SparkSession

from sociolect.analysis.correlations.study import Correlations, Study
from sociolect.analysis.spark.correlations import correlate_frame, load_study_labels
from sociolect.analysis.spark.dictionaries import load_dictionary
from sociolect.inputs.spark.labels import say_near_misses
from sociolect.inputs.spark.posts import load_posts
from sociolect.reporting.clouds import correlations_page
from sociolect.runtime.progress import say
from sociolect.runtime.publishing import Draft, publishes
from sociolect.settings.words import CorrelateSettings

PAGE = "_report.html"


@publishes
def correlate(spark: SparkSession, settings: CorrelateSettings, draft: Draft) -> None:
    """Write the table of correlations, and its page."""
    labels, targets = load_study_labels(spark, settings)
    dictionary = None
    if settings.dictionary:
        dictionary = load_dictionary(spark, settings.dictionary, settings.dictionary_encoding)
    study = Study(labels, settings, targets, dictionary, settings.lang)
    with draft.step("counting and correlating"):
        posts = load_posts(spark, settings, draft)
        found = correlate_frame(posts, study)
    say_near_misses(found.ids_without_posts, posts)
    draft.conclude()
    _record(found, draft)
    pq.write_table(found.table, file := io.BytesIO())
    (draft.folder / "part-00000.parquet").write_bytes(file.getvalue())
    with draft.step("drawing the page"):
        (draft.folder / PAGE).write_bytes(correlations_page(found, settings).encode())


def _record(found: Correlations, draft: Draft) -> None:
    kept = found.n_labelled - sum(found.dropped_users.values())
    draft.counts["users"] = {"in": found.n_labelled, "kept": kept, "dropped": found.dropped_users}
    draft.counts["posts_not_counted"] = {
        "unlabelled_user": draft.counts["posts"]["kept"] - found.n_posts,
        "over_max_posts": found.n_posts_over_cap,
    }
    draft.record["notes"] = found.notes
    for line in found.summary():
        say(f"correlate: {line}")
    for finding in found.findings:
        figures = {"n": finding.n, "features": finding.n_features, "significant": finding.n_significant}
        by_target = draft.record.setdefault("languages", {}).setdefault(finding.lang, {})
        by_target[finding.target] = figures | {"robust": finding.is_robust}
