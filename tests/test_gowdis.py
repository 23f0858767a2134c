"""Agreement with R's FD::gowdis, whose answers tests/data/plants_gowdis.R recorded."""

import pytest
from conftest import DATA, rows, similarities, store_schema


@pytest.mark.parametrize(("their_scale", "scale"), [("podani", "podani"), ("metric", "midrank")])
def test_tied_ranks_weights_and_gaps_give_the_distances_of_gowdis(con, their_scale, scale):
    ordinal = {"kind": "ordinal", "scale": scale}
    schema = [
        {"attribute": "height", "weight": 2},
        {"attribute": "seed_mass"},
        {"attribute": "habit"},
        {"attribute": "shade", "weight": 3, "levels": ["low", "mid", "high", "deep"], **ordinal},
        {"attribute": "frost", "weight": 0.5, "levels": ["tender", "half", "hardy"], **ordinal},
        {"attribute": "thorns", "kind": "dichotomous"},
    ]
    store_schema(con, schema)
    recorded = rows(con, f"SELECT a, b, 1 - {their_scale} FROM '{DATA / 'plants_gowdis.csv'}'")
    expected = {(a, b): similarity for a, b, similarity in recorded if similarity is not None}
    assert len(expected) > 60
    found = similarities(con, f"'{DATA / 'plants.csv'}', schema := 's'")
    assert found == pytest.approx(expected, abs=1e-9)
