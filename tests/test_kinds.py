"""Texts, points, vectors and limits, on values that the random cases do not reach."""

import numpy as np
import pyarrow as pa
import pytest
import reference
from conftest import create, refusal, rows, similarities, store, store_schema

from duckgower import GowerWarning
from duckgower.database import evaluate, fixed_sql
from duckgower.encoding import encode, sets
from duckgower.host import pairwise
from duckgower.reading.bigrams import bigrams
from duckgower.reading.tables import from_structs
from duckgower.schema.attributes import read_attributes


def store_cells(con, kind, *cells, name="t"):
    """A table whose x holds these SQL values, with ids from 1, and a schema `s` for it."""
    listed = ", ".join(f"({n}, {cell})" for n, cell in enumerate(cells, start=1))
    create(con, **{name: f"FROM (VALUES {listed}) t(id, x)"})
    store_schema(
        con, [{"attribute": "x", "kind": kind, "radius": 1000 if kind == "point" else None}]
    )


def on_both_paths(con):
    query = "SELECT a.id, b.id, gower.similarity(a, b, 's') FROM t a JOIN t b ON a.id < b.id"
    by_scalar = {(a, b): value for a, b, value in rows(con, query) if value is not None}
    assert similarities(con, "'t', schema := 's'") == by_scalar
    return by_scalar


def encoded(kind, values):
    attributes = read_attributes([{"attribute": "x", "kind": kind, "radius": 1}], "schema")
    table = from_structs("t", pa.StructArray.from_arrays([pa.array(values)], ["x"]))
    return encode(attributes, [table], "schema")[1][0]


def test_bigrams_are_those_of_the_sql_definition():
    random = np.random.default_rng(0)
    ranges = [(1, 0x80), (0x20, 0x30), (0x80, 0x1200), (0x300, 0x370), (0x1F000, 0x1F800)]
    letters = [chr(point) for low, high in ranges for point in random.integers(low, high, 300)]
    texts = ["".join(random.choice(letters, random.integers(8))) for _ in range(2000)]
    texts = pa.array([*texts, "\u1112\u1161\u11ab", "İstanbul"], pa.large_string())[3:]
    keys, sizes = bigrams(texts)
    found = [
        {chr(key >> 21) + chr(key % 2**21) for key in each}
        for each in np.split(keys, np.cumsum(sizes)[:-1])
    ]
    plain = evaluate(fixed_sql("bigram_text"), texts).to_pylist()
    assert found == [
        {f" {text} "[at : at + 2] for at in range(len(text) + 1) if text} for text in plain
    ]


@pytest.mark.parametrize(
    ("kind", "cells", "expected"),
    [
        ("text", ["'Jon'", "'JOHN'", "'--'"], 0.5),
        ("text", ["1234", "1235"], 3 / 7),
        ("text", ["DATE '2020-01-01'", "DATE '2020-01-02'"], 7 / 8),
        (
            "point",
            ["'POINT(7 0)'::GEOMETRY", "'POINT Z (8 0 3)'", "'POINT EMPTY'", "NULL"],
            0.8888049,
        ),
        ("point", ["{'Lng': 7, 'Latitude': 0.0}", "{'Lng': 8, 'Latitude': 0}"], 0.8888049),
        ("vector", ["[3, 4, 0]::FLOAT[3]", "[4, 3, 0]::FLOAT[3]", "NULL"], 0.96),
        ("vector", ["[]", "[3, 4]", "[4, 3]"], 0.96),
        ("vector", ["[0.3, 0.4]", "[0.4, 0.3]"], 0.96),
        ("set", ["[0.5, 1, 'nan'::DOUBLE]", "[1, NULL]"], 0.5),
    ],
)
def test_each_kind_reads_its_column_types(con, kind, cells, expected):
    store_cells(con, kind, *cells)
    assert list(on_both_paths(con).values()) == [pytest.approx(expected)]


