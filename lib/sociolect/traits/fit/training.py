"""Training a model for each language, and accounting for every labelled user who is not in one."""

import hashlib
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from threadpoolctl import threadpool_limits

from sociolect.errors import DataError, SettingsError
from sociolect.runtime.progress import counted, say, warn
from sociolect.runtime.shards import LocalShards, Shards
from sociolect.settings.traits import LearningOptions
from sociolect.tables import EMBEDDING, OUT_OF_FOLD, SMALLEST_GROUP, Labels, Target
from sociolect.text.language import UNDETERMINED
from sociolect.traits.assess.figures import LanguageFigures
from sociolect.traits.features.featuriser import Featuriser
from sociolect.traits.features.rows import as_matrix
from sociolect.traits.features.shards import SUMMARY, UserShard
from sociolect.traits.fit.corpus import Corpus, Roster, Translated
from sociolect.traits.fit.language import TrainedLanguage, train_language
from sociolect.traits.fit.xrce import choice_for
from sociolect.traits.labels import TargetLabels
from sociolect.traits.model import LanguageModel

FEWEST_USERS = 20
_XRCE_WORDS_A_USER = 1_000  # The driver has room for the xrce counts of --driver-users users of this length.


@dataclass(frozen=True)
class LabelledUsers:
    """The users who are in both the posts and the labels."""

    shards: Shards[UserShard]
    labels: Labels
    found: pa.Table
    """Their `user_id`, `lang`, `n_posts` and `n_words`, sorted by id."""


@dataclass(frozen=True)
class Trained:
    targets: tuple[Target, ...]
    """Those that some language has a model for."""
    models: dict[str, LanguageModel]
    figures: dict[str, LanguageFigures]
    out_of_fold: pa.Table
    dropped: dict[str, int]
    """How many labelled users were not trained on, for each reason."""
    skipped: dict[str, str]
    """Why a language, or a target in a language, has no model."""


def check_labels(labels: Labels, options: LearningOptions) -> None:
    """Refuse, before any post is read, a target that cannot be learnt with these settings."""
    for name in options.xrce.keys() - {target.name for target in labels.targets}:
        raise SettingsError(f'--xrce names "{name}", which is not a target in {labels.source}.')
    for target in labels.targets:
        choice_for(target, options)
        if pc.count_distinct(labels.table[target.name]).as_py() < 2:
            raise DataError(
                f'{labels.source}: "{target.name}" has only one class or value, so there is nothing to learn. '
                "Add users with another, or leave it out of --targets."
            )


def find_users(shards: Shards[UserShard], labels: Labels) -> LabelledUsers:
    summaries = pa.Table.from_batches(shards.map(_summary), SUMMARY)
    return LabelledUsers(shards, labels, summaries.sort_by("user_id"))


