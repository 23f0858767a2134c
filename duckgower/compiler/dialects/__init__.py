"""What each engine spells in its own way."""

from duckgower.compiler.dialects.base import Dialect
from duckgower.compiler.dialects.duckdb import DuckDB
from duckgower.compiler.dialects.postgres import Postgres
from duckgower.compiler.dialects.spark import Spark
from duckgower.compiler.dialects.sqlite import SQLite

__all__ = ["DIALECTS", "Dialect"]

DIALECTS: dict[str, type[Dialect]] = {
    dialect.name: dialect for dialect in (DuckDB, Postgres, Spark, SQLite)
}
