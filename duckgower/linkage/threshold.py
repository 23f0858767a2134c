"""Chooses the score that parts doubles from strangers, with no labels.

Each record is merged with something, if only at a low score. Among the scores of these merges,
strangers make a heap whose upper side falls away steeply. Doubles lie beyond it, level or in a heap
of their own. The threshold is the foot of the strangers' slope, if anything lies beyond it that
chance does not explain.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import gammainc

from duckgower.arrays import Flags, Floats
from duckgower.linkage.records import Records
from duckgower.schema.scales import Shape
from duckgower.work import checkpoint

LOWEST_THRESHOLD = 0.05
_LEVELS = np.arange(5, 100) / 100
_NARROW, _WIDE = 0.025, 0.05  # bandwidths: about the scatter of strangers' scores, and twice that
_BINS = 400

_PLATEAU = 1.15
"""The density at a level over the mean density above it: 1 if it is level, and more on a slope."""
_FALL, _SLOPE_LEVELS = 2.5, 30
"""A plateau counts only if the density has fallen this many times within so many levels."""
_VALLEY = 0.85
"""The density over that of the lower half of what is above: 1.39 on an exponential slope."""
_FOOT = 1.2
"""The slope ends where the density is within this factor of the lowest beyond."""
_DEEP = 3
"""A valley this many times lower than the doubles' heap holds few of them, and is cut midway."""
_COHERENCE = 0.75
"""Being the same thing is transitive, and being a similar stranger is not."""
_CHANCE_PARTNERS, _LEAST_CHANCE = 3, 0.001
"""At the threshold a record has at most so many partners by pure chance, or else the least
share of all pairs that the sample can measure."""
_STRAY_HITS = 2  # Even one hit in the sample stands for a great many of a large table's pairs.
_RELATEDNESS = 10
"""Real attributes are related, so strangers may agree this many times as often as by chance."""
_ROWS_TO_SHUFFLE = 20  # In fewer, too many of the pairs are doubles to show what chance does.
_HIGHEST_STRANGERS = 0.75
"""A heap that ends below this, with doubles beyond, is of strangers, such as housemates."""
_SIGNIFICANCE = 0.02
_TAIL_MERGES = 30
"""The fewest of the best strangers from which their tail is extrapolated, if there are so many."""

# A table of a few rows shows little of its strangers, so some typical ones are imagined.
_PRIOR_STRANGERS, _PRIOR_SPREAD = 10, 0.1
_PRIOR_TAIL_MERGES, _PRIOR_TAIL_SPREAD = 4, 0.06


def _density(scores: Floats, bandwidth: float) -> Floats:
    """Merges per unit of score at each level, by a Gaussian kernel that is reflected at 1."""
    counts, edges = np.histogram(scores, _BINS, (0, 1))
    middles = (edges[1:] + edges[:-1]) / 2
    apart = (np.append(middles, 2 - middles) - _LEVELS[:, None]) / bandwidth
    density: Floats = (np.exp(-(apart**2) / 2) * np.tile(counts, 2)).sum(axis=1)
    return density / (bandwidth * math.sqrt(2 * math.pi))


def _error(density: Floats) -> Floats:
    """The standard error of a density under the narrow kernel."""
    error: Floats = np.sqrt(density / (2 * np.sqrt(np.pi) * _NARROW))
    return error


