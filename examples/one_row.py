"""Type what you know about a bird, and get the penguins most like it."""

from pathlib import Path

import duckgower

DATA = Path(__file__).parent / "data"

con = duckgower.connect()
con.read_csv(str(DATA / "penguins.csv")).create("penguins")

# Only the three typed columns are compared. Their ranges come from the penguins.
con.sql("""
    WITH sighting AS (SELECT 'Dream' AS island, 50 AS bill_length_mm, 3700 AS body_mass_g)
    SELECT rank, right_row.id, right_row.species, right_row.bill_length_mm, right_row.body_mass_g,
           round(similarity, 3) AS score
    FROM gower.knn('sighting', 'penguins', k := 5)
    ORDER BY rank
""").show()
