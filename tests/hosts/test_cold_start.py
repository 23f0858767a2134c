"""Compiling the kernels: an empty, stale or unwritable cache, and other users of Numba."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import duckgower
from duckgower.database import SQL_FOLDER

JOIN = """
import duckgower
con = duckgower.connect()
con.execute("SET enable_progress_bar = false")  # DuckDB draws its own under python -c.
con.execute("CREATE TABLE t AS FROM (VALUES (5), (6), (9)) t(x)")
print(duckgower.__file__)
print(con.execute("SELECT max(similarity) FROM gower.knn('t')").fetchone()[0])
"""


@pytest.fixture
def package(tmp_path):
    """A copy of the package as pip would lay it out, with nothing compiled."""
    copy = tmp_path / "site" / "duckgower"
    shutil.copytree(
        Path(duckgower.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__")
    )
    shutil.copytree(SQL_FOLDER, copy / "sql", dirs_exist_ok=True)
    return copy


def start(package, home, script=JOIN, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    return subprocess.Popen(
        [sys.executable, "-B", "-c", script],
        cwd=package.parent,
        env=inherited | {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")} | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process, package, answer="0.75"):
    """What the process wrote to stderr, once it has given the right answer."""
    try:
        printed, remarks = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == 0, remarks
    assert printed.splitlines() == [str(package / "__init__.py"), answer]
    return remarks


def edit(path, old, new):
    source = path.read_text("utf-8")
    assert source.count(old) == 1
    path.write_text(source.replace(old, new), "utf-8")


def test_processes_that_start_at_once_leave_a_cache_that_works(package, tmp_path):
    processes = [start(package, tmp_path) for _ in range(3)]
    remarks = [finish(process, package) for process in processes]
    assert max(len(remark.splitlines()) for remark in remarks) == 1
    assert finish(start(package, tmp_path), package) == ""


def test_a_changed_constant_outside_the_kernels_compiles_them_again(package, tmp_path):
    finish(start(package, tmp_path), package)

    # Kernels with the old numbers would compare x as a label, and find no likeness.
    edit(package / "schema" / "scales.py", "LINE = 0", "LINE = 1")
    edit(package / "schema" / "scales.py", "LABEL = 1", "LABEL = 0")
    assert "compiling" in finish(start(package, tmp_path), package)

    edit(package / "measures.py", "= 1e12,", "= 1e1,")  # The kernels now round to one decimal.
    assert "compiling" in finish(start(package, tmp_path), package, answer="0.8")


@pytest.mark.parametrize("has_home", [True, False])
def test_a_package_folder_that_takes_no_cache_still_runs(package, tmp_path, has_home):
    # Permissions do not bind root, so a plain file stands where each cache folder would go.
    for folder in [package, *(path for path in package.rglob("*") if path.is_dir())]:
        (folder / "__pycache__").touch()
    home = tmp_path / "home"
    if has_home:
        home.mkdir()
    else:
        home.touch()
    before = set(package.rglob("*"))
    finish(start(package, home), package)
    assert set(package.rglob("*")) == before


def test_a_full_disk_under_the_cache_fails_neither_this_join_nor_the_next(package, tmp_path):
    # An index of the cache fits in this many bytes, and a compiled kernel does not.
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))"
    finish(start(package, tmp_path, full_disk + JOIN), package)
    assert "compiling" in finish(start(package, tmp_path), package)


def test_a_join_names_the_variable_that_forbids_compiling(package, tmp_path):
    _, remarks = start(package, tmp_path, NUMBA_DISABLE_JIT="1").communicate(timeout=300)
    assert "Invalid Input Error: NUMBA_DISABLE_JIT is set" in remarks.splitlines()[-1]


def test_numba_still_compiles_the_users_functions_that_belong_to_no_module(package, tmp_path):
    users_own = """
import numba
names = {}
exec("def double(x): return 2 * x", names)
assert names["double"].__module__ is None
assert numba.njit(names["double"])(21) == 42
"""
    finish(start(package, tmp_path, JOIN + users_own), package)
