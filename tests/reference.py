"""A deliberately naive Gower, in exact fractions, that every path is compared with.

A row is a dict with None for a gap. A schema is a list of dicts, shaped like the rows of a schema
table. Rows are identified by their position. Floats enter only through ln, Φ, angles, a square root
and a fractional power. Nothing here comes from the package.
"""

import math
import statistics
import unicodedata
from collections import Counter
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

MEASURES = ("similarity", "lower_bound", "upper_bound", "corrected")
ZERO, ONE, HALF = Fraction(0), Fraction(1), Fraction(1, 2)


def exact(number):
    """A number as it is written: 0.1 is one tenth."""
    return Fraction(str(number))


def rounded(measure):
    """A measure as it is reported: a float of 12 decimals."""
    if measure is None:
        return None
    return math.floor(measure * 10**12 + Fraction(501, 1000)) / 10**12


def cell(attribute, name, default=None):
    value = attribute.get(name)
    return default if value is None else value


def weight(attribute):
    return exact(cell(attribute, "weight", 1))


def weighted(schema):
    return [attribute for attribute in schema if weight(attribute) > 0]


def without(schema, names):
    return [attribute for attribute in schema if attribute["attribute"] not in names]


def _is_unknown(number):
    return number is None or (isinstance(number, float) and not math.isfinite(number))


def _says_nothing(kind, value):
    if kind == "point":
        return any(map(_is_unknown, value.values()))
    if kind == "vector":
        return any(map(_is_unknown, value)) or not any(value)
    return kind == "text" and not bigrams(value)


def value_of(attribute, row):
    """The row's value, or None for every form of gap."""
    value = row[attribute["attribute"]]
    if _is_unknown(value) or _says_nothing(attribute.get("kind"), value):
        return None
    return None if str(value) in cell(attribute, "missing_values", ()) else value


# One attribute


def phi(z):
    return (1 + math.erf(z / math.sqrt(2))) / 2


def _capped(difference, spread):
    return min(ONE, abs(Fraction(difference)) / Fraction(spread))


def _range(attribute, x, y):
    return _capped(exact(x) - exact(y), exact(attribute["max"]) - exact(attribute["min"]))


def _log(attribute, x, y):
    spread = math.log(attribute["max"]) - math.log(attribute["min"])
    return _capped(math.log(x) - math.log(y), spread)


def _iqr(attribute, x, y):
    return _capped(exact(x) - exact(y), exact(attribute["iqr"]))


def _normal(attribute, x, y):
    first, second = (phi((value - attribute["mean"]) / attribute["stddev"]) for value in (x, y))
    return abs(Fraction(first) - Fraction(second))


def distribution(attribute, x):
    """F(x) for a quantitative empirical scale."""
    knots = zip(map(exact, attribute["points"]), map(exact, attribute["cdf"]), strict=True)
    for (start, low), (end, high) in pairwise(knots):
        if start <= exact(x) <= end:
            return low + (high - low) * (exact(x) - start) / (end - start)
    return ZERO if x < attribute["points"][0] else ONE


def _empirical(attribute, x, y):
    return abs(distribution(attribute, x) - distribution(attribute, y))


def level_index(attribute, value):
    return [str(level) for level in attribute["levels"]].index(str(value))


def _rows(attribute, start=None, stop=None):
    return sum(map(exact, attribute["counts"][start:stop]), ZERO)


def _average_rank(attribute, index):
    return _rows(attribute, 0, index) + (_rows(attribute, index, index + 1) + 1) / 2


def _rank(attribute, i, j):
    return Fraction(abs(i - j), len(attribute["levels"]) - 1)


def _bins(attribute, i, j):
    first, second = (_rows(attribute, 0, at) + _rows(attribute, at, at + 1) / 2 for at in (i, j))
    return abs(first - second) / _rows(attribute)


def _midrank(attribute, i, j):
    spread = _average_rank(attribute, len(attribute["levels"]) - 1) - _average_rank(attribute, 0)
    return abs(_average_rank(attribute, i) - _average_rank(attribute, j)) / spread


def _podani(attribute, i, j):
    if i == j:
        return ZERO
    return (1 + _rows(attribute, min(i, j) + 1, max(i, j))) / (1 + _rows(attribute, 1, -1))


