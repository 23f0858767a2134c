"""What a table macro is sent, what it holds, and what it says while it runs."""

import gc
import io
import json
import re
import signal
import sys
import threading
import time
import weakref

import duckdb
import pyarrow as pa
import pytest
from conftest import create, neighbours, one, refusal, rows

import duckgower
from duckgower import joins
from duckgower.host import loader, progress, runner, sessions

ESSAY = "repeat('lorem ', 100) || {} || repeat(' ipsum', 100)"
SMALL = "SELECT i AS id, i * i AS x, i % 3 AS y FROM range(30) t(i)"
LONG_JOIN = "SELECT left_row.id, rank, right_row.id FROM gower.knn('big', k := 4)"


@pytest.fixture
def sent_bytes(monkeypatch):
    """The size of each chunk that leaves DuckDB."""
    sizes, add = [], loader.Loader.add

    def measured(self, position, chunk):
        sizes.append(chunk.nbytes)
        add(self, position, chunk)

    monkeypatch.setattr(loader.Loader, "add", measured)
    return sizes


@pytest.fixture
def big(con, monkeypatch):
    """A table whose join takes many steps."""
    monkeypatch.setattr(runner, "_STEP_ROWS", 1)
    create(con, big="SELECT i AS id, i * 7919 % 10007 AS x FROM range(40000) t(i)")
    con.execute("SET streaming_buffer_size = '16KB'; SET threads = 2")
    return con


def wait_until(condition):
    deadline = time.monotonic() + 10
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def is_at_rest():
    working = [each for each in threading.enumerate() if each.name.startswith("duckgower")]
    return not working and not sessions._sessions


@pytest.mark.parametrize("argument", ["exclude := []", "exclude := ['essay']", "schema := 's'"])
@pytest.mark.parametrize("kind", ["VARCHAR", "BLOB"])
def test_long_text_that_is_not_compared_never_leaves_duckdb(con, sent_bytes, argument, kind):
    essay = f"repeat(md5(i::TEXT), 32)::{kind}"
    create(con, t=f"SELECT i AS id, i * i AS x, {essay} AS essay FROM range(300) t(i)")
    create(con, bare="SELECT id, x FROM t", s="SELECT 'x' AS attribute")
    found = neighbours(con, f"gower.knn('t', {argument})")
    assert 0 < sum(sent_bytes) < 300 * 1024 / 8
    assert found == neighbours(con, "gower.knn('bare')")


def test_long_labels_that_differ_only_in_the_middle_stay_different(con):
    create(con, t=f"SELECT i AS id, {ESSAY.format('i % 3')} AS label FROM range(30) t(i)")
    create(con, short="SELECT i AS id, 'n' || i % 3 AS label FROM range(30) t(i)")
    assert neighbours(con, "gower.knn('t', k := 12)") == neighbours(
        con, "gower.knn('short', k := 12)"
    )


@pytest.mark.parametrize("collation", ["nocase", "noaccent", "nocase.noaccent", "nfc", "binary"])
@pytest.mark.parametrize("tables", [("plain", "collated"), ("collated", "plain")])
def test_match_on_follows_the_collation_of_either_side(con, collation, tables):
    keys = "['é', 'É', 'e', 'E', 'e' || chr(769), 'f', NULL]"
    create(con, plain=f"""SELECT i AS id, i AS x, {keys}[i + 1] AS "it's" FROM range(7) t(i)""")
    create(con, collated=f"""SELECT id, x, "it's" COLLATE "{collation}" AS "it's" FROM plain""")
    left, right = tables
    expected = rows(
        con, f"""SELECT a.id, b.id FROM {left} a, {right} b WHERE a."it's" = b."it's" """
    )
    call = f"gower.pairs('{left}', '{right}', threshold := 0, match_on := ['IT''S'])"
    assert sorted(rows(con, f"SELECT left_row.id, right_row.id FROM {call}")) == sorted(expected)


def test_no_setting_of_order_changes_a_join(con):
    create(con, t="SELECT i AS id, i % 50 AS x FROM range(5000) t(i)")
    expected = neighbours(con, "gower.knn('t', k := 2)")
    con.execute("SET preserve_insertion_order = false; SET default_order = 'desc'")
    assert sorted(neighbours(con, "gower.knn('t', k := 2)")) == sorted(expected)


