"""The schema table: the forms that it may take, and the errors that a bad one gets."""

import random

import duckdb
import pyarrow as pa
import pytest
from conftest import EFFORT, create, refusal, rows, similarities, store, store_schema

import duckgower
from duckgower.schema.entry import CELLS
from duckgower.schema.parse import parse_schema

PEOPLE = """FROM (VALUES (1, 20, 'red', 's'), (2, 30, 'red', 'l'), (3, 60, 'blue', 'm'))
    t(id, age, colour, size)"""
ANSWER = {(1, 2): 17 / 32, (1, 3): 6 / 32, (2, 3): 9 / 32}

CLEAN = """attribute,kind,weight,levels
age,quantitative,1.5,
colour,qualitative,1,
size,ordinal,1.5,"[s, m, l]"
"""
SEMICOLONS = """attribute;kind;weight;levels
age;quantitative;1,5;
colour;qualitative;1;
size;ordinal;1,5;[s, m, l]
"""
FILES = {
    "clean": CLEAN,
    "upper case": CLEAN.upper().replace("[S, M, L]", "[s, m, l]"),
    "stray spaces": CLEAN.replace("age,q", " age , q").replace(",kind,", ", Kind ,"),
    "blank rows": CLEAN.replace("colour", ",,,\n\ncolour") + ",,,\n",
    "everyday words": CLEAN.replace("quantitative", "Numeric")
    .replace("qualitative", "categorical")
    .replace("ordinal", "ordered"),
    "other everyday words": CLEAN.replace("quantitative", "continuous").replace(
        "qualitative", "nominal"
    ),
    "semicolons and decimal commas": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title row": "My schema\n" + CLEAN,
    "extra column": CLEAN.replace("\n", ",comment\n"),
    "blank kinds": CLEAN.replace("quantitative", "").replace("qualitative", ""),
}


@pytest.fixture
def people(con):
    create(con, t=PEOPLE)
    return con


@pytest.mark.parametrize("form", FILES)
def test_a_schema_saved_by_a_spreadsheet_gives_the_clean_answer(people, tmp_path, form):
    path = tmp_path / "schema.csv"
    path.write_bytes(FILES[form].encode())
    assert similarities(people, f"'t', schema := '{path}'") == ANSWER


def test_a_title_row_that_hides_the_headings_is_named_as_the_cause(people, tmp_path):
    path = tmp_path / "schema.csv"
    path.write_text("My schema,,,\n" + CLEAN)
    assert "first line" in refusal(people, f"FROM gower.fit('t', schema := '{path}')")


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ({"weight": -2}, ["weight", "-2", "at least 0"]),
        ({"weight": float("inf")}, ["weight", "finite"]),
        ({"weight": float("nan")}, ["weight", "finite"]),
        ({"kind": "qualitive"}, ["'qualitive'", "did you mean 'qualitative'"]),
        ({"kind": "binary"}, ["qualitative", "dichotomous"]),
        ({"kind": "quantitative", "scale": "podani"}, ["podani", "quantitative"]),
        ({"kind": "qualitative", "scale": "range"}, ["range", "qualitative"]),
        ({"power": 0}, ["power", "above 0"]),
        ({"min": 9, "max": 1}, ["min", "max"]),
        ({"min": 100}, ["min", "max"]),
        ({"scale": "normal", "stddev": -1}, ["stddev", "-1"]),
        ({"scale": "log", "min": 0}, ["log", "positive"]),
        ({"kind": "circular"}, ["period"]),
        ({"kind": "circular", "period": 5e-324}, ["period"]),
        ({"kind": "point", "radius": 0}, ["radius", "above 0"]),
        ({"format": "euros"}, ["format", "'euros'", "1,234.5"]),
        ({"if_missing": "drop"}, ["'drop'", "skip", "compare"]),
        ({"scale": "empirical", "points": [2, 1], "cdf": [0, 1]}, ["points", "sorted"]),
        ({"scale": "empirical", "points": [1, 2], "cdf": [0.6, 0.4]}, ["cdf", "falls"]),
        ({"scale": "empirical", "points": [1, 2], "cdf": [0, 100]}, ["cdf", "[0, 1]"]),
        ({"scale": "empirical", "points": [1, 2]}, ["points", "cdf"]),
        ({"kind": "ordinal", "levels": ["20", "30", "60", "30"]}, ["30", "twice"]),
        ({"kind": "ordinal", "levels": ["20", "30", "60", "30.0"]}, ["30", "twice"]),
        ({"kind": "ordinal", "levels": ["20", "30"]}, ["60", "levels"]),
        ({"kind": "ordinal", "levels": ["20", "30", "60"], "counts": [1]}, ["counts", "levels"]),
        ({"kind": "dichotomous", "levels": ["20", "30", "60"]}, ["[absent, present]"]),
        ({"kind": "dichotomous", "levels": ["20", "30"]}, ["60", "levels"]),
        ({"kind": "dichotomous"}, ["levels"]),
        ({"kind": "set"}, ["list"]),
        ({"attribute": "colour", "kind": "ordinal"}, ["levels"]),
        ({"attribute": "colour", "kind": "quantitative"}, ["red"]),
        ({"attribute": "color"}, ["colour"]),
    ],
    ids=str,
)
def test_a_bad_cell_is_named_with_its_attribute_and_remedy(people, cells, words):
    cells = {"attribute": "age"} | cells
    store_schema(people, [cells])
    line = refusal(people, "FROM gower.knn('t', schema := 's')").splitlines()[0]
    for word in (cells["attribute"], *words):
        assert word in line


