"""Fixtures, small helpers, and the random cases that the property tests share.

DUCKGOWER_EFFORT=50 runs fifty times as many random cases, here and in the schema fuzz.
"""

import math
import os
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

import duckdb
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

import duckgower

DATA = Path(__file__).parent / "data"
PENGUINS = Path(__file__).parents[1] / "examples" / "data" / "penguins.csv"
EFFORT = int(os.environ.get("DUCKGOWER_EFFORT", "1"))
SCORES = "similarity, lower_bound, upper_bound, corrected, compared"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=8 * EFFORT,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def con():
    with duckgower.connect() as connection:
        yield connection


@pytest.fixture
def penguins(con):
    """A connection with the table `penguins`."""
    con.execute("CREATE TABLE penguins AS FROM read_csv(?)", [str(PENGUINS)])
    return con


def rows(con, sql, *parameters):
    return con.execute(sql, parameters).fetchall()


def one(con, sql, *parameters):
    """The only value of a query."""
    [(value,)] = rows(con, sql, *parameters)
    return value


def dicts(con, sql, *parameters):
    found = rows(con, sql, *parameters)
    return [dict(zip((column[0] for column in con.description), row, strict=True)) for row in found]


def create(con, **tables):
    """Store each query under its name."""
    for name, query in tables.items():
        con.execute(f"CREATE OR REPLACE TABLE {name} AS {query}")


def fitted(con, arguments):
    """The rows of gower.fit(arguments), by attribute."""
    return {row["attribute"]: row for row in dicts(con, f"FROM gower.fit({arguments})")}


def similarities(con, arguments):
    """G by (left id, right id), for every pair of gower.pairs(arguments) that has one."""
    call = f"gower.pairs({arguments}, threshold := 0)"
    found = rows(con, f"SELECT left_row.id, right_row.id, similarity FROM {call}")
    return {(left, right): similarity for left, right, similarity in found}


def neighbours(con, call):
    """(left id, rank, right id, *scores) for each row of a knn call, in a fixed order."""
    return rows(con, f"SELECT left_row.id, rank, right_row.id, {SCORES} FROM {call} ORDER BY 1, 2")


def matches(con, call):
    """(left id, right id, *scores) for each row of a pairs call, in a fixed order."""
    return rows(con, f"SELECT left_row.id, right_row.id, {SCORES} FROM {call} ORDER BY 1, 2")


def refusal(con, sql, *parameters):
    """The message that a query fails with, which must be ours and not Python's."""
    with pytest.raises(duckdb.Error) as caught:
        rows(con, sql, *parameters)
    message = str(caught.value)
    for noise in ("Traceback", "Python exception", "GowerError", ".py("):
        assert noise not in message
    return message


def assert_close(found, expected, tolerance=1.5e-12):
    """Two lists of tuples are equal, but for the last of 12 decimals."""
    assert len(found) == len(expected), (found, expected)
    for row, wanted in zip(found, expected, strict=True):
        assert tuple(row) == pytest.approx(tuple(wanted), abs=tolerance)