@pytest.mark.parametrize("source", ["gower.knn('t', k := 1)", "stored"])
def test_a_join_may_stand_in_a_correlated_subquery(con, source):
    create(con, t=SMALL)
    con.execute("CREATE VIEW stored AS FROM gower.knn('t', k := 1)")
    unused = f"SELECT id FROM t o WHERE NOT EXISTS (FROM {source} m WHERE m.right_row.id = o.id)"
    if duckdb.__version__ < "2":  # It repeats any recursive query for each outer row.
        assert "use IN" in refusal(con, unused)
        return
    expected = rows(con, f"SELECT id FROM t WHERE id NOT IN (SELECT right_row.id FROM {source})")
    assert expected
    assert sorted(rows(con, unused)) == sorted(expected)


def test_few_matches_are_not_looked_up_in_a_hash_table_of_a_large_right_table(con):
    create(con, r="SELECT i AS id, i * 3 AS x FROM range(400_000) t(i)", l="FROM r LIMIT 1")
    query = "SELECT right_row.id FROM gower.knn('l', 'r', k := 2)"

    def hashed(node):
        if node["name"].strip() == "HASH_JOIN":
            yield json.dumps(node["children"][1])
        for child in node["children"]:
            yield from hashed(child)

    (plan,) = json.loads(rows(con, f"EXPLAIN (FORMAT json) {query}")[0][1])
    assert any("_gower_take" in each or "UNNEST" in each for each in hashed(plan))
    assert sorted(rows(con, query)) == [(0,), (1,)]


@pytest.mark.parametrize("tables", ["'none'", "'none', 'one'", "'one', 'none'"])
@pytest.mark.parametrize("job", ["knn", "pairs", "match"])
def test_bad_arguments_are_refused_for_an_empty_table_too(con, job, tables):
    create(con, one="SELECT 1 AS x", none="FROM one LIMIT 0")
    assert "threshold" in refusal(con, f"FROM gower.{job}({tables}, threshold := 7)")


@pytest.mark.parametrize("end", [lambda con: con.execute("SELECT 1"), lambda con: con.close()])
def test_a_half_read_result_keeps_its_index_until_its_query_ends(big, monkeypatch, end):
    indexes, build = [], joins.build_index

    def watched(*arguments):
        index = build(*arguments)
        indexes.append(weakref.ref(index.rows))
        return index

    monkeypatch.setattr(joins, "build_index", watched)
    cursor = big.cursor()
    cursor.execute("SET streaming_buffer_size = '16KB'")
    cursor.execute("FROM gower.pairs('big', threshold := 0.5)").fetchone()
    time.sleep(2 * sessions._PATIENCE * sessions._WATCH_SECONDS)
    assert indexes[0]() is not None
    gc.disable()  # Freeing it must not wait for a collection.
    try:
        end(cursor)
        assert wait_until(lambda: is_at_rest() and indexes[0]() is None)
    finally:
        gc.enable()


@pytest.mark.parametrize("moment", ["advance", "take"])
def test_a_query_goes_on_if_its_session_is_lost(big, monkeypatch, moment):
    expected, losses, call = sorted(rows(big, LONG_JOIN)), [], getattr(sessions, moment)

    def after_a_loss(handle, *arguments):
        session = sessions._sessions.get(handle)
        if session and session.taken and not losses:
            losses.append(handle)
            sessions._drop(handle)
        return call(handle, *arguments)

    monkeypatch.setattr(sessions, moment, after_a_loss)
    big.execute("SET threads = 1")  # so that the job does not run ahead to its end
    assert sorted(rows(big, LONG_JOIN)) == expected
    assert losses


def test_a_stall_before_the_only_rows_are_fetched_loses_none(con, monkeypatch):
    create(con, t=SMALL)
    expected, take, stalls = neighbours(con, "gower.knn('t')"), sessions.take, []

    def stalled(handle, number):
        if not stalls and (session := sessions._sessions.get(handle)) and session.owes_rows:
            stalls.append(session.dropped.wait(10))
        return take(handle, number)

    monkeypatch.setattr(sessions, "take", stalled)
    assert neighbours(con, "gower.knn('t')") == expected
    assert stalls == [True]


