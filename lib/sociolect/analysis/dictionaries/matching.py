"""Finding a dictionary's entries among tokens, as compiled loops. Each distinct token is looked up once."""

from typing import NamedTuple

import numpy as np

from sociolect.analysis.tokenized import Tokenized, first_slot
from sociolect.runtime.compiled import kernel

WILDCARD = 0x110000
"""The symbol for any characters. It is no code point."""


class Trie(NamedTuple):
    """Node 0 is the root. The arrays but `edges` have an element for each node."""

    edges: np.ndarray
    symbols: np.ndarray
    """The symbol that leads to the node."""
    values: np.ndarray
    """-1 where no path ends."""
    has_children: np.ndarray


class Entries(NamedTuple):
    """Numbered by rising precedence. Entry `i` adds `weights` to `columns`, from `starts[i]` to `starts[i + 1]`."""

    following: np.ndarray
    """Another entry with the same tokens, or -1."""
    leads: np.ndarray
    """How many tokens of context come first."""
    spans: np.ndarray
    """How many tokens the entry takes up."""
    overlaps: np.ndarray
    """Whether it counts wherever it matches, and takes no tokens from other entries."""
    starts: np.ndarray
    columns: np.ndarray
    weights: np.ndarray


class Patterns(NamedTuple):
    """A symbol of `sequences` is twice a node of `spellings`, plus one if the token is attached."""

    spellings: Trie
    sequences: Trie
    entries: Entries


def count_matches(tokens: Tokenized, patterns: Patterns, groups: np.ndarray, n_categories: int) -> np.ndarray:
    """Summed weights, groups x categories. Group `i` is the texts from `groups[i]` to `groups[i + 1]`."""
    matched, matched_starts = _match_types(tokens.type_points, tokens.type_starts, *patterns.spellings[:3])
    single, continues = _single_entries(matched, matched_starts, patterns.sequences)
    best, sums = np.empty(len(tokens.type_ids), np.int32), np.zeros((len(groups) - 1, n_categories))
    _look_up(single, tokens.type_ids, best)
    if continues.any():
        owners = np.repeat(np.arange(len(sums)), np.diff(groups))
        texts = tokens.type_ids, tokens.attached, tokens.starts, owners
        _match_sequences(*texts, matched, matched_starts, continues, *patterns[1:], best, sums)
    _add_best(best, tokens.starts[groups], patterns.entries, sums)
    return sums


@kernel
def edge_table(parents: np.ndarray, symbols: np.ndarray) -> np.ndarray:
    """A hash table in which edge `i` leads to node `i + 1`. A row is a key and a node, or zeros."""
    table = np.zeros((4 << int(np.log2(len(parents))), 2), np.int64)
    for edge in range(len(parents)):
        key = (symbols[edge] << 32) | parents[edge]
        slot = first_slot(np.uint64(key), len(table))
        while table[slot, 1]:
            slot = (slot + 1) & (len(table) - 1)
        table[slot, 0], table[slot, 1] = key, edge + 1
    return table


@kernel
def _child(edges: np.ndarray, node: int, symbol: int) -> int:
    """The node that `symbol` leads to, or 0."""
    key = (np.int64(symbol) << 32) | node
    slot = first_slot(np.uint64(key), len(edges))
    while edges[slot, 1] and edges[slot, 0] != key:
        slot = (slot + 1) & (len(edges) - 1)
    return edges[slot, 1]


