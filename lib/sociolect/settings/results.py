"""How profiles are evaluated and reported on."""

from typing import Annotated

from pydantic import Field

from sociolect.settings.base import INPUT, Location, OutputOptions, PrintOptions
from sociolect.settings.inputs import LabelsOptions


class EvaluateSettings(PrintOptions, LabelsOptions):
    """Compare profiles with labels."""

    profiles: Location = Field(description="A profiles table")
    labels: Location = Field(description="A table of users' labels, or PAN's truth.txt")


class ReportSettings(OutputOptions):
    """Write one offline HTML page about some profiles and their model."""

    profiles: Annotated[Location, INPUT] = Field(description="A profiles table")
    model: Annotated[Location | None, INPUT] = Field(None, description="The model that made them")
