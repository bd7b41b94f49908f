"""Rebuilds docs/accuracy.md from the measurements in `trust`.

python -m tests.benchmarks.accuracy
"""

import numpy as np

from sociolect.tables import PAN_TRAITS
from sociolect.traits.assess.verdict import FALSE_ALARMS
from tests.benchmarks.experiments import LANGUAGES
from tests.benchmarks.harness import DOCS, markdown
from tests.benchmarks.trust import measured

PAGE = """# Accuracy

How well the default recipe predicts, and whether its verdicts, probabilities and intervals can be believed. `make accuracy` generates
this page. Every model has default settings unless a flag is shown, and the recipe was chosen by cross-validation on the training sets.
The corpora are PAN 2015 (Rangel, Celli, Rosso, Potthast, Stein and Daelemans), PAN 2017 English (Rangel, Rosso, Potthast and Stein),
PAN 2019 Spanish (Rangel and Rosso) and the Blog Authorship Corpus (Schler, Koppel, Argamon and Pennebaker). The [XRCE recipe](xrce.md), the [encoders](embeddings.md) and
[population estimates](estimates.md) have their own pages.

## PAN 2017

There are 3,600 training and 2,400 test authors, of 100 tweets each. The figures are accuracies. On the test set one standard error is
about 0.007, so these results tie with the best published.

{pan17}
The expected calibration error (ECE, in 15 equal bins of confidence) on the test set, given each user's first posts:

{calibration}
## Blogs

A sample of the corpus has 6,000 training and 1,500 test authors, each cut to about 3,000 words. Nobody's star sign should be predictable.

{blogs}
On the test set, gender has an accuracy of {blog_test[0]:.3f}, and age has r = {blog_test[1]:.3f} and a mean absolute error of {blog_test[2]:.2f} years.
From the youngest quarter of predictions to the oldest, the 90% intervals cover {coverage} of the ages.

## Bots

PAN 2019's Spanish accounts are clustered into {bots[families]} families by their words (average linkage, at a tf-idf cosine of 0.12), and the
families dealt into five parts. Each part is scored by a model of the other four. On those {bots[users]:,} accounts of unseen families, bots are
told from people with an accuracy of {bots[accuracy]:.3f} and a calibration error of {bots[ece]:.3f}. The models' own cross-validation says {bots[cv]:.3f},
since `--group auto` keeps only near duplicates and small circles together. For a figure that holds on new families, name them with `--group`.

## PAN 2015

This corpus leaks: most test authors appear to be further slices of a training author's timeline, with all seven labels the same.
Copying the nearest neighbour's labels would beat the competition's winner, and say nothing about new people. `--group none` lets
cross-validation profit from the leak, as the competitors could. The default keeps the slices together, sees that little can be learnt
from the people who remain, and shrinks those targets toward their baselines. Its lower figure is the more honest one.

PAN's score on the official test set, (1 - mean RMSE + joint accuracy) / 2:

{pan15}
Cross-validation on the training set, with the baseline (majority class or mean) and, for the default, whether it is beaten.
Gender and age are accuracy, and traits are the mean RMSE of the five. Noise of 0.001 in the traits changes {changed} of these verdicts.

{folds}
## Verdicts

Of 200 random targets (numbers, two even classes, a class of 4%, and four classes), {alarms[1000]} beat their baselines on 1,000 PAN 2017 users,
and {alarms[100]} on 100 users. With 40 women among 1,000 users, gender beats its baseline in {rare_beats} of 10 samples, at a mean AUC of {rare_auc:.2f}.

## What profiles and models give away

Three samples of 1,000 PAN 2017 users each have four random labels. The training users' posts are then scored by the finished model. A label
is recovered where its probability is on the right side of the median, taking whichever sign does better. Chance is 0.5, and about 0.51 recovered.

{memorising}"""


