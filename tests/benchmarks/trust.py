"""Measurements of accuracy and of how far verdicts, intervals and profiles can be trusted, on real corpora.

python -m tests.benchmarks.trust [PART ...]

They train in this process, through the plan that `train` uses. `accuracy` lays out the results.
"""

import json
import sys

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score

from sociolect.inputs.local import read_local_posts
from sociolect.settings.inputs import PostsOptions
from sociolect.tables import PAN_TRAITS
from sociolect.traits.assess.evaluation import compare
from sociolect.traits.assess.folds import assign_folds
from tests.benchmarks.experiments import LANGUAGES
from tests.benchmarks.harness import WORK, corpora
from tests.traits.harness import figures_of, probability, scored, trained


def corpus(name, split="train"):
    posts = pd.read_parquet(corpora() / name / f"{split}.parquet", columns=["user_id", "text"])
    labels = pd.read_csv(corpora() / name / f"{split}-labels.csv", dtype={"user_id": str, "age": float})
    return posts, labels.sort_values("user_id", ignore_index=True)


def pan15_corpus(split, lang):
    folder = corpora() / "pan15" / split / lang
    posts = read_local_posts(PostsOptions(posts=folder)).table.select(["user_id", "text"]).to_pandas()
    names = ["user_id", "gender", "age_group", *PAN_TRAITS]
    labels = pd.read_csv(folder / "truth.txt", sep=":::", names=names, engine="python", na_values="XX-XX")
    return posts, labels.dropna(axis=1, how="all")


def hits(profiles, labels, name):
    return profiles[name] == labels.set_index("user_id")[name][profiles.index]


def calibration_error(confidence, right):
    gaps = (confidence - right).groupby(np.minimum(confidence * 15, 14).astype(int)).sum()
    return gaps.abs().sum() / len(right)


def cross_validated(model):
    return {
        name: {"value": each.headline.value, "baseline": each.headline.baseline, "beats": each.beats_baseline}
        for name, each in figures_of(model).items()
    }


def pan17():
    """By default, by passes and without groups; and the default's calibration on fewer posts."""
    data, (unseen, truth), results = corpus("pan17-en"), corpus("pan17-en", "test"), {}
    for name, options in {
        "default": {},
        "passes": {"driver_users": 1000},
        "ungrouped": {"group": "none"},
    }.items():
        model = trained(*data, **options)
        results[name] = {"cv": cross_validated(model), "test": {}}
        for n_posts in (100, 30, 10, 3) if name == "default" else (100,):
            profiles = scored(unseen.groupby("user_id").head(n_posts), model).query("status == 'scored'")
            row = results[name]["test"][n_posts] = [len(profiles)]
            for target in ("gender", "variety"):
                right = hits(profiles, truth, target)
                row += [right.mean(), calibration_error(profiles[f"{target}_confidence"], right)]
    return results


def pan15():
    """With and without groups, and the verdicts again with noise of 0.001 in the traits."""
    results = {}
    for lang in LANGUAGES:
        (posts, labels), (unseen, truth) = pan15_corpus("train", lang), pan15_corpus("test", lang)
        results[lang], truth = {}, truth.set_index("user_id")
        for group in ("none", "auto"):
            model = trained(posts, labels, lang=lang, group=group)
            profiles = scored(unseen, model, lang=lang).reindex(truth.index)
            score = compare(truth, profiles, profiles.lang)["pan"]["score"]
            results[lang][group] = {"cv": cross_validated(model), "score": score}
        labels[list(PAN_TRAITS)] += np.random.default_rng(0).normal(0, 0.001, (len(labels), len(PAN_TRAITS)))
        results[lang]["noisy"] = {"cv": cross_validated(trained(posts, labels, lang=lang))}
    return results


def blogs():
    """The star sign, grouping, and the intervals in each quarter of predicted age."""
    (posts, labels), (unseen, truth) = corpus("blogs"), corpus("blogs", "test")
    model = trained(posts, labels.drop(columns="industry"))
    profiles, age = scored(unseen, model), truth.set_index("user_id").age
    covered = age[profiles.index].between(profiles.age_low, profiles.age_high)
    quarters = pd.qcut(profiles.age.rank(method="first"), 4)
    return {
        "grouped": cross_validated(model),
        "ungrouped": cross_validated(trained(posts, labels[["user_id", "gender", "age"]], group="none")),
        "coverage": covered.groupby(quarters, observed=True).mean().tolist(),
        "test": [
            hits(profiles, truth, "gender").mean(),
            profiles.age.corr(age),
            (profiles.age - age).abs().mean(),
        ],
    }


