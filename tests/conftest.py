"""One lazily started Spark session for all tests, and the way to the real corpora."""

import os
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from hypothesis import settings

import sociolect
from sociolect.synthetic import synthetic_corpus
from tests.encoder.tiny import write_random_encoder

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def spark():
    from sociolect.runtime.session import start

    return start("tests", {"spark.master": "local[2]", "spark.driver.memory": "2g"})


@pytest.fixture(scope="session")
def corpora():
    if "SOCIOLECT_CORPORA" not in os.environ:
        pytest.skip("SOCIOLECT_CORPORA does not name the folder of real corpora")
    return Path(os.environ["SOCIOLECT_CORPORA"])


STRANGERS = {
    "007": "hi",
    "1294030472427835393": "das Wetter war die ganze Woche herrlich und wir gingen oft zu Fuß nach Hause",
}


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """Synthetic users in two languages, and two users who cannot be scored."""
    folder = tmp_path_factory.mktemp("corpus")
    parts = [synthetic_corpus(80, most_posts=24), synthetic_corpus(40, lang="es", most_posts=24)]
    strangers = pd.DataFrame({"user_id": list(STRANGERS), "post_id": ["a", "b"], "text": STRANGERS.values()})
    posts = pd.concat([*(posts for posts, _ in parts), strangers], ignore_index=True)
    labels = pd.concat([labels for _, labels in parts], ignore_index=True)
    posts.to_parquet(folder / "posts.parquet", coerce_timestamps="us")
    labels.to_csv(folder / "labels.csv", index=False)
    encoder = write_random_encoder(folder / "encoder", words=" ".join(posts.text).split())
    return SimpleNamespace(
        posts=folder / "posts.parquet",
        labels=folder / "labels.csv",
        encoder=encoder,
        frame=posts,
        truth=labels,
    )


@pytest.fixture(scope="session")
def result(spark, files, tmp_path_factory):
    """The folder of one whole run. Tests must not change it."""
    out = tmp_path_factory.mktemp("run") / "result"
    given = {"posts": files.posts, "labels": files.labels, "encoder": files.encoder, "folds": 3}
    sociolect.run(**given, out=out, out_of_fold=out / "out-of-fold", spark=spark)
    return out
