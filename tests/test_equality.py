"""Labels and match_on keys are equal just where SQL's `=` says so, whatever their two types.

Here each path gets a few pairs of types. tests/slow/test_equality_of_all_types.py gives it all.
"""

from itertools import product

import pytest
from conftest import create, refusal, rows, similarities, store_schema

import duckgower

ZONES = ["UTC", "America/New_York"]

_SMALL = ["0", "1", "7"]
_WHOLE = [*_SMALL, "-7", "100", "16777217", "9007199254740992", "9007199254740993"]
_FRACTIONS = ["-0.0", "0.1", "7.5"]
_DAYS = ["2024-03-10", "2024-11-03", "1969-12-31"]
# New York skips the second hour of one of these days, and repeats the first hour of another.
_MOMENTS = [*_DAYS, "2024-03-10 05:00:00", "2024-03-10 02:30:00", "2024-11-03 01:30:00"]
_CLOCKS = ["00:00:00", "12:30:00", "12:30:00.5"]
FAMILIES = {
    "numbers": {
        "BOOLEAN": ["0", "1"],
        "TINYINT": _SMALL,
        "BIGINT": _WHOLE,
        "UBIGINT": [*_SMALL, "9007199254740993", "18446744073709551609"],
        "HUGEINT": [*_WHOLE, "18446744073709551609"],
        "DECIMAL(9, 1)": [*_SMALL, *_FRACTIONS, "100"],
        "DECIMAL(38, 9)": [*_WHOLE, *_FRACTIONS],
        "FLOAT": [*_WHOLE, *_FRACTIONS],
        "DOUBLE": [*_WHOLE, *_FRACTIONS],
    },
    "moments": {
        "DATE": _DAYS,
        "TIMESTAMP_S": _MOMENTS,
        "TIMESTAMP": [*_MOMENTS, "2024-03-10 05:00:00.000001"],
        "TIMESTAMP_NS": [*_MOMENTS, "2024-03-10 05:00:00.000000001"],
        "TIMESTAMPTZ": [*_MOMENTS, "2024-03-10 05:00:00+00", "2024-11-03 05:30:00+00"],
        "VARCHAR": _DAYS,
    },
    "clocks": {"TIME": _CLOCKS, "VARCHAR": [*_CLOCKS, "12:30"]},
    "intervals": {
        "INTERVAL": ["1 day", "24 hours", "1 month", "30 days", "1 year", "360 days", "-1 second"],
        "VARCHAR": ["1440 minutes", "12 months"],
    },
    "digits": {"INTEGER": [*_SMALL, "-7"], "DOUBLE": _SMALL, "VARCHAR": ["007", "7", "+1", "-07"]},
    "long digits": {"BIGINT": _WHOLE, "VARCHAR": _WHOLE},
    "flags": {"BOOLEAN": ["0", "1"], "VARCHAR": ["F", "T", "yes", "No", "true", "0"]},
    "identifiers": {
        "UUID": ["0000000a-0000-0000-0000-000000000001", "0000000b-0000-0000-0000-000000000001"],
        "VARCHAR": ["0000000A-0000-0000-0000-000000000001", "0000000b-0000-0000-0000-000000000001"],
    },
}
TYPE_PAIRS = [
    (family, left, right)
    for family, types in FAMILIES.items()
    for left, right in product(types, types)
]


def store_values(con, name, type_name, values):
    cells = [*(f"'{value}'" for value in values), "NULL"]
    listed = ", ".join(f"({n}, {cell}::{type_name}, 'same')" for n, cell in enumerate(cells))
    create(con, **{name: f"FROM (VALUES {listed}) t(id, x, y)"})


