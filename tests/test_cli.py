"""The command line: what it prints, what it leaves alone, and how it ends."""

import io
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import duckdb
import pytest

from duckgower.cli import main

COMMAND = [sys.executable, "-m", "duckgower"]


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs a command, in a folder with t.csv and its schema s.csv: (exit code, out, err)."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("id,x,tree\n1,0,oak\n2,1,oak\n3,4,\n")
    (tmp_path / "s.csv").write_text(
        "attribute,kind,min,max\nx,quantitative,0,4\ntree,qualitative,,\n"
    )

    def run(*arguments):
        try:
            code = main(arguments)
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run


def cells(printed):
    """The rows of the printed tables, headings included."""
    lines = (line for line in printed.splitlines() if line.startswith("│"))
    return [[cell.strip() for cell in line.strip("│").split("│")] for line in lines]


def test_a_join_is_printed_as_a_table(cli):
    query = "SELECT left_row.id, similarity FROM gower.knn('t.csv', k := 1) ORDER BY 1"
    code, out, _ = cli("sql", query)
    assert code == 0
    assert cells(out)[0] == ["id", "similarity"]
    assert cells(out)[2:] == [["1", "0.875"], ["2", "0.875"], ["3", "0.25"]]


def test_no_column_is_left_out_of_redirected_output(cli, con):
    query = "FROM gower.fit('t.csv')"
    assert cells(cli("sql", query)[1])[0] == con.sql(query).columns


def test_a_script_on_standard_input_prints_every_result(cli, monkeypatch):
    script = "CREATE TABLE t AS SELECT 'a;b' x; FROM t; PIVOT t ON x USING count(*) + 41;"
    monkeypatch.setattr(sys, "stdin", io.StringIO(script))
    code, out, err = cli("sql", "-")
    assert (code, err) == (0, "")
    assert [cells(out)[2], cells(out)[-1]] == [["a;b"], ["42"]]


def test_max_rows_decides_how_much_is_shown(cli):
    assert ["50"] not in cells(cli("sql", "FROM range(100)")[1])
    assert ["50"] in cells(cli("sql", "FROM range(100)", "--max-rows", "100")[1])


def test_a_database_keeps_its_tables_and_compile_leaves_it_alone(cli, tmp_path):
    query = "CREATE TABLE s AS FROM gower.fit('t.csv')"
    assert cli("sql", query, "--database", "shop.duckdb") == (0, "", "")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    code, macros, _ = cli("compile", "s", "--name", "shop", "--database", "shop.duckdb")
    assert code == 0
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    with duckdb.connect() as plain:
        query = "SELECT shop_similarity(a, b) FROM 't.csv' a, 't.csv' b WHERE a.id = 1 AND b.id = 2"
        assert plain.execute(macros).execute(query).fetchall() == [(0.875,)]


def test_compile_does_not_create_a_database(cli, tmp_path):
    code, out, err = cli("compile", "s.csv", "--database", "absent.duckdb")
    assert (code, out) == (1, "")
    assert "absent.duckdb" in err
    assert not (tmp_path / "absent.duckdb").exists()


@pytest.mark.parametrize(
    ("options", "engine", "expected"),
    [
        (["--dialect", "sqlite"], sqlite3, 0.75),
        (["--dialect", "sqlite", "--measure", "lower_bound"], sqlite3, 0.375),
        (["--measure", "upper_bound"], duckdb, 0.875),
    ],
)
def test_a_dialect_or_a_measure_gets_an_expression(cli, options, engine, expected):
    code, expression, _ = cli("compile", "s.csv", "--name", "unused", *options)
    assert code == 0
    pair = "(SELECT 0 AS x, 'oak' AS tree) a, (SELECT 1 AS x, CAST(NULL AS TEXT) AS tree) b"
    with closing(engine.connect(":memory:")) as database:
        assert database.execute(f"SELECT {expression} FROM {pair}").fetchall() == [(expected,)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sql", "SELEC 1"], "syntax error"),
        (["sql", "FROM gower.knn('absent.csv')"], "absent.csv"),
        (["sql", "FROM gower.knn('t.csv', k := 0)"], "duckgower: k is 0"),
        (["sql", "SELECT 1", "--database", "no/such/folder.duckdb"], "folder.duckdb"),
        (["compile", "t.csv"], "attribute"),
        (["compile", "s.csv", "--dialect", "postgre"], "did you mean 'postgres'?"),
        (["compile", "s.csv", "--measure", "lower_bond"], "did you mean 'lower_bound'?"),
    ],
)
def test_a_failure_is_a_message_and_exit_code_1(cli, arguments, message):
    code, out, err = cli(*arguments)
    assert (code, out) == (1, "")
    assert err.startswith("duckgower: ")
    assert message in err
    assert "Traceback" not in err


