"""On tables large enough for a deep tree, the joins return what a cross join does."""

import numpy as np
import pyarrow as pa
import pytest
from conftest import SCORES, create, matches, neighbours, rows, store, store_schema
from reference import MEASURES

LEVELS = [f"level {number}" for number in range(12)]


def numbers(random, size):
    """Skewed and positive, with ties and a few wild outliers."""
    wild = np.where(random.random(size) < 0.002, 40, 1)
    return np.round(random.lognormal(2, 0.6, size) * wild, 1) + 0.1


def levels(random, size):
    return np.array(LEVELS)[random.binomial(11, 0.4, size)]


def tags(random, size):
    return [np.flatnonzero(row).tolist() for row in random.random((size, 6)) < 0.25]


def quantitative(scale, **cells):
    return {"kind": "quantitative", "scale": scale} | cells, numbers


def ordinal(scale, **cells):
    return {"kind": "ordinal", "scale": scale, "levels": LEVELS} | cells, levels


NARROW = quantitative("range", min=3, max=25)
LABEL = {"kind": "qualitative"}, levels
RARE_LABEL = {"kind": "qualitative"}, lambda random, size: random.zipf(1.3, size) % 3000
FLAG = {"kind": "dichotomous", "weight": 0.5}, lambda random, size: random.random(size) < 0.3
HOUR = {"kind": "circular", "period": 24}, lambda random, size: random.integers(-50, 150, size) / 4
TAGS = {"kind": "set"}, tags


def changed(column, **cells):
    return column[0] | cells, column[1]


# Right rows, the share of gaps, and the columns.
TABLES = {
    "complete": (6_000, 0, [NARROW, NARROW, quantitative("range", weight=3), LABEL]),
    "deep": (40_000, 0.1, [NARROW, quantitative("log"), ordinal("rank"), LABEL, FLAG]),
    "half gaps": (5_000, 0.5, [NARROW, NARROW, changed(NARROW, weight=0.1), LABEL, FLAG]),
    "scales": (5_000, 0.15, [quantitative(scale) for scale in ("iqr", "normal", "empirical")]),
    "ordinals": (5_000, 0.15, [NARROW, *map(ordinal, ("empirical", "midrank", "podani"))]),
    "powers": (5_000, 0.15, [changed(NARROW, power=2), changed(NARROW, power=0.5), HOUR]),
    "circles": (5_000, 0.15, [HOUR, changed(HOUR, power=3), ordinal("podani", power=0.5)]),
    "sets": (4_000, 0.15, [TAGS, changed(TAGS, power=2, weight=2), NARROW, FLAG]),
    "labels": (6_000, 0.15, [RARE_LABEL, LABEL, LABEL, FLAG, FLAG]),
    "duplicates": (8_000, 0.2, [FLAG, FLAG, ordinal("rank")]),
    "gaps compared": (
        5_000,
        0.2,
        [NARROW, *(changed(column, if_missing="compare") for column in (NARROW, FLAG, HOUR, TAGS))],
    ),
    "wide": (3_000, 0.1, [NARROW, LABEL, FLAG] * 10),
}
LEFT_ROWS = 600


def store_tables(con, name):
    size, gaps, columns = TABLES[name]
    random = np.random.default_rng(list(name.encode()))
    for side, length in ("l", LEFT_ROWS), ("r", size):
        table = {"id": np.arange(length), "block": random.integers(0, 3, length)}
        for number, (_, draw) in enumerate(columns):
            table[f"x{number}"] = pa.array(draw(random, length), mask=random.random(length) < gaps)
        store(con, side, pa.table(table))
    schema = [cells | {"attribute": f"x{number}"} for number, (cells, _) in enumerate(columns)]
    store_schema(con, schema, "choices")
    create(con, s="FROM gower.fit('r', schema := 'choices')")


