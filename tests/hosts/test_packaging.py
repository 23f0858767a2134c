"""The wheel, the sdist, a git URL and an editable copy, each installed and put to work."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

pytest.importorskip("build")

ROOT = Path(__file__).parents[2]


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def commit_a_copy(folder):
    """A git repository of the checkout as it stands, committed or not."""
    hidden = shutil.ignore_patterns(".git", ".venv*", ".*_cache", "__pycache__")
    shutil.copytree(ROOT, folder, symlinks=True, ignore=hidden, dirs_exist_ok=True)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*author, "commit", "--message", "Copy"]):
        run("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """What to hand to pip. As in a release, the wheel is built from the sdist."""
    dist = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", dist, ROOT, cwd=dist)
    [wheel], [sdist] = dist.glob("*.whl"), dist.glob("*.tar.gz")
    repository = commit_a_copy(tmp_path_factory.mktemp("repository"))
    return {
        "wheel": [wheel],
        "sdist": [sdist],
        "git": [f"git+{repository.as_uri()}"],
        "editable": ["--editable", repository],
    }


def test_the_repository_has_no_symbolic_link_for_windows_to_lose(sources):
    repository = sources["editable"][-1]
    assert [path for path in repository.rglob("*") if path.is_symlink()] == []


@pytest.mark.parametrize("source", ["wheel", "sdist", "git", "editable"])
def test_an_installed_copy_runs_the_main_job(sources, source, tmp_path):
    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    python = home / "bin" / "python"
    pip = sys.executable, "-m", "pip", "--python", python
    run(*pip, "install", "--no-deps", *sources[source], cwd=tmp_path)
    # This lends our dependencies but not the checkout, as one .pth file does not lead to another.
    [site] = home.glob("lib/python*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    location = run(python, "-c", "import duckgower; print(duckgower.__file__)", cwd=tmp_path)
    folder = sources[source][-1] if source == "editable" else site
    assert Path(location.strip()).is_relative_to(folder)

    shutil.copy(ROOT / "examples" / "lookalikes.py", tmp_path)
    shutil.copytree(ROOT / "examples" / "data", tmp_path / "data")
    assert "lower_bound" in run(python, "lookalikes.py", cwd=tmp_path)

    command = home / "bin" / "duckgower"
    run(command, "sql", "COPY (FROM gower.fit('data/penguins.csv')) TO 's.csv'", cwd=tmp_path)
    assert "birds_knn" in run(command, "compile", "s.csv", "--name", "birds", cwd=tmp_path)
