"""What only the SQL compiler can get wrong. The property tests check its answers at large."""

import itertools
import math
import random
import subprocess
import sys
from dataclasses import replace

import duckdb
import pytest
import reference

from duckgower import GowerError
from duckgower.compiler.expression import compile_measure
from duckgower.compiler.macros import compile_macros
from duckgower.schema.attributes import to_attributes
from duckgower.schema.entry import CELLS
from duckgower.schema.parse import parse_schema
from duckgower.schema.scales import Shape

SCORES = "similarity, lower_bound, upper_bound, corrected, compared"
NUMBER = {"kind": "quantitative", "min": 0, "max": 10}
LABEL = {"kind": "qualitative"}
FLAG = {"kind": "dichotomous"}
FOLDED = LABEL | {"scale": "folded"}
TEXT, VECTOR = {"kind": "text"}, {"kind": "vector"}
POINT = {"kind": "point", "radius": math.pi * 6371.0088}  # From pole to pole.
DAYS = NUMBER | {"max": 86400 * 10}


@pytest.fixture
def plain():
    """A connection without duckgower's functions, far from UTC."""
    with duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'America/New_York'")
        yield connection


def schema_of(cells):
    return [dict.fromkeys(CELLS) | row | {"attribute": name} for name, row in cells.items()]


def attributes(cells):
    return to_attributes(parse_schema(schema_of(cells), "schema"), "schema")


def install(con, cells, name="p"):
    con.execute(compile_macros(attributes(cells), name))


def rows(con, sql):
    return con.execute(sql).fetchall()


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def test_stored_macros_need_no_python(tmp_path):
    path = tmp_path / "stored.duckdb"
    with duckdb.connect(path) as con:
        install(con, dict.fromkeys("xyz", NUMBER))
        con.execute("CREATE TABLE t AS FROM (VALUES (0, 1, 5), (9, NULL, NULL)) t(x, y, z)")
    code = """if True:
        import sys, duckdb
        con = duckdb.connect(sys.argv[1], read_only=True)
        print(con.sql("SELECT p_corrected(a, b) FROM t a, t b WHERE a.x < b.x").fetchall())
        print(con.sql("SELECT left_row.x, corrected FROM p_knn('t')").fetchall())
        print(con.sql("SELECT similarity FROM p_pairs('t', NULL, 0.1, 'similarity', 0)").fetchall())
        assert "duckgower" not in sys.modules
    """
    printed = subprocess.check_output([sys.executable, "-c", code, path], text=True)
    assert printed.splitlines() == ["[(0.3,)]", "[(9, 0.3)]", "[(0.1,)]"]


def test_phi_agrees_with_erf(plain):
    install(plain, {"x": NUMBER | {"scale": "normal", "mean": 0, "stddev": 1}})
    plain.execute("CREATE TABLE t AS SELECT i / 200 AS x FROM range(-2400, 2401) t(i)")
    plain.execute("INSERT INTO t VALUES (1e300), (-1e300), (1e-300)")
    places = rows(plain, "SELECT whole_row.x, place1 FROM _gower_p_placed('t')")
    assert max(abs(place - reference.phi(x)) for x, place in places) < 1e-13
    assert rows(plain, "SELECT p_distance({x: 0}, {x: 1})") == [(0.341344746069,)]


def test_a_distribution_of_1024_points(plain):
    points = [i * i for i in range(1024)]
    cells = {"scale": "empirical", "points": points, "cdf": [(i + 1) / 1025 for i in range(1024)]}
    install(plain, {"x": NUMBER | cells})
    values = [-1, *points[::31], *range(5, points[-1], 50_021), points[-1], points[-1] + 1]
    query = f"SELECT p_distance({{x: x}}, {{x: -1}}) FROM unnest({values}) t(x) ORDER BY x"
    expected = [float(reference.distribution(cells, x)) for x in sorted(values)]
    assert [d for (d,) in rows(plain, query)] == pytest.approx(expected, abs=1.5e-12)


