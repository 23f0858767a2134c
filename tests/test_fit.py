"""What gower.fit infers, measures, notes and warns of."""

from contextlib import nullcontext

import numpy as np
import pyarrow as pa
import pytest
import reference
from conftest import (
    create,
    dicts,
    fitted,
    neighbours,
    one,
    refusal,
    rows,
    similarities,
    store,
    store_schema,
)

from duckgower import GowerWarning

COLUMNS = (
    "attribute kind weight scale power min max mean stddev iqr period levels counts points cdf "
    "if_missing missing_values note format radius"
)
MEASURED = ("min", "max", "mean", "stddev", "iqr", "counts", "points", "cdf")
UUID = "md5(({})::VARCHAR)::UUID"


def fit_column(con, values, **cells):
    """The fitted row of a column x that holds these values, beside an id."""
    create(
        con, t=f"SELECT generate_subscripts(v, 1) AS id, unnest(v) AS x FROM (SELECT {values} v)"
    )
    store_schema(con, [{"attribute": "x"} | cells], "choices")
    return fitted(con, "'t', schema := 'choices'" if cells else "'t'")["x"]


def test_fit_returns_one_row_for_each_column_with_the_defaults_written_out(penguins):
    schema = fitted(penguins, "'penguins', exclude := ['island', 'YEAR']")
    assert list(schema) == [
        "id",
        "species",
        "bill_length_mm",
        "bill_depth_mm",
        "flipper_length_mm",
        "body_mass_g",
        "sex",
    ]
    assert list(schema["id"]) == COLUMNS.split()
    assert {name: cell for name, cell in schema["body_mass_g"].items() if cell is not None} == {
        "attribute": "body_mass_g",
        "kind": "quantitative",
        "weight": 1,
        "scale": "range",
        "power": 1,
        "min": 2700,
        "max": 6300,
        "if_missing": "skip",
        "missing_values": [],
    }


@pytest.mark.parametrize(
    ("name", "value", "size", "kind"),
    [
        ("id", "i % 3", 30, None),
        ("ID", "i * 7", 5, None),
        ("name", "'n' || i", 20, None),
        ("name", "'n' || i", 19, "qualitative"),
        ("name", "'n' || least(i, 28)", 30, "qualitative"),
        ("customer_id", "i * 7", 5, None),
        ("customerId", "i * 7", 5, None),
        ("shop_id", "i % 3", 30, "qualitative"),
        ("shopId", "i % 3", 30, "qualitative"),
        ("paid", "i * 7", 30, "quantitative"),
        ("token", UUID.format("i"), 5, None),
        ("token", UUID.format("i % 3"), 30, "qualitative"),
        ("n", "i", 3, None),
        ("n", "i + 1", 3, None),
        ("n", "i + 2", 30, "quantitative"),
        ("n", "i * 7 % 20", 20, None),
        ("n", "i * 3 % 5", 5, "quantitative"),
        ("zip", "'0' || (1000 + i % 4)", 30, "qualitative"),
    ],
)
def test_identifiers_are_left_out_with_a_note(con, name, value, size, kind):
    create(con, t=f"SELECT {value} AS {name}, i AS later FROM range({size}) t(i)")
    schema = fitted(con, "'t'")
    if kind:
        assert (schema[name]["kind"], schema[name]["weight"]) == (kind, 1)
    else:
        assert schema[name]["weight"] == 0
        assert schema[name]["note"]
    assert schema["later"]["weight"] == 1


def test_a_listed_attribute_is_compared_even_if_it_looks_like_an_identifier(penguins):
    create(penguins, s="SELECT 'id' AS attribute")
    [(name, weight)] = rows(
        penguins, "SELECT attribute, weight FROM gower.fit('penguins', schema := 's')"
    )
    assert (name, weight) == ("id", 1)


@pytest.mark.parametrize("values", ["[NULL::INT]", "[NULL::VARCHAR]", "['nan'::DOUBLE, 'inf']"])
def test_a_column_without_a_known_value_gets_weight_zero_and_a_note(con, values):
    row = fit_column(con, values)
    assert row["weight"] == 0
    assert row["note"]


