"""The numbers that the two papers print, and the worked examples of the manual's formulas."""

import math

import pytest
import reference
from conftest import DATA, assert_close, create, dicts, one, rows, store_schema
from reference import MEASURES

import duckgower

PEOPLE = [
    {"attribute": "hair", "kind": "qualitative"},
    {"attribute": "age", "kind": "quantitative", "min": 0, "max": 100},
    {"attribute": "car", "kind": "dichotomous"},
]
COLUMNS = ", ".join(MEASURES)


def _scalars(prefix, schema=""):
    calls = ", ".join(f"{prefix}{measure}(u, v{schema})" for measure in MEASURES)
    return f"SELECT u.id, {calls} FROM u JOIN v USING (id)"


def _joined(call):
    return f"SELECT left_row.id, {COLUMNS} FROM {call} WHERE left_row.id = right_row.id"


PATHS = {
    "scalars": _scalars("gower.", ", 's'"),
    "compare": f"SELECT id, {COLUMNS} FROM "
    "(SELECT id, c.* FROM (SELECT id, gower.compare(u, v, 's') c FROM u JOIN v USING (id)))",
    "knn": _joined("gower.knn('u', 'v', k := 99, schema := 's')"),
    "pairs": _joined("gower.pairs('u', 'v', threshold := 0, schema := 's')"),
    "compiled scalars": _scalars("people_"),
    "compiled knn": _joined("people_knn('u', 'v', k := 99)"),
    "compiled pairs": _joined("people_pairs('u', 'v', threshold := 0)"),
}


def store_paper(con, uses_car):
    create(con, paper=f"FROM '{DATA / 'paper_cases.csv'}' WHERE uses_car = {uses_car}")
    for side in "uv":
        columns = f"hair_{side} AS hair, age_{side} AS age, car_{side} AS car"
        create(con, **{side: f'SELECT "case" AS id, {columns} FROM paper'})
    store_schema(con, PEOPLE if uses_car else PEOPLE[:2])
    return rows(con, f'SELECT "case", {COLUMNS} FROM paper')


@pytest.mark.parametrize("uses_car", [False, True])
@pytest.mark.parametrize("path", PATHS)
def test_tables_one_to_three_come_out_to_the_digit(con, path, uses_car):
    printed = store_paper(con, uses_car)
    if path.startswith("compiled"):
        con.execute(duckgower.compile_schema(con, "s", name="people"))
    assert sorted(rows(con, PATHS[path])) == sorted(printed)


@pytest.mark.parametrize("uses_car", [False, True])
def test_the_reference_itself_reproduces_the_tables(con, uses_car):
    printed = store_paper(con, uses_car)
    found = [
        (u["id"], *reference.compare(dicts(con, "FROM s"), u, v).reported()[:4])
        for u, v in zip(dicts(con, "FROM u"), dicts(con, "FROM v"), strict=True)
    ]
    assert found == printed


def test_table_four_leaves_out_the_bounds_that_do_not_count(con):
    store_schema(con, PEOPLE[2:])
    table_four = {
        ("true", "true"): (True, 1, 1),
        ("true", "false"): (True, 0, 0),
        ("false", "false"): (False, None, None),
        ("true", "NULL"): (False, 0, 1),
        ("false", "NULL"): (False, 0, None),
        ("NULL", "NULL"): (False, 0, 1),
    }
    for (u, v), expected in table_four.items():
        [part] = one(con, f"SELECT gower.explain({{car: {u}::BOOL}}, {{car: {v}::BOOL}}, 's')")
        assert (part["comparable"], part["lower_bound"], part["upper_bound"]) == expected


def test_property_3_the_least_similarity_peaks_at_the_midpoint(con):
    store_schema(con, [PEOPLE[1] | {"min": 20, "max": 60}])
    least = rows(
        con,
        "SELECT gower.lower_bound({age: x}, {age: NULL::INT}, 's') "
        "FROM range(20, 61, 10) t(x) ORDER BY x",
    )
    assert least == [(0,), (0.25,), (0.5,), (0.25,), (0,)]


def test_property_6_the_coefficient_can_fall_below_its_own_lower_bound(con):
    store_paper(con, uses_car=False)
    incorrect = rows(con, PATHS["pairs"] + " AND similarity < lower_bound")
    assert incorrect == [("table1_v", 0, 0.2, 0.5, 0.2)]


@pytest.mark.parametrize(
    ("third", "a", "b", "expected"),
    [
        pytest.param("quantitative", "0, 1, 5", "9, NULL, NULL", 0.3, id="ls equal to G stays out"),
        pytest.param("qualitative", "0, 5, 1", "7, NULL, NULL", 0.4, id="above both G and L"),
    ],
)
def test_the_corrected_coefficient_takes_only_gaps_strictly_above_g(con, third, a, b, expected):
    kinds = {"x": "quantitative", "y": "quantitative", "z": third}
    store_schema(con, [{"attribute": x, "kind": kinds[x], "min": 0, "max": 10} for x in kinds])
    con.execute(f"CREATE TABLE t (x INT, y INT, z INT); INSERT INTO t VALUES ({a}), ({b})")
    con.execute(duckgower.compile_schema(con, "s", name="m"))
    found = rows(
        con,
        "SELECT corrected, gower.corrected(left_row, right_row, 's'), "
        "m_corrected(left_row, right_row) FROM gower.pairs('t', threshold := 0, schema := 's')",
    )
    assert found == [(expected,) * 3]


@pytest.mark.parametrize(
    ("scale", "distances"),
    [
        ("rank", (1 / 4, 3 / 4, 1)),
        ("empirical", (3 / 14, 1 / 2, 11 / 14)),
        ("midrank", (3 / 11, 7 / 11, 1)),
        ("podani", (1 / 5, 2 / 5, 1)),
    ],
)
def test_ordinal_scales_give_the_worked_distances(con, scale, distances):
    create(
        con,
        t="SELECT unnest([1, 1, 2, 4, 4, 4, 5]) AS x",
        choices=f"SELECT 'x' AS attribute, 'ordinal' AS kind, '{scale}' AS scale",
        s="FROM gower.fit('t', schema := 'choices')",
    )
    calls = ", ".join(f"gower.distance({{x: 1}}, {{x: {x}}}, 's')" for x in (2, 4, 5))
    assert_close(rows(con, f"SELECT {calls}"), [distances])


def test_one_standard_deviation_from_the_mean_is_the_corrected_figure(con):
    assert one(con, "SELECT round(gower.probabilistic_distance(0, 1, 0, 1), 12)") == 0.341344746069


@pytest.mark.parametrize("power", [1, 2, 0.5])
def test_probabilistic_distance_agrees_with_erf(con, power):
    found = rows(
        con,
        f"SELECT x, gower.probabilistic_distance(x, 11, 10, 4, power := {power}) "
        "FROM range(-30, 51) t(x)",
    )
    expected = [
        (x, (abs(math.erf((x - 10) / 32**0.5) - math.erf(1 / 32**0.5)) / 2) ** power)
        for x, _ in found
    ]
    assert_close(found, expected)


@pytest.mark.parametrize("gap", ["NULL", "'nan'::DOUBLE", "'inf'::DOUBLE"])
def test_probabilistic_distance_to_a_gap_is_null(con, gap):
    assert one(con, f"SELECT gower.probabilistic_distance({gap}, 1, 0, 1)") is None
