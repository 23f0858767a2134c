"""The kinds `point` and `vector`. The place of either is its direction: a unit vector, as a list.

A gap's place is the empty list. A NULL list may leave a NULL item behind in DuckDB's chunk, and
the list functions then refuse the whole chunk.
"""

from collections.abc import Callable
from functools import partial

from duckgower.compiler import nodes as sql
from duckgower.compiler.dialects import duckdb
from duckgower.compiler.dialects.base import Dialect
from duckgower.compiler.kinds.base import Kind, Side, graded, read_once
from duckgower.compiler.kinds.cells import is_marker
from duckgower.compiler.nodes import Node
from duckgower.measures import EARTH_RADIUS
from duckgower.reading.columns import LATITUDE_NAMES, LONGITUDE_NAMES
from duckgower.reading.vectors import MAX_VECTOR_SIZE
from duckgower.schema.attributes import Attribute

_GEOMETRY_POINT = r"^POINT(?: Z| M| ZM)? (?:EMPTY|\((\S+) ([^ )]+))"
_GAP = sql.cast(sql.call("list_value"), "DOUBLE[]")
_NAN = sql.cast(sql.text("NaN"), "DOUBLE")


def _is_known(place: Node) -> Node:
    return sql.below(0, sql.call("array_length", place))


def _read(
    reader: Callable[..., Node], dialect: Dialect, attribute: Attribute, column: Node
) -> Side:
    place = read_once(dialect, attribute, column, reader)
    return Side(column, place, place, _is_known(place))


def _field(column: Node, names: tuple[str, ...], type_name: str) -> Node:
    # The cast finds fields by name in any letter case, and makes NULL of those that are absent.
    fields = ", ".join(f'"{name}" {type_name}' for name in LATITUDE_NAMES + LONGITUDE_NAMES)
    struct = sql.try_cast(column, f"STRUCT({fields})")
    return sql.call("coalesce", *(sql.call("struct_extract", struct, sql.text(n)) for n in names))


def _has_field(column: Node, names: tuple[str, ...]) -> Node:
    return duckdb.has_type(column, rf'(?is)STRUCT\((.*, )?"?({"|".join(names)})"? .*\)')


def _on_sphere(dialect: Dialect, name: Node, latitude: Node, longitude: Node) -> Node:
    # One place must have one value: a pole at any longitude, and 180° east or west.
    turns = sql.call("floor", sql.plus(sql.over(longitude, 360.0), 0.5))
    wrapped = sql.case(
        (sql.equal(sql.call("abs", latitude), 90.0), 0.0),
        otherwise=sql.minus(longitude, sql.times(360.0, turns)),
    )
    north, east = sql.call("radians", latitude), sql.call("radians", wrapped)
    x, y = (sql.times(sql.call("cos", north), sql.call(turn, east)) for turn in ("cos", "sin"))
    problem = "is a latitude beyond ±90; check that latitude and longitude are not swapped"
    checked = sql.case(
        (sql.below(90.0, sql.call("abs", latitude)), dialect.refuse(name, latitude, problem)),
        otherwise=sql.call("list_value", x, y, sql.call("sin", north)),
    )
    known = sql.both(dialect.is_finite(latitude), dialect.is_finite(longitude))
    return sql.case((known, checked), otherwise=_GAP)


def _point(dialect: Dialect, attribute: Attribute, column: Node, name: Node) -> Node:
    text, pattern = dialect.as_text(column), sql.text(_GEOMETRY_POINT)
    is_struct = sql.both(_has_field(column, LATITUDE_NAMES), _has_field(column, LONGITUDE_NAMES))
    is_geometry = sql.both(
        duckdb.has_type(column, "(?s)GEOMETRY.*"), sql.call("regexp_matches", text, pattern)
    )
    problem = "is not a point; use a struct with lat and lon, or a GEOMETRY point"

    def degrees(names: tuple[str, ...], group: int) -> Node:
        refusal = dialect.refuse(name, column, problem)
        unread = sql.case((sql.negated(is_marker(dialect, _field(column, names, "TEXT"))), refusal))
        return sql.case(
            (is_struct, sql.call("coalesce", _field(column, names, "DOUBLE"), unread)),
            (is_geometry, sql.try_cast(sql.call("regexp_extract", text, pattern, group), "DOUBLE")),
            (sql.not_null(column), refusal),
        )

    return dialect.let(
        [degrees(LATITUDE_NAMES, 2), degrees(LONGITUDE_NAMES, 1)],
        lambda latitude, longitude: _on_sphere(dialect, name, latitude, longitude),
    )


