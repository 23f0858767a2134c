"""The arguments of a table macro, checked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from typing import Any

from duckgower.errors import GowerError, suggest
from duckgower.measures import MEASURES
from duckgower.schema.entry import Entry
from duckgower.schema.parse import parse_schema


@dataclass(frozen=True)
class Request:
    subject: str
    """What errors call the schema."""
    entries: tuple[Entry, ...] | None
    threads: int
    k: int = 1
    measure: str = "similarity"
    threshold: float | None = None
    min_overlap: float = 0.0
    match_on: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    target: str | None = None
    kinds: Mapping[str, str] = field(default_factory=dict)
    """By column, as the user typed its name."""
    within: Mapping[str, float] = field(default_factory=dict)
    """By column: the greatest difference allowed. Times count in seconds, and points in km."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The arguments that the job checks in its own way."""


Check = Callable[[str, Any], Any]
"""Takes an argument's name and value. Returns the value as jobs use it, or raises."""


def _refusal(name: str, value: object, remedy: str) -> GowerError:
    shown = "NULL" if value is None else repr(value) if isinstance(value, str) else value
    return GowerError(f"{name} is {shown}; {remedy}")


def _as_float(value: Any) -> float:
    is_number = (
        isinstance(value, Decimal) or hasattr(value, "__index__") or isinstance(value, float)
    )
    return float(value) if is_number and not isinstance(value, bool) else float("nan")


def whole(least: int) -> Check:
    def check(name: str, value: Any) -> int:
        if not (_as_float(value).is_integer() and value >= least):
            raise _refusal(name, value, f"use a whole number of at least {least}")
        return int(value)

    return check


def share(name: str, value: Any) -> float:
    if not 0 <= _as_float(value) <= 1:
        raise _refusal(name, value, f"use a number from 0 to 1, such as {name} := 0.9")
    return float(value)


def choice(*choices: str) -> Check:
    def check(name: str, value: Any) -> str:
        word = str(value).strip().lower()
        if word not in choices:
            raise _refusal(name, value, suggest(word, choices))
        return word

    return check


def column_name(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise _refusal(name, value, "use the name of a column, in single quotes")
    return value


def _names(name: str, value: Any) -> tuple[str, ...]:
    names = [] if value is None else value if isinstance(value, list | tuple | set) else [value]
    if not all(isinstance(each, str) for each in names):
        raise _refusal(name, value, "use a list of column names, like ['a', 'b']")
    return tuple(names)


def optional(check: Check) -> Check:
    return lambda name, value: None if value is None else check(name, value)


def _by_column(name: str, value: Any, example: str) -> dict[str, Any]:
    """A struct, a dict, or a MAP, which Arrow hands over as a list of pairs."""
    is_map = isinstance(value, list) and all(isinstance(each, tuple) for each in value)
    cells = dict(value) if is_map else {} if value is None else value
    if not isinstance(cells, Mapping) or not all(isinstance(key, str) and key for key in cells):
        raise _refusal(name, value, f"name the columns in braces, like {example}")
    return dict(cells)


def _kinds(name: str, value: Any) -> dict[str, str]:
    kinds = _by_column(name, value, "{'ticket': 'qualitative'}")
    return {column: str(kind).strip() for column, kind in kinds.items()}


def _limit(name: str, value: Any) -> float:
    if isinstance(value, timedelta):
        limit = value.total_seconds()
    elif hasattr(value, "months"):  # Arrow's INTERVAL. As in DuckDB's epoch, a year has 365¼ days.
        years, months = divmod(value.months, 12)
        limit = (years * 365.25 + months * 30 + value.days) * 86400 + value.nanoseconds / 1e9
    else:
        limit = _as_float(value)
    if not limit >= 0:
        raise _refusal(name, value, "use a number of at least 0, or an INTERVAL for a time")
    return float(limit)


def _within(name: str, value: Any) -> dict[str, float]:
    limits = _by_column(name, value, "{'price': 5000, 'day': INTERVAL 90 DAY}")
    return {column: _limit(f"{name} {column!r}", limit) for column, limit in limits.items()}


_CHECKS: dict[str, Check] = {
    "k": whole(1),
    "threshold": optional(share),
    "min_overlap": share,
    "measure": choice(*MEASURES),
    "target": column_name,
    "match_on": _names,
    "exclude": _names,
    "kinds": _kinds,
    "within": _within,
}


def schema_subject(schema: str) -> str:
    return f'schema "{schema}"'


def parse_request(
    arguments: Mapping[str, Any],
    schema: str | None,
    schema_rows: list[dict[str, Any]] | None,
    threads: int,
    own_checks: Mapping[str, Check] | None = None,
) -> Request:
    """An argument in `own_checks` goes into `options`, and also into its field if it is given."""
    checks = _CHECKS | dict(own_checks or {})
    values = {name: checks[name](name, value) for name, value in arguments.items()}
    checked = {name: values[name] for name in _CHECKS if values.get(name) is not None}
    checked["options"] = {name: values.get(name) for name in own_checks or ()}
    if schema is None:
        return Request("the inferred schema", None, threads, **checked)
    subject = schema_subject(schema)
    return Request(subject, parse_schema(schema_rows, subject), threads, **checked)