def check_wide(con, width, measures):
    draw = random.Random(width)
    kinds = itertools.cycle([(NUMBER, range(11)), (LABEL, "ab"), (LABEL, (1, 2)), (FLAG, (0, 1))])
    columns = {f"c{index}": next(kinds) for index in range(width)}
    cells = {name: kind for name, (kind, _) in columns.items()}
    first = {name: draw.choice(values) for name, (_, values) in columns.items()}
    second = {name: draw.choice([*values, None]) for name, (_, values) in columns.items()}
    literals = (repr(tuple(row.values())).replace("None", "NULL") for row in (first, second))
    for table, literal in zip("lr", literals, strict=True):
        con.execute(f"CREATE TABLE {table} AS FROM (VALUES {literal}) t({', '.join(columns)})")
    install(con, cells)
    expected = reference.compare(schema_of(cells), first, second)
    for measure in measures:
        found = rows(con, f"SELECT p_{measure}(l, r) FROM l, r")
        assert found == [(reference.rounded(getattr(expected, measure)),)]
    return expected.reported()


def test_wide_schemas_give_the_same_answers(plain):
    expected = check_wide(plain, 104, reference.MEASURES)
    assert rows(plain, f"SELECT {SCORES} FROM p_knn('l', 'r')") == [expected]


def test_names_and_values_stay_text(plain):
    names = ["k", "measure", "select", "x.y", "it's", 'say "hi"', "größe", "$knn", "value", "rank"]
    names += ["left_table", "position", "place1", "score", "whole_row", "a", "b", "--\n;\\"]
    levels = ["it's", "'); DROP TABLE t; --", "$pairs\\"]
    install(plain, {name: {"kind": "ordinal", "levels": levels} for name in names}, name='my "p".q')
    columns = ", ".join(f"level AS {quoted(name)}" for name in names)
    plain.execute(f"CREATE TABLE k AS SELECT {columns} FROM unnest(?) t(level)", [levels[:2]])
    macro = {suffix: quoted(f'my "p".q_{suffix}') for suffix in ("corrected", "knn", "pairs")}
    aliases = "the.left", 'the "right"'
    number = compile_measure(
        attributes(dict.fromkeys(names, LABEL)), "distance", "duckdb", *aliases
    )
    left, right = map(quoted, aliases)
    for query, expected in (
        (f"SELECT min({macro['corrected']}(l, r)) FROM k l, k r", 0.5),
        (f"SELECT max(similarity) FROM {macro['knn']}('k', k := 1)", 0.5),
        (f"SELECT similarity FROM {macro['pairs']}('k', threshold := 0)", 0.5),
        (f"SELECT sum({number}) FROM k {left}, k {right}", 2),
    ):
        assert rows(plain, query) == [(expected,)]


def test_a_column_named_value_is_not_taken_for_the_text_being_read(plain):
    install(plain, {"x": NUMBER})
    plain.execute("CREATE TABLE t AS FROM (VALUES ('1', '0'), ('4', '0')) t(x, value)")
    assert rows(plain, "SELECT min(p_similarity(t, {x: '1'})) FROM t") == [(0.7,)]
    assert rows(plain, "SELECT similarity FROM p_pairs('t', threshold := 0)") == [(0.7,)]