@kernel
def _match_types(
    points: np.ndarray, starts: np.ndarray, edges: np.ndarray, symbols: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The nodes of the patterns that each type matches, and where each type's start. Runs the trie as an NFA."""
    wild_child = np.array([_child(edges, node, WILDCARD) for node in range(len(values))])
    states, reached = np.empty(len(values), np.int64), np.empty(3 * len(values), np.int64)
    added_at = np.full(len(values), -1, np.int64)
    matched, matched_starts = [np.int64(0) for _ in range(0)], np.zeros(len(starts), np.int64)
    for number in range(len(starts) - 1):
        states[0], states[1], n_states = 0, wild_child[0], 1 + (wild_child[0] > 0)
        for at in range(starts[number], starts[number + 1]):
            n_reached = 0
            for k in range(n_states):
                node = states[k]
                child = _child(edges, node, points[at])
                reached[n_reached] = child
                reached[n_reached + 1] = wild_child[child] if child else 0
                reached[n_reached + 2] = node if symbols[node] == WILDCARD else 0
                n_reached += 3
            n_states = 0
            for k in range(n_reached):
                if reached[k] and added_at[reached[k]] != at:
                    added_at[reached[k]], states[n_states] = at, reached[k]
                    n_states += 1
            if not n_states:
                break
        for k in range(n_states):
            if values[states[k]] >= 0:
                matched.append(states[k])
        matched_starts[number + 1] = len(matched)
    return np.array(matched), matched_starts


@kernel
def _single_entries(
    matched: np.ndarray, matched_starts: np.ndarray, sequences: Trie
) -> tuple[np.ndarray, np.ndarray]:
    """For each type, the best entry of one token or -1, and whether a longer entry starts with it."""
    best, continues = (
        np.full(len(matched_starts) - 1, -1, np.int32),
        np.zeros(len(matched_starts) - 1, np.bool_),
    )
    for number in range(len(best)):
        for k in range(matched_starts[number], matched_starts[number + 1]):
            node = _child(sequences.edges, 0, 2 * matched[k])
            if node:
                best[number] = max(best[number], sequences.values[node])
                continues[number] |= sequences.has_children[node]
    return best, continues


@kernel
def _look_up(values: np.ndarray, positions: np.ndarray, found: np.ndarray) -> None:
    """Fill `found` with `values[positions]`, for which NumPy would first widen all the positions."""
    for at in range(len(positions)):
        found[at] = values[np.uint32(positions[at])]


@kernel
def _match_sequences(
    type_ids: np.ndarray,
    attached: np.ndarray,
    starts: np.ndarray,
    owners: np.ndarray,
    matched: np.ndarray,
    matched_starts: np.ndarray,
    continues: np.ndarray,
    sequences: Trie,
    entries: Entries,
    best: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Offer each entry of several tokens to `best`, where it counts. One that overlaps is added at once."""
    edges, _, last_entries, has_children = sequences
    following, leads, _, overlaps, weight_starts, columns, weights = entries
    pending = np.empty((len(last_entries), 2), np.int64)  # A stack of nodes, each with its next token.
    for text in range(len(owners)):
        end = starts[text + 1]
        for start in range(starts[text], end):
            if not continues[np.uint32(type_ids[np.uint64(start)])]:
                continue
            pending[0, 0], pending[0, 1], n_pending = 0, start, 1
            while n_pending:
                n_pending -= 1
                node, at = pending[n_pending, 0], pending[n_pending, 1]
                # An attached token fits either way, since a space in a term only parts its tokens.
                first, last = 2 * matched_starts[type_ids[at]], 2 * matched_starts[type_ids[at] + 1]
                for k in range(first, last, 1 if attached[at] and at > start else 2):
                    child = _child(edges, node, 2 * matched[k // 2] + k % 2)
                    if child and has_children[child] and at + 1 < end:
                        pending[n_pending, 0], pending[n_pending, 1] = child, at + 1
                        n_pending += 1
                    entry = last_entries[child]
                    while entry >= 0:
                        if overlaps[entry]:
                            for w in range(weight_starts[entry], weight_starts[entry + 1]):
                                sums[owners[text], columns[w]] += weights[w]
                        else:
                            best[start + leads[entry]] = max(best[start + leads[entry]], entry)
                        entry = following[entry]


@kernel
def _add_best(best: np.ndarray, starts: np.ndarray, entries: Entries, sums: np.ndarray) -> None:
    """From left to right, let each token's `best` entry take its tokens, and add its weights to the row's sums.

    Entries are tallied first, in a loop with no branch to mispredict. There, 0 stands for no entry.
    """
    weight_starts, columns, weights = entries.starts, entries.columns, entries.weights
    spans = np.append(0, entries.spans).astype(np.uint32)
    tally, seen = np.zeros(len(spans), np.uint32), np.empty(len(spans) + 1, np.uint32)
    for row in range(len(sums)):
        n_seen = free = np.uint64(0)  # `free` is the first token that no entry has taken.
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            if at >= free:
                number = np.uint32(best[at] + 1)
                free, seen[n_seen] = at + spans[number], number
                n_seen += np.uint64(tally[number] == 0)
                tally[number] += 1
        for number in seen[:n_seen]:
            if number:
                for w in range(np.uint64(weight_starts[number - 1]), np.uint64(weight_starts[number])):
                    sums[row, np.uint64(columns[w])] += tally[number] * weights[w]
            tally[number] = 0
