"""Match 185 men who had job training with controls from a survey, and check the balance."""

from pathlib import Path

import duckgower

DATA = Path(__file__).parent / "data"
COVARIATES = ["age", "educ", "black", "hisp", "marr", "nodegree", "re74", "re75"]

con = duckgower.connect()
con.read_parquet(str(DATA / "lalonde_cps.parquet")).create("people")
con.sql("""
    CREATE VIEW treated AS FROM people WHERE treat = 1;
    CREATE VIEW controls AS FROM people WHERE treat = 0;

    -- Neither the treatment nor the outcome, earnings in 1978, may steer the match.
    CREATE TABLE matched AS
    SELECT right_row.* FROM gower.match('treated', 'controls', exclude := ['treat', 're78']);
""")


def difference(column: str, table: str) -> tuple[float, float]:
    """The treated men's mean less this table's: as it is, and in their standard deviations."""
    [(gap, spread)] = con.sql(f"""
        SELECT avg({column}) - (SELECT avg({column}) FROM {table}), stddev({column}) FROM treated
    """).fetchall()
    return gap, gap / spread


[(pairs, distinct)] = con.sql("SELECT count(*), count(DISTINCT id) FROM matched").fetchall()
print(f"{pairs} pairs, with {distinct} distinct controls\n")

print("Standardised differences, where 0 is perfect balance:")
print(f"{'':>10}{'before':>8}{'after':>8}")
for column in COVARIATES:
    before, after = (difference(column, table)[1] for table in ("controls", "matched"))
    print(f"{column:>10}{before:>8.2f}{after:>8.2f}")

before, after = (difference("re78", table)[0] for table in ("controls", "matched"))
print(f"\nDifference in 1978 earnings: {before:+,.0f} dollars before matching, {after:+,.0f} after")
