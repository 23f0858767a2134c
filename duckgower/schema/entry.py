"""One row of the schema table, with its cells typed and its blanks as None."""

from dataclasses import dataclass, fields

MAX_ATTRIBUTES = 10_000
MAX_LEVELS = 100_000


@dataclass(frozen=True)
class Entry:
    attribute: str
    kind: str | None = None
    weight: float | None = None
    scale: str | None = None
    power: float | None = None
    min: float | None = None
    max: float | None = None
    mean: float | None = None
    stddev: float | None = None
    iqr: float | None = None
    period: float | None = None
    levels: tuple[str, ...] | None = None
    counts: tuple[float, ...] | None = None
    points: tuple[float, ...] | None = None
    cdf: tuple[float, ...] | None = None
    if_missing: str | None = None
    missing_values: tuple[str, ...] | None = None
    note: str | None = None
    format: str | None = None
    radius: float | None = None

    def blanks(self, cells: tuple[str, ...]) -> list[str]:
        """Which of these cells are blank."""
        return [cell for cell in cells if getattr(self, cell) is None]


CELLS = tuple(field.name for field in fields(Entry))
