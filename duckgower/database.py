"""Our own SQL: the files in sql/, and a private DuckDB connection that evaluates expressions."""

from functools import cache
from pathlib import Path

import duckdb
import pyarrow as pa

_PACKAGE = Path(__file__).parent
SQL_FOLDER = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent / "sql"
"""Inside the package once it is installed, and beside it in a checkout."""


def fixed_sql(name: str) -> str:
    """The text of a file in sql/, such as `steps` or `jobs/knn`."""
    return (SQL_FOLDER / f"{name}.sql").read_text("utf-8")


@cache
def job_names() -> list[str]:
    """Each job has a macro in sql/jobs/, and a module of the same name in duckgower/jobs/."""
    return sorted(file.stem for file in (SQL_FOLDER / "jobs").glob("*.sql"))


@cache
def _scratch() -> duckdb.DuckDBPyConnection:
    # A UDF that queried the connection that called it would hang.
    return duckdb.connect(config={"threads": 1})


def evaluate(
    expression: str, values: pa.Array, column: str = "value", time_zone: str | None = None
) -> pa.Array:
    """One of our own SQL expressions over a column, for each of the values."""
    with _scratch().cursor() as cursor:
        if time_zone is not None:
            # Not as a parameter, for which DuckDB would import pandas.
            cursor.execute("SET SESSION TimeZone = '{}'".format(time_zone.replace("'", "''")))
        relation = cursor.from_arrow(pa.table([values], names=[column]).__arrow_c_stream__())
        return pa.table(relation.project(expression)).column(0).combine_chunks()