@dataclass
class Training:
    """One job's users: its `own`, and the authors that --augment has `added`."""

    own: LabelledUsers
    featuriser: Featuriser
    options: LearningOptions
    added: LabelledUsers | None = None
    embeddings: pa.Table | None = None
    """`user_id` and `embedding`, for the fused recipe."""
    step: Callable[[str], AbstractContextManager[Any]] = nullcontext
    """Is entered with the name of each step."""
    _dropped: Counter[str] = field(default_factory=Counter)
    _skipped: dict[str, str] = field(default_factory=dict)

    def run(self) -> Trained:
        labels, found = self.own.labels, self.own.found
        has_label = _has_label(labels, found)
        has_words = (found["n_words"].to_numpy() > 0) & (found["lang"].to_numpy() != UNDETERMINED)
        self._dropped.update(no_posts=len(labels.table) - len(found), no_label=int((~has_label).sum()))
        self._dropped.update(no_words=int((has_label & ~has_words).sum()))
        shards: Shards[UserShard | Translated] = self.own.shards
        if self.added:
            shards = LocalShards(chain(shards.on_driver(), map(Translated, self.added.shards.on_driver())))

        trained: dict[str, tuple[TrainedLanguage, pa.Table]] = {}
        for lang in sorted(set(found["lang"].filter(has_label & has_words).to_pylist())):
            users = self._chosen(lang, found.filter(has_words & (found["lang"].to_numpy() == lang)))
            if users is not None and (result := self._train(lang, users, shards)):
                trained[lang] = result, users
        if not trained:
            reasons = "; ".join(f"{what}: {why}" for what, why in self._skipped.items())
            raise DataError(
                f"{labels.source}: nothing can be learnt. A target needs {FEWEST_USERS} labelled users of one "
                f"language, with more than one class or value among them ({reasons or 'nobody has any words'})."
            )
        return self._result(trained)

    def _chosen(self, lang: str, users: pa.Table) -> pa.Table | None:
        """The users of one language that its corpus has; None if they are too few."""
        has_label, room = _has_label(self.own.labels, users), self.options.driver_users
        if (n_labelled := int(has_label.sum())) < FEWEST_USERS:
            self._dropped["too_few_in_language"] += n_labelled
            self._skip(lang, f"only {counted(n_labelled, 'labelled user')}")
            return None
        is_xrce = self.options.recipe == "xrce"
        # Users without a label stay while there is room, so that --targets changes neither features nor folds.
        if len(users) <= room and not (is_xrce and len(_fitting(users, room)) < len(users)):
            return users
        users = users.filter(has_label)
        if is_xrce and len(sample := _fitting(users, room)) < n_labelled:
            say(f"{lang}: training on {len(sample):,} of {n_labelled:,} users (--driver-users)")
            self._dropped["over_driver_users"] += n_labelled - len(sample)
            return users.take(sample)
        return users

    def _train(
        self, lang: str, users: pa.Table, shards: Shards[UserShard | Translated]
    ) -> TrainedLanguage | None:
        labels, added = _labels_of(self.own.labels, users), users.slice(0, 0)
        groups = _given_groups(labels, self.options.group)
        if self.added:
            added = self.added.found.filter(pc.field("lang") == lang)
            theirs = _labels_of(self.added.labels, added).table
            theirs = theirs.select(
                [name for name in labels.table.column_names if name in theirs.column_names]
            )
            labels = replace(
                labels, table=pa.concat_tables([labels.table, theirs], promote_options="default")
            )
        targets = self._trainable(labels, len(users), lang)
        n_labelled = int(_has_label(self.own.labels, users).sum())
        if not targets:
            self._dropped["no_target_to_learn"] += n_labelled
            return None

        own_ids, added_ids = (pd.Index(table["user_id"].to_pylist(), object) for table in (users, added))
        words = np.append(users["n_words"].to_numpy(), added["n_words"].to_numpy())
        corpus = Corpus(
            shards, Roster(own_ids, added_ids, self._embeddings_of(users)), words, self.featuriser
        )
        # On small matrices BLAS's threads only wait for each other, and on a busy machine for long.
        with (
            self.step(f"fitting {lang} on {n_labelled:,} users"),
            threadpool_limits(1 if len(users) < 1000 else None),
        ):
            trained = train_language(corpus, targets, groups, self.options)
        self._dropped["no_target_to_learn"] += n_labelled - trained.figures.users
        return trained

    def _trainable(self, labels: Labels, n_own: int, lang: str) -> list[TargetLabels]:
        targets = []
        for target in labels.targets:
            values = labels.encoded(target)
            if self.options.shareable and target.classes:
                values = self._without_small_classes(values, n_own, f"{lang} {target.name}")
            known = values[:n_own][~np.isnan(values[:n_own])]
            if len(known) < FEWEST_USERS:
                self._skip(f"{lang} {target.name}", f"only {counted(len(known), 'labelled user')}")
            elif len(np.unique(known)) < 2:
                self._skip(f"{lang} {target.name}", "only one class or value")
            else:
                targets.append(TargetLabels(target, values).present())
        return targets

    def _without_small_classes(self, values: np.ndarray, n_own: int, what: str) -> np.ndarray:
        codes, sizes = np.unique(values[:n_own][~np.isnan(values[:n_own])], return_counts=True)
        if small := int(sizes[sizes < SMALLEST_GROUP].sum()):
            left_out = counted(small, "label")
            say(f"{what}: a shareable model leaves out {left_out} of classes under {SMALLEST_GROUP} users")
        return np.where(np.isin(values, codes[sizes >= SMALLEST_GROUP]), values, np.nan)

    def _embeddings_of(self, users: pa.Table) -> np.ndarray | None:
        if self.embeddings is None:
            return None
        rows = pc.index_in(users["user_id"], self.embeddings["user_id"].combine_chunks())
        vectors = self.embeddings[EMBEDDING.name].take(rows)
        if vectors.null_count:
            raise DataError("--embeddings lacks some of the labelled users. Embed the same posts.")
        return as_matrix(vectors, len(vectors[0]))

    def _skip(self, what: str, why: str) -> None:
        self._skipped[what] = why
        warn(f"{what}: no model, with {why}")

    def _result(self, trained: dict[str, tuple[TrainedLanguage, pa.Table]]) -> Trained:
        models = {lang: each.model for lang, (each, _) in trained.items()}
        heads = [head.target for model in models.values() for head in model.heads]
        targets = []
        for target in self.own.labels.targets:
            if theirs := [each for each in heads if each.name == target.name]:
                learnt = tuple(
                    name for name in target.classes if any(name in each.classes for each in theirs)
                )
                targets.append(replace(target, classes=learnt))
        tables = [_out_of_fold(each, users, self.own.labels, targets) for each, users in trained.values()]
        if self.options.shareable:
            models = {lang: replace(model, members=None, fold_models=()) for lang, model in models.items()}
        figures = {lang: each.figures for lang, (each, _) in trained.items()}
        out_of_fold = pa.concat_tables(tables).sort_by("user_id")
        return Trained(tuple(targets), models, figures, out_of_fold, dict(+self._dropped), self._skipped)


