"""compile_expression on each real engine, against the naive reference."""

import itertools
import math
import os
import random
import shutil
import sqlite3
import subprocess
import tempfile
import unicodedata
from collections.abc import Callable
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime
from pathlib import Path
from typing import NamedTuple

import duckdb
import psycopg
import pytest
import reference
from test_compiler import SCORES, attributes, check_wide

from duckgower import GowerError
from duckgower.compiler.dialects.spark import COMPOSABLE
from duckgower.compiler.dialects.sqlite import FOLDABLE
from duckgower.compiler.expression import compile_measure
from duckgower.schema.attributes import to_attributes
from duckgower.schema.entry import CELLS
from duckgower.schema.parse import parse_schema

MEASURES = (*reference.MEASURES, "distance")
LEVELS = {"kind": "ordinal", "levels": ["low", "mid", "it's\\high"], "counts": [2, 1, 4]}
NUMBERS = {"kind": "quantitative", "min": 1, "max": 6}
DAY = NUMBERS | {"min": 0, "max": 86400}
LABEL, FOLDED = {"kind": "qualitative"}, {"kind": "qualitative", "scale": "folded"}
TENTHS = {"kind": "ordinal", "levels": ["0.1", "0.2", "0.3"]}
SCALES = {
    "range": (NUMBERS, [1, 2, 6, 9]),
    "log": (NUMBERS | {"scale": "log"}, [1, 2, 6, 9]),
    "iqr": (NUMBERS | {"scale": "iqr", "iqr": 3}, [1, 2, 6, -2]),
    "normal": (NUMBERS | {"scale": "normal", "mean": 3, "stddev": 1.5}, [1, 3, 6, 90]),
    "empirical": (
        NUMBERS | {"scale": "empirical", "points": [2, 3, 5], "cdf": [0.125, 0.5, 0.75]},
        [1, 2, 4, 5, 6],
    ),
    "no spread": (NUMBERS | {"max": 1}, [1, 2]),
    "rank": (LEVELS, LEVELS["levels"]),
    "bins": (LEVELS | {"scale": "empirical"}, LEVELS["levels"]),
    "midrank": (LEVELS | {"scale": "midrank"}, LEVELS["levels"]),
    "podani": (LEVELS | {"scale": "podani"}, LEVELS["levels"]),
    "numbered levels": ({"kind": "ordinal", "levels": ["10", "30", "20"]}, [10, 20, 30]),
    "qualitative": ({"kind": "qualitative", "missing_values": ["?"]}, ["oak", "Oak", "elm", "?"]),
    "folded": ({"kind": "qualitative", "scale": "folded"}, ["oak", " OAK\t", "Élm", "élm", "elm"]),
    "flag": ({"kind": "dichotomous"}, [False, True]),
    "two levels": ({"kind": "dichotomous", "levels": ["none", "some"]}, ["none", "some"]),
    "circular": ({"kind": "circular", "period": 6}, [0, 1, 3, 5, -1, 14]),
    "set": ({"kind": "set"}, [[], ["a"], ["b", "c"], ["c", "a", "a"]]),
}


class Engine(NamedTuple):
    dialect: str
    store: Callable
    """Takes the column types and the rows of the table `t`."""
    query: Callable
    run: Callable
    """Takes a statement that returns no rows."""
    error: type


def _database(dialect, connection, marker, error):
    names = {int: "INTEGER", bool: "BOOLEAN", float: "FLOAT8", date: "DATE", str: "TEXT"}
    names |= {list: "TEXT[]", datetime: "TIMESTAMPTZ"}

    def store(types, rows):
        quoted = ('"' + name.replace('"', '""') + '"' for name in types)
        columns = (f"{a} {names[b]}" for a, b in zip(quoted, types.values(), strict=True))
        connection.execute("DROP TABLE IF EXISTS t")
        connection.execute(f"CREATE TABLE t ({', '.join(columns)})")
        for row in rows:
            if dialect == "sqlite":
                row = [str(value) if isinstance(value, date) else value for value in row]
            connection.execute(f"INSERT INTO t VALUES ({', '.join([marker] * len(row))})", row)

    return Engine(
        dialect, store, lambda sql: connection.execute(sql).fetchall(), connection.execute, error
    )


