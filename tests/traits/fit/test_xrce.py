import numpy as np
import pandas as pd
import pytest

from sociolect.errors import SettingsError
from sociolect.settings.linguistics import FAMILIES
from sociolect.settings.traits import MAX_POSTS, LearningOptions
from sociolect.synthetic import synthetic_corpus
from sociolect.tables import Target
from sociolect.traits.features.featuriser import Featuriser, clean_users
from sociolect.traits.fit.xrce import choice_for
from sociolect.xrce.annotator import Annotator
from tests.traits.harness import figures_of, scored, trained, users_of

XRCE = Featuriser(MAX_POSTS, Annotator(), FAMILIES)


@pytest.fixture(scope="module")
def small():
    posts, labels = synthetic_corpus(80)
    return posts, labels.drop(columns="birth_season")


def test_the_defaults_are_the_submitted_configuration():
    options = LearningOptions(recipe="xrce")
    gender, age = (choice_for(Target("t", kind), options) for kind in ("categorical", "ordered"))
    assert tuple(gender.model_dump().values()) == ("binary", "post", "svm", 5, 500)
    assert tuple(age.model_dump().values()) == ("normalised", "user", "regression", 5, 500)
    with pytest.raises(SettingsError, match="must be regression"):
        choice_for(Target("t", "numeric"), LearningOptions(recipe="xrce", xrce={"t": {"learner": "svm"}}))


@pytest.mark.parametrize("level", ["user", "post"])
@pytest.mark.parametrize("counts", ["binary", "normalised", "absolute"])
def test_each_choice_learns_something_that_holds_for_strangers(small, strangers, counts, level):
    choices = {name: {"counts": counts, "level": level, "rank": 30} for name in small[1].columns[1:]}
    choices["age_group"]["learner"] = "svm"
    model = trained(*small, XRCE, recipe="xrce", xrce=choices, folds=3, bags=3, group="none")
    profiles = scored(strangers[0][:5000], model, XRCE, min_words=1)
    labels = strangers[1].loc[profiles.index]
    assert (profiles.gender == labels.gender).mean() > 0.65
    assert (profiles.age_group == labels.age_group).mean() > 0.42
    assert profiles.extroverted.corr(labels.extroverted) > 0.3


def test_age_is_a_rounded_regression(small):
    posts, labels = small
    labels = labels[["user_id", "age_group"]].assign(
        number=pd.factorize(labels.age_group, sort=True)[0] * 1.0
    )
    scorer = trained(posts, labels, XRCE, recipe="xrce", folds=3).models["en"].scorer
    scores = scorer.scores(XRCE.count(clean_users(users_of(posts), "en")))
    np.testing.assert_array_equal(scores[:, :3].argmax(axis=1), scores[:, 3].round().clip(0, 2))


def test_a_folds_model_knows_nothing_of_the_users_left_out(small):
    posts, labels = small[0], small[1][["user_id", "extroverted"]]
    options = {"recipe": "xrce", "folds": 4, "group": "none"}
    first = trained(posts, labels, XRCE, **options)
    changed = posts.assign(
        text=posts.text.where(posts.user_id != labels.user_id[4], "the lovely zebra orchard !!")
    )
    second, users = (
        trained(changed, labels, XRCE, **options),
        XRCE.count(clean_users(users_of(posts), "en")),
    )
    for fold in range(4):
        one, other = (each.models["en"].for_fold(fold).scorer.scores(users) for each in (first, second))
        assert np.allclose(one, other, atol=1e-3) == (fold == first.out_of_fold["fold"][4].as_py())


def test_users_who_all_write_the_same_give_no_crash_and_no_verdict(small):
    posts = small[0].drop_duplicates("user_id").assign(text="one and the same short post")
    model = trained(posts, small[1], XRCE, recipe="xrce", group="none", folds=2)
    assert not any(target.beats_baseline for target in figures_of(model).values())


def test_leave_one_out_gives_way_to_ten_folds_at_post_level(capsys):
    posts, labels = synthetic_corpus(24, most_posts=9)
    model = trained(posts, labels.iloc[:, :3], XRCE, recipe="xrce", folds="loo", group="none", bags=2)
    assert [target.folds for target in figures_of(model).values()] == [10, 24]
    assert "using 10 folds" in capsys.readouterr().err
