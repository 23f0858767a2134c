"""Find each penguin's look-alike, and show where gaps in the data put the match in doubt."""

from pathlib import Path

import duckgower

DATA = Path(__file__).parent / "data"

con = duckgower.connect()
con.read_csv(str(DATA / "penguins.csv")).create("penguins")

print("What is compared:")
con.sql("SELECT attribute, kind, weight, min, max FROM gower.fit('penguins')").show()

con.sql("""
    CREATE TABLE lookalikes AS
    SELECT left_row.id AS penguin, right_row.id AS lookalike, compared,
           round(similarity, 3) AS similarity,
           round(lower_bound, 3) AS lower_bound,
           round(upper_bound, 3) AS upper_bound
    FROM gower.knn('penguins', k := 1)
""")

print("The surest look-alikes. Nothing is missing, so the bounds meet:")
con.sql("FROM lookalikes WHERE penguin < lookalike ORDER BY lower_bound DESC, 1 LIMIT 5").show()

print("Where the gaps matter most. A similarity of 1 may rest on three attributes:")
con.sql("FROM lookalikes ORDER BY lower_bound, 1 LIMIT 5").show()

print("Why penguin 4 and its look-alike are in doubt:")
con.sql("""
    WITH
    fitted AS (FROM gower.fit('penguins')),
    explained AS (
        SELECT gower.explain(left_row, right_row, 'fitted') AS attributes
        FROM gower.knn('penguins', k := 1)
        WHERE left_row.id = 4
    )
    SELECT part.attribute, part.similarity, round(part.lower_bound, 3) AS lower_bound,
           part.upper_bound
    FROM explained, unnest(attributes) AS parts(part)
""").show()
