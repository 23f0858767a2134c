"""The balanced and learned presets give ordinary schemas that do what their names say."""

from itertools import combinations
from statistics import pstdev

import numpy as np
import pyarrow as pa
import pytest
import reference
from conftest import create, dicts, fitted, one, refusal, rows, store, store_schema

PRESETS = {"balanced": "preset := 'balanced'", "learned": "preset := 'learned', target := 'sex'"}


def test_balanced_weights_make_each_attribute_move_the_distance_equally(penguins):
    create(penguins, t="FROM penguins WHERE id % 9 = 0")
    schema, table = fitted(penguins, "'t', preset := 'balanced'"), dicts(penguins, "FROM t")
    assert schema.pop("id")["weight"] == 0
    says = []
    for entry in schema.values():
        scores = [reference.compare([entry], a, b).similarity for a, b in combinations(table, 2)]
        says.append(entry["weight"] * pstdev(float(each) for each in scores if each is not None))
        assert "balanced: its distance varies by 0." in entry["note"]
    assert says == pytest.approx([says[0]] * 8, rel=0.01)
    assert sum(entry["weight"] for entry in schema.values()) == pytest.approx(8, rel=0.01)


def test_a_constant_or_nearly_constant_column_gets_a_bounded_weight(con):
    create(con, t="SELECT i % 2 = 0 AS half, 7 AS flat, (i = 5) AS rare FROM range(30000) t(i)")
    schema = fitted(con, "'t', preset := 'balanced'")
    assert schema["flat"]["weight"] == 1
    assert 0 < schema["rare"]["weight"] <= 51 * schema["half"]["weight"]


@pytest.mark.parametrize("preset", PRESETS.values(), ids=PRESETS)
def test_a_preset_is_frozen_and_the_same_on_any_number_of_threads(penguins, preset):
    create(penguins, s=f"FROM gower.fit('penguins', {preset})", few="FROM penguins LIMIT 20")
    schema = rows(penguins, "FROM s")
    assert [row[0] for row in schema] == penguins.sql("FROM penguins").columns
    assert rows(penguins, "FROM gower.fit('few', schema := 's')") == schema
    assert rows(penguins, f"FROM gower.fit('few', schema := 's', {preset})") == schema
    assert one(penguins, "SELECT min(gower.similarity(a, a, 's')) FROM few a") == 1
    penguins.execute("SET threads = 1")
    assert rows(penguins, f"FROM gower.fit('penguins', {preset})") == schema


@pytest.mark.parametrize("preset", PRESETS.values(), ids=PRESETS)
def test_a_preset_fills_only_the_blanks_of_a_schema(penguins, preset):
    store_schema(
        penguins,
        [
            {"attribute": "year", "weight": 3},
            {"attribute": "body_mass_g", "scale": "log", "if_missing": "skip"},
            {"attribute": "bill_depth_mm"},
            {"attribute": "island", "weight": 0},
        ],
    )
    schema = fitted(penguins, f"'penguins', schema := 's', {preset}")
    assert (schema["year"]["weight"], schema["island"]["weight"]) == (3, 0)
    assert schema["body_mass_g"]["scale"] == "log"
    assert schema["body_mass_g"]["weight"] not in (0, 1)


@pytest.mark.parametrize("target", ["label", "amount"])
def test_learning_finds_the_attribute_the_stretch_and_the_gaps_that_matter(con, target):
    random = np.random.default_rng(0)
    x, is_gap = random.random(1500), random.random(1500) < 0.2
    amount = np.clip(x * 6 - 4.5, 0, 1) + 2 * is_gap + random.normal(0, 0.02, 1500)
    columns = {
        "x": x,
        "idle": random.random(1500),
        "kind": random.choice(list("abc"), 1500),
        "told": pa.array(random.random(1500), mask=is_gap),
        "y": amount
        if target == "amount"
        else np.char.add("c", np.rint(amount).astype(int).astype(str)),
    }
    store(con, "t", pa.table(columns))
    schema = fitted(con, "'t', preset := 'learned', target := 'y'")
    assert (schema["y"]["weight"], schema["y"]["note"]) == (0, "the target")
    assert schema["x"]["weight"] > 4 * max(schema["idle"]["weight"], schema["kind"]["weight"])
    assert np.interp(0.6, schema["x"]["points"], schema["x"]["cdf"]) < 0.4
    assert schema["told"]["if_missing"] == "compare"
    assert "a gap tells of the target" in schema["told"]["note"]


def test_learning_needs_a_target(penguins):
    message = refusal(penguins, "FROM gower.fit('penguins', preset := 'learned')")
    assert "target := " in message


def test_every_job_takes_text_points_and_vectors(con):
    create(
        con,
        whole="""SELECT i AS id, 'group ' || i % 2 AS y,
            ['Anna Schmidt ', 'Wei Zhang '][i % 2 + 1] || i AS name,
            {'lat': 50 - 30 * (i % 2) + i / 100, 'lon': 8.0::DOUBLE} AS place,
            [i % 2, 1 - i % 2, i / 500]::FLOAT[3] AS embedding FROM range(60) t(i)""",
        t="""SELECT * REPLACE (if(id = 7, NULL, name) AS name, if(id = 20, NULL, place) AS place,
            if(id = 31, NULL, embedding::FLOAT[])::FLOAT[3] AS embedding) FROM whole""",
        few="FROM whole WHERE id < 4",
    )
    rich = "'t', kinds := {'name': 'text'}"
    create(con, s=f"FROM gower.fit({rich}, exclude := ['y'], preset := 'balanced')")
    learned = fitted(con, f"{rich}, preset := 'learned', target := 'y'")
    assert all(learned[name]["weight"] > 0 for name in ("name", "place", "embedding"))

    assert one(con, "SELECT bool_and(vote = left_row.y) FROM gower.predict('t', NULL, 'y')")
    assert one(con, "SELECT bool_and(member.y = medoid.y) FROM gower.cluster('t', schema := 's')")
    matched = (
        "SELECT count_if(left_row.id = right_row.id) FROM gower.match('few', 't', schema := 's')"
    )
    assert one(con, matched) == 4
    create(con, filled="FROM gower.impute('t', schema := 's')")
    fills = "SELECT name, round(place.lat), embedding[1] FROM filled WHERE id IN (7, 20, 31)"
    (name, _, _), (_, latitude, _), (_, _, first) = rows(con, fills)
    assert (name[:9], latitude, first) == ("Wei Zhang", 50, 1)
