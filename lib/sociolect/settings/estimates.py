"""How class shares and means are estimated."""

from typing import Annotated

from pydantic import Field

from sociolect.settings.base import INPUT, Location, OutputOptions
from sociolect.settings.inputs import LabelsOptions


class EstimateSettings(OutputOptions, LabelsOptions):
    """Estimate class shares and means, for everyone or by group, with 95% intervals."""

    profiles: Annotated[Location, INPUT] = Field(description="A profiles table")
    model: Annotated[Location, INPUT] = Field(description="The model that made them")
