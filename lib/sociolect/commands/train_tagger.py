"""`train-tagger`: one language's models for either annotator, and how well they do on test files."""

import json

from pyspark.sql import SparkSession

from sociolect.errors import SettingsError
from sociolect.runtime.publishing import Draft, publishes
from sociolect.settings.linguistics import TrainTaggerSettings
from sociolect.xrce.spark.annotators import MANIFEST
from sociolect.xrce.spark.taggers import (
    measure_tagger,
    read_sentences,
    train_builtin,
    train_sparknlp,
)
from sociolect.xrce.tagging.measures import entity_scores, tag_accuracy
from sociolect.xrce.tagging.treebanks import read_entities, read_treebank


@publishes
def train_tagger(spark: SparkSession, settings: TrainTaggerSettings, draft: Draft) -> None:
    """Train on the driver, since treebanks are small."""
    kind = "sparknlp" if settings.annotator == "sparknlp" else "builtin"
    treebanks = read_sentences(spark, settings.treebank, read_treebank)
    entities = read_sentences(spark, settings.entities, read_entities)
    test_treebanks = read_sentences(spark, settings.test_treebank, read_treebank)
    test_entities = read_sentences(spark, settings.test_entities, read_entities)
    if test_entities and kind == "sparknlp" and not entities:
        raise SettingsError("--test-entities needs --entities, for Spark NLP to have a model to measure.")
    draft.counts["sentences"] = {name: len(sentences) for name, sentences in (treebanks | entities).items()}
    with draft.step("training"):
        fit = train_sparknlp if kind == "sparknlp" else train_builtin
        tag, find_entities = fit(spark, settings, treebanks, entities, draft.folder)
    (draft.folder / MANIFEST).write_bytes(json.dumps({"annotator": kind, "lang": settings.lang}).encode())
    draft.record["tags"] = measure_tagger(test_treebanks, tag, tag_accuracy, "accuracy")
    draft.record["entities"] = measure_tagger(test_entities, find_entities, entity_scores, "f1")
