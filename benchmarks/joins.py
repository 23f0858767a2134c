"""Top-5 joins against R and the vector libraries, and our measures and scales side by side."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Connection, Ratio, time_join
from benchmarks.peers import check_distances, gower_topn, vector_peers
from benchmarks.tables import LEVELS, real, synthetic


def _call(left: str, right: str | None) -> str:
    tables = f"'{left}'" if right is None else f"'{left}', '{right}'"
    return f"gower.knn({tables}, k := 5, min_overlap := 0)"  # R knows no minimum overlap.


def _against_r(
    con: Connection, work: str, left: str, right: str | None, sample: int, goal: float | None
) -> Ratio:
    ours, own = time_join(con, _call(left, right)), int(right is None)
    theirs, distances = gower_topn(con, left, right or left, 5 + own, sample)
    check_distances(con, distances[:, own:], 1e-9)
    return Ratio(work, "R `gower_topn`", ours, theirs, goal)


def _against_vectors(
    con: Connection, work: str, left: str, right: str | None, sample: int, goal: float | None
) -> Ratio:
    ours, own = time_join(con, _call(left, right)), int(right is None)
    peer, theirs, distances = vector_peers(con, left, right or left, 5 + own, sample)
    check_distances(con, distances[:, own:], 1e-5)
    return Ratio(work, peer, ours, theirs, goal)


def _sides(con: Connection, left: int, right: int, missing: float = 0.0, **shape: object) -> None:
    synthetic(con, "l", left, missing, **shape)  # type: ignore[arg-type]
    synthetic(con, "r", right, missing, **shape)  # type: ignore[arg-type]


def gaps(con: Connection, data: Path) -> Iterator[Ratio]:
    _sides(con, 20_000, 50_000, 0.1)
    yield _against_r(con, "20,000 × 50,000, 10% missing", "l", "r", 1_000, 100)
    real(con, data, "adult", without=["split"])
    yield _against_r(con, "Adult self-join", "adult", None, 1_000, 100)
    real(con, data, "flights", without=["year"])  # R drops a constant column; we count a match.
    yield _against_r(con, "flights self-join", "flights", None, 100, 100)
    synthetic(con, "r", 10_000, 0.05, numbers=28, labels=LEVELS * 5, flags=7)
    yield _against_r(con, "10,000 rows, 55 attributes, 5% missing", "r", None, 1_000, 25)
    _sides(con, 20_000, 50_000, 0.3)
    yield _against_r(con, "20,000 × 50,000, 30% missing", "l", "r", 500, None)


def complete(con: Connection, data: Path) -> Iterator[Ratio]:
    _sides(con, 20_000, 50_000)
    yield _against_vectors(con, "20,000 × 50,000, complete", "l", "r", 4_000, 10)
    _sides(con, 200_000, 1_000_000)
    yield _against_vectors(con, "200,000 × 1,000,000, complete", "l", "r", 320, 100)
    _sides(con, 5_000, 100_000, numbers=26, labels=LEVELS * 4, flags=8)
    yield _against_vectors(con, "5,000 × 100,000, 50 attributes", "l", "r", 400, 4)
    _sides(con, 5_000, 100_000, numbers=50, labels=(), flags=0)
    yield _against_vectors(con, "5,000 × 100,000, 50 numbers", "l", "r", 400, None)
    _sides(con, 20_000, 50_000, numbers=3, labels=(), flags=0)
    yield _against_vectors(con, "20,000 × 50,000, 3 numbers", "l", "r", 16_000, None)
    real(con, data, "diamonds")
    yield _against_vectors(con, "diamonds self-join", "diamonds", None, 16_000, 5)


def measures(con: Connection, _: Path) -> Iterator[Ratio]:
    _sides(con, 20_000, 50_000, 0.1)
    base, against = time_join(con, "gower.knn('l', 'r')"), "our top 5 by `similarity`"
    for measure in ("lower_bound", "corrected", "upper_bound"):
        ours = time_join(con, f"gower.knn('l', 'r', measure := '{measure}')")
        yield Ratio(f"top 5 by `{measure}`", against, ours, base, 0.5)
    nearest = "SELECT similarity FROM gower.knn('l', 'r', k := 100, min_overlap := 0)"
    [(cut,)] = con.execute(f"{nearest} ORDER BY 1 DESC LIMIT 1 OFFSET 100_000").fetchall()
    ours = time_join(con, f"gower.pairs('l', 'r', threshold := {cut})")
    yield Ratio("`pairs` with as many results", against, ours, base, 0.5)


def scales(con: Connection, _: Path) -> Iterator[Ratio]:
    _sides(con, 20_000, 50_000, 0.1)
    for table in "lr":
        con.execute(
            f"""CREATE OR REPLACE TABLE {table}_more AS SELECT *, round(x1 * 9)::INT AS grade,
            if(x1 IS NOT NULL, [hash(id) % 12, hash(-id) % 12, hash(x1) % 12], NULL) AS tags
            FROM {table}"""
        )

    def seconds(edit: str) -> float:
        con.execute(
            f"""CREATE OR REPLACE TABLE choices AS
            SELECT attribute, kind, NULL::VARCHAR AS scale, 1e0 AS power, NULL::DOUBLE AS period
            FROM gower.fit('r') WHERE weight > 0; UPDATE choices SET {edit}"""
        )
        return time_join(con, "gower.knn('l_more', 'r_more', schema := 'choices')")

    numbers, one = "WHERE kind = 'quantitative'", "WHERE attribute = 'x1'"
    base = seconds(f"scale = 'range' {numbers}")
    for scale in ("normal", "empirical", "log", "iqr"):
        ours = seconds(f"scale = '{scale}' {numbers}")
        yield Ratio(f"six `{scale}` attributes", "our `range`", ours, base, 1 / 1.5)
    for work, edit in {
        "six attributes with power 1.5": f"power = 1.5 {numbers}",
        "a circular attribute": f"kind = 'circular', period = 1 {one}",
        "a set attribute": f"attribute = 'tags', kind = 'set' {one}",
        "a `podani` attribute": f"attribute = 'grade', kind = 'ordinal', scale = 'podani' {one}",
    }.items():
        yield Ratio(work, "our `range`", seconds(edit), base, 1 / 3)