@pytest.mark.parametrize(
    ("cells", "left", "right", "expected"),
    [
        (NUMBER, "1::UTINYINT", "4::UHUGEINT", 0.7),
        (NUMBER, "(-128)::TINYINT", "127::TINYINT", 0),
        (NUMBER, "1.5", "true", 0.95),
        (NUMBER, "' 2.5 '", "'4'::ENUM('9', '4')", 0.85),
        (NUMBER, "e'\\tNA '", "1", None),
        (NUMBER, "'nan'::FLOAT", "1", None),
        (NUMBER, "'inf'::DOUBLE", "'-inf'::DOUBLE", None),
        (NUMBER, "1e308", "-1e308", 0),
        (NUMBER, "NULL", "1", None),
        (DAYS, "DATE '1970-01-02'", "TIMESTAMPTZ '1970-01-03 02:00:00+02'", 0.9),
        (DAYS, "TIMESTAMP_NS '1970-01-02'", "'1970-01-04'", 0.8),
        (DAYS, "TIMETZ '14:00:00+02'", "TIME '00:00:00'", 0.95),
        (DAYS, "INTERVAL 3 DAYS", "'24:00:00'", 0.8),
        (DAYS, "DATE 'infinity'", "0", None),
        (NUMBER | {"format": "1.234,5 €"}, "'1.002,50 €'", "1001.5", 0.9),
        (NUMBER | {"format": "1,234.5\n--'$"}, "'1,002.50' || e'\\n--''$'", "'#DIV/0!'", None),
        (DAYS | {"format": "%d/%m/%y"}, "'03/04/21'", "DATE '2021-04-05'", 0.8),
        (DAYS | {"format": "%d %b %Y"}, "'3 Sept. 2021 12:00'", "'2021-09-05'", 0.85),
        (NUMBER | {"missing_values": ["-9.9"]}, "-9.9::FLOAT", "1", None),
        (NUMBER | {"missing_values": ["-9.9"]}, "'-9.90'", "1", None),
        (NUMBER | {"missing_values": ["none"]}, "'none'", "1", None),
        (LABEL, "'b'::ENUM('a', 'b')", "'b'::ENUM('b', 'a')", 1),
        (LABEL, "9007199254740993", "9007199254740992", 0),
        (LABEL, "'nan'::DOUBLE", "'nan'::DOUBLE", None),
        (LABEL, "DATE 'infinity'", "DATE 'infinity'", None),
        (LABEL, "'a'", "NULL::INTEGER", None),
        (LABEL, "'NaN'", "'NaN'", 1),
        (LABEL, "{p: [1]}", "{p: [1]}", 1),
        (LABEL | {"missing_values": ["1.0"]}, "1", "1", None),
        (LABEL | {"missing_values": ["1.0"]}, "'1'", "'1'", 1),
        (LABEL, "'a' COLLATE NOCASE", "'A' COLLATE NOACCENT", 0),
        (LABEL, "{p: 'é' COLLATE NOACCENT}", "{p: 'e'}", 0),
        (LABEL, "' 007'", "7", 1),
        (LABEL, "7", "'7.4'", 0),
        (LABEL, "'12E3'", "12000", 0),
        (LABEL, "'T'", "1", 0),
        (LABEL, "'7'::ENUM('x', '7')", "7.0", 1),
        (LABEL, "'9007199254740993'", "9007199254740992", 0),
        (LABEL, "true", "' Yes'", 1),
        (LABEL, "'maybe'", "false", 0),
        (LABEL, "'soon'", "DATE '2024-01-01'", 0),
        (LABEL, "'2024-01-01'", "DATE '2024-01-01'", 1),
        (LABEL, "TIMESTAMP_NS '2024-01-01'", "TIMESTAMPTZ '2024-01-01 05:00:00+00'", 1),
        (FOLDED, "e'\\t' || 'E' || chr(769) || 'TÉ' || chr(160)", "'été'::ENUM('été')", 1),
        (FOLDED, "'ete'", "'été'", 0),
        (FOLDED, "'a b'", "'a  b'", 0),
        (FOLDED, "'1'", "1.0", 1),
        (FOLDED | {"missing_values": ["NA"]}, "'NA'", "'na'", None),
        (FOLDED | {"missing_values": ["NA"]}, "'Na'", "'na'", 1),
        (FLAG, "' Yes'", "1.0", 1),
        (FLAG, "'f'", "false", None),
        (FLAG | {"missing_values": ["9"]}, "9", "true", None),
        (FLAG | {"levels": ["yes", "no"]}, "false", "'no'", 1),
        ({"kind": "ordinal", "levels": ["0.1", "0.2", "3"]}, "0.1::FLOAT", "0.20", 0.5),
        ({"kind": "ordinal", "levels": ["2024-01-01", "x"]}, "DATE '2024-01-01'", "'x'", 0),
        ({"kind": "circular", "period": 86400}, "TIME '23:00'", "TIMESTAMP '2024-5-5 05:00'", 0.5),
        ({"kind": "set"}, "[1, 1, NULL, 2]", "[2, 3, 4]::BIGINT[3]", 0.25),
        ({"kind": "set"}, "[NULL]::INTEGER[]", "[]", None),
        ({"kind": "set"}, "NULL", "['a']", None),
        (TEXT, "'Jon'", "'JOHN'", 0.5),
        (TEXT, "' Zoë,  O''Neil!'", "'zoe o neil'", 1),
        (TEXT, "'東京都'", "'東京'", 0.4),
        (TEXT, "123", "'12'", 0.4),
        (TEXT, "'--'", "'a'", None),
        (TEXT, "'nan'::DOUBLE", "'nan'", None),
        (TEXT | {"missing_values": ["none"]}, "'none'", "'none'", None),
        (POINT, "{lat: 0, lon: 171}", "{Longitude: '-171', LATITUDE: 0.0, name: 'x'}", 0.9),
        (POINT | {"power": 0.5}, "{lat: 1, lon: 180}", "{lat: 1, lon: -180}", 1),
        (POINT | {"power": 0.5}, "{lat: 90, lng: 12}", "{lat: 90, long: -100}", 1),
        (POINT, "'POINT (370 45)'::GEOMETRY", "'POINT Z (10 -45 3)'::GEOMETRY", 0.5),
        (POINT, "'POINT EMPTY'::GEOMETRY", "{lat: 0, lon: 0}", None),
        (POINT, "{lat: 91, lon: NULL}", "{lat: 'inf'::DOUBLE, lon: 0}", None),
        (POINT, "NULL", "{lat: 0, lon: 0}", None),
        (VECTOR, "[3, 4, 0]::FLOAT[3]", "[1e300, 0, 0]", 0.6),
        (VECTOR, "[1, 2]", "[-1.0, -2.0]", 0),
        (VECTOR, "[1, NULL]", "[1, 2]", None),
        (VECTOR, "[1, 'inf'::DOUBLE]", "[1, 2]", None),
        (VECTOR, "[0, 0]", "[]", None),
        (VECTOR, "NULL", "[1, 2]", None),
    ],
)
def test_values_are_read_by_their_type(plain, cells, left, right, expected):
    install(plain, {"x": cells})
    plain.execute(f"CREATE VIEW l AS SELECT {left} AS x; CREATE VIEW r AS SELECT {right} AS X")
    assert rows(plain, "SELECT p_similarity(l, r) FROM l, r") == [(expected,)]
    found = rows(plain, "SELECT similarity FROM p_pairs('l', 'r', threshold := 0)")
    assert found == ([] if expected is None else [(expected,)])