def unseen_families():
    """PAN 2019's Spanish accounts, and a fold for each that keeps families of alike accounts whole.

    A family's tf-idf vectors of words have a mean cosine of at least 0.12 (average linkage).
    """
    posts, labels = corpus("pan19-es")
    texts = posts.groupby("user_id").text.agg("\n".join)[labels.user_id]
    vectors = TfidfVectorizer(sublinear_tf=True, min_df=2).fit_transform(texts)
    distances = squareform((1 - (vectors @ vectors.T).toarray()).clip(0), checks=False)
    families = fcluster(linkage(distances, "average"), 1 - 0.12, "distance")
    return posts, labels[["user_id", "kind"]], families, assign_folds(families, 5, 0)


def bots():
    """Each fold of families is scored by a model that was trained, with default settings, on the others."""
    posts, labels, families, folds = unseen_families()
    parts, foretold = [], []
    for fold in range(5):
        model = trained(posts, labels[folds != fold], lang="es")
        parts.append(
            scored(posts[posts.user_id.isin(labels.user_id[folds == fold])], model, lang="es", min_words=1)
        )
        foretold.append(figures_of(model)["kind"].headline.value)
    profiles = pd.concat(parts).query("status == 'scored'")
    right = hits(profiles, labels, "kind")
    return {
        "users": len(profiles),
        "families": len(set(families)),
        "accuracy": right.mean(),
        "ece": calibration_error(profiles.kind_confidence, right),
        "cv": np.mean(foretold),
    }


def memorising():
    """Gender and four random labels, on three samples of 1,000 PAN 2017 users."""
    (posts, everyone), (unseen, truth), rows = corpus("pan17-en"), corpus("pan17-en", "test"), []
    for seed in range(3):
        labels = everyone.sample(1000, random_state=seed)[["user_id", "gender"]]
        coins = [f"coin {k}" for k in range(4)]
        labels[coins] = np.random.default_rng(seed).choice(["heads", "tails"], (1000, 4))
        theirs = posts[posts.user_id.isin(labels.user_id)]
        for kind in ("default", "shareable"):
            model = trained(theirs, labels, shareable=kind == "shareable")
            profiles, gender = scored(theirs, model), hits(scored(unseen, model), truth, "gender").mean()
            for name in coins:
                heads = labels.set_index("user_id")[name][profiles.index] == "heads"
                chances = probability(profiles, name, "heads")
                right = ((chances > chances.median()) == heads).mean()
                rows.append([kind, gender, roc_auc_score(heads, chances), max(right, 1 - right)])
    by_kind = pd.DataFrame(rows, columns=["kind", "gender", "auc", "recovered"]).groupby("kind")
    return by_kind.mean().assign(most=by_kind.recovered.max()).to_dict("index")


def rare_class():
    """40 women and 960 men of PAN 2017, ten times."""
    (posts, everyone), rows = corpus("pan17-en"), []
    women, men = (everyone[everyone.gender == name][["user_id", "gender"]] for name in ("female", "male"))
    for seed in range(10):
        model = trained(
            posts, pd.concat([women.sample(40, random_state=seed), men.sample(960, random_state=seed)])
        )
        figures = figures_of(model)["gender"]
        highest = probability(model.out_of_fold.to_pandas(), "gender", "female").max()
        rows.append([figures.beats_baseline, figures.metrics["auc"].value, highest, figures.p_value])
    return pd.DataFrame(rows, columns=["beats", "auc", "highest", "p"]).to_dict("list")


def false_alarms():
    """200 random targets, 50 of each kind: numbers, two even classes, a class of 4%, and four classes."""
    (posts, everyone), results = corpus("pan17-en"), {}
    for n_users in (100, 1000):
        random, users = np.random.default_rng(n_users), everyone.user_id.sample(n_users, random_state=0)
        results[n_users] = []
        for _ in range(2):
            table = {"user_id": users.to_numpy()}
            for k in range(25):
                table[f"number {k}"] = random.normal(size=n_users)
                for kind, one_in in (("even", 2), ("rare", 25)):
                    table[f"{kind} {k}"] = np.where(random.permutation(n_users) % one_in, "no", "yes")
                table[f"four {k}"] = random.choice(list("abcd"), n_users)
            figures = figures_of(trained(posts, pd.DataFrame(table)))
            results[n_users] += [target.p_value for target in figures.values()]
    return results


PARTS = {part.__name__: part for part in (false_alarms, rare_class, memorising, pan15, pan17, blogs, bots)}


def measured(name):
    """A part's results, which are kept so that an interrupted run goes on where it was."""
    path = WORK / "trust" / f"{name}.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(PARTS[name]()))
    return json.loads(path.read_text())


if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        print(name, measured(name), flush=True)