@pytest.mark.parametrize(
    ("kind", "cells", "message"),
    [
        ("point", ["{'lat': 120.5, 'lon': 3}"], "x: the latitude 120.5 is beyond ±90"),
        (
            "point",
            ["'LINESTRING(0 0, 1 1)'::GEOMETRY"],
            "x: the value LINESTRING (0 0, 1 1) is not",
        ),
        ("point", ["'MULTIPOINT EMPTY'::GEOMETRY"], "x: the value MULTIPOINT EMPTY is not a point"),
        ("point", ["[1, 2]"], "x: a point needs a GEOMETRY or a struct of lat and lon"),
        (
            "vector",
            ["[1, 2, 3]", "[5, 6]"],
            "x: the vector [5, 6] has 2 numbers, but another has 3",
        ),
        ("vector", ["['a', 'b']"], "x: a vector needs a list of numbers"),
        ("vector", ["range(65537)"], "65,537 numbers, over the limit of 65,536"),
        ("text", ["repeat('a', 1000001)"], "1,000,001 characters, over the limit of 1,000,000"),
        ("text", ["['a']"], "is no text"),
    ],
)
def test_a_bad_value_is_named_with_its_attribute(con, kind, cells, message):
    store_cells(con, kind, *cells)
    assert message in refusal(con, "FROM gower.knn('t', schema := 's')")
    assert message in refusal(con, "SELECT gower.similarity(t, t, 's') FROM t")


def test_a_left_vector_must_be_as_long_as_the_right_ones(con):
    store_cells(con, "vector", "[1, 2]", name="l")
    store_cells(con, "vector", "[1, 2, 3]", name="r")
    assert "has 2 numbers" in refusal(con, "FROM gower.knn('l', 'r', schema := 's')")


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("text", ["Ann Lee", "lee, ann", "Ann"]),
        ("set", [["a", "b"], ["b", "a", "b"], ["a"]]),
        ("point", [{"lat": 1, "lon": 180}, {"lat": 1, "lon": -180}, {"lat": 1, "lon": 0}]),
        ("qualitative", [10**12, 10**12, 10**12 + 1]),
    ],
)
def test_equal_values_share_one_small_number(kind, values):
    first, second, third = encoded(kind, values).values[0]
    assert first == second < third < 4


@pytest.mark.parametrize("width", [3, 8, 21])
@pytest.mark.parametrize(
    "query",
    [
        "SELECT left_row.id, right_row.id, similarity FROM gower.knn('l', 'r', schema := 's')",
        "SELECT a.id, b.id, gower.similarity(a, b, 's') FROM l a JOIN r b ON a.id = b.id + 1",
        "SELECT id, x::DOUBLE[] FROM gower.impute('r', schema := 's')",
        "SELECT left_row.id, right_row.id FROM gower.link('l', 'r', schema := 's', threshold := 1)",
    ],
)
@pytest.mark.filterwarnings("ignore::duckgower.GowerWarning")
def test_a_vector_of_floats_counts_as_the_same_doubles(con, width, query):
    def answer(left_type, right_type):
        vector = f"[(hash(id % 590, n) % 1000 / 7 - 70)::FLOAT FOR n IN range({width})]"
        table = "SELECT id, id % 9 AS n, if(id % 50 > 0, {}, NULL)::{}[] AS x FROM range(600) t(id)"
        create(con, l=table.format(vector, left_type), r=table.format(vector, right_type))
        return rows(con, f"{query} ORDER BY ALL")

    store_schema(
        con, [{"attribute": "x", "kind": "vector"}, {"attribute": "n", "kind": "qualitative"}]
    )
    expected = answer("DOUBLE", "DOUBLE")
    assert len(expected) > 500
    for types in (("FLOAT", "FLOAT"), ("FLOAT", "DOUBLE"), ("DOUBLE", "FLOAT")):
        assert answer(*types) == expected


def test_a_vector_of_floats_takes_half_the_room():
    singles = np.random.default_rng(0).standard_normal((10, 384), np.float32)
    assert encoded("vector", list(singles)).coordinates.nbytes < 1.02 * singles.nbytes


def test_the_size_of_a_block_changes_no_set(monkeypatch):
    names = [f"{'name ' * (number % 4)}{number % 70 or ''}" for number in range(200)]
    expected = encoded("text", names)
    monkeypatch.setattr(sets, "_BLOCK_MEMBERS", 12)
    for found, wanted in zip(encoded("text", names), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)


def allowed(con, limit, tables="'t'"):
    """The pairs that a limit on x allows. Only `y` is compared."""
    store_schema(con, [{"attribute": "y", "kind": "qualitative"}])
    return set(similarities(con, f"{tables}, schema := 's', within := {{'x': {limit}}}"))


