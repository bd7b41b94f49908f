"""LIWC's .dic format: numbered categories between two lines of `%`, then terms with their numbers."""

import re
from collections.abc import Iterable
from dataclasses import replace

from sociolect.analysis.dictionaries.terms import Term, TermList
from sociolect.errors import DataError

_CATEGORY = re.compile(r"(\d+)\s+(.+)")
_DESCRIPTION = re.compile(r"\s+\(.*\)$|\s*\t.*")  # As in LIWC2015's "posemo (Positive Emotions)".
# LIWC2007's conditions: `(2 134)125/464` looks at the word before, and `<of>131/125` at the word after.
_CODE = re.compile(r"(?:\((?P<before>[\d ]+)\)|<(?P<after>[^<>]+)>)(?P<then>\d+)(?:/(?P<otherwise>\d+))?|\d+")
_TRAILING_CODES = re.compile(rf"(?P<term>.+?)\s+(?P<codes>(?:{_CODE.pattern})(?:[\s,]+[\d(<].*)?)")
# LIWC2015's conditions: `(to) like` and `(53) like*`.
_CONTEXT = re.compile(r"\(([\w'’* ]+)\)\s+(\S.*)")


def read_dic(source: str, lines: Iterable[str]) -> TermList:
    """Read the lines of a file. Those above the first `%` are a title."""
    numbered = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    marks = [at for at, (_, line) in enumerate(numbered) if line == "%"]
    if len(marks) < 2:
        raise DataError(f"{source} has no second line of % to end its categories. Add one above the terms.")
    names = _category_names(source, numbered[marks[0] + 1 : marks[1]])
    terms = [
        term for number, line in numbered[marks[1] + 1 :] for term in _terms(source, number, line, names)
    ]
    return with_contexts(TermList(source, tuple(dict.fromkeys(names.values())), terms), names)


def with_contexts(lexicon: TermList, names: dict[int, str]) -> TermList:
    """Resolve terms such as `(to) like`. A category in the brackets stands for each of its terms."""
    plain = [
        term for term in lexicon.terms if not (term.before or term.after or _CONTEXT.fullmatch(term.text))
    ]
    # Some of LIWC's categories, such as "we", are named after a word. In brackets, that is the word.
    by_name = set(lexicon.categories) - {term.text for term in plain}
    terms = []
    for term in lexicon.terms:
        if found := _CONTEXT.fullmatch(term.text):
            term = replace(term, before=found[1].strip(), text=found[2])
        named = {names.get(int(part), "") if part.isdecimal() else "" for part in term.before.split()}
        categories = {term.before} if term.before in by_name else set() if "" in named else named
        if categories:
            terms += [
                replace(term, before=other.text) for other in plain if categories & other.weights.keys()
            ]
        else:
            terms.append(term)
    return replace(lexicon, terms=terms)


def _category_names(source: str, lines: list[tuple[int, str]]) -> dict[int, str]:
    names: dict[int, str] = {}
    for number, line in lines:
        found = _CATEGORY.fullmatch(line)
        if not found:
            raise DataError(f'{source}: line {number} should be a number and a category, as in "1 posemo".')
        if names.setdefault(int(found[1]), found[2]) != found[2]:
            raise DataError(f"{source}: line {number} gives the number {found[1]} to a second category.")
    short = {number: _DESCRIPTION.sub("", name) for number, name in names.items()}
    return short if len(set(short.values())) == len(set(names.values())) else names


def _terms(source: str, number: int, line: str, names: dict[int, str]) -> list[Term]:
    """The line's term; and where it has conditions, the term under each of them."""
    text, _, codes = line.partition("\t")  # A tab ends the term, which may then end in a number.
    if not codes and (found := _TRAILING_CODES.fullmatch(line)):
        text, codes = found["term"], found["codes"]
    elif codes and (found := re.search(r" (\d+) *$", text)) and int(found[1]) in names:
        raise DataError(
            f"{source}: in line {number}, {found[1]} could be a category or the end of the term. "
            "Put a tab before it if it is a category; otherwise write the dictionary as CSV."
        )
    if not codes or _CODE.sub("", codes).strip(" \t,"):
        raise DataError(
            f'{source}: line {number} should be a term and the numbers of its categories, as in "happ* 1 4".'
        )

    def term_under(before: str | None, after: str | None) -> Term:
        weights = {}
        for code in _CODE.finditer(codes):
            is_met = (code["before"], code["after"]) == (before, after)
            chosen = code[0] if code["then"] is None else code["then"] if is_met else code["otherwise"]
            if chosen and int(chosen) not in names:
                raise DataError(
                    f"{source}: line {number} has the category {chosen}, which is not listed at the top. "
                    "If that number is a part of the term, put a tab after it."
                )
            if chosen:
                weights[names[int(chosen)]] = 1.0
        return Term(number, text.strip(), weights, before or "", after or "")

    conditions = [(None, None), *((code["before"], code["after"]) for code in _CODE.finditer(codes))]
    return [term_under(*condition) for condition in dict.fromkeys(conditions)]
