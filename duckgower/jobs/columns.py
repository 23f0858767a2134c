"""Which columns a job reads, from their names and types alone."""

from duckgower.errors import GowerError, suggest
from duckgower.jobs.request import Request
from duckgower.reading.tables import Table, name_key
from duckgower.schema.entry import Entry
from duckgower.schema.parse import check_width


def _special(request: Request) -> tuple[str, ...]:
    """The columns that a job reads but does not compare."""
    return (*request.match_on, *([] if request.target is None else [request.target]))


def listed_entries(request: Request) -> list[Entry]:
    """The rows of the given schema that are not set aside, and one for each that `kinds` adds."""
    entries = list(request.entries or ())
    listed = {name_key(entry.attribute) for entry in entries}
    entries += [Entry(name) for name in request.kinds if name_key(name) not in listed]
    set_aside = set(map(name_key, (*request.exclude, *_special(request))))
    return [entry for entry in entries if name_key(entry.attribute) not in set_aside]


def compared_names(request: Request, left: Table) -> list[str]:
    if request.entries is not None:
        return [entry.attribute for entry in listed_entries(request)]
    unwanted = left.names((*request.exclude, *_special(request)))
    return [name for name in left.columns if name not in unwanted]


def needed_columns(request: Request, left: Table, side: Table) -> set[str]:
    """The columns of one side that a job will read. It needs only the tables' names for this."""
    weightless = {entry.attribute for entry in request.entries or () if entry.weight == 0}
    compared = [name for name in compared_names(request, left) if name not in weightless]
    return side.names([*compared, *_special(request), *request.within, *request.kinds])


def guessed_columns(request: Request, left: Table, side: Table) -> set[str]:
    """The columns of one side that are read only if inference finds them worth comparing."""
    if request.entries is not None or request.options.get("preset") == "identity":
        return set()
    return side.names(compared_names(request, left)) - side.names(request.kinds)


def pooled_columns(request: Request, side: Table) -> set[str]:
    """The columns of one side that hold sets or vectors, or that the schema makes texts."""
    lists = {name for name, column in side.columns.items() if column.family == "list"}
    return lists | side.names(e.attribute for e in request.entries or () if e.kind == "text")


def check_names(request: Request, left: Table, right: Table) -> None:
    """Refuse arguments that name no column, and tables that are too wide to infer a schema for."""
    if request.entries is None:
        check_width(len(compared_names(request, left)), left.title)
    listed = [entry.attribute for entry in request.entries or ()]
    known = dict.fromkeys([*left.columns, *right.columns, *listed])
    keys = set(map(name_key, known))
    for name in request.exclude:
        if name_key(name) not in keys:
            raise GowerError(f"exclude names {name!r}, which is no column; {suggest(name, known)}")
    for argument, names, tables in (
        ("match_on", request.match_on, (left, right)),
        ("within", tuple(request.within), (left, right)),
        ("kinds", tuple(request.kinds), (right,)),
        ("target", _special(request)[len(request.match_on) :], (right,)),
    ):
        for name, table in ((name, table) for name in names for table in tables):
            if table.get(name) is None:
                raise GowerError(
                    f"{argument} names {name!r}, which {table.title} lacks; "
                    + suggest(name, table.columns)
                )