QUANTITATIVE = {
    "range": _range,
    "log": _log,
    "iqr": _iqr,
    "normal": _normal,
    "empirical": _empirical,
}
ORDINAL = {"rank": _rank, "empirical": _bins, "midrank": _midrank, "podani": _podani}


def folded(label):
    return unicodedata.normalize("NFC", label.strip()).lower() if isinstance(label, str) else label


def bigrams(text):
    parts = unicodedata.normalize("NFD", str(text).lower())
    bare = "".join(part for part in parts if unicodedata.category(part)[0] != "M")
    words = "".join(
        each if unicodedata.category(each)[0] in "LN" else " "
        for each in unicodedata.normalize("NFC", bare)
    ).split()
    return set(pairwise(f" {' '.join(words)} ")) if words else set()


def _jaccard(first, second):
    return 1 - Fraction(len(first & second), len(first | second))


def kilometres(x, y):
    """The great-circle distance of two points, by the haversine formula."""

    def sine(degrees):  # Exactly 0 at each half turn.
        return math.sin(math.radians(degrees % 180))

    first, second = exact(x["lat"]), exact(y["lat"])
    across = (
        sine(90 - first) * sine(90 - second) * sine((exact(x["lon"]) - exact(y["lon"])) / 2) ** 2
    )
    return 2 * 6371.0088 * math.asin(min(1, math.sqrt(sine((first - second) / 2) ** 2 + across)))


def _cosine(x, y):
    def dot(first, second):
        return sum(Fraction(a) * Fraction(b) for a, b in zip(first, second, strict=True))

    size = Fraction(math.sqrt(dot(x, y) ** 2 / (dot(x, x) * dot(y, y))))
    return size if dot(x, y) > 0 else -size


def is_graded(attribute):
    """Whether the attribute has a domain with two ends, and a spread that is not zero."""
    if attribute["kind"] == "ordinal":
        return len(attribute["levels"]) > 1
    if attribute["kind"] != "quantitative":
        return False
    match cell(attribute, "scale", "range"):
        case "iqr":
            return attribute["iqr"] > 0
        case "normal":
            return attribute["stddev"] > 0
        case "empirical":
            return len(attribute["points"]) > 1
    return attribute["min"] < attribute["max"]


def is_absent(attribute, value):
    """Whether the value is an absent flag or an empty set."""
    if value is None or attribute["kind"] not in ("dichotomous", "set"):
        return False
    if attribute.get("levels"):
        return str(value).lower() == str(attribute["levels"][0]).lower()
    return not value


def distance(attribute, x, y):
    """d for two known values, or None if they are not comparable."""
    kind = attribute["kind"]
    if is_absent(attribute, x) and is_absent(attribute, y):
        return None
    if kind == "set":
        return _jaccard(set(x), set(y))
    if kind == "text":
        return _jaccard(bigrams(x), bigrams(y))
    if kind == "point":
        return _capped(kilometres(x, y), attribute["radius"])
    if kind == "vector":
        return min(ONE, 1 - _cosine(x, y))
    if attribute.get("scale") == "folded":
        x, y = folded(x), folded(y)
    if kind == "circular":
        period = exact(attribute["period"])
        delta = abs(exact(x) - exact(y)) % period
        return 2 * min(delta, period - delta) / period
    if not is_graded(attribute):
        return ZERO if x == y else ONE
    if kind == "ordinal":
        scale = ORDINAL[cell(attribute, "scale", "rank")]
        return scale(attribute, level_index(attribute, x), level_index(attribute, y))
    return QUANTITATIVE[cell(attribute, "scale", "range")](attribute, x, y)


def similarity(attribute, x, y):
    """s for two known values, or None if they are not comparable."""
    d = distance(attribute, x, y)
    return None if d is None else 1 - Fraction(d ** exact(cell(attribute, "power", 1)))


def least_similarity(attribute, x, y):
    """ls, when x or y is a gap."""
    if not is_graded(attribute):
        return ZERO
    if attribute["kind"] == "ordinal":
        ends = attribute["levels"][0], attribute["levels"][-1]
    else:
        ends = attribute["min"], attribute["max"]
    if x is None and y is None:
        return similarity(attribute, *ends)
    return min(similarity(attribute, y if x is None else x, end) for end in ends)


class Part(NamedTuple):
    """What one attribute adds to a pair. A value that does not count is None."""

    attribute: str
    weight: Fraction
    comparable: bool
    similarity: Fraction | None
    lower_bound: Fraction | None
    upper_bound: Fraction | None


