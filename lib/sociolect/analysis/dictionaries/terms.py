"""What a dictionary file says, whatever its format."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Term:
    """A word, stem, phrase or emoticon as it is written, and its weight in each of its categories.

    It may count only after the words `before`, or ahead of the words `after`, which are no part of it.
    """

    line: int
    text: str
    weights: dict[str, float]
    before: str = ""
    after: str = ""


@dataclass(frozen=True)
class TermList:
    """`is_linear` marks a fitted model, in which a phrase and the words within it each add their weight."""

    source: str
    categories: tuple[str, ...]
    terms: list[Term]
    intercepts: dict[str, float] = field(default_factory=dict)
    is_linear: bool = False
