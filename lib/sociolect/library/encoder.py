"""`Encoder`: embedding frames."""

from typing import Self, Unpack

from sociolect.encoder import folder
from sociolect.encoder.in_process import embed_posts, load_encoder
from sociolect.library.frames import is_spark, like
from sociolect.library.keywords import EmbedKeywords, LoadEncoderKeywords
from sociolect.library.options import EMBED, LOAD_ENCODER
from sociolect.library.reading import called_with, posts_table
from sociolect.library.signatures import public
from sociolect.library.types import FrameT, Path


class Encoder:
    """A text encoder, which gives each user or post a vector. Make one with `Encoder.load`."""

    def __init__(self, files: folder.Encoder) -> None:
        self._files = files

    @classmethod
    @public(LOAD_ENCODER)
    def load(cls, name: Path, **options: Unpack[LoadEncoderKeywords]) -> Self:
        """Open an encoder by its name on the Hugging Face hub, or a folder on this machine.

        The folder may be from `train_encoder`, transformers or sentence-transformers. The keywords change how
        it reads a post, and so its `id`.
        """
        return cls(load_encoder(name, LOAD_ENCODER.settings(options)))

    @property
    def id(self) -> str:
        """The `encoder_id` in its embeddings. Vectors can be compared only if they have the same one."""
        return self._files.id

    @public(EMBED)
    def embed(self, posts: FrameT, **options: Unpack[EmbedKeywords]) -> FrameT:
        """Embed each user, or each post, as `embed` does, in the kind of frame that came in.

        The columns are `user_id`, `embedding`, `n_posts_used` and `encoder_id`, and for posts `post_id`. The
        result for a Spark DataFrame is lazy, so cache or write it before using it twice.
        """
        call = called_with(EMBED, options)
        if is_spark(posts):
            from sociolect.library.spark import embed_frame

            return embed_frame(posts, self._files, call)  # type: ignore[return-value]
        level, precision, device = call.settings.level, call.settings.precision, call.settings.device
        return like(posts, embed_posts(posts_table(posts, call), self._files, level, precision, device))

    def __repr__(self) -> str:
        return f"<sociolect.Encoder {self.id}: {self._files.name}>"
