"""From settings, a model's record or a parsed table to an annotator and posts that suit it."""

import hashlib
import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sociolect.errors import DataError, SettingsError
from sociolect.runtime.progress import say
from sociolect.runtime.shipping import ship
from sociolect.runtime.storage import Place, locate, scratch_folder
from sociolect.settings.linguistics import SPARKNLP_PARTS, SPARKNLP_PRETRAINED, AnnotatorOptions
from sociolect.text.language import UNDETERMINED
from sociolect.text.spark.languages import with_user_language
from sociolect.xrce.annotations import ANNOTATIONS
from sociolect.xrce.annotator import NORMALISATION_FILE, Annotator, digest_files, load_taggers
from sociolect.xrce.spark.nlp import load_model, require_jar
from sociolect.xrce.spark.parsing import parse_with_sparknlp
from sociolect.xrce.words import read_normalisation

MANIFEST = "tagger.json"
_FILES = ("taggers", "normalisation", "sparknlp_models")
_NEEDS = {"entities": "embeddings", "relations": "parser"}

Description = dict[str, Any]
Sources = dict[str, dict[str, Place | str]]
"""For each language and part, a Spark NLP model's folder or pretrained name."""


@dataclass(frozen=True)
class _Built:
    annotator: Annotator
    sources: Sources


def with_annotator(
    spark: SparkSession,
    posts: DataFrame,
    options: AnnotatorOptions,
    lang: str | None,
    recorded: Description | None = None,
) -> tuple[DataFrame, Annotator]:
    """The annotator to use, and the posts with its annotations, or with none if it can make them on the spot.

    It is the one that a model `recorded`, or else the one that parsed the posts, as amended by `options`.
    """
    parsed = _parsed_by(posts, lang)
    earlier = recorded or parsed
    given = {name: getattr(options, name) for name in _FILES if getattr(options, name)}
    kind = options.annotator if options.annotator != "auto" else (earlier or {}).get("kind", "builtin")
    if recorded and kind != recorded["kind"]:
        raise SettingsError(f"The model was trained with --annotator {recorded['kind']}, not {kind}.")
    inherited = earlier["options"] if earlier and earlier["kind"] == kind else {}
    if parsed and earlier and not given:
        described = Annotator(kind, json.dumps(parsed["options"]), parsed["contents"])
        if described.id == parsed["id"] == earlier["id"]:
            return posts, described

    built = _build(spark, AnnotatorOptions(annotator=kind, **inherited | given))
    if recorded and built.annotator.id != recorded["id"]:
        raise SettingsError(
            f"The model was trained with annotator {recorded['id']}, and this one is {built.annotator.id}: "
            "its taggers, its dictionaries or the version of sociolect or simplemma differ. Use the same "
            "--taggers, --normalisation and versions, or train the model again."
        )
    if parsed and parsed["id"] == built.annotator.id:
        return posts, built.annotator
    if "annotator" in posts.columns:
        say("the posts were parsed with another annotator or language, so they are annotated again")
    posts = posts.drop(*ANNOTATIONS.names)
    if kind == "sparknlp":
        posts = _run_sparknlp(spark, with_user_language(posts, lang), built, lang)
    return posts, built.annotator


def _parsed_by(posts: DataFrame, lang: str | None) -> Description | None:
    """The one annotator that parsed all the posts, each in its language; otherwise None."""
    if not {*ANNOTATIONS.names} <= {*posts.columns}:
        return None
    wanted = F.lit(lang) if lang else F.coalesce("lang", F.lit(UNDETERMINED))
    found = posts.select(F.when(F.col("parsed_lang") == wanted, F.col("annotator"))).distinct().collect()
    if len(found) != 1 or found[0][0] is None:
        return None
    try:
        description = json.loads(found[0][0])
        return {name: description[name] for name in ("kind", "id", "contents", "options")}
    except ValueError, KeyError, TypeError:
        raise DataError("The posts' annotator column is not as parse wrote it. Drop that column.") from None


