"""Encodes a chunk of pairs for the scalar functions, where each microsecond per column counts.

Plain numbers are copied in bulk. Labels need no codes when rows are compared side by side: the
left one lies at 0, and the right one at 1 if it differs. All else goes through `encode`.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from duckgower.arrays import Floats, to_numpy
from duckgower.encoding import Model, attribute_rules, encode
from duckgower.kernels.dense import blank_missing
from duckgower.reading.tables import Table, from_structs
from duckgower.schema.attributes import Attribute

_NOT_EQUAL = pc.get_function("not_equal")


def _tables(a: pa.StructArray, b: pa.StructArray) -> list[Table]:
    return [from_structs("the first row (a)", a), from_structs("the second row (b)", b)]


def _is_plain_number(attribute: Attribute, kinds: list[pa.DataType]) -> bool:
    is_unwarped = attribute.kind == "quantitative" and attribute.ruler.warp is None
    return is_unwarped and all(pa.types.is_integer(k) or pa.types.is_floating(k) for k in kinds)


def _is_plain_label(attribute: Attribute, kinds: list[pa.DataType]) -> bool:
    is_exact = kinds[0] in (pa.string(), pa.bool_()) or pa.types.is_integer(kinds[0])
    is_label = attribute.kind == "qualitative" and not attribute.compares_gaps
    return is_label and is_exact and kinds[0] == kinds[1]


def _unpacked(bitmaps: list[pa.Buffer | None], rows: int) -> np.ndarray:
    """Arrow's bitmaps as rows of 0 and 1. No bitmap means all ones."""
    size = (rows + 7) // 8
    joined = b"".join([memoryview(each)[:size] if each else b"\xff" * size for each in bitmaps])
    packed = np.frombuffer(joined, np.uint8).reshape(len(bitmaps), size)
    return np.unpackbits(packed, axis=1, count=rows, bitorder="little")


class PairEncoder:
    """For one schema, and rows of one type on either side."""

    def __init__(
        self, attributes: tuple[Attribute, ...], subject: str, a: pa.StructArray, b: pa.StructArray
    ) -> None:
        self.types, self._subject = (a.type, b.type), subject
        tables = _tables(a, b)
        numbers, labels, self._others = [], [], []
        self._fields: dict[int, list[int]] = {}
        for index, attribute in enumerate(attributes):
            columns = [table.get(attribute.name) for table in tables]
            fields = [
                rows.type.get_field_index(column.name)
                for rows, column in zip((a, b), columns, strict=True)
                if column is not None and not attribute.missing_values
            ]
            kinds = [rows.type.field(at).type for rows, at in zip((a, b), fields, strict=False)]
            self._fields[index] = fields
            if len(kinds) == 2 and _is_plain_number(attribute, kinds):
                numbers.append(index)
            elif len(kinds) == 2 and _is_plain_label(attribute, kinds):
                labels.append(index)
            else:
                self._others.append(index)
        self._numbers, self._labels = numbers, labels
        self.attributes = [attributes[index] for index in (*numbers, *labels, *self._others)]
        self.order = np.argsort([*numbers, *labels, *self._others])
        """For each attribute of the schema, where it stands in the model."""
        self._model = Model(attribute_rules(self.attributes), np.empty(0), np.empty(0, np.int64))

    def __call__(self, a: pa.StructArray, b: pa.StructArray) -> tuple[Model, Floats, Floats]:
        rows, model = len(a), self._model
        plain, numbers = len(self._numbers) + len(self._labels), len(self._numbers)
        places = np.empty((2, len(self.attributes), rows))
        differences = [
            _NOT_EQUAL.call([a.field(self._fields[index][0]), b.field(self._fields[index][1])])
            for index in self._labels
        ]
        places[0, numbers:plain] = 0
        places[1, numbers:plain] = _unpacked([each.buffers()[1] for each in differences], rows)
        for side, struct in enumerate((a, b)):
            fields = [struct.field(self._fields[index][side]) for index in self._numbers]
            for target, field in zip(places[side], fields, strict=False):
                target[:] = to_numpy(field)
            arrays = [_from_start(each) for each in fields + differences * side]
            blank_missing(places[side], _unpacked([each.buffers()[0] for each in arrays], rows))
        if self._others:
            others, places[:, plain:] = encode(
                self.attributes[plain:], _tables(a, b), self._subject
            )
            model = others._replace(rules=model.rules.copy())
            model.rules[["start", "stop"]][plain:] = others.rules[["start", "stop"]]
        return model, places[0], places[1]


def _from_start(array: pa.Array) -> pa.Array:
    """The array with its first value at the start of its buffers."""
    return pa.concat_arrays([array]) if array.offset else array
