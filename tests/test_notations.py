"""Numbers and dates that are held as text are read as the people who wrote them meant."""

import re
from datetime import UTC, date, datetime

import numpy as np
import pytest
from columns import infer, infer_one, read, table
from conftest import create, one, similarities

import duckgower
from duckgower import GowerError
from duckgower.reading import text
from duckgower.schema.entry import Entry
from duckgower.schema.fit import fill_schema


def seconds(times):
    return [datetime.fromisoformat(t).replace(tzinfo=UTC).timestamp() for t in times.split("|")]


NUMBERS = {
    "3,5|12,25|-0,125|7": [3.5, 12.25, -0.125, 7],
    "1.234,5|12,00|1.000.000": [1234.5, 12, 1e6],
    "1,234.5|12|1,000,000": [1234.5, 12, 1e6],
    "2.500.000|1.200|75": [2.5e6, 1200, 75],
    "12 500,5|1\u00a0200|3\u202f000,25": [12500.5, 1200, 3000.25],
    "12 500|900|1 000 000": [12500, 900, 1e6],
    "1'250.50|12\u2019000|8": [1250.5, 12000, 8],
    "₹1,25,000|₹12,34,56,789|₹950": [125000, 123456789, 950],
    "$1,200|$45|$13,000": [1200, 45, 13000],
    " $1,200.00 | $(45.50)|($3.00)|-$2|$-7| $-   ": [1200, -45.5, -3, -2, -7, 0],
    "(12.5)|3|4.25-|\u22126": [-12.5, 3, -4.25, -6],
    "12,50\u00a0€|1.200,00\u00a0€|5,-\u00a0€": [12.5, 1200, 5],
    "R$ 1.200,50|R$ 15,00": [1200.5, 15],
    "CHF 1'200.50|CHF 15": [1200.5, 15],
    "120.50 EUR|99 EUR": [120.5, 99],
    "€110.5M|€565K|€0|€1.25bn": [110.5e6, 565e3, 0, 1.25e9],
    "£5|£12.50|7": [5, 12.5, 7],
    "12,5 %|3 %|-0,5 %": [12.5, 3, -0.5],
    "5%|100%|.5%": [5, 100, 0.5],
    "1,5E+03|2,5E-01": [1500, 0.25],
    "70kg|81.5 kg|64": [70, 81.5, 64],
    "23.4 kmpl|19 kmpl": [23.4, 19],
    " 36 months| 60 months": [36, 60],
    "1.234|2.345|NA": [1.234, 2.345, None],
    "9:30 AM|12:15 AM|12:00 PM|4:45:30 pm": [34200, 900, 43200, 60330],
    "1:30|26:00|0:05": [5400, 93600, 300],
}
TIMES = {
    "25/12/2020|3/4/2021": "2020-12-25|2021-04-03",
    "12/25/2020|3/4/2021": "2020-12-25|2021-03-04",
    "25.12.2020|3. 4. 2021": "2020-12-25|2021-04-03",
    "25-12-2020|2021-04-03": "2020-12-25|2021-04-03",
    "12/25/20|3/4/21": "2020-12-25|2021-03-04",
    "25/12/98|3/4/2001": "1998-12-25|2001-04-03",
    "15/03/55|20/07/85|28/01/41": "1955-03-15|1985-07-20|1941-01-28",
    "2020.12.25|2021.04.03": "2020-12-25|2021-04-03",
    "2020年12月25日|2021年4月3日": "2020-12-25|2021-04-03",
    "25-Dec-20|03-APR-21": "2020-12-25|2021-04-03",
    "25DEC2020|03APR2021": "2020-12-25|2021-04-03",
    "December 25, 2020|May 3, 2021": "2020-12-25|2021-05-03",
    "Sept. 25th, 2020|Aug 1st, 2021": "2020-09-25|2021-08-01",
    "Friday, 25 December 2020|Sat 3 Apr 2021": "2020-12-25|2021-04-03",
    "25. Dezember 2020|3. März 2021": "2020-12-25|2021-03-03",
    "1er août 2020|3 févr. 2021": "2020-08-01|2021-02-03",
    "25 de diciembre de 2020|3 de enero de 2021": "2020-12-25|2021-01-03",
    "2020-12|2021-04": "2020-12-01|2021-04-01",
    "2020 Q4|2021 Q2": "2020-10-01|2021-04-01",
    "2020Q4|2021q1|2021-Q3": "2020-10-01|2021-01-01|2021-07-01",
    "Q4 2020|Q2/2021|Q12022|3Q2022": "2020-10-01|2021-04-01|2022-01-01|2022-07-01",
    "2020M12|2021M04": "2020-12-01|2021-04-01",
    "2020m12|2021m4": "2020-12-01|2021-04-01",
    "20201225T183000|20210403T000000": "2020-12-25 18:30|2021-04-03",
    "20201225T183000Z|20210403T000000Z": "2020-12-25 18:30|2021-04-03",
    "12/2020|4/2021": "2020-12-01|2021-04-01",
    "Dec-20|Apr-21": "2020-12-01|2021-04-01",
    "December 2020|April 2021": "2020-12-01|2021-04-01",
    "25/12/2020 18:30|3/4/2021|3/4/2021 7:05:09": "2020-12-25 18:30|2021-04-03|2021-04-03 07:05:09",
    "12/25/2020 6:30:00 PM|3/4/2021 12:05\u202fa.m.": "2020-12-25 18:30|2021-03-04 00:05",
    "2020-12-25 6:30 PM|2021-04-03 12:05 AM": "2020-12-25 18:30|2021-04-03 00:05",
    "Fri, 25 Dec 2020 18:30 +0200|Sat, 3 Apr 2021 1:00 GMT": "2020-12-25 16:30|2021-04-03 01:00",
    "2020-12-25T18:30:00Z|2021-04-03T01:00:00-05:00": "2020-12-25 18:30|2021-04-03 06:00",
}


