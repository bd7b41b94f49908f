"""The settings of the whole pipeline."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from sociolect.settings.base import INPUT, Location, OutputOptions
from sociolect.settings.encoder import EmbedOptions
from sociolect.settings.inputs import PostsOptions
from sociolect.settings.results import ReportOptions
from sociolect.settings.traits import LearningOptions, ScoringOptions

NO_ENCODER = "none"


class RunSettings(OutputOptions, PostsOptions, LearningOptions, ScoringOptions, EmbedOptions, ReportOptions):
    """Do it all: ingest, embed (unless --encoder none), train or reuse a model, score and report."""

    labels: Annotated[Location | None, INPUT] = Field(None, description="Users' labels, to train a model on")
    model: Annotated[Location | None, INPUT] = Field(
        None, description="A model folder to score with, and whose encoder to reuse"
    )
    layers: int | None = Field(
        None,
        ge=0,
        description="The depth of the encoder that is fitted where none is named or kept (default: 1, or all "
        "with GPUs); 0 uses only token embeddings and characters",
    )

    @model_validator(mode="after")
    def _check_stages(self) -> Self:
        if self.labels and self.model:
            raise ValueError("Give --labels to train a model or --model to use one, not both")
        if self.encoder == NO_ENCODER and (self.recipe == "fused" or self.previous):
            given = "--previous" if self.previous else "--recipe fused"
            raise ValueError(f"{given} needs embeddings, which --encoder none skips. Leave out one of them")
        if self.encoder and self.layers is not None:
            raise ValueError(
                "--layers is for the encoder that run fits, and --encoder is used as it is. "
                "To shorten another encoder, use train-encoder --layers"
            )
        return self
