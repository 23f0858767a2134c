"""Attributes: entries with nothing left to decide. Everything after this stage trusts them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from duckgower.errors import GowerError, Problems
from duckgower.schema.entry import Entry
from duckgower.schema.parse import parse_schema
from duckgower.schema.scales import NUMERIC_KINDS, SCALES, Ruler, needed_cells, scale_name

TRUTH_LEVELS = (("false", "true"), ("0", "1"))
"""Dichotomous levels that take a flag in any spelling, so that a file's format does not matter."""


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str
    weight: float
    power: float
    ruler: Ruler
    levels: tuple[str, ...]
    """Ordinal or dichotomous. Empty for a dichotomous attribute that takes any truth value."""
    missing_values: tuple[str, ...]
    compares_gaps: bool
    scale: str | None = None
    format: str | None = None
    """How text is read as a number or a time."""


def _attribute(entry: Entry, bounds: bool) -> Attribute:
    blanks = entry.blanks(needed_cells(entry.kind, entry.scale, bounds)) if entry.kind else ["kind"]
    if blanks or entry.kind is None:
        raise GowerError(
            f"{' and '.join(blanks)} must be filled in, as there is no table to measure here; "
            "use the result of gower.fit('your_table', schema := 'your_schema')"
        )
    ruler = SCALES[entry.kind][scale_name(entry.kind, entry.scale)].ruler(entry)
    takes_truths = entry.kind == "dichotomous" and entry.levels in TRUTH_LEVELS
    return Attribute(
        name=entry.attribute,
        kind=entry.kind,
        weight=1.0 if entry.weight is None else entry.weight,
        power=entry.power or 1.0,
        ruler=ruler if bounds else replace(ruler, domain=None),
        levels=() if takes_truths else entry.levels or (),
        missing_values=entry.missing_values or (),
        compares_gaps=entry.if_missing == "compare",
        scale=scale_name(entry.kind, entry.scale),
        format=entry.format if entry.kind in NUMERIC_KINDS else None,
    )


def to_attributes(
    entries: Iterable[Entry], subject: str, bounds: bool = True
) -> tuple[Attribute, ...]:
    """The entries that have weight. `bounds` says whether the lower bound or G′ will be read."""
    problems = Problems(subject)
    attributes = []
    for entry in entries:
        if entry.weight != 0:
            with problems.at(entry.attribute):
                attributes.append(_attribute(entry, bounds))
    problems.check()
    return tuple(attributes)


def read_attributes(
    rows: Sequence[Mapping[str, object]] | None, subject: str, bounds: bool = True
) -> tuple[Attribute, ...]:
    """The attributes of a schema's rows, where there is no table to fill blanks from."""
    attributes = to_attributes(parse_schema(rows, subject), subject, bounds)
    if not attributes:
        raise GowerError(f"nothing to compare in {subject}; give an attribute a weight above 0")
    return attributes
