"""Rank rows by how far they lie from their neighbours, and name the attribute to blame."""

from pathlib import Path

import duckgower

DATA = Path(__file__).parent / "data"

con = duckgower.connect()
con.read_csv(str(DATA / "penguins.csv")).create("clean")
# Three errors. Only the first value is out of range: the others are ordinary for another species.
con.sql("""
    CREATE TABLE penguins AS
    SELECT * REPLACE (
        if(id = 30, 10 * body_mass_g, body_mass_g) AS body_mass_g,
        if(id = 60, 230, flipper_length_mm) AS flipper_length_mm,
        if(id = 200, 21, bill_depth_mm) AS bill_depth_mm
    )
    FROM clean
""")

con.sql("""
    CREATE TABLE balanced AS FROM gower.fit('penguins', preset := 'balanced');
    CREATE TABLE neighbours AS FROM gower.knn('penguins', k := 10, schema := 'balanced');
""")
con.sql("""
    WITH
    ranked AS (
        SELECT left_row.id, avg(1 - similarity) AS distance FROM neighbours GROUP BY ALL
    ),
    parts AS (
        SELECT
            left_row.id, unnest(gower.explain(left_row, right_row, 'balanced'), recursive := true)
        FROM neighbours
    ),
    blames AS (
        SELECT id, attribute, sum(weight * (1 - similarity)) AS blame FROM parts GROUP BY ALL
    )
    SELECT id, round(distance, 3) AS distance, arg_max(attribute, blame) AS to_blame
    FROM ranked JOIN blames USING (id)
    GROUP BY ALL ORDER BY distance DESC LIMIT 5
""").show()