@pytest.mark.parametrize(
    ("cells", "value", "message"),
    [
        (NUMBER, "'12%'", "x: '12%' is not a number"),
        (NUMBER, "[1]", r"x: '\[1\]' is not a number"),
        (NUMBER | {"scale": "log", "min": 1}, "0", "x: '0.0' is not positive"),
        (NUMBER | {"scale": "log", "min": 10}, "-1", "x: '-1.0' is not positive"),
        ({"kind": "ordinal", "levels": ["a", "b"]}, "'A'", "x: 'A' is not among the levels"),
        (FLAG, "2", "x: '2' is not a truth value"),
        (NUMBER, "'na' COLLATE NOCASE", "x: 'na' is not a number"),
        (TEXT, "repeat('a', 1_000_001)", "x: 'a+' has over 1,000,000 characters"),
        (POINT, "{lat: -90.5, lon: 0}", "x: '-90.5' is a latitude beyond"),
        (POINT, "{lat: '1 N', lon: 0}", "x: .*1 N.* is not a point"),
        (NUMBER | {"format": "%d/%m/%Y"}, "'13/13/2024'", "x: '13/13/2024' is not a number"),
        (POINT, "{lat: 1, height: 0}", "x: .*height.* is not a point"),
        (POINT, "'LINESTRING (0 0, 1 1)'::GEOMETRY", "x: 'LINESTRING .* is not a point"),
        (VECTOR, "unnest([[1, 2, 3], [1, 2]])", "x: '[23]' and '[23]' are the lengths"),
        (VECTOR, "range(65_537)", "x: '65537' numbers are over a vector's limit"),
        (VECTOR, "['a']", r"x: '\[a\]' is not a list of numbers"),
    ],
)
def test_a_bad_value_is_an_error_that_names_its_attribute(plain, cells, value, message):
    install(plain, {"x": cells})
    plain.execute(f"CREATE TABLE t AS SELECT {value} AS x")
    for query in ("SELECT p_similarity(a, b) FROM t a, t b", "FROM p_knn('t', 't')"):
        with pytest.raises(duckdb.Error, match=message):
            rows(plain, query)


