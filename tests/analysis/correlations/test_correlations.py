"""Counts and statistics against plain Python and statsmodels, and who is left out."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.multitest import multipletests

from sociolect.analysis import threads
from sociolect.analysis.correlations import in_process
from sociolect.analysis.correlations.phrases import PhraseVocabulary
from sociolect.analysis.dictionaries.dictionary import Dictionary
from sociolect.analysis.tokenized import tokenize
from sociolect.errors import DataError, SettingsError
from sociolect.synthetic import synthetic_corpus
from tests.analysis.correlations.corpus import assert_as_statsmodels, bursty_posts, correlate, plain_shares


@pytest.fixture(scope="module")
def corpus():
    return synthetic_corpus(200)


def test_phrases_and_their_statistics_are_exact_with_missing_labels(corpus, monkeypatch):
    monkeypatch.setattr(threads, "_BATCH_BYTES", 50_000)
    monkeypatch.setattr(in_process, "_ROWS_BETWEEN_MERGES", 1000)
    posts, labels = corpus[0].sample(frac=1, random_state=0), corpus[1].copy()
    labels["born"] = 1e9 + np.random.default_rng(0).normal(size=200)
    labels.loc[:60, "extroverted"], labels.loc[150:, "gender"], labels.loc[100:110, "born"] = (
        np.nan,
        None,
        np.nan,
    )
    controls = ["age_group", "born"]
    found = correlate(posts, labels, controls=controls, ngrams=3, min_words=1).table.to_pandas()

    shares, known = plain_shares(posts, 3), labels.assign(born=labels.born - 1e9).set_index("user_id")
    assert set(found.target) == {"gender", "extroverted", "birth_season"}
    for target, rows in found.groupby("target"):
        n_users = (shares.loc[known[[target, *controls]].dropna().index] > 0).sum()
        assert set(rows.feature) == set(n_users.index[n_users >= 10])
        assert (rows.n_users.to_numpy() == n_users[rows.feature].to_numpy()).all()
        for _, row in rows.sample(12, random_state=0).iterrows():
            assert_as_statsmodels(row, shares[row.feature], known, controls)


@given(st.lists(st.lists(st.sampled_from("abc"), max_size=6).map(" ".join), min_size=1, max_size=4))
def test_no_phrase_crosses_from_one_post_to_the_next(texts):
    tokens, everyone, vocabulary = tokenize(pa.array(texts)), np.array([0, len(texts)]), PhraseVocabulary()
    for _ in range(3):
        vocabulary = vocabulary.extended(vocabulary.count_longer(tokens, everyone)[0])
    counts = vocabulary.count(tokens, everyone).toarray()[0] / max(tokens.n_words.sum(), 1)
    expected = plain_shares(pd.DataFrame({"user_id": "u", "text": texts}), 3).sum().to_dict()
    assert dict(zip(vocabulary.features.to_pylist(), counts, strict=True)) == expected


@pytest.mark.parametrize(("correction", "method"), [("bh", "fdr_bh"), ("bonferroni", "bonferroni")])
def test_q_corrects_over_a_targets_rows_and_two_classes_are_one_test(corpus, correction, method):
    found = correlate(
        *corpus, ["gender", "age_group", "extroverted"], correction=correction
    ).table.to_pandas()
    for _, rows in found[found["class"] != "male"].groupby("target"):
        assert rows.p_robust.isna().all()
        assert rows.q.to_numpy() == pytest.approx(multipletests(rows.p, method=method)[1])
    by_class = found[found.target == "gender"].pivot(index="feature", columns="class", values="r")
    assert by_class.male.to_numpy() == pytest.approx(-by_class.female.to_numpy())


def test_a_control_removes_what_it_explains_and_targets_control_each_other(corpus):
    posts, labels = corpus
    labels = labels.assign(height=(labels.gender == "male") + np.random.default_rng(0).normal(0, 0.3, 200))
    assert correlate(posts, labels, ["height"]).findings[0].n_significant > 20
    height, gender = correlate(posts, labels, ["height", "gender"], controls=["Gender", "height"]).findings
    assert (height.controls, gender.controls, height.n_significant) == (("gender",), ("height",), 0)


def test_a_feature_needs_one_percent_of_the_users():
    posts = bursty_posts(np.random.default_rng(0), 1500, n_types=5, n_words=100)
    posts.loc[:14, "text"] += " enough"
    posts.loc[:13, "text"] += " scarce"
    labels = posts[["user_id"]].assign(score=np.arange(1500.0))
    labels["few"] = labels.score.where(labels.score < 200)
    found = correlate(posts, labels).table.to_pandas().groupby("target").feature.agg(set)
    assert "enough" in found["score"] - {"scarce"} == found["score"]
    assert {"enough", "scarce"} <= found["few"]


def test_languages_are_apart_and_every_user_left_out_is_counted(corpus):
    spanish = synthetic_corpus(60, lang="es")
    posts = pd.concat([corpus[0].assign(lang="en"), spanish[0].assign(lang="es")], ignore_index=True)
    labels = pd.concat([corpus[1], spanish[1]], ignore_index=True)[["user_id", "extroverted", "gender"]]
    n_words = posts.text.str.count(" ").add(1).groupby(posts.user_id).sum()
    silent, unlabelled, dutch = n_words.nlargest(3).index
    posts = posts[posts.user_id != silent].assign(lang=posts.lang.mask(posts.user_id == dutch, "nl"))
    labels.loc[labels.user_id == unlabelled, "extroverted"] = np.nan
    labels.loc[200:, "gender"] = "female"
    arguments = {"targets": ["extroverted"], "controls": ["gender"], "lang": None, "min_words": 30}

    found = correlate(posts, labels, **arguments)
    short = int((n_words < 30).sum())
    assert found.dropped_users == {
        "no_posts": 1,
        "missing_labels": 1,
        "rare_language": 1,
        "too_few_words": short,
    }
    assert [finding.lang for finding in found.findings] == ["en", "es"]
    assert sum(finding.n for finding in found.findings) == 260 - 3 - short
    english = correlate(posts[posts.lang == "en"], labels, **arguments).table.to_pandas()
    pd.testing.assert_frame_equal(found.findings[0].table.to_pandas(), english)


def test_posts_over_the_cap_are_counted(corpus):
    found = correlate(*corpus, ["gender"], max_posts=20)
    assert found.n_posts_over_cap == (corpus[0].user_id.value_counts() - 20).clip(0).sum() > 0


def test_a_small_class_is_not_tested_but_its_users_are_still_the_others(corpus):
    posts, labels = corpus[0], corpus[1].copy()
    labels.loc[:3, "gender"] = "other"
    found = correlate(posts, labels, ["gender"], min_words=1)
    assert (found.findings[0].classes, found.findings[0].n) == (("female", "male"), 200)
    assert '"other"' in found.notes[0]


@pytest.mark.parametrize(
    ("controls", "message"),
    [
        (["tenth"], 'the control "tenth" is constant'),
        (["planet"], 'the control "planet" is constant'),
        (["years", "months"], 'the control "months" is collinear with "years"'),
        (["gender", "is_male"], 'the control "is_male" is collinear with "gender"'),
        (["is_young", "age_group"], 'the control "age_group" is collinear with "is_young"'),
        (["introverted"], 'determine the target "extroverted"'),
        (["shoe size"], 'no labels named "shoe size", which --controls names'),
    ],
)
def test_a_control_that_cannot_serve_is_named(corpus, controls, message):
    posts, labels = corpus
    years = np.arange(200) % 37 + 18.0
    labels = labels.assign(tenth=0.1, planet="earth", years=years, months=12 * years + 6)
    labels = labels.assign(is_male=1 * (labels.gender == "male"), is_young=1 * (labels.age_group == "18-24"))
    with pytest.raises(DataError, match=message):
        correlate(
            posts, labels.assign(introverted=1 - labels.extroverted), ["extroverted"], controls=controls
        )


def test_having_nothing_to_test_is_explained(corpus):
    with pytest.raises(SettingsError, match="no target but the controls"):
        correlate(*corpus, ["gender"], controls=["gender"])
    with pytest.raises(DataError, match=r"at least 5,000 words \(--min-words\).*200 too_few_words"):
        correlate(*corpus, min_words=5000)
    with pytest.raises(DataError, match="constant"):
        correlate(corpus[0], corpus[1].assign(flat=0.1), ["flat"])
    with pytest.raises(DataError, match="none of its 200 user ids occurs in the posts"):
        correlate(corpus[0].assign(user_id="stranger"), corpus[1])


@pytest.mark.parametrize("text", ["only{n}", "same for all"])
def test_words_that_nobody_shares_or_that_never_vary_give_no_rows(text):
    posts = pd.DataFrame(
        {"user_id": [f"u{n}" for n in range(30)], "text": [text.format(n=n) for n in range(30)]}
    )
    found = correlate(posts, posts[["user_id"]].assign(score=np.arange(30.0)), min_words=1, ngrams=3)
    assert (len(found.table), found.findings[0].n) == (0, 30)


def test_a_dictionarys_categories_are_correlated_as_it_scores_them(corpus):
    posts, labels = corpus
    lexicon = b"term,category,weight\ngarden,green,2\ntrain,green,-1\n_intercept,green,5\nzebra,unused,1"
    dictionary = Dictionary.from_bytes("lexicon.csv", lexicon)
    found = correlate(posts, labels, ["extroverted"], dictionary, controls=["gender"], min_words=1)
    scores = dictionary.score(pa.Table.from_pandas(posts)).to_pandas().set_index("user_id").green
    [row] = found.table.to_pylist()
    assert row["feature"] == "green"
    assert row["r"] == pytest.approx(partial_r(scores, labels.set_index("user_id")))


def partial_r(scores, labels):
    both = labels[["extroverted"]].assign(score=scores)
    return (both - both.groupby(labels.gender).transform("mean")).corr().iloc[0, 1]


def test_the_bloggers_agree_with_statsmodels_and_show_the_known_pattern(corpora):
    posts = pd.read_parquet(corpora / "blogs" / "test.parquet", columns=["user_id", "text"])
    labels = pd.read_csv(corpora / "blogs" / "test-labels.csv", dtype={"user_id": str})
    controls = ["age", "gender"]
    found = correlate(posts, labels, [*controls, "sign"], controls=controls).table.to_pandas()
    age = found[(found.target == "age") & (found.q < 0.05)].set_index("feature").r
    assert max(age["school"], age["homework"]) < 0 < min(age["work"], age["office"])
    assert found[found.target == "sign"].q.min() > 0.05

    tokens = tokenize(pa.array(posts.text.tolist()))
    words, owners = tokens.types.to_pylist(), np.repeat(np.arange(len(posts)), np.diff(tokens.starts))
    for _, row in found.groupby("target").sample(8, random_state=0).iterrows():
        counts = np.bincount(owners[tokens.type_ids == words.index(row.feature)], minlength=len(posts))
        totals = (
            posts.assign(count=counts, n_words=tokens.n_words).groupby("user_id")[["count", "n_words"]].sum()
        )
        others = [name for name in controls if name != row.target]
        assert_as_statsmodels(row, totals["count"] / totals.n_words, labels.set_index("user_id"), others)


def test_the_work_in_process_imports_no_heavy_library():
    code = "import sys, sociolect.analysis.correlations.in_process; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout
    assert not {"pyspark", "torch", "sklearn", "matplotlib"} & set(loaded.split())
