"""How posts are translated."""

from typing import Annotated

from pydantic import Field, model_validator

from sociolect.settings.base import INPUT, Location, OutputOptions
from sociolect.settings.devices import DeviceOptions
from sociolect.settings.inputs import Language, PostsOptions


class TranslateSettings(OutputOptions, PostsOptions, DeviceOptions):
    """Translate users' posts with a sequence-to-sequence model, keeping links, mentions and hashtags."""

    to: Language = Field(description="The language to translate into")
    source_lang: Language = Field("en", description="Users who write this language are translated")
    translator: Annotated[Location | None, INPUT] = Field(
        None, description="A Hugging Face model's name or folder (default: Helsinki-NLP/opus-mt-SOURCE-TO)"
    )
    translator_prompt: str | None = Field(
        None,
        description='Put before each text (default: none, but "translate English to ...: " for T5 models)',
    )
    translate_posts: int | None = Field(
        None, ge=1, description="Translate at most this many posts of each user, chosen by their hashes"
    )

    @model_validator(mode="after")
    def _check_languages(self) -> TranslateSettings:
        if self.to == self.source_lang:
            raise ValueError(f"--to and --source-lang are both {self.to}")
        return self

    @property
    def model_name(self) -> str:
        return self.translator or f"Helsinki-NLP/opus-mt-{self.source_lang}-{self.to}"
