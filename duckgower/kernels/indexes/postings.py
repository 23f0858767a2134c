"""Posting lists: for each member of a set, bigram of a text or label, the rows that hold it.

Each leaf has its own lists. A posting stands for a whole block, and has a bit for each row.
"""

from typing import NamedTuple

import numpy as np

from duckgower.arrays import Bytes, Floats, Integers
from duckgower.kernels.jit import inlined
from duckgower.kernels.simd.lanes import LANES
from duckgower.rows import Rows

_LEAF_ROWS = LANES * LANES
_TOKENS = 1 << 32  # A token is a member or a label, which is a whole number below this.


class Postings(NamedTuple):
    sections: Integers
    """[listed rules · leaves + 1]: where the tokens of each rule's leaves start."""
    tokens: Integers
    """[lists], ascending within a section."""
    starts: Integers
    """[lists + 1]: where each token's postings start."""
    blocks: Bytes
    """[postings]: the block's lane in its leaf."""
    rows: Integers
    """[postings]: as bits, the block's rows that hold the token."""


class Lists(NamedTuple):
    """The lists of one rule in some consecutive leaves, with counts in place of offsets."""

    per_leaf: Integers
    tokens: Integers
    per_token: Integers
    blocks: Bytes
    rows: Integers


def set_sizes(rows: Rows, values: Floats) -> Integers:
    """0 for a gap."""
    sets = np.nan_to_num(values).astype(np.int64)
    return rows.offsets[sets + 1] - rows.offsets[sets]


def members_of(rows: Rows, values: Floats) -> tuple[Integers, Integers]:
    """The members of all these sets, and for each the index of its set."""
    sizes = set_sizes(rows, values)
    owners = np.repeat(np.arange(len(values)), sizes)
    shifts = rows.offsets[np.nan_to_num(values).astype(np.int64)] - (np.cumsum(sizes) - sizes)
    return rows.members[np.arange(len(owners)) + shifts[owners]].astype(np.int64), owners


def _run_starts(keys: Integers) -> Integers:
    return np.flatnonzero(np.diff(keys, prepend=-1))


def invert(tokens: Integers, leaf: Integers, seat: Integers, leaves: int) -> Lists:
    """The lists for tokens held by rows, each given by its leaf and its block · LANES + lane."""
    keys = np.sort((leaf * _TOKENS + tokens) * _LEAF_ROWS + seat)
    firsts = _run_starts(keys // LANES)
    rows = np.bitwise_or.reduceat(1 << keys % LANES, firsts)
    lists, blocks = np.divmod(keys[firsts] // LANES, LANES)
    starts = _run_starts(lists)
    list_leaf, list_token = np.divmod(lists[starts], _TOKENS)
    per_leaf, per_token = (
        np.bincount(list_leaf, minlength=leaves),
        np.diff(starts, append=len(rows)),
    )
    return Lists(per_leaf, list_token, per_token, blocks.astype(np.uint8), rows)


def join_lists(parts: list[Lists]) -> Postings:
    """The parts come rule by rule, and for each rule in the order of the leaves."""
    nothing = np.empty(0, np.int64)
    empty = Lists(nothing, nothing, nothing, np.empty(0, np.uint8), nothing)
    per_leaf, tokens, per_token, blocks, rows = map(np.concatenate, zip(empty, *parts, strict=True))
    sections, starts = (np.append(0, np.cumsum(counts)) for counts in (per_leaf, per_token))
    return Postings(sections, tokens, starts, blocks, rows)


@inlined
def postings_of(postings: Postings, section: int, token: int) -> tuple[int, int]:
    """Where a token's postings in one section start and stop."""
    at = np.uint64(postings.sections[section])
    count = np.uint64(postings.sections[section + 1]) - at
    while count > 1:  # A binary search with no branch to mispredict.
        half = count >> np.uint64(1)
        at += half * np.uint64(postings.tokens[at + half] <= token)
        count -= half
    if count == 0 or postings.tokens[at] != token:
        return 0, 0
    return postings.starts[at], postings.starts[at + np.uint64(1)]
