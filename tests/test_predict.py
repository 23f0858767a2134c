"""gower.predict: who votes, and how ties are broken."""

import numpy as np
import pyarrow as pa
import pytest
import reference
from conftest import (
    EVERY_VARIANT,
    assert_close,
    cases,
    create,
    one,
    refusal,
    rows,
    store,
    store_schema,
)
from hypothesis import given
from hypothesis import strategies as st

from duckgower.jobs import deodata

ANSWERS = "SELECT vote, support, mean FROM gower.predict({}) ORDER BY left_row.id"


@pytest.mark.parametrize("method", ["knn", "deodata"])
@pytest.mark.parametrize("labels", [("c", "a", "b"), (4, 1, 10)], ids=["text", "numbers"])
@given(case=cases(pool=EVERY_VARIANT), random=st.randoms(use_true_random=True))
def test_predict_equals_the_reference(con, method, labels, case, random):
    case.store(con)
    records = [row | {"id": at} for at, row in enumerate(case.right + case.right[:2])]
    targets = [random.choice([*labels, *labels, None]) for _ in records]
    store(con, "r", case.table(records).append_column("y", [targets]))
    right = [row | {"y": target} for row, target in zip(records, targets, strict=True)]
    options = {"method": method, "min_overlap": random.choice([0, 0.5])}
    if method == "knn":
        options["k"] = random.choice([1, 2, 4])
    if random.random() < 0.5:
        options["measure"] = random.choice(reference.MEASURES)
    named = ", ".join(f"{name} := {value!r}" for name, value in options.items())

    if random.random() < 0.5:
        tables, expected = (
            "'l', 'r'",
            reference.predict(case.schema, case.left, right, "y", **options),
        )
    else:
        tables = "'r', NULL"
        expected = [
            reference.predict(case.schema, [row], right[:at] + right[at + 1 :], "y", **options)[0]
            for at, row in enumerate(right)
        ]
    assert_close(rows(con, ANSWERS.format(f"{tables}, 'y', schema := 's', {named}")), expected)


@pytest.mark.parametrize(
    ("options", "voters", "expected"),
    [
        ("k := 4", {0: "b", 1: "a", 2: "a", 3: "b", 4: "a"}, ("b", 0.5)),
        ("k := 5", {0: "c", 1: "b", 2: "aa", 3: "b"}, ("b", 0.4)),
        ("method := 'deodata'", {0: "aab", 3: "bbbb"}, ("a", 2 / 3)),
        ("method := 'deodata'", {0: "ab", 3: "cccb", 6: "aaa"}, ("b", 0.5)),
        ("method := 'deodata'", {0: "abc", 3: "bc", 6: "aaac"}, ("c", 1 / 3)),
        ("method := 'deodata'", {0: "cb", 3: "a", 6: "bc"}, ("b", 0.5)),
        ("method := 'deodata'", {0: "a", 1: "bb", 2: "aaaa"}, ("b", 2 / 3)),
    ],
    ids=[
        "the nearer label wins",
        "the nearer of the tied labels wins",
        "the best group alone votes",
        "a tie is carried among the tied labels",
        "a label that falls behind stays out",
        "the smallest label wins a lasting tie",
        "close rows share a group",
    ],
)
def test_tie_rules(con, options, voters, expected):
    listed = ", ".join(f"({x}, '{label}')" for x, labels in voters.items() for label in labels)
    create(con, l="SELECT 1 AS id, 0 AS x", r=f"FROM (VALUES {listed}) t(x, y)")
    store_schema(con, [{"attribute": "x", "min": 0, "max": 6}])
    found = rows(con, ANSWERS.format(f"'l', 'r', 'y', schema := 's', {options}"))
    assert_close(found, [(*expected, None)])


def test_a_measure_on_the_edge_of_two_groups_joins_the_better_one(con):
    # 2·T·measure + 0.5 is exactly 1 for a measure of 1/12, which 12 decimals round down.
    create(
        con,
        l="SELECT 1 AS id, 0 AS x",
        r="FROM (VALUES (11, 'b'), (12, 'a'), (12, 'a')) t(x, y)",
    )
    store_schema(con, [{"attribute": "x", "min": 0, "max": 12, "weight": 3}])
    found = rows(con, ANSWERS.format("'l', 'r', 'y', schema := 's', method := 'deodata'"))
    assert found == [("b", 1, None)]


def test_the_target_is_never_compared(penguins):
    create(
        penguins,
        known="FROM penguins WHERE id % 4 > 0",
        misled="SELECT * REPLACE ('Gentoo' AS species) FROM penguins WHERE id % 4 = 0",
        blind="SELECT * EXCLUDE (species) FROM misled",
    )
    found = rows(penguins, ANSWERS.format("'misled', 'known', 'species'"))
    assert found == rows(penguins, ANSWERS.format("'blind', 'known', 'species'"))
    truth = rows(penguins, "SELECT species FROM penguins WHERE id % 4 = 0")
    assert sum(row[0] == true for row, (true,) in zip(found, truth, strict=True)) >= 82


