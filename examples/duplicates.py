"""Tell certain duplicates from possible ones, and draw duplicates.png. Needs duckgower[examples].

Two penguin records count as duplicates here when they are at least 99% alike.
"""

from pathlib import Path

from matplotlib.figure import Figure

import duckgower

DATA = Path(__file__).parent / "data"
THRESHOLD = 0.99
BLUE, ORANGE = "#1f6fb2", "#d9730d"

con = duckgower.connect()
con.read_csv(str(DATA / "penguins.csv")).create("penguins")

# A pair is possible if some filling of its gaps reaches the threshold, and certain if all do.
con.sql(f"""
    CREATE TABLE candidates AS
    SELECT left_row.id AS a, right_row.id AS b, similarity, lower_bound, upper_bound,
           lower_bound >= {THRESHOLD} AS certain
    FROM gower.pairs('penguins', threshold := {THRESHOLD}, measure := 'upper_bound')
""")
candidates = con.sql("""
    SELECT lower_bound, upper_bound, similarity, certain FROM candidates ORDER BY lower_bound, a, b
""").fetchall()
certain = sum(is_certain for *_, is_certain in candidates)
print(f"certain pairs: {certain}\npossible pairs: {len(candidates) - certain}")

# Only certain pairs link records: a nearly empty record would chain strangers together.
groups = con.sql("""
    WITH RECURSIVE
    links AS (SELECT unnest([a, b]) AS a, unnest([b, a]) AS b FROM candidates WHERE certain),
    reached(id, other) AS (
        SELECT a, a FROM links UNION SELECT id, b FROM reached JOIN links ON a = other
    )
    SELECT DISTINCT list(other ORDER BY other) AS members
    FROM reached GROUP BY id ORDER BY len(members) DESC, members
""").fetchall()
print(f"groups: {len(groups)}", *(members for (members,) in groups), sep="\n  ")

# Skipping a gap can also make a pair look less alike than any filling of the gap would.
impossible = con.sql("""
    SELECT lower_bound, upper_bound, similarity, corrected
    FROM gower.pairs('penguins', threshold := 0)
    WHERE similarity < lower_bound ORDER BY lower_bound
""").fetchall()
print(f"pairs with G below its own lower bound: {len(impossible)}")

figure = Figure(figsize=(10, 4.2), layout="constrained")
left, right = figure.subplots(1, 2)

lower, upper, similarity, is_certain = zip(*candidates, strict=True)
places, doubtful = range(len(lower)), len(lower) - certain
left.hlines(places, lower, upper, color=ORANGE, alpha=0.45, label="what the gaps allow")
left.plot(similarity[:doubtful], places[:doubtful], ".", color=ORANGE, label="G, possible pair")
left.plot(similarity[doubtful:], places[doubtful:], ".", color=BLUE, label="G, certain pair")
left.axvline(THRESHOLD, color="grey", linewidth=0.8, linestyle=":")
left.set_title(f"{len(lower)} penguin pairs could be 99% alike; {certain} surely are", loc="left")
left.legend(loc="upper left", frameon=False)

lower, upper, similarity, corrected = zip(*impossible[::4], strict=True)
places = range(len(lower))
right.hlines(places, lower, upper, color="lightgrey", label="what the gaps allow")
right.plot(similarity, places, ".", color=ORANGE, label="G")
right.plot(corrected, places, ".", color=BLUE, label="G′, corrected")
right.set_title(f"In {len(impossible)} pairs, G is below its own lower bound", loc="left")
right.set_xlim(-0.02, 1.15)
right.set_xticks([0, 0.25, 0.5, 0.75, 1])
right.legend(loc="lower right", frameon=False)

for axes, shown in ((left, "each pair"), (right, "every fourth pair")):
    axes.set(xlabel="similarity", ylabel=shown, yticks=[])
    axes.spines[["top", "right", "left"]].set_visible(False)
figure.savefig("duplicates.png", dpi=110)
