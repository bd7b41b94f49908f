"""How words are correlated with targets, and counted by a dictionary."""

from typing import Annotated, Literal

from pydantic import Field

from sociolect.settings.base import COMMAS, INPUT, Location, OutputOptions, Settings
from sociolect.settings.inputs import Encoding, LabelsOptions, PostsOptions

Level = Literal["user", "post"]
Correction = Literal["bh", "bonferroni"]


class DictionaryOptions(Settings):
    """How a dictionary is read. Each command declares `dictionary` itself, as required or not."""

    dictionary_encoding: Encoding = Field("utf-8", description="The dictionary's encoding")


class CorrelationOptions(Settings):
    """What is correlated, among whom, and how it is tested."""

    controls: Annotated[tuple[str, ...], COMMAS] = Field(
        (), description="The label columns to hold constant, as a,b; a target is not its own control"
    )
    ngrams: int = Field(1, ge=1, le=3, description="Count phrases of up to this many tokens")
    correction: Correction = Field(
        "bh", description="How q corrects for many tests: by Benjamini-Hochberg, or by Bonferroni"
    )
    min_words: int = Field(100, ge=1, description="Leave out users who wrote fewer words")
    max_posts: int = Field(100_000, ge=1, description="Most posts of one user that features are counted in")


class CorrelateSettings(OutputOptions, PostsOptions, LabelsOptions, CorrelationOptions, DictionaryOptions):
    """Find the words, phrases or dictionary categories that go with each target."""

    labels: Annotated[Location, INPUT] = Field(description="A table of users' labels")
    dictionary: Annotated[Location | None, INPUT] = Field(
        None, description="Correlate this dictionary's categories instead of words"
    )


class DictionarySettings(OutputOptions, PostsOptions, DictionaryOptions):
    """Score each user, or each post, on a dictionary's categories."""

    dictionary: Annotated[Location, INPUT] = Field(description="A .dic, .dicx or CSV file")
    level: Level = Field("user", description="Write a row for each user, or for each post")
