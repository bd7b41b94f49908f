"""How users are featurised, and how models are trained and applied."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from sociolect.settings.base import COMMAS, INPUT, Location, OutputOptions, Settings, from_json
from sociolect.settings.inputs import LabelsOptions, PostsOptions
from sociolect.settings.linguistics import FAMILIES, AnnotatorOptions, Family

MAX_POSTS = 5_000
XRCE_BAGS = 10
_HIGHEST_RANK = 32  # Every regression has converged by then.


class FeatureOptions(AnnotatorOptions):
    """Which features to count. A model records these, and scoring uses the model's."""

    recipe: Literal["default", "xrce", "fused"] = Field(
        "default", description="default: n-grams; xrce: the PAN 2015 system; fused: n-grams and embeddings"
    )
    max_posts: int = Field(MAX_POSTS, ge=1, description="Most posts of one user that features are counted in")
    without: Annotated[tuple[Family, ...], COMMAS] = Field(
        (), description="Feature families that xrce leaves out, from: " + ", ".join(FAMILIES)
    )

    @model_validator(mode="after")
    def _check_families(self) -> FeatureOptions:
        if self.without and self.recipe != "xrce":
            raise ValueError("--without applies to --recipe xrce only")
        if set(self.without) == set(FAMILIES):
            raise ValueError("--without leaves no features")
        return self


class XrceChoice(Settings):
    """The paper's choices for one target. Those left unset follow its submitted configuration."""

    counts: Literal["binary", "normalised", "absolute"] | None = None
    level: Literal["user", "post"] | None = None
    learner: Literal["svm", "regression"] | None = None
    threshold: int = Field(5, ge=1)
    rank: int = Field(500, ge=1)


class LearningOptions(LabelsOptions, FeatureOptions):
    """How a model is fitted and measured."""

    group: str = Field(
        "auto",
        description="Who must share a fold: auto (unusually alike accounts), none, or a column of the labels",
    )
    folds: Annotated[int, Field(ge=2)] | Literal["loo"] | None = Field(
        None, description="Cross-validation folds, or loo (xrce only); by default 10, or 5 from 1,000 users"
    )
    rank: Annotated[int, AfterValidator(lambda rank: min(rank, _HIGHEST_RANK))] = Field(
        12, ge=1, description=f"Directions in each regression's partial SVD; above {_HIGHEST_RANK}, that many"
    )
    min_users: int = Field(2, ge=1, description="Drop a feature that fewer training users have")
    bags: int | None = Field(
        None,
        ge=1,
        description=f"Models in the ensemble: {XRCE_BAGS} for xrce. The other recipes have one for each fold, "
        "so this sets --folds where that is not given",
    )
    driver_users: int = Field(
        12_000,
        ge=20,
        description="Most users of one language whose Gram matrix the driver holds. With more, the solver "
        "makes passes over the users, or xrce takes a sample",
    )
    shareable: bool = Field(False, description="Make a model that gives away no training user and no label")
    seed: int = Field(0, ge=0, lt=2**31, description="Seeds the folds and the ensembles")
    xrce: Annotated[dict[str, XrceChoice], BeforeValidator(from_json)] = Field(
        default_factory=dict,
        description='For each target, as JSON: {"gender": {"counts": "binary", "level": "user"}}',
    )
    augment: Annotated[Location | None, INPUT] = Field(
        None, description="A table from translate, whose authors join the training folds only"
    )
    augment_labels: Annotated[Location | None, INPUT] = Field(
        None, description="Labels of the authors in --augment, if they are not in --labels"
    )
    out_of_fold: Location | None = Field(
        None, description="Where to write a table of each training user's fold, group, labels and predictions"
    )

    @model_validator(mode="after")
    def _check_recipe(self) -> LearningOptions:
        if self.recipe != "xrce" and (self.xrce or self.folds == "loo"):
            raise ValueError("--xrce and --folds loo apply to --recipe xrce only")
        if self.shareable and self.recipe == "xrce":
            raise ValueError("--shareable applies to the default and fused recipes only")
        if self.augment and self.recipe == "fused":
            raise ValueError("--augment cannot be combined with --recipe fused")
        if self.augment_labels and not self.augment:
            raise ValueError("--augment-labels needs --augment")
        return self


class ScoringOptions(AnnotatorOptions):
    """How a model is applied."""

    min_words: int | None = Field(
        None,
        ge=1,
        description="Score nobody with fewer words; by default 10, or less for a model of short texts",
    )
    max_drift: float | None = Field(
        None, ge=0, le=1, description="Fail if the posts' drift from the training posts is above this"
    )
    min_scored: int = Field(0, ge=0, description="Fail if fewer users than this are scored")
    pan_answers: bool = Field(False, description="Also write PAN's answer files, under _pan/")


class FeaturizeSettings(OutputOptions, PostsOptions, FeatureOptions):
    """Count each user's features."""


class TrainSettings(OutputOptions, PostsOptions, LearningOptions):
    """Fit, cross-validate and calibrate a model for each language."""

    posts: Annotated[Location | None, INPUT] = Field(  # type: ignore[assignment]
        None, description="A file, folder or glob of posts (or give --features)"
    )
    features: Annotated[Location | None, INPUT] = Field(None, description="A table from featurize")
    labels: Annotated[Location, INPUT] = Field(description="A table of users' labels, or PAN's truth.txt")
    embeddings: Annotated[Location | None, INPUT] = Field(
        None, description="A table from embed, which --recipe fused needs"
    )

    @model_validator(mode="after")
    def _check_inputs(self) -> TrainSettings:
        if bool(self.posts) == bool(self.features):
            raise ValueError("Give either --posts or --features")
        if self.recipe == "fused" and not self.embeddings:
            raise ValueError("--recipe fused needs --embeddings, a table from embed")
        if self.augment and self.features:
            raise ValueError("--augment needs --posts, not --features")
        return self


class ScoreSettings(OutputOptions, PostsOptions, ScoringOptions):
    """Predict every user's traits and write the profiles table."""

    model: Annotated[Location, INPUT] = Field(description="A model folder from train")
    embeddings: Annotated[Location | None, INPUT] = Field(
        None, description="A table from embed, to add to the profiles; a fused model needs one"
    )
