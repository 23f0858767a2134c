"""duckgower.spark on local Spark, against gower.knn and gower.pairs."""

import datetime
import decimal
import random
import subprocess
import sys

import pyarrow as pa
import pytest

import duckgower
import duckgower.spark

pytest.importorskip("pyspark")

CHOICES = """
FROM (VALUES
    ('size', 'quantitative', 2, NULL), ('price', NULL, 1, NULL), ('seen', NULL, 1, NULL),
    ('tree.kind', NULL, 1, NULL), ('grade', 'ordinal', 1, ['low', 'mid', 'high']),
    ('sold', 'dichotomous', 1, NULL), ('tags', 'set', 0.5, NULL)
) t(attribute, kind, weight, levels)
"""


def people(rows, seed):
    """Few distinct values and many gaps, so that ranks tie within and across blocks."""
    choose = random.Random(seed).choice
    domains = {
        "size": [0, 2, 4],
        "price": [decimal.Decimal("0.10"), decimal.Decimal("2.50")],
        "seen": [datetime.datetime(2020, month, 1, tzinfo=datetime.UTC) for month in (1, 7)],
        "tree.kind": ["oak", "NA", "elm"],
        "grade": ["low", "mid", "high"],
        "sold": [False, True],
        "tags": [[], ["a", "b"], ["b"]],
    }
    columns = {
        name: [choose([*values, None]) for _ in range(rows)] for name, values in domains.items()
    }
    return pa.table({"id": range(rows), **columns})


@pytest.fixture
def frames(con, spark):
    """The DuckDB tables `l`, `r` and `s` as Spark frames, the first two in several partitions."""
    con.register("l", people(120, seed=1))
    con.register("r", people(900, seed=2))
    con.execute(f"CREATE TABLE choices AS {CHOICES}")
    con.execute("CREATE TABLE s AS FROM gower.fit('r', schema := 'choices')")
    left, right, schema = (
        spark.createDataFrame(con.table(name).to_arrow_table()) for name in "lrs"
    )
    left, right = (
        frame.repartitionByRange(5, "id").sortWithinPartitions("id").localCheckpoint()
        for frame in (left, right)
    )
    assert right.rdd.getNumPartitions() == 5
    return left, right, schema


def ranked(table):
    return sorted(table.to_pylist(), key=lambda row: (row["left_row"]["id"], row["rank"]))


def paired(table):
    return sorted(
        table.to_pylist(), key=lambda row: (row["left_row"]["id"], row["right_row"]["id"])
    )


def in_duckdb(con, arguments, left="l", right="r"):
    query = f"FROM gower.knn('{left}', '{right}', schema := 's', {arguments})"
    return con.sql(query).to_arrow_table()


@pytest.mark.parametrize("measure", ["similarity", "lower_bound", "upper_bound", "corrected"])
def test_many_blocks_give_the_rows_of_gower_knn(con, frames, measure):
    found = duckgower.spark.knn(*frames, k=4, measure=measure, block_rows=100).toArrow()
    expected = ranked(in_duckdb(con, f"k := 4, measure := '{measure}'"))
    assert len(expected) > 400
    assert ranked(found) == expected


def test_the_defaults_and_the_columns_are_those_of_gower_knn(con, frames):
    found, expected = duckgower.spark.knn(*frames).toArrow(), in_duckdb(con, "k := 5")
    assert found.column_names == expected.column_names
    assert found.schema.types[2:] == expected.schema.types[2:]
    assert ranked(found) == ranked(expected)


@pytest.mark.parametrize("min_overlap", [0, 1])
def test_blocks_smaller_than_k_and_empty_blocks_change_nothing(con, frames, min_overlap):
    left, right, schema = frames
    con.execute("CREATE TABLE few_l AS FROM l WHERE id < 3")
    con.execute("CREATE TABLE few_r AS FROM r WHERE id < 8")
    found = duckgower.spark.knn(
        left.where("id < 3"),
        right.where("id < 8"),
        schema,
        20,
        min_overlap=min_overlap,
        block_rows=1,
    )
    expected = in_duckdb(con, f"k := 20, min_overlap := {min_overlap}", "few_l", "few_r")
    assert ranked(found.toArrow()) == ranked(expected) != []