@pytest.mark.parametrize("texts", [*NUMBERS, *TIMES])
def test_text_with_one_reading_is_read_without_a_word(texts):
    entry, said = infer_one(texts)
    assert (entry.kind, said) == ("quantitative", [])
    assert read(entry, texts) == (NUMBERS.get(texts) or seconds(TIMES[texts]))


@pytest.mark.parametrize(
    ("texts", "format"),
    [
        ("1|2.5|NA", None),
        ("2020-12-25|2021-04-03 10:00", None),
        ("$1,200.50|$3", "$1,234.5"),
        ("1,5 €|3 €", "1.234,5 €"),
        ("25/12/2020 18:30|3/4/2021 7:05", "%d/%m/%Y %H:%M"),
        ("December 25, 2020|May 3, 2021", "%B %d, %Y"),
    ],
)
def test_the_format_shows_how_the_column_is_written(texts, format):
    assert infer_one(texts)[0].format == format


def remedies(message):
    """Each `kinds` that a message offers."""
    return [dict([pair]) for pair in re.findall(r"kinds := \{'(.*?)': '(.*?)'\}", message)]


@pytest.mark.parametrize(
    ("texts", "likelier", "other"),
    [
        ("4,250|1,100|12", [4250, 1100, 12], [4.25, 1.1, 12]),
        ("4.250|1.100|820", [4250, 1100, 820], [4.25, 1.1, 820]),
        ("4.250 €|1.100 €", [4250, 1100], [4.25, 1.1]),
        ("3.4.2021|5.6.2021", seconds("2021-04-03|2021-06-05"), seconds("2021-03-04|2021-05-06")),
        (
            "3/4/2021 1:00 PM|5/6/2021 1:00 AM",
            seconds("2021-03-04 13:00|2021-05-06 01:00"),
            seconds("2021-04-03 13:00|2021-06-05 01:00"),
        ),
        (
            "2/1/2021|3/1/2021|4/1/2021",
            seconds("2021-02-01|2021-03-01|2021-04-01"),
            seconds("2021-01-02|2021-01-03|2021-01-04"),
        ),
        ("28/03/19|14/09/18", seconds("2019-03-28|2018-09-14"), seconds("2028-03-19|2014-09-18")),
        ("21/03/02|21/04/28", seconds("2021-03-02|2021-04-28"), seconds("2002-03-21|2028-04-21")),
    ],
)
def test_the_likelier_of_two_readings_is_taken_and_the_warning_gives_the_other(
    texts, likelier, other
):
    entry, [warning] = infer_one(texts)
    assert read(entry, texts) == likelier
    [kinds] = remedies(warning)
    entry, said = infer_one(texts, kinds=kinds)
    assert (read(entry, texts), said) == (other, [])