@pytest.mark.parametrize("measure", reference.MEASURES)
def test_sampling_loses_no_neighbour(plain, measure):
    draw = random.Random(measure)
    cells = {"x": NUMBER, "y": NUMBER, "z": FLAG}
    values = {"x": range(11), "y": (0, 5), "z": (0, 1)}
    table = [{name: draw.choice([*values[name], None]) for name in cells} for _ in range(60)]
    install(plain, cells)
    records = [{"id": position} | row for position, row in enumerate(table)]
    plain.execute("CREATE TABLE t AS SELECT unnest(?, recursive := true)", [records])
    call = f"p_knn('t', k := 2, measure := '{measure}')"
    assert rows(plain, f"SELECT left_row.id, rank, right_row.id, {SCORES} FROM {call}") == [
        (match.left, rank, match.right, *match.scores.reported())
        for matches in reference.knn(schema_of(cells), table, k=2, measure=measure)
        for rank, match in enumerate(matches, start=1)
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("threshold := 0.1", [(1, 2), (2, 3)]),
        ("threshold := 0.1, measure := 'corrected'", [(1, 2), (2, 3)]),
        ("threshold := 0.1, measure := 'lower_bound'", [(1, 2), (1, 3), (2, 3)]),
        ("threshold := 0", [(1, 2), (1, 3), (2, 3)]),
        ("threshold := 0, min_overlap := 0.6", [(2, 3)]),
    ],
)
def test_pairs_must_share_half_of_what_the_fuller_row_knows(plain, options, expected):
    install(plain, {"x": LABEL | {"weight": 2}, "y": LABEL, "z": LABEL | {"weight": 3}})
    records = "(1, 0, 0, 0), (2, 0, 0, NULL), (3, 0, NULL, NULL)"
    plain.execute(f"CREATE TABLE t AS FROM (VALUES {records}) t(id, x, y, z)")
    query = f"SELECT left_row.id, right_row.id FROM p_pairs('t', {options}) ORDER BY ALL"
    assert rows(plain, query) == expected


@pytest.mark.parametrize("weights", [(1e308, 1e308), (1e-320, 1e-320), (1e200, 1e-200)])
def test_weights_may_be_of_any_size(plain, weights):
    install(plain, {name: NUMBER | {"weight": w} for name, w in zip("xy", weights, strict=True)})
    left = "(VALUES (1, 1), (NULL, 2), (NULL, NULL)) a(x, y)"
    found = rows(plain, f"SELECT p_similarity(a, {{x: 4, y: 4}}) FROM {left}")
    assert found == [(0.7,), (0.8,), (None,)]


SETTINGS = [
    "integer_division = true",
    "ieee_floating_point_ops = false",
    "disable_timestamptz_casts = true",
    "default_order = 'desc'; SET default_null_order = 'nulls_first'",
    "default_collation = 'nocase.noaccent'",
    "preserve_insertion_order = false",
]


def test_session_settings_change_nothing(plain):
    cells = {
        "day": DAYS,
        "moment": DAYS,
        "written": DAYS | {"format": "%d %b %y"},
        "due": LABEL,
        "size": {"kind": "ordinal", "levels": ["m", "M"], "missing_values": ["x"]},
        "gene": LABEL | {"missing_values": ["aa"]},
        "town": FOLDED,
        "tags": {"kind": "set"},
        "name": TEXT,
    }
    install(plain, cells)
    plain.execute("""
        CREATE TABLE t AS SELECT i AS id,
            DATE '1970-01-01' + i::INTEGER % 3 AS day, to_timestamp(i % 2 * 9000) AS moment,
            1 + i || ' Mai 21 9:30 PM' AS written,
            to_timestamp(i % 2) AS due, ['m', 'M', 'x'][1 + i % 3] AS size,
            ['AA', 'Aa', 'aa'][1 + i % 3] AS gene, ['Óc', 'óc', 'oc'][1 + i % 3] AS town,
            [['a', 'A'], ['a'], ['á']][1 + i % 3] AS tags, ['Jon', 'John'][1 + i % 2] AS name
        FROM range(12) t(i);
        INSERT INTO t (id) VALUES (12)
    """)
    queries = (
        "SELECT a.id, b.id, p_similarity(a, b) FROM t a, t b ORDER BY a.id ASC, b.id ASC",
        f"SELECT left_row.id, right_row.id, {SCORES} FROM p_knn('t', k := 2)",
    )
    expected = [rows(plain, query) for query in queries]
    plain.execute("; ".join(f"SET {setting}" for setting in SETTINGS))
    assert [rows(plain, query) for query in queries] == expected


@pytest.mark.parametrize("change", [{"warp": "spiral"}, {"shape": Shape.VECTOR}])
def test_an_unknown_warp_or_shape_is_an_error(change):
    [known] = attributes({"x": NUMBER})
    with pytest.raises((AssertionError, ValueError), match=r"spiral|VECTOR"):
        compile_macros([replace(known, ruler=replace(known.ruler, **change))], "p")


