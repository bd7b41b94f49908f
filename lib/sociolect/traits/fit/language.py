"""Training one language's model: plan, fit, score out of fold, and assess."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sociolect.settings.traits import LearningOptions
from sociolect.tables import SMALLEST_GROUP
from sociolect.traits.assess.assessment import Assessment, assess
from sociolect.traits.assess.drift import Markers, fit_markers, log_post_lengths
from sociolect.traits.assess.explanation import Explanation, shared_words
from sociolect.traits.assess.figures import Grouping, LanguageFigures, TargetFigures
from sociolect.traits.fit.corpus import Corpus
from sociolect.traits.fit.ensemble import fit_ensemble
from sociolect.traits.fit.fitted import Fitted
from sociolect.traits.fit.out_of_fold import TrainingSample, hash_posts, score_out_of_fold, take_sample
from sociolect.traits.fit.plan import TrainingPlan, check_plan, make_plan
from sociolect.traits.fit.recipe import Recipe
from sociolect.traits.fit.sharing import fit_shareable
from sociolect.traits.fit.xrce import XrceRecipe
from sociolect.traits.labels import TargetLabels
from sociolect.traits.link import Link, mean_link
from sociolect.traits.members import Members, list_members, salt_for
from sociolect.traits.model import FoldModel, Head, LanguageModel

_FEWEST_WORDS = 10


@dataclass(frozen=True)
class TrainedLanguage:
    model: LanguageModel
    """With its fold models, even if it is to be shared."""
    figures: LanguageFigures
    plan: TrainingPlan
    scores: np.ndarray
    """The out-of-fold scores of the corpus's own users, before calibration."""


def train_language(
    corpus: Corpus, targets: Sequence[TargetLabels], given_groups: np.ndarray | None, options: LearningOptions
) -> TrainedLanguage:
    """A model for `targets`, and its figures."""
    frequencies = corpus.document_frequencies()
    plan = make_plan(corpus, frequencies, given_groups, options)
    for labels in targets:
        check_plan(plan, labels, options.group)
    fitted = _fit(corpus, frequencies, targets, plan, options)
    tested = score_out_of_fold(corpus, fitted.fold_scorers, plan.splits.folds)
    sample = take_sample(corpus, options.seed)
    explanation = _explanation(fitted, sample, corpus, plan)

    heads: list[Head] = []
    figures, fold_calibrations = {}, []
    for k, labels in enumerate(targets):
        first = heads[-1].outputs.stop if heads else 0
        outputs, links = (
            slice(first, first + labels.matrix.shape[1]),
            fitted.links.get(labels.target.name, []),
        )
        all_outputs = slice(first, first + links[0].n_scores) if links else outputs
        assessed = assess(
            tested.of_target(all_outputs, links, plan.splits.folds).trials(labels),
            labels,
            plan.splits,
            plan.groups,
            targets,
            fixed_rule=fitted.fixed_rule,
            shareable=options.shareable,
        )
        if links:
            assessed = _with_links(assessed, links)
        beats_baseline = assessed.figures.beats_baseline
        heads.append(Head(labels.target, first, assessed.calibration, beats_baseline, assessed.reference))
        fold_calibrations.append(assessed.fold_calibrations)
        figures[labels.target.name] = replace(
            _explained(assessed.figures, labels, explanation, outputs),
            chosen=fitted.chosen[k],
            folds=fitted.chosen[k].get("folds", assessed.figures.folds),
            before_sharing=fitted.before_sharing[k] if fitted.before_sharing else None,
        )

    has_label = np.logical_or.reduce([~np.isnan(labels.values[: corpus.n_own]) for labels in targets])
    quartiles = np.quantile(tested.words, [0.25, 0.5, 0.75])
    # However few words that is, users who wrote as much as the training users did are scored.
    min_words = int(np.clip(quartiles[0] // 2, 1, _FEWEST_WORDS))
    model = LanguageModel(
        fitted.scorer,
        tuple(heads),
        min_words,
        _markers(corpus, sample, targets),
        _members(corpus, plan, has_label),
        tuple(map(FoldModel, fitted.fold_scorers, zip(*fold_calibrations, strict=True), strict=True)),
    )
    sizes = np.bincount(plan.groups[: corpus.n_own])
    language_figures = LanguageFigures(
        users=int(has_label.sum()),
        added_users=len(corpus) - corpus.n_own,
        grouping=Grouping(options.group, int(sizes[sizes > 1].sum()), int((sizes > 1).sum())),
        word_quartiles=tuple(quartiles.tolist()),
        min_words=min_words,
        targets=figures,
        solver=None if options.recipe == "xrce" else "gram" if plan.by_gram else "passes",
        recovery=fitted.recovery,
    )
    return TrainedLanguage(model, language_figures, plan, tested.scores)


def _fit(
    corpus: Corpus,
    frequencies: np.ndarray,
    targets: Sequence[TargetLabels],
    plan: TrainingPlan,
    options: LearningOptions,
) -> Fitted:
    if options.recipe == "xrce":
        return XrceRecipe(corpus, options).fit(targets, plan.splits)
    recipe = Recipe(corpus, frequencies, options, by_gram=plan.by_gram)
    if options.shareable:
        return fit_shareable(recipe, targets, plan.splits, plan.groups, options.seed)
    return fit_ensemble(recipe, targets, plan.splits, plan.groups)


def _with_links(assessed: Assessment, links: Sequence[Link]) -> Assessment:
    folds = zip(assessed.fold_calibrations, links, strict=True)
    return replace(
        assessed,
        calibration=replace(assessed.calibration, link=mean_link(links)),
        fold_calibrations=tuple(replace(calibration, link=link) for calibration, link in folds),
    )


def _explanation(fitted: Fitted, sample: TrainingSample, corpus: Corpus, plan: TrainingPlan) -> Explanation:
    featuriser, names = corpus.featuriser, {}
    if not featuriser.annotator:
        names = shared_words(sample.vocabularies, plan.groups[sample.positions], featuriser.tokenizer)
    return Explanation(fitted.scorer, sample.features, featuriser.ranges, names)


def _explained(
    figures: TargetFigures, labels: TargetLabels, explanation: Explanation, outputs: slice
) -> TargetFigures:
    words = explanation.words(labels.target, outputs)
    for name, size in zip(labels.target.classes, labels.matrix.sum(axis=0), strict=False):
        if size < SMALLEST_GROUP:  # Its words would describe those few people.
            del words[name]
    return replace(figures, families=explanation.families(outputs), words=words)


def _markers(corpus: Corpus, sample: TrainingSample, targets: Sequence[TargetLabels]) -> Markers:
    families, max_posts = corpus.featuriser.ranges, corpus.featuriser.max_posts
    markers = fit_markers(
        sample.features,
        families.get("words") or next(iter(families.values())),
        [replace(labels, values=labels.values[sample.positions]) for labels in targets],
    )
    lengths = np.concatenate(list(corpus.map(lambda part: log_post_lengths(part.shard.summary, max_posts))))
    # Sorted, so that the sum does not depend on how the users were partitioned.
    return replace(markers, log_post_length=float(np.sort(lengths).mean()))


def _members(corpus: Corpus, plan: TrainingPlan, has_label: np.ndarray) -> Members:
    user_ids = corpus.roster.own.tolist()
    salt = salt_for(user_ids)
    return list_members(
        salt, user_ids, plan.splits.folds[: corpus.n_own], has_label, *hash_posts(corpus, salt)
    )
