"""Fitting for places: the radius of a point, and the note on a latitude beside a longitude."""

import re
from dataclasses import replace

import numpy as np

from duckgower.measures import EARTH_RADIUS
from duckgower.reading.columns import Column
from duckgower.reading.points import unit_vectors
from duckgower.schema.entry import Entry
from duckgower.schema.evidence import name_words, noted, sql_name

_RADIUS_OF_ONE_PLACE = 1.0
"""In km. All rows lie at one place, so the data gives no scale."""
_LATITUDE = re.compile(r"\b(lat|latitude|latitud)(?=\b|\d)")
_LONGITUDE = re.compile(r"\b(lon|lng|long|longitude|longitud)(?=\b|\d)")


def with_radius(entry: Entry, column: Column, threads: int) -> Entry | None:
    """As a range is for numbers, the radius is the width of the data. None if no point is known.

    The widest pair would cost the square of the rows. So go to the point farthest from the
    centre, and take the distance to the point farthest from that.
    """
    _, units = unit_vectors(column, threads)
    if not len(units):
        return None
    first = units[np.einsum("ij,j->i", units, np.einsum("ij->j", units)).argmin()]
    second = units[np.einsum("ij,j->i", units, first).argmin()]
    width = 2 * EARTH_RADIUS * float(np.arcsin(min(1.0, np.linalg.norm(first - second) / 2)))
    return replace(entry, radius=width if width > 1e-6 else _RADIUS_OF_ONE_PLACE)


def _by_place(entries: list[Entry], pattern: re.Pattern[str]) -> dict[str, str]:
    """The columns of one coordinate, by the rest of their names, such as `pickup`."""
    return {
        pattern.sub("", words): entry.attribute
        for entry in entries
        if entry.kind == "quantitative"
        if pattern.search(words := name_words(entry.attribute))
    }


def with_point_notes(entries: list[Entry]) -> list[Entry]:
    latitudes, longitudes = _by_place(entries, _LATITUDE), _by_place(entries, _LONGITUDE)
    notes = {}
    for place in latitudes.keys() & longitudes.keys():
        lat, lon = sql_name(latitudes[place]), sql_name(longitudes[place])
        notes[latitudes[place]] = notes[longitudes[place]] = (
            "to compare by distance on the ground, make a point in a view: "
            f"SELECT * EXCLUDE ({lat}, {lon}), {{'lat': {lat}, 'lon': {lon}}} AS place"
        )
    return [noted(e, notes[e.attribute]) if e.attribute in notes else e for e in entries]
