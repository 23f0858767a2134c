"""Clustering, imputation and prediction: their time and the quality of their answers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.impute import KNNImputer

from benchmarks.harness import Connection, Figure, Ratio, best_time, time_query
from benchmarks.peers import run_r
from benchmarks.scaling import in_new_process
from benchmarks.tables import is_number, real

_PAM = """library(cluster); timed(found <- pam(daisy(data, metric = 'gower'), {}))
    cat(found$objective[['swap']], file = out)"""


def cluster(con: Connection, data: Path) -> Iterator[Ratio | Figure]:
    real(con, data, "credit")
    ours = time_query(con, "SELECT member.id, cluster, similarity FROM gower.cluster('credit', 8)")
    [(cost,)] = con.execute("SELECT avg(1 - similarity) FROM result").fetchall()
    theirs, out = run_r(con, "credit", _PAM.format(8))
    yield Ratio("8 clusters of credit", "R `pam` on `daisy`", ours, theirs, 5)
    yield Figure(
        "cost of 8 clusters of credit, over `pam`'s", f"{cost / float(out.read_text()):.4f}"
    )

    real(con, data, "flights", without=["year"])
    con.execute(
        "CREATE OR REPLACE TABLE few AS FROM flights USING SAMPLE reservoir(10000) REPEATABLE (1)"
    )
    theirs, _ = run_r(con, "few", _PAM.format(8))
    ours, peak = in_new_process(
        f"CREATE TABLE flights AS FROM '{data / 'flights.parquet'}'",
        "SELECT member.id, cluster FROM gower.cluster('flights', 8)",
    )
    yield Ratio("8 clusters of all 336,776 flights", "R `pam` on 10,000 of them", ours, theirs, 1)
    yield Figure("peak memory, clustering flights", f"{peak:.2f} GB")


def _error(con: Connection, truth: str, filled: str) -> float:
    """The mean Gower distance between a hidden cell and its fill; 1 if it was not filled."""
    errors = []
    for name, quantitative in is_number(con, truth).items():
        true, fill = f't."{name}"', f'f."{name}"'
        spread = f'(SELECT max("{name}") - min("{name}") FROM {truth})'
        error = f"abs({true} - {fill}) / {spread}" if quantitative else f"({true} <> {fill})::INT"
        errors += con.execute(
            f"""SELECT coalesce({error}, 1) FROM {truth} t JOIN holed h USING (id)
            JOIN {filled} f USING (id) WHERE {true} IS NOT NULL AND h."{name}" IS NULL"""
        ).fetchall()
    return float(np.mean(errors))


def _knn_imputer(con: Connection) -> float:
    """Fill `holed` into `filled` with scikit-learn, on scaled numbers and one-hot labels."""
    frame, kinds = con.sql("FROM holed ORDER BY id").df(), is_number(con, "holed")
    parts, levels = {}, {}
    for name, quantitative in kinds.items():
        column = frame[name]
        if quantitative:
            scaled = (column - column.min()) / (column.max() - column.min())
            parts[name] = scaled.to_numpy(float, na_value=np.nan)[:, None]
        else:
            codes, levels[name] = column.factorize()
            parts[name] = np.where(codes[:, None] < 0, np.nan, np.eye(len(levels[name]))[codes])
    results: list[np.ndarray] = []
    seconds = best_time(
        lambda: results.append(KNNImputer().fit_transform(np.hstack([*parts.values()])))
    )
    edges = np.cumsum([part.shape[1] for part in parts.values()])[:-1]
    for name, part in zip(kinds, np.hsplit(results[0], edges), strict=True):
        low, high = (frame[name].min(), frame[name].max()) if kinds[name] else (0, 0)
        frame[name] = (
            low + part[:, 0] * (high - low) if kinds[name] else levels[name][part.argmax(1)]
        )
    con.execute("CREATE OR REPLACE TABLE filled AS FROM frame")
    return seconds


def impute(con: Connection, data: Path) -> Iterator[Ratio | Figure]:
    real(con, data, "credit")
    real(con, data, "adult", without=["split"])
    con.execute("DELETE FROM adult WHERE id > 5000")  # VIM's time grows with the square.
    for table, title, goal in (("credit", "credit", 50), ("adult", "5,000 rows of Adult", None)):
        holes = ", ".join(
            f"""if(hash(id::VARCHAR || '{name}') % 10 = 0, NULL, "{name}") AS "{name}" """
            for name in is_number(con, table)
        )
        con.execute(f"CREATE OR REPLACE TABLE holed AS SELECT id, {holes} FROM {table}")
        ours = time_query(con, "FROM gower.impute('holed')")
        errors = [_error(con, table, "result")]
        theirs, out = run_r(
            con,
            "holed",
            """suppressMessages(library(VIM)); timed(filled <- kNN(data, imp_var = FALSE))
            filled <- cbind(id = seq_len(nrow(filled)), filled)
            write.csv(filled, out, row.names = FALSE, na = '')""",
        )
        con.execute("CREATE OR REPLACE TABLE filled AS FROM holed LIMIT 0")
        con.execute(f"COPY filled FROM '{out}' (HEADER)")
        errors.append(_error(con, table, "filled"))
        yield Ratio(f"impute {title}", "R `VIM::kNN`", ours, theirs, goal)
        yield Ratio(f"impute {title}", "scikit-learn `KNNImputer`", ours, _knn_imputer(con))
        errors.append(_error(con, table, "filled"))
        shown = " / ".join(f"{error:.4f}" for error in errors)
        yield Figure(f"imputation error on {title}: ours / VIM / KNNImputer", shown)


def predict(con: Connection, data: Path) -> Iterator[Figure]:
    real(con, data, "adult")
    for split in ("train", "test"):
        con.execute(
            f"""CREATE OR REPLACE TABLE {split} AS
            SELECT * EXCLUDE (split) FROM adult WHERE split = '{split}'"""
        )
    for method in ("knn", "deodata"):
        shown = []
        for scale in ("range", "normal", "empirical"):
            con.execute(
                f"""CREATE OR REPLACE TABLE choices AS
                SELECT attribute, if(kind = 'quantitative', '{scale}', NULL) AS scale
                FROM gower.fit('train') WHERE weight > 0"""
            )
            seconds = time_query(
                con,
                f"""SELECT avg(coalesce(vote = left_row.income, false)::INT) FROM gower.predict(
                'test', 'train', 'income', method := '{method}', k := 15, schema := 'choices')""",
            )
            shown.append(f"{con.execute('FROM result').fetchall()[0][0]:.4f} ({seconds:.2f} s)")
        yield Figure(f"`{method}` accuracy on Adult: range / normal / empirical", " / ".join(shown))
