import json
import shutil

import pyarrow as pa
import pytest

import sociolect
from sociolect.errors import DataError, SettingsError
from sociolect.settings.commands import resolve
from sociolect.settings.linguistics import AnnotatorOptions
from sociolect.xrce.annotations import ANNOTATIONS
from sociolect.xrce.annotator import Annotator
from sociolect.xrce.parsing import parse_batch
from sociolect.xrce.spark.annotators import with_annotator
from tests.xrce import toy
from tests.xrce.tables import AWKWARD, read_posts, write_posts


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("parse")


@pytest.fixture(scope="module")
def parsed(spark, folder):
    rows = [
        ("a", "en", "I love these dogs so much"),
        ("a", "es", "hola"),
        ("b", "nl", "de honden"),
        ("c", "de", "Tag!"),
    ]
    posts = write_posts(folder / "posts.parquet", rows + [("d", "en", text) for text in AWKWARD])
    return sociolect.parse(posts=posts, out=folder / "parsed", spark=spark)


@pytest.fixture(scope="module")
def trained(spark, folder):
    treebank, entities = toy.write(folder)
    files = {"treebank": treebank, "entities": entities, "test_treebank": treebank, "test_entities": entities}
    return sociolect.train_tagger(**files, lang="de", tagger_epochs=3, out=folder / "tagger", spark=spark)


@pytest.fixture
def raw(spark):
    return spark.createDataFrame([("a", "en", "text")], "user_id string, lang string, text string")


def test_parse_annotates_each_post_in_its_users_language(parsed):
    table = read_posts(parsed["out"])
    assert table["lang"].to_pylist()[:4] == ["en", "en", "nl", "de"]
    assert table["lemmas"].to_pylist()[2:4] == [["de", "hond"], None]
    assert table["text"][-1].as_py() == AWKWARD[-1]
    expected = parse_batch(Annotator(), table.select(["lang", "text"]).combine_chunks().to_batches()[0])
    for field in ANNOTATIONS:
        assert table[field.name].combine_chunks().cast(field.type) == expected[field.name]
    assert parsed["annotator"] == Annotator().description
    assert sum(parsed["counts"]["posts_parsed"].values()) == len(table) == parsed["counts"]["posts"]["kept"]


def test_parsing_is_not_repeated_unless_the_language_or_annotator_differs(spark, parsed, folder):
    posts = spark.read.parquet(parsed["out"])
    assert with_annotator(spark, posts, AnnotatorOptions(), None, Annotator().description) == (
        posts,
        Annotator(),
    )
    assert "tokens" not in with_annotator(spark, posts, AnnotatorOptions(), "it")[0].columns
    (folder / "own.tsv").write_text("dogs\tcats\n")
    options = AnnotatorOptions(normalisation=folder / "own.tsv")
    assert "tokens" not in with_annotator(spark, posts, options, None)[0].columns


def test_a_users_tagger_and_dictionary_are_used(spark, trained, folder, tmp_path):
    assert [scores["own_tokens"]["accuracy"] for scores in trained["tags"].values()] == [1]
    assert [scores["own_tokens"]["f1"] for scores in trained["entities"].values()] == [1]
    (tmp_path / "own.tsv").write_text("\ufeffBlrps\tblorps\r\n\r\nin\tout\tnl\r\n")
    posts = write_posts(tmp_path / "posts.parquet", [("a", "de", "Zorblat sees blrps in Narnia.")])
    files = {"taggers": trained["out"], "normalisation": tmp_path / "own.tsv"}
    record = sociolect.parse(posts=posts, **files, out=tmp_path / "out", spark=spark)
    [post] = read_posts(record["out"]).to_pylist()
    assert post["norms"][2:4] == ["blorps", "in"]
    assert post["tags"] == ["PROPN", "VERB", "NOUN", "ADP", "PROPN", "PUNCT"]
    assert post["entities"] == ["B-PER", "O", "O", "O", "B-LOC", "O"]
    assert json.loads(post["annotator"]) == record["annotator"] != Annotator().description


def test_a_models_annotator_is_rebuilt_and_checked(spark, raw, trained, tmp_path):
    (own := tmp_path / "own.tsv").write_text("a\tb\n")
    _, first = with_annotator(spark, raw, AnnotatorOptions(taggers=trained["out"], normalisation=own), None)
    recorded = json.loads(json.dumps(first.description))
    _, rebuilt = with_annotator(spark, raw, AnnotatorOptions(), None, recorded)
    assert rebuilt.language("de").columns(pa.array(["a"]))["norms"].to_pylist() == [["b"]]
    moved = AnnotatorOptions(taggers=shutil.copytree(trained["out"], tmp_path / "moved"))
    assert with_annotator(spark, raw, moved, None, recorded)[1].id == rebuilt.id == first.id
    own.write_text("a\tc\n")
    with pytest.raises(SettingsError, match="train the model again"):
        with_annotator(spark, raw, AnnotatorOptions(), None, recorded)
    with pytest.raises(SettingsError, match="--annotator builtin, not sparknlp"):
        with_annotator(spark, raw, AnnotatorOptions(annotator="sparknlp"), None, recorded)


def test_bad_files_are_refused_on_the_driver(spark, raw, trained, tmp_path):
    (tmp_path / "bad.tsv").write_text("a\tb\nc d\n")
    for error, message, options in [
        (DataError, "bad.tsv, line 2", {"normalisation": tmp_path / "bad.tsv"}),
        (SettingsError, "does not exist", {"normalisation": tmp_path / "none.tsv"}),
        (SettingsError, "not a folder that train-tagger wrote", {"taggers": tmp_path}),
        (SettingsError, "two folders for de", {"taggers": [trained["out"]] * 2}),
        (SettingsError, "needs --annotator builtin", {"taggers": trained["out"], "annotator": "sparknlp"}),
        (
            SettingsError,
            "needs en.embeddings",
            {"annotator": "sparknlp", "sparknlp_models": "en.entities=ner_dl"},
        ),
    ]:
        with pytest.raises(error, match=message):
            with_annotator(spark, raw, AnnotatorOptions(**options), None)


def test_a_missing_jar_is_a_clear_error(spark, raw):
    with pytest.raises(
        SettingsError, match=r"--packages com.johnsnowlabs.nlp:spark-nlp|pip install 'spark-nlp"
    ):
        with_annotator(spark, raw, AnnotatorOptions(annotator="sparknlp"), "en")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"sparknlp_models": "en.tagger=x"}, "needs --annotator sparknlp"),
        ({"annotator": "sparknlp", "sparknlp_models": "en.taggr=x"}, "is not one of"),
        ({"annotator": "sparknlp", "sparknlp_models": "pos_ud_ewt"}, "LANG.PART=NAME"),
    ],
)
def test_bad_settings(given, message):
    with pytest.raises(SettingsError, match=message):
        resolve("parse", {"posts": "a", "out": "b", **given})
