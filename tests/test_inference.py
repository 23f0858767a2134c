"""The rules for gaps, identifiers and labels: each finds its fault, and spares what is sound."""

import random
from datetime import date, datetime

import pyarrow as pa
import pytest
from columns import infer, infer_one, read
from conftest import EFFORT

from duckgower import GowerError

AGES = [18, 25, 33, 47, 61, 80]
ANSWERS = [1, 2, 3, 4, 5] * 5
SCATTERED = [70_001 + 37 * n * n % 9973 for n in range(25)]


@pytest.mark.parametrize(
    "marker",
    [
        ".",
        "-",
        "--",
        "—",
        " - ",
        "n.a.",
        "N.D.",
        "k.A.",
        "na",
        "None",
        "\\N",
        "<NA>",
        "#####",
        "#WERT!",
        "#¡DIV/0!",
        "#NV",
        "Err:502",
        ": ",
        ": c",
        "(D)",
        "[x]",
        "…",
    ],
)
def test_a_marker_among_numbers_is_a_gap_however_common(marker):
    entry, _ = infer_one([marker, "4", marker, "9", marker])
    assert (entry.min, entry.max, entry.missing_values) == (4, 9, (marker,))


@pytest.mark.parametrize("word", ["unknown", "Not available", "MISSING", "none"])
def test_a_word_for_no_answer_among_numbers_is_a_gap_with_a_warning(word):
    entry, [warning] = infer_one(["4", word, "9"])
    assert (entry.missing_values, word in warning) == ((word,), True)


@pytest.mark.parametrize(
    ("name", "texts", "gaps", "warns"),
    [
        ("x", "RENT|OWN|NA", ("NA",), False),
        ("x", "JFK|LGA|NA", ("NA",), False),
        ("x", "M|F| NA", (" NA",), False),
        ("state", "NY|TX|NA", ("NA",), False),
        ("x", "NY|TX|CA|NA", ("NA",), False),
        ("x", "FR|ZA|NA", (), True),
        ("x", "EMEA|APAC|NA", (), True),
        ("x", "oak|elm|#REF!", ("#REF!",), False),
        ("x", "Na|K|Ca", (), False),
        ("x", "None|Some|unknown", (), False),
        ("x", "+|-|+", (), False),
    ],
)
def test_markers_among_labels(name, texts, gaps, warns):
    entry, said = infer_one(texts, name)
    assert (entry.missing_values, bool(said)) == (gaps, warns)


def test_a_dash_is_a_gap_among_labels_if_it_is_one_among_the_numbers():
    entries, _ = infer({"tree": "oak|-|elm", "sign": "+|-|+", "height": "-|3|5"})
    assert (entries["tree"].missing_values, entries["sign"].missing_values) == (("-",), ())


@pytest.mark.parametrize(
    ("real", "codes"),
    [
        (AGES, [999, 999]),
        (AGES, [997, 998, 999]),
        (AGES, [-1, -1]),
        (AGES, [-32768, 2147483647, 2147483647]),
        (AGES, [-9, -9, 9999, 9999]),
        (ANSWERS, [99, 99]),
        (ANSWERS, [77, 88, 99]),
        (ANSWERS, [-1, -1]),
        ([0, 1, 2, 3], [-9, -9]),
        ([0, *range(3, 60)], [-1] * 30),
        ([-12.5, 3.0, 31.5], [-9999, -9999]),
        ([-12.5, 3.0, 31.5], [999.9, 999.9]),
        ([0, 52_000, 900_000], [-999]),
        ([12_000, 52_000, 90_000], [9_999_999] * 2),
    ],
    ids=str,
)
def test_sentinels_are_gaps_with_a_warning(real, codes):
    entry, [warning] = infer_one([*codes, *real])
    assert (entry.min, entry.max) == (min(real), max(real))
    assert set(map(float, entry.missing_values)) == set(codes)
    assert all(str(code) in warning for code in codes)


