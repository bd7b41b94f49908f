from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from sociolect import DataError, SettingsError
from sociolect.analysis.estimates import sums
from sociolect.analysis.estimates.intervals import EstimateStatus
from sociolect.analysis.estimates.plan import Correction, EstimatePlan, TargetPlan
from sociolect.analysis.estimates.table import estimate_table
from sociolect.analysis.spark.estimates import estimate_frame
from sociolect.tables import Target
from sociolect.traits.assess.reference import fit_reference
from tests.analysis.estimates.made_up import World, estimated

WORLD, CLASSES = World(signal=2), ("a", "b")
REFERENCE = WORLD.reference(np.random.default_rng(0), 3000)
ENGLISH, SPANISH = Correction("en", CLASSES, REFERENCE), Correction("es", CLASSES, REFERENCE)
FIGURES = ["estimate", "low", "high"]


def plan_of(*corrections, by=(), classes=CLASSES):
    return EstimatePlan("m", (TargetPlan(Target("t", "categorical", classes), None, corrections),), by)


def profiles_of(users, classes=CLASSES, lang="en", **columns):
    n = len(users.labels)
    probabilities = [list(zip(classes, row, strict=True)) for row in users.predicted]
    return pa.table(
        {
            "user_id": [f"{lang}{k}" for k in range(n)],
            "lang": [lang] * n,
            "n_posts": [10] * n,
            "n_words": users.words,
            "model_id": ["m"] * n,
            "t_probabilities": pa.array(probabilities, pa.map_(pa.string(), pa.float64())),
            **columns,
        }
    )


def some_users(n, shares=(0.2, 0.8), seed=1):
    random = np.random.default_rng(seed)
    return WORLD.users(random, WORLD.labels(random, n, shares))


def test_each_group_is_estimated_from_its_own_users_and_a_small_one_shows_nothing():
    parts = {"north": some_users(300), None: some_users(200, (0.9, 0.1)), "isle": some_users(9)}
    tables = [
        profiles_of(users, region=pa.array([name] * len(users.labels), pa.string()))
        for name, users in parts.items()
    ]
    rows = estimate_table(pa.concat_tables(tables), plan_of(ENGLISH, by=("region",))).to_pandas()
    assert rows.columns.tolist() == ["region", "target", "class", "n", "predicted", *FIGURES, "status"]
    assert rows.n.tolist() == [9, 9, 300, 300, 200, 200]
    assert set(rows.status[:2]) == {"too_few_users"}
    assert rows[["predicted", *FIGURES]][:2].isna().all(axis=None)
    for at, name in ((2, "north"), (4, None)):
        found = estimated(REFERENCE, parts[name])
        assert np.allclose(rows[FIGURES][at : at + 2].T, [found.value, found.low, found.high])
        assert np.allclose(rows.predicted[at : at + 2], parts[name].predicted.mean(axis=0))


def test_spark_gives_the_same_table_however_the_users_are_split(spark, monkeypatch):
    from sociolect.runtime.session import configured

    by = ("sums", "a.b`c")
    keys = {by[0]: np.arange(3000) % 20, by[1]: [[None, "x", "y"][k % 3] for k in range(3000)]}
    profiles, plan = profiles_of(some_users(3000), **keys), plan_of(ENGLISH, by=by)
    with configured(spark, {"spark.sql.execution.arrow.maxRecordsPerBatch": "7"}):
        frame = estimate_frame(spark.createDataFrame(profiles).repartition(3), plan)
        spread = frame.toArrow().sort_by([(name, "ascending") for name in (*by, "class")]).to_pandas()
    monkeypatch.setattr(sums, "_MOST_HELD", 100)
    here = estimate_table(pa.Table.from_batches(profiles.to_batches(500)), plan).to_pandas()
    assert len(here) == 120
    assert spread.drop(columns=["predicted", *FIGURES]).equals(here.drop(columns=["predicted", *FIGURES]))
    assert np.allclose(spread[FIGURES], here[FIGURES])


def test_languages_are_weighted_by_their_users():
    english, spanish = some_users(3000), some_users(1000, (0.9, 0.1))
    profiles = pa.concat_tables([profiles_of(english), profiles_of(spanish, lang="es")])
    row = estimate_table(profiles, plan_of(ENGLISH, SPANISH)).to_pylist()[0]
    assert row["low"] < 0.75 * WORLD.truth(english)[0] + 0.25 * WORLD.truth(spanish)[0] < row["high"]
    assert row["high"] - row["low"] < 0.05


def test_a_language_without_an_estimate_widens_the_interval_or_if_large_declines():
    plan = plan_of(ENGLISH, Correction("es", CLASSES, None, EstimateStatus.UNLIKE_TRAINING))
    alone = estimate_table(profiles_of(some_users(960)), plan).to_pylist()[0]
    few, many = (
        estimate_table(
            pa.concat_tables([profiles_of(some_users(960)), profiles_of(some_users(n), lang="es")]), plan
        ).to_pylist()[0]
        for n in (40, 200)
    )
    assert (few["low"], few["high"]) == pytest.approx((0.96 * alone["low"], 0.96 * alone["high"] + 0.04))
    assert (many["status"], many["estimate"], many["n"]) == ("unlike_training", None, 1160)


def test_classes_with_few_training_users_decline_and_the_rest_do_not():
    random, world, classes = np.random.default_rng(0), World((0.48, 0.01, 0.5, 0.01), 2), tuple("abcd")
    reference = fit_reference(world.users(random, np.repeat(range(4), [300, 6, 300, 6])))
    profiles = profiles_of(world.users(random, world.labels(random, 500)), classes)
    rows = estimate_table(
        profiles, plan_of(Correction("en", classes, reference), classes=classes)
    ).to_pandas()
    assert rows.status.tolist() == ["ok", "weak_model", "ok", "weak_model"]
    assert rows.estimate.isna().tolist() == [False, True, False, True]


def test_repeated_users_and_another_models_profiles_are_refused():
    profiles = profiles_of(some_users(20))
    with pytest.raises(DataError, match="more than one row"):
        estimate_table(pa.concat_tables([profiles, profiles]), plan_of(ENGLISH))
    with pytest.raises(SettingsError, match="scored by the model m,"):
        estimate_table(profiles, EstimatePlan("other", plan_of(ENGLISH).targets))


@pytest.mark.parametrize(
    ("words_per_post", "status"), [(12, "unlike_training"), (50, "ok"), (900, "unlike_training")]
)
def test_without_a_record_of_drift_far_longer_or_shorter_posts_decline(words_per_post, status):
    plan = plan_of(replace(ENGLISH, log_post_length=np.log(words_per_post)))
    assert estimate_table(profiles_of(some_users(500)), plan)["status"].to_pylist() == [status] * 2