def spelled(value):
    """An argument as SQL."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"'{name}': {spelled(each)}" for name, each in value.items()) + "}"
    return f"INTERVAL {value.days} DAY" if isinstance(value, datetime.timedelta) else repr(value)


def assert_same_join(con, function, tables, frames, block_rows, **arguments):
    """Spark's frames give the rows and columns that DuckDB's tables do. There must be some."""
    named = "".join(f", {name} := {spelled(value)}" for name, value in arguments.items())
    expected = con.sql(f"FROM gower.{function}({tables}, schema := 's'{named})").to_arrow_table()
    join = getattr(duckgower.spark, function)
    found = join(*frames, **arguments, block_rows=block_rows).toArrow()
    in_order = ranked if function == "knn" else paired
    assert found.column_names == expected.column_names
    assert in_order(found) == in_order(expected) != []


LIMITS = {"size": 2, "seen": datetime.timedelta(days=30)}
CALLS = [
    ("knn", {"k": 3}),
    ("knn", {"threshold": 0.9, "match_on": ["grade", "seen"], "exclude": ["PRICE"]}),
    ("knn", {"measure": "lower_bound", "within": LIMITS, "exclude": ["seen"]}),
    ("pairs", {"threshold": 0.95}),
    ("pairs", {"threshold": 0.95, "measure": "corrected", "min_overlap": 0.2}),
    ("pairs", {"threshold": 0.8, "measure": "upper_bound", "match_on": ["sold"]}),
    ("pairs", {"threshold": 0, "within": LIMITS, "exclude": ["tags"]}),
]


@pytest.mark.parametrize(("function", "arguments"), CALLS, ids=str)
def test_two_frames_take_the_arguments_of_the_macros(con, frames, function, arguments):
    assert_same_join(con, function, "'l', 'r'", frames, 400, **arguments)


@pytest.mark.parametrize(("function", "arguments"), CALLS, ids=str)
def test_a_self_join_across_blocks_is_that_of_the_macros(con, frames, function, arguments):
    left, _, schema = frames
    assert_same_join(con, function, "'l'", (left, None, schema), 40, **arguments)


def test_no_row_meets_itself_though_each_reading_gives_another_order(spark):
    import pyspark.sql.functions as sql

    shuffled = spark.range(40).orderBy(sql.expr("java_method('java.lang.Math', 'random')"))
    schema = spark.createDataFrame([("id", "qualitative")], "attribute string, kind string")
    found = duckgower.spark.pairs(shuffled.coalesce(1), None, schema, threshold=0, block_rows=15)
    met = sorted(sorted((row.left_row.id, row.right_row.id)) for row in found.collect())
    assert met == [[a, b] for a in range(40) for b in range(a + 1, 40)]


SHOPS = """
SELECT
    i AS id,
    ['Jon Smith', 'JOHN SMITH', 'Zoë Mohr', 'Zoe Moor', '東京商店', NULL][1 + i % 6] AS name,
    if(i % 9 = 0, NULL, {lat: 45 + i * 37 % 50 / 100, lon: 179.8 + i * 11 % 20 / 100}) AS place,
    if(i % 7 = 0, NULL, [sin(i), cos(3 * i), i % 4]::FLOAT[]) AS embedding,
    ['oak', ' Oak', 'ELM', 'elm ', 'ash'][1 + i % 5] AS tree,
    strftime(DATE '2020-01-01' + (i * 13 % 300)::INT, '%d/%m/%Y') AS opened
