"""The command line: `duckgower sql` and `duckgower compile`."""

import argparse
import io
import os
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version

import duckdb

from duckgower.errors import GowerError
from duckgower.host.api import compile_expression, compile_schema
from duckgower.host.register import connect
from duckgower.measures import MEASURES

_FAILED, _INTERRUPTED, _PIPE_CLOSED = 1, 130, 141

_SQL_EXAMPLES = """examples:
  duckgower sql "FROM gower.fit('people.csv')"
  duckgower sql "COPY (FROM gower.fit('people.csv')) TO 'people_schema.csv'"
  duckgower sql "SELECT left_row.id, right_row.id, similarity FROM gower.knn('people.csv')"
  duckgower sql - --database shop.duckdb < script.sql"""

_COMPILE_EXAMPLES = """examples:
  duckgower compile people_schema.csv --name people | duckdb shop.duckdb
  duckgower compile people_schema.csv --dialect postgres --measure lower_bound"""


@contextmanager
def _interruptible(con: duckdb.DuckDBPyConnection) -> Iterator[None]:
    """Make Ctrl-C stop DuckDB's worker threads too, which would otherwise finish the query."""
    was_pressed = False

    def interrupt(*_: object) -> None:
        # Raising here could strike inside a UDF, or inside Numba while it compiles.
        nonlocal was_pressed
        was_pressed = True
        con.interrupt()

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        if was_pressed:  # In place of whichever error DuckDB reports it as.
            raise KeyboardInterrupt


def _run(con: duckdb.DuckDBPyConnection, statement: duckdb.Statement, max_rows: int) -> None:
    result = con.sql(statement)
    is_query = statement.type == duckdb.StatementType.SELECT
    # DuckDB 2 answers any other statement with a receipt, where 1.5 returns nothing.
    if result is not None and (is_query or result.columns not in (["Count"], ["Success"])):
        # Only a terminal has an edge at which to leave columns out.
        result.show(max_rows=max_rows, max_width=None if sys.stdout.isatty() else 10_000)


def _piped_script() -> str:
    try:
        return sys.stdin.read()
    except UnicodeDecodeError as error:
        raise GowerError(
            f"standard input is not UTF-8, at byte {error.start}; save the script as UTF-8"
        ) from None


def _sql(options: argparse.Namespace) -> None:
    script = _piped_script() if options.query == "-" else options.query
    with connect(options.database or ":memory:") as con:
        con.execute(f"SET enable_progress_bar = {sys.stdout.isatty()}")
        for statement in con.extract_statements(script):
            with _interruptible(con):
                _run(con, statement, options.max_rows)


def _compile(options: argparse.Namespace) -> None:
    database = options.database or ":memory:"
    with connect(database, read_only=database != ":memory:") as con:
        con.execute("SET enable_progress_bar = false")
        if options.dialect == "duckdb" and options.measure is None:
            print(compile_schema(con, options.schema, options.name))
        else:
            measure = options.measure or "similarity"
            print(compile_expression(con, options.schema, measure, options.dialect))


def _row_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of at least 1")
    return int(text)


def _describe_sql(parser: argparse.ArgumentParser) -> None:
    parser.description = "Run DuckDB SQL with the gower.* functions loaded, and print each result."
    parser.epilog = _SQL_EXAMPLES
    parser.set_defaults(run=_sql)
    parser.add_argument("query", help="one or more statements, or - to read standard input")
    parser.add_argument(
        "--database", metavar="FILE", help="the database to open or create (default: in memory)"
    )
    parser.add_argument(
        "--max-rows", metavar="N", type=_row_count, default=40, help="rows to show (default: 40)"
    )


def _describe_compile(parser: argparse.ArgumentParser) -> None:
    parser.description = (
        "Print a fitted schema as plain SQL that needs no Python: macros for DuckDB,\n"
        "or one expression over the table aliases a and b."
    )
    parser.epilog = _COMPILE_EXAMPLES
    parser.set_defaults(run=_compile)
    parser.add_argument("schema", help="a CSV or Parquet file, or a table of --database")
    parser.add_argument(
        "--name", default="gower", help="the macros' prefix, as in NAME_knn (default: gower)"
    )
    parser.add_argument("--database", metavar="FILE", help="the database to read; never changed")
    parser.add_argument(
        "--dialect",
        default="duckdb",
        help="duckdb (default), or postgres, spark or sqlite, which get an expression",
    )
    parser.add_argument(
        "--measure",
        help=f"print an expression for this: distance, {', '.join(MEASURES)} (default: similarity)",
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="duckgower",
        description="Find similar rows in mixed tables, with Gower's coefficient in DuckDB SQL.",
        epilog="exit codes: 0 done, 1 failed, 2 wrong usage, 130 interrupted",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('duckgower')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary, describe in (
        ("sql", "run SQL with the gower.* functions loaded", _describe_sql),
        ("compile", "print a fitted schema as plain SQL", _describe_compile),
    ):
        formatter = argparse.RawDescriptionHelpFormatter
        describe(commands.add_parser(name, help=summary, formatter_class=formatter))
    return parser


def _say(message: object) -> None:
    print(f"duckgower: {message}", file=sys.stderr)


def _use_utf8() -> None:
    """Pipes and files hold UTF-8, as DuckDB's own do. Only a terminal follows the locale."""
    for stream, encoding, errors in (
        (sys.stdin, "utf-8-sig", "strict"),  # Windows programs begin with a byte order mark.
        (sys.stdout, "utf-8", "strict"),
        (sys.stderr, "utf-8", "backslashreplace"),
    ):
        if not isinstance(stream, io.TextIOWrapper):
            continue
        if stream.isatty():
            stream.reconfigure(errors="replace")
        else:  # A line break within a label must stay as it is, also on Windows.
            stream.reconfigure(encoding=encoding, errors=errors, newline="")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code."""
    _use_utf8()
    options = _parser().parse_args(arguments)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            options.run(options)
        sys.stdout.flush()
    except (GowerError, duckdb.Error, UnicodeError) as error:
        _say(str(error).removeprefix("Invalid Input Error: "))
        return _FAILED
    except KeyboardInterrupt:
        _say("interrupted")
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more on its way out, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    return 0
