"""The tokeniser for social media."""

from functools import cache

import regex

LONGEST_RUN = 100
"""Longer runs of letters or punctuation are cut, which keeps matching linear in the length of a post."""

_MORE = f"{{0,{LONGEST_RUN - 1}}}"
_LETTER = r"[\p{L}\p{M}\p{N}]"
_END = rf"(?!{_LETTER})"
_START = rf"(?<!{_LETTER})"
_APOSTROPHE = "['’]"

PICTURE = "[\u231a-\u23ff\u25aa-\u27bf\u2b05-\u2b55\U0001f000-\U0001faff]"
_MODIFIERS = "[\ufe0e\ufe0f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]{0,8}"
EMOJI = (
    "[\U0001f1e6-\U0001f1ff]{2}|[0-9#*]\ufe0f?\u20e3"
    f"|{PICTURE}{_MODIFIERS}(?:\u200d{PICTURE}{_MODIFIERS}){{0,6}}"
)
EMOTICON = "|".join(
    [
        r">?[:;=]['’]?[-^]?(?:\){1,20}|\({1,20}|[\]\[}{|*]|[/\\](?![/\p{L}\p{N}]))",
        rf">?[:;=]['’]?[-^]?(?:D{{1,20}}|[Pp]{{1,20}}|[dOoSsXxc@$]){_END}",
        rf"{_START}(?:[:=]3|[xX][Dd]{{1,20}}|[oO0T][_.][oO0T]|[uU]_[uU]|[8B]-\)|\([-']?[:;=]|\\o/){_END}",
        r"(?<![^\p{Z}\p{Cc}])(?:\)[-']?[:;=]|D:)(?![^\p{Z}\p{Cc}])",
        r"</?3{1,20}(?!\p{N})|\^[_.-]{0,9}\^|-[_.]{1,9}-|[><][_.][><]|\*[_.-]\*|;_;",
    ]
)
NUMBER = r"[0-9]{1,20}(?:[.,:/-][0-9]{1,20}){1,6}"

_CLITIC = rf"(?i:n{_APOSTROPHE}t|{_APOSTROPHE}(?:s|m|d|re|ve|ll)){_END}"
_WORD = rf"{_LETTER}(?:{_LETTER}|[-_&'’](?={_LETTER})){_MORE}"
_WORDS = {
    "en": rf"(?<=\p{{L}}){_CLITIC}|{_LETTER}(?:(?!{_CLITIC})(?:{_LETTER}|[_&'’](?={_LETTER}))){_MORE}",
    "it": rf"\p{{L}}{{1,{LONGEST_RUN - 1}}}{_APOSTROPHE}|{_WORD}",
    "nl": rf"{_START}{_APOSTROPHE}[tnsk]{_END}|{_WORD}",
}


def token_pattern(lang: str) -> str:
    """The pattern whose matches are a cleaned text's tokens. No match holds or looks past white space."""
    return "|".join(
        [
            EMOJI,
            EMOTICON,
            rf"@user|#[\p{{L}}\p{{M}}\p{{N}}_]{{1,{LONGEST_RUN - 1}}}",
            r"(?:\p{L}\.){2,9}",
            NUMBER,
            _WORDS.get(lang, _WORD),
            rf"[!?]{{1,{LONGEST_RUN}}}",
            rf"([^\p{{Z}}\p{{Cc}}])\1{_MORE}",
        ]
    )


def tokenise(cleaned: str, lang: str) -> list[str]:
    """A cleaned text's tokens: all of its characters but white space and control codes, in order."""
    if len(cleaned) <= LONGEST_RUN:  # Most calls are for one word, and need no pattern.
        if cleaned.removeprefix("#").isalpha():
            return [cleaned]
        if cleaned[:-1].isalpha() and cleaned[-1] in ",.!?":
            return [cleaned[:-1], cleaned[-1]]
    return [match[0] for match in _compiled(lang).finditer(cleaned)]


@cache
def _compiled(lang: str) -> regex.Pattern[str]:
    return regex.compile(token_pattern(lang))
