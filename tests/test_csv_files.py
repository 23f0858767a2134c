"""A data CSV, however it was saved, gives the clean answer or a message that names the cause."""

import re

import pytest
from conftest import refusal, similarities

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
}
UNREADABLE = {
    "decimal commas": (EUROPEAN, "height"),
    "units": (CLEAN.replace(".5", ".5%"), "height"),
    "day first with NA": (dates(r"\3/\2/\1").replace(",,\n", ",,NA\n"), "planted"),
    "month names": (dates(r"\3-Jan-\1"), "planted"),
}


def saved(folder, text):
    path = folder / "trees.csv"
    path.write_bytes(text.encode())
    return f"'{path}'"


@pytest.mark.parametrize("form", READABLE)
def test_a_messy_file_gives_the_clean_answer(con, tmp_path, form):
    assert similarities(con, saved(tmp_path, READABLE[form])) == pytest.approx(ANSWER, abs=1e-12)


@pytest.mark.parametrize("form", UNREADABLE)
def test_numbers_and_dates_that_do_not_parse_are_not_taken_for_labels(con, tmp_path, form):
    text, column = UNREADABLE[form]
    line = refusal(con, f"FROM gower.knn({saved(tmp_path, text)})").splitlines()[0]
    assert column in line
    assert "read_csv" in line


def test_the_remedy_for_decimal_commas_works(con, tmp_path):
    options = "delim := ';', decimal_separator := ','"
    con.execute(f"CREATE VIEW t AS FROM read_csv({saved(tmp_path, EUROPEAN)}, {options})")
    assert similarities(con, "'t'") == pytest.approx(ANSWER, abs=1e-12)
