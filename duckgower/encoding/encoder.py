"""Encodes tables by their attributes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from duckgower.arrays import Floats
from duckgower.errors import Problems
from duckgower.reading.columns import Column
from duckgower.reading.labels import flags, label_codes, level_indexes, set_codes
from duckgower.reading.tables import Table
from duckgower.rows import RULE, Model, Rows, normalised
from duckgower.schema.attributes import Attribute
from duckgower.schema.scales import Logarithm, Lookup, Normal, Piecewise, Shape, Warp

_SPECIAL_KEYS = {
    **dict.fromkeys(("inf", "infinity"), 1.75e308),
    **dict.fromkeys(("-inf", "-infinity"), -1.75e308),
    **dict.fromkeys(("nan", "-nan"), 1.76e308),
}


def _warped(values: Floats, warp: Warp | None) -> Floats:
    match warp:
        case Logarithm():
            return np.log(values)
        case Normal(mean, stddev):
            from duckgower.kernels.normal import normal_cdf

            with np.errstate(over="ignore"):
                return normal_cdf((values - mean) / stddev)
        case Piecewise(points, cdf):
            return np.interp(values, points, cdf, left=0, right=1)
        case Lookup(places):
            return np.array([*places, np.nan])[np.nan_to_num(values, nan=-1).astype(np.int64)]
    return values


def read_values(attribute: Attribute, column: Column) -> Floats:
    """The numbers, level indexes or flags of a column that is neither labels nor sets."""
    if attribute.levels and attribute.kind in ("ordinal", "dichotomous"):
        return level_indexes(column, attribute.levels, attribute.missing_values)
    if attribute.kind == "dichotomous":
        return flags(column, attribute.missing_values)
    return column.numbers(attribute.missing_values, attribute.format)


def _places(attribute: Attribute, column: Column) -> Floats:
    ruler, values = attribute.ruler, read_values(attribute, column)
    if isinstance(ruler.warp, Logarithm):
        column.refuse(values <= 0, "is not positive, as the log scale needs; use another scale")
    if ruler.shape == Shape.CIRCLE:
        return values - 2 * ruler.spread * np.floor(values / (2 * ruler.spread))
    return _warped(values, ruler.warp)


def _rule(attribute: Attribute) -> tuple[Any, ...]:
    ruler = attribute.ruler
    first, last = 0.0, 2 * ruler.spread
    if ruler.domain:
        first, last = _warped(np.array(ruler.domain), ruler.warp)
    return (
        *(ruler.shape, attribute.weight, attribute.power, min(1 / ruler.spread, 1e308)),
        *(first, last, 0, 0, 0, ruler.domain is not None),
        *(ruler.shape in (Shape.FLAG, Shape.SET), attribute.compares_gaps),
    )


def attribute_rules(attributes: Sequence[Attribute], keys: int = 0) -> NDArray[Any]:
    key = (Shape.LABEL, 0, 1, 1, 0, 0, 0, 0, 0, False, False, False)
    return normalised(np.array([*map(_rule, attributes), *[key] * keys], RULE))


def _key_codes(columns: Sequence[Column]) -> list[Floats]:
    """As label codes, but under SQL's `=`, for which NaN and the infinities are values too."""
    codes = label_codes(columns)
    for each, column in zip(codes, columns, strict=True):
        if np.isnan(each).sum() > column.values.null_count:
            texts, indexes = column.texts
            specials = [_SPECIAL_KEYS.get(text, np.nan) for text in texts.to_pylist()]
            np.copyto(each, np.array([*specials, np.nan])[indexes], where=np.isnan(each))
    return codes


def encode(
    attributes: Sequence[Attribute],
    tables: Sequence[Table],
    subject: str,
    keys: Sequence[str] = (),
    limits: Mapping[str, float] | None = None,
) -> tuple[Model, list[Rows]]:
    """The model and each table's places. `keys` are columns that must be equal; they come last."""
    rules = attribute_rules(attributes, len(keys))
    places = [np.empty((len(rules), table.rows)) for table in tables]
    spans, members, ends = [np.empty(0)], [np.empty(0, np.int64)], [np.zeros(2, np.int64)]
    problems = Problems(subject)
    for index, attribute in enumerate(attributes):
        with problems.at(attribute.name):
            remedy = "correct the attribute's name, or leave it out with weight 0 or exclude"
            columns = [table.column(attribute.name, remedy) for table in tables]
            span = np.array(attribute.ruler.below)
            if attribute.kind == "qualitative":
                rows = label_codes(columns, attribute.missing_values)
            elif attribute.kind == "set":
                rows, items, offsets = set_codes(columns)
                earlier = sum(map(len, ends)) - 2
                rows = [np.where(each > 0, each + earlier, each) for each in rows]
                ends.append(offsets[2:] + sum(map(len, members)))
                members.append(items)
            else:
                rows = [_places(attribute, column) for column in columns]
            if len(span):
                rules["start"][index] = sum(map(len, spans))
                spans.append(span)
            for target, values in zip(places, rows, strict=True):
                target[index] = values
    for index, key in enumerate(keys, start=len(attributes)):
        with problems.at(f"match_on {key!r}"):
            codes = _key_codes([table.column(key) for table in tables])
            for target, values in zip(places, codes, strict=True):
                target[index] = values
    problems.check()
    pools = np.concatenate(ends), np.concatenate(members).astype(np.int32)
    return Model(rules, np.concatenate(spans)), [Rows(each, *pools) for each in places]