def test_the_vote_keeps_the_targets_type_and_a_row_without_voters_stays(con):
    create(
        con,
        l="FROM (VALUES (1, 5), (2, NULL)) t(id, x)",
        r="FROM (VALUES (5, NULL), (6, DATE '2020-01-01'), (9, DATE '2021-01-01')) t(x, y)",
    )
    result = con.sql("FROM gower.predict('l', 'r', 'y', k := 1, exclude := ['id'])")
    assert result.columns == ["left_row", "vote", "support", "mean", "shares"]
    assert result.types[1] == "DATE"
    found = result.project("left_row.id, vote::VARCHAR, support, mean, shares").order("1")
    assert found.fetchall() == [(1, "2020-01-01", 1, None, {"2020-01-01": 1}), (2, *[None] * 4)]


@pytest.mark.parametrize("options", ["k := 4", "method := 'deodata'"])
def test_shares_list_each_target_of_the_voters_with_the_vote_first(con, options):
    create(
        con, l="SELECT 0 AS x", r="FROM (VALUES (0, 3), (0, 7), (0, 7), (0, 5), (90, 1)) t(x, y)"
    )
    shares = one(con, f"SELECT shares FROM gower.predict('l', 'r', 'y', {options})")
    assert list(shares.items()) == [("7", 0.5), ("3", 0.25), ("5", 0.25)]


def test_a_target_is_read_as_any_column_is(con):
    create(
        con,
        l="SELECT 0 AS x",
        r="""FROM (VALUES (1, 'Yes', '$1,000'), (2, 'no', '$2,000'), (3, 'yes ', '$6,000'),
            (0, 'N/A', 'N/A'), (90, 'no', '$5')) t(x, word, price)""",
    )
    query = "SELECT vote, mean, shares FROM gower.predict('l', 'r', ?, k := 3)"
    assert rows(con, query, "word") == [("Yes", None, {"Yes": 2 / 3, "no": 1 / 3})]
    assert rows(con, query, "price")[0][:2] == ("$1,000", 3000)


def test_a_missing_target_is_refused(penguins):
    assert "target is NULL" in refusal(penguins, "FROM gower.predict('penguins')")


def store_noisy(con, noise):
    """In `t`, y follows x alone, and `noise` of the labels are drawn at random."""
    random = np.random.default_rng(1)
    x = random.random(1200)
    y = np.where(
        random.random(1200) < noise, random.integers(2, size=1200), (x * 4).astype(int) % 2
    )
    idle = {f"n{index}": random.random(1200) for index in range(3)}
    idle |= {f"c{index}": random.choice(["a", "b", "c"], 1200) for index in range(3)}
    store(con, "t", pa.table({"id": np.arange(1200), "x": x, "y": y} | idle))


def test_learned_weights_are_the_default_and_a_schema_with_k_restores_equal_ones(con):
    store_noisy(con, noise=0)
    create(
        con,
        plain="FROM gower.fit('t')",
        s="FROM gower.fit('t', preset := 'learned', target := 'y')",
    )
    found = rows(con, ANSWERS.format("'t', target := 'y'"))
    con.execute("SET threads = 1")
    assert found == rows(con, ANSWERS.format("'t', target := 'y', schema := 's'"))

    accuracy = "SELECT avg((vote = left_row.y)::INT) FROM gower.predict('t', NULL, 'y' {})"
    assert one(con, accuracy.format("")) > 0.95
    assert one(con, accuracy.format(", schema := 'plain', k := 5")) < 0.8
    voters = "SELECT avg(right_row.y) FROM gower.knn('t', exclude := ['y']) GROUP BY left_row.id"
    expected = rows(con, voters + " ORDER BY left_row.id")
    old = rows(con, ANSWERS.format("'t', NULL, 'y', schema := 'plain', k := 5"))
    assert_close([row[2:] for row in old], expected)


def test_noisier_targets_get_more_voters(con):
    def voters(noise):
        store_noisy(con, noise)
        store_schema(con, [{"attribute": "x"}])
        query = "SELECT count(DISTINCT mean) FROM gower.predict('t', NULL, 'y', schema := 's')"
        return one(con, query)  # k voters can give k + 1 different means.

    assert voters(noise=0) <= 6
    assert voters(noise=0.5) > 12


@pytest.mark.parametrize("tables", ["'l', 'r'", "'r', NULL"])
def test_counting_deodatas_voters_equals_listing_them(con, monkeypatch, tables):
    for name, count in ("l", 200), ("r", 900):
        random = np.random.default_rng(count)
        holed = pa.array(random.integers(25, size=count), mask=random.random(count) < 0.1)
        columns = {"id": np.arange(count), "u": holed, "v": random.integers(37, size=count)}
        store(
            con, name, pa.table(columns | {each: random.choice(list("ab"), count) for each in "cy"})
        )
    query = f"SELECT * EXCLUDE (left_row) FROM gower.predict({tables}, 'y', method := 'deodata')"
    query += " ORDER BY left_row.id"
    count, depths = deodata._Election._count, set()

    def watched(self, counters, depth, some):
        depths.add(depth)
        return count(self, counters, depth, some)

    monkeypatch.setattr(deodata._Election, "_count", watched)
    listed = rows(con, query)
    assert not depths
    monkeypatch.setattr(deodata, "_VOTERS_WORTH_A_BALL", 0)
    monkeypatch.setattr(deodata, "_BLOCK_ROWS", 150)
    assert rows(con, query) == listed
    assert depths == {0, 1}
