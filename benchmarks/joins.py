"""Top-5 joins against R and the vector libraries, and our measures and scales side by side."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.harness import Connection, Ratio, time_join, weakest
from benchmarks.peers import check_distances, gower_topn, vector_peers
from benchmarks.tables import GENERATORS, real, synthetic

_LENDING_UNLIKE_R = ["num_accounts_120d_past_due", "issue_month", "emp_title"]


def _call(left: str, right: str | None) -> str:
    tables = f"'{left}'" if right is None else f"'{left}', '{right}'"
    return f"gower.knn({tables}, k := 5, min_overlap := 0)"  # R knows no minimum overlap.


def _against_r(con: Connection, work: str, left: str, right: str | None, sample: int) -> Ratio:
    ours, own = time_join(con, _call(left, right)), int(right is None)
    theirs, distances = gower_topn(con, left, right or left, 5 + own, sample)
    check_distances(con, distances[:, own:], 1e-9)
    return Ratio(work, "R `gower_topn`", ours, theirs)


def _against_vectors(
    con: Connection, work: str, left: str, right: str | None, sample: int
) -> Ratio:
    ours, own = time_join(con, _call(left, right)), int(right is None)
    peer, theirs, distances = vector_peers(con, left, right or left, 5 + own, sample)
    check_distances(con, distances[:, own:], 1e-5)
    return Ratio(work, peer, ours, theirs)


def _sides(con: Connection, left: int, right: int, missing: float = 0.0, **shape: Any) -> None:
    synthetic(con, "l", left, missing, **shape)
    synthetic(con, "r", right, missing, **shape)


def _generated(
    con: Connection,
    rows: tuple[int, int],
    title: str,
    sample: int,
    missing: float = 0.0,
    **shape: Any,
) -> Ratio:
    """The weaker result of the two generators."""
    against, work = (
        _against_r if missing else _against_vectors,
        f"{rows[0]:,} × {rows[1]:,}, {title}",
    )

    def ratio(generator: str) -> Ratio:
        _sides(con, *rows, missing, generator=generator, **shape)
        return against(con, work, "l", "r", sample)

    return weakest(map(ratio, GENERATORS))


def headline(con: Connection, _: Path) -> Iterator[Ratio]:
    yield _generated(con, (20_000, 50_000), "10% missing", 1_000, 0.1)
    yield _generated(con, (20_000, 50_000), "complete", 4_000)
    yield _generated(con, (200_000, 1_000_000), "complete", 320)
    yield _generated(
        con, (5_000, 100_000), "50 attributes", 400, numbers=32, labels=(3, 6, 12) * 5, flags=3
    )


def gaps(con: Connection, data: Path) -> Iterator[Ratio]:
    yield _generated(con, (20_000, 50_000), "30% missing", 500, 0.3)
    # R drops a constant column, where we count a match, and knows no gap markers.
    for name, without, sample in (
        ("adult", ["split"], 1_000),
        ("flights", ["year"], 100),
        ("labelled/lending_club", _LENDING_UNLIKE_R, 1_000),
        ("gss_wages", [], 1_000),
    ):
        real(con, data, name, without)
        table = Path(name).name
        yield _against_r(con, f"{table} self-join", table, None, sample)


def complete(con: Connection, data: Path) -> Iterator[Ratio]:
    numbers_alone = {"labels": (), "flags": 0}
    yield _generated(con, (5_000, 100_000), "50 numbers", 400, numbers=50, **numbers_alone)
    yield _generated(con, (20_000, 50_000), "3 numbers", 16_000, numbers=3, **numbers_alone)
    yield _generated(con, (500_000, 1_000_000), "3 numbers", 1_000, numbers=3, **numbers_alone)
    real(con, data, "diamonds")
    yield _against_vectors(con, "diamonds self-join", "diamonds", None, 16_000)
    real(con, data, "gss_wages")
    con.execute(
        """CREATE OR REPLACE TABLE whole AS SELECT row_number() OVER () AS id, * EXCLUDE (id)
        FROM gss_wages WHERE COLUMNS(*) IS NOT NULL"""
    )
    yield _against_vectors(con, "gss_wages self-join, complete rows", "whole", None, 8_000)


def measures(con: Connection, _: Path) -> Iterator[Ratio]:
    _sides(con, 20_000, 50_000, 0.1)
    base, against = time_join(con, "gower.knn('l', 'r')"), "our top 5 by `similarity`"
    for measure in ("lower_bound", "corrected", "upper_bound"):
        ours = time_join(con, f"gower.knn('l', 'r', measure := '{measure}')")
        yield Ratio(f"top 5 by `{measure}`", against, ours, base)
    nearest = "SELECT similarity FROM gower.knn('l', 'r', k := 100, min_overlap := 0)"
    [(cut,)] = con.execute(f"{nearest} ORDER BY 1 DESC LIMIT 1 OFFSET 100_000").fetchall()
    ours = time_join(con, f"gower.pairs('l', 'r', threshold := {cut}, min_overlap := 0)")
    yield Ratio("`pairs` with as many results", against, ours, base)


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
        yield Ratio(f"six `{scale}` attributes", "our `range`", ours, base)
    for work, edit in {
        "six attributes with power 1.5": f"power = 1.5 {numbers}",
        "a circular attribute": f"kind = 'circular', period = 1 {one}",
        "a set attribute": f"attribute = 'tags', kind = 'set' {one}",
        "a `podani` attribute": f"attribute = 'grade', kind = 'ordinal', scale = 'podani' {one}",
    }.items():
        yield Ratio(work, "our `range`", seconds(edit), base)