FROM range(90) t(i)
"""


@pytest.mark.parametrize(
    ("function", "arguments"),
    [("knn", {"within": {"place": 20}}), ("pairs", {"threshold": 0.7})],
    ids=str,
)
def test_texts_points_vectors_folded_labels_and_formats(con, spark, function, arguments):
    con.execute(f"CREATE TABLE shops AS {SHOPS}")
    con.execute("CREATE TABLE s AS FROM gower.fit('shops', kinds := {'name': 'text'})")
    fitted = con.sql("SELECT kind, scale, format FROM s WHERE weight > 0").fetchall()
    assert [kind for kind, _, _ in fitted[:3]] == ["text", "point", "vector"]
    assert (fitted[3][1], fitted[4][2]) == ("folded", "%d/%m/%Y")
    shops, schema = (spark.createDataFrame(con.table(n).to_arrow_table()) for n in ("shops", "s"))
    assert_same_join(con, function, "'shops'", (shops, None, schema), 35, **arguments)


@pytest.fixture(params=["America/New_York", "+05:30"])
def time_zone(request, spark):
    spark.conf.set("spark.sql.session.timeZone", request.param)
    yield
    spark.conf.set("spark.sql.session.timeZone", "UTC")


@pytest.mark.usefixtures("time_zone")
@pytest.mark.parametrize("other_type", ["timestamp", "timestamp_ntz", "date"])
def test_times_are_equal_as_labels_and_keys_where_sparks_own_are(spark, other_type):
    half_hours = "timestamp'2020-06-30 12:00:00' + id * interval 30 minutes"
    left = spark.range(48).selectExpr("id", "'oak' AS tree", f"{half_hours} AS seen")
    right = left.selectExpr("id", "tree", f"cast(seen AS {other_type}) AS seen")
    equal = left.alias("a").join(right.alias("b"), "seen").select("a.id", "b.id")
    expected = sorted(map(tuple, equal.collect()))
    assert expected
    for label, keys in ("seen", []), ("tree", ["seen"]):
        schema = spark.createDataFrame([(label, "qualitative")], "attribute string, kind string")
        found = duckgower.spark.pairs(left, right, schema, threshold=1, match_on=keys)
        assert sorted(map(tuple, found.select("left_row.id", "right_row.id").collect())) == expected


def test_ties_follow_the_order_of_the_right_frame(spark):
    right = spark.range(50, 0, -1, numPartitions=4).selectExpr("id", "'oak' AS tree")
    schema = spark.createDataFrame([("tree", "qualitative")], "attribute string, kind string")
    found = duckgower.spark.knn(right.where("id = 7"), right, schema, k=3, block_rows=10)
    assert [row.right_row.id for row in found.orderBy("rank").collect()] == [50, 49, 48]


@pytest.mark.usefixtures("time_zone")
def test_rows_come_back_whole_in_any_time_zone(spark):
    extras = "timestamp'2020-01-01' AS seen", "map('a', id) AS m", "struct(id, null AS gap) AS s"
    rows = spark.range(3).selectExpr("id", "array(id) AS list", "interval 1 day AS wait", *extras)
    schema = spark.createDataFrame([("id", "qualitative")], "attribute string, kind string")
    found = duckgower.spark.knn(rows, rows, schema, k=1).orderBy("left_row.id").collect()
    assert [(row.left_row, row.right_row) for row in found] == [
        (row, row) for row in rows.collect()
    ]


def test_an_empty_side_gives_no_rows(frames):
    left, right, schema = frames
    assert duckgower.spark.knn(left.limit(0), right, schema).collect() == []
    assert duckgower.spark.knn(left, right.limit(0), schema).collect() == []


def test_a_schema_that_duckdb_wrote_as_csv_is_read(con, spark, frames, tmp_path):
    con.execute(f"COPY s TO '{tmp_path / 's.csv'}'")
    schema = spark.read.csv(str(tmp_path / "s.csv"), header=True, escape='"')
    found = duckgower.spark.knn(*frames[:2], schema).toArrow()
    assert ranked(found) == ranked(in_duckdb(con, "k := 5"))


def test_mistakes_are_refused_on_the_driver(frames):
    left, right, schema = frames
    collated = left.selectExpr("*", "collate(grade, 'UTF8_LCASE') AS key")
    everything = [row.attribute for row in schema.collect()]
    for arguments, options, message in [
        ((left, right, schema.select("attribute")), {}, r"gower\.fit"),
        ((left, right.drop("size"), schema), {}, "the right frame has no column 'size'"),
        ((left, "r", schema), {}, "right_df is a str"),
        ((left, right), {}, r"schema_df is a NoneType.*gower\.fit"),
        (frames, {"match_on": ["grde"]}, "did you mean 'grade'"),
        (frames, {"within": {"sise": 1}}, "did you mean 'size'"),
        (frames, {"within": {"tags": 1}}, "within 'tags'"),
        (frames, {"exclude": everything}, "nothing to compare"),
        ((collated, None, schema), {"match_on": ["key"]}, "collation UTF8_LCASE"),
        (frames, {"k": 0}, "k is 0"),
        (frames, {"measure": "similarty"}, "did you mean 'similarity'"),
        (frames, {"min_overlap": 2}, "min_overlap is 2"),
        (frames, {"block_rows": 0}, "block_rows is 0"),
    ]:
        with pytest.raises(duckgower.GowerError, match=message):
            duckgower.spark.knn(*arguments, **options)
    with pytest.raises(duckgower.GowerError, match="threshold is None"):
        duckgower.spark.pairs(*frames)


def test_the_function_is_there_before_pyspark_is_imported():
    code = "import sys, duckgower; duckgower.spark.knn; print('pyspark' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
