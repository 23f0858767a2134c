"""Cuts texts into bigrams: pairs of neighbouring characters.

sql/bigram_text.sql defines what becomes of a text first. Running it on millions of texts would be
slow, so DuckDB is asked about each character once, and NumPy applies the answers.
"""

import sys
import unicodedata
from functools import cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from duckgower.arrays import Integers
from duckgower.database import evaluate, fixed_sql
from duckgower.reading.text import text_array

MAX_TEXT_LENGTH = 1_000_000
"""In characters. Long before this, all texts in one language have nearly the same bigrams."""

_SPACE, _DROPPED = ord(" "), -1
_CHARACTER_BITS = sys.maxunicode.bit_length()
_PAGE = 1024
"""How many characters DuckDB is asked about at a time. The first page holds Latin and Greek."""

_Characters = NDArray[np.int32]


@cache
def _table() -> _Characters:
    """What becomes of each character. 0 stands for one that DuckDB has not been asked about."""
    return np.zeros(sys.maxunicode + 1, np.int32)


def _ask(page: int) -> None:
    # Between two letters, a separator leaves a space and an accent leaves nothing.
    points = range(page * _PAGE, (page + 1) * _PAGE)
    probes = text_array([f"0{chr(point)}0" for point in points])
    answers = evaluate(fixed_sql("bigram_text"), probes).to_pylist()
    _table()[points] = [ord(each[1]) if len(each) > 2 else _DROPPED for each in answers]


def _simplified(characters: NDArray[np.unsignedinteger]) -> _Characters:
    simple = _table().take(characters)
    if simple.all():
        return simple
    for page in np.flatnonzero(np.bincount(characters[simple == 0].astype(np.int64) // _PAGE)):
        _ask(int(page))
    return _table().take(characters)


def _characters(texts: pa.LargeStringArray) -> tuple[NDArray[np.unsignedinteger], Integers]:
    """The code points of all texts in a row, and where each text starts, and the last one ends."""
    _, offset_bytes, text_bytes = texts.buffers()
    offsets = np.frombuffer(offset_bytes, np.int64, len(texts) + 1, 8 * texts.offset)
    utf8 = np.frombuffer(text_bytes or b"", np.uint8)[offsets[0] : offsets[-1]]
    offsets = offsets - offsets[0]
    if utf8.max(initial=0) < 0x80:
        return utf8, offsets
    whole = str(utf8.data, "utf-8")
    if unicodedata.is_normalized("NFC", whole):
        continuations = np.flatnonzero(utf8 >> 6 == 0b10)
        offsets -= np.searchsorted(continuations, offsets)
    else:  # Stripping accents also joins Korean letters into syllables.
        composed = [unicodedata.normalize("NFC", text) for text in texts.to_pylist()]
        whole, offsets = "".join(composed), np.cumsum([0, *map(len, composed)])
    return np.frombuffer(whole.encode("utf-32-le"), np.uint32), offsets


def bigrams(texts: pa.LargeStringArray) -> tuple[Integers, Integers]:
    """The bigrams of all texts in a row, each as one number, and how many each text has.

    A bigram may occur twice in a text. A text without a letter or a digit has none.
    """
    characters, offsets = _characters(texts)
    # With a space at each boundary, one space ends a text and begins the next.
    spaced = np.insert(_simplified(characters), offsets, _SPACE)
    boundaries = offsets + np.arange(len(offsets))
    if len(accents := np.flatnonzero(spaced == _DROPPED)):
        spaced = np.delete(spaced, accents)
        boundaries -= np.searchsorted(accents, boundaries)
    is_space = spaced == _SPACE
    is_blank = is_space[:-1] & is_space[1:]
    pairs = spaced[:-1].astype(np.int64) << _CHARACTER_BITS | spaced[1:]
    boundaries -= np.searchsorted(np.flatnonzero(is_blank), boundaries)
    return pairs[~is_blank], boundaries[1:] - boundaries[:-1]
