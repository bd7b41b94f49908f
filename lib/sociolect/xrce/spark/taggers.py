"""Training and measuring one language's tagger, for either annotator."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pyspark.sql import SparkSession

from sociolect.errors import DataError, SettingsError
from sociolect.runtime.progress import say
from sociolect.runtime.storage import Place, locate, scratch_folder
from sociolect.settings.linguistics import TrainTaggerSettings
from sociolect.xrce.annotations import TAGS, TRAINED_LABELS
from sociolect.xrce.annotator import ENTITIES_FILE, TAGS_FILE, Language, load_taggers
from sociolect.xrce.spark import nlp_training
from sociolect.xrce.spark.nlp import require_jar
from sociolect.xrce.tagging.measures import predict
from sociolect.xrce.tagging.training import train
from sociolect.xrce.tagging.treebanks import Sentence, as_posts
from sociolect.xrce.words import stock_normalisation

Files = dict[str, list[Sentence]]
Labeller = Callable[[Sequence[Sentence]], list[str]]


def read_sentences(
    spark: SparkSession, locations: Sequence[str], reader: Callable[[Path], list[Sentence]]
) -> Files:
    found: Files = {}
    for location in locations:
        files = locate(spark, location).files()
        if not files:
            raise SettingsError(f"{location} matches no file.")
        found |= {file.location: reader(Place(spark, file.location).download()) for file in files}
    return found


def train_builtin(
    spark: SparkSession, settings: TrainTaggerSettings, treebanks: Files, entities: Files, out: Place
) -> tuple[Labeller, Labeller]:
    folder, lang = scratch_folder(), settings.lang
    for name, files, labels in ((TAGS_FILE, treebanks, TAGS), (ENTITIES_FILE, entities, TRAINED_LABELS)):
        if files:
            train(_by_folder(files), labels, lang, settings.tagger_epochs).save(folder / name)
    out.upload(folder)
    language = Language(lang, load_taggers(folder), stock_normalisation(lang))
    return lambda test: predict(language, test)[0], lambda test: predict(language, test)[1]


def _by_folder(files: Files) -> list[list[Sentence]]:
    """Files in one folder are parts of one treebank, and share its conventions."""
    sources: dict[str, list[Sentence]] = {}
    for location, sentences in files.items():
        sources.setdefault(location.rpartition("/")[0], []).extend(sentences)
    return list(sources.values())


def train_sparknlp(
    spark: SparkSession, settings: TrainTaggerSettings, treebanks: Files, entities: Files, out: Place
) -> tuple[Labeller, Labeller]:
    require_jar(spark)
    treebank, examples = ([s for file in files.values() for s in file] for files in (treebanks, entities))
    parses = settings.dependencies != "none"
    if parses and not all(head.isdecimal() for s in treebank for head in s.heads):
        raise DataError("--dependencies needs a head for every word, in the treebank's seventh column.")
    models = nlp_training.train_tagger_and_lemmatizer(spark, treebank, settings.tagger_epochs)
    if examples:
        models |= nlp_training.train_entities(spark, examples, models["tagger"], settings.tagger_epochs)
    if parses:
        labelled = settings.dependencies == "relations"
        models |= nlp_training.train_parser(
            spark, treebank, models["tagger"], settings.tagger_epochs, labelled
        )
    for part, model in models.items():
        model.write().save((out / part).uri)
    return (
        lambda test: nlp_training.predict(spark, test, models, "tagger"),
        lambda test: nlp_training.predict(spark, test, models, "entities"),
    )


def measure_tagger(
    files: Files, label: Labeller, score: Callable[..., dict[str, float]], headline: str
) -> dict[str, dict[str, dict[str, float]]]:
    results = {}
    for name, sentences in files.items():
        views = {"own_tokens": sentences, "as_posts": as_posts(sentences)}
        results[name] = scores = {view: score(test, label(test)) for view, test in views.items()}
        own, posts = (scores[view][headline] for view in views)
        say(f"{name}: {headline} {own:.4f} on its own tokens, {posts:.4f} as cleaned posts")
    return results
