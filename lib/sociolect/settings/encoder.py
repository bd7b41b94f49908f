"""How users are embedded, and how an encoder is trained and measured."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from sociolect.settings.base import INPUT, OPERATIONAL, Location, OutputOptions, PrintOptions, Settings
from sociolect.settings.devices import DeviceOptions
from sociolect.settings.inputs import PostsOptions

ENGLISH_ENCODER = "distilbert/distilbert-base-uncased"
MULTILINGUAL_ENCODER = "distilbert/distilbert-base-multilingual-cased"
ENGLISH_SHARE = 0.95
MAX_TOKENS = 128
EMBED_POSTS = 100
TRAINED_WINDOWS = 8
ANCHORS = 10
_CONTRASTIVE_STEP = (32, 7, 3e-4)
_TRIPLET_STEP = (8, ANCHORS, 2e-5)

Precision = Literal["auto", "fp32", "int8"]
Pooling = Literal["cls", "mean"]
TextHandling = Literal["clean", "raw"]


def _by_method(position: int) -> str:
    return f"(default: {_CONTRASTIVE_STEP[position]}; for triplet, {_TRIPLET_STEP[position]})"


class EncoderOptions(DeviceOptions):
    """Which encoder, and how it reads a post. What is left unset comes from the encoder's folder."""

    encoder: Annotated[Location | None, INPUT] = Field(
        None,
        description=f"A text encoder's name on the hub, or a folder (default: {ENGLISH_ENCODER} where "
        f"{ENGLISH_SHARE:.0%} of users write English, otherwise {MULTILINGUAL_ENCODER})",
    )
    encoder_tokenizer: Annotated[Location | None, INPUT] = Field(
        None, description="The name or folder of a tokenizer, for an encoder that comes without one"
    )
    encoder_text: TextHandling | None = Field(
        None, description="Give the encoder `clean` or `raw` text (default: the encoder's own, or clean)"
    )
    max_tokens: int | None = Field(
        None, ge=3, description=f"Tokens read of each post (default: the encoder's own, or {MAX_TOKENS})"
    )
    embed_posts: int | None = Field(
        None,
        ge=1,
        le=1000,  # Above this, Spark no longer applies the cap before the shuffle.
        description=f"Most posts in a user's embedding (default: the encoder's own, or {EMBED_POSTS})",
    )
    windows: int | None = Field(
        None,
        ge=1,
        le=100,
        description="Most windows of --max-tokens that a long post is read in, within --embed-posts "
        f"(default: the encoder's own, or 1; {TRAINED_WINDOWS} for one that is trained with characters)",
    )
    precision: Precision = Field(
        "auto", description="`auto` is 16 bits where the hardware has them; `int8` is faster and less exact"
    )


class EmbedOptions(EncoderOptions):
    """How users are embedded."""

    previous: Annotated[Location | None, OPERATIONAL] = Field(
        None, description="An earlier embeddings table, whose rows are kept where the posts have not changed"
    )


class EmbedSettings(OutputOptions, PostsOptions, EmbedOptions):
    """Embed each user, or each post, with a text encoder."""

    level: Literal["user", "post"] = Field("user", description="Write a row for each user or for each post")


class EncoderTrainingOptions(Settings):
    """How an encoder is trained."""

    method: Literal["head", "triplet", "contrastive"] = Field(
        "head", description="Train only what follows the network, or fine-tune it with one of two losses"
    )
    characters: bool = Field(True, description="Add a branch that reads characters, for head and contrastive")
    layers: int | None = Field(
        None, ge=0, description="Keep only this many layers, for a compact encoder; 0 keeps the tokens alone"
    )
    hidden_units: int | None = Field(
        None, ge=16, multiple_of=16, description="Keep at most this many feed-forward units in each layer"
    )
    pooling: Pooling | None = Field(
        None,
        description="`cls` or `mean` (default: mean for contrastive or with --layers, else the encoder's own)",
    )
    dimensions: int = Field(256, ge=2, description="The embedding's length, for head and contrastive")
    train_authors: int = Field(20_000, ge=2, description="Most authors to train on")
    train_posts: int = Field(100, ge=2, le=1000, description="Most posts of each author to train on")
    validation_authors: int = Field(
        500, ge=0, description="Most authors to hold out and measure on; never more than a fifth"
    )
    steps: int = Field(1500, ge=1, description="Fine-tuning steps")
    batch_authors: int | None = Field(
        None, ge=2, description=f"Authors a step in each process {_by_method(0)}"
    )
    anchors: int | None = Field(
        None, ge=1, le=ANCHORS, description=f"Most anchors for a positive {_by_method(1)}"
    )
    learning_rate: float | None = Field(
        None, gt=0, description=f"The layers' peak learning rate {_by_method(2)}"
    )
    freeze_layers: int = Field(0, ge=0, description="Leave this many lower layers, and the tokens, untrained")
    processes: int = Field(1, ge=1, description="Fine-tune in this many Spark tasks; 1 is on the driver")
    checkpoint_steps: Annotated[int, OPERATIONAL] = Field(100, ge=1, description="Steps between checkpoints")
    checkpoints: Annotated[Location | None, OPERATIONAL] = Field(
        None, description="A folder for checkpoints, on a disk that all processes see (default: beside --out)"
    )
    seed: int = Field(0, ge=0, description="Seeds the choice of authors, posts and batches")

    @property
    def step_settings(self) -> tuple[int, int, float]:
        """The authors, anchors and learning rate of a step, the method's own where they are not set."""
        authors, anchors, rate = _TRIPLET_STEP if self.method == "triplet" else _CONTRASTIVE_STEP
        return self.batch_authors or authors, self.anchors or anchors, self.learning_rate or rate

    @property
    def sampled_posts(self) -> int:
        """Enough posts of each author both to train and to measure on."""
        return max(self.train_posts, ANCHORS + 1)

    @property
    def has_characters(self) -> bool:
        """The triplet method is the paper's, which has no head to join them to."""
        return self.characters and self.method != "triplet"

    @model_validator(mode="after")
    def _check_layers(self) -> EncoderTrainingOptions:
        if self.layers is not None and self.freeze_layers >= max(self.layers, 1):
            raise ValueError("--freeze-layers must be less than --layers, or nothing would be trained")
        if self.layers == 0 and self.pooling == "cls":
            raise ValueError("With --layers 0, [CLS] is the same for every post. Use --pooling mean")
        return self


class TrainEncoderSettings(OutputOptions, PostsOptions, EncoderTrainingOptions, EncoderOptions):
    """Train a user encoder on posts, without labels, starting from --encoder."""


class EvaluateEncoderSettings(PrintOptions, PostsOptions, EncoderOptions):
    """Measure how well an encoder tells apart authors that it was not trained on."""

    authors: int = Field(1000, ge=2, le=10_000, description="Most authors to measure on")
    seed: int = Field(0, ge=0, description="Seeds the choice of authors and posts")