@pytest.mark.parametrize(
    ("schema", "words"),
    [
        ("SELECT 'age' AS attribute, 2 AS wieght", ["wieght", "weight"]),
        ("SELECT 'age' AS attribute, 'ordinal' AS type", ["type", "kind"]),
        ("SELECT 'age' AS name", ["attribute"]),
        ("SELECT 'age' AS attribute WHERE false", ["no rows"]),
        ("SELECT unnest(['age', 'AGE']) AS attribute", ["twice"]),
        ("SELECT 'age' AS attribute, 0 AS weight", ["weight"]),
        ("SELECT 'age' AS attribute, 'heavy' AS weight", ["heavy", "number"]),
    ],
)
def test_a_badly_shaped_schema_is_refused(people, schema, words):
    create(people, s=schema)
    line = refusal(people, "FROM gower.knn('t', schema := 's')").splitlines()[0]
    for word in words:
        assert word in line


@pytest.mark.parametrize(
    "query",
    [
        "FROM gower.fit('t', schema := 's')",
        "FROM gower.pairs('t', threshold := 0.5, schema := 's')",
        "SELECT gower.similarity(t, t, 's') FROM t",
    ],
)
def test_one_error_lists_every_problem(people, query):
    store_schema(people, [{"attribute": "age", "weight": -2}, {"attribute": "size", "kind": "x"}])
    heading, first, second = refusal(people, query).splitlines()[:3]
    assert heading.endswith('2 problems in schema "s":')
    assert first.startswith("  age: weight")
    assert second.startswith("  size: unknown kind")


def test_without_a_table_a_needed_blank_points_to_fit(people):
    store_schema(people, [{"attribute": "age", "kind": "quantitative"}])
    assert "gower.fit" in refusal(people, "SELECT gower.similarity(t, t, 's') FROM t")
    with pytest.raises(duckgower.GowerError, match=r"gower\.fit"):
        duckgower.compile_schema(people, "s", name="m")


SENSIBLE = {
    "attribute": ["age", "colour", "size", "AGE "],
    "kind": ["quantitative", "qualitative", "dichotomous", "ordinal", "circular", "set"],
    "scale": ["range", "log", "iqr", "normal", "empirical", "rank", "midrank", "podani"],
    "levels": ["[s, m, l]", "[red, blue]", "[20, 30, 60]", "[20]"],
    "if_missing": ["skip", "compare"],
    "missing_values": ["[]", "[red]", "[20, 30, 60]", "NA"],
    **dict.fromkeys(("counts", "points", "cdf"), ("[0, 0.5, 1]", "[0, 0, 1]", "[1]")),
}
NUMBERS = ["0", "1", "2.5", "24", "1e308", "-1e308", "5e-324", "1,5", "2020-01-01"]
JUNK = [
    *("", " ", "nan", "-inf", "1e999", "-1", "1_0", "٣", "²", "9" * 400, "12:00", "1 day"),
    *(
        "[",
        "[]",
        "[NULL]",
        "[[1], [2]]",
        "[a, a]",
        "['",
        "a;b",
        "{a: 1}",
        "'",
        '"',
        "\0",
        "İ",
        "💥",
    ),
]
OBJECTS = [True, 0, -1, 10**400, float("nan"), b"\xff", [], [None], [[1]], [1, "a"], {"a": 1}]


def random_schema(chance, junk):
    headings = ["attribute", *chance.sample(CELLS[1:], chance.randint(0, 5))]
    if chance.random() < 0.1:
        headings[chance.randrange(len(headings))] = chance.choice(["Kind ", "wieght", "x", "İ"])

    def cell(heading):
        sensible = SENSIBLE.get(heading, NUMBERS)
        return chance.choice(chance.choices([sensible, junk, [None]], [8, 1, 1])[0])

    return [{name: cell(name) for name in headings} for _ in range(chance.randint(1, 2))]


def test_the_reader_gives_a_schema_or_our_own_error():
    outcomes = set()
    for seed in range(1500 * EFFORT):
        schema = random_schema(random.Random(seed), JUNK + OBJECTS)
        try:
            outcomes.add(type(parse_schema(schema, f"schema {seed}")))
        except duckgower.GowerError as error:
            outcomes.add(type(error))
    assert outcomes == {tuple, duckgower.GowerError}


def test_any_schema_through_sql_gives_sane_scores_or_our_own_error(people):
    outcomes = set()
    for seed in range(80 * EFFORT):
        schema = random_schema(random.Random(seed), JUNK)
        store(people, "s", pa.Table.from_pylist(schema))
        try:
            found = rows(
                people, "SELECT lower_bound, upper_bound FROM gower.knn('t', schema := 's')"
            )
        except duckdb.InvalidInputException as error:
            assert "Python exception" not in str(error), schema
            outcomes.add("refused")
        else:
            assert all(0 <= lower <= upper <= 1 for lower, upper in found), schema
            outcomes.add("answered")
    assert outcomes == {"answered", "refused"}
