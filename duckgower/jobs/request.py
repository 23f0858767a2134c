"""The arguments of a table macro, checked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from duckgower.errors import GowerError, suggest
from duckgower.schema.attributes import MEASURES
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
    method: str = "knn"
    clusters: int = 1
    seed: int = 0


def _refusal(name: str, value: object, remedy: str) -> GowerError:
    shown = "NULL" if value is None else repr(value) if isinstance(value, str) else value
    return GowerError(f"{name} is {shown}; {remedy}")


def _as_float(value: Any) -> float:
    is_number = (
        isinstance(value, Decimal) or hasattr(value, "__index__") or isinstance(value, float)
    )
    return float(value) if is_number and not isinstance(value, bool) else float("nan")


def _whole(least: int) -> Callable[[str, Any], int]:
    def check(name: str, value: Any) -> int:
        if not (_as_float(value).is_integer() and value >= least):
            raise _refusal(name, value, f"use a whole number of at least {least}")
        return int(value)

    return check


def _share(name: str, value: Any) -> float:
    if not 0 <= _as_float(value) <= 1:
        raise _refusal(name, value, f"use a number from 0 to 1, such as {name} := 0.9")
    return float(value)


def _choice(*choices: str) -> Callable[[str, Any], str]:
    def check(name: str, value: Any) -> str:
        word = str(value).strip().lower()
        if word not in choices:
            raise _refusal(name, value, suggest(word, choices))
        return word

    return check


def _name(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise _refusal(name, value, "use the name of a column, in single quotes")
    return value


def _names(name: str, value: Any) -> tuple[str, ...]:
    names = [] if value is None else value if isinstance(value, list | tuple | set) else [value]
    if not all(isinstance(each, str) for each in names):
        raise _refusal(name, value, "use a list of column names, like ['a', 'b']")
    return tuple(names)


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "k": _whole(1),
    "clusters": _whole(1),
    "seed": _whole(0),
    "threshold": lambda name, value: None if value is None else _share(name, value),
    "min_overlap": _share,
    "measure": _choice(*MEASURES),
    "method": _choice("knn", "deodata"),
    "target": _name,
    "match_on": _names,
    "exclude": _names,
}


def schema_subject(schema: str) -> str:
    return f'schema "{schema}"'


def parse_request(
    arguments: Mapping[str, Any],
    schema: str | None,
    schema_rows: list[dict[str, Any]] | None,
    threads: int,
) -> Request:
    checked = {name: _CHECKS[name](name, value) for name, value in arguments.items()}
    if schema is None:
        return Request("the inferred schema", None, threads, **checked)
    subject = schema_subject(schema)
    return Request(subject, parse_schema(schema_rows, subject), threads, **checked)
