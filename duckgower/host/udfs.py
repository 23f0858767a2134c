"""The Python functions that the macros call, with their SQL types.

They are module-level, because DuckDB crashes on a callable that was freed. They import the rest
of the package on first use, so that `register` stays quick. They return our errors as text for
SQL's error(), because DuckDB wraps an exception in Python's own words and a traceback.
"""

from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from duckgower.arrays import to_arrow, to_numpy
from duckgower.database import fixed_sql, job_names
from duckgower.errors import GowerError
from duckgower.host.interrupts import listen, uninterrupted
from duckgower.reading.text import text_array

_SCORES = (
    "similarity DOUBLE, lower_bound DOUBLE, upper_bound DOUBLE, corrected DOUBLE, compared INTEGER"
)


def _result_columns(job: str) -> str:
    """What a job's Python half returns, which its SQL half declares in a comment."""
    declaration = fixed_sql(f"jobs/{job}").partition("-- result:")[2].partition("\n\n")[0]
    return declaration.replace("--", "")


_RESULTS = {job: _result_columns(job) for job in job_names()}
_STEP = """STRUCT(handle BIGINT, step BIGINT, returned BIGINT, is_last BOOLEAN, wanted VARCHAR[][],
    doubtful VARCHAR[][])"""
_TAKEN = "STRUCT(token BIGINT, {})".format(
    ", ".join(f'"{name}" STRUCT({fields})[]' for name, fields in _RESULTS.items())
)
_EXPLANATION = """STRUCT(attribute VARCHAR, weight DOUBLE, comparable BOOLEAN, similarity DOUBLE,
    lower_bound DOUBLE, upper_bound DOUBLE)[]"""


class Udf(NamedTuple):
    function: Callable[..., pa.Array]
    returns: str


UDFS: dict[str, Udf] = {}


def _add(name: str, function: Callable[..., pa.Array], returns: str) -> None:
    UDFS[name] = Udf(partial(uninterrupted, function), returns)


@cache
def _sessions() -> Any:
    return import_module("duckgower.host.sessions")


@cache
def _scalars() -> Any:
    return import_module("duckgower.host.scalars")


def _struct(**fields: pa.Array) -> pa.StructArray:
    return pa.StructArray.from_arrays(list(fields.values()), list(fields))


def _whole(chunked: pa.ChunkedArray) -> pa.Array:
    return chunked.chunk(0) if chunked.num_chunks == 1 else chunked.combine_chunks()


def _one(value: Any) -> pa.Array:
    return to_arrow(np.array([value]))


def _udf(name: str, returns: str) -> Callable[..., Any]:
    """Register a function of Arrow arrays. In SQL it returns STRUCT(result, problem)."""

    def register(compute: Callable[..., pa.Array]) -> Callable[..., pa.Array]:
        def function(*chunked: pa.ChunkedArray) -> pa.Array:
            arguments, rows = map(_whole, chunked), len(chunked[0])
            try:
                return _struct(result=compute(*arguments), problem=pa.nulls(rows, pa.string()))
            except GowerError as error:
                problem = text_array([str(error)]).take(to_arrow(np.zeros(rows, np.int64)))
                return _struct(result=pa.nulls(rows), problem=problem)

        _add(name, function, f"STRUCT(result {returns}, problem VARCHAR)")
        return compute

    return register


def _lists(items: pa.Array, *sizes: int) -> pa.Array:
    return pa.LargeListArray.from_arrays(to_arrow(np.cumsum([0, *sizes])), items)


def _names_by_side(sides: list[list[str]]) -> pa.Array:
    names = text_array([name for side in sides for name in side])
    return _lists(_lists(names, *map(len, sides)), len(sides))


def _only(values: pa.Array | pa.ChunkedArray) -> Any:
    if len(values) > 1:
        raise GowerError(
            "a gower table macro cannot run once for each outer row; store its result in a table, "
            "or use IN or a join in place of the correlated subquery"
        )
    return values[0].as_py()


@_udf("_gower_advance", _STEP)
def _advance(handle: pa.Array, returned: pa.Array, call: pa.Array, *_loaded: pa.Array) -> pa.Array:
    step = _sessions().advance(_only(handle), _only(returned), call[0])
    return _struct(
        handle=_one(step.handle),
        step=_one(step.number),
        returned=_one(step.returned),
        is_last=_one(step.is_last),
        wanted=_names_by_side([loader.names for loader in step.loaders]),
        doubtful=_names_by_side([loader.doubtful for loader in step.loaders]),
    )


def _take(*chunked: pa.ChunkedArray) -> pa.Array:
    token, job, table = _sessions().take(*map(_only, chunked))
    results = dict.fromkeys(_RESULTS, pa.nulls(1))
    if table:
        rows = _struct(**{name: _whole(table[name]) for name in table.column_names})
        results[job] = _lists(rows, len(rows))
    return _struct(token=to_arrow(token), **results)


def _load(*chunked: pa.ChunkedArray) -> pa.Array:
    handle, side, positions, rows = map(_whole, chunked)
    numbers = to_numpy(positions)
    breaks = np.flatnonzero(numbers[1:] - numbers[:-1] != 1) + 1
    for start, stop in pairwise([0, *breaks.tolist(), len(numbers)]):
        _sessions().load(handle[0].as_py(), side[0].as_py(), int(numbers[start]), rows[start:stop])
    return positions


def _listen(*chunked: pa.ChunkedArray) -> pa.Array:
    query = chunked[0]
    return to_arrow(np.full(len(query), listen(query[0].as_py())))


_add("_gower_load", _load, "BIGINT")
_add("_gower_take", _take, _TAKEN)
_add("_gower_listen", _listen, "BIGINT")


@_udf("_gower_schema", "BIGINT")
def _schema(name: pa.Array, rows: pa.Array, function: pa.Array) -> pa.Array:
    digest = _scalars().remember_schema(name[0].as_py(), rows[0].as_py(), function[0].as_py())
    return to_arrow(np.full(len(rows), digest))


def _signature(*chunked: pa.ChunkedArray) -> pa.Array:
    number = _scalars().remember_signature(*(each[0].as_py() for each in chunked))
    return to_arrow(np.full(len(chunked[0]), number))


def _scalar(name: str) -> Callable[..., pa.Array]:
    return lambda *arguments: getattr(_scalars(), name)(*arguments)


def _measure(*chunked: pa.ChunkedArray) -> pa.Array:
    try:
        return _scalars().measure(*map(_whole, chunked))
    except GowerError:
        return pa.nulls(len(chunked[0]), pa.float64())


_add("_gower_signature", _signature, "BIGINT")
_add("_gower_measure", _measure, "DOUBLE")
_udf("_gower_compare", f"STRUCT({_SCORES})")(_scalar("compare"))
_udf("_gower_explain", _EXPLANATION)(_scalar("explain"))


@_udf("_gower_probabilistic_distance", "DOUBLE")
def _probabilistic_distance(*arguments: pa.Array) -> pa.Array:
    return _scalars().probabilistic_distance(*arguments)
