"""Puts the UDFs and macros into a DuckDB database."""

import threading
from os import PathLike
from string import Template
from typing import Any

import duckdb
import duckdb.func

from duckgower.database import fixed_sql, job_names
from duckgower.errors import GowerError
from duckgower.host.udfs import UDFS

_MACRO_FILES = ("scalars", "steps", *(f"jobs/{name}" for name in job_names()))
_MARK = "_duckgower"
"""An empty schema, by which we know our own catalog."""

_lock = threading.Lock()


def _is_in_transaction(con: duckdb.DuckDBPyConnection) -> bool:
    """Outside BEGIN and COMMIT, each statement is a transaction of its own."""
    # Not txid_current(), which fails where the current database is SQLite or DuckLake.
    first, second = (con.execute("SELECT current_transaction_id()").fetchall() for _ in range(2))
    return first == second


def _is_registered(con: duckdb.DuckDBPyConnection, catalog: str) -> bool:
    schemas = con.execute("SELECT database_name, schema_name FROM duckdb_schemas()").fetchall()
    taken = {(database.lower(), schema.lower()) for database, schema in schemas}
    if (catalog.lower(), _MARK) in taken:
        return True
    if any(catalog.lower() in names for names in taken):
        raise GowerError(
            f"a database or schema is already named {catalog!r}; choose another name for the "
            'functions, as in duckgower.register(con, catalog="gw")'
        )
    return False


def _create_udfs(con: duckdb.DuckDBPyConnection) -> None:
    for name, udf in UDFS.items():
        try:
            con.create_function(
                name,
                udf.function,
                None,
                con.sqltype(udf.returns),
                type=duckdb.func.PythonUDFType.ARROW,
                null_handling=duckdb.func.FunctionNullHandling.SPECIAL,
                side_effects=False,  # or DuckDB would repeat it for each outer row of a subquery
            )
        except (duckdb.CatalogException, duckdb.NotImplementedException):
            return  # The database has them already, for a catalog of another name.


def _macros(quoted_catalog: str) -> str:
    """The statements that create all macros. Any other `$name` in them stands for sql/name.sql."""
    template = Template("\n".join(map(fixed_sql, _MACRO_FILES)))
    included = {name: fixed_sql(name) for name in template.get_identifiers() if name != "gower"}
    return template.substitute(included, gower=quoted_catalog)


def register(
    con: duckdb.DuckDBPyConnection | None = None, catalog: str = "gower"
) -> duckdb.DuckDBPyConnection:
    """Make the gower.* functions available on a connection and its cursors, and return it.

    They live in an in-memory catalog, so nothing is written to the database. None means DuckDB's
    default connection.
    """
    con = con or duckdb.default_connection()
    with _lock:
        if _is_registered(con, catalog):
            return con
        if _is_in_transaction(con):
            raise GowerError(
                "cannot register inside an open transaction; call duckgower.register(con) "
                "before BEGIN, or after COMMIT"
            )
        _create_udfs(con)
        name = '"{}"'.format(catalog.replace('"', '""'))
        con.execute(f"ATTACH ':memory:' AS {name} (READ_WRITE)")
        con.execute(f"{_macros(name)}\nCREATE SCHEMA {name}.{_MARK}")
    return con


def connect(
    database: str | PathLike[str] = ":memory:", *args: Any, **kwargs: Any
) -> duckdb.DuckDBPyConnection:
    """Call duckdb.connect with these arguments, then `register`."""
    return register(duckdb.connect(database, *args, **kwargs))  # type: ignore[arg-type]
