"""Audit synthetic data by each record's distance to the closest real one, against a holdout.

Real people resemble one another, so a small distance alone proves nothing. The holdout, which no
generator saw, shows how close an innocent table comes.
"""

from pathlib import Path

import duckgower

DATA = Path(__file__).parent / "data"

con = duckgower.connect()
con.read_parquet(str(DATA / "adult.parquet")).create("adult")
con.sql("""
    CREATE TABLE training AS SELECT * EXCLUDE (fnlwgt, split) FROM adult WHERE id <= 4000;
    CREATE TABLE holdout AS
    SELECT * EXCLUDE (fnlwgt, split) FROM adult WHERE id BETWEEN 4001 AND 8000;

    -- Two stand-ins for a generator. One takes each record's parts from three people.
    CREATE TABLE mixed AS
    SELECT a.* REPLACE (
        b.age AS age, b.workclass AS workclass, b.race AS race,
        c.occupation AS occupation, c.hours_per_week AS hours_per_week
    )
    FROM training a
    JOIN training b ON b.id = a.id % 4000 + 1
    JOIN training c ON c.id = b.id % 4000 + 1;

    -- The other has memorised a quarter of its training rows.
    CREATE TABLE leaky AS FROM mixed WHERE id > 1000 UNION ALL FROM training WHERE id <= 1000;

    -- One frozen schema measures every table with the same ruler.
    CREATE TABLE skipping AS FROM gower.fit('training');
    CREATE TABLE audit AS SELECT * REPLACE ('compare' AS if_missing) FROM skipping;
""")


def report(table: str, schema: str) -> str:
    query = """
        SELECT avg((similarity = 1)::INTEGER), median(1 - similarity)
        FROM gower.knn($table, 'training', k := 1, schema := $schema)
    """
    [(copies, distance)] = con.execute(query, {"table": table, "schema": schema}).fetchall()
    return f"{copies:5.1%} at distance 0, median distance {distance:.4f}"


for table in ("holdout", "mixed", "leaky"):
    print(f"{table:>7}: {report(table, 'audit')}")

print("\nIf gaps are skipped and not compared, more innocent records look like copies:")
print(f"holdout, skipping gaps: {report('holdout', 'skipping')}")