def equal_on_every_path(con):
    """By path, the pairs of ids of the tables l and r whose x is the same label or key."""
    store_schema(con, [{"attribute": "x", "kind": "qualitative", "missing_values": []}])
    store_schema(con, [{"attribute": "y", "kind": "qualitative"}], "other")
    ids = "SELECT left_row.id, right_row.id FROM"
    queries = {
        "label": f"{ids} gower.pairs('l', 'r', threshold := 1, schema := 's')",
        "key": f"{ids} gower.knn('l', 'r', k := 99, schema := 'other', match_on := ['x'])",
        "scalar": "SELECT l.id, r.id FROM l, r WHERE gower.similarity(l, r, 's') = 1",
        "compiled": "SELECT l.id, r.id FROM l, r WHERE m_similarity(l, r) = 1",
    }
    con.execute(duckgower.compile_schema(con, "s", name="m"))
    found = {path: set(rows(con, query)) for path, query in queries.items()}
    left = con.sql("SELECT id, x, y FROM l").to_arrow_table()
    for path, index in (
        ("index", duckgower.Index(con, "r", "s")),
        ("index key", duckgower.Index(con, "r", "other", match_on=["x"])),
    ):
        pairs = index.knn(left, k=99, threshold=1).flatten().select(["left_row.id", "right_row.id"])
        found[path] = {tuple(pair.values()) for pair in pairs.to_pylist()}
    return found


def assert_follows_sql(con, zone, family, left, right):
    con.execute(f"SET TimeZone = '{zone}'")
    store_values(con, "l", left, FAMILIES[family][left])
    store_values(con, "r", right, FAMILIES[family][right])
    compared = rows(con, "SELECT l.id, r.id, l.x = r.x FROM l, r")
    expected = {(a, b) for a, b, is_equal in compared if is_equal}
    assert expected
    found = equal_on_every_path(con)
    if (left, right) == ("UUID", "VARCHAR"):  # In the Arrow table for the index, it became text.
        del found["index"], found["index key"]
    assert {path: pairs ^ expected for path, pairs in found.items() if pairs != expected} == {}


@pytest.mark.parametrize(
    ("family", "left", "right"),
    [
        ("numbers", "BIGINT", "DECIMAL(38, 9)"),
        ("moments", "TIMESTAMP_NS", "TIMESTAMPTZ"),
        ("intervals", "INTERVAL", "INTERVAL"),
        ("digits", "INTEGER", "VARCHAR"),
    ],
)
def test_labels_and_keys_follow_sql(con, family, left, right):
    assert_follows_sql(con, ZONES[1], family, left, right)


@pytest.mark.parametrize(
    ("typed", "texts", "expected"),
    [
        (("BOOLEAN", ["false"]), ["M", "F", "2"], {(0, 1)}),
        (("BIGINT", [12, 7, 1]), ["A1", "12", "7.4", "7E0", "T"], {(0, 1)}),
    ],
    ids=["women only", "mixed codes"],
)
def test_text_that_is_not_of_the_other_type_is_another_label(con, typed, texts, expected):
    for sides, wanted in (("lr", expected), ("rl", {(b, a) for a, b in expected})):
        store_values(con, sides[0], *typed)
        store_values(con, sides[1], "VARCHAR", texts)
        found = equal_on_every_path(con)
        assert found == dict.fromkeys(found, wanted)


def test_members_of_sets_are_equal_as_labels_are(con):
    store_values(con, "l", "VARCHAR[]", ["[007, 8, x, y]"])
    store_values(con, "r", "INTEGER[]", ["[7, 8, 9]"])
    store_schema(con, [{"attribute": "x", "kind": "set"}])
    assert similarities(con, "'l', 'r', schema := 's'") == {(0, 0): 0.4}


def test_types_that_are_never_equal_are_refused(con):
    store_values(con, "l", "DATE", _DAYS)
    store_values(con, "r", "INTEGER", _SMALL)
    message = refusal(con, "FROM gower.knn('l', 'r', match_on := ['x'])")
    assert "match_on 'x': one side is of type DATE and the other of type INTEGER" in message


def test_scalars_find_an_interval_among_fields_of_any_name_and_type(con):
    store_schema(con, [{"attribute": "x", "kind": "qualitative"}])
    row = """{{'a, "b" (': 'it''s,)'::ENUM('it''s,)'), 'c': {{'d': 1.5, 'e': 2}}, 'x': {}}}"""
    a, b = row.format("INTERVAL 1 DAY"), row.format("INTERVAL 24 HOUR")
    assert rows(con, f"SELECT gower.similarity({a}, {b}, 's')") == [(1,)]