@pytest.mark.parametrize(
    ("values", "gaps"),
    [
        (pa.array([1.5, 4, -999.9, -999.9, 2], pa.float32()), 2),
        ("1,5|999,0|999,0|4", 2),
        ([date(2020, 1, 1), date(2021, 1, 1), date(9999, 12, 31)], 1),
        ([datetime(2020, 1, 1), datetime(2021, 1, 1), datetime(9999, 12, 31, 23, 59, 59)], 1),
        ("25/12/2020|01/01/1900|26/12/2021", 1),
    ],
    ids=str,
)
def test_sentinels_are_found_in_any_type(values, gaps):
    entry, [_] = infer_one(values)
    assert read(entry, values).count(None) == gaps


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", [199, 450, 720, 999, 999]),
        ("x", [*AGES, 99, 99]),
        ("x", [*AGES, 999]),
        ("x", [62, 65, 68, 99, 99]),
        ("x", [0, 0, 0, 99, 99]),
        ("x", [10, 12, 99, 99]),
        ("x", [-9, -9, 3, 5]),
        ("x", [0, 2174, 41_310, 99_999, 99_999]),
        ("x", [-1, -1, 0, 1, 1] * 6),
        ("x", [-1, 1] * 20),
        ("x", [*range(-1, 40)] * 3),
        ("x", [-99, -99, -60, 15, 80]),
        ("unit price", [5, 12, 30, 999, 999]),
        ("x", "$5|$12|$30|$999|$999"),
        ("x", [date(1900, 1, 1), date(1904, 5, 1), date(1950, 1, 1)]),
    ],
    ids=str,
)
def test_real_values_are_not_taken_for_sentinels(name, values):
    entry, said = infer_one(values, name)
    assert (entry.missing_values, said) == ((), [])


def test_a_sentinel_in_the_left_table_alone_is_a_gap():
    entries, [_] = infer({"x": AGES}, {"x": [30, -9999]})
    assert (entries["x"].missing_values, entries["x"].min) == (("-9999",), 18)


KEYS = (
    "CustomerID|Customer ID|customer-id|custid|USERID|ID_CLIENTE|CLIENTNUM|account_number|EMPNO"
    "|Invoice No.|Order #|Kundennummer|N° client|o_orderkey|ISBN|guid"
    "|MRN|ID#|Id2|CustID_x|RowNumber"
)
ROW_NAMES = "Unnamed: 0|__index_level_0__|row.names|level_0"


@pytest.mark.parametrize("name", [*KEYS.split("|"), *ROW_NAMES.split("|")])
def test_a_key_is_left_out_wherever_it_stands(name):
    entry, said = infer_one(SCATTERED[:5], name)
    assert (entry.weight, "identifier" in entry.note, said) == (0, True, [])


@pytest.mark.parametrize("name", ["column0", "...1", "index", "TRACKID", "Widget No", "rowid", "#"])
def test_a_name_that_hints_at_a_key_counts_in_the_first_column(name):
    assert infer({name: SCATTERED[:5], "age": AGES[:5]})[0][name].weight == 0


@pytest.mark.parametrize(
    "name",
    [
        "lipid",
        "phospholipid",
        "uric_acid",
        "amount_paid",
        "valid",
        "fluid",
        "bid",
        "humid",
        "grid",
        "num_orders",
        "number of rooms",
        "lines_of_code",
        "mobile_minutes",
        "iPhone",
        "zipper",
        "sales_per_zip",
        "customers",
        "income",
    ],
)
def test_a_measurement_is_kept_whatever_its_name_resembles(name):
    entry = infer({name: SCATTERED})[0][name]
    assert (entry.kind, entry.weight) == ("quantitative", 1)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("education_num", ANSWERS),
        ("Reynolds number", [n + 0.5 for n in SCATTERED]),
        ("index", [n / 7 for n in SCATTERED]),
    ],
)
def test_a_hint_of_a_key_needs_whole_numbers_that_all_differ(name, values):
    entry, _ = infer_one(values, name)
    assert (entry.kind, entry.weight) == ("quantitative", 1)


@pytest.mark.parametrize(
    ("name", "texts", "kind"),
    [
        ("frac_renting_zip", "0.25|NA|0.25|0.5", "quantitative"),
        ("log_income_zip", "10,25|NA|10,25|9,5", "quantitative"),
        ("zip", "75001.0|NA|75001.0|13001.0", "qualitative"),
        ("zip", "N1 9GU|NA|N1 9GU|E2 8AA", "qualitative"),
        ("area_code", "212.0|NA|212.0|310.0", "qualitative"),
    ],
)
def test_a_gap_that_makes_text_of_a_column_does_not_change_whether_it_is_a_code(name, texts, kind):
    entry, _ = infer_one(texts, name)
    assert (entry.kind, entry.weight) == (kind, 1)


def test_telephone_numbers_are_left_out():
    assert infer_one([2125550101, 3105550188], "Home phone")[0].weight == 0


def test_a_table_without_headings_has_no_row_names():
    entries, _ = infer({"column0": SCATTERED, "column1": ANSWERS})
    assert entries["column0"].weight == 1