def _out_of_fold(
    trained: TrainedLanguage, users: pa.Table, labels: Labels, targets: list[Target]
) -> pa.Table:
    """Each labelled user's fold, group, labels and predictions: those that `score` gives them."""
    fields = [field for target in targets for field in (target.label_column, *target.columns)]
    known, has_label, tables = _labels_of(labels, users).table, _has_label(labels, users), []
    for fold in range(trained.plan.splits.n_folds):
        rows = np.flatnonzero((trained.plan.splits.folds[: len(users)] == fold) & has_label)
        some, model = users.take(rows), trained.model.for_fold(fold)
        columns = [
            some["user_id"],
            some["lang"],
            some["n_words"],
            np.full(len(rows), fold),
            trained.plan.groups[rows],
        ]
        for target in targets:
            predictions = model.columns([target], trained.scores[rows], some["n_words"].to_numpy())
            columns += [known[target.name].take(rows), *predictions]
        tables.append(pa.table(columns, schema=pa.schema([*OUT_OF_FOLD, *fields])))
    return pa.concat_tables(tables)


def _summary(shard: UserShard) -> pa.RecordBatch:
    return shard.summary


def _labels_of(labels: Labels, users: pa.Table) -> Labels:
    rows = pc.index_in(users["user_id"], labels.table["user_id"].combine_chunks())
    return replace(labels, table=labels.table.take(rows))


def _has_label(labels: Labels, users: pa.Table) -> np.ndarray:
    known = _labels_of(labels, users)
    return np.logical_or.reduce([~np.isnan(known.encoded(target)) for target in known.targets])


def _fitting(users: pa.Table, room: int) -> np.ndarray:
    """The positions of as many users as the xrce recipe has room for, chosen by a hash of their ids."""
    hashes = [hashlib.sha256(user_id.encode()).digest() for user_id in users["user_id"].to_pylist()]
    order = np.argsort(hashes, kind="stable")[:room]
    fitting = np.searchsorted(
        np.cumsum(users["n_words"].to_numpy()[order]), room * _XRCE_WORDS_A_USER, "right"
    )
    return np.sort(order[: max(int(fitting), FEWEST_USERS)])


def _given_groups(labels: Labels, group: str) -> np.ndarray | None:
    """Group numbers from a column of the labels. A user with an empty cell is a group of one."""
    if group in ("auto", "none"):
        return None
    cells = labels.table[group]
    numbers = pc.index_in(cells, pc.unique(cells).drop_null()).fill_null(-1).to_numpy()
    return np.where(numbers >= 0, numbers, len(numbers) + np.arange(len(numbers)))