@pytest.mark.parametrize("texts", ["2/3/2021|5/6/2021", "02-03-2021|05-06-2021", "2/3/21|5/6/21"])
def test_dates_in_no_likelier_order_are_refused_with_a_remedy_for_each(texts):
    with pytest.raises(GowerError, match="x: ") as caught:
        infer_one(texts)
    found = [read(infer_one(texts, kinds=kinds)[0], texts) for kinds in remedies(str(caught.value))]
    assert found == [seconds("2021-03-02|2021-06-05"), seconds("2021-02-03|2021-05-06")]


@pytest.mark.parametrize(
    ("texts", "witness", "first"),
    [
        ("2/3/2021|5/6/2021", "1/25/2020|1/26/2020", seconds("2021-02-03")[0]),
        ("2/3/2021|5/6/2021", "25/1/2020|26/1/2020", seconds("2021-03-02")[0]),
        ("1,250|3,125", "0,5|2,25", 1.25),
        ("1.250|3.125", "0,5|2,25", 1250),
    ],
)
def test_another_column_settles_what_one_leaves_open(texts, witness, first):
    entries, [warning] = infer({"x": texts, "y": witness})
    assert read(entries["x"], texts)[0] == first
    assert warning.startswith("x: ")


@pytest.mark.parametrize(
    ("left", "right", "first"),
    [
        ("2/3/2021", "2/3/2021|2/28/2021", seconds("2021-02-03")[0]),
        ("2/3/2021|28/2/2021", "2/3/2021|4/3/2021", seconds("2021-03-02")[0]),
        ("28/2/2021", [date(2021, 1, 1), date(2021, 5, 1)], seconds("2021-02-28")[0]),
        ("$1,500.00", [900, 4000], 1500),
        ("1,500", "0,25|2,5", 1.5),
        ("2,5|-", "1|4|NA", 2.5),
    ],
)
def test_both_tables_get_one_reading(left, right, first):
    entries, said = infer({"x": right}, {"x": left})
    assert (read(entries["x"], left)[0], said) == (first, [])


@pytest.mark.parametrize(
    "texts",
    [
        "101|102|12A|103|104",
        "1|2|3|4|22|X|Y",
        "2|3|4|10|J|Q",
        "0|1|2|3+|0|1",
        "2 years|3 years|10+ years|< 1 year|4 years",
        "113803|349909|347742|A/5 21171|LINE",
        "2008-09|2009-10|2010-11|2012-13",
        "1.2.10|2.3.11|4.1.12|1.0.3",
        "10.0.0.1|192.168.100.200|10.0.0.2",
        "18-24|25-34|35-44",
        "1st|2nd|3rd",
        "3G|4G|5G",
        "Level 1|Level 2",
        "5 Elm Road|12 Oak Lane|7 Elm Road",
        "1 Star|2 Stars|3 Stars",
        "007|012|113",
        "Jan|Feb|Mar",
        "5'11|6'2",
        "May 12-14|June 3-15",
        "5 hours|6 hours|7 hours|4 or less hours",
        "20-|30-|40-",
        "Jan 15|Feb 03",
        "12B|14B|15",
        "555-0101|555-0102",
        "1,2|1,2,3|2,3,5",
    ],
)
def test_codes_and_words_with_digits_stay_labels(texts):
    entry, said = infer_one(texts)
    assert (entry.kind, entry.format, said) == ("qualitative", None, [])


