"""Each kind of attribute, as SQL reads and scores it. A new kind is one more row of KINDS."""

from duckgower.compiler.kinds.base import Kind, Side
from duckgower.compiler.kinds.geometry import POINT, VECTOR
from duckgower.compiler.kinds.labels import QUALITATIVE
from duckgower.compiler.kinds.levels import DICHOTOMOUS, ORDINAL
from duckgower.compiler.kinds.numbers import CIRCULAR, QUANTITATIVE
from duckgower.compiler.kinds.sets import SET, TEXT

__all__ = ["KINDS", "Side"]

KINDS: dict[str, Kind] = {
    "quantitative": QUANTITATIVE,
    "circular": CIRCULAR,
    "ordinal": ORDINAL,
    "dichotomous": DICHOTOMOUS,
    "qualitative": QUALITATIVE,
    "set": SET,
    "text": TEXT,
    "point": POINT,
    "vector": VECTOR,
}