@pytest.mark.parametrize(
    "name",
    [
        "zip",
        "ZipCode",
        "billing_zip",
        "Post code",
        "PLZ",
        "code_postal",
        "PINCODE",
        "area_code",
        "StoreID",
        "store_nbr",
    ],
)
def test_numbers_that_are_codes_are_labels(name):
    entry, _ = infer_one([75001, 75002, 75001, 13001], name)
    assert (entry.kind, entry.weight) == ("qualitative", 1)


@pytest.mark.parametrize(
    ("texts", "scale"),
    [
        ("Oak|oak |elm", "folded"),
        ("M|m|F|f", "folded"),
        ("oak|oak ", "folded"),
        ("AA|BB|aa", "folded"),
        ("Bb|BB|bb", "exact"),
        ("AaBb|AABB|aabb|CcDd", "exact"),
    ],
)
def test_labels_are_folded_unless_case_is_their_meaning(texts, scale):
    entry, said = infer_one(texts)
    assert (entry.scale, said) == (scale, [])


def test_digits_in_the_right_table_are_labels_if_the_left_one_has_codes():
    entries, _ = infer({"room": [12, 14, 31]}, {"room": "B7|12"})
    assert entries["room"].kind == "qualitative"


@pytest.mark.parametrize(
    ("values", "pattern"),
    [
        ([20201231, 20210101, 20210615], "'%Y%m%d'"),
        ("20201231|NA|20210101", "'%Y%m%d'"),
        ([202011, 202012, 202101], "'%Y%m'"),
    ],
)
def test_dates_written_as_digits_get_a_warning(values, pattern):
    _, [warning] = infer_one(values)
    assert pattern in warning


@pytest.mark.parametrize("values", [[20201231, 20215501], [195000, 202012]])
def test_digits_that_are_no_dates_get_no_warning(values):
    assert infer_one(values)[1] == []


@pytest.mark.parametrize("texts", ["2008/09|2009/10|NA", "2001-02|2002-03"])
def test_seasons_are_labels_and_not_months(texts):
    assert infer_one(texts)[0].kind == "qualitative"


@pytest.mark.parametrize(
    ("name", "weight"), [("rooms", 1), ("num_children", 1), ("Rating", 1), ("X", 0), ("obs", 0)]
)
def test_a_short_run_under_the_name_of_a_quantity_is_kept(name, weight):
    assert infer({name: [1, 2, 3], "area": [40, 55, 90]})[0][name].weight == weight


def test_decimal_points_beside_a_column_with_decimal_commas_get_a_warning():
    _, [warning] = infer({"rent": [1.25, 85.0, 12.2], "rate": "1,5|2,25|3"})
    assert "thousands" in warning


@pytest.mark.parametrize(
    ("values", "warns"),
    [
        ([1.234, 750.0, 9.125], True),
        ([1.0, 850.0, 1.2, 2.5, 600.0], True),
        ([1.5, 750.0], False),
        ([1.5, 22.5, 120.0, 750.0], False),
    ],
)
def test_decimals_that_look_like_thousands_get_a_warning(values, warns):
    assert bool(infer_one(values)[1]) == warns


PIECES = [
    *("1", "12", "007", "999", "2021", "31", "250", "\uff11", "Jan", "mai", "PM", "kg", "A", "NA"),
    *(".", ",", "/", "-", ":", " ", "$", "%", "(", ")", "'", "+", "\u00a0", "e", "T", "[", ""),
    *("3/4/21", "2021-02-03", "1,250", "1.250", "10:30", "31 Jan 2016", "25.12.2020"),
]


def random_texts(chance, shape):
    def text():
        return "".join(chance.choice(PIECES) if chance.random() < 0.2 else each for each in shape)

    return [text() for _ in range(chance.randint(1, 5))]


@pytest.mark.parametrize("batch", range(EFFORT))
def test_any_text_gives_an_entry_that_reads_it_or_our_own_error(batch):
    outcomes = set()
    for seed in range(60 * batch, 60 * (batch + 1)):
        chance = random.Random(seed)
        shape = chance.choices(PIECES, k=chance.randint(1, 3))
        right, left = (
            random_texts(chance, shape),
            chance.choice([None, random_texts(chance, shape)]),
        )
        try:
            entry = infer({"x": right}, left and {"x": left})[0]["x"]
        except GowerError:
            outcomes.add("refused")
            continue
        outcomes.add(entry.kind)
        if entry.kind == "quantitative" and entry.weight:
            numbers = [number for number in read(entry, right) if number is not None]
            assert (min(numbers), max(numbers)) == (entry.min, entry.max), right
    assert outcomes >= {"quantitative", "qualitative"}
