"""Every column type either works or is left out with a note."""

import datetime

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import create, fitted, neighbours, refusal, rows, similarities, store_schema

import duckgower

QUARTERS = {(1, 2): 0.75, (1, 3): 0, (2, 3): 0.25}
LABELS = {(1, 2): 1, (1, 3): 0, (2, 3): 0}


def signed(bits):
    return -(2 ** (bits - 1)), -(2 ** (bits - 2)) - 1, 2 ** (bits - 1) - 4


def unsigned(bits):
    return 0, 2 ** (bits - 2) - 1, 2**bits - 4


MOMENTS = "1969-12-31 23:00:00", "1970-01-01 00:00:00", "1970-01-01 03:00:00"
# The second value lies a quarter of the way from the first to the third.
QUANTITATIVE = {
    "TINYINT": signed(8),
    "SMALLINT": signed(16),
    "INTEGER": signed(32),
    "BIGINT": signed(64),
    "HUGEINT": signed(128),
    "UTINYINT": unsigned(8),
    "USMALLINT": unsigned(16),
    "UINTEGER": unsigned(32),
    "UBIGINT": unsigned(64),
    "UHUGEINT": unsigned(128),
    "FLOAT": (0.5, 1, 2.5),
    "DOUBLE": (1e-300, 2e-300, 5e-300),
    "DECIMAL(4, 1)": (-999.9, -500, 999.7),
    "DECIMAL(38, 20)": (0.001, 0.002, 0.005),
    "DATE": ("1899-12-31", "1900-01-01", "1900-01-04"),
    **dict.fromkeys(("TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"), MOMENTS),
    "TIMESTAMPTZ": ("2024-03-10 01:00:00-05", "2024-03-10 03:00:00-04", "2024-03-10 10:00:00+00"),
    "TIME": ("01:00:00", "01:00:00.25", "01:00:01"),
    "TIME_NS": ("01:00:00", "02:00:00", "05:00:00"),
    "TIMETZ": ("03:00:00+02", "02:00:00+00", "04:00:00-01"),
    "INTERVAL": ("0 days", "1 month", "2880 hours"),
}
QUALITATIVE = {
    "VARCHAR": ("é", "e"),
    "BOOLEAN": ("false", "true"),
    "ENUM('b', 'a')": ("a", "b"),
    "UUID": ("00000000-0000-0000-0000-000000000001", "00000000-0000-0000-0000-000000000002"),
}
OTHER = [
    "'\\xFF'::BLOB",
    "'101'::BIT",
    "{a: i, b: [1]}",
    "MAP {'k': i}",
    "union_value(n := i)",
    "i::VARIANT",
    "NULL",
]


def store_column(con, type_name, values, name="t"):
    """A table whose x holds the values, and lastly a NULL."""
    cells = [*(f"'{value}'" for value in values), "NULL"]
    listed = ", ".join(f"({n}, {cell}::{type_name})" for n, cell in enumerate(cells, start=1))
    create(con, **{name: f"FROM (VALUES {listed}) t(id, x)"})


def assert_joins_and_scalars_give(con, expected):
    assert similarities(con, "'t'") == expected
    create(con, s="FROM gower.fit('t')")
    found = rows(
        con, "SELECT a.id, b.id, gower.similarity(a, b, 's') FROM t a JOIN t b ON a.id < b.id"
    )
    assert {(a, b): value for a, b, value in found if value is not None} == expected


@pytest.mark.parametrize("type_name", QUANTITATIVE)
def test_numbers_and_times_are_quantitative_to_the_ends_of_their_range(con, type_name):
    store_column(con, type_name, QUANTITATIVE[type_name])
    assert_joins_and_scalars_give(con, QUARTERS)


@pytest.mark.parametrize("type_name", QUALITATIVE)
def test_labels_are_qualitative(con, type_name):
    first, second = QUALITATIVE[type_name]
    store_column(con, type_name, (first, first, second))
    assert_joins_and_scalars_give(con, LABELS)


@pytest.mark.parametrize("type_name", ["INTEGER[]", "VARCHAR[]", "INTEGER[3]"])
def test_lists_are_sets_whatever_their_order_and_repeats(con, type_name):
    store_column(con, type_name, ("[1, 2, 3]", "[4, 3, 2]", "[4, 4, 3]"))
    assert_joins_and_scalars_give(con, {(1, 2): 0.5, (1, 3): 0.25, (2, 3): 0.666666666667})


@pytest.mark.parametrize("value", OTHER)
def test_other_types_are_left_out_with_a_note_and_carried_through(con, value):
    con.execute(f"CREATE VIEW t AS SELECT i AS id, i * i AS x, {value} AS y FROM range(3) t(i)")
    row = fitted(con, "'t'")["y"]
    assert row["weight"] == 0
    assert row["note"]
    found = rows(con, "SELECT similarity, right_row.y::VARCHAR FROM gower.knn('t', k := 1)")
    assert (0.25, *rows(con, "SELECT y::VARCHAR FROM t WHERE id = 1")[0]) in found


@pytest.mark.parametrize(
    ("type_name", "values"),
    [
        ("DOUBLE", (0, 1, 4, "nan", "inf", "-inf")),
        ("DATE", (*QUANTITATIVE["DATE"], "infinity", "-infinity")),
        ("TIMESTAMP", (*MOMENTS, "infinity", "-infinity")),
        ("INTERVAL", ("0 years", "100000 years", "400000 years")),
        ("INTERVAL", ("0 hours", "1000000000 hours", "2000000000 hours 83333333 days 8 hours")),
    ],
)
def test_extreme_values_neither_wrap_nor_stretch_the_range(con, type_name, values):
    store_column(con, type_name, values)
    assert_joins_and_scalars_give(con, QUARTERS)


