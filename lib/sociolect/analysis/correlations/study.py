"""A whole analysis, from passes over the posts to the findings. Spark and a single process share it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.analysis.correlations.passes import (
    ROW,
    Cohort,
    Passes,
    describe_users,
    longer_phrases,
    sum_features,
)
from sociolect.analysis.correlations.phrases import PhraseVocabulary
from sociolect.analysis.correlations.samples import FEWEST_USERS, TestedUsers, draw_samples
from sociolect.analysis.correlations.statistics import TargetFindings, examine
from sociolect.analysis.correlations.sums import split_sums
from sociolect.analysis.correlations.variables import Question, questions
from sociolect.analysis.dictionaries.dictionary import Dictionary
from sociolect.errors import DataError, SettingsError
from sociolect.settings.words import CorrelationOptions
from sociolect.tables import Labels
from sociolect.text.language import UNDETERMINED


@dataclass(frozen=True)
class Study:
    """What is asked. Without `targets`, every label that is no control is one."""

    labels: Labels
    options: CorrelationOptions
    targets: Sequence[str] = ()
    dictionary: Dictionary | None = None
    lang: str | None = None

    def __post_init__(self) -> None:
        if self.dictionary and self.options.ngrams > 1:
            raise SettingsError("--ngrams does not apply to a --dictionary, which has its own phrases.")


@dataclass(frozen=True)
class Correlations:
    """What was found, and who and what was left out."""

    findings: list[TargetFindings]
    n_labelled: int
    dropped_users: dict[str, int]
    """The labelled users who are in no sample, by reason."""
    ids_without_posts: list[str]
    n_posts: int
    """Of labelled users."""
    n_posts_over_cap: int
    notes: list[str]

    @property
    def table(self) -> pa.Table:
        """All rows, in `CORRELATIONS`."""
        return pa.concat_tables(finding.table for finding in self.findings)

    def summary(self) -> list[str]:
        """Lines that tell the user who was tested, and how much was found."""
        kept = self.n_labelled - sum(self.dropped_users.values())
        tested = f"tested {kept:,} of {self.n_labelled:,} labelled users"
        drops = ", ".join(f"{count:,} {reason}" for reason, count in self.dropped_users.items())
        found = [
            f"{each.target} ({each.lang}): {each.n_significant:,} of {each.n_features:,} features are significant"
            for each in self.findings
        ]
        return [tested + (drops and f" (dropped: {drops})"), *self.notes, *found]


class NoMatch(DataError):
    """No labelled user has a post. Whoever holds the posts can say more."""


def run_study(study: Study, passes: Passes) -> Correlations:
    """Make one pass to see the users, one for each length of phrase, and one for the sums."""
    options, source = study.options, study.labels.source
    asked = questions(study.labels, study.targets, options.controls)
    users = passes.collect(partial(describe_users, study.lang))
    if not len(users):
        raise NoMatch(f"{source}: none of its users has a post.")
    n_rows, rows = len(study.labels.table), users[ROW].to_numpy()
    n_words, written = np.full(n_rows, -1), np.full(n_rows, UNDETERMINED, object)
    n_words[rows], written[rows] = users["n_words"].to_numpy(), users["lang"].to_numpy()
    languages, dropped = _languages(n_words, written, asked, options.min_words)
    samples, notes = draw_samples(source, asked, languages, n_words) if languages else ([], [])
    dropped["no_target_tested"] = _n_marked(list(languages.values())) - _n_marked(
        [s.is_member for s in samples]
    )
    dropped = +dropped
    if not samples:
        reasons = [", ".join(f"{count:,} {reason}" for reason, count in dropped.items()), *notes]
        raise DataError(
            f"{source}: no target can be tested. That takes {FEWEST_USERS} labelled users of one language, each "
            f"with at least {options.min_words:,} words (--min-words). Users left out: {'; '.join(reasons)}."
        )

    cohorts = _cohorts(samples, study, passes)
    totals = passes.total(partial(sum_features, cohorts))
    are_counts = not (study.dictionary and study.dictionary.is_weighted)
    findings = [
        examine(sample, _feature_names(cohort), sums, are_counts, options.correction)
        for cohort in cohorts
        for sample, sums in zip(cohort.samples, split_sums(totals[cohort.lang], cohort.samples), strict=True)
    ]
    n_posts = users["n_posts"].to_numpy()
    return Correlations(
        findings=findings,
        n_labelled=n_rows,
        dropped_users=dict(dropped),
        ids_without_posts=study.labels.table["user_id"].filter(n_words < 0).to_pylist(),
        n_posts=int(n_posts.sum()),
        n_posts_over_cap=int((n_posts - options.max_posts).clip(0).sum()),
        notes=notes,
    )


def _languages(
    n_words: np.ndarray, written: np.ndarray, asked: list[Question], min_words: int
) -> tuple[dict[str, np.ndarray], Counter[str]]:
    """Each language's rows of the labels, largest first, and the number of other rows by reason.

    `n_words` and the language `written` are given for each row; a user without posts has -1 words.
    """
    has_labels = np.any([question.is_known for question in asked], axis=0)
    is_usable = has_labels & (n_words >= min_words)
    sizes = Counter(np.sort(written[is_usable]))
    languages = {lang: is_usable & (written == lang) for lang, n in sizes.most_common() if n >= FEWEST_USERS}
    dropped = Counter(
        no_posts=int((n_words < 0).sum()),
        missing_labels=int((~has_labels & (n_words >= 0)).sum()),
        too_few_words=int((has_labels & (n_words >= 0) & ~is_usable).sum()),
        rare_language=sum(n for lang, n in sizes.items() if lang not in languages),
    )
    return languages, dropped


def _n_marked(masks: list[np.ndarray]) -> int:
    return int(np.any(masks, axis=0).sum())


def _cohorts(samples: list[TestedUsers], study: Study, passes: Passes) -> list[Cohort]:
    """The samples by language, each with the dictionary or with its own common phrases."""
    languages = list(dict.fromkeys(sample.lang for sample in samples))
    cohorts = [
        Cohort(lang, tuple(s for s in samples if s.lang == lang), study.dictionary or PhraseVocabulary())
        for lang in languages
    ]
    for _ in range(0 if study.dictionary else study.options.ngrams):
        found = passes.supported(partial(longer_phrases, cohorts))
        cohorts = [_extended(cohort, found.filter(pc.field("lang") == cohort.lang)) for cohort in cohorts]
    return cohorts


def _extended(cohort: Cohort, found: pa.Table) -> Cohort:
    assert isinstance(cohort.features, PhraseVocabulary)
    return replace(cohort, features=cohort.features.extended(found["feature"].combine_chunks()))


def _feature_names(cohort: Cohort) -> pa.Array:
    features = cohort.features
    return pa.array(features.categories) if isinstance(features, Dictionary) else features.features
