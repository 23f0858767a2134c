"""gower.match equals a dense solver on many random tables, under every kind of limit."""

import numpy as np
import pytest
from conftest import EVERY_VARIANT, cases, store
from hypothesis import given
from hypothesis import strategies as st
from test_match import assert_optimal, people

from duckgower.measures import MEASURES

pytestmark = pytest.mark.filterwarnings("ignore:.*no left row agrees")


@pytest.mark.parametrize("seed", range(40))
def test_random_shapes(con, seed):
    random = np.random.default_rng(seed)
    shape = {"gaps": random.choice([0, 0.2]), "steps": random.choice([0.5, 2, 1000])}
    centre, spread = random.choice([0, 1, 3]), random.choice([0.05, 1])
    store(con, "l", people(random.integers(1, 250), seed, centre, spread, **shape))
    store(con, "r", people(random.integers(20, 400), seed + 100, **shape))
    limits = [
        ", match_on := ['site']",
        ", threshold := 0.6",
        f", within := {{'x': {2 * shape['steps']}}}",
        ", min_overlap := 1",
    ]
    options = "".join(limit for limit in limits if random.random() < 0.3)
    assert_optimal(con, options, k=random.choice([1, 1, 2, 5]), measure=random.choice(MEASURES))


@given(case=cases(pool=EVERY_VARIANT), k=st.integers(1, 3), measure=st.sampled_from(MEASURES))
def test_every_kind(con, case, k, measure):
    case.store(con)
    assert_optimal(con, ", schema := 's'", k, measure)
