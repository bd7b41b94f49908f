"""Language tags as people and platforms write them, and the ISO 639 code that each stands for."""

import re
from functools import cache
from typing import Annotated

from pydantic import AfterValidator

_NO_LANGUAGE = {"und", "zxx", "mul", "mis", "root"}
_KEPT_APART = {"tl", "no", "sh"}  # CLDR folds these into other codes, but platforms and detectors use them.


@cache
def language_codes() -> dict[str, str]:
    """The code for each lower-case spelling: itself, a three-letter or withdrawn code, an English name."""
    from babel import Locale
    from babel.core import get_global

    names = {code: name for code, name in Locale("en").languages.items() if code.isalpha()}
    codes = {code: code for code in names.keys() - _NO_LANGUAGE}
    aliases = {old: new for old, new in get_global("language_aliases").items() if old not in _KEPT_APART}
    spellings = {name.lower(): code for code, name in names.items()} | codes | aliases
    return {
        spelling: code
        for spelling, code in spellings.items()
        if code in codes and re.fullmatch("[a-z]+", spelling)
    }


def known_language(tag: str) -> str | None:
    """The code for a tag such as en-GB, eng or English; None if it names no language."""
    return language_codes().get(re.split("[-_]", tag.strip().lower())[0])


def language_code(tag: str) -> str:
    code = known_language(tag)
    if code is None:
        raise ValueError(f'"{tag}" is not a language; give an ISO 639 code such as en')
    return code


Language = Annotated[str, AfterValidator(language_code)]
