"""Training on a corpus's official training set and scoring its test set, through the public functions."""

import sociolect
from sociolect.traits.storage.manifest import read_manifest
from tests.benchmarks.harness import WORK, corpora

LANGUAGES = ("en", "es", "it", "nl")


def pan15(split, lang=""):
    folder = corpora() / "pan15" / split / lang
    return {"posts": folder, "labels": folder}


def pan17(split):
    return {
        "posts": corpora() / f"pan17-en/{split}.parquet",
        "labels": corpora() / f"pan17-en/{split}-labels.csv",
    }


def train(name, data, **settings):
    """Each language's cross-validated figures."""
    sociolect.train(**data, **settings, out=WORK / name / "model", overwrite=True)
    return read_manifest(WORK / name / "model").figures


def score(name, posts, part="profiles", **settings):
    return sociolect.score(
        posts=posts, model=WORK / name / "model", out=WORK / name / part, overwrite=True, **settings
    )["out"]


def official(name, data, **settings):
    """What `evaluate` says of a trained model on a test set."""
    return sociolect.evaluate(profiles=score(name, data["posts"], **settings), labels=data["labels"])


def pan_scores(result):
    """Overall, then each language."""
    return [result["pan"]["score"], *(result["pan"]["languages"][lang]["score"] for lang in LANGUAGES)]
