"""How text is read as a number or a time, given the `format` cell of a schema."""

from duckgower.database import fixed_sql
from duckgower.errors import GowerError


def format_sql(format: str | None) -> str:
    """A DuckDB expression that reads the text `value` as a DOUBLE, or gives NULL."""
    if format is not None:
        raise GowerError(f"format {format!r} is unknown")
    return fixed_sql("text_as_number")
