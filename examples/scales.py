"""One mistyped weight flattens the range scale, and leaves the empirical scale alone."""

from pathlib import Path

import duckgower

DATA = Path(__file__).parent / "data"

con = duckgower.connect()
con.read_csv(str(DATA / "penguins.csv")).create("clean")
con.sql("""
    CREATE TABLE mistyped AS  -- The first bird's weight is entered in milligrams.
    SELECT * REPLACE (if(id = 1, 1000 * body_mass_g, body_mass_g) AS body_mass_g) FROM clean
""")


def neighbours(table: str, scale: str) -> set[tuple[int, int]]:
    """The five nearest birds of each other bird, by its four measurements."""
    query = """
        WITH measurements AS (
            SELECT $scale AS scale, unnest([
                'bill_length_mm', 'bill_depth_mm', 'flipper_length_mm', 'body_mass_g'
            ]) AS attribute
        )
        SELECT left_row.id, right_row.id
        FROM gower.knn($table, k := 5, schema := 'measurements')
        WHERE left_row.id <> 1
    """
    return set(con.execute(query, {"table": table, "scale": scale}).fetchall())


for scale in ("range", "normal", "iqr", "empirical"):
    before, after = neighbours("clean", scale), neighbours("mistyped", scale)
    print(f"{scale:>9}: {len(before & after) / len(before):.0%} of the neighbours kept")