def test_a_warning_from_the_jobs_thread_reaches_the_caller(con):
    create(con, t="SELECT i AS x, ['NA', 'EU', 'ZA'][i % 3 + 1] AS region FROM range(9) t(i)")
    with pytest.warns(duckgower.GowerWarning, match="region"):
        rows(con, "FROM gower.knn('t')")
    with pytest.warns(duckgower.GowerWarning, match="region"):
        duckgower.distance_matrix(con, "t")


@pytest.mark.filterwarnings("error::duckgower.GowerWarning")
def test_a_warning_that_is_made_an_error_has_no_traceback(con):
    create(con, t="SELECT i AS x, ['NA', 'EU', 'ZA'][i % 3 + 1] AS region FROM range(9) t(i)")
    assert "region" in refusal(con, "FROM gower.knn('t')")


def test_a_table_of_too_many_columns_is_refused_while_duckdb_binds(con):
    con.register("wide", pa.table({f"x{n}": [1] for n in range(10_001)}))
    assert "10,001 attributes" in refusal(con, "DESCRIBE FROM gower.knn('wide')")


@pytest.mark.parametrize("call", ["knn('big')", "pairs('big', 'big', threshold := 0.99)"])
@pytest.mark.parametrize("comparison", ["=", "<"])
def test_a_filter_on_both_rows_does_not_join_the_tables_to_each_other(big, call, comparison):
    def joins_of(node):
        yield from [node] * ("JOIN" in node["name"] or node["name"] == "CROSS_PRODUCT")
        for child in node["children"] if "_gower_advance" not in str(node["extra_info"]) else ():
            yield from joins_of(child)

    filters = f"left_row.x {comparison} right_row.x AND left_row.id < 9000 AND right_row.id > 9000"
    [(_, plan)] = rows(big, f"EXPLAIN (FORMAT json) FROM gower.{call} WHERE {filters}")
    comparing = [
        each
        for each in joins_of(json.loads(plan)[0])
        if re.search(r"\bx\b", str(each["extra_info"]))
    ]
    assert comparing
    assert all("_gower_advance" in str(each) for each in comparing)


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "switch", "is_shown"),
    [
        (Terminal, None, True),
        (io.StringIO, None, False),
        (Terminal, "variable", False),
        (Terminal, "setting", False),
    ],
)
def test_progress_shows_in_a_terminal_unless_turned_off(big, monkeypatch, stream, switch, is_shown):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setenv("DUCKGOWER_PROGRESS", "0" if switch == "variable" else "")
    big.execute(f"SET enable_progress_bar_print = {switch != 'setting'}")
    assert one(big, f"SELECT count(*) FROM ({LONG_JOIN})") == 160_000
    assert bool(re.search(r"gower\.knn: +\d+%", sys.stderr.getvalue())) == is_shown


def test_ctrl_c_while_one_bar_is_drawn_does_not_block_the_next(monkeypatch):
    class Interrupted(Terminal):
        def write(self, text):
            raise KeyboardInterrupt

    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", Interrupted())
    with pytest.raises(KeyboardInterrupt):
        progress.Progress("first").show(0.25)
    monkeypatch.setattr(sys, "stderr", Terminal())
    other = threading.Thread(target=progress.Progress("second").show, args=(0.5,), daemon=True)
    other.start()
    other.join(10)
    assert "second:  50%" in sys.stderr.getvalue()


def test_ctrl_c_inside_a_step_waits_for_its_end(big, monkeypatch):
    take, ended = runner.Runner.take, []

    def interrupted(self):
        signal.raise_signal(signal.SIGINT)
        ended.append(take(self))
        return ended[-1]

    monkeypatch.setattr(runner.Runner, "take", interrupted)
    big.execute("SET threads = 1")  # The steps then run on this thread.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            rows(big, LONG_JOIN)
    finally:
        signal.signal(signal.SIGINT, before)
    assert len(ended) == 1
