"""One user's predictions as sums of what each word and each feature family contributed.

A model is linear up to its calibration, which for one user stretches all the scores by one factor. So the
contributions are exact, not an approximation such as LIME's. Through a number's link they are integrated
gradients, which also add up to the prediction.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import regex
from scipy.special import softmax

from sociolect.tables import column
from sociolect.traits.features.featuriser import CleanedUsers, Featuriser
from sociolect.traits.features.ngrams import word_columns
from sociolect.traits.features.users import UserFeatures
from sociolect.traits.linear import CountInput, LinearMap
from sociolect.traits.model import Head, LanguageModel
from sociolect.xrce.features import count_features

EXPLANATION = pa.schema(
    [
        column("target", pa.string(), "What is predicted"),
        column("class", pa.string(), "The class whose score this is; null for a number"),
        column("family", pa.string(), "A family of features, or `baseline`"),
        column("feature", pa.string(), "One of the user's words; null for all the rest of the family"),
        column("contribution", pa.float64(), "Its part of the score"),
        column("score", pa.float64(), "The sum of the parts: the value, or the class's centred log odds"),
        column("prediction", pa.float64(), "The value, or the class's probability, as in the profiles"),
    ]
)
_TOKEN = regex.compile(r"[\p{L}\p{M}\p{N}_]+(?:'[\p{L}\p{M}\p{N}_]+)*|\X")
_ROUNDING = 1e-9


@dataclass(frozen=True)
class _Parts:
    """What each family and each named word adds to every score, before calibration."""

    families: dict[str, np.ndarray]
    words: dict[str, np.ndarray]
    family_of_words: str


def explain_user(
    user: CleanedUsers,
    embedding: np.ndarray | None,
    model: LanguageModel,
    featuriser: Featuriser,
    top: int,
) -> pa.Table:
    """The rows of `EXPLANATION` for a batch of one user, naming the `top` words that moved each score most."""
    features = replace(featuriser.count(user), embeddings=embedding)
    family_of_words = "surface" if featuriser.annotator else "words"
    families, words = _linear_parts(model.scorer, features, featuriser.ranges, _word_names(user, featuriser))
    parts = _Parts(families, words, family_of_words)
    scores = model.scorer.scores(features)[0]
    rows = [row for head in model.heads for row in _rows(head, scores, parts, user.words, top)]
    return pa.Table.from_pylist([dict(zip(EXPLANATION.names, row, strict=True)) for row in rows], EXPLANATION)


def _word_names(user: CleanedUsers, featuriser: Featuriser) -> dict[int, str]:
    """The user's words by their columns. Words whose hashes collide share a name, as they share a weight."""
    text = "\n".join(user.cleaned.to_pylist()).lower().replace("’", "'")
    words = pa.array(sorted({*_TOKEN.findall(text), *text.split()} - {" ", "\n"}), pa.string())
    if featuriser.annotator is None:
        columns = word_columns(words, featuriser.tokenizer)
    else:
        counts = count_features(words, user.languages[0], featuriser.annotator, ["surface"])
        is_one_token = np.diff(counts.indptr) == 1
        columns = np.where(is_one_token, np.append(counts.indices, -1)[counts.indptr[:-1]], -1)
    names = defaultdict(list)
    for word, at in zip(words.to_pylist(), columns.tolist(), strict=True):
        names[at].append(word)
    return {at: " / ".join(alike) for at, alike in names.items() if at >= 0}


def _linear_parts(
    scorer: LinearMap, features: UserFeatures, ranges: Mapping[str, range], names: Mapping[int, str]
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    families: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(scorer.bias)))
    words: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(scorer.bias)))
    for block in scorer.blocks:
        step = 1.0 if block.step is None else block.step
        if not isinstance(block.source, CountInput):
            part = block.source.vectors(features)[0] @ block.weights * step
            families[block.source.family][block.outputs] += part
            continue
        vector = block.source.vectors(features)
        terms = vector.data.astype(np.float64)[:, None] * block.weights[vector.indices] * step
        columns = block.source.weighting.columns[vector.indices]
        for family, span in ranges.items():
            if (is_member := (columns >= span.start) & (columns < span.stop)).any():
                families[family][block.outputs] += terms[is_member].sum(axis=0)
        for at in np.flatnonzero(np.isin(columns, list(names))):
            words[names[columns[at]]][block.outputs] += terms[at]
    return dict(families), dict(words)


def _rows(head: Head, scores: np.ndarray, parts: _Parts, n_words: np.ndarray, top: int) -> Iterator[tuple]:
    """For each class: the baseline, the words from the strongest down, and then the families."""
    own, link = scores[head.outputs], head.calibration.link
    origin = np.pad(head.calibration.origin, (0, len(own) - len(head.calibration.origin)))
    slopes = link.slopes(origin, own)[:, None] if link else np.eye(len(own))
    calibrated, at_origin = map(_centred, head.calibration.apply(np.array([own, origin]), n_words.repeat(2)))
    departure = _centred((own - origin) @ slopes)
    gain = (calibrated - at_origin) @ departure / max(departure @ departure, _ROUNDING**2)
    families = {name: gain * _centred(part[head.outputs] @ slopes) for name, part in parts.families.items()}
    words = {name: gain * _centred(part[head.outputs] @ slopes) for name, part in parts.words.items()}
    predictions = softmax(calibrated) if head.target.classes else calibrated

    for k, name in enumerate(head.target.classes or [None]):
        totals = {family: float(part[k]) for family, part in families.items() if part.any()}
        rows = [("baseline", None, calibrated[k] - sum(totals.values()))]
        effects = {word: float(part[k]) for word, part in words.items() if abs(part[k]) > _ROUNDING}
        for word in sorted(effects, key=lambda word: -abs(effects[word]))[:top]:
            rows.append((parts.family_of_words, word, effects[word]))  # type: ignore[arg-type]
            totals[parts.family_of_words] -= effects[word]
        rows += [(family, None, total) for family, total in totals.items()]
        yield from ((head.target.name, name, *row, calibrated[k], predictions[k]) for row in rows)


def _centred(scores: np.ndarray) -> np.ndarray:
    """Only the differences between classes matter."""
    return scores - scores.mean() if len(scores) > 1 else scores
