"""Finds the texts that stand for a gap, such as NA."""

import re

from duckgower.reading.columns import Column
from duckgower.reading.text import GAP_MARKERS
from duckgower.schema.evidence import Texts, name_words

_ERROR_CELL = r"#¡?[A-ZÁÉÓÜ/ ]+0?[!?]|#N/?[ABDV]|#{3,}|Err:5\d\d"  # in any language
MARKER = "|".join([*map(re.escape, GAP_MARKERS), _ERROR_CELL, r"\\N|\((?:null|blank)\)"])
"""A gap in any column."""

DASH = "[-.\u2013\u2014_*?/]{1,4}"
"""A gap among numbers. Among labels it may be one of them, as - is beside +."""
_ABBREVIATION = (
    r"(?i:n[./]? ?[acdrs]\.?|[ks][./] ?[ad]\.?|nan|null|None|0000-00-00[ 0:]*"
    r"|\.[a-z]|:(?: ?[a-z]{1,2})?|\([a-z]{1,2}\)|\[[a-z]\]|…)"  # as statistical offices write gaps
)
GAP_WORD = (
    r"(?i:unknown|unk|missing|none|nil|blank|empty|error|undefined|refused|pending|tb[acd]|dk|x+"
    r"|don't know|no (?:data|answer|response|value)|prefer not to \w+|not \w+"
    r"|unbekannt|keine angabe|inconnue?|desconocido|sin datos?)"
)
"""A gap among numbers, though `none` may as well mean 0. So it gets a warning."""
NUMBER_GAP = "|".join([MARKER, DASH, _ABBREVIATION, GAP_WORD])

_COUNTRIES = (
    "A[DEFGILMNOQRSTUWXZ]|B[ABDEFGHIJLMNOQRSTVWYZ]|C[ACDFGHIKLMNORUVWXYZ]|D[EJKMOZ]|E[CEGHRSTU]"
    "|F[IJKMOR]|G[ABDEFGHILMNPQRSTUWY]|H[KMNRTU]|I[DELMNOQRST]|J[EMOP]|K[EGHIMNPRWYZ]"
    "|L[ABCIKRSTUVY]|M[ACDEFGHKLMNOPQRSTUVWXYZ]|N[ACEFGILOPRUZ]|O[CM]|P[AEFGHKLMNRSTWY]|QA"
    "|R[EOSUW]|S[ABCDEGHIJKLMNORSTVXYZ]|T[CDFGHJKLMNORTVWZ]|U[AGKMSYZ]|V[ACEGINU]|W[FS]|Y[ET]"
    "|Z[AMW]"
)
"""The two-letter codes of ISO 3166, with UK and those of the continents."""
_REGIONS = r"EMEA|APAC|LATAM|EU"


def find_markers(column: Column, pattern: str = MARKER) -> tuple[str, ...]:
    """The texts in a column that stand for a gap."""
    return tuple(sorted(Texts.of(column).matching(pattern).to_list())) if column.is_text else ()


def na_may_be_a_label(column: Column) -> bool:
    """Among codes of countries it may be Namibia, and among those of regions North America."""
    if not column.is_text or re.search(r"\b(state|province)\b", name_words(column.name)):
        return False
    labels = Texts.of(column).sample()
    labels = labels.where(~labels.matches(f"{MARKER}|NO|SI"))
    are_countries = len(labels.matching(_COUNTRIES)) > 0.75 * len(labels)
    return are_countries or len(labels.matching(_REGIONS)) > 0


def gap_markers(column: Column, judge: Column, levels: tuple[str, ...] | None = None) -> list[str]:
    """The markers among labels that are neither levels nor, by the labels of `judge`, a code."""
    markers = [marker for marker in find_markers(column) if marker not in (levels or ())]
    others = [marker for marker in markers if marker.strip() != "NA"]
    return others if others != markers and not levels and na_may_be_a_label(judge) else markers
