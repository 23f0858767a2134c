"""Writes what a user of this release would keep: python tests/data/make_release_fixture.py FOLDER

Run it once for each release, on the oldest supported DuckDB, into a new tests/data/release_*
folder. Never write over an older folder: later releases must open it as it is.
"""

import sys
from pathlib import Path

import duckgower

RECORDS = """
    SELECT i AS id,
        nullif(i * 7 % 11, 3) AS plain, nullif(1 + i * i % 13, 4) AS logged,
        nullif(i * 5 % 9, 1) AS robust, nullif(i * 3 % 7, 2) / 4 AS normal,
        DATE '2024-01-01' + nullif(i * i % 17, 8)::INT AS day,
        ['s', 'm', 'l', NULL][1 + i % 4] AS size, nullif(i * 2 % 5, 2) AS bins,
        nullif(i * i % 5, 3) AS midrank, nullif(i % 6, 4) AS podani,
        ['oak', 'elm', '?'][1 + i % 3] AS tree, nullif(i % 5, 0) > 2 AS flag,
        nullif(i * 5 % 24, 10) AS hour, CASE WHEN i % 7 > 0 THEN range(i % 3, i % 5) END AS tags,
        ['Oslo', ' OSLO', 'Orléans', 'ORLÉANS ', NULL][1 + i % 5] AS town,
        ['Jon Smith', 'JOHN SMITH', 'Zoë Smyth', '-', '東京 Jon'][1 + i * 2 % 5] AS name,
        {lat: nullif(i * 7 % 10, 5) * 0.5, lon: 179 + i % 4 * 0.75} AS place,
        CASE WHEN i % 6 > 0 THEN [i % 4, 1, i % 3 - 1]::FLOAT[] END AS embedding,
        nullif(1 + i * 3 % 8, 6) || '.25' || i % 10 || ',50 €' AS price,
        nullif(1 + i * 5 % 12, 9) || '/0' || 1 + i % 3 || '/21' AS sold
    FROM range(12) t(i)
"""
CHOICES = """
    FROM (VALUES
        ('plain', 'quantitative', 'range', 2, 2), ('logged', 'quantitative', 'log', 1, 1),
        ('robust', 'quantitative', 'iqr', 1, 1), ('normal', 'quantitative', 'normal', 1, 0.5),
        ('day', 'quantitative', 'empirical', 1, 1), ('bins', 'ordinal', 'empirical', 1, 1),
        ('midrank', 'ordinal', 'midrank', 1, 1), ('podani', 'ordinal', 'podani', 1, 1),
        ('flag', 'dichotomous', NULL, 0.5, 1), ('tags', 'set', NULL, 1, 1)
    ) t(attribute, kind, scale, weight, power)
    UNION ALL BY NAME SELECT 'size' AS attribute, 'ordinal' AS kind, ['s', 'm', 'l'] AS levels
    UNION ALL BY NAME SELECT 'tree' AS attribute, 'compare' AS if_missing
    UNION ALL BY NAME SELECT 'hour' AS attribute, 'circular' AS kind, 24 AS period
    UNION ALL BY NAME SELECT 'town' AS attribute, 'folded' AS scale
    UNION ALL BY NAME SELECT 'name' AS attribute, 'text' AS kind, 2 AS weight
    UNION ALL BY NAME SELECT 'place' AS attribute, 'point' AS kind
    UNION ALL BY NAME SELECT 'embedding' AS attribute, 'vector' AS kind
    UNION ALL BY NAME SELECT 'price' AS attribute, '1.234,5 €' AS format
    UNION ALL BY NAME SELECT 'sold' AS attribute, '%d/%m/%y' AS format
"""


def main(folder):
    folder.mkdir()
    with duckgower.connect() as con:
        con.execute(f"ATTACH '{folder / 'shop.duckdb'}' AS shop (BLOCK_SIZE 16384); USE shop")
        con.execute(f"CREATE TABLE records AS {RECORDS}; CREATE TEMP VIEW choices AS {CHOICES}")
        con.execute("CREATE TABLE fitted AS FROM gower.fit('records', schema := 'choices')")
        con.execute(duckgower.compile_schema(con, "fitted", name="records"))
        con.execute(f"COPY fitted TO '{folder / 'schema.csv'}'")
        con.execute(
            f"""COPY (
                SELECT left_row.id AS left_id, rank, right_row.id AS right_id,
                    * EXCLUDE (left_row, right_row, rank)
                FROM gower.knn('records', k := 3, schema := 'fitted') ORDER BY ALL
            ) TO '{folder / "neighbours.csv"}'"""
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
