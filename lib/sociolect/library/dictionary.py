"""`Dictionary`: counting categories of words in frames."""

import os
from typing import Self, Unpack

from sociolect.analysis.dictionaries import dictionary
from sociolect.library.frames import is_spark, like
from sociolect.library.keywords import CountKeywords
from sociolect.library.options import COUNT
from sociolect.library.reading import called_with, posts_table
from sociolect.library.signatures import public
from sociolect.library.types import FrameT, Path
from sociolect.settings.commands import validated
from sociolect.settings.words import DictionaryOptions


class Dictionary:
    """Words and phrases in categories. Make one with `Dictionary.load`."""

    def __init__(self, compiled: dictionary.Dictionary) -> None:
        self._compiled = compiled

    @classmethod
    @public()
    def load(cls, path: Path, *, dictionary_encoding: str = "utf-8") -> Self:
        """Read a .dic, .dicx or CSV file on this machine."""
        options = validated(DictionaryOptions, {"dictionary_encoding": dictionary_encoding})
        return cls(dictionary.Dictionary.load(os.path.expanduser(path), options.dictionary_encoding))

    @property
    def categories(self) -> tuple[str, ...]:
        """The names of the scores' columns."""
        return self._compiled.categories

    @public(COUNT)
    def score(self, posts: FrameT, **options: Unpack[CountKeywords]) -> FrameT:
        """Score each user, or each post, as `dictionary` does, in the kind of frame that came in.

        The columns are `user_id`, `n_words` and one for each category, and for posts `post_id`. The result for
        a Spark DataFrame is lazy.
        """
        call = called_with(COUNT, options)
        if is_spark(posts):
            from sociolect.library.spark import count_frame

            return count_frame(posts, self._compiled, call)  # type: ignore[return-value]
        return like(posts, self._compiled.score(posts_table(posts, call), call.settings.level))

    def __repr__(self) -> str:
        return repr(self._compiled)
