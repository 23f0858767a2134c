"""The example of comparable homes finds what it says, inside its limits."""

import re
import runpy
from datetime import timedelta
from pathlib import Path

import reference
from conftest import rows


def test_comparable_homes_are_near_and_predict_the_price(capsys):
    names = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "homes.py"))
    output = capsys.readouterr().out
    by_comparables, by_average = map(float, re.findall(r"([\d.]+)%", output))
    assert by_comparables < by_average / 4
    assert output.endswith("loft apartment with river view\n")
    found = rows(names["con"], "SELECT left_row, right_row FROM comparables")
    assert len(found) > 550
    assert all(reference.kilometres(a["place"], b["place"]) <= 2 for a, b in found)
    assert all(abs(a["sold"] - b["sold"]) <= timedelta(366) for a, b in found)