def _part(attribute, a, b):
    x, y = value_of(attribute, a), value_of(attribute, b)
    head = attribute["attribute"], weight(attribute)
    if x is not None and y is not None:
        s = similarity(attribute, x, y)
    elif attribute.get("if_missing") == "compare":
        s = ONE if x is None and y is None else ZERO
    else:
        greatest = None if is_absent(attribute, x) or is_absent(attribute, y) else ONE
        return Part(*head, False, None, least_similarity(attribute, x, y), greatest)
    return Part(*head, s is not None, s, s, s)


def explain(schema, a, b):
    return [_part(attribute, a, b) for attribute in weighted(schema)]


# The four measures


class Scores(NamedTuple):
    similarity: Fraction | None
    lower_bound: Fraction | None
    upper_bound: Fraction | None
    corrected: Fraction | None
    compared: int

    def reported(self):
        """The five result columns, as the package returns them."""
        return (*map(rounded, self[:4]), self.compared)


def _average(terms):
    terms = [(w, s) for w, s in terms if s is not None]
    return sum(w * s for w, s in terms) / sum(w for w, _ in terms) if terms else None


def scores(parts):
    known = [(part.weight, part.similarity) for part in parts if part.comparable]
    gaps = [part for part in parts if not part.comparable and part.lower_bound is not None]
    least = [(part.weight, part.lower_bound) for part in gaps]
    plain = _average(known)
    lower = _average(known + least)
    upper = _average(known + [(part.weight, part.upper_bound) for part in gaps])
    if upper is None and lower is not None:
        upper = ZERO
    corrected = None
    if plain is not None:
        corrected = _average(known + [(w, s) for w, s in least if s > plain + Fraction(1, 10**9)])
    return Scores(plain, lower, upper, corrected, len(known))


def compare(schema, a, b):
    return scores(explain(schema, a, b))


# Fitting


def _quantile(values, share):
    position = share * (len(values) - 1)
    low, high = exact(values[math.floor(position)]), exact(values[math.ceil(position)])
    return low + (high - low) * (position % 1)


def _measured(attribute, values):
    if attribute["kind"] == "ordinal":
        counts = Counter(map(str, values))
        return {"counts": [counts[str(level)] for level in attribute["levels"]]}
    if attribute["kind"] != "quantitative":
        return {}
    values, points = sorted(values), sorted(set(values))
    below = [
        sum(value < point for value in values) + HALF * values.count(point) for point in points
    ]
    return {
        "min": values[0],
        "max": values[-1],
        "mean": statistics.fmean(values),
        "stddev": statistics.stdev(values) if len(values) > 1 else 0,
        "iqr": _quantile(values, Fraction(3, 4)) - _quantile(values, Fraction(1, 4)),
        "points": points,
        "cdf": [rows / len(values) for rows in below],
    }


def fit(schema, rows):
    """The schema with its blanks measured. Kinds and levels are given, and no column is empty."""
    fitted = []
    for attribute in schema:
        values = [value for row in rows if (value := value_of(attribute, row)) is not None]
        given = {name: value for name, value in attribute.items() if value is not None}
        fitted.append(_measured(attribute, values) | given)
    return fitted


# Joins


class Match(NamedTuple):
    left: int
    right: int
    scores: Scores


def known_weight(schema, *rows):
    """The weight of the attributes that all these rows know."""
    return sum(
        weight(attribute)
        for attribute in schema
        if attribute.get("if_missing") == "compare"
        or all(value_of(attribute, row) is not None for row in rows)
    )


def is_within(limit, x, y):
    """Whether two numbers, times or points are at most this far apart. A gap never is."""
    if isinstance(x, dict) and isinstance(y, dict):
        is_known = not (_says_nothing("point", x) or _says_nothing("point", y))
        return is_known and kilometres(x, y) <= limit
    if _is_unknown(x) or _is_unknown(y):
        return False
    if isinstance(x, int | float):
        return abs(exact(x) - exact(y)) <= exact(limit)
    return abs(x - y) <= limit


def _matches(schema, left, right, measure, threshold, match_on, within):
    schema = without(schema, match_on)
    for i, a in enumerate(left):
        for j, b in enumerate(left if right is None else right):
            if right is None and i == j:
                continue
            if any(a[name] is None or a[name] != b[name] for name in match_on):
                continue
            if not all(is_within(most, a[name], b[name]) for name, most in (within or {}).items()):
                continue
            found = compare(schema, a, b)
            value = rounded(getattr(found, measure))
            if value is not None and (threshold is None or value >= threshold):
                yield Match(i, j, found)


