"""Reads places on the Earth, from a struct of degrees or from a GEOMETRY."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from duckgower.arrays import Floats, Integers, is_null
from duckgower.database import evaluate
from duckgower.errors import GowerError
from duckgower.reading.columns import Column, point_fields
from duckgower.work import in_parallel

_PART = 1 << 15  # points that a thread takes at a time, which then stay in its cache
_MIXER = 0x1E3779B97F4A7C15  # Multiplying by it scatters a number's low bits over the high ones.
_BINARY_TYPES = (pa.binary(), pa.large_binary(), pa.binary_view())
_WKB_POINT = np.dtype([("is_little_endian", "u1"), ("type", "<u4"), ("x", "<f8"), ("y", "<f8")])
"""How a point starts in well-known binary, the form in which DuckDB hands over a GEOMETRY."""
_WKB_POINT_TYPES = (1, 1001, 2001, 3001)  # plain, and with a height, a measure or both


def _from_struct(column: Column, fields: tuple[str, str]) -> Floats:
    parts = (pc.struct_field(pa.chunked_array(column.chunks), [field]) for field in fields)
    return np.stack([Column(column.name, part.chunks).numbers() for part in parts])


def _not_a_point(geometry: pa.Array) -> GowerError:
    shown = evaluate("TRY(ST_AsText(ST_GeomFromWKB(value)))", geometry)[0].as_py()
    return GowerError(
        f"the value {(shown or str(geometry[0]))[:80]} is not a point; use its centre, as in "
        "ST_Centroid(column), or leave the column out with exclude"
    )


def _from_geometry(column: Column) -> Floats:
    geometries = column.values.cast(pa.large_binary())
    known = geometries.drop_null()
    _, offset_bytes, data = known.buffers()
    offsets = np.frombuffer(offset_bytes, np.int64, len(known) + 1, 8 * known.offset)
    wrong = np.diff(offsets) < _WKB_POINT.itemsize
    if not wrong.any():
        memory = np.frombuffer(data, np.uint8)
        windows = np.lib.stride_tricks.sliding_window_view(memory, _WKB_POINT.itemsize)
        heads = windows[offsets[:-1]].view(_WKB_POINT)[:, 0]
        wrong = (heads["is_little_endian"] != 1) | ~np.isin(heads["type"], _WKB_POINT_TYPES)
    if wrong.any():
        raise _not_a_point(known.slice(int(wrong.argmax()), 1))
    points = np.full((2, len(geometries)), np.nan)
    points[:, ~is_null(geometries)] = heads["y"], heads["x"]
    return points


def _degrees(column: Column) -> Floats:
    """Latitude and longitude, as [2, rows]. A gap lacks one or both."""
    if column.is_void:
        return np.full((2, len(column)), np.nan)
    if fields := point_fields(column.type):
        return _from_struct(column, fields)
    if column.type in _BINARY_TYPES:
        return _from_geometry(column)
    raise GowerError(
        f"a point needs a GEOMETRY or a struct of lat and lon, not "
        f"{column.sql_type or column.type}; build one, as in {{'lat': y, 'lon': x}}, "
        "or change the kind"
    )


def _check_latitudes(latitudes: Floats) -> None:
    if (is_beyond := np.abs(latitudes) > 90).any():
        raise GowerError(
            f"the latitude {latitudes[is_beyond.argmax()]:.12g} is beyond ±90; check that latitude "
            "and longitude are not swapped, and are in degrees (in a GEOMETRY, x is the longitude)"
        )


def _first_equals(degrees: Floats) -> Integers:
    """For each point of [2, points], the first that is the same, which may be itself.

    A word holds a point's hash above its index, so that one plain sort brings equals together.
    """
    firsts, mask = np.arange(degrees.shape[1]), (1 << degrees.shape[1].bit_length()) - 1
    sums = degrees[0] * np.pi + degrees[1] + 1  # Other points all but never give the same sum.
    words = np.sort(sums.view(np.int64) * _MIXER & ~mask | firsts)
    later = 1 + np.flatnonzero((words[1:] ^ words[:-1]) & ~mask == 0)
    starts = np.maximum.accumulate(np.where(np.diff(later, prepend=-1) > 1, later - 1, 0))
    repeats, earliest = words[later] & mask, words[starts] & mask
    is_same = (degrees.take(repeats, axis=1) == degrees.take(earliest, axis=1)).all(axis=0)
    firsts[repeats[is_same]] = earliest[is_same]
    return firsts


def _fill_units(degrees: Floats, units: Floats, part: slice) -> None:
    latitudes, longitudes = np.radians(degrees[:, part])
    across = np.cos(latitudes)
    np.multiply(across, np.cos(longitudes), out=units[part, 0])
    np.multiply(across, np.sin(longitudes), out=units[part, 1])
    np.sin(latitudes, out=units[part, 2])


def unit_vectors(column: Column, threads: int) -> tuple[Floats, Floats]:
    """Each row's index among the distinct points, or NaN; and those points as [points, 3], which
    are vectors of length 1 from the centre of the Earth."""
    degrees = _degrees(column)
    indexes, is_known = np.full(degrees.shape[1], np.nan), np.isfinite(degrees).all(axis=0)
    degrees = degrees if is_known.all() else degrees.compress(is_known, axis=1)
    latitudes, longitudes = degrees
    _check_latitudes(latitudes)
    # One place must have one value: a pole at any longitude, and 180° east or west.
    longitudes -= 360 * np.floor(longitudes / 360 + 0.5)
    longitudes[np.abs(latitudes) == 90] = 0
    firsts = _first_equals(degrees)
    is_first = firsts == np.arange(len(firsts))
    indexes[is_known] = (np.cumsum(is_first) - 1)[firsts]
    distinct = degrees.compress(is_first, axis=1)
    units = np.empty((distinct.shape[1], 3))
    parts = (slice(start, start + _PART) for start in range(0, len(units), _PART))
    list(in_parallel(partial(_fill_units, distinct, units), parts, threads))
    return indexes, units
