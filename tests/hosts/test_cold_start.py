"""The first join ever: an empty kernel cache, a read-only package, several processes at once."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import duckgower

JOIN = """
import duckgower
con = duckgower.connect()
con.execute("CREATE TABLE t AS FROM (VALUES (5), (6), (9)) t(x)")
print(duckgower.__file__)
print(con.execute("SELECT max(similarity) FROM gower.knn('t')").fetchone()[0])
"""


@pytest.fixture
def package(tmp_path):
    """A copy of the package with nothing compiled, beside a script that imports it."""
    copy = tmp_path / "site" / "duckgower"
    shutil.copytree(
        Path(duckgower.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__")
    )
    (copy.parent / "first_join.py").write_text(JOIN)
    return copy


def start(package, home):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    return subprocess.Popen(
        [sys.executable, package.parent / "first_join.py"],
        env=inherited | {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process, package):
    """What the process wrote to stderr, once it has given the right answer."""
    try:
        printed, remarks = process.communicate(timeout=300)
    finally:
        process.kill()
    assert process.returncode == 0, remarks
    assert printed.splitlines() == [str(package / "__init__.py"), "0.75"]
    return remarks


def test_processes_that_start_at_once_leave_a_cache_that_works(package, tmp_path):
    processes = [start(package, tmp_path) for _ in range(3)]
    remarks = [finish(process, package) for process in processes]
    assert max(len(remark.splitlines()) for remark in remarks) == 1
    assert finish(start(package, tmp_path), package) == ""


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