@pytest.mark.parametrize(
    ("scale", "cells"),
    [
        ("range", ()),
        ("log", ()),
        ("iqr", ("iqr",)),
        ("normal", ("mean", "stddev")),
        ("empirical", ("points", "cdf")),
    ],
)
def test_fit_measures_what_the_scale_needs_and_no_more(con, scale, cells):
    row = fit_column(con, "[1, 2, 2, NULL, 'nan'::DOUBLE, 3.5, 7, '-inf', 40]", scale=scale)
    [expected] = reference.fit([{"attribute": "x", "kind": "quantitative"}], dicts(con, "FROM t"))
    assert {name for name in MEASURED if row[name] is not None} == {"min", "max", *cells}
    for name in ("min", "max", *cells):
        assert row[name] == pytest.approx(np.array(expected[name], float), rel=1e-14)


def test_given_cells_are_kept(con):
    row = fit_column(con, "[3, 5, 9]", min=0, weight=2.5, power=2)
    assert (row["min"], row["max"], row["weight"], row["power"]) == (0, 9, 2.5, 2)


@pytest.mark.parametrize("distinct", [1024, 20_000])
def test_an_empirical_scale_keeps_1024_points_within_half_a_percent(con, distinct):
    points = np.sort(np.random.default_rng(0).lognormal(0, 3, distinct))
    counts = np.where(np.arange(distinct) % 500 == 7, 400, 1)
    store(con, "t", pa.table({"x": np.repeat(points, counts)}))
    store_schema(con, [{"attribute": "x", "scale": "empirical"}])
    row = fitted(con, "'t', schema := 's'")["x"]
    true = (counts.cumsum() - counts / 2) / counts.sum()
    assert len(row["points"]) <= 1024
    error = np.abs(np.interp(points, row["points"], row["cdf"]) - true).max()
    assert error <= (0.005 if distinct > 1024 else 1e-15)


@pytest.mark.parametrize(
    ("values", "levels", "counts"),
    [
        ("[5, 2, 2, NULL]", ["2", "3", "4", "5"], [2, 0, 0, 1]),
        ("['s', 'l', 's']::ENUM('s', 'm', 'l', 'xl')[]", ["s", "m", "l", "xl"], [2, 0, 1, 0]),
    ],
)
def test_an_ordinal_takes_its_levels_from_an_enum_or_from_whole_numbers(
    con, values, levels, counts
):
    row = fit_column(con, values, kind="ordinal", scale="midrank")
    assert (row["levels"], row["counts"]) == (levels, counts)


def test_a_fitted_schema_is_frozen(penguins):
    create(
        penguins,
        s="FROM gower.fit('penguins')",
        other="SELECT * REPLACE (body_mass_g * 9 AS body_mass_g, 'NA' AS sex, NULL::INT AS year) "
        "FROM penguins LIMIT 3",
    )
    assert rows(penguins, "FROM gower.fit('other', schema := 's')") == rows(penguins, "FROM s")


def test_fitting_again_fills_the_blanks_of_an_edit(penguins):
    create(penguins, s="FROM gower.fit('penguins')")
    penguins.execute("UPDATE s SET scale = 'normal' WHERE attribute = 'body_mass_g'")
    row = fitted(penguins, "'penguins', schema := 's'")["body_mass_g"]
    [expected] = rows(penguins, "SELECT avg(body_mass_g), stddev_samp(body_mass_g) FROM penguins")
    assert (row["mean"], row["stddev"]) == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_fitted_schema_survives_a_file(penguins, tmp_path, suffix):
    path = tmp_path / f"schema.{suffix}"
    penguins.execute(f"COPY (FROM gower.fit('penguins')) TO '{path}'")
    expected = neighbours(penguins, "gower.knn('penguins')")
    assert neighbours(penguins, f"gower.knn('penguins', schema := '{path}')") == expected


@pytest.mark.parametrize("marker", ["", "  ", "NA", "N/A", "NaN", "NULL", "?"])
def test_numbers_in_text_with_a_gap_marker_are_quantitative(con, marker):
    row = fit_column(con, f"['1', '{marker}', '2.5', '7']")
    assert (row["kind"], row["min"], row["max"]) == ("quantitative", 1, 7)
    assert [value.strip() for value in row["missing_values"]] == [marker.strip()]
    assert similarities(con, "'t'") == {(1, 3): 0.75, (1, 4): 0, (3, 4): 0.25}


