"""Every pair of types, on every path and in two time zones, against SQL's own `=`."""

import pytest
from test_equality import TYPE_PAIRS, ZONES, assert_follows_sql


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize(("family", "left", "right"), TYPE_PAIRS)
def test_labels_and_keys_follow_sql(con, zone, family, left, right):
    assert_follows_sql(con, zone, family, left, right)