def pan17_tables():
    results, rows = measured("pan17"), []
    titles = {
        "default": "default",
        "passes": "The other solver (`--driver-users 1000`)",
        "ungrouped": "`--group none`",
    }
    for name, title in titles.items():
        cv, test = results[name]["cv"], results[name]["test"]["100"]
        cells = (cv["gender"]["value"], test[1], cv["variety"]["value"], test[3])
        rows.append([title, *(f"{each:.4f}" for each in cells)])
    rows += [
        ["Best published", None, "0.8233", None, "0.9004"],
        ["Majority class", *["0.5000"] * 2, *["0.1667"] * 2],
    ]
    header = ["", "Gender, cross-validated", "Gender, test", "Variety, cross-validated", "Variety, test"]
    by_posts = [[n_posts, *row] for n_posts, row in results["default"]["test"].items()]
    return {
        "pan17": markdown(header, rows),
        "calibration": markdown(
            ["Posts a user", "Users scored", "Gender accuracy", "ECE", "Variety accuracy", "ECE"], by_posts
        ),
    }


def blog_tables():
    results = measured("blogs")
    titles = {"gender": "Gender, accuracy", "age": "Age, RMSE", "sign": "Star sign, accuracy"}
    rows = []
    for name, title in titles.items():
        grouped, ungrouped = results["grouped"][name], results["ungrouped"].get(name, {})
        beats = "yes" if grouped["beats"] else "no"
        rows.append([title, grouped["value"], ungrouped.get("value"), grouped["baseline"], beats])
    return {
        "blogs": markdown(["Cross-validated", "default", "`--group none`", "Baseline", "Beats it"], rows),
        "blog_test": results["test"],
        "coverage": ", ".join(f"{share:.1%}" for share in results["coverage"]),
    }


def pan15_tables():
    results = measured("pan15")
    scores = {
        title: [results[lang][group]["score"] for lang in LANGUAGES]
        for title, group in (("`--group none`", "none"), ("default (`--group auto`)", "auto"))
    } | {"The 2015 winner (Álvarez-Carmona et al.)": [0.7906, 0.8215, 0.8089, 0.9406]}
    folds, changed = [], 0
    for lang in LANGUAGES:
        loose, grouped, noisy = (results[lang][run]["cv"] for run in ("none", "auto", "noisy"))
        changed += sum(grouped[name]["beats"] != noisy[name]["beats"] for name in grouped)
        for title, names in {"gender": ["gender"], "age": ["age_group"], "traits": PAN_TRAITS}.items():
            if names[0] in grouped:
                means = [
                    float(np.mean([run[name][key] for name in names]))
                    for run, key in ((loose, "value"), (grouped, "value"), (grouped, "baseline"))
                ]
                folds.append(
                    [lang, title, *means, f"{sum(grouped[name]['beats'] for name in names)} of {len(names)}"]
                )
    rows = [[title, *(f"{each:.4f}" for each in (np.mean(row), *row))] for title, row in scores.items()]
    return {
        "pan15": markdown(["", "Overall", *LANGUAGES], rows),
        "folds": markdown(["Language", "Target", "`--group none`", "Grouped", "Baseline", "Beaten"], folds),
        "changed": changed or "none",
    }


def trust_figures():
    rare = measured("rare_class")
    rows = [
        [
            "`--shareable`" if kind == "shareable" else kind,
            *(row[key] for key in ("auc", "recovered", "most", "gender")),
        ]
        for kind, row in measured("memorising").items()
    ]
    return {
        "alarms": {int(n): int(np.less(p, FALSE_ALARMS).sum()) for n, p in measured("false_alarms").items()},
        "rare_beats": sum(rare["beats"]),
        "rare_auc": np.mean(rare["auc"]),
        "memorising": markdown(
            ["Model", "AUC", "Recovered, mean", "Recovered, most", "Gender, test set"], rows
        ),
    }


if __name__ == "__main__":
    (DOCS / "accuracy.md").write_text(
        PAGE.format(
            **pan17_tables(), **blog_tables(), **pan15_tables(), **trust_figures(), bots=measured("bots")
        )
    )