@pytest.fixture(scope="module")
def duckdb_engine():
    with duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'America/New_York'")
        yield _database("duckdb", connection, "?", duckdb.Error)


@pytest.fixture(scope="module")
def sqlite_engine():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield _database("sqlite", connection, "?", sqlite3.Error)


@pytest.fixture(scope="module")
def postgres_engine():
    """A throwaway server that listens only on a socket in its own folder."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    assert programs, "install Debian's postgresql package"
    owner = "postgres" if os.geteuid() == 0 else None
    # Not tmp_path, which another user may not enter and which is too long for a socket.
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=owner, cwd=folder, stdout=subprocess.DEVNULL)

        if owner:
            shutil.chown(folder, owner)
        run("initdb", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        options = f"-k {folder} -c listen_addresses= -c jit=off -c timezone=America/New_York"
        run("pg_ctl", "-w", "-l", f"{folder}/log", "-o", options, "start")
        try:
            with psycopg.connect(host=folder, user="tester", dbname="postgres") as connection:
                connection.autocommit = True
                yield _database("postgres", connection, "%s", psycopg.Error)
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(scope="module")
def spark_engine(spark):
    names = {int: "INT", bool: "BOOLEAN", float: "DOUBLE", date: "DATE", str: "STRING"}
    names |= {list: "ARRAY<STRING>", datetime: "TIMESTAMP"}

    def store(types, rows):
        columns = ", ".join(f"`{name}` {names[kind]}" for name, kind in types.items())
        spark.createDataFrame(rows, columns).coalesce(1).createOrReplaceTempView("t")

    zone = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    yield Engine(
        "spark", store, lambda sql: [*map(tuple, spark.sql(sql).collect())], spark.sql, Exception
    )
    spark.conf.set("spark.sql.session.timeZone", zone)


@pytest.fixture(params=["duckdb", "sqlite", "postgres", "spark"])
def engine(request):
    return request.getfixturevalue(f"{request.param}_engine")


def expression(engine, schema, measure):
    entries = parse_schema([dict.fromkeys(CELLS) | row for row in schema], "schema")
    return compile_measure(to_attributes(entries, "schema"), measure, engine.dialect, "a", "b")


def computed(engine, schema, columns, measures=MEASURES):
    """The measures of every pair of rows of a table with these columns."""
    types = {"id": int} | {
        name: next(type(value) for value in values if value is not None)
        for name, values in columns.items()
    }
    records = enumerate(zip(*columns.values(), strict=True))
    engine.store(types, [(position, *record) for position, record in records])
    listed = ", ".join(expression(engine, schema, measure) for measure in measures)
    return engine.query(f"SELECT {listed} FROM t a CROSS JOIN t b ORDER BY a.id, b.id")


def check(engine, schema, columns, meaning=None, measures=MEASURES):
    """The engine agrees with the reference, which reads `meaning` in place of the columns."""
    meaning = columns | (meaning or {})
    rows = [dict(zip(meaning, row, strict=True)) for row in zip(*meaning.values(), strict=True)]
    found = computed(engine, schema, columns, measures)
    for values, (a, b) in zip(found, itertools.product(rows, rows), strict=True):
        exact = reference.compare(schema, a, b)._asdict()
        exact["distance"] = None if exact["similarity"] is None else 1 - exact["similarity"]
        expected = tuple(reference.rounded(exact[measure]) for measure in measures)
        assert values == pytest.approx(expected, abs=1.5e-12), (a, b)
        assert all(value is None or type(value) is float for value in values)


@pytest.mark.parametrize(
    ("engine", "scale"),
    [
        (dialect, scale)
        for dialect in ("duckdb", "sqlite", "postgres", "spark")
        for scale in SCALES
        if (dialect, scale) != ("sqlite", "set")
    ],
    indirect=["engine"],
)
def test_every_scale_agrees_with_the_reference(engine, scale):
    cells, values = SCALES[scale]
    power = 1 if cells["kind"] in ("qualitative", "dichotomous") else 0.5
    schema = [
        cells | {"attribute": "x", "weight": 2},
        cells | {"attribute": "y", "weight": 0.1, "power": power},
    ]
    draw = random.Random(scale)
    x = [*values, None] * 3
    check(engine, schema, {"x": x, "y": [*draw.sample(x, len(x) - 1), None]})
    schema[1] |= {"if_missing": "compare", "power": 1 / power}
    check(engine, schema, {"x": x, "y": draw.sample(x, len(x))})


def test_all_scales_at_once(engine):
    draw = random.Random(0)
    names = [name for name in SCALES if (engine.dialect, name) != ("sqlite", "set")]
    schema = [SCALES[name][0] | {"attribute": name, "weight": draw.randint(1, 3)} for name in names]
    columns = {name: draw.choices([*SCALES[name][1], None], k=8) for name in names}
    check(engine, schema, columns)


def test_values_are_read_by_their_type(engine):
    days = {"kind": "quantitative", "min": 0, "max": 86400 * 4}
    hour = datetime(2024, 11, 3, 5, 30, tzinfo=UTC).timestamp()  # New York then repeats an hour.
    moments = [hour, hour + 3600, hour + 7200.25, None]
    schema = [
        NUMBERS | {"attribute": "float", "missing_values": ["-999"]},
        NUMBERS | {"attribute": "text", "missing_values": ["none"]},
        NUMBERS | {"attribute": 'it\'s "x".y'},
        days | {"attribute": "date"},
        days | {"attribute": "written date"},
        days | {"attribute": "moment"},
        {"attribute": "word", "kind": "dichotomous"},
        {"attribute": "float label", "kind": "qualitative"},
    ]
    columns = {
        "float": [1.5, math.inf, math.nan, -999.0],
        "text": [" 2.5", "NA ", "none", "4e0"],
        'it\'s "x".y': [True, False, None, True],
        "date": [date(1970, 1, 1), date(1970, 1, 3), None, date(1970, 1, 4)],
        "written date": ["1970-01-02", "1970-01-03 12:00:00.5", "?", "1970-01-01"],
        "moment": [each and datetime.fromtimestamp(each, UTC) for each in moments],
        "word": ["Yes", " no", "1", None],
        "float label": [1.5, math.nan, -math.inf, 1.5],
    }
    meaning = {
        "float": [1.5, None, None, None],
        "text": [2.5, None, None, 4],
        'it\'s "x".y': [1, 0, None, 1],
        "date": [0, 86400 * 2, None, 86400 * 3],
        "written date": [86400, 86400 * 2.5 + 0.5, None, 0],
        "moment": moments,
        "word": [True, False, True, None],
    }
    check(engine, schema, columns, meaning, ("similarity", "lower_bound"))


def test_a_distribution_of_1024_points(engine):
    cells = {"points": [i * i for i in range(1024)], "cdf": [i / 1024 for i in range(1024)]}
    schema = [NUMBERS | cells | {"attribute": "x", "scale": "empirical", "max": 1023**2}]
    columns = {"x": [-1, 0, 77, 500_000, 1023**2, 1023**2 + 1, None]}
    check(engine, schema, columns, measures=("corrected",))


def test_hundreds_of_attributes(engine):
    scales = ["normal", *["range", "qualitative", "flag"] * 90]
    schema = [SCALES[scale][0] | {"attribute": f"c{at}"} for at, scale in enumerate(scales)]
    columns = {f"c{at}": [SCALES[scale][1][at % 2], None] for at, scale in enumerate(scales)}
    check(engine, schema, columns, measures=("corrected",))


def test_macros_of_2000_attributes():
    """Here rather than in test_compiler.py, as DuckDB takes minutes and gigabytes to plan them."""
    with duckdb.connect() as con:
        expected = check_wide(con, 2000, ["corrected"])
        assert con.sql(f"SELECT {SCORES} FROM p_knn('l', 'r')").fetchall() == [expected]


def test_a_high_power_does_not_underflow(engine):
    schema = [NUMBERS | {"attribute": "x", "power": 100}]
    check(engine, schema, {"x": [1.0, 1.0001, 6.0]}, measures=("similarity",))


@pytest.mark.parametrize(
    ("cells", "value", "message"),
    [
        (NUMBERS, "12%", "is not a number"),
        (NUMBERS | {"scale": "log"}, 0, "is not positive"),
        (LEVELS, "top", "is not among the levels"),
        ({"kind": "dichotomous"}, 2, "is not a truth value"),
    ],
)
def test_a_bad_value_is_an_error_that_names_its_attribute(engine, cells, value, message):
    with pytest.raises(engine.error, match=f"size: .*{message}"):
        computed(engine, [cells | {"attribute": "size"}], {"size": [value]}, ("similarity",))


def test_rows_may_be_constants(engine):
    schema = [NUMBERS | {"attribute": "x", "scale": "log"}, LEVELS | {"attribute": "y"}]
    tables = "(SELECT 1 AS x, 'low' AS y) a CROSS JOIN (SELECT 6 AS x, 'mid' AS y) b"
    assert engine.query(f"SELECT {expression(engine, schema, 'similarity')} FROM {tables}") == [
        (0.25,)
    ]


@pytest.mark.parametrize(
    ("engine", "cells", "left", "right", "expected"),
    [
        ("postgres", DAY, "TIMETZ '14:00:00+02'", "TIME '06:00:00'", 0.75),
        ("postgres", DAY, "INTERVAL '1 day'", "TIMESTAMP '1970-01-01 12:00'", 0.5),
        ("postgres", DAY, "DATE 'infinity'", "1.5", None),
        ("postgres", TENTHS, "CAST(0.1 AS REAL)", "0.20", 0.5),
        ("spark", DAY, "TIMESTAMP_NTZ '1970-01-01 12:00:00'", "CAST(0 AS TINYINT)", 0.5),
        ("spark", TENTHS, "CAST(0.1 AS FLOAT)", "0.20", 0.5),
    ],
    indirect=["engine"],
)
def test_an_engines_own_types(engine, cells, left, right, expected):
    assert similarity(engine, cells, left, right) == expected


def similarity(engine, cells, left, right):
    """G of two values that are written in SQL."""
    measure = expression(engine, [cells | {"attribute": "x"}], "similarity")
    tables = f"(SELECT {left} AS x) a CROSS JOIN (SELECT {right} AS x) b"
    [(found,)] = engine.query(f"SELECT {measure} FROM {tables}")
    return found


@pytest.mark.parametrize("engine", ["duckdb", "sqlite", "spark"], indirect=True)
def test_text_matches_the_number_that_it_spells(engine):
    pairs = [("'007'", "7"), ("7", "'7.4'"), ("'12E3'", "12000"), ("'x'", "0"), ("'7.0'", "7")]
    assert [similarity(engine, LABEL, *pair) for pair in pairs] == [1, 0, 0, 0, 1]


def test_text_is_exact_whatever_its_collation(engine):
    collation = {"spark": "UTF8_LCASE"}.get(engine.dialect, "nocase")
    if engine.dialect == "postgres":
        options = "provider = icu, locale = 'und-u-ks-level2', deterministic = false"
        engine.run(f"CREATE COLLATION nocase ({options})")
    small, capital = (f"'{letter}' COLLATE {collation}" for letter in "mM")
    assert similarity(engine, LABEL, small, capital) == 0
    assert similarity(engine, FOLDED, small, capital) == 1
    assert similarity(engine, LABEL | {"missing_values": ["m"]}, capital, capital) == 1
    assert similarity(engine, {"kind": "ordinal", "levels": ["m", "M"]}, small, capital) == 0


def test_folding_agrees_across_scripts(engine):
    groups = [
        ["İZMİR", "izmir"],
        ["ΟΔΟΣ", "οδοσ"],
        ["οδος"],
        ["ЯЛТА\u00a0", "ялта"],
        ["\u3000東京", "東京"],
    ]
    labels = {label: number for number, group in enumerate(groups) for label in group}
    found = computed(engine, [FOLDED | {"attribute": "x"}], {"x": list(labels)}, ["similarity"])
    assert found == [(float(a == b),) for a in labels.values() for b in labels.values()]


def test_a_label_that_an_engine_cannot_compose_is_an_error(engine):
    pair = "'e\u0301'", "'\u00c9'"
    if engine.dialect in ("duckdb", "postgres"):
        assert similarity(engine, FOLDED, *pair) == 1
    else:
        with pytest.raises(engine.error, match=r"x: .* cannot fold; set scale to .*exact"):
            similarity(engine, FOLDED, *pair)


def unstable_characters():
    """Those that composition may change or move, alone or after another character."""
    for character in map(chr, range(0x30000)):
        composed, parts = (unicodedata.normalize(form, character) for form in ("NFC", "NFD"))
        if composed != character or unicodedata.combining(character):
            yield character
        else:
            yield from parts[1:]


def test_sqlite_folds_no_character_that_needs_composing():
    codes = set(map(ord, unstable_characters()))
    assert [code for code in codes if any(low <= code <= high for low, high in FOLDABLE)] == []


def test_spark_folds_no_character_that_needs_composing(spark):
    characters = spark.createDataFrame([(each,) for each in set(unstable_characters())], "x STRING")
    assert characters.where(~characters.x.rlike(COMPOSABLE)).collect() == []


@contextmanager
def settings(engine, **values):
    for name, value in values.items():
        engine.run(f"SET {name} = {value}")
    try:
        yield
    finally:
        for name in values:
            engine.run(f"RESET {name}")


def test_postgres_reads_floats_and_times_whatever_their_text(postgres_engine):
    engine, near = postgres_engine, NUMBERS | {"min": 1, "max": 1 + 2**-50}
    with settings(engine, extra_float_digits=0, DateStyle="'SQL, DMY'", TimeZone="'Asia/Kolkata'"):
        assert similarity(engine, near, "1::FLOAT8", f"{1 + 2**-52}::FLOAT8") == 0.75
        assert similarity(engine, NUMBERS, "-1234567.5::REAL", "-1234566.25::FLOAT8") == 0.75
        assert similarity(engine, NUMBERS, "0::REAL", "1e-310::FLOAT8") == 1
        assert similarity(engine, NUMBERS, "'inf'::REAL", "1") is None
        assert (
            similarity(engine, DAY, "TIMESTAMPTZ '1970-02-01 06:00Z'", "DATE '1970-02-01'") == 0.75
        )


def test_postgres_reads_a_domain_as_its_base_type(postgres_engine):
    postgres_engine.run("CREATE DOMAIN grade AS NUMERIC(4, 2)")
    assert similarity(postgres_engine, TENTHS, "0.1::grade", "0.2") == 0.5
    assert similarity(postgres_engine, LABEL, "1::grade", "1") == 1
    assert similarity(postgres_engine, LABEL, "'NaN'::grade", "'NaN'::grade") is None


def test_spark_reads_times_whatever_its_timestamp_type(spark_engine):
    with settings(spark_engine, **{"spark.sql.timestampType": "TIMESTAMP_NTZ"}):
        moment = "TIMESTAMP_LTZ '1970-01-01 06:00:00Z'"
        for midnight in "DATE '1970-01-01'", "TIMESTAMP '1970-01-01 00:00:00'", "'1970-01-01'":
            assert similarity(spark_engine, DAY, moment, midnight) == 0.75


def test_javas_literals_are_not_numbers(engine):
    for text in "'1d'", "'2.5f'":
        with pytest.raises(engine.error, match=r"x: .* is not a number"):
            similarity(engine, NUMBERS, text, "1")


@pytest.mark.parametrize("dialect", ["sqlite", "postgres", "spark"])
@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"kind": "text"}, "kind 'text'"),
        ({"kind": "point", "radius": 5}, "kind 'point'"),
        ({"kind": "vector"}, "kind 'vector'"),
        (DAY | {"format": "%d/%m/%Y"}, "format '%d/%m/%Y'"),
    ],
)
def test_what_only_duckdb_computes_is_refused_by_name(dialect, cells, message):
    with pytest.raises(GowerError, match=f"dialect '{dialect}', x: {message} is not supported"):
        compile_measure(attributes({"x": cells}), "similarity", dialect, "a", "b")