@pytest.mark.parametrize(
    ("texts", "stray"),
    [
        ("1|2|3|Studio", "Studio"),
        ("0.5|0.25|<0.01|0.75", "<0.01"),
        ("0|0|0.25|0|1.5|TR", "TR"),
        ("$5|$6|€7", "€7"),
        ("1.5 kg|2.5 kg|500 g", "500 g"),
        ("25/12/2020|26/12/2020|12/27/2020", "12/27/2020"),
        ("2020-12-25|2020-12-26|44197", "44197"),
    ],
)
def test_a_value_that_breaks_the_reading_is_named_with_remedies_that_work(texts, stray):
    with pytest.raises(GowerError, match=re.escape(stray)) as caught:
        infer_one(texts)
    as_gaps, as_labels = remedies(str(caught.value))
    entry, [warning] = infer_one(texts, kinds=as_gaps)
    assert entry.missing_values == (stray,)
    assert stray in warning
    assert [value is None for value in read(entry, texts)] == [t == stray for t in texts.split("|")]
    assert infer_one(texts, kinds=as_labels)[0].kind == "qualitative"


def test_a_date_that_does_not_exist_is_a_gap_with_a_warning():
    entry, [warning] = infer_one("2021-01-05|2021-02-30|2021-03-01")
    assert (entry.missing_values, "2021-02-30" in warning) == (("2021-02-30",), True)


@pytest.mark.parametrize("format", ["euros", "%Q"])
def test_an_unknown_format_is_named(format):
    with pytest.raises(GowerError, match=r"x: .*(format|kind)"):
        infer_one("1|2", kinds={"x": format})


def test_joins_scalars_and_compiled_macros_read_a_format_alike(con):
    create(
        con,
        t="""FROM (VALUES (1, '1.000,00 €', '1. März 55', '(5%)'), (2, '2.000,50 €', '-', '15%'),
            (3, '3.001,00 €', '1 Mar 85', '#NV')) t(id, price, born, rate)""",
        s="FROM gower.fit('t')",
    )
    con.execute(duckgower.compile_schema(con, "s", name="m"))
    expected = {(1, 2): 0.25, (1, 3): 0, (2, 3): 0.5}
    assert similarities(con, "'t', schema := 's'") == expected
    for function in ("gower.similarity(a, b, 's')", "m_similarity(a, b)"):
        found = one(
            con, f"SELECT list({function} ORDER BY a.id, b.id) FROM t a, t b WHERE a.id < b.id"
        )
        assert found == [*expected.values()]


def test_a_schema_fitted_on_numbers_reads_them_as_text_too(con):
    create(con, r="FROM (VALUES (1, 0), (2, 2000)) t(id, x)", s="FROM gower.fit('r')")
    create(con, l="SELECT 1 AS id, '$1,500.00' AS x")
    assert similarities(con, "'l', 'r', schema := 's'") == {(1, 1): 0.25, (1, 2): 0.75}


@pytest.mark.parametrize(
    ("texts", "least", "greatest", "format"),
    [
        ("1.250|750", 1.25, 750, None),
        ("2/3/2021|2/4/2021", *seconds("2021-02-01|2021-02-28"), "%m/%d/%Y"),
    ],
)
@pytest.mark.filterwarnings("ignore:x. '2/3/2021' is read as 2021-02-03")
def test_a_stored_schema_reads_text_as_it_measured_it(texts, least, greatest, format):
    stored = Entry("x", "quantitative", min=least, max=greatest, missing_values=())
    assert fill_schema([stored], table({"x": texts}), "s")[0].format == format


def test_two_tables_with_their_dates_in_different_orders_are_refused():
    with pytest.raises(GowerError, match=r"left table .*'%d/%m/%Y'.* right .*'%m/%d/%Y'"):
        infer({"x": "12/25/2020|3/4/2020"}, {"x": "25/12/2020"})


def test_plain_numbers_are_read_as_duckdb_does_but_without_a_query(con, monkeypatch):
    random = np.random.default_rng(0)
    sizes = random.normal(size=2000) * 10.0 ** random.integers(-5, 14, 2000)
    texts = [f"{size:.{random.integers(25)}f}" for size in sizes] + ["-0", "007", "NA"]
    expected = one(con, "SELECT [TRY_CAST(x AS DOUBLE) FOR x IN ?]", texts)
    text.parse_numbers(text.text_array(["1", "NA"]))
    monkeypatch.setattr(text, "evaluate", None)
    numbers, failed = text.parse_numbers(text.text_array(texts))
    assert np.where(failed, None, numbers).tolist() == expected
