"""How far the posts that a model has scored were from its training posts.

`score` records that beside its table, for `estimate` to read. A frame has no record, and loses its attributes
in a join, so the model keeps what it measured, and knows the profiles again by their users.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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
        """The drift of the result that has most of these profiles, the latest of equals; None if none has any."""
        users = _hashes(profiles)
        shared = [int(np.isin(users, result.users).sum()) for result in self._results]
        return self._results[int(np.argmax(shared))].drift if any(shared) else None


def _hashes(profiles: pa.Table) -> np.ndarray:
    """The words tell one user's profiles apart, where they were scored on different posts."""
    keys = pc.binary_join_element_wise(
        *(profiles[name].cast(pa.string()) for name in ("user_id", "n_words")), " "
    )
    return salted("", keys.fill_null("").combine_chunks())
