"""The names of the four measures, and the constants that every back end computes them with."""

import numpy as np

from duckgower.arrays import Floats

MEASURES = ("similarity", "lower_bound", "upper_bound", "corrected")

SIMILARITY, LOWER_BOUND, UPPER_BOUND, CORRECTED, COMPARED = range(5)
"""The rows of an array of scores: the measures, then how many attributes were comparable."""

BOUNDLESS = ("similarity", "distance", "upper_bound")
"""What can be computed without the domains of the attributes."""

DECIMALS, HALF = 1e12, 0.501
"""A measure x is reported as floor(x·DECIMALS + HALF) / DECIMALS. With a little more than a half,
a fraction that lies exactly midway rounds up on every path, whatever its last bit."""
CORRECTION_MARGIN = 1e-9
"""G′ takes a gap whose least similarity exceeds G by more than this. G′ jumps where the two are
equal, so a rounding error must not decide."""
OVERLAP_TOLERANCE = 1 - 1e-12
"""The needed overlap is multiplied by this, so that an exact share of the weight is enough."""
EARTH_RADIUS = 6371.0088
"""In kilometres. Points lie on a sphere of this radius."""


def as_distance(measure: Floats) -> Floats:
    """1 - measure, with the decimals of a measure."""
    return np.floor((1 - measure) * DECIMALS + HALF) / DECIMALS
