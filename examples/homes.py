"""Value a home by comparable sales: nearby, recent, and alike in size and description.

The sales are generated. Their prices follow the distance from the centre, the size and the words
of the description, so good comparables should predict them.
"""

from datetime import date, timedelta

import numpy as np
import pyarrow as pa

import duckgower

SALES = 5000
STYLES = {"stone cottage": 1.0, "terraced house": 0.9, "loft apartment": 1.15, "modern villa": 1.4}
FEATURES = {"with garden": 1.1, "with river view": 1.25, "to renovate": 0.7, "on a main road": 0.85}

random = np.random.default_rng(0)
north, east = random.normal(0, 4, (2, SALES))  # kilometres from the centre of Lyon
area = random.integers(35, 220, SALES)
styles, features = random.choice(list(STYLES), SALES), random.choice(list(FEATURES), SALES)
words = list(zip(styles, features, strict=True))
premium = np.array([STYLES[style] * FEATURES[feature] for style, feature in words])
generated = {
    "id": np.arange(SALES),
    "lat": 45.76 + north / 111,
    "lon": 4.84 + east / 78,
    "area": area,
    "description": [f"{style} {feature}" for style, feature in words],
    "sold": np.datetime64("2024-01-01") + random.integers(730, size=SALES),
    "price": np.round(area * premium * 6000 * np.exp(-np.hypot(north, east) / 12), -3),
}

con = duckgower.connect()
con.from_arrow(pa.table(generated)).create("generated")
con.sql("""
    -- Latitude and longitude become one attribute, a point.
    CREATE TABLE homes AS
    SELECT id, {'lat': lat, 'lon': lon} AS place, area, description, sold, price FROM generated;
    CREATE TABLE listings AS FROM homes WHERE id < 200;
    CREATE TABLE sales AS FROM homes WHERE id >= 200;

    -- Descriptions are compared by their spelling, and places 5 km apart are wholly different.
    CREATE TABLE likeness AS FROM (VALUES
        ('place', 'point', 5), ('area', 'quantitative', NULL), ('description', 'text', NULL)
    ) t(attribute, kind, radius);

    -- The limits act during the search, so each listing gets its best three among those allowed.
    CREATE TABLE comparables AS
    FROM gower.knn(
        'listings', 'sales', k := 3, schema := 'likeness',
        within := {'place': 2, 'sold': INTERVAL 1 YEAR}
    );
""")

print("One listing, and its comparables:")
con.sql("SELECT area, description, price FROM listings WHERE id = 0").show()
con.sql("""
    SELECT rank, right_row.area, right_row.description, right_row.price,
           round(similarity, 3) AS similarity
    FROM comparables WHERE left_row.id = 0 ORDER BY rank
""").show()

[(by_comparables, by_average)] = con.sql("""
    SELECT median(abs(rate * home.area / home.price - 1)),
           median(abs((SELECT avg(price / area) FROM sales) * home.area / home.price - 1))
    FROM (
        SELECT left_row AS home, avg(right_row.price / right_row.area) AS rate
        FROM comparables GROUP BY ALL
    )
""").fetchall()
print(f"Typical error of a price from the comparables: {by_comparables:.1%}")
print(f"Typical error of a price from the city's average: {by_average:.1%}")

# An application would keep an index, and look up each home as it is typed in.
index = duckgower.Index(con, "sales", schema="likeness")
typed = {
    "place": {"lat": 45.77, "lon": 4.83},
    "area": 90,
    "description": "Loft appartment, river view",
    "sold": date(2025, 6, 1),
}
[best] = index.knn(typed, k=1, within={"place": 2, "sold": timedelta(days=365)}).to_pylist()
print("Most like the typed home: {area} m², {description}".format(**best["right_row"]))