def store_limited(con, *cells, name="t"):
    store_cells(con, "qualitative", *cells, "NULL", name=name)
    create(con, **{name: f"SELECT *, 'same' AS y FROM {name}"})


@pytest.mark.parametrize(
    ("cells", "limit"),
    [
        (["0.1", "0.4", "0.71"], "0.3"),
        (["DATE '2024-01-01'", "DATE '2024-03-31'", "DATE '2024-06-30'"], "INTERVAL 90 DAY"),
        (["'31/01/2024'", "'01/02/2024'", "'03/02/2024'", "'NA'"], "INTERVAL 1 DAY"),
        (["'$1,000'", "'$1,500'", "'$2,001'"], "500"),
        (["'POINT(179.9 0)'::GEOMETRY", "'POINT(-179.9 0)'", "'POINT(-179.6 0)'"], "23"),
    ],
)
def test_a_limit_is_inclusive_and_needs_no_row_in_the_schema(con, cells, limit):
    store_limited(con, *cells)
    assert allowed(con, limit) == {(1, 2)}


def test_a_limit_reads_a_time_without_a_zone_in_the_sessions(con):
    con.execute("SET TimeZone = 'Asia/Tokyo'")
    store_limited(con, "TIMESTAMP '2024-01-01 09:00'", name="l")
    store_limited(con, "TIMESTAMPTZ '2024-01-01 00:30:00Z'", "'2024-01-01 09:00:00Z'", name="r")
    for tables in ("'l', 'r'", "'r', 'l'"):
        assert allowed(con, "INTERVAL 1 HOUR", tables) == {(1, 1)}


@pytest.mark.parametrize("day", ["DATE '2024-01-31'", "TIMESTAMP_NS '2024-01-31'", "'31/01/2024'"])
def test_a_few_seconds_between_whole_days_get_a_warning(con, day):
    store_limited(con, day, day)
    with pytest.warns(GowerWarning, match="x: within allows 90 seconds.*INTERVAL 90 DAY"):
        assert allowed(con, 90) == {(1, 2)}


def test_a_limit_takes_the_gaps_of_a_weightless_attribute(con):
    store_limited(con, "5", "5", "999", "999")
    x = {"attribute": "x", "weight": 0, "missing_values": ["999"]}
    store_schema(con, [x, {"attribute": "y", "kind": "qualitative"}])
    assert similarities(con, "'t', schema := 's', within := {'x': 0}") == {(1, 2): 1}


@pytest.mark.parametrize(
    ("cell", "row", "message"),
    [
        ("'oak'", {}, "a limit needs a number, a time or a point"),
        ("[1, 2]", {}, "a limit needs a number, a time or a point"),
        ("23", {"period": 24}, "does not go round a circular attribute"),
    ],
)
def test_a_limit_that_would_mislead_is_refused(con, cell, row, message):
    store_limited(con, cell, cell)
    store_schema(con, [{"attribute": "x"} | row])
    found = refusal(con, "FROM gower.knn('t', schema := 's', within := {'x': 90})")
    assert "within 'x'" in found
    assert message in found


@pytest.mark.parametrize(
    ("labels", "is_copied"),
    [
        (["oak", "oaks", "Ash", "elk", "", None], True),
        (["oak", "Oak"], False),
        (["oak", "oak ", "elm"], False),
        (["\u212a", "k", "é", "e\u0301"], False),
    ],
)
def test_scalars_copy_folded_labels_only_where_folding_changes_nothing(
    con, monkeypatch, labels, is_copied
):
    read, schema = [], [{"attribute": "x", "kind": "qualitative", "scale": "folded"}]
    monkeypatch.setattr(pairwise, "encode", lambda *given: read.append(1) or encode(*given))
    store(con, "t", pa.table({"id": range(len(labels)), "x": labels}))
    store_schema(con, schema)
    found = rows(con, "SELECT gower.similarity(a, b, 's') FROM t a, t b ORDER BY a.id, b.id")
    expected = [reference.compare(schema, {"x": a}, {"x": b})[:1] for a in labels for b in labels]
    assert (found, not read) == (expected, is_copied)
