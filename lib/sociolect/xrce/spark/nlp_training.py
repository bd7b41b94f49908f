"""Training Spark NLP's models from labelled sentences."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from sociolect.runtime.storage import scratch_folder
from sociolect.xrce.spark.nlp import Models, connected, run_models
from sociolect.xrce.tagging.treebanks import Sentence, as_posts

_VECTOR_SIZE = 25


def train_tagger_and_lemmatizer(spark: SparkSession, treebank: list[Sentence], epochs: int) -> dict[str, Any]:
    """A perceptron tagger, and a dictionary that gives each form its most frequent lemma."""
    from sparknlp.annotator import Lemmatizer, PerceptronApproach

    sentences = _labelled(spark, as_posts(treebank), {}, "pos")
    tagger = PerceptronApproach().setPosColumn("_labels").setIterations(epochs)
    lemmatizer = Lemmatizer().setDictionary(_lemma_file(treebank).as_uri(), "\t", "\t")
    return {
        "tagger": connected("tagger", tagger).fit(sentences),
        "lemmatizer": connected("lemmatizer", lemmatizer).fit(sentences),
    }


def train_entities(spark: SparkSession, examples: list[Sentence], tagger: Any, epochs: int) -> dict[str, Any]:
    """A CRF, and the word vectors that it needs."""
    from sparknlp.annotator import NerCrfApproach, Word2VecApproach

    examples = as_posts(examples)
    vectors = (
        Word2VecApproach().setVectorSize(_VECTOR_SIZE).setMinCount(1).setSeed(0).setStorageRef("sociolect")
    )
    embeddings = connected("embeddings", vectors).fit(_labelled(spark, examples, {}, "named_entity"))
    sentences = _labelled(spark, examples, {"tagger": tagger, "embeddings": embeddings}, "named_entity")
    crf = NerCrfApproach().setLabelColumn("_labels").setMaxEpochs(epochs).setRandomSeed(0).setVerbose(5)
    crf.setC0(10 * len(examples))  # A first learning rate of 0.05; the default suits only large corpora.
    return {"embeddings": embeddings, "entities": connected("entities", crf).fit(sentences)}


def train_parser(
    spark: SparkSession, treebank: list[Sentence], tagger: Any, epochs: int, labelled: bool
) -> dict[str, Any]:
    """A model for heads, and if `labelled` one for relations."""
    from sparknlp.annotator import DependencyParserApproach, TypedDependencyParserApproach

    path, models = str(_conllu_file(treebank)), {"tagger": tagger}
    trainers = [("parser", DependencyParserApproach), ("relations", TypedDependencyParserApproach)]
    for part, trainer in trainers[: 1 + labelled]:
        stage = connected(part, trainer().setConllU(path).setNumberOfIterations(epochs))
        models[part] = stage.fit(run_models(_frame(spark, treebank[:1]), models))
    return models


def predict(spark: SparkSession, sentences: Sequence[Sentence], models: Models, part: str) -> list[str]:
    """One model's labels for the sentences' own tokens, end to end."""
    rows = run_models(_frame(spark, sentences), models).select(f"_{part}.result").collect()
    return [label for row in rows for label in row[0]]


def _word(token: str) -> str:
    return "_".join(token.split()) or "_"


def _frame(spark: SparkSession, sentences: Sequence[Sentence]) -> DataFrame:
    rows = [(" ".join(map(_word, sentence.tokens)), list(sentence.labels)) for sentence in sentences]
    return spark.createDataFrame(rows, "_sentence string, _gold array<string>").coalesce(1)


def _labelled(spark: SparkSession, sentences: Sequence[Sentence], models: Models, kind: str) -> DataFrame:
    """The sentences with `_labels`, their gold labels as annotations of that kind."""

    def annotation(token: Column, label: Column) -> Column:
        about = F.create_map(F.lit("word"), token["result"], F.lit("sentence"), F.lit("0"))
        return (
            token.withField("annotatorType", F.lit(kind))
            .withField("result", label)
            .withField("metadata", about)
        )

    labels = F.zip_with("_token", "_gold", annotation).alias("_labels", metadata={"annotatorType": kind})
    return run_models(_frame(spark, sentences), models).select("*", labels)


def _lemma_file(treebank: list[Sentence]) -> Path:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for sentence in treebank:
        for token, lemma in zip(sentence.tokens, sentence.lemmas, strict=True):
            counts[_word(token)][_word(token if lemma == "_" else lemma)] += 1
    path = scratch_folder() / "lemmas.txt"
    path.write_text(
        "".join(f"{lemmas.most_common(1)[0][0]}\t{form}\n" for form, lemmas in counts.items()), "utf-8"
    )
    return path


def _conllu_file(treebank: list[Sentence]) -> Path:
    """The treebank without contractions, and with universal tags in both columns: Spark NLP reads either."""
    lines = []
    for s in treebank:
        words = zip(s.tokens, s.lemmas, s.labels, s.heads, s.relations, strict=True)
        for n, (token, lemma, tag, head, relation) in enumerate(words, 1):
            lines.append(
                "\t".join([str(n), _word(token), _word(lemma), tag, tag, "_", head, relation, "_", "_"])
            )
        lines.append("")
    path = scratch_folder() / "treebank.conllu"
    path.write_text("\n".join(lines) + "\n", "utf-8")
    return path
