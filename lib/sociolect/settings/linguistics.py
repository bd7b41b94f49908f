"""How posts are annotated, and how taggers are trained."""

from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field, model_validator

from sociolect.errors import SettingsError
from sociolect.settings.base import COMMAS, INPUT, OPERATIONAL, Location, OutputOptions, Settings
from sociolect.settings.inputs import Language, PostsOptions

Family = Literal[
    "surface",
    "lemma",
    "tag_lemma",
    "tag",
    "normalised",
    "character_run",
    "elongated",
    "capitalised",
    "hashtag",
    "link",
    "mention",
    "emoticon",
    "entity",
    "time",
    "first_name",
    "pronoun",
    "negation",
    "polarity",
]
FAMILIES: tuple[Family, ...] = get_args(Family)

SPARKNLP_PARTS = ("lemmatizer", "tagger", "embeddings", "entities", "parser", "relations")
SPARKNLP_PRETRAINED = {
    "en": {"lemmatizer": "lemma_antbnc", "tagger": "pos_ud_ewt"},
    "es": {"lemmatizer": "lemma", "tagger": "pos_ud_gsd"},
    "it": {"lemmatizer": "lemma_dxc", "tagger": "pos_ud_isdt"},
    "nl": {"lemmatizer": "lemma", "tagger": "pos_ud_alpino"},
}

Locations = Annotated[
    tuple[Location, ...],
    COMMAS,
    BeforeValidator(lambda value: value if isinstance(value, str | list | tuple) else [value]),
]


def _assignments(value: Any) -> Any:
    """`{LANG: {PART: NAME}}` from `LANG.PART=NAME,...`."""
    if not isinstance(value, str):
        return value
    models: dict[str, dict[str, str]] = {}
    for item in value.split(","):
        key, _, name = item.strip().partition("=")
        lang, _, part = key.partition(".")
        if not (lang and part and name):
            raise ValueError("write each model as LANG.PART=NAME, such as en.tagger=pos_ud_ewt")
        models.setdefault(lang, {})[part] = name
    return models


def sparknlp_coordinate() -> str:
    """The Maven artifact that goes with the installed Python package."""
    return f"com.johnsnowlabs.nlp:spark-nlp_2.13:{sparknlp_version()}"


def sparknlp_version() -> str:
    """The version of Spark NLP's Python package, which its jar must share."""
    from importlib.metadata import PackageNotFoundError, version

    try:
        return version("spark-nlp")
    except PackageNotFoundError:
        raise SettingsError(
            "The sparknlp annotator needs Spark NLP, which is not installed. Run: pip install 'spark-nlp>=7'"
        ) from None


class JarOptions(Settings):
    """Which annotator, and where an embedded session finds Spark NLP's jar."""

    annotator: Literal["auto", "builtin", "sparknlp"] = Field(
        "auto", description="auto is the annotator of the model or of parsed posts, and otherwise builtin"
    )
    sparknlp_jar: Annotated[Location | None, OPERATIONAL] = Field(
        None, description="Spark NLP's jar, or a folder of jars, instead of fetching it from Maven Central"
    )

    def spark_settings(self) -> dict[str, str]:
        from pathlib import Path

        if self.sparknlp_jar:
            given = Path(self.sparknlp_jar).expanduser().resolve()
            jars = sorted(given.glob("*.jar")) if given.is_dir() else [given]
            if not jars or not jars[0].is_file():
                raise SettingsError(f"--sparknlp-jar {given} is neither a jar nor a folder of jars.")
            return super().spark_settings() | {"spark.jars": ",".join(jar.as_uri() for jar in jars)}
        if self.annotator == "sparknlp":
            return super().spark_settings() | {"spark.jars.packages": sparknlp_coordinate()}
        return super().spark_settings()


class AnnotatorOptions(JarOptions):
    """What gives posts their tokens, lemmas, tags and entities."""

    taggers: Annotated[Locations, INPUT] = Field(
        (), description="Folders from train-tagger, one a language, to use instead of the built-in ones"
    )
    normalisation: Annotated[Location | None, INPUT] = Field(
        None,
        description="A file of lines `variant TAB standard [TAB lang]`, added to the built-in dictionary",
    )
    sparknlp_models: Annotated[dict[str, dict[str, Location]], BeforeValidator(_assignments)] = Field(
        default_factory=dict,
        description="Spark NLP models, as LANG.PART=NAME_OR_FOLDER,... Parts: " + ", ".join(SPARKNLP_PARTS),
    )

    @model_validator(mode="after")
    def _check_sparknlp_models(self) -> AnnotatorOptions:
        if self.sparknlp_models and self.annotator != "sparknlp":
            raise ValueError("--sparknlp-models needs --annotator sparknlp")
        for part in {part for parts in self.sparknlp_models.values() for part in parts} - {*SPARKNLP_PARTS}:
            raise ValueError(f'--sparknlp-models: "{part}" is not one of {", ".join(SPARKNLP_PARTS)}')
        return self


class ParseSettings(OutputOptions, PostsOptions, AnnotatorOptions):
    """Add each post's tokens, lemmas, tags and entities to the posts table."""


class TrainTaggerSettings(OutputOptions, JarOptions):
    """Train one language's tagger from CoNLL-U files."""

    treebank: Annotated[Locations, INPUT] = Field(
        min_length=1, description="CoNLL-U files to learn from; the first sets the conventions"
    )
    lang: Language = Field(description="The treebank's language, as an ISO 639 code")
    entities: Annotated[Locations, INPUT] = Field(
        (), description="Files to learn entities from: a token and its BIO label on each line"
    )
    test_treebank: Annotated[Locations, INPUT] = Field((), description="CoNLL-U files to measure tags on")
    test_entities: Annotated[Locations, INPUT] = Field((), description="BIO files to measure entities on")
    dependencies: Literal["none", "heads", "relations"] = Field(
        "none", description="Also train Spark NLP's parser; `relations` needs about 6 GB on the driver"
    )
    tagger_epochs: int = Field(10, ge=1, description="Passes over the training sentences")

    @model_validator(mode="after")
    def _check_dependencies(self) -> TrainTaggerSettings:
        if self.dependencies != "none" and self.annotator != "sparknlp":
            raise ValueError("--dependencies needs --annotator sparknlp")
        return self
