"""How class shares and means are estimated."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from sociolect.settings.base import COMMAS, INPUT, Location, OutputOptions
from sociolect.settings.inputs import LabelsOptions


class EstimateSettings(OutputOptions, LabelsOptions):
    """Estimate class shares and means, for everyone or by group, with 95% intervals."""

    profiles: Annotated[Location, INPUT] = Field(description="A profiles table")
    model: Annotated[Location, INPUT] = Field(description="The model that made them")
    by: Annotated[tuple[str, ...], COMMAS] = Field(
        (), description="The columns that name a group, as a,b: of the profiles, or of --groups"
    )
    groups: Annotated[Location | None, INPUT] = Field(
        None, description="A table of user ids and the --by columns. A user may have a row in several groups"
    )
    groups_user_column: str | None = Field(None, description="That table's column of user ids")
    labels: Annotated[Location | None, INPUT] = Field(
        None, description="The labels of a random sample of these users, which make estimates hold anywhere"
    )
    targets: Annotated[tuple[str, ...], COMMAS] = Field(
        (), description="The targets to estimate, as a,b,c (default: all of the model's)"
    )

    @model_validator(mode="after")
    def _groups_are_named(self) -> Self:
        if self.groups and not self.by:
            raise ValueError("--groups needs --by, to say which of its columns name the groups")
        return self
