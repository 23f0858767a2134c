"""The manual's examples run, its printed results are true, and it leaves no public name out.

The `python` and `sql` blocks of a page run in order, on one connection that has `penguins`. A
table straight after an `sql` block is that block's result, to as many decimals as it shows.
"""

import re
import shutil
from pathlib import Path

import pytest

import duckgower
from duckgower.schema.scales import SCALES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```\n(?:\n((?:\|[^\n]*\n)+))?", re.DOTALL | re.MULTILINE)


def read(page):
    return (ROOT / page).read_text("utf-8")


def prose(page):
    return BLOCK.sub("", read(page))


def runnable(page):
    return [block for block in BLOCK.findall(read(page)) if block[0] in ("python", "sql")]


def cells(table):
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in table.splitlines()]


def as_shown(value, cell):
    if isinstance(value, float):
        return f"{value:.{len(cell.partition('.')[2])}f}"
    return "NULL" if value is None else str(value)


def assert_result(con, sql, table):
    found = con.execute(sql).fetchall()
    if table:
        headings, _, *shown = cells(table)
        assert [column[0] for column in con.description] == headings
        pairs = zip(found, shown, strict=True)
        assert [list(map(as_shown, row, line)) for row, line in pairs] == shown


@pytest.mark.parametrize("page", list(filter(runnable, PAGES)), ids=lambda page: page.name)
def test_a_pages_examples_run_and_give_the_results_shown(page, penguins, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples" / "data", tmp_path / "examples" / "data")
    monkeypatch.chdir(tmp_path)
    names = {"duckgower": duckgower, "con": penguins}
    for language, code, table in runnable(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            assert_result(names["con"], code, table)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in read(PAGES[0])] == []


def test_the_reference_has_every_python_name():
    reference = read("docs/sql-reference.md")
    assert [name for name in duckgower.__all__ if f"duckgower.{name}" not in reference] == []


def test_the_manual_has_every_macro_with_its_parameters(con):
    macros = con.execute(
        "SELECT function_name, parameters FROM duckdb_functions() "
        "WHERE database_name = 'gower' AND NOT starts_with(function_name, '_')"
    ).fetchall()
    signatures = re.findall(r"gower\.(\w+)\(([^()]*)\)", "".join(map(read, PAGES)))
    documented = [
        (name, sorted(each.split(":=")[0].strip() for each in listed.split(",")))
        for name, listed in signatures
    ]
    assert macros
    reference = read("docs/sql-reference.md")
    assert [name for name, _ in macros if f"gower.{name}" not in reference] == []
    assert [name for name, listed in macros if (name, sorted(listed)) not in documented] == []


def test_the_schema_page_has_every_column(penguins):
    page, columns = read("docs/schema.md"), penguins.sql("FROM gower.fit('penguins')").columns
    assert [column for column in columns if f"`{column}`" not in page] == []


def test_the_scales_page_has_every_kind_and_scale():
    names = [name for kind, scales in SCALES.items() for name in (kind, *scales) if name]
    assert [name for name in names if f"`{name}`" not in read("docs/scales.md")] == []
