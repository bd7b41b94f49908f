"""How far the posts that a model has scored were from its training posts.

`score` records that beside its table, for `estimate` to read. A frame has no record, and loses its attributes
in a join, so the model keeps what it measured, and knows the profiles again by their users.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sociolect.tables import SMALLEST_GROUP
from sociolect.traits.assess.drift import is_unlike_training
from sociolect.traits.members import salted

Drift = dict[str, dict[str, float]]
"""For each language, what `Markers.measure` gave."""

_REMEMBERED = 32


@dataclass(frozen=True)
class _Scored:
    users: np.ndarray
    drift: Drift


class DriftLog:
    """The drift of a model's latest results in this process."""

    def __init__(self) -> None:
        self._results: deque[_Scored] = deque(maxlen=_REMEMBERED)

    def add(self, profiles: pa.Table, drift: Drift) -> None:
        self._results.appendleft(_Scored(_hashes(profiles), drift))

    def find(self, profiles: pa.Table) -> Drift | None:
        """The drift of the results that these profiles came from; None if they are from none.

        Each user is from the latest result that has them. If a result of ten or more was unlike the training
        users, its drift is taken. Otherwise that of the result with the most users is.
        """
        users, sources = _hashes(profiles), []
        for result in self._results:
            if (theirs := np.isin(users, result.users)).any():
                sources.append((int(theirs.sum()), result.drift))
                users = users[~theirs]
        if not sources:
            return None
        sources.sort(key=lambda source: source[0])
        measures = [(n, lang, measured) for n, drift in sources for lang, measured in drift.items()]
        unlike = {
            lang: each for n, lang, each in measures if n >= SMALLEST_GROUP and is_unlike_training(each)
        }
        return {lang: each for _, lang, each in measures} | unlike


def _hashes(profiles: pa.Table) -> np.ndarray:
    """The words tell one user's profiles apart, where they were scored on different posts."""
    keys = pc.binary_join_element_wise(
        *(profiles[name].cast(pa.string()) for name in ("user_id", "n_words")), " "
    )
    return salted("", keys.fill_null("").combine_chunks())
