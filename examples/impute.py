"""Hide some known cells, fill them from similar penguins, and measure the error."""

from pathlib import Path

import duckgower

DATA = Path(__file__).parent / "data"

con = duckgower.connect()
con.read_csv(str(DATA / "penguins.csv")).create("penguins")
con.sql("""
    CREATE TABLE hidden AS
    SELECT * REPLACE (
        if(id % 5 = 0, NULL, body_mass_g) AS body_mass_g, if(id % 5 = 1, NULL, sex) AS sex
    )
    FROM penguins
""")

# Donors are the five nearest birds of the same species that have the column.
con.sql("CREATE TABLE filled AS FROM gower.impute('hidden', k := 5, match_on := ['species'])")

[(error, plain_error, right, gaps)] = con.sql("""
    SELECT
        avg(abs(filled.body_mass_g - truth.body_mass_g)) FILTER (id % 5 = 0),
        avg(abs((SELECT median(body_mass_g) FROM hidden) - truth.body_mass_g)) FILTER (id % 5 = 0),
        avg((filled.sex = truth.sex)::INTEGER) FILTER (id % 5 = 1),
        count_if(filled.body_mass_g IS NULL OR filled.sex IS NULL)
    FROM filled JOIN penguins AS truth USING (id)
""").fetchall()

print(f"body mass, from donors: off by {error:.0f} g on average")
print(f"body mass, from the column's median: off by {plain_error:.0f} g on average")
print(f"sex, from donors: {right:.0%} right")
print(f"gaps left: {gaps}")
