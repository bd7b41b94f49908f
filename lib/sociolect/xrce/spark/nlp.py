"""Spark NLP's models: loading them, and running them over a column of sentences."""

import json
from collections.abc import Mapping
from typing import Any

from pyspark.ml import PipelineModel
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from sociolect.errors import SettingsError
from sociolect.runtime.connect import is_connect, not_in_connect
from sociolect.runtime.storage import Place
from sociolect.settings.linguistics import SPARKNLP_PARTS, sparknlp_coordinate

Models = Mapping[str, Any]
"""One language's models, by their names in `SPARKNLP_PARTS`."""

_PRETRAINED = {
    "lemmatizer": "LemmatizerModel",
    "tagger": "PerceptronModel",
    "embeddings": "WordEmbeddingsModel",
    "entities": "NerDLModel",
    "parser": "DependencyParserModel",
    "relations": "TypedDependencyParserModel",
}
_SOURCES = {
    "document": "_document",
    "token": "_token",
    "pos": "_tagger",
    "word_embeddings": "_embeddings",
    "dependency": "_parser",
}


def require_jar(spark: SparkSession) -> None:
    """Refuse a session that was started without Spark NLP's jar."""
    if is_connect(spark):
        raise not_in_connect("Spark NLP", "its annotators run in the driver's JVM, which Connect hides")
    coordinate = sparknlp_coordinate()
    from sparknlp.base import DocumentAssembler

    try:
        DocumentAssembler()
    except TypeError:  # py4j takes a class that it cannot find for a package, which is not callable.
        raise SettingsError(
            "This Spark session lacks Spark NLP's jar. Give sociolect --annotator sparknlp, which fetches it "
            f"from Maven Central, or --sparknlp-jar FILE; give spark-submit --packages {coordinate}."
        ) from None


def load_model(part: str, source: Place | str, lang: str) -> Any:
    """A saved model of any class, or the pretrained model with that name."""
    from sparknlp import annotator

    try:
        if isinstance(source, Place):
            about = json.loads(Place(source.spark, (source / "metadata").files()[0].location).read_bytes())
            return getattr(annotator, about["class"].rpartition(".")[2]).load(source.uri)
        name = "NerCrfModel" if source.startswith("ner_crf") else _PRETRAINED[part]
        return getattr(annotator, name).pretrained(source, lang)
    except Exception as error:  # Spark NLP passes on whatever Java, py4j or its downloader raises.
        cause = next(iter(str(getattr(error, "java_exception", error)).splitlines()), "")
        raise SettingsError(
            f'Spark NLP could not load the {lang} {part} "{source}" ({cause}). Name a pretrained '
            "model for this version of Spark NLP, where its servers can be reached; or a model's "
            "folder; or make models with train-tagger --annotator sparknlp and pass that folder as --taggers."
        ) from error


def connected(part: str, stage: Any) -> Any:
    """A model or trainer that reads what the earlier parts write."""
    inputs = [_SOURCES.get(kind, "_labels") for kind in stage.inputAnnotatorTypes]
    return stage.setInputCols(inputs).setOutputCol(f"_{part}")


def run_models(sentences: DataFrame, models: Models) -> DataFrame:
    """Tokenise `_sentence` at its spaces, and add a column of Spark NLP's annotations for each model."""
    from sparknlp.annotator import RegexTokenizer
    from sparknlp.base import DocumentAssembler

    stages = [
        DocumentAssembler().setInputCol("_sentence").setOutputCol("_document"),
        connected("token", RegexTokenizer().setPattern(" ")),
        *(connected(part, models[part]) for part in SPARKNLP_PARTS if part in models),
    ]
    return PipelineModel(stages).transform(sentences)


def with_results(sentences: DataFrame, models: Models) -> DataFrame:
    """The sentences with the columns of `text.sentences.RESULTS`."""

    def strings(part: str) -> Column:
        return F.col(f"_{part}.result") if part in models else F.lit(None).cast("array<string>")

    heads = (
        F.transform("_parser", lambda link: link["metadata"]["head"]) if "parser" in models else F.lit(None)
    )
    results = {
        "_tokens": F.col("_token.result"),
        "_lemmas": strings("lemmatizer"),
        "_tags": strings("tagger"),
        "_entities": strings("entities"),
        "_relations": strings("relations"),
        "_heads": heads.cast("array<int>"),
    }
    kept = [sentences[at] for at in range(len(sentences.columns))]
    return run_models(sentences, models).select(
        *kept, *(value.alias(name) for name, value in results.items())
    )
