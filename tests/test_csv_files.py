"""A data CSV, however it was saved, gives the clean answer or a message that names the cause."""

import re

import pytest
from conftest import create, fitted, one, refusal, similarities

import duckgower

CLEAN = """id,height,tree,planted
1,1.5,oak,2020-01-13
2,2.5,oak,2020-01-14
3,,elm,2020-01-17
4,5.5,,
"""
ANSWER = {(1, 2): 5 / 6, (1, 3): 0, (1, 4): 0, (2, 3): 1 / 8, (2, 4): 1 / 4}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def dates(pattern):
    return re.sub(r"(\d{4})-(\d\d)-(\d\d)", pattern, CLEAN)


READABLE = {
    "clean": CLEAN,
    "from R": re.sub(r"(?<=,)(?=[,\n])", "NA", CLEAN),
    "from R with row names": '"",' + re.sub(r"\n(\d)", r'\n"\1",\1', CLEAN),
    "question marks": re.sub(r"(?<=,)(?=[,\n])", "?", CLEAN),
    "spaces for gaps": re.sub(r"(?<=,)(?=[,\n])", " ", CLEAN),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title row": "Trees of the park\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n3", "\n\n,,,\n3") + ",,,\n",
    "day first": dates(r"\3/\2/\1"),
    "month first": dates(r"\2/\3/\1"),
    "dotted dates": dates(r"\3.\2.\1"),
    "slashed dates": dates(r"\1/\2/\3"),
    "decimal commas": EUROPEAN,
    "units": CLEAN.replace(".5", ".5%"),
    "day first with NA": dates(r"\3/\2/\1").replace(",,\n", ",,NA\n"),
    "month names": dates(r"\3-Jan-\1"),
    "two-digit years": dates(r"\2/\3/20"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "capitals": CLEAN.replace("2.5,oak", "2.5,OAK"),
    "dashes for gaps": re.sub(r"(?<=,)(?=[,\n])", "-", CLEAN),
}


@pytest.fixture(scope="module")
def con():
    with duckgower.connect() as connection:
        yield connection


def saved(folder, text):
    path = folder / "trees.csv"
    path.write_bytes(text.encode())
    return f"'{path}'"


@pytest.mark.parametrize("form", READABLE)
def test_a_messy_file_gives_the_clean_answer(con, tmp_path, form):
    assert similarities(con, saved(tmp_path, READABLE[form])) == pytest.approx(ANSWER, abs=1e-12)


def test_a_gap_marker_after_many_rows_is_seen(con, tmp_path):
    path = saved(tmp_path, "a,b\n" + "1,2\n3,4\n" * 12_000 + "NA,2.5\n")
    assert [(row["min"], row["max"]) for row in fitted(con, path).values()] == [(1, 3), (2, 4)]


def test_a_title_above_headings_that_are_years_is_named(con, tmp_path):
    path = saved(tmp_path, "Sales;;\nregion;2020;2021\nnorth;3;4\nsouth;5;9\n")
    assert "skip := 1" in refusal(con, f"FROM gower.fit({path})")


@pytest.mark.parametrize(
    "text",
    [
        "country,2019,2020\nChad,1.5,2\nPeru,3,4\nMali,5,9\n",
        '"Source","WDI",\n\n"Name","Code","1960","1961",\n'
        '"Chad","TCD","5","6",\n"Peru","PER","7","",\n"Mali","MLI","9","8",\n',
        ",colour,size\n2,red,s\n9,blue,s\n10,red,l\n",
        '"";"a";"b"\n"1";1,5;"x"\n"2";NA;"y"\n"3";2,5;"y"\n',
        "name,age,\nAnn,NA,\nBob,4,\nCy,7,\n",
        "shop,town,\na,x,\nb,x,\nc,y,\n",
        "name,town,\nAnn,Rome,\nBob,Oslo,\nCy,Oslo,\n",
        ",0,1,2\n0,1.5,2.5,3\n1,4.5,1.5,4\n2,7.5,2.1,9\n",
    ],
)
def test_headings_that_were_taken_for_a_row_are_refused_with_the_remedy(con, tmp_path, text):
    path = saved(tmp_path, text)
    assert "read_csv(..., header := true)" in refusal(con, f"FROM gower.fit({path})")
    create(con, t=f"FROM read_csv({path}, header := true)")
    assert one(con, "SELECT count(*) FROM gower.knn('t', k := 1, min_overlap := 0)") == 3


def test_a_first_row_that_was_taken_for_headings_gets_a_warning(con, tmp_path):
    path = saved(tmp_path, "high,high,small\nlow,high,big\nhigh,low,small\n")
    with pytest.warns(duckgower.GowerWarning, match="header := false"):
        fitted(con, path)
    create(con, t=f"FROM read_csv({path}, header := false)")
    assert one(con, "SELECT count(*) FROM gower.pairs('t', threshold := 0)") == 3


def test_iso_dates_keep_their_type(con, tmp_path):
    call = f"gower.knn({saved(tmp_path, CLEAN)})"
    assert one(con, f"SELECT DISTINCT typeof(left_row.planted) FROM {call}") == "DATE"


def test_the_remedy_for_dates_in_doubt_works_from_a_join(con, tmp_path):
    path = saved(tmp_path, re.sub(r"2020-01-1(\d)", r"\1/5/2020", CLEAN))
    kinds = re.search(r"kinds := \{.*?\}", refusal(con, f"FROM gower.knn({path})"))[0]
    create(con, s=f"FROM gower.fit({path}, {kinds})")
    assert similarities(con, f"{path}, schema := 's'") == pytest.approx(ANSWER, abs=1e-12)


NEEDS_A_VIEW = {
    "title": ("Trees of the park,,,\n" + CLEAN, "title"),
    "title and date": ("Trees,,,\nPrinted on 4 May,,,\n,,,\n" + CLEAN, "title"),
    "title in three cells": ("Trees,Printed on,4 May,\n" + CLEAN, "title"),
    "title in the middle": (",Trees of the park,,\n" + CLEAN, "title"),
    "title after an empty row": (",,,\nTrees,,,\n" + CLEAN, "title"),
    "empty first row": (",,,\n" + CLEAN, "empty line"),
    "totals": (CLEAN + ",9.5,Total,\n", "totals"),
    "totals in German, and a note": (CLEAN + ",9.5,Summe:,\n,,,\n", "totals"),
    "totals first": (CLEAN.replace("\n1,", "\n,9.5,All trees,\n1,"), "totals"),
    "averages": (CLEAN + ",3.17,Average,\n", "totals"),
    "thousands points": (
        "id;height;tree;planted;rate\n1;900;oak;2020-01-13;\n2;1.900;oak;2020-01-14;\n"
        "3;;elm;2020-01-17;\n4;4.900;;;0,5\n",
        "decimal commas",
    ),
    "two-digit years with dashes": (dates(r"\3-\2-20"), "two-digit"),
}


@pytest.mark.filterwarnings("ignore:planted|height")
@pytest.mark.parametrize("form", NEEDS_A_VIEW)
def test_what_no_schema_can_mend_is_refused_with_the_view_that_does(con, tmp_path, form):
    text, cause = NEEDS_A_VIEW[form]
    path = saved(tmp_path, text)
    message = refusal(con, f"FROM gower.knn({path})")
    assert cause in message
    options = re.search(r"read_csv\(\.\.\.(.*?)\), and pass", message)
    where = re.search(r"(WHERE .*), and pass", message)
    create(con, t=f"FROM read_csv({path}{options[1]})" if options else f"FROM {path} {where[1]}")
    assert similarities(con, "'t'") == pytest.approx(ANSWER, abs=1e-12)


@pytest.mark.parametrize(
    "text",
    [
        "shop,sales\na,10\nb,25\nc,40\n,75\n",
        "year,sales\n2019,10\n2020,25\n2021,40\n,75\n",
        "shop,sales,staff\na,10,1\nb,25,2\nc,40,2\nd,5,3\nalles,80,8\n",
        "shop,sales\na,$10\nb,$25\nSubtotal,$35\nc,$4\nd,$5\ne,$1\nf,$1\nGrand Total,$46\n",
    ],
)
def test_totals_are_found_without_their_word_or_their_sum(con, tmp_path, text):
    assert "totals" in refusal(con, f"FROM gower.fit({saved(tmp_path, text)})")


@pytest.mark.parametrize(
    "text",
    [
        "brand,price\nShell,4\nEsso,6\nAral,3\nTotal,5\n",
        "brand,sales\nShell,10\nBP,12\nTotal,15\n",
        "name,a,b\nx,1,5\ny,2,7\n,3,8\n",
        "2019,a,x\n2020,b,y\n2021,c,y\n",
        "0,1,2\n1,0,2\n2,2,0\n",
        "shop,sales\na,10\nb,20\nc,30\nd,60\n",
        "5,a,x\n7,b,y\n9,c,y\n",
        "looks,age\nAverage,20\nGood,40\nPoor,30\nGood,20\nAverage,30\n",
        "shop,,\na,4,x\nb,5,x\n",
        "a,2020,2021\nb,1999,2000\nc,2001,2003\n",
    ],
)
def test_ordinary_rows_are_not_taken_for_totals_or_headings(con, tmp_path, text):
    assert any(row["weight"] for row in fitted(con, saved(tmp_path, text)).values())
