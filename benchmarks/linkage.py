"""The quality of dedupe and link on labelled tables, and their time against Splink and at scale."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

from benchmarks.harness import Connection, Figure, Ratio, time_query
from benchmarks.peers import THREADS
from tests.people import people

DEDUPED = (
    *("febrl3", "fake_1000", "historical_50k"),
    *("fodors_zagats", "rldata500", "geo_settlements"),
)
LINKED = ("febrl4", "dblp_acm", "abt_buy")
DEDUPE = "SELECT member.entity AS truth, entity, size FROM gower.dedupe('t', exclude := ['entity'])"
LINK = "gower.link('a', 'b', exclude := ['entity'])"
SPLINK_THRESHOLDS = (0.01, 0.03, 0.1, 0.3, 0.5, 0.9, 0.99)

_DEDUPE_ALONE = """
import re, sys, time, duckgower
con = duckgower.connect(config={"threads": int(sys.argv[3])})
con.read_parquet(sys.argv[1]).select("* RENAME (person AS entity)").create("t")
start = time.perf_counter()
found = con.sql(sys.argv[2]).to_arrow_table()
seconds = time.perf_counter() - start
con.sql("FROM found").write_parquet(sys.argv[1])
print("", seconds, re.search("VmHWM:(.*)kB", open("/proc/self/status").read())[1])
"""


def _load(con: Connection, data: Path, name: str, table: str, condition: str = "true") -> None:
    columns = "COLUMNS(lambda name: name != 'source')"
    query = f"SELECT {columns} FROM read_parquet(?) WHERE {condition} ORDER BY id"
    path = str(data / "linkage" / f"{name}.parquet")
    con.execute(f"CREATE OR REPLACE TABLE {table} AS {query}", [path])


def _pairwise_f1(con: Connection) -> float:
    """Of the table `result`, whose `entity` is to agree with its `truth`."""
    pairs = "SELECT sum(n * (n - 1)) FROM (SELECT count(*) AS n FROM result GROUP BY {})"
    both, found, true = (
        con.execute(pairs.format(columns)).fetchall()[0][0]
        for columns in ("entity, truth", "entity", "truth")
    )
    return float(2 * both / (found + true))


def _link_counts(con: Connection) -> tuple[int, int, int]:
    """The right links, all links, and the true pairs."""
    right, found, true = con.execute(f"""
        SELECT count(*) FILTER (left_row.entity = right_row.entity), count(*),
            (SELECT count(*) FROM a JOIN b USING (entity))
        FROM {LINK}
    """).fetchall()[0]
    return right, found, true


def duplicates(con: Connection, data: Path) -> Iterator[Figure]:
    for name in DEDUPED:
        _load(con, data, name, "t")
        con.execute(f"CREATE OR REPLACE TABLE result AS {DEDUPE}")
        yield Figure(f"dedupe {name}: pairwise F1", f"{_pairwise_f1(con):.3f}")
        con.execute("DELETE FROM t WHERE id NOT IN (SELECT min(id) FROM t GROUP BY entity)")
        [(alone,)] = con.execute(f"SELECT avg((size = 1)::INTEGER) FROM ({DEDUPE})").fetchall()
        yield Figure(f"dedupe {name}, one row of each entity: rows alone", f"{alone:.2%}")
    for name in LINKED:
        _load(con, data, f"{name}_a", "a")
        _load(con, data, f"{name}_b", "b")
        right, found, true = _link_counts(con)
        yield Figure(f"link {name}: F1", f"{2 * right / (found + true):.4f}")
        _load(con, data, f"{name}_a", "a", "entity % 20 <= 10")
        _load(con, data, f"{name}_b", "b", "entity % 20 >= 10")
        right, found, true = _link_counts(con)
        counts = f"{right} of {true} found, {found - right} wrong"
        yield Figure(f"link {name}, nine rows in ten without a partner", counts)


def _splink(con: Connection) -> tuple[float, float]:
    """Splink's time and best F1 on `t`, with the settings of its notebook for historical_50k."""
    import splink.comparison_library as compare
    from splink import DuckDBAPI, Linker, SettingsCreator, block_on

    def start(column: str, length: int) -> str:
        return f"substr({column}, 1, {length})"

    rules = [
        block_on(start("first_name", 3), start("surname", 4)),
        *(block_on("surname", "dob"), block_on("first_name", "dob")),
        *(block_on("postcode_fake", "first_name"), block_on("postcode_fake", "surname")),
        block_on("dob", "birth_place"),
        *(block_on(start("postcode_fake", 3), each) for each in ("dob", "first_name", "surname")),
        block_on(start("first_name", 2), start("surname", 2), start("dob", 4)),
    ]
    comparisons = [
        compare.ForenameSurnameComparison(
            "first_name", "surname", forename_surname_concat_col_name="whole_name"
        ),
        compare.DateOfBirthComparison("dob", input_is_string=True),
        compare.PostcodeComparison("postcode_fake"),
        compare.ExactMatch("birth_place").configure(term_frequency_adjustments=True),
        compare.ExactMatch("occupation").configure(term_frequency_adjustments=True),
    ]
    settings = SettingsCreator("dedupe_only", comparisons, rules, unique_id_column_name="id")
    con.execute(
        "CREATE OR REPLACE TABLE s AS SELECT *, first_name || ' ' || surname AS whole_name FROM t"
    )
    began = time.perf_counter()
    linker = Linker("s", settings, DuckDBAPI(con), set_up_basic_logging=False)
    sure = [block_on("first_name", "surname", "dob"), block_on("dob", "postcode_fake")]
    sure.append(block_on(start("first_name", 2), "surname", start("postcode_fake", 2)))
    linker.training.estimate_probability_two_random_records_match(sure, recall=0.6)
    linker.training.estimate_u_using_random_sampling(max_pairs=5e6, seed=0)
    for rule in (block_on("first_name", "surname"), block_on("dob")):
        linker.training.estimate_parameters_using_expectation_maximisation(
            rule, estimate_without_term_frequencies=True
        )
    pairs = linker.inference.predict()
    fitted, outcomes = time.perf_counter() - began, []
    for threshold in SPLINK_THRESHOLDS:
        began = time.perf_counter()
        groups = linker.clustering.cluster_pairwise_predictions_at_threshold(pairs, threshold)
        seconds = time.perf_counter() - began
        query = f"SELECT entity AS truth, cluster_id AS entity FROM {groups.physical_name}"
        con.execute(f"CREATE OR REPLACE TABLE result AS {query}")
        outcomes.append((_pairwise_f1(con), seconds))
    f1, seconds = max(outcomes)
    return fitted + seconds, f1


def splink(con: Connection, data: Path) -> Iterator[Ratio | Figure]:
    _load(con, data, "historical_50k", "t")
    ours = time_query(con, DEDUPE)
    f1 = _pairwise_f1(con)
    theirs, their_f1 = _splink(con)
    yield Ratio("dedupe historical_50k", "Splink", ours, theirs)
    yield Figure("its F1, and Splink's at its best threshold", f"{f1:.3f}, {their_f1:.3f}")


def million_people(con: Connection, data: Path, rows: int = 1_000_000) -> Iterator[Figure]:
    """In a process of its own, so that the peak memory is this job's."""
    with TemporaryDirectory() as folder:
        path = f"{folder}/people.parquet"
        pq.write_table(people(rows, repeated=0.3), path)
        command = [sys.executable, "-c", _DEDUPE_ALONE, path, DEDUPE, str(THREADS)]
        seconds, kilobytes = map(float, subprocess.check_output(command).split()[-2:])
        con.execute("CREATE OR REPLACE TABLE result AS FROM read_parquet(?)", [path])
    outcome = f"{seconds:.0f} s, {kilobytes / 1e6:.1f} GB, F1 {_pairwise_f1(con):.3f}"
    yield Figure(f"dedupe {rows:,} generated people", outcome)
