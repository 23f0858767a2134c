"""Agreement with R's cluster::daisy and FD::gowdis."""

from pathlib import Path

import pytest
from conftest import DATA, create, rows, similarities, store_schema

# These tables are under the GPL, so they are read where they lie, if they are there at all.
R_FOLDER = Path(__file__).parents[2] / "shared" / "reference" / "r"
ORDINAL_SCALES = {"daisy": "rank", "gowdis_podani": "podani", "gowdis_metric": "midrank"}
ANSWERS = sorted(path for call in ORDINAL_SCALES for path in R_FOLDER.glob(f"*.{call}.csv"))


def assert_agrees(found, distances):
    assert distances
    ours = [None if (a, b) not in found else 1 - found[a, b] for a, b, _ in distances]
    assert ours == pytest.approx([distance for *_, distance in distances], abs=1e-9)


def test_inferred_schema_gives_daisys_distances_on_penguins(penguins):
    recorded = rows(penguins, f"SELECT a, b, plain FROM '{DATA / 'penguins_daisy.csv'}'")
    assert_agrees(similarities(penguins, "'penguins'"), recorded)


def test_weights_and_declared_kinds_give_daisys_distances_on_penguins(penguins):
    schema = [
        {"attribute": "species", "weight": 3},
        {"attribute": "island"},
        {"attribute": "bill_length_mm", "weight": 2},
        {"attribute": "bill_depth_mm", "weight": 0.5},
        {"attribute": "flipper_length_mm"},
        {"attribute": "body_mass_g", "scale": "log"},
        {"attribute": "sex", "kind": "dichotomous", "levels": ["female", "male"], "weight": 2},
        {"attribute": "year", "kind": "ordinal"},
    ]
    store_schema(penguins, schema)
    recorded = rows(penguins, f"SELECT a, b, declared FROM '{DATA / 'penguins_daisy.csv'}'")
    assert_agrees(similarities(penguins, "'penguins', schema := 's'"), recorded)


@pytest.mark.skipif(not ANSWERS, reason=f"R's answers for the GPL tables are not in {R_FOLDER}")
@pytest.mark.parametrize("answers", ANSWERS, ids=lambda path: path.stem)
def test_real_tables_give_rs_distances(con, answers):
    name, call = answers.stem.split(".")
    scale = f"CASE kind WHEN 'ordinal' THEN '{ORDINAL_SCALES[call]}' END"
    create(con, s=f"SELECT *, {scale} AS scale FROM '{R_FOLDER / name}.schema.csv'")
    found = similarities(con, f"'{R_FOLDER / name}.data.csv', schema := 's'")
    assert_agrees(found, rows(con, f"SELECT a, b, distance::DOUBLE FROM '{answers}'"))
