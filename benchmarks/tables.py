"""The tables that are timed. Each has an `id` that counts from 1."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from benchmarks.harness import Connection

LEVELS = (2, 5, 10, 20)


def skewed(random: np.random.Generator, values: int, size: int) -> NDArray[np.int64]:
    """Whole numbers below `values`, by Zipf's law."""
    shares = 1 / np.arange(1, values + 1)
    return random.choice(values, size, p=shares / shares.sum())


def store(con: Connection, name: str, columns: dict[str, Any]) -> None:
    """Store arrays as a table, after an id."""
    table = pa.table(columns)
    con.execute(f"DROP TABLE IF EXISTS {name}")
    con.from_arrow(table.add_column(0, "id", [np.arange(1, len(table) + 1)])).create(name)


def _even_number(random: np.random.Generator, index: int, rows: int) -> NDArray[np.float64]:
    return random.random(rows) if index % 2 else random.beta(4, 4, rows)


def _uneven_number(random: np.random.Generator, index: int, rows: int) -> NDArray[np.float64]:
    draws = random.normal(0.5, 0.11, rows), random.gamma(2, 0.06, rows), random.random(rows)
    return draws[index % 3].clip(0, 1)


GENERATORS = ("even", "uneven")
"""Even tables have uniform and bell-shaped numbers. Uneven ones have normal, skewed and uniform
numbers, and each label has half as many levels again, of which the first are the commonest."""


def synthetic(
    con: Connection,
    name: str,
    rows: int,
    missing: float = 0.0,
    numbers: int = 6,
    labels: Sequence[int] = LEVELS,
    flags: int = 2,
    generator: str = "even",
) -> None:
    """Independent columns: numbers in [1, 2], labels, and flags."""
    random, is_even = np.random.default_rng([rows, *name.encode()]), generator == "even"
    columns: dict[str, NDArray[np.generic]] = {}
    for index in range(numbers):
        values = (_even_number if is_even else _uneven_number)(random, index, rows)
        values[:2] = (0, 1)[:rows]  # So that every tool finds the same range.
        columns[f"x{index}"] = values + 1
    for index, levels in enumerate(labels):
        codes = (
            random.integers(levels, size=rows) if is_even else skewed(random, levels * 3 // 2, rows)
        )
        columns[f"c{index}"] = np.char.add("label ", codes.astype(str))
    for index in range(flags):
        columns[f"f{index}"] = random.random(rows) < 0.3
    arrays = {
        column: pa.array(values, mask=(random.random(rows) < missing) & (np.arange(rows) > 1))
        for column, values in columns.items()
    }
    store(con, name, arrays)


def real(con: Connection, folder: Path, name: str, without: Sequence[str] = ()) -> None:
    """`name` is a file below the folder, less its suffix. Its last part names the table."""
    table = pq.read_table(folder / f"{name}.parquet").drop_columns(["id", *without])
    store(con, Path(name).name, dict(zip(table.column_names, table.columns, strict=True)))


def is_number(con: Connection, table: str) -> dict[str, bool]:
    """For each column but the id, whether it is quantitative."""
    columns = con.execute(f"DESCRIBE {table}").fetchall()
    return {name: kind not in ("VARCHAR", "BOOLEAN") for name, kind, *_ in columns if name != "id"}


def one_hot(con: Connection, *tables: str) -> tuple[list[NDArray[np.float64]], int]:
    """Complete tables as vectors whose L1 distance, over the number returned, is Gower's."""
    data = [con.sql(f"FROM {table} ORDER BY id").fetchnumpy() for table in tables]
    parts, kinds = [], is_number(con, tables[0])
    for name, quantitative in kinds.items():
        values = np.concatenate([table[name] for table in data])
        if quantitative:
            parts.append((values - values.min())[:, None] / np.ptp(values))
        else:
            levels, codes = np.unique(values.astype(str), return_inverse=True)
            parts.append(codes[:, None] if len(levels) == 2 else np.eye(len(levels))[codes] / 2)
    edges = np.cumsum([len(table["id"]) for table in data[:-1]], dtype=int)
    return np.split(np.hstack(parts).astype(np.float64), edges), len(kinds)
