"""Find the duplicates among 1,000 records, and draw duplicates.png. Needs duckgower[examples].

The table holds invented people with typos and gaps. Its column `entity` says who is who, so it is
hidden from the search and used only to mark the result.
"""

from pathlib import Path

from matplotlib.figure import Figure

import duckgower

DATA = Path(__file__).parent / "data"
BLUE, ORANGE, GREY = "#1f6fb2", "#d9730d", "#666666"
FIELDS = ["first_name", "surname", "dob", "city", "email"]

con = duckgower.connect()
con.read_parquet(str(DATA / "fake_1000.parquet")).create("people")

# One statement, with no rules, no labelled pairs and no threshold.
con.execute("CREATE TABLE found AS FROM gower.dedupe('people', exclude := ['entity'])")
[(rows, entities, threshold)] = con.sql(
    "SELECT count(*), max(entity), any_value(threshold) FROM found"
).fetchall()
print(f"{rows} rows describe {entities} people, at the chosen threshold of {threshold}")

# The weights that it used are an ordinary schema.
con.execute("""
    CREATE TABLE weights AS FROM gower.fit('people', exclude := ['entity'], preset := 'identity')
""")
con.sql("SELECT attribute, kind, weight FROM weights WHERE weight > 0").show()


def marks(level: float) -> tuple[float, float]:
    """The share of the merged pairs that are one person, and of the true pairs that are merged."""
    query = """
        WITH grouped AS (SELECT member.id, member.entity AS person, entity
                         FROM gower.dedupe('people', ?, schema := 'weights'))
        SELECT avg((a.person = b.person)::INTEGER) FILTER (a.entity = b.entity),
               avg((a.entity = b.entity)::INTEGER) FILTER (a.person = b.person)
        FROM grouped a JOIN grouped b ON a.id < b.id
    """
    return con.execute(query, [level]).fetchall()[0]


precision, recall = marks(threshold)
print(f"{precision:.1%} of the merged pairs are right, and {recall:.1%} of the true ones are found")

# Three groups of four, each with several spellings of the name.
shown = con.sql(f"""
    SELECT entity, {", ".join(f"member.{field}" for field in FIELDS)} FROM found
    WHERE entity IN (
        SELECT entity FROM found WHERE size = 4 GROUP BY entity
        HAVING count(DISTINCT member.first_name) + count(DISTINCT member.surname) > 4
        ORDER BY entity LIMIT 3
    )
    ORDER BY entity, member.id
""").fetchall()

figure = Figure(figsize=(11, 4), layout="constrained")
left, right = figure.subplots(1, 2, width_ratios=[3, 2])

left.set_title(f"Three of the {entities} people found in {rows:,} rows", loc="left")
left.set(xlim=(0, 1), ylim=(len(shown) - 0.4, -1.6))
left.axis("off")
starts = [0.01, 0.16, 0.3, 0.46, 0.64]
for start, field in zip(starts, FIELDS, strict=True):
    left.text(start, -1, field, color=GREY, fontsize=9, va="center")
for line, (entity, *values) in enumerate(shown):
    if line % 8 == 0:
        left.axhspan(line - 0.5, line + 3.5, color=BLUE, alpha=0.08, linewidth=0)
    for column, (start, value) in enumerate(zip(starts, values, strict=True), start=1):
        known = [row[column] for row in shown if row[0] == entity and row[column]]
        colour = "black" if not value or value == max(known, key=known.count) else ORANGE
        left.text(start, line, value or "", color=colour, fontsize=9, va="center")

levels = sorted([0.2, 0.3, 0.5, 0.6, 0.7, threshold])
precisions, recalls = zip(*map(marks, levels), strict=True)
right.plot(levels, precisions, ".-", color=BLUE, label="merged pairs that are right")
right.plot(levels, recalls, ".-", color=ORANGE, label="true pairs that are found")
right.axvline(threshold, color=GREY, linewidth=0.8, linestyle=":")
right.set_title(f"The threshold {threshold} was chosen with no labels", loc="left")
right.set(xlabel="threshold", ylim=(0, 1.04))
right.yaxis.set_major_formatter("{x:.0%}")
right.spines[["top", "right"]].set_visible(False)
right.legend(loc="lower right", framealpha=1, edgecolor="white")
figure.savefig("duplicates.png", dpi=110)