def _build(spark: SparkSession, options: AnnotatorOptions) -> _Built:
    """Check the user's files, and send executors those that they need."""
    taggers, folder = _taggers(spark, options), scratch_folder()
    recorded: dict[str, Any] = {"taggers": [place.location for place in taggers.values()]} if taggers else {}
    if options.normalisation:
        place = locate(spark, options.normalisation)
        if not place.exists():
            raise SettingsError(f"--normalisation {place} does not exist.")
        read_normalisation(file := place.download(), "", place.location)
        shutil.copyfile(file, folder / NORMALISATION_FILE)
        recorded["normalisation"] = place.location
    sources: Sources = {}
    if options.annotator == "builtin":
        for lang, place in taggers.items():
            load_taggers(local := place.download())
            shutil.copytree(local, folder / lang)
    else:
        named = {
            lang: {part: _source(spark, name) for part, name in parts.items()}
            for lang, parts in options.sparknlp_models.items()
        }
        sources = _sparknlp_sources(taggers, named)
        if named:
            recorded["sparknlp_models"] = {k: {part: str(v) for part, v in named[k].items()} for k in named}
    has_files = any(folder.iterdir())
    contents = _digest(folder, sources) if has_files or sources else ""
    files = ship(spark, folder, contents) if has_files else None
    return _Built(Annotator(options.annotator, json.dumps(recorded), contents, files), sources)


def _taggers(spark: SparkSession, options: AnnotatorOptions) -> dict[str, Place]:
    taggers: dict[str, Place] = {}
    for location in options.taggers:
        place = locate(spark, location)
        try:
            about = json.loads((place / MANIFEST).read_bytes() if (place / MANIFEST).exists() else "")
            kind, lang = about["annotator"], about["lang"]
            if not lang.isalpha():
                raise ValueError(lang)
        except ValueError, KeyError, TypeError, AttributeError:
            raise SettingsError(f"--taggers {place} is not a folder that train-tagger wrote.") from None
        if kind != options.annotator:
            raise SettingsError(f"--taggers {place} needs --annotator {kind}.")
        if lang in taggers:
            raise SettingsError(
                f"--taggers has two folders for {lang}: {taggers[lang]} and {place}. Keep one."
            )
        taggers[lang] = place
    return taggers


def _source(spark: SparkSession, name: str) -> Place | str:
    """A name with a slash is a folder."""
    if "/" not in name:
        return name
    place = locate(spark, name)
    if not (place / "metadata").exists():
        raise SettingsError(f"--sparknlp-models: {place} is not the folder of a saved Spark NLP model.")
    return place


def _sparknlp_sources(taggers: dict[str, Place], named: Sources) -> Sources:
    """Named models, then those from train-tagger, then pretrained ones, for the languages that are named."""
    sources: Sources = {}
    for lang in sorted({*taggers, *named} or SPARKNLP_PRETRAINED):
        saved = {part: taggers[lang] / part for part in SPARKNLP_PARTS if lang in taggers}
        parts = {part: place for part, place in saved.items() if place.exists()}
        sources[lang] = {**SPARKNLP_PRETRAINED.get(lang, {}), **parts, **named.get(lang, {})}
        for part in ("lemmatizer", "tagger", *(_NEEDS[part] for part in _NEEDS if part in sources[lang])):
            if part not in sources[lang]:
                raise SettingsError(f"--sparknlp-models also needs {lang}.{part}=NAME_OR_FOLDER.")
    return sources


def _digest(folder: Path, sources: Sources) -> str:
    models = {
        f"{lang}.{part}": digest_files(source.download()) if isinstance(source, Place) else source
        for lang, parts in sources.items()
        for part, source in parts.items()
    }
    return hashlib.sha256(json.dumps([digest_files(folder), models], sort_keys=True).encode()).hexdigest()[
        :16
    ]


def _run_sparknlp(spark: SparkSession, posts: DataFrame, built: _Built, lang: str | None) -> DataFrame:
    require_jar(spark)
    present = {lang} if lang else {row[0] for row in posts.select("lang").distinct().collect()}
    models = {
        code: {part: load_model(part, source, code) for part, source in parts.items()}
        for code, parts in built.sources.items()
        if code in present
    }
    return parse_with_sparknlp(posts, built.annotator, models)
