"""Which columns a job reads, from their names alone."""

from duckgower.errors import GowerError, suggest
from duckgower.jobs.request import Request
from duckgower.reading.tables import Table, name_key


def _special(request: Request) -> tuple[str, ...]:
    """The columns that a job reads but does not compare."""
    return (*request.match_on, *([] if request.target is None else [request.target]))


def compared_names(request: Request, left: Table) -> list[str]:
    set_aside = (*request.exclude, *_special(request))
    if request.entries is None:
        unwanted = left.names(set_aside)
        return [name for name in left.columns if name not in unwanted]
    keys = set(map(name_key, set_aside))
    return [each.attribute for each in request.entries if name_key(each.attribute) not in keys]


def needed_columns(request: Request, left: Table, side: Table) -> set[str]:
    """The columns of one side that a job will read. It needs only the tables' names for this."""
    weightless = {entry.attribute for entry in request.entries or () if entry.weight == 0}
    compared = [name for name in compared_names(request, left) if name not in weightless]
    return side.names([*compared, *_special(request), *request.within])


def guessed_columns(request: Request, left: Table, side: Table) -> set[str]:
    """The columns of one side that are read only if inference finds them worth comparing."""
    return side.names(compared_names(request, left) if request.entries is None else ())


def check_names(request: Request, left: Table, right: Table) -> None:
    """Refuse arguments that name no column."""
    listed = [entry.attribute for entry in request.entries or ()]
    known = dict.fromkeys([*left.columns, *right.columns, *listed])
    keys = set(map(name_key, known))
    for name in request.exclude:
        if name_key(name) not in keys:
            raise GowerError(f"exclude names {name!r}, which is no column; {suggest(name, known)}")
    for argument, names, tables in (
        ("match_on", request.match_on, (left, right)),
        ("within", tuple(request.within), (left, right)),
        ("target", _special(request)[len(request.match_on) :], (right,)),
    ):
        for name, table in ((name, table) for name in names for table in tables):
            if table.get(name) is None:
                raise GowerError(
                    f"{argument} names {name!r}, which {table.title} lacks; "
                    + suggest(name, table.columns)
                )
