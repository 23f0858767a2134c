"""Each example runs from any directory, and prints what it sets out to show."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def printed(name):
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    return printed


def number(output, label):
    """The first number after a label."""
    return float(re.search(rf"{re.escape(label)}\D*([\d.]+)", output)[1])


def table_rows(output):
    return [line.replace("│", " ").split() for line in output.splitlines() if line.startswith("│")]


def assert_drawn(name):
    assert imread(name).std() > 0.05


def test_lookalikes_shows_a_sure_match_and_a_doubtful_one(run):
    shown = table_rows(run("lookalikes"))
    assert ["306", "316", "8", "0.994", "0.994", "0.994"] in shown
    assert ["4", "18", "3", "1.0", "0.55", "1.0"] in shown
    assert ["body_mass_g", "NULL", "0.5", "1.0"] in shown


def test_an_outlier_flattens_range_and_leaves_empirical_alone(run):
    output = run("scales")
    assert number(output, "range") < 60
    assert number(output, "empirical") >= 98


def test_planted_errors_rank_among_the_outliers_with_their_attributes(run):
    _, _, *shown = table_rows(run("outliers"))
    planted = {("30", "body_mass_g"), ("60", "flipper_length_mm"), ("200", "bill_depth_mm")}
    assert planted < {(bird, attribute) for bird, _, attribute in shown}


def test_matching_gives_each_man_his_own_control_and_balances_them(run):
    output = run("match")
    assert "185 pairs, with 185 distinct controls" in output
    before, after = np.array(re.findall(r"(-?\d\.\d\d) +(-?\d\.\d\d)\n", output), float).T
    assert len(after) == 8
    assert abs(after).max() < 0.2 < 3 < abs(before).max()


def test_one_typed_row_finds_five_chinstraps(run):
    _, _, *birds = table_rows(run("one_row"))
    assert [bird[2] for bird in birds] == ["Chinstrap"] * 5
    assert birds[0][:2] == ["1", "326"]


def test_donors_fill_every_gap_and_beat_the_median(run):
    output = run("impute")
    assert number(output, "body mass, from donors") < number(output, "column's median") / 2
    assert number(output, "sex, from donors") > 80
    assert number(output, "gaps left") == 0


def test_predictions_beat_a_constant_guess(run):
    output = run("predict")
    assert number(output, "income, by knn") > 85
    assert number(output, "income, by deodata") > 80 > number(output, "always the commonest")
    assert number(output, "age, by knn") < number(output, "always the average")


def test_the_audit_singles_out_the_leaky_table(run):
    output = run("privacy_audit")
    assert number(output, "mixed:") < number(output, "holdout:") < 25 <= number(output, "leaky:")
    assert number(output, "skipping gaps:") > number(output, "holdout:")


def test_segments_cover_everyone_and_have_complete_medoids(run):
    output = run("segments")
    sizes = np.array(re.findall(r"(\d+) people and +(\d+) newcomers", output), int)
    assert (len(sizes), *sizes.sum(axis=0)) == (5, 32_561, 16_281)
    assert sizes[:, 1] == pytest.approx(sizes[:, 0] / 2, rel=0.1)
    assert "None" not in output
    assert_drawn("segments.png")
