"""One small table for each kind of fault that users report of other Gower packages."""

import json
from fractions import Fraction

import pytest
from conftest import DATA, create, rows, similarities
from reference import rounded

import duckgower

CASES = json.loads((DATA / "field_cases.json").read_text("utf-8"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["why"])
def test_joins_scalars_and_compiled_macros_avoid_a_known_fault(con, case):
    create(con, l=case["left"], r=case["right"], choices=case["schema"] or "SELECT 1")
    schema = "'choices'" if case["schema"] else "NULL"
    create(con, s=f"FROM gower.fit('r', schema := {schema})")
    con.execute(duckgower.compile_schema(con, "s", name="m"))
    joined = similarities(con, f"'l', 'r', schema := {schema}")
    scalars = rows(
        con, "SELECT l.id, r.id, gower.similarity(l, r, 's'), m_similarity(l, r) FROM l, r"
    )
    found = {(a, b): (joined.get((a, b)), *values) for a, b, *values in scalars}
    for a, b, expected in case["similarity"]:
        assert found[a, b] == (rounded(Fraction(expected)),) * 3
