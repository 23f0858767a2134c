"""gower.predict: who votes, and how ties are broken."""

import pytest
import reference
from conftest import assert_close, cases, create, rows, store, store_schema
from hypothesis import given
from hypothesis import strategies as st

ANSWERS = "SELECT vote, support, mean FROM gower.predict({}) ORDER BY left_row.id"


@pytest.mark.parametrize("method", ["knn", "deodata"])
@pytest.mark.parametrize("labels", [("c", "a", "b"), (4, 1, 10)], ids=["text", "numbers"])
@given(case=cases(), random=st.randoms(use_true_random=True))
def test_predict_equals_the_reference(con, method, labels, case, random):
    case.store(con)
    targets = [random.choice([*labels, *labels, None]) for _ in case.right]
    store(con, "r", case.table(case.right).append_column("y", [targets]))
    right = [row | {"y": target} for row, target in zip(case.right, targets, strict=True)]
    options = {"method": method, "min_overlap": random.choice([0, 0.5])}
    if method == "knn":
        options["k"] = random.choice([1, 2, 4])
    if random.random() < 0.5:
        options["measure"] = random.choice(reference.MEASURES)
    named = ", ".join(f"{name} := {value!r}" for name, value in options.items())
    found = rows(con, ANSWERS.format(f"'l', 'r', 'y', schema := 's', {named}"))
    assert_close(found, reference.predict(case.schema, case.left, right, "y", **options))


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
    assert result.columns == ["left_row", "vote", "support", "mean"]
    assert result.types[1] == "DATE"
    found = result.project("left_row.id, vote::VARCHAR, support, mean").order("1").fetchall()
    assert found == [(1, "2020-01-01", 1, None), (2, None, None, None)]