def run_python(code, *arguments):
    """What a fresh interpreter prints. It must exit cleanly."""
    # Under -c, DuckDB would take the process for an interactive one and draw a progress bar.
    command, script = [sys.executable, "-", *map(str, arguments)], textwrap.dedent(code)
    done = subprocess.run(command, input=script, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, f"exit code {done.returncode}\n{done.stderr}"
    return done.stdout.strip()


# Random cases

SCHEMA_COLUMNS = pa.schema(
    dict.fromkeys(("attribute", "kind", "scale", "if_missing", "format"), pa.string())
    | dict.fromkeys(("weight", "power", "min", "max", "mean", "stddev", "iqr"), pa.float64())
    | dict.fromkeys(("period", "radius"), pa.float64())
    | dict.fromkeys(("levels", "missing_values"), pa.list_(pa.string()))
    | dict.fromkeys(("counts", "points", "cdf"), pa.list_(pa.float64()))
)


def store(con, name, table):
    """Store an Arrow table."""
    con.register("staged", table)
    create(con, **{name: "FROM staged"})
    con.unregister("staged")


def store_schema(con, schema, name="s"):
    """Store a schema that is written as the reference takes it."""
    store(con, name, pa.Table.from_pylist(schema, SCHEMA_COLUMNS))


class Variant(NamedTuple):
    """One kind and scale, with its whole domain and some values beyond it."""

    cells: dict
    domain: tuple
    beyond: tuple = ()


def _quantitative(scale, low=0, high=4, **cells):
    cells |= {"kind": "quantitative", "scale": scale, "min": low, "max": high}
    return Variant(cells, tuple(range(low, high + 1)), (high + 1, high + 5))


def _ordinal(scale, levels=("low", "mid", "high", "top"), counts=(2, 0, 3, 1)):
    cells = {"kind": "ordinal", "scale": scale, "levels": levels, "counts": counts}
    return Variant(cells, levels)


VARIANTS = {
    "range": _quantitative("range", -1, 3),
    "log": _quantitative("log", 1, 5),
    "iqr": _quantitative("iqr", iqr=3),
    "normal": _quantitative("normal", mean=1.5, stddev=1.25),
    "empirical": _quantitative("empirical", 0, 5, points=(1, 2, 4), cdf=(0.125, 0.5, 0.75)),
    "rank": _ordinal("rank"),
    "bins": _ordinal("empirical"),
    "midrank": _ordinal("midrank"),
    "podani": _ordinal("podani"),
    "qualitative": Variant({"kind": "qualitative"}, ("oak", "elm", "ash")),
    "flag": Variant({"kind": "dichotomous"}, (False, True)),
    "two_levels": Variant({"kind": "dichotomous", "levels": ("none", "some")}, ("none", "some")),
    "circular": Variant({"kind": "circular", "period": 6}, tuple(range(6)), (-1, 14)),
    "set": Variant({"kind": "set"}, ([], ["a"], ["b", "c"], ["c", "a", "b"]), (["d", "a", "a"],)),
}


def _points(*degrees):
    return tuple({"lat": lat, "lon": lon} for lat, lon in degrees)


RICH_VARIANTS = {
    "folded": Variant(
        {"kind": "qualitative", "scale": "folded"},
        ("Oak", " oak\t", "OAK", "Érable", "e\u0301rable\xa0", "erable"),
    ),
    "names": Variant(
        {"kind": "text"},
        ("Jon", "JOHN", "José  Núñez", "jose\u0301 nunez", "O'Neil, Jo-Anne", "nanana 42", "x"),
        ("", " -? ", "Ζωή Øst"),
    ),
    "scripts": Variant(
        {"kind": "text"},
        (
            "東京都庁",
            "京都",
            "東京、京都。",
            "กรุงเทพ",
            "กรุง",
            "서울",
            "\u1109\u1165\u110b\u116e\u11af시",
        ),
        ("🙂", "𠮷田🙂京都"),
    ),
    "date_line": Variant(
        {"kind": "point", "radius": 300},
        _points((-17.0, 180.0), (-17, -180), (-16.8, 179.3), (-17.5, -179.1), (-18, 181.5)),
        _points((17, 0), (None, 179), (-17, math.nan)),
    ),
    "poles": Variant(
        {"kind": "point", "radius": 25_000},
        _points((90.0, 0.0), (90, 77), (89.5, 10), (89.5, -170), (-89, 3), (0.25, 0.5)),
        _points((math.inf, 0)),
    ),
    "vector": Variant(
        {"kind": "vector"},
        ([0.5, 1, 0.25], [2, 4, 1], [1, 0.25, 0.5], [0.75, -1, 3], [-1, -2, -0.5], [0, 0, 7]),
        ([0, 0, 0], [1, None, 2], [1, math.inf, 2], [1e200, 3e200, 0], [1e-200, 0, 2e-200]),
    ),
}
"""Variants whose values have several spellings, or parts that may be gaps."""
EVERY_VARIANT = [*VARIANTS.values(), *RICH_VARIANTS.values()]
NO_SPREAD = [
    _quantitative("range", 2, 2),
    _quantitative("log", 2, 2),
    _quantitative("iqr", iqr=0),
    _quantitative("normal", mean=2, stddev=0),
    _quantitative("empirical", points=(2,), cdf=(0.5,)),
    *(_ordinal(scale, ("low",), (3,)) for scale in ("rank", "empirical", "midrank", "podani")),
]


class Case(NamedTuple):
    """A frozen schema and two tables. `id` is a row's position, and `block` is for match_on."""

    schema: list
    variants: list
    left: list
    right: list

    def table(self, records):
        columns = {"id": pa.int64(), "block": pa.int64()}
        for attribute, variant in zip(self.schema, self.variants, strict=True):
            columns[attribute["attribute"]] = pa.array(variant.domain).type
        return pa.Table.from_pylist(records, pa.schema(columns))

    def store(self, con):
        """Create the tables `s`, `l` and `r`."""
        store_schema(con, self.schema)
        store(con, "l", self.table(self.left))
        store(con, "r", self.table(self.right))


@st.composite
def cases(draw, first=None, others=(1, 3), within_domain=False, pool=None):
    """Small integer tables with gaps, weights and ties, led by one of the variants in `first`.

    The other attributes are drawn from `pool`, which by default has the plain VARIANTS.
    """
    random = draw(st.randoms(use_true_random=True))
    pool = pool or list(VARIANTS.values())
    variants = [random.choice(first or pool), *random.choices(pool, k=random.randint(*others))]
    schema = []
    for number, variant in enumerate(variants):
        is_graded = variant.cells["kind"] not in ("qualitative", "dichotomous")
        choices = {
            "attribute": f"x{number}",
            "weight": random.choice([1, 1, 2, 3, 0.5, 0.1, 0 if number > 1 else 1]),
            "power": random.choice([1, 1, 1, 2, 3, 0.5]) if is_graded else 1,
            "if_missing": random.choice(["skip", "skip", "skip", "compare"]),
            "missing_values": [],
        }
        schema.append(variant.cells | choices)
    gaps = random.choice([0.1, 0.3, 0.5])

    def record(position):
        values = {"id": position, "block": random.choice([1, 1, 1, 2, 2, None])}
        for attribute, variant in zip(schema, variants, strict=True):
            known = variant.domain if within_domain else variant.domain * 2 + variant.beyond
            values[attribute["attribute"]] = (
                None if random.random() < gaps else random.choice(known)
            )
        return values

    return Case(schema, variants, [*map(record, range(7))], [*map(record, range(10))])
