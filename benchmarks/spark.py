"""Times duckgower.spark.knn beside Spark's own cross join with a window, on local Spark.

    python benchmarks/spark.py [--left 20000] [--right 50000] [--sample 400]

Both go from cached frames to every left row's top 5, each after a warm-up run. The cross
join would take many minutes, so it runs on a sample of the left rows and its time is scaled.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable
from string import ascii_lowercase

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

import duckgower
import duckgower.spark

K, MISSING = 5, 0.1
NUMBERS = [f"number{index}" for index in range(6)]
LABELS = {f"label{levels}": levels for levels in (2, 5, 10, 20)}
FLAGS = ["flag0", "flag1"]


def table(rows: int, seed: int) -> pa.Table:
    random = np.random.default_rng(seed)
    columns = {name: random.normal(size=rows) for name in NUMBERS}
    for name, levels in LABELS.items():
        columns[name] = random.choice(list(ascii_lowercase[:levels]), size=rows)
    columns |= {name: random.random(rows) < 0.3 for name in FLAGS}
    gappy = {
        name: pa.array(values, mask=random.random(rows) < MISSING)
        for name, values in columns.items()
    }
    return pa.table({"id": np.arange(rows), **gappy})


def fit(right: pa.Table) -> pa.Table:
    with duckgower.connect() as con:
        con.register("right_rows", right)
        return con.sql("FROM gower.fit('right_rows')").to_arrow_table()


def cross_join(schema: pa.Table, every: int) -> str:
    """What a Spark user would write, for each `every`-th left row. It computes G alone."""
    spans = {row["attribute"]: row for row in schema.to_pylist()}
    terms = [
        f"greatest(0, 1 - abs(a.{name} - b.{name}) / {spans[name]['max'] - spans[name]['min']!r}D)"
        for name in NUMBERS
    ] + [f"coalesce(double(a.{name} = b.{name}), 0)" for name in (*LABELS, *FLAGS)]
    known = [
        f"int(a.{name} IS NOT NULL AND b.{name} IS NOT NULL)"
        for name in (*NUMBERS, *LABELS, *FLAGS)
    ]
    return f"""
        SELECT id, rank, similarity FROM (
            SELECT *, row_number() OVER (PARTITION BY id ORDER BY similarity DESC, other) AS rank
            FROM (
                SELECT /*+ BROADCAST(b) */ a.id, b.id AS other,
                    try_divide({" + ".join(terms)}, {" + ".join(known)}) AS similarity
                FROM left_rows a CROSS JOIN right_rows b WHERE a.id % {every} = 0
            )
        ) WHERE rank <= {K}
    """


def timed(query: Callable[[], DataFrame]) -> tuple[float, pa.Table]:
    start = time.perf_counter()
    result = query().toArrow()
    return time.perf_counter() - start, result


def best(result: pa.Table, every: int) -> np.ndarray:
    """The similarities of each `every`-th left row's neighbours, in a fixed order."""
    ids = result["id"] if "id" in result.column_names else result.flatten()["left_row.id"]
    order = np.lexsort((result["rank"].to_numpy(), ids.to_numpy()))
    return result["similarity"].to_numpy()[order][ids.to_numpy()[order] % every == 0]


def local_spark() -> SparkSession:
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {
        "spark.driver.memory": "2g",
        "spark.log.level": "ERROR",
        "spark.sql.shuffle.partitions": str(2 * os.cpu_count()),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    return SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--left", type=int, default=20_000, help="left rows")
    parser.add_argument("--right", type=int, default=50_000, help="right rows")
    parser.add_argument("--sample", type=int, default=400, help="left rows for the cross join")
    sizes = parser.parse_args()

    spark, right_table = local_spark(), table(sizes.right, seed=2)
    schema = fit(right_table)
    frames = []
    for name, rows in (("left_rows", table(sizes.left, seed=1)), ("right_rows", right_table)):
        frames.append(spark.createDataFrame(rows).repartition(2 * os.cpu_count()).cache())
        frames[-1].createTempView(name)
        frames[-1].count()
    frames.append(spark.createDataFrame(schema))

    def ours() -> DataFrame:
        return duckgower.spark.knn(*frames, k=K, min_overlap=0)

    every = max(1, sizes.left // sizes.sample)
    sampled = len(range(0, sizes.left, every))
    first, _ = timed(ours)
    our_time, found = timed(ours)
    timed(lambda: spark.sql(cross_join(schema, 10 * every)))  # warms the JVM up
    fixed, _ = timed(lambda: spark.sql(cross_join(schema, sizes.left)))  # one left row
    sample_time, expected = timed(lambda: spark.sql(cross_join(schema, every)))
    spark.stop()

    np.testing.assert_allclose(best(found, every), best(expected, every), rtol=0, atol=1e-9)
    peer_time = fixed + max(0, sample_time - fixed) * sizes.left / sampled
    print(f"Top {K} of {sizes.left:,} x {sizes.right:,} rows, {os.cpu_count()} cores")
    print(f"duckgower.spark.knn    {our_time:8.1f} s  (the session's first call: {first:.1f} s)")
    print(
        f"cross join and window  {peer_time:8.1f} s  (scaled from {sample_time:.1f} s for "
        f"{sampled:,} left rows, of which {fixed:.1f} s is fixed)"
    )
    print(f"ratio                  {peer_time / our_time:8.1f}x; the answers agree")


if __name__ == "__main__":
    main()
