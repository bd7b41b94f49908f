"""Training one language's model: group, fit each target, judge it, calibrate it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sociolect.errors import DataError
from sociolect.settings.traits import LearningOptions
from sociolect.tables import SMALLEST_GROUP
from sociolect.traits.assess import assessment
from sociolect.traits.assess.calibration import Trials, calibrate
from sociolect.traits.assess.drift import fit_markers
from sociolect.traits.assess.explanation import Explanation, shared_words
from sociolect.traits.assess.folds import Folds, assign_folds, find_groups
from sociolect.traits.fit.at_scale import Population, RecipeAtScale
from sociolect.traits.fit.corpus import Corpus, Fitted
from sociolect.traits.fit.stacking import StackedRecipe
from sociolect.traits.fit.xrce import XrceRecipe
from sociolect.traits.labels import TargetLabels
from sociolect.traits.linear import side_by_side
from sociolect.traits.model import Head, LanguageModel

_FEWEST_WORDS, _UNMEASURED_WORDS = 5, 20
_FEWEST_GROUPS = 4


def train_language(
    corpus: Corpus,
    targets: list[TargetLabels],
    options: LearningOptions,
    families: Mapping[str, range],
    given_groups: np.ndarray | None = None,
    population: Population | None = None,
) -> tuple[LanguageModel, dict[str, Any]]:
    """A model for `targets`, and its figures. Given a `population`, `corpus` is its held-out users."""
    recipe: XrceRecipe | StackedRecipe
    if population:
        recipe = RecipeAtScale(corpus, options, population)
    else:
        recipe = XrceRecipe(corpus, options) if options.recipe == "xrce" else StackedRecipe(corpus, options)
    own = np.flatnonzero(~corpus.added)
    groups = np.arange(len(corpus.added)) if given_groups is None else given_groups
    if options.group == "auto":
        labels = np.column_stack([outcomes.values[own] for outcomes in targets])
        groups[own] = find_groups(recipe.products[np.ix_(own, own)], labels)
    folds = _folds(corpus, groups, targets, options)

    heads: list[Head] = []
    scorers, figures, thresholds = [], {}, []
    for outcomes in targets:
        fitted = recipe.fit(outcomes, folds)
        head, measured = _measure(fitted, outcomes, corpus, folds, groups, targets)
        heads.append(replace(head, first=heads[-1].outputs.stop if heads else 0))
        scorers.append(fitted.scorer)
        figures[outcomes.target.name] = measured
        thresholds += [measured["useful_words"]] * measured["beats_baseline"]

    scorer = side_by_side(scorers)
    names = shared_words(corpus.vocabularies, groups[own])  # Added authors come last, and are left out.
    explanation = Explanation(scorer, corpus.whole, families, names)
    for head in heads:
        measured = figures[head.target.name]
        measured |= explanation.of(head.target, head.outputs)
        for name, row in zip(head.target.classes, measured.get("confusion", ()), strict=True):
            if sum(row) < SMALLEST_GROUP:  # Its words would describe those few people.
                del measured["words"][name]
    words = corpus.whole.words[own]
    # Whatever the curve says, users who wrote as much as the training users did are scored.
    min_words = max(min(thresholds, default=_UNMEASURED_WORDS), _FEWEST_WORDS)
    min_words = int(np.clip(np.quantile(words, 0.25) // 2, 1, min_words))
    markers = fit_markers(corpus.whole, families.get("words") or next(iter(families.values())))
    sizes = np.bincount(groups[own])
    return LanguageModel(scorer, tuple(heads), min_words, markers), {
        "users": len(population.kept_apart) if population else len(own),
        "held_out": len(own) if population else None,
        "added_users": int(corpus.added.sum()),
        "grouping": {
            "by": options.group,
            "users": int(sizes[sizes > 1].sum()),
            "groups": int((sizes > 1).sum()),
        },
        "word_quartiles": np.quantile(words, [0.25, 0.5, 0.75]).tolist(),
        "min_words": min_words,
        "targets": figures,
    }


def _folds(
    corpus: Corpus, groups: np.ndarray, targets: list[TargetLabels], options: LearningOptions
) -> Folds:
    own = ~corpus.added
    n_folds = own.sum() if options.folds == "loo" else options.folds or (10 if own.sum() < 1000 else 5)
    numbers = np.full(len(own), -1)
    stratum = min(targets, key=lambda outcomes: outcomes.is_numeric).values
    numbers[own] = assign_folds(groups[own], stratum[own], int(n_folds), options.seed)
    # A translation of a tested author is left out together with that author.
    fold_of = dict(zip(corpus.user_ids[own], numbers[own], strict=True))
    numbers[corpus.added] = [fold_of.get(user, -1) for user in corpus.user_ids[corpus.added]]
    folds = Folds(numbers, own)
    for outcomes in targets:
        tested = folds.tested(outcomes.labelled)
        if len(np.unique(groups[tested])) < _FEWEST_GROUPS or len(np.unique(numbers[tested])) < 2:
            raise DataError(
                f'With --group {options.group}, the users who have "{outcomes.target.name}" form too few '
                f"groups to cross-validate (it takes {_FEWEST_GROUPS}). Choose another --group, or none."
            )
    return folds


def _measure(
    fitted: Fitted,
    outcomes: TargetLabels,
    corpus: Corpus,
    folds: Folds,
    groups: np.ndarray,
    targets: list[TargetLabels],
) -> tuple[Head, dict[str, Any]]:
    users = folds.tested(outcomes.labelled)
    words, fewer = corpus.whole.words, corpus.excerpts.words
    cut = users[(fewer[users] > 0) & (fewer[users] < words[users])]
    trials = Trials(
        np.append(users, cut),
        np.append(words[users], fewer[cut]),
        np.vstack([fitted.whole[users], fitted.excerpts[cut]]),
    )
    n_groups = len(np.unique(groups[users]))
    untouched = fitted.untouched
    if fitted.fixed_rule:  # Its scores become probabilities only through calibration.
        untouched = calibrate(trials, outcomes, n_groups, fixed_rule=True).apply(untouched, words)
    verdict = assessment.judge(untouched, outcomes, folds, groups, len(targets))
    calibration = calibrate(trials, outcomes, n_groups, keep=verdict.keep, fixed_rule=fitted.fixed_rule)
    calibrated = replace(trials, scores=calibration.apply(trials.scores, trials.words))
    return Head(outcomes.target, 0, calibration), {
        "kind": outcomes.target.kind,
        "classes": list(outcomes.target.classes),
        **verdict.figures,
        "folds": fitted.chosen.get("folds", verdict.figures["folds"]),
        "chosen": fitted.chosen,
        "labels": assessment.describe_labels(outcomes, users),
        "reliability": assessment.reliability(calibrated.scores[: len(users)], outcomes, users),
        "subgroups": assessment.by_subgroup(untouched[users], outcomes, users, words[users], targets),
        "curve": assessment.by_words(calibrated, outcomes),
        "useful_words": assessment.useful_words(calibrated, outcomes),
    }