def _is_past_the_slope(scores: Floats, density: Floats) -> Flags:
    """At which levels the density has fallen to a plateau, or lies in a valley."""
    below = np.searchsorted(scores, _LEVELS)
    above = len(scores) - below
    medians = scores[np.minimum(below + above // 2, len(scores) - 1)]
    density = density + _PRIOR_STRANGERS / _PRIOR_SPREAD * np.exp(-_LEVELS / _PRIOR_SPREAD)
    slopes = np.array(
        [density[max(at - _SLOPE_LEVELS, 0) : at + 1].max() for at in range(len(_LEVELS))]
    )
    has_fallen = slopes >= _FALL * density
    lower_half = above / 2 / np.maximum(medians - _LEVELS, _WIDE)
    is_plateau = density * (1 - _LEVELS) <= _PLATEAU * above
    is_valley = density + 2 * _error(density) <= _VALLEY * lower_half
    is_past: Flags = (above > 0) & (has_fallen & is_plateau | is_valley)
    return is_past


def _is_beyond_the_tail(strangers: Floats, doubles: Floats) -> bool:
    """Whether there are far more doubles than the tail of the strangers below them predicts.

    The tail is taken to be exponential, as that of most distributions is above a high score.
    """
    upper_half = np.append(0.0, strangers)[len(strangers) // 2 :]
    tail = upper_half[-max(_TAIL_MERGES, 2 * len(doubles)) :]
    excess = (tail - tail[0]).sum() + _PRIOR_TAIL_MERGES * _PRIOR_TAIL_SPREAD
    shape = len(tail) - 1 + _PRIOR_TAIL_MERGES
    expected = max(len(tail) - 1, 1) * (1 + (doubles[0] - tail[0]) / excess) ** -shape
    # Among a handful of doubles one stranger is a large share, so fewer still may be expected.
    allowed = len(doubles) / 2 * min(len(doubles) / _TAIL_MERGES + _SIGNIFICANCE, 1)
    return bool(expected < allowed and gammainc(len(doubles), expected) < _SIGNIFICANCE)


def _is_rare_by_chance(doubles: Floats, chance: Floats, records: Records) -> bool:
    """Whether far fewer pairs than these would score as most do, were the attributes unrelated.

    A few plain columns, such as sex, class and age, hold many near copies by chance alone.
    """
    join = records.join
    pairs = join.left.size * join.right.size / (1 + join.is_self)
    # Without a name or other text coincidence is so likely that even lower scores must be rare.
    has_text = (join.model.rules["shape"] == Shape.SET).any()
    level = np.quantile(doubles, 0.25) if has_text else doubles[0] - 2 * _WIDE
    # The made-up pairs may take an attribute from true doubles, so one must not be enough.
    level = max(level, records.weights.max() + 2 * _WIDE)
    hits = np.sum(chance >= level) - (_STRAY_HITS if pairs > len(chance) else 0)
    expected = hits / len(chance) * pairs
    return bool(_RELATEDNESS * expected < len(doubles))


def _feet(scores: Floats, density: Floats, least: float) -> Iterator[tuple[int, int]]:
    """Each level that is past a slope, and where to cut beyond it, as indexes of _LEVELS."""
    smooth = _density(scores, _WIDE)
    for start in np.flatnonzero(_is_past_the_slope(scores, density) & (least < _LEVELS)):
        median = np.median(scores[np.searchsorted(scores, _LEVELS[start]) :])
        stretch = slice(start, max(np.searchsorted(_LEVELS, median), start + 1))
        floor = smooth[stretch].min()
        # The 1 is far less than a single merge adds, so that an empty stretch is a foot.
        is_low = density[stretch] <= _FOOT * floor + _error(floor) / 2 + 1
        foot = int(is_low.argmax())
        if smooth[start + foot :].max() > _DEEP * floor:
            foot += int(np.append(is_low[foot:], False).argmin()) // 2
        yield int(start), int(start + foot)


def choose_threshold(
    scores: Floats,
    records: Records,
    coherence: Callable[[float], float],
    rivals: Floats | None = None,
) -> float:
    """The threshold for merges at these scores, or 1 if none stands out from the strangers.

    `coherence` says how far the pairs that reach a level form closed groups. `rivals` are scores
    of further strangers, for where the merges alone are too few to show their tail.
    """
    if not len(scores):
        return 1.0
    scores, chosen = np.sort(scores), None
    everyone = scores if rivals is None else np.sort(np.append(scores, rivals))
    density = _density(scores, _NARROW)
    rows = max(records.join.left.size, records.join.right.size)
    chance = records.chance_scores() if rows >= _ROWS_TO_SHUFFLE else np.zeros(1)
    least = np.quantile(chance, 1 - np.clip(_CHANCE_PARTNERS / rows, _LEAST_CHANCE, 1))
    for start, foot in _feet(scores, density, least):
        checkpoint()
        if chosen is not None:
            peak = density[chosen:foot].max(initial=0)
            if _LEVELS[foot] > _HIGHEST_STRANGERS or peak - 3 * _error(peak) <= 2 * density[foot]:
                continue
        doubles = scores[np.searchsorted(scores, _LEVELS[foot]) :]
        if (
            len(doubles)
            and _is_beyond_the_tail(everyone[: np.searchsorted(everyone, doubles[0])], doubles)
            and _is_rare_by_chance(doubles, chance, records)
            and coherence(_LEVELS[start]) >= _COHERENCE
        ):
            chosen = foot
    return 1.0 if chosen is None else float(_LEVELS[chosen])
