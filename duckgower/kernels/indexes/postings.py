"""Posting lists: for each member of a set, bigram of a text or label, the rows that hold it.

A token, which is such a member or label, has a list for each leaf in which it occurs. A posting in
that list stands for a whole block, and has a bit for each of the block's rows.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Bytes, Floats, Integers
from duckgower.kernels.jit import inlined
from duckgower.kernels.references import by_reference
from duckgower.kernels.simd.lanes import LANES
from duckgower.rows import Rows
from duckgower.runs import ranges, runs
from duckgower.work import checkpoint

_LEAF_ROWS = LANES * LANES
_TOKENS = 1 << 32  # more than any rule has

LIST = np.dtype([("leaf", np.int32), ("length", np.int32), ("start", np.int64)])
"""One token's postings in one leaf."""


@by_reference
class Postings(NamedTuple):
    first_tokens: Integers
    """[listed rules + 1]: each rule's tokens are numbered on from those of the rule before."""
    first_lists: Integers
    """[tokens + 1]: where each token's lists start."""
    lists: NDArray[Any]
    """By token, and then by leaf."""
    blocks: Bytes
    """[postings]: the block's lane in its leaf."""
    rows: Integers
    """[postings]: as bits, the block's rows that hold the token."""


class Lists(NamedTuple):
    """The lists of one rule in some leaves, and their postings in the same order."""

    tokens: Integers
    leaves: Integers
    sizes: Integers
    blocks: Bytes
    rows: Integers


def set_sizes(rows: Rows, values: Floats) -> Integers:
    """0 for a gap."""
    sets = np.nan_to_num(values).astype(np.int64)
    return rows.offsets[sets + 1] - rows.offsets[sets]


def members_of(rows: Rows, values: Floats) -> tuple[Integers, Integers]:
    """The members of all these sets, and for each the index of its set."""
    sizes = set_sizes(rows, values)
    places = ranges(rows.offsets[np.nan_to_num(values).astype(np.int64)], sizes)
    return rows.members[places].astype(np.int64), np.repeat(np.arange(len(values)), sizes)


def invert(tokens: Integers, leaf: Integers, seat: Integers) -> Lists:
    """The lists for tokens held by rows, each given by its leaf and its block · LANES + lane."""
    keys = np.sort((leaf * _TOKENS + tokens) * _LEAF_ROWS + seat)
    firsts, _ = runs(keys // LANES)
    rows = np.bitwise_or.reduceat(1 << (keys & (LANES - 1)), firsts)
    lists, blocks = np.divmod(keys[firsts] // LANES, LANES)
    starts, sizes = runs(lists)
    leaves, tokens = np.divmod(lists[starts], _TOKENS)
    return Lists(tokens, leaves, sizes, blocks.astype(np.uint8), rows)


def join_lists(rules: list[list[Lists]]) -> Postings:
    """For each listed rule, its lists in the order of the leaves."""
    nothing = np.empty(0, np.int64)
    first_tokens, parts = [0], [Lists(nothing, nothing, nothing, np.empty(0, np.uint8), nothing)]
    for own in rules:
        parts += [each._replace(tokens=each.tokens + first_tokens[-1]) for each in own]
        first_tokens.append(first_tokens[-1] + max(each.tokens.max(initial=0) for each in own) + 1)
    tokens, leaves, sizes, blocks, rows = map(np.concatenate, zip(*parts, strict=True))
    del parts
    checkpoint()
    lists = np.empty(len(tokens), LIST)
    lists["leaf"], lists["length"], lists["start"] = leaves, sizes, np.cumsum(sizes) - sizes
    first_lists = np.append(0, np.cumsum(np.bincount(tokens, minlength=first_tokens[-1])))
    checkpoint()
    order = np.sort(tokens * len(tokens) + np.arange(len(tokens))) % max(1, len(tokens))
    return Postings(np.array(first_tokens), first_lists, lists[order], blocks, rows)


@inlined
def lists_from(postings: Postings, listed: int, token: int, leaf: int) -> tuple[int, int]:
    """Where a token's lists for this leaf and all later ones start and stop."""
    if not 0 <= token < postings.first_tokens[listed + 1] - postings.first_tokens[listed]:
        return 0, 0
    number = np.uint64(postings.first_tokens[listed] + token)
    start, stop = postings.first_lists[number], postings.first_lists[number + np.uint64(1)]
    count = stop - start
    while count:  # A binary search with no branch to mispredict.
        half = count >> 1
        is_earlier = postings.lists[np.uint64(start + half)].leaf < leaf
        start, count = start + is_earlier * (count - half), half
    return start, stop


@inlined
def postings_in(postings: Postings, listed: int, token: int, leaf: int) -> tuple[int, int]:
    """Where a token's postings in one leaf start and stop."""
    start, stop = lists_from(postings, listed, token, leaf)
    if start == stop or postings.lists[np.uint64(start)].leaf != leaf:
        return 0, 0
    found = postings.lists[np.uint64(start)]
    return found.start, found.start + found.length