def test_gaps_among_thousands_of_points_and_vectors_disturb_no_other_row(plain):
    # DuckDB's list functions refuse a NULL anywhere in a chunk, even in a row that they skip.
    install(plain, {"p": POINT, "v": VECTOR})
    plain.execute("""
        CREATE TABLE t AS SELECT i AS id,
            [NULL, {lat: NULL, lon: 1}, {lat: 0, lon: 0}, {lat: 0, lon: 18}][1 + i % 4] AS p,
            [NULL, [NULL, 1], [1, 0], [3, 4]][1 + i % 4] AS v
        FROM range(4400) t(i);
        CREATE VIEW few AS FROM t WHERE id < 4
    """)
    for scored in (
        "(SELECT p_similarity(few, t) AS similarity FROM few, t)",
        "p_pairs('few', 't', threshold := 0)",
    ):
        counts = dict(rows(plain, f"SELECT similarity, count(similarity) FROM {scored} GROUP BY 1"))
        assert counts | {None: 0} == {None: 0, 0.75: 2200, 1: 2200}


def test_joins_take_ctes_empty_tables_and_any_k(plain):
    install(plain, {"x": NUMBER})
    tables = "WITH t AS (FROM range(3) t(x)), nobody AS (FROM t LIMIT 0)"
    assert len(rows(plain, f"{tables} FROM p_knn('t', k := 10_000_000_000)")) == 6
    assert rows(plain, f"{tables} FROM p_knn('t', 'nobody')") == []
    assert rows(plain, f"{tables} FROM p_knn('nobody', 't')") == []
    types = [str(column[1]) for column in plain.description]
    assert types == [*["STRUCT(x BIGINT)"] * 2, "BIGINT", *["DOUBLE"] * 4, "INTEGER"]


def test_joins_leave_a_files_dates_for_the_format_to_read(plain, tmp_path):
    install(plain, {"day": DAYS | {"format": "%d/%m/%y"}})
    file = tmp_path / "days.csv"
    file.write_text("id,day\n1,31/01/16\n2,02/02/16\n")
    assert rows(plain, f"SELECT similarity FROM p_pairs('{file}', threshold := 0)") == [(0.8,)]


def test_scalars_may_stand_in_an_outer_join(plain):
    install(plain, {"x": NUMBER})
    join = "range(3) a(x) LEFT JOIN range(1) b(x) ON p_corrected(a, b) >= 0.9"
    assert rows(plain, f"FROM {join} ORDER BY 1") == [(0, 0), (1, 0), (2, None)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("p_knn('t', k := 0)", "k is 0; use a whole number"),
        ("p_knn('t', k := 1.5)", "k is 1.5; use a whole number"),
        ("p_knn('t', k := NULL)", "k is NULL; use a whole number"),
        ("p_knn('t', k := 'many')", "k is many; use a whole number"),
        ("p_knn('t', measure := 'distance')", "measure is distance; use one of similarity"),
        ("p_knn('t', min_overlap := 50)", "min_overlap is 50; use a share"),
        ("p_pairs('t', threshold := 1, min_overlap := 2)", "min_overlap is 2; use a share"),
        ("p_pairs('t')", "threshold is NULL; use a number from 0 to 1"),
        ("p_pairs('t', threshold := 90)", "threshold is 90; use a number from 0 to 1"),
        ("p_pairs('t', threshold := 1, measure := NULL)", "measure is NULL; use one of"),
    ],
)
def test_bad_arguments_are_named_even_on_an_empty_table(plain, call, message):
    install(plain, {"x": NUMBER})
    plain.execute("CREATE TABLE t (x INTEGER)")
    with pytest.raises(duckdb.Error, match=message):
        rows(plain, f"FROM {call}")


@pytest.mark.parametrize(
    ("measure", "dialect", "left", "message"),
    [
        ("similarity", "mysql", "a", "dialect 'mysql' is not supported; use one of duckdb"),
        ("similarty", "duckdb", "a", "unknown measure 'similarty'; did you mean 'similarity'"),
        ("similarity", "sqlite", "a", "dialect 'sqlite', tags: kind 'set' is not supported"),
        ("similarity", "duckdb", "", "left is ''; give the alias of a table"),
    ],
)
def test_what_cannot_be_compiled_is_refused_by_name(measure, dialect, left, message):
    with pytest.raises(GowerError, match=message):
        compile_measure(attributes({"tags": {"kind": "set"}}), measure, dialect, left, "b")
