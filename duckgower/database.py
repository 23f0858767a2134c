"""Our own SQL: the files in sql/, and a private DuckDB connection that evaluates expressions."""

from functools import cache
from importlib import resources

import duckdb
import pyarrow as pa


def fixed_sql(name: str) -> str:
    """The text of a file in sql/, such as `steps` or `jobs/knn`."""
    return resources.files("duckgower").joinpath("sql", f"{name}.sql").read_text("utf-8")


@cache
def job_names() -> list[str]:
    """Each job has a macro in sql/jobs/, and a module of the same name in duckgower/jobs/."""
    files = resources.files("duckgower").joinpath("sql", "jobs").iterdir()
    return sorted(file.name.removesuffix(".sql") for file in files)


@cache
def _scratch() -> duckdb.DuckDBPyConnection:
    # A UDF that queried the connection that called it would hang.
    return duckdb.connect(config={"threads": 1})


def evaluate(expression: str, values: pa.Array, column: str = "value") -> pa.Array:
    """One of our own SQL expressions over a column, for each of the values."""
    with _scratch().cursor() as cursor:
        relation = cursor.from_arrow(pa.table([values], names=[column]).__arrow_c_stream__())
        return pa.table(relation.project(expression)).column(0).combine_chunks()
