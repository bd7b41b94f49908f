"""Finding accounts whose texts are unusually alike, which cross-validation must keep in one fold.

They may be one person's, or copies, or only friends. No label is looked at.
"""

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import csr_array

from sociolect.runtime.compiled import kernel
from sociolect.vectors.weighting import sparse_rows

_LONGEST_SIGNATURE, _SIGNATURE_ENTRIES = 1000, 24_000_000  # For one user, and for all.
_CANDIDATES_A_FEATURE, _COMPARISONS = 50, 1_000_000_000  # The least for one feature, and the aim for all.
_NEIGHBOURS = 8
_STANDS_OUT = 1.5  # Times the similarity of the two users' last neighbours.
_NEAR_DUPLICATE = 0.7
_LARGEST_CIRCLE = 8  # Of users who only stand out. Chains of such links would soon join everyone.


def signatures(counts: csr_array, frequencies: np.ndarray, n_users: int, columns: range) -> csr_array:
    """Each user's most distinctive features among `columns` that another user has too: tf-idf, at unit length."""
    longest = min(_LONGEST_SIGNATURE, max(_SIGNATURE_ENTRIES // n_users, 20))
    counts = counts[:, columns.start : columns.stop]
    users_with = frequencies[columns.start + counts.indices]
    values = (np.log((n_users + 1) / users_with) * (1 + np.log(counts.data))).astype(np.float32)
    # Positive floats sort as their bits do, and the column breaks ties.
    keys = (values.view(np.int32).astype(np.int64) << 32 | counts.indices) * (users_with > 1)
    rows = []
    for row in np.split(keys, counts.indptr[1:-1]):
        rows.append(np.sort(row[row > 0])[-longest:])
    sizes, keys = np.array([len(row) for row in rows]), np.concatenate(rows)
    values = (keys >> 32).astype(np.int32).view(np.float32)
    owners = np.repeat(np.arange(len(rows)), sizes)
    values /= np.sqrt(np.bincount(owners, np.square(values), len(rows)))[owners]
    return sparse_rows(np.append(0, np.cumsum(sizes)), keys.astype(np.int32), values, len(columns))


def find_groups(vectors: csr_array) -> np.ndarray:
    """A group number for each user, from their `signatures`.

    Two users are joined if they are near duplicates, or if they are far more alike than either is to
    their other neighbours (local scaling; Zelnik-Manor and Perona 2004).
    """
    n_users, columns = vectors.shape[0], vectors.tocsc()
    candidates = max(_COMPARISONS // max(vectors.nnz, 1), _CANDIDATES_A_FEATURE)
    neighbours, similarities = _nearest(
        vectors.indptr,
        vectors.indices,
        vectors.data,
        columns.indptr,
        columns.indices,
        columns.data,
        candidates,
    )
    background = similarities[:, -1].clip(max(np.median(similarities[:, -1]) / 2, 0.02))
    ratios = similarities / np.sqrt(background[:, None] * background[neighbours])
    duplicates = similarities >= _NEAR_DUPLICATE
    users, ranks = np.nonzero(duplicates | (ratios >= _STANDS_OUT))

    groups = DisjointSet(range(n_users))
    most = max(n_users // 5, 2)  # A fold must be able to hold a group.
    for link in np.lexsort((-ratios[users, ranks], ~duplicates[users, ranks])):
        user, rank = users[link], ranks[link]
        size = groups.subset_size(user) + groups.subset_size(neighbours[user, rank])
        if size <= (most if duplicates[user, rank] else min(most, _LARGEST_CIRCLE)):
            groups.merge(user, neighbours[user, rank])
    return np.unique([groups[user] for user in range(n_users)], return_inverse=True)[1]


@kernel
def _nearest(
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    column_starts: np.ndarray,
    column_rows: np.ndarray,
    column_values: np.ndarray,
    candidates: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's neighbours and its dot products with them, the nearest first.

    Only a column's first `candidates` rows are compared through it. A large family still finds those.
    """
    n_rows = len(indptr) - 1
    neighbours, nearest = (
        np.zeros((n_rows, _NEIGHBOURS), np.int32),
        np.zeros((n_rows, _NEIGHBOURS), np.float32),
    )
    products, touched = np.zeros(n_rows, np.float32), np.empty(n_rows + 1, np.int32)
    for row in range(n_rows):
        n_touched = 0
        for k in range(indptr[row], indptr[row + 1]):
            first = column_starts[indices[k]]
            for entry in range(first, min(first + candidates, column_starts[indices[k] + 1])):
                other = column_rows[entry]
                touched[n_touched] = other
                n_touched += products[other] == 0
                products[other] += values[k] * column_values[entry]
        for other in touched[:n_touched]:
            if other != row:
                _insert(other, products[other], neighbours[row], nearest[row])
            products[other] = 0
    return neighbours, nearest


@kernel
def _insert(other: int, product: float, neighbours: np.ndarray, nearest: np.ndarray) -> None:
    """Put a neighbour in its place among the descending `nearest`, if it has one."""
    place = len(nearest)
    while place > 0 and product > nearest[place - 1]:
        if place < len(nearest):
            neighbours[place], nearest[place] = neighbours[place - 1], nearest[place - 1]
        place -= 1
    if place < len(nearest):
        neighbours[place], nearest[place] = other, product
