"""Encodes a chunk of pairs for the scalar functions, where each microsecond per column counts.

Plain numbers are copied in bulk. Labels need no codes when rows are compared side by side: the
left one lies at 0, and the right one at 1 if it differs. All else goes through `encode`.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from duckgower.arrays import to_numpy
from duckgower.encoding import encode
from duckgower.encoding.rules import build_model
from duckgower.kernels.scoring.dense import blank_missing
from duckgower.reading.tables import Table, from_structs
from duckgower.rows import Model, Rows
from duckgower.schema.attributes import Attribute

_NOT_EQUAL = pc.get_function("not_equal")
_VALIDITY, _VALUES = 0, 1  # an Arrow array's buffers


def _tables(a: pa.StructArray, b: pa.StructArray) -> list[Table]:
    return [from_structs("the first row (a)", a), from_structs("the second row (b)", b)]


def _is_plain_number(attribute: Attribute, kinds: list[pa.DataType]) -> bool:
    is_unwarped = attribute.kind == "quantitative" and attribute.ruler.warp is None
    return is_unwarped and all(pa.types.is_integer(k) or pa.types.is_floating(k) for k in kinds)


def _is_plain_label(attribute: Attribute, kinds: list[pa.DataType]) -> bool:
    is_exact = kinds[0] in (pa.string(), pa.bool_()) or pa.types.is_integer(kinds[0])
    is_label = attribute.kind == "qualitative" and not attribute.compares_gaps
    is_label &= attribute.scale != "folded"
    return is_label and is_exact and kinds[0] == kinds[1]


def _bitmaps(arrays: list[pa.Array], buffer: int, rows: int) -> NDArray[np.uint8]:
    """One of each array's buffers as a row of 0 and 1. An absent buffer means all ones."""
    size = (rows + 7) // 8
    bitmaps = [(pa.concat_arrays([x]) if x.offset else x).buffers()[buffer] for x in arrays]
    joined = b"".join([memoryview(each)[:size] if each else b"\xff" * size for each in bitmaps])
    packed = np.frombuffer(joined, np.uint8).reshape(len(arrays), size)
    return np.unpackbits(packed, axis=1, count=rows, bitorder="little")


class PairEncoder:
    """For one schema, and rows of one type on either side."""

    def __init__(
        self, attributes: tuple[Attribute, ...], subject: str, a: pa.StructArray, b: pa.StructArray
    ) -> None:
        self.types, self._subject = (a.type, b.type), subject
        # By attribute, its field on either side.
        self._numbers: dict[int, list[int]] = {}
        self._labels: dict[int, list[int]] = {}
        self._others: dict[int, Attribute] = {}
        tables = _tables(a, b)
        for index, attribute in enumerate(attributes):
            columns = [
                column for table in tables if (column := table.get(attribute.name)) is not None
            ]
            is_plain = len(columns) == 2 and not attribute.missing_values
            fields = [
                kind.get_field_index(c.name) for kind, c in zip(self.types, columns, strict=False)
            ]
            kinds = (
                [kind[at].type for kind, at in zip(self.types, fields, strict=True)]
                if is_plain
                else []
            )
            if is_plain and _is_plain_number(attribute, kinds):
                self._numbers[index] = fields
            elif is_plain and _is_plain_label(attribute, kinds):
                self._labels[index] = fields
            else:
                self._others[index] = attribute
        self._plain = np.array([*self._numbers, *self._labels], np.int64)
        self._model = build_model(attributes)

    def __call__(self, a: pa.StructArray, b: pa.StructArray) -> tuple[Model, Rows, Rows]:
        rows, model = len(a), self._model
        places = np.empty((2, len(model.rules), rows))
        differ = [_NOT_EQUAL.call([a.field(x), b.field(y)]) for x, y in self._labels.values()]
        labels = self._plain[len(self._numbers) :]
        places[0, labels], places[1, labels] = 0, _bitmaps(differ, _VALUES, rows)
        for side, (struct, extra) in enumerate(((a, []), (b, differ))):
            numbers = [struct.field(fields[side]) for fields in self._numbers.values()]
            for index, values in zip(self._numbers, numbers, strict=True):
                places[side, index] = to_numpy(values)
            blank_missing(places[side], self._plain, _bitmaps(numbers + extra, _VALIDITY, rows))
        sides = [Rows(each) for each in places]
        if others := list(self._others):
            rest, read = encode([*self._others.values()], _tables(a, b), self._subject)
            places[:, others] = [each.values for each in read]
            sides = [each._replace(values=own) for each, own in zip(read, places, strict=True)]
            model = rest._replace(rules=model.rules.copy())
            for field in ("start", "width"):
                model.rules[field][others] = rest.rules[field]
        return model, sides[0], sides[1]