@pytest.mark.parametrize("type_name", ["BIGINT", "UBIGINT", "HUGEINT"])
def test_huge_integers_are_never_confused(con, type_name):
    store_column(con, type_name, (2**62, 2**62, 2**62 + 1))
    assert "x" in refusal(con, "FROM gower.knn('t')")
    store_schema(con, [{"attribute": "x", "kind": "qualitative"}])
    assert similarities(con, "'t', schema := 's'") == LABELS


@pytest.mark.parametrize("type_name", ["DATE", "TIMESTAMP", "TIMESTAMPTZ"])
def test_the_time_zone_changes_nothing(con, type_name):
    store_column(con, type_name, ("2024-03-09", "2024-03-10", "2024-03-13"))
    answers = []
    for zone in ("UTC", "America/New_York", "Asia/Kathmandu"):
        con.execute(f"SET TimeZone = '{zone}'")
        answers.append((fitted(con, "'t'"), similarities(con, "'t'")))
    assert answers == [(answers[0][0], QUARTERS)] * 3


@pytest.mark.parametrize(
    "setting",
    [
        "arrow_lossless_conversion = true",
        "arrow_large_buffer_size = true",
        "arrow_output_version = '1.5'; SET produce_arrow_string_view = true",
        "integer_division = true",
    ],
)
def test_session_settings_change_nothing(con, setting):
    create(
        con,
        t="SELECT i AS id, i % 2 = 0 AS a, md5((i % 3)::VARCHAR)::UUID AS b, "
        "(i * i)::HUGEINT AS c, ['n' || i % 4] AS d FROM range(9) t(i)",
    )
    create(
        con,
        t="SELECT to_json(repeat('words ', id)) AS e, *, id % 3 AS f, 'L' || id % 2 AS g FROM t",
        s="FROM gower.fit('t')",
    )

    def answers():
        scalars = rows(con, "SELECT gower.compare(x, y, 's') FROM t x, t y ORDER BY x.id, y.id")
        # Without the UUID, of which DuckDB 1.5.4 exports a corrupt view.
        lookups = con.sql("SELECT * EXCLUDE (b) FROM t").to_arrow_table()
        found = duckgower.Index(con, "t").knn(lookups)
        return neighbours(con, "gower.knn('t')"), scalars, found["similarity"].to_pylist()

    expected = answers()
    con.execute(f"SET {setting}")
    assert answers() == expected


@pytest.mark.parametrize(
    ("kind", "left", "right", "values"),
    [
        ("quantitative", "TINYINT", "DECIMAL(9, 3)", (1, 5)),
        ("quantitative", "VARCHAR", "DOUBLE", (1, 5)),
        ("quantitative", "DATE", "TIMESTAMP_NS", ("2020-01-01", "2021-01-01")),
        ("qualitative", "INTEGER", "DOUBLE", (1, 5)),
        ("qualitative", "DECIMAL(9, 3)", "UBIGINT", (1, 5)),
        ("qualitative", "VARCHAR", "ENUM('b', 'a')", ("a", "b")),
        ("qualitative", "VARCHAR", "UUID", QUALITATIVE["UUID"]),
        ("ordinal", "DOUBLE", "INTEGER", (1, 5)),
        ("set", "SMALLINT[]", "BIGINT[]", ("[1]", "[5]")),
    ],
)
def test_the_sides_may_have_compatible_types(con, kind, left, right, values):
    store_column(con, left, values[:1], "l")
    store_column(con, right, values, "r")
    store_schema(con, [{"attribute": "x", "kind": kind}])
    assert similarities(con, "'l', 'r', schema := 's'") == {(1, 1): 1, (1, 2): 0}


def test_the_sides_may_differ_in_column_order_and_letter_case(con):
    create(
        con,
        l="SELECT 'oak' AS TREE, 1 AS id, 1 AS Height",
        r="FROM (VALUES (1, 0, 'oak', 'x'), (2, 4, 'elm', 'y')) t(id, height, tree, extra)",
    )
    assert similarities(con, "'l', 'r'") == {(1, 1): 0.875, (1, 2): 0.125}


FRAMES = {
    "pandas": pd.DataFrame,
    "pandas nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas categorical": lambda columns: pd.DataFrame(columns).astype({"tree": "category"}),
    "polars": pl.DataFrame,
    "polars categorical": lambda columns: pl.DataFrame(columns).cast({"tree": pl.Categorical}),
    "arrow": pa.table,
}


@pytest.mark.parametrize("library", FRAMES)
def test_data_frames_work_as_tables_and_as_schemas(con, library):
    days = [datetime.datetime(2020, 1, day) for day in (1, 2, 5)]
    columns = {"id": [1, 2, 3], "x": [0, None, 4], "tree": ["oak", "oak", None], "day": days}
    frame = FRAMES[library](columns)  # noqa: F841  DuckDB finds it by name.
    choices = {"attribute": ["x", "tree", "day"], "weight": [2.0, None, None], "tree": ["a"] * 3}
    con.register("choices", FRAMES[library](choices))
    found = con.sql(
        "SELECT left_row.id, right_row.id, similarity "
        "FROM gower.pairs('frame', threshold := 0, schema := 'choices') ORDER BY ALL"
    ).fetchall()
    assert found == [(1, 2, 0.875), (1, 3, 0), (2, 3, 0.25)]