def store_cross_join(con, left, step):
    """Every pair of one left row in `step`, with the share of its weight that both rows know."""

    def known(*sides):
        terms = []
        for name, weight, if_missing in rows(con, "SELECT attribute, weight, if_missing FROM s"):
            present = " AND ".join(f"{side}.{name} IS NOT NULL" for side in sides)
            terms.append(f"{weight} * ({if_missing == 'compare'} OR {present})::INT")
        return " + ".join(terms)

    create(
        con,
        every=f"""
            SELECT * EXCLUDE (scores), scores.* FROM (
                SELECT a.id AS i, b.id AS j, a.block = b.block AS same_block,
                    2 * ({known("a", "b")}) >= {known("a")} AS overlapping,
                    gower.compare(a, b, 's') AS scores
                FROM (FROM {left} WHERE id % {step} = 0) a, r b
            )
        """,
    )


def best(con, measure, k, condition):
    return rows(
        con,
        f"""
        SELECT i, row_number() OVER (PARTITION BY i ORDER BY {measure} DESC, lower_bound DESC, j)
            AS rank, j, {SCORES}
        FROM every WHERE {measure} IS NOT NULL AND {condition} QUALIFY rank <= {k} ORDER BY 1, 2
        """,
    )


def sampled(call, step):
    return f"(FROM {call} WHERE left_row.id % {step} = 0)"


@pytest.mark.parametrize("table", TABLES)
def test_pruning_loses_no_neighbour_and_no_pair(con, table):
    step = 100 if table == "deep" else 30
    store_tables(con, table)
    store_cross_join(con, "l", step)
    for measure, k, min_overlap in zip(MEASURES, (5, 1, 12, 40), (0.5, 0, 0.5, 0), strict=True):
        tables = f"'l', 'r', schema := 's', measure := '{measure}'"
        call = f"gower.knn({tables}, k := {k}, min_overlap := {min_overlap})"
        expected = best(con, measure, k, "overlapping" if min_overlap else "true")
        assert neighbours(con, sampled(call, step)) == expected, measure
        # A threshold that some pairs meet exactly.
        [(threshold,)] = rows(con, f"SELECT quantile_disc({measure}, 0.998) FROM every")
        call = f"gower.pairs({tables}, threshold := '{threshold!r}'::DOUBLE, min_overlap := 0)"
        expected = f"SELECT i, j, {SCORES} FROM every WHERE {measure} >= ? ORDER BY 1, 2"
        assert matches(con, sampled(call, step)) == rows(con, expected, threshold), measure


@pytest.mark.parametrize("table", ["half gaps", "duplicates"])
def test_a_large_self_join_within_groups_loses_no_neighbour(con, table):
    store_tables(con, table)
    store_cross_join(con, "r", 300)
    for measure in MEASURES:
        call = f"gower.knn('r', schema := 's', measure := '{measure}', match_on := ['block'])"
        expected = best(con, measure, 5, "overlapping AND same_block AND i <> j")
        assert neighbours(con, sampled(call, 300)) == expected, measure


def test_differences_too_small_for_float32_still_rank(con):
    create(
        con,
        r="SELECT i AS id, 1e9 + (i * 7919 % 5000) * 1e-3 AS x, i % 2 AS y FROM range(5000) t(i) "
        "UNION ALL SELECT 5000, 1e9 - 1e6, 0",
    )
    farthest = rows(
        con,
        "SELECT DISTINCT round(max(abs(left_row.x - right_row.x)), 3) FROM gower.knn('r', "
        "k := 1) WHERE left_row.id < 5000 GROUP BY left_row.id",
    )
    assert farthest == [(0.002,)]


@pytest.mark.parametrize(("threads", "task_rows"), [(1, None), (5, None), (2, 7)])
def test_threads_and_block_size_change_nothing(con, monkeypatch, threads, task_rows):
    def answers():
        return (
            neighbours(con, "gower.knn('r', schema := 's', measure := 'corrected', k := 3)"),
            matches(con, "gower.pairs('l', schema := 's', threshold := 0.97)"),
            rows(con, "FROM gower.impute('l', 'r', schema := 's')"),
        )

    store_tables(con, "half gaps")
    expected = answers()
    con.execute(f"SET threads = {threads}")
    if task_rows:
        monkeypatch.setattr("duckgower.joins.MAX_TASK_ROWS", task_rows)
    assert answers() == expected
