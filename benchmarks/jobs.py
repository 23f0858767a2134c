"""Matching, clustering, imputation and prediction: their time and the quality of their answers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import KNNImputer

from benchmarks.harness import Connection, Figure, Ratio, best_time, time_join, time_query
from benchmarks.peers import run_r
from benchmarks.scaling import in_new_process
from benchmarks.tables import is_number, real, synthetic

_PAM = """library(cluster); timed(found <- pam(daisy(data, metric = 'gower'), {}))
    cat(found$objective[['swap']], file = out)"""


_MATCHIT = """suppressMessages(library(MatchIt)); data$treat <- data$treat == 1
    timed(found <- matchit(treat ~ ., data, distance = 'mahalanobis'))
    cat(which(found$weights > 0 & !data$treat), file = out)"""


def match(con: Connection, _: Path, rows: int = 100_000) -> Iterator[Ratio | Figure]:
    synthetic(con, "treated", rows // 10)
    synthetic(con, "controls", rows)
    work = f"match {rows // 10:,} × {rows:,}"
    ours = time_join(con, "gower.match('treated', 'controls')")
    yield Ratio(work, "our top-5 join", ours, time_join(con, "gower.knn('treated', 'controls')"))
    con.execute("""CREATE OR REPLACE TABLE study AS SELECT *, 1 AS treat FROM treated
        UNION ALL SELECT * REPLACE (id + (SELECT max(id) FROM treated) AS id), 0 FROM controls""")
    yield Ratio(work, "R `MatchIt`, greedy Mahalanobis", ours, run_r(con, "study", _MATCHIT)[0])

    for name, scale in ("shifted", 0.7), ("crowded into a corner", 0.1):
        con.execute(f"""CREATE OR REPLACE TABLE moved AS
            SELECT id, 2 - (2 - COLUMNS('x[0-3]')) * {scale} FROM treated LIMIT {rows // 50}""")
        seconds = time_join(con, "gower.match('moved', 'controls')")
        yield Figure(f"match {rows // 50:,} × {rows:,}, {name}", f"{seconds:.2f} s")


def balance(con: Connection, data: Path) -> Iterator[Figure]:
    real(con, data / "labelled", "lalonde_cps", without=["re78"])
    con.execute("""CREATE OR REPLACE TABLE treated AS FROM lalonde_cps WHERE treat = 1;
        CREATE OR REPLACE TABLE controls AS FROM lalonde_cps WHERE treat = 0""")
    query = "SELECT list(right_row.id) FROM gower.match('treated', 'controls', exclude := 'treat')"
    [(ours,)] = con.execute(query).fetchall()
    theirs = np.loadtxt(run_r(con, "lalonde_cps", _MATCHIT)[1], int)
    people = con.sql("FROM lalonde_cps").df().set_index("id")
    treated = people[people.pop("treat") == 1]
    worst = [
        ((treated.mean() - people.loc[ids].mean()) / treated.std()).abs().max()
        for ids in (ours, theirs)
    ]
    yield Figure(
        "worst standardised difference on lalonde_cps: ours / MatchIt's Mahalanobis",
        " / ".join(f"{difference:.3f}" for difference in worst),
    )


def segments(con: Connection, data: Path) -> Iterator[Figure]:
    real(con, data, "credit")
    con.execute("CREATE OR REPLACE TABLE equal AS FROM gower.fit('credit')")
    labels = [f'member."{name}"' for name, number in is_number(con, "credit").items() if not number]
    shares = [
        con.execute(
            f"""SELECT sum(most) / sum(all_rows) FROM (
                SELECT max(n) AS most, sum(n) AS all_rows FROM (
                    SELECT ({", ".join(labels)}) AS cell, cluster, count(*) AS n
                    FROM gower.cluster('credit', 5 {options}) GROUP BY ALL
                ) GROUP BY cell)"""
        ).fetchall()[0][0]
        for options in ("", ", schema := 'equal', min_overlap := 0.5")
    ]
    yield Figure(
        "share of 5 clusters of credit that the labels alone reproduce: balanced / equal weights",
        " / ".join(f"{share:.0%}" for share in shares),
    )


def cluster(con: Connection, data: Path) -> Iterator[Ratio | Figure]:
    real(con, data, "credit")
    con.execute("CREATE OR REPLACE TABLE equal AS FROM gower.fit('credit')")
    as_pam = "gower.cluster('credit', 8, schema := 'equal', min_overlap := 0.5)"
    ours = time_query(con, f"SELECT member.id, cluster, similarity FROM {as_pam}")
    [(cost,)] = con.execute("SELECT avg(1 - similarity) FROM result").fetchall()
    theirs, out = run_r(con, "credit", _PAM.format(8))
    yield Ratio("8 clusters of credit", "R `pam` on `daisy`", ours, theirs)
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
    yield Ratio("8 clusters of all 336,776 flights", "R `pam` on 10,000 of them", ours, theirs)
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
    for table, title in (("credit", "credit"), ("adult", "5,000 rows of Adult")):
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
        yield Ratio(f"impute {title}", "R `VIM::kNN`", ours, theirs)
        yield Ratio(f"impute {title}", "scikit-learn `KNNImputer`", ours, _knn_imputer(con))
        errors.append(_error(con, table, "filled"))
        shown = " / ".join(f"{error:.4f}" for error in errors)
        yield Figure(f"imputation error on {title}: ours / VIM / KNNImputer", shown)


_TARGETS = {
    "credit": "Status",
    "adult": "income",
    "diamonds": "cut",
    "labelled/telco_churn": "churn",
    "labelled/lending_club": "grade",
    "labelled/chile_vote": "vote",
    "labelled/titanic": "survived",
}
_MOST_CATEGORIES = 255  # that scikit-learn's boosted trees take


def _boosted_accuracy(con: Connection, target: str) -> float:
    frame = con.sql("SELECT * EXCLUDE (id) FROM labelled").df()
    truth, is_test = frame.pop(target), frame.pop("is_test")
    for name in frame.select_dtypes(exclude="number"):
        frame[name] = frame[name].astype("category")
        if frame[name].nunique() > _MOST_CATEGORIES:
            del frame[name]
    trees = HistGradientBoostingClassifier(random_state=0).fit(frame[~is_test], truth[~is_test])
    return float(trees.score(frame[is_test], truth[is_test]))


def accuracy(con: Connection, data: Path, rows: int = 12_000) -> Iterator[Figure]:
    """On 30% of at most `rows` rows of each labelled table, after learning from the rest."""
    found = {}
    for name, target in _TARGETS.items():
        con.execute(
            f"""CREATE OR REPLACE TABLE labelled AS
            SELECT COLUMNS(lambda c: c <> 'split'), hash(id + 1) % 10 < 3 AS is_test
            FROM read_parquet(?) ORDER BY hash(id) LIMIT {rows}""",
            [str(data / f"{name}.parquet")],
        )
        query = f"""WITH
            train AS (SELECT * EXCLUDE (id, is_test) FROM labelled WHERE NOT is_test),
            test AS (SELECT * EXCLUDE (id, is_test) FROM labelled WHERE is_test)
            SELECT avg(coalesce(vote = left_row."{target}", false)::INT)
            FROM gower.predict('test', 'train', '{target}')"""
        found[Path(name).name] = con.execute(query).fetchall()[0][0], _boosted_accuracy(con, target)
    for name, (ours, theirs) in [*found.items(), ("average", np.mean([*found.values()], axis=0))]:
        yield Figure(f"accuracy, {name}: ours / HistGradientBoosting", f"{ours:.3f} / {theirs:.3f}")


def predict(con: Connection, data: Path) -> Iterator[Figure]:
    real(con, data, "adult")
    for split in ("train", "test"):
        con.execute(
            f"""CREATE OR REPLACE TABLE {split} AS
            SELECT * EXCLUDE (split) FROM adult WHERE split = '{split}'"""
        )
    query = (
        "SELECT avg((vote = left_row.income)::INT) FROM gower.predict('test', 'train', 'income')"
    )
    seconds = time_query(con, query)
    [(share,)] = con.execute("FROM result").fetchall()
    yield Figure("accuracy on Adult with no options", f"{share:.4f} ({seconds:.2f} s)")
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
