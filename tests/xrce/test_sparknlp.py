"""With the real jar: `tests/xrce/sparknlp.sh -m pytest -m sparknlp`."""

import os

import pytest

import sociolect
from sociolect.errors import SettingsError
from sociolect.runtime.session import start
from sociolect.settings.linguistics import AnnotatorOptions
from sociolect.text.clean import clean_texts
from sociolect.xrce.annotator import Annotator
from sociolect.xrce.features import count_features
from sociolect.xrce.spark.annotators import with_annotator
from sociolect.xrce.spark.nlp import load_model
from tests.xrce import toy
from tests.xrce.columns import column_of
from tests.xrce.tables import AWKWARD, read_posts, write_posts

pytestmark = pytest.mark.sparknlp
TEXT = "Bob sees cats in London. Quix does not like dogs in Narnia."


@pytest.fixture(scope="module")
def spark():
    jar = AnnotatorOptions(annotator="sparknlp", sparknlp_jar=os.environ.get("SPARKNLP_JARS"))
    return start("tests", {"spark.master": "local[2]", "spark.driver.memory": "6g"} | jar.spark_settings())


@pytest.fixture(scope="module")
def trained(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sparknlp")
    treebank, entities = toy.write(folder)
    files = {"treebank": treebank, "entities": entities, "test_treebank": treebank, "test_entities": entities}
    return sociolect.train_tagger(
        **files,
        annotator="sparknlp",
        lang="en",
        dependencies="relations",
        tagger_epochs=4,
        out=folder / "out",
    )


@pytest.fixture(scope="module")
def parsed(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parsed")
    rows = [("a", "en", TEXT), ("b", "de", "Guten Tag!"), *(("c", "en", text) for text in AWKWARD[:-1])]
    posts = write_posts(folder / "posts.parquet", rows)
    return sociolect.parse(posts=posts, annotator="sparknlp", taggers=trained["out"], out=folder / "out")


def test_the_models_learn(trained):
    assert [scores["own_tokens"]["accuracy"] for scores in trained["tags"].values()] == [1]
    assert [scores["own_tokens"]["f1"] for scores in trained["entities"].values()] == [1]


def test_every_column_of_the_contract(parsed):
    post, other, *_ = read_posts(parsed["out"]).to_pylist()
    assert post["lemmas"][:5] == ["bob", "see", "cat", "in", "london"]
    assert post["tags"][:6] == ["PROPN", "VERB", "NOUN", "ADP", "PROPN", "PUNCT"]
    assert [label for label in post["entities"] if label != "O"] == ["B-PER", "B-CITY", "B-PER", "B-LOC"]
    # On so few patterns, Spark NLP's parser learns only the words around the verb.
    assert (post["heads"][:3], post["heads"][6:11]) == ([2, 0, 2], [10, 10, 10, 0, 10])
    assert max(post["heads"][:6]) <= 6 < min(post["heads"][10:])
    assert len(post["relations"]) == 14
    assert "root" in post["relations"]
    assert [token for token, negated in zip(post["tokens"], post["negated"], strict=True) if negated] == [
        "like"
    ]
    assert (other["tokens"], other["tags"]) == (["Guten", "Tag", "!"], None)


def test_one_extractor_reads_either_annotator(parsed):
    posts = read_posts(parsed["out"]).slice(0, 1).to_batches()[0]
    counts = count_features(clean_texts(posts["text"]), "en", Annotator("sparknlp"), parsed=posts)
    assert counts[0, column_of("negation", "like")] == counts[0, column_of("tag_lemma", "NOUN", "cat")] == 1
    assert counts[0, column_of("entity", "PER")] == 2


def test_a_parsed_table_names_its_annotator_and_is_not_parsed_again(spark, parsed):
    posts = spark.read.parquet(parsed["out"])
    same, annotator = with_annotator(spark, posts, AnnotatorOptions(), None)
    assert same is posts
    assert annotator.description == parsed["annotator"]
    again, _ = with_annotator(
        spark, posts.select("user_id", "lang", "text"), AnnotatorOptions(), None, parsed["annotator"]
    )
    assert sorted(again.select("text", "tags").collect()) == sorted(posts.select("text", "tags").collect())


def test_models_by_folder_on_awkward_posts(trained, tmp_path):
    posts = write_posts(tmp_path / "posts.parquet", [("a", "en", text) for text in [TEXT, *AWKWARD]])
    models = ",".join(f"en.{part}={trained['out']}/{part}" for part in ("tagger", "lemmatizer"))
    record = sociolect.parse(posts=posts, annotator="sparknlp", sparknlp_models=models, out=tmp_path / "out")
    table = read_posts(record["out"])
    expected = Annotator().language("en").columns(clean_texts(table["text"].combine_chunks()))["tokens"]
    assert table["tokens"].to_pylist() == expected.to_pylist()
    assert len(table["tags"][-1]) == 400_000
    assert table["heads"].null_count == len(table)
    assert table["negated"][0].as_py()[9]


def test_pretrained_models_are_asked_for_by_name_and_language(spark, monkeypatch):
    from sparknlp.annotator import PerceptronModel

    monkeypatch.setattr(
        PerceptronModel, "pretrained", lambda name, lang: {("pos_ud_gsd", "es"): "model"}[name, lang]
    )
    assert load_model("tagger", "pos_ud_gsd", "es") == "model"
    with pytest.raises(SettingsError, match="train-tagger --annotator sparknlp"):
        load_model("tagger", "pos_none", "es")
