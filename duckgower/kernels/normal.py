"""Φ, which NumPy lacks."""

import math

import numpy as np

from duckgower.arrays import Floats
from duckgower.kernels.jit import kernel


@kernel
def _fill(scores: Floats, out: Floats) -> None:
    for at in range(len(scores)):
        out[at] = 0.5 + 0.5 * math.erf(scores[at] * math.sqrt(0.5))


def normal_cdf(scores: Floats) -> Floats:
    out = np.empty(len(scores))
    _fill(scores, out)
    return out
