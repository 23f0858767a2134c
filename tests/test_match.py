"""gower.match: as many pairs as can be made, and the best of those, as a dense solver finds."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from conftest import SCORES, create, refusal, rows, store
from scipy.optimize import linear_sum_assignment

from duckgower import GowerWarning
from duckgower.jobs import assignment


def people(count, seed, centre=0.0, spread=1.0, gaps=0.0, steps=1000):
    random = np.random.default_rng(seed)
    columns = {name: np.rint(random.normal(centre, spread, count) * steps) for name in "xyz"}
    columns |= {
        "kind": random.choice(["a", "b", "c"], count),
        "site": random.integers(4, size=count),
    }
    holed = {
        name: pa.array(each, mask=random.random(count) < gaps) for name, each in columns.items()
    }
    return pa.table({"id": np.arange(count), **holed})


def assert_optimal(con, options="", k=1, measure="similarity"):
    """The pairs are among those that knn allows, and no assignment of those is better."""
    call = f"'l', 'r', measure := '{measure}', exclude := ['id'] {options}"
    [(lefts, rights)] = rows(con, "SELECT (SELECT count(*) FROM l), (SELECT count(*) FROM r)")
    columns = f"left_row.id AS a, right_row.id AS b, {measure} AS value"
    allowed = con.sql(f"SELECT {columns} FROM gower.knn({call}, k := {rights})").fetchnumpy()
    worth = np.zeros((lefts, rights))
    worth[allowed["a"], allowed["b"]] = allowed["value"] + rights
    slots = worth.repeat(k, axis=0)
    best = slots[linear_sum_assignment(slots, maximize=True)]
    best = best[best > 0] - rights

    found = rows(con, f"SELECT {columns} FROM gower.match({call}, k := {k})")
    assert len(found) == len(best) == len({right for _, right, _ in found})
    assert max(Counter(left for left, *_ in found).values(), default=0) <= k
    assert all(worth[left, right] == value + rights for left, right, value in found)
    assert sum(value for *_, value in found) == pytest.approx(best.sum(), abs=1e-9)


SHAPES = {
    "plenty": (people(40, 1), people(400, 2)),
    "scarce": (people(90, 1), people(50, 2)),
    "as many": (people(80, 1, centre=0.7), people(80, 2)),
    "crowded": (people(100, 1, centre=1.5, spread=0.1), people(300, 2)),
    "tied": (people(100, 1, centre=0.5, steps=0.5), people(150, 2, steps=0.5)),
    "gaps": (people(60, 1, centre=1, gaps=0.25), people(100, 2, gaps=0.25)),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("options", "k", "measure"),
    [
        ("", 1, "similarity"),
        (", match_on := ['site']", 3, "lower_bound"),
        (", threshold := 0.7, within := {'x': 1500}", 2, "similarity"),
    ],
    ids=["plain", "keys", "limits"],
)
def test_no_dense_assignment_is_better(con, shape, options, k, measure):
    for name, table in zip("lr", SHAPES[shape], strict=True):
        store(con, name, table)
    assert_optimal(con, options, k, measure)


def test_a_crowd_is_solved_by_scaling_on_a_small_part_of_its_pairs(con, monkeypatch):
    store(con, "l", people(300, 1, centre=2, spread=0.1).select(["id", "x", "y"]))
    store(con, "r", people(1500, 2).select(["id", "x", "y"]))
    solve, units, sizes = assignment.Transport.solve, [], []

    def watched(self, unit, *limit):
        units.append(unit)
        sizes.append(len(self._pairs.left))
        return solve(self, unit, *limit)

    monkeypatch.setattr(assignment.Transport, "solve", watched)
    assert_optimal(con)
    assert max(units) > units[-1] == 1
    assert max(sizes) < 300 * 300 / 4


def test_more_pairs_come_before_better_ones(con):
    # Each left row has an equal right row, but the last pair can be made only if all move along.
    create(con, l="SELECT i + 1.5 AS x FROM range(40) t(i)", r="SELECT x - 1 AS x FROM l")
    query = "SELECT left_row.x - right_row.x FROM gower.match('l', 'r', within := {'x': 1})"
    assert rows(con, query) == [(1,)] * 40


def test_equal_rows_share_their_partners_evenly(con):
    create(
        con,
        l="SELECT i AS id, 5 AS x FROM range(3000) t(i)",
        r="SELECT i AS id, i * i % 9001 AS x FROM range(6000) t(i)",
    )
    query = "SELECT rank, count(DISTINCT left_row.id) FROM gower.match('l', 'r', k := 3)"
    assert rows(con, query + " GROUP BY 1 ORDER BY 1") == [(1, 3000), (2, 3000)]


def test_without_competition_the_result_is_that_of_knn(penguins):
    create(penguins, l="FROM penguins WHERE id IN (1, 200)", r="FROM penguins WHERE id % 2 = 0")
    query = f"SELECT left_row, right_row, rank, {SCORES} FROM gower.{{}}('l', 'r', k := 4)"
    found, expected = (
        rows(penguins, query.format(job) + " ORDER BY ALL") for job in ("match", "knn")
    )
    assert found == expected
    assert penguins.sql("FROM gower.match('l', 'r')").columns == (
        penguins.sql("FROM gower.knn('l', 'r')").columns
    )


def test_threads_change_nothing(con):
    for name, table in zip("lr", SHAPES["crowded"], strict=True):
        store(con, name, table)
    query = "SELECT left_row.id, right_row.id FROM gower.match('l', 'r') ORDER BY 1"
    found = rows(con, query)
    con.execute("SET threads = 1")
    assert rows(con, query) == found


@pytest.mark.parametrize(("treated", "control"), [("1", "0"), ("true", "false"), ("'y'", "'n'")])
def test_a_compared_treatment_flag_is_named(con, treated, control):
    create(
        con,
        l=f"SELECT i * 3 AS age, {treated} AS treat FROM range(5) t(i)",
        r=f"SELECT i * i AS age, {control} AS treat FROM range(9) t(i)",
    )
    with pytest.warns(GowerWarning, match="treat: no left row agrees.*exclude"):
        rows(con, "FROM gower.match('l', 'r')")
    assert len(rows(con, "FROM gower.match('l', 'r', exclude := ['treat'])")) == 5


def test_an_empty_side_gives_no_pairs_and_a_missing_one_is_refused(penguins):
    create(penguins, nobody="FROM penguins LIMIT 0")
    assert rows(penguins, "FROM gower.match('nobody', 'penguins')") == []
    assert rows(penguins, "FROM gower.match('penguins', 'nobody')") == []
    assert "right_table is NULL" in refusal(penguins, "FROM gower.match('penguins', NULL)")