def test_dates_in_text_count_in_seconds(con):
    row = fit_column(con, "['1970-01-02', 'NA', '1970-01-03']")
    assert (row["kind"], row["min"], row["max"]) == ("quantitative", 86_400, 172_800)


def test_a_gap_marker_among_labels_is_missing(con):
    fit_column(con, "['oak', '?', '?', 'oak']")
    assert similarities(con, "'t'") == {(1, 4): 1}


def test_a_gap_marker_in_the_left_table_alone_is_missing_too(con):
    create(con, l="SELECT 1 AS id, 'NA' AS x, 'N/A' AS y, 1 AS z")
    create(con, r="FROM (VALUES (1, 4, 'oak', 1), (2, 8, 'elm', 2)) t(id, x, y, z)")
    assert similarities(con, "'l', 'r'") == {(1, 1): 1, (1, 2): 0}


@pytest.mark.parametrize("type_name", ["INTEGER", "DOUBLE", "DECIMAL(9, 2)", "VARCHAR"])
def test_a_listed_sentinel_is_missing_in_any_type(con, type_name):
    row = fit_column(con, f"[0, -999, 1, 4]::{type_name}[]", missing_values=["-999"])
    assert row["min"] == 0
    assert similarities(con, "'t', schema := 'choices'") == {(1, 3): 0.75, (1, 4): 0, (3, 4): 0.25}


def test_an_empty_list_of_missing_values_keeps_markers_as_labels(con):
    fit_column(con, "['NA', 'NA', 'oak']", missing_values=[])
    assert similarities(con, "'t', schema := 'choices'") == {(1, 2): 1, (1, 3): 0, (2, 3): 0}


def test_na_among_country_codes_stays_a_label_until_it_is_listed(con):
    with pytest.warns(GowerWarning, match="Namibia") as caught:
        row = fit_column(con, "['NA', 'ZA', 'DE', 'NA']")
        create(con, s="FROM gower.fit('t')")
    assert (row["kind"], row["missing_values"]) == ("qualitative", [])
    assert caught[0].filename == "duckgower"
    assert similarities(con, "'t', schema := 's'")[1, 4] == 1
    con.execute("UPDATE s SET missing_values = ['NA']")
    assert similarities(con, "'t', schema := 's'") == {(2, 3): 0}


def test_a_sentinel_that_is_real_can_be_restored(con):
    with pytest.warns(GowerWarning, match="999"):
        assert fit_column(con, "[0, 20, 999, 999]")["max"] == 20
        create(con, s="FROM gower.fit('t')")
    con.execute("UPDATE s SET missing_values = [], min = NULL, max = NULL")
    assert fitted(con, "'t', schema := 's'")["x"]["max"] == 999


def test_kinds_settles_its_columns_and_leaves_the_rest_to_inference(penguins):
    kinds = "kinds := {'ID': 'numeric', 'year': 'Ordinal', 'island': 'text'}"
    plain, settled = fitted(penguins, "'penguins'"), fitted(penguins, f"'penguins', {kinds}")
    changed = {n: (row["kind"], row["weight"]) for n, row in settled.items() if row != plain[n]}
    assert changed == {"id": ("quantitative", 1), "year": ("ordinal", 1), "island": ("text", 1)}
    create(penguins, s="FROM gower.fit('penguins')")
    assert fitted(penguins, f"'penguins', schema := 's', {kinds}") == settled


def test_a_fitted_label_can_be_made_an_ordinal_without_touching_its_scale(con):
    fit_column(con, "['s', 'l', 'm']")
    create(con, s="FROM gower.fit('t')")
    con.execute("UPDATE s SET kind = 'ordinal', levels = ['s', 'm', 'l'] WHERE attribute = 'x'")
    assert similarities(con, "'t', schema := 's'") == {(1, 2): 0, (1, 3): 0.5, (2, 3): 0.5}


