"""Collects a table that DuckDB sends chunk by chunk, keeping only what a job will read."""

import pyarrow as pa
import pyarrow.compute as pc

from duckgower.reading.columns import Column, plain
from duckgower.reading.tables import Table, struct_fields

_KEPT_CHARACTERS = 32  # at either end of a long text


class Loader:
    """Long text in a `doubtful` column is shortened. If the stumps all differ then so do the
    texts, the column is an identifier, and it never had to be held. If not, load it again."""

    def __init__(self, outline: Table, needed: set[str], doubtful: set[str]) -> None:
        self._outline = outline
        self._needed = [name for name in outline.columns if name in needed]
        self._doubtful = {
            name
            for name in doubtful
            if outline.columns[name].type in (pa.string(), pa.large_string())
        }
        self._chunks: dict[int, pa.RecordBatch] = {}
        self._rows: dict[int, int] = {}
        self.shortened: set[str] = set()

    def _kept(self, name: str, values: pa.Array) -> pa.Array:
        if name in self._doubtful:
            values = plain(values)
            longest = pc.max(pc.binary_length(values)).as_py() or 0
            if longest > 8 * _KEPT_CHARACTERS:  # Too long for any character width to explain.
                self.shortened.add(name)
                return _stumps(values)
        return values

    def add(self, first_position: int, rows: pa.StructArray) -> None:
        """Take a run of rows. Threads may call this at once, in any order."""
        self._rows[first_position] = len(rows)
        if self._needed:
            fields = struct_fields(rows)
            kept = [self._kept(name, fields[name]) for name in self._needed]
            batch = pa.record_batch(kept, names=self._needed)
            if self.shortened or len(kept) < len(fields):
                # One column of a chunk would keep all the others alive.
                batch = batch.copy_to(pa.default_cpu_memory_manager())
            self._chunks[first_position] = batch

    @property
    def is_complete(self) -> bool:
        return sum(self._rows.values()) == self._outline.rows

    def table(self) -> Table:
        batches = [self._chunks.pop(position) for position in sorted(self._chunks)]
        columns = dict(self._outline.columns)
        for index, name in enumerate(self._needed if batches else ()):
            chunks = [batch.column(index) for batch in batches]
            columns[name] = Column(name, chunks, columns[name].sql_type)
        return Table(self._outline.title, self._outline.rows, columns)


def _stumps(texts: pa.Array) -> pa.Array:
    """Each text that has more than 8·_KEPT_CHARACTERS bytes, without its middle."""
    is_long = pc.greater(pc.binary_length(texts), 8 * _KEPT_CHARACTERS)
    stumps = pc.utf8_replace_slice(texts, _KEPT_CHARACTERS, -_KEPT_CHARACTERS, "…")
    return pc.if_else(is_long, stumps, texts)
