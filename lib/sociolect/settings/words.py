"""How words are correlated with targets, and counted by a dictionary."""

from typing import Annotated

from pydantic import Field

from sociolect.settings.base import INPUT, Location, OutputOptions
from sociolect.settings.inputs import LabelsOptions, PostsOptions


class CorrelateSettings(OutputOptions, PostsOptions, LabelsOptions):
    """Find the words, phrases or dictionary categories that go with each target."""

    labels: Annotated[Location, INPUT] = Field(description="A table of users' labels")


class DictionarySettings(OutputOptions, PostsOptions):
    """Score each user, or each post, on a dictionary's categories."""

    dictionary: Annotated[Location, INPUT] = Field(description="A dictionary file")
