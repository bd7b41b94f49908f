"""Fitting a model for each language, and accounting for every labelled user who is not in one."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as F
from threadpoolctl import threadpool_limits

from sociolect.errors import DataError
from sociolect.runtime.progress import say
from sociolect.runtime.publishing import Draft
from sociolect.settings.traits import LearningOptions
from sociolect.tables import Labels
from sociolect.text.language import UNDETERMINED
from sociolect.traits.features.featuriser import Featuriser
from sociolect.traits.fit.at_scale import Population
from sociolect.traits.fit.training import train_language
from sociolect.traits.labels import TargetLabels
from sociolect.traits.model import LanguageModel
from sociolect.traits.spark.counts import FEWEST_USERS, Counted, as_corpus, held_out, sample_users
from sociolect.traits.spark.passes import SparkPasses

Trained = tuple[LanguageModel, dict[str, Any]]


@dataclass(frozen=True)
class Labelled:
    counts: Counted
    labels: Labels


@dataclass
class Fitting:
    """One `train` job's users: its `own`, and those `added` by --augment."""

    own: Labelled
    added: Labelled | None
    featuriser: Featuriser
    options: LearningOptions
    draft: Draft
    dropped: Counter[str] = field(default_factory=Counter)
    skipped: dict[str, str] = field(default_factory=dict)

    def fit(self, found: pa.Table) -> dict[str, Trained]:
        """Each language's model and figures, from the summary of the users that were `found` in the posts."""
        labels = self.own.labels
        known = _labels_of(labels, found)
        has_label = ~np.isnan([known.encoded(target) for target in known.targets]).all(axis=0)
        has_words = (found["n_words"].to_numpy() > 0) & (found["lang"].to_numpy() != UNDETERMINED)
        self.dropped.update(no_posts=len(labels.table) - len(found), no_label=int((~has_label).sum()))
        self.dropped.update(no_words=int((has_label & ~has_words).sum()))
        usable, trained = found.filter(has_label & has_words), {}
        for lang in sorted(pc.unique(usable["lang"]).to_pylist()):
            if result := self._fit_language(lang, usable.filter(pc.field("lang") == lang)):
                trained[lang] = result
        if not trained:
            reasons = (
                "; ".join(f"{what}: {why}" for what, why in self.skipped.items()) or "nobody has any words"
            )
            raise DataError(
                f"{labels.source}: nothing can be learnt. A target needs {FEWEST_USERS} labelled users of one "
                f"language, with more than one class or value among them ({reasons})."
            )
        used = sum(figures["users"] for _, figures in trained.values())
        self.draft.counts["users"] = {
            "labelled": len(labels.table),
            "trained_on": used,
            "dropped": dict(+self.dropped),
        }
        self.draft.record["no_model_for"] = self.skipped
        return trained

    def _fit_language(self, lang: str, users: pa.Table) -> Trained | None:
        if len(users) < FEWEST_USERS:
            self.dropped["too_few_in_language"] += len(users)
            self._skip(lang, f"only {len(users)} labelled users")
            return None
        ids, room = users["user_id"].to_pylist(), self.options.driver_users
        fitting = sample_users(users, np.arange(len(users)), len(users), room, ids)
        if len(fitting) < len(users) and (self.options.recipe == "xrce" or self.added):
            say(f"{lang}: training on {len(fitting):,} of {len(users):,} users (--driver-users)")
            self.dropped["over_driver_users"] += len(users) - len(fitting)
            users = users.take(fitting)
        labels, more = self._with_added(_labels_of(self.own.labels, users), lang)
        targets, groups = self._trainable(labels, len(users), lang), _given_groups(labels, self.options.group)
        if not targets:
            self.dropped["no_target_to_learn"] += len(users)
            return None
        with self.draft.step(f"fitting {lang} on {len(users):,} users"):
            user_ids, population = users["user_id"].combine_chunks(), None
            if len(fitting) < len(users):
                held = held_out(users, targets, room, ids if groups is None else groups.tolist())
                everyone = np.arange(len(users)) if groups is None else groups
                passes = SparkPasses(
                    self.own.counts.frame.where(F.col("lang") == lang), user_ids, self.featuriser
                )
                population = Population(passes, targets, held, np.isin(everyone, everyone[held]))
                user_ids, targets = user_ids.take(held), [outcomes.take(held) for outcomes in targets]
                groups = None if groups is None else groups[held]
            corpus = as_corpus(self.own.counts.rows(user_ids), more, self.featuriser)
            # On small matrices BLAS's threads only wait for each other, and on a busy machine for long.
            with threadpool_limits(1 if len(users) < 1000 else None):
                return train_language(
                    corpus, targets, self.options, self.featuriser.ranges, groups, population
                )

    def _with_added(self, labels: Labels, lang: str) -> tuple[Labels, pa.Table | None]:
        """The labels followed by those of the added authors in this language, and these authors' rows."""
        if not self.added or not len(theirs := self.added.counts.summary().filter(pc.field("lang") == lang)):
            return labels, None
        table = _labels_of(self.added.labels, theirs).table
        table = table.select([name for name in labels.table.column_names if name in table.column_names])
        both = pa.concat_tables([labels.table, table], promote_options="default")
        return replace(labels, table=both), self.added.counts.rows(theirs["user_id"].combine_chunks())

    def _trainable(self, labels: Labels, n_own: int, lang: str) -> list[TargetLabels]:
        targets = []
        for target in labels.targets:
            outcomes = TargetLabels(target, labels.encoded(target)).present()
            values = outcomes.values[outcomes.labelled[outcomes.labelled < n_own]]
            if len(values) < FEWEST_USERS:
                self._skip(f"{lang} {target.name}", f"only {len(values)} labelled users")
            elif len(np.unique(values)) < 2:
                self._skip(f"{lang} {target.name}", "only one class or value")
            else:
                targets.append(outcomes)
        return targets

    def _skip(self, what: str, why: str) -> None:
        self.skipped[what] = why
        say(f"{what}: no model, with {why}")


def _labels_of(labels: Labels, users: pa.Table) -> Labels:
    rows = pc.index_in(users["user_id"], labels.table["user_id"].combine_chunks())
    return replace(labels, table=labels.table.take(rows))


def _given_groups(labels: Labels, group: str) -> np.ndarray | None:
    """Group numbers from a column of the labels. A user with an empty cell is a group of one."""
    if group in ("auto", "none"):
        return None
    cells = labels.table[group]
    numbers = pc.index_in(cells, pc.unique(cells).drop_null()).fill_null(-1).to_numpy()
    return np.where(numbers >= 0, numbers, len(numbers) + np.arange(len(numbers)))