def pairs(
    schema,
    left,
    right=None,
    *,
    threshold,
    measure="similarity",
    match_on=(),
    min_overlap=None,
    within=None,
):
    """The matches, in order of left and then right position."""
    if min_overlap is None:
        min_overlap = 0.5 if threshold > 0 and measure in ("similarity", "corrected") else 0
    compared = without(schema, match_on)

    def overlaps(match):
        a, b = left[match.left], (left if right is None else right)[match.right]
        fuller = max(known_weight(compared, a), known_weight(compared, b))
        return known_weight(compared, a, b) >= exact(min_overlap) * fuller

    found = filter(overlaps, _matches(schema, left, right, measure, threshold, match_on, within))
    return [match for match in found if right is not None or match.left < match.right]


def knn(
    schema,
    left,
    right=None,
    *,
    k=5,
    measure="similarity",
    threshold=None,
    min_overlap=0.5,
    match_on=(),
    within=None,
):
    """For each left row, its matches in rank order. k = None keeps them all."""

    def order(match):
        value, lower = getattr(match.scores, measure), match.scores.lower_bound
        return -rounded(value), -rounded(lower), match.right

    compared = without(schema, match_on)
    neighbours = [[] for _ in left]
    for match in _matches(schema, left, right, measure, threshold, match_on, within):
        a, b = left[match.left], (left if right is None else right)[match.right]
        if known_weight(compared, a, b) >= exact(min_overlap) * known_weight(compared, a):
            neighbours[match.left].append(match)
    return [sorted(matches, key=order)[:k] for matches in neighbours]


# Jobs


def _commonest(values):
    """The first of the commonest values."""
    return max(values, key=values.count)


def _deodata(groups):
    tied = set(groups[0])
    for group in groups:
        most = max(group.count(label) for label in tied)
        tied = {label for label in tied if group.count(label) == most}
    return min(tied)


def predict(schema, left, right, target, *, method="knn", k=5, measure=None, min_overlap=0.5):
    """For each left row (vote, support, mean)."""
    measure = measure or ("lower_bound" if method == "deodata" else "similarity")
    schema = without(schema, [target])
    right = [row for row in right if value_of({"attribute": target}, row) is not None]
    total = sum(map(weight, schema))
    answers = []
    for matches in knn(schema, left, right, k=None, measure=measure, min_overlap=min_overlap):
        if not matches:
            answers.append((None, None, None))
            continue
        if method == "knn":
            voters = [right[match.right][target] for match in matches[:k]]
            vote = _commonest(voters)
        else:
            groups = {}
            for match in matches:
                group = math.floor(2 * total * getattr(match.scores, measure) + HALF)
                groups.setdefault(group, []).append(right[match.right][target])
            voters = groups[max(groups)]
            vote = _deodata([groups[group] for group in sorted(groups, reverse=True)])
        mean = statistics.fmean(voters) if type(vote) in (int, float) else None
        answers.append((vote, voters.count(vote) / len(voters), mean))
    return answers


def _fill(attribute, donations):
    if attribute["kind"] == "quantitative":
        return statistics.median_low(donations)
    if attribute["kind"] == "ordinal":
        ordered = sorted(donations, key=lambda value: level_index(attribute, value))
        return ordered[(len(ordered) - 1) // 2]
    # Two spellings of one angle or of one set are one value, which the nearer donor spells.
    return max(donations, key=lambda x: sum(not distance(attribute, x, y) for y in donations))


def impute(schema, left, right=None, *, k=5, measure="similarity", min_overlap=0.5, match_on=()):
    """The left rows with their gaps filled."""
    filled = [dict(row) for row in left]
    options = {"k": k, "measure": measure, "min_overlap": min_overlap, "match_on": match_on}
    for attribute in weighted(without(schema, match_on)):
        name = attribute["attribute"]
        pool = left if right is None else right
        donors = [row for row in pool if value_of(attribute, row) is not None]
        for row, result in zip(left, filled, strict=True):
            if value_of(attribute, row) is None:
                [matches] = knn(without(schema, [name]), [row], donors, **options)
                if matches:
                    result[name] = _fill(attribute, [donors[m.right][name] for m in matches])
    return filled