def _great_circle(dialect: Dialect, attribute: Attribute, left: Side, right: Side) -> Node:
    def half_angle_of(x: Node, y: Node) -> Node:
        half_chord = sql.over(sql.call("list_distance", x, y), 2.0)
        known = sql.both(_is_known(x), _is_known(y))
        return sql.case((known, sql.call("asin", dialect.least(half_chord, 1.0))))

    half_angle = dialect.let([left.place, right.place], half_angle_of)
    kilometres = sql.times(half_angle, 2 * EARTH_RADIUS)
    return graded(dialect, attribute, sql.over(kilometres, attribute.ruler.spread))


def _divided(dialect: Dialect, numbers: Node, divisor: Node) -> Node:
    """The list over the divisor, or a gap unless that is positive and finite."""

    def quotient(by: Node) -> Node:
        usable = sql.both(dialect.is_finite(by), sql.below(0.0, by))
        quotients = duckdb.each(numbers, "_gower_x", lambda x: sql.over(x, by))
        return sql.case((usable, quotients), otherwise=_GAP)

    return dialect.let([divisor], quotient)


def _vector(dialect: Dialect, attribute: Attribute, column: Node, name: Node) -> Node:
    def shrunk(numbers: Node) -> Node:
        # With the largest part at 1, no square can overflow. NaN is larger than any number.
        sizes = duckdb.each(
            numbers, "_gower_x", lambda x: sql.call("coalesce", sql.call("abs", x), _NAN)
        )
        return _divided(dialect, numbers, sql.call("list_aggregate", sizes, sql.text("max")))

    def unit(numbers: Node) -> Node:
        length = sql.call("sqrt", sql.call("list_inner_product", numbers, numbers))
        return _divided(dialect, numbers, length)

    numbers = sql.try_cast(column, "DOUBLE[]")
    size = dialect.size(numbers)
    is_list = duckdb.has_type(column, rf"({duckdb.NUMBER_TYPES}|\"NULL\")\[\d*\]")
    not_a_list = "is not a list of numbers; cast the column, as in column::DOUBLE[]"
    too_long = f"numbers are over a vector's limit of {MAX_VECTOR_SIZE:,}; use fewer"
    return sql.case(
        (sql.is_null(column), _GAP),
        (sql.negated(is_list), dialect.refuse(name, column, not_a_list)),
        (sql.below(MAX_VECTOR_SIZE, size), dialect.refuse(name, size, too_long)),
        otherwise=dialect.let([dialect.let([numbers], shrunk)], unit),
    )


def _cosine(dialect: Dialect, attribute: Attribute, left: Side, right: Side) -> Node:
    def distance(x: Node, y: Node) -> Node:
        sizes = dialect.size(x), dialect.size(y)
        lengths = sql.call("concat_ws", sql.text("' and '"), *sizes)
        problem = "are the lengths of two vectors; give all vectors one length"
        refusal = dialect.refuse(sql.text(attribute.name), lengths, problem)
        # This equals 1 - cosine, but is exactly 0 for equal vectors and never negative.
        half_square = sql.over(sql.call("power", sql.call("list_distance", x, y), 2.0), 2.0)
        checked = sql.case((sql.equal(*sizes), half_square), otherwise=refusal)
        return sql.case((sql.both(_is_known(x), _is_known(y)), checked))

    return graded(dialect, attribute, dialect.let([left.place, right.place], distance))


POINT = Kind(partial(_read, _point), _great_circle, is_known=_is_known, dialects=("duckdb",))
VECTOR = Kind(partial(_read, _vector), _cosine, is_known=_is_known, dialects=("duckdb",))