def test_a_declared_label_is_exact_and_an_inferred_one_is_folded(con):
    values = "['Oak', 'oak ', 'elm']"
    assert fit_column(con, values, kind="qualitative")["scale"] == "exact"
    assert fit_column(con, values, weight=2)["scale"] == "folded"


@pytest.mark.parametrize(
    "places",
    [
        "[{'lat': 0, 'lon': 179}, {'lat': 0, 'lon': -179}, {'lat': 0, 'lon': 180}, NULL]",
        "[{'Longitude': 5.0, 'Latitude': 51.0}, {'Longitude': 5.0, 'Latitude': 49.0}]",
        "['POINT (5 51)', 'POINT (5 49)']::GEOMETRY[]",
    ],
)
def test_the_radius_of_a_point_is_the_width_of_the_data(con, places):
    row = fit_column(con, places)
    assert (row["kind"], row["radius"]) == ("point", pytest.approx(np.radians(2) * 6371.0088))


def test_the_note_on_a_latitude_and_a_longitude_makes_a_point(con):
    create(con, t="FROM (VALUES (51.0, 5.0), (49.0, 5.0)) t(pickup_lat, pickup_lng)")
    select = fitted(con, "'t'")["pickup_lat"]["note"].partition(": ")[2]
    create(con, places=f"{select} FROM t")
    assert [row["kind"] for row in fitted(con, "'places'").values()] == ["point"]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ("[[0.1, 0.9, 0.3], NULL, [0.5, 0.1, 0.2]]", "vector"),
        ("[[1, 2, 3, 4]::FLOAT[4]]", "vector"),
        ("[[1, 2, 3], [4, 5, 6]]", "set"),
    ],
)
def test_lists_of_floats_are_vectors(con, values, kind):
    assert fit_column(con, values)["kind"] == kind


@pytest.mark.parametrize("values", ["[[0.5, 1.5], [1.5, 2.5]]", "[[0.5, 1.5, 2.5], [1.5]]"])
def test_other_lists_of_floats_need_their_kind(con, values):
    create(con, t=f"SELECT unnest({values}) AS x")
    assert "kinds := {'x': 'set'}" in refusal(con, "FROM gower.knn('t')")
    create(con, s="FROM gower.fit('t', kinds := {'x': 'set'})")
    found = one(con, "SELECT similarity FROM gower.pairs('t', threshold := 0, schema := 's')")
    assert found == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("left", "right", "warns"),
    [
        ("['Y', 'N']", "['yes', 'no', 'no']", True),
        ("['M']", "['male', 'female', 'male']", True),
        ("[1, 2]", "['male', 'female', 'male']", True),
        ("['MALE']", "['male', 'female', 'male']", False),
        ("[false]", "['M', 'F', 'M']", False),
        ("['Rome']", "['Lyon', 'Bern', 'Lyon']", False),
    ],
)
def test_tables_that_spell_labels_in_wholly_different_ways_get_a_warning(con, left, right, warns):
    create(con, l=f"SELECT unnest({left}) AS x", r=f"SELECT unnest({right}) AS x")
    with pytest.warns(GowerWarning, match="x: the left table has") if warns else nullcontext():
        assert rows(con, "FROM gower.knn('l', 'r')")


def test_percentages_against_shares_get_a_warning(con):
    create(con, l="SELECT '12%' AS x", r="SELECT unnest([0.05, 0.125]) AS x")
    with pytest.warns(GowerWarning, match="x: .* one unit"):
        rows(con, "FROM gower.knn('l', 'r')")


def test_an_identifier_that_both_tables_hold_points_to_link(con):
    create(con, r="SELECT 'p' || range || '@a.org' AS mail, range % 3 AS n FROM range(30)")
    create(con, known="SELECT 'P4@a.org' AS mail, 1 AS n", other="SELECT 'q@a.org' AS mail, 1 AS n")
    with pytest.warns(GowerWarning, match=r"mail: .*gower\.link"):
        rows(con, "FROM gower.knn('known', 'r')")
    assert rows(con, "FROM gower.knn('known', 'r', exclude := ['mail'])")
    assert rows(con, "FROM gower.knn('other', 'r')")