@pytest.mark.parametrize("arguments", [[], ["knn"], ["sql"], ["sql", "FROM t", "--max-rows", "0"]])
def test_wrong_usage_is_exit_code_2(cli, arguments):
    code, out, err = cli(*arguments)
    assert (code, out) == (2, "")
    assert err.startswith("usage: duckgower")


@pytest.mark.parametrize(
    ("command", "text"),
    [([], "exit codes"), (["sql"], "gower.fit("), (["compile"], "| duckdb shop.duckdb")],
)
def test_help_shows_the_way(cli, command, text):
    code, out, _ = cli(*command, "--help")
    assert code == 0
    assert text in out


@pytest.mark.filterwarnings("default::duckgower.GowerWarning")
def test_a_warning_is_one_line(cli, tmp_path):
    (tmp_path / "cases.csv").write_text("\n".join(map(str, ["age", *range(20, 60), *[-9999] * 4])))
    code, _, err = cli("sql", "FROM gower.fit('cases.csv')")
    assert code == 0
    [line] = err.splitlines()
    assert line.startswith("duckgower: warning: age")


def under_cp1252(*arguments, script=b""):
    """As on Windows in Western Europe, where Python gives pipes that encoding."""
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    return subprocess.run(
        [*COMMAND, *arguments], input=script, env=environment, capture_output=True
    )


def test_pipes_carry_utf8_whatever_the_locale():
    script = "SELECT 'café 東京' AS place, length(place) AS letters; SELECT error('Łódź')"
    done = under_cp1252("sql", "-", script=script.encode("utf-8-sig"))
    assert cells(done.stdout.decode())[-1] == ["café 東京", "7"]
    assert done.stderr.decode() == "duckgower: Łódź\n"


def test_a_script_in_another_encoding_is_refused():
    done = under_cp1252("sql", "-", script="SELECT 'café'".encode("cp1252"))
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"not UTF-8, at byte 11" in done.stderr


def start(query, *options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*COMMAND, "sql", query, *options], text=True, **pipes)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(
    "endless",
    [
        "SELECT sum(gower.similarity(a, b, 's.csv')) FROM t a, t b",
        "SELECT sum(similarity) FROM gower.pairs('t', threshold := 0)",
    ],
)
def test_ctrl_c_stops_a_long_query(cli, tmp_path, endless):
    script = f"""
        CREATE TABLE t AS SELECT random() x, 'oak' tree FROM range(300000);
        CREATE TABLE few AS FROM t LIMIT 200;
        FROM gower.pairs('few', threshold := 0);  -- Kernels are compiled before the signal.
        COPY (SELECT 1) TO 'started.csv';
        {endless}
    """
    with start(script) as process:
        try:
            deadline = time.monotonic() + 120
            while not (tmp_path / "started.csv").exists():
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            _, err = process.communicate(timeout=20)
        finally:
            process.kill()
    assert process.returncode == 130
    assert err.endswith("duckgower: interrupted\n")
    assert "Traceback" not in err


def test_a_closed_pipe_ends_the_command_quietly():
    with start("FROM range(9000)", "--max-rows", "9000") as process:
        process.stdout.close()
        assert process.stderr.read() == ""
    assert process.returncode == 141
