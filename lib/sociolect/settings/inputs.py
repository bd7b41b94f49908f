"""How posts and labels are read."""

from typing import Annotated

from pydantic import Field

from sociolect.settings.base import INPUT, Location, OutputOptions, Settings


class PostsOptions(Settings):
    """Which posts to read, and how."""

    posts: Annotated[Location, INPUT] = Field(description="A file, folder or glob of posts")
    lang: str | None = Field(None, description="Every user's language, instead of tags or detection")


class LabelsOptions(Settings):
    """How to read the labels. Each command declares `labels` itself, as required or not."""


class IngestSettings(OutputOptions, PostsOptions):
    """Read posts in any supported format and write the posts table."""
