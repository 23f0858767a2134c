"""Split people into segments, profile each, and assign newcomers to them.

It draws segments.png, and needs duckgower[examples].
"""

from pathlib import Path

from matplotlib.figure import Figure

import duckgower

DATA = Path(__file__).parent / "data"
TRAITS = {
    "under 30": "age < 30",
    "over 50": "age > 50",
    "female": "sex = 'Female'",
    "married": "marital_status LIKE 'Married%'",
    "has a\ndegree": "education_num >= 13",
    "over 40 h\na week": "hours_per_week > 40",
    "earns over\n$50K": "income = '>50K'",
}

con = duckgower.connect()
con.read_parquet(str(DATA / "adult.parquet")).create("adult")
con.sql("""
    CREATE VIEW people AS
    SELECT age, sex, marital_status, education_num, occupation, hours_per_week, income, split
    FROM adult;
    CREATE VIEW customers AS SELECT * EXCLUDE (split) FROM people WHERE split = 'train';
    CREATE VIEW newcomers AS SELECT * EXCLUDE (split) FROM people WHERE split = 'test';

    -- These are the weights that gower.cluster would choose. Keep them, to assign newcomers.
    CREATE TABLE balanced AS FROM gower.fit('customers', preset := 'balanced');
    CREATE TABLE segments AS
    SELECT cluster, medoid, member.* FROM gower.cluster('customers', 5, schema := 'balanced');

    CREATE TABLE medoids AS SELECT DISTINCT cluster, medoid.* FROM segments ORDER BY cluster;
    CREATE TABLE assigned AS
    SELECT right_row.cluster, left_row.*
    FROM gower.knn('newcomers', 'medoids', k := 1, schema := 'balanced', min_overlap := 0);
""")

# A medoid is a real row, the most typical of its segment.
shares = ", ".join(f"avg(({condition})::INTEGER)" for condition in TRAITS.values())
segments = con.sql(f"""
    SELECT count(*) AS people, any_value(medoid), any_value(joined), [{shares}]
    FROM segments
    JOIN (SELECT cluster, count(*) AS joined FROM assigned GROUP BY cluster) USING (cluster)
    GROUP BY cluster ORDER BY people DESC
""").fetchall()

labels = []
for people, medoid, joined, _ in segments:
    typical = "{sex}, {age}, {marital_status}, {occupation}".format(**medoid)
    print(f"{people:>6} people and {joined:>4} newcomers like: {typical}")
    labels.append(f"{people:,} people like\n{typical}")

figure = Figure(figsize=(10, 4), layout="constrained")
axes = figure.subplots()
grid = [profile for *_, profile in segments]
axes.imshow(grid, cmap="Blues", vmin=0, vmax=1, aspect="auto")
for row, profile in enumerate(grid):
    for column, share in enumerate(profile):
        colour = "white" if share > 0.55 else "black"
        axes.text(column, row, f"{share:.0%}", ha="center", va="center", color=colour)
axes.set_xticks(range(len(TRAITS)), list(TRAITS))
axes.set_yticks(range(len(labels)), labels)
axes.tick_params(length=0)
axes.spines[:].set_visible(False)
axes.set_title("Five segments: the share of each that has a trait", loc="left")
figure.savefig("segments.png", dpi=110)
